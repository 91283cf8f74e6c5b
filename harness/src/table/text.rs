//! Writes a table for a terminal: at most 80 columns wide, after its notes, so that it is what stays on the screen.

use unicode_width::UnicodeWidthStr;

use super::value::one_line;
use super::{Column, NO_ROWS, Table, Value};
use crate::note::{self, Note};
use crate::run::Status;

const WIDTH: usize = 80;
const GAP: usize = 2;
/// A column of words is wrapped to no less than this.
const LEAST_WIDTH: usize = 16;
/// It is never wrapped inside a word, unless that is longer than this.
const LONGEST_WORD: usize = 56;
/// A last column that is wider holds sentences, which go under their row if they do not fit.
const PROSE_WIDTH: usize = 40;
/// So does this one, which few rows fill.
const ASIDE: &str = "largest test step";
/// The columns that come first when a table is split.
const OUTCOMES: [&str; 4] = ["change", "its interval", "verdict", "step"];
/// The columns that are told in one sentence instead, in this order, if they say the same in every row.
const FOLDABLE: [&str; 8] = ["status", "tests", "year", "core", "against", "variant", "build", "runtime"];
/// The columns that name a row, and so are repeated when a table is split.
const NAMES: [&str; 8] = ["runtime", "variant", "build", "commit", "settings", "test", "family", "function"];

/// A column in words.
#[derive(Clone)]
struct Strip {
    /// Its name, and then its entries.
    entries: Vec<String>,
    is_numeric: bool,
    width: usize,
    /// The width to which it can be wrapped.
    least_width: usize,
}

impl Table {
    pub(super) fn text(&self) -> String {
        let mut columns = self.shown.clone();
        if !self.has_details
            && self.notes.iter().any(|it| matches!(it, Note::Reason { status: Status::Unsupported, .. }))
        {
            drop_unsupported_rows(&mut columns);
        }
        let folded = fold(&mut columns);
        let notes = if self.has_details { self.sentences() } else { note::briefly(&self.notes) };
        let mut lines: Vec<String> = notes.iter().map(|note| paragraph(note, "")).collect();
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend([&self.title].into_iter().chain(&self.meaning).chain(&folded).map(|line| paragraph(line, "")));
        lines.push(String::new());
        lines.extend(if columns.is_empty() { vec![NO_ROWS.to_owned()] } else { body(&columns) });
        lines.join("\n") + "\n"
    }
}

/// A note names the cells that lack a feature, so their empty rows only stand in the way of those with figures.
fn drop_unsupported_rows(columns: &mut [Column]) {
    let Some(statuses) = columns.iter().find(|column| column.name == "status") else { return };
    let is_kept: Vec<bool> = statuses.values.iter().map(|it| *it != Status::Unsupported.to_string().into()).collect();
    for column in columns.iter_mut().filter(|_| is_kept.contains(&true)) {
        let mut is_kept = is_kept.iter();
        column.values.retain(|_| is_kept.next() == Some(&true));
    }
}

/// A word that is longer than a line stays whole, since it may be a path to copy.
fn paragraph(text: &str, indent: &str) -> String {
    let hanging = format!("{indent}  ");
    let options = textwrap::Options::new(WIDTH).initial_indent(indent).subsequent_indent(&hanging).break_words(false);
    textwrap::fill(&one_line(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

impl Strip {
    fn of(column: &Column) -> Self {
        let mut entries = vec![one_line(&column.name)];
        entries.extend(column.values.iter().map(Value::for_people));
        let width = entries.iter().map(|entry| entry.width()).max().unwrap_or(0);
        let longest_word = entries.iter().flat_map(|entry| pieces(entry)).map(|piece| piece.word.width()).max();
        let least_width = longest_word.unwrap_or(0).clamp(LEAST_WIDTH, LONGEST_WORD);
        Self { entries, is_numeric: column.is_numeric(), width, least_width }
    }

    fn name(&self) -> &str {
        &self.entries[0]
    }

    fn is_prose(&self) -> bool {
        !self.is_numeric && (self.width > PROSE_WIDTH || self.name() == ASIDE)
    }

    /// An entry as it stands under its row.
    fn aside(&self, row: usize) -> Option<String> {
        let label = if self.name() == ASIDE { format!("{ASIDE}: ") } else { String::new() };
        (row > 0 && !self.entries[row].is_empty()).then(|| paragraph(&(label + &self.entries[row]), "  "))
    }

    /// Whether it only makes sense beside the column before it.
    fn is_attached(&self) -> bool {
        self.name().ends_with("interval") || self.name().ends_with("published")
    }

    /// An entry as lines of the strip's width.
    fn lines(&self, row: usize) -> Vec<String> {
        let pieces = textwrap::core::break_words(pieces(&self.entries[row]), self.width);
        let lines = textwrap::wrap_algorithms::wrap_first_fit(&pieces, &[self.width as f64]);
        let spell =
            |line: &[textwrap::core::Word]| line.iter().flat_map(|it| [it.word, it.whitespace]).collect::<String>();
        lines.into_iter().map(|line| spell(line).trim_end().to_owned()).collect()
    }

    fn padded(&self, entry: &str) -> String {
        let padding = " ".repeat(self.width.saturating_sub(entry.width()));
        if self.is_numeric { padding + entry } else { entry.to_owned() + &padding }
    }
}

/// The parts of an entry between which a line may end: at a space, or after a `+`, a `/` or a `,`.
fn pieces(entry: &str) -> Vec<textwrap::core::Word<'_>> {
    const AFTER_JOINTS: &textwrap::WordSplitter = &textwrap::WordSplitter::Custom(|word| {
        let ends = word.match_indices(['+', '/', ',']).map(|(place, _)| place + 1);
        ends.filter(|&end| end > 1 && end < word.len()).collect()
    });
    let words = textwrap::WordSeparator::AsciiSpace.find_words(entry);
    let mut pieces: Vec<_> = textwrap::word_splitters::split_words(words, AFTER_JOINTS).collect();
    // A hyphen would read as part of the name.
    pieces.iter_mut().for_each(|piece| piece.penalty = "");
    pieces
}

fn width_of(strips: &[Strip]) -> usize {
    strips.iter().map(|strip| strip.width + GAP).sum::<usize>().saturating_sub(GAP)
}

fn fits(columns: &[Column]) -> bool {
    width_of(&columns.iter().map(Strip::of).collect::<Vec<_>>()) <= WIDTH
}

/// Takes out columns that say the same in every row until the table fits, and returns the sentence that tells them.
fn fold(columns: &mut Vec<Column>) -> Option<String> {
    if fits(columns) {
        return None;
    }
    let has_figure = tuck_statuses(columns);
    columns.iter_mut().flat_map(|column| &mut column.values).for_each(Value::drop_detail);
    let mut told = Vec::new();
    for name in FOLDABLE {
        let Some(place) = columns.iter().position(|column| column.name == name).filter(|_| !fits(columns)) else {
            continue;
        };
        let rows = columns[place].values.iter().zip(&has_figure);
        let mut values = rows.filter(|&(value, &has_figure)| has_figure || *value != Value::Empty).map(|row| row.0);
        let first = values.next().cloned().unwrap_or(Value::Empty);
        if values.all(|value| *value == first) {
            // In a figure that is `ok`, every test of the title counts.
            let is_implied = name == "tests" && told.contains(&format!("status {}", Status::Ok));
            told.extend((first != Value::Empty && !is_implied).then(|| format!("{name} {}", first.for_people())));
            columns.remove(place);
        }
    }
    (!told.is_empty()).then(|| format!("For every figure: {}.", told.join(", ")))
}

/// Moves the status of each row without a slowdown into the room of its interval. Returns which rows keep theirs.
fn tuck_statuses(columns: &mut [Column]) -> Vec<bool> {
    let place = |name: &str| columns.iter().position(|column| column.name == name);
    let (Some(slowdown), Some(status)) = (place("slowdown"), place("status")) else {
        return vec![true; columns[0].values.len()];
    };
    let room = place("95% interval").unwrap_or(slowdown);
    let has_figure: Vec<bool> = columns[slowdown].values.iter().map(|value| *value != Value::Empty).collect();
    for row in (0..has_figure.len()).filter(|&row| !has_figure[row]) {
        columns[room].values[row] = std::mem::replace(&mut columns[status].values[row], Value::Empty);
    }
    has_figure
}

fn body(columns: &[Column]) -> Vec<String> {
    let mut strips: Vec<Strip> = columns.iter().map(Strip::of).collect();
    let is_too_wide = width_of(&strips) > WIDTH && strips.len() > 1;
    let prose = strips.pop_if(|last| is_too_wide && last.is_prose());
    let blocks = match narrowed(&strips) {
        narrow if width_of(&narrow) <= WIDTH => vec![narrow],
        _ => split(&strips),
    };
    let mut lines = Vec::new();
    for (place, block) in blocks.iter().enumerate() {
        lines.extend((place > 0).then(String::new));
        for row in 0..block[0].entries.len() {
            lines.extend(row_lines(block, row));
            lines.extend(prose.as_ref().filter(|_| place == 0).and_then(|prose| prose.aside(row)));
        }
    }
    lines
}

/// `strips` with its columns of words made narrower, as far as that is needed and can be read.
fn narrowed(strips: &[Strip]) -> Vec<Strip> {
    let mut strips = strips.to_vec();
    for _ in WIDTH..width_of(&strips) {
        let flexible = strips.iter_mut().filter(|strip| !strip.is_numeric && strip.width > strip.least_width);
        let newly_wrapped = |strip: &&mut Strip| strip.entries.iter().filter(|it| it.width() == strip.width).count();
        let Some(cheapest) = flexible.min_by_key(newly_wrapped) else { break };
        cheapest.width -= 1;
    }
    strips
}

/// Several tables, each with the columns that name a row and as many of the others as fit.
fn split(strips: &[Strip]) -> Vec<Vec<Strip>> {
    let (names, mut others): (Vec<Strip>, Vec<Strip>) =
        strips.iter().cloned().partition(|it| NAMES.contains(&it.name()));
    others.sort_by_key(|strip| !OUTCOMES.contains(&strip.name()));
    let (mut blocks, mut block) = (Vec::new(), names.clone());
    for together in others.chunk_by(|_, next| next.is_attached()) {
        if block.len() > names.len() && width_of(&narrowed(&[&block, together].concat())) > WIDTH {
            blocks.push(std::mem::replace(&mut block, names.clone()));
        }
        block.extend_from_slice(together);
    }
    blocks.push(block);
    blocks.iter().map(|block| narrowed(block)).collect()
}

fn row_lines(strips: &[Strip], row: usize) -> Vec<String> {
    let entries: Vec<Vec<String>> = strips.iter().map(|strip| strip.lines(row)).collect();
    let line = |line: usize| {
        let parts = strips.iter().zip(&entries).map(|(strip, lines)| strip.padded(lines.get(line).map_or("", |it| it)));
        parts.collect::<Vec<_>>().join(&" ".repeat(GAP)).trim_end().to_owned()
    };
    (0..entries.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

#[cfg(test)]
mod tests {
    use crate::table::{Builder, Format, Value};

    #[test]
    fn a_core_loses_its_count_of_tests_before_a_name_is_wrapped() {
        let rows = [("a ".repeat(35) + "a", "shared", "(43 quiet)"), ("b".into(), "quiet", "in 70")];
        let table = Builder::new(String::new(), &rows)
            .both("runtime", |row| &*row.0)
            .both("core", |row| Value::Detailed(row.1.into(), row.2.into()));
        let text = table.finish().render(Format::Text);
        assert!(text.contains("a a  shared\nb ") && text.ends_with(" quiet\n"), "{text}");
    }
}
