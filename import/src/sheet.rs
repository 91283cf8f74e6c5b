//! Finds the rows of tests and times in a file, as a script or a spreadsheet saved it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::header::Heading;
use crate::numbers::looks_numeric;

/// A file of a hundred tests has 3 KiB.
const MAX_BYTES: u64 = 16 << 20;
/// A comma goes last, since it can also be part of a number.
const SEPARATORS: [u8; 5] = [b';', b'\t', b'|', b',', b' '];
/// What headers call the column of tests.
const TEST_COLUMNS: [&str; 4] = ["test", "name", "benchmark", "case"];
/// What they call that column if each row is a runtime's.
const RUNTIME_COLUMNS: [&str; 7] = ["runtime", "runtimes", "engine", "engines", "vm", "implementation", "browser"];

pub(crate) struct Row {
    pub line: u64,
    pub test: String,
    /// As it is written.
    pub time: String,
    /// The time's place among the line's fields, with the empty ones.
    column: usize,
    time_is_first: bool,
}

pub(crate) struct Sheet {
    pub path: PathBuf,
    pub rows: Vec<Row>,
    /// Lines above the first row that have a row's shape, such as `test;time`.
    pub headers: Vec<Row>,
    pub heading: Heading,
    /// Whether the sheet is of one test, and each row's name is a runtime's.
    pub lists_runtimes: bool,
}

struct Line {
    number: u64,
    /// Those that are not empty.
    fields: Vec<String>,
    /// The place of each among all fields.
    columns: Vec<usize>,
}

/// The lines of a file, as one separator splits them.
struct Split {
    by_spaces: bool,
    lines: Vec<Line>,
}

pub(crate) fn read(path: &Path, text: &str) -> Result<Sheet> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is over the limit of 16 MiB for a sheet");
    let split = best_split(text)?;
    let (preamble, rows) = sort_lines(&split)?;
    ensure!(
        !rows.is_empty(),
        "it has no line with exactly one test and one time, such as `sign;1234`; a unit belongs in the header"
    );
    let heading = heading(&preamble, &rows, split.by_spaces)?;
    let headers = preamble.iter().filter(|line| line.fields.len() == 2).map(|line| line.row(1)).collect();
    let header = preamble.iter().rfind(|line| line.fields.len() > 1);
    let of_names = header.and_then(|line| if rows[0].time_is_first { line.fields.last() } else { line.fields.first() });
    let lists_runtimes = of_names.is_some_and(|name| RUNTIME_COLUMNS.contains(&&*name.to_lowercase()));
    Ok(Sheet { path: path.to_owned(), rows, headers, heading, lists_runtimes })
}

/// The split that gives most rows, unless another shows that the file has more columns than two.
fn best_split(text: &str) -> Result<Split> {
    // A spreadsheet that took each line for a single field saves it inside quotes.
    let readings = SEPARATORS.iter().rev().flat_map(|&separator| [(separator, false), (separator, true)]);
    let mut splits =
        readings.map(|(separator, quoting)| split(text, separator, quoting)).collect::<Result<Vec<_>>>()?;
    splits.sort_by_cached_key(Split::count_rows);
    let best = splits.pop().expect("there are separators");
    let rows = best.count_rows();
    for other in splits.iter().chain([&best]).filter(|split| !split.by_spaces || rows == 0) {
        let wide: Vec<&Line> = other.lines.iter().filter(|line| line.is_wide_row()).collect();
        // A space in a name or a remark can pass for the separator, as in `parse,250,run 2`.
        let is_likelier = wide.len() > rows || (wide.len() == rows && best.by_spaces);
        if let Some(line) = wide.first().filter(|_| is_likelier) {
            bail!(line.too_wide());
        }
    }
    Ok(best)
}

/// The lines above the first row, and the rows.
fn sort_lines(split: &Split) -> Result<(Vec<&Line>, Vec<Row>)> {
    let any_row = split.count_rows() > 0;
    let (mut preamble, mut rows) = (Vec::<&Line>::new(), Vec::new());
    for line @ Line { number, fields, .. } in &split.lines {
        let starts_as_number = |field: &String| field.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        let damaged = fields.get(1).is_some_and(starts_as_number) && !fields[0].contains(' ') && any_row;
        // Under what is surely the header, `parse,NaN` is a damaged row, and no second header.
        let is_under_header = preamble.last().is_some_and(|above| above.names_the_tests()) && !split.by_spaces;
        let damaged = damaged || (is_under_header && fields.len() > 1 && any_row);
        match line.as_row() {
            Some(row) => rows.push(row),
            None if line.is_wide_row() && !split.by_spaces => bail!(line.too_wide()),
            // A title or a header, perhaps repeated because files were joined.
            None if rows.is_empty() && !damaged => preamble.push(line),
            None if preamble.iter().any(|above| above.fields == *fields) || fields[0].starts_with('#') => {}
            // A test without a time was not measured.
            None if fields.len() == 1 && !fields[0].contains(SEPARATORS.map(char::from)) => {}
            None => bail!("line {number} is not one test and one time: {:.80}", fields.join(" ")),
        }
    }
    Ok((preamble, rows))
}

/// The last line above the rows that has several fields is the header, and the others are titles.
fn heading(preamble: &[&Line], rows: &[Row], by_spaces: bool) -> Result<Heading> {
    let header = preamble.iter().rfind(|line| line.fields.len() > 1);
    let name = header.map(|header| header.name_of_times(rows, by_spaces)).transpose()?;
    // A title with a comma in it looks like a header of two fields, so that is read as a title too.
    let is_title = |line: &Line| line.fields.len() <= 2 || header.is_none_or(|header| header.number != line.number);
    let titles: Vec<String> = preamble.iter().filter(|line| is_title(line)).map(|line| line.fields.join(" ")).collect();
    Ok(Heading { header: name.unwrap_or_default(), titles: titles.join(" ; ") })
}

fn split(text: &str, separator: u8, quoting: bool) -> Result<Split> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .quoting(quoting)
        .from_reader(text.as_bytes());
    let (mut lines, mut counted) = (Vec::new(), (0, 1));
    for record in reader.records() {
        let record = record?;
        // The reader's own line number is that of the blank lines before a record.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        counted = (start, counted.1 + text[counted.0..start].matches('\n').count() as u64);
        let trimmed = record.iter().map(|field| field.trim().trim_matches(['"', '\u{feff}']).to_owned());
        let (columns, fields): (Vec<_>, Vec<_>) = trimmed.enumerate().filter(|(_, field)| !field.is_empty()).unzip();
        lines.extend((!fields.is_empty()).then_some(Line { number: counted.1, fields, columns }));
    }
    Ok(Split { by_spaces: separator == b' ', lines })
}

impl Split {
    fn count_rows(&self) -> usize {
        self.lines.iter().filter_map(Line::as_row).count()
    }
}

impl Line {
    fn as_row(&self) -> Option<Row> {
        if self.fields.len() != 2 {
            return None;
        }
        let row = self.row(self.fields.iter().rposition(|field| looks_numeric(field))?);
        let test = &row.test;
        (!test.contains([';', '\t', '\n', '\r']) && !test.ends_with(',') && !test.starts_with('#')).then_some(row)
    }

    /// A line of two fields, with the time at this place.
    fn row(&self, time: usize) -> Row {
        Row {
            line: self.number,
            test: self.fields[1 - time].to_lowercase(),
            time: self.fields[time].clone(),
            column: self.columns[time],
            time_is_first: time == 0,
        }
    }

    fn names_the_tests(&self) -> bool {
        self.fields.len() > 1
            && TEST_COLUMNS.iter().chain(&RUNTIME_COLUMNS).any(|it| self.fields[0].eq_ignore_ascii_case(it))
    }

    fn is_wide_row(&self) -> bool {
        self.fields.len() > 2 && !self.fields[0].starts_with('#') && self.fields.iter().any(|it| looks_numeric(it))
    }

    fn too_wide(&self) -> String {
        format!(
            "line {} has {} columns ({:.80}), and nothing shows which is the time: keep exactly one test and one time \
             on each line, with one file for each runtime",
            self.number,
            self.fields.len(),
            self.fields.join(" | ")
        )
    }

    /// What this header calls the column that holds the times of `rows`.
    fn name_of_times(&self, rows: &[Row], by_spaces: bool) -> Result<String> {
        if let [first, second] = &self.fields[..] {
            return Ok(if rows[0].time_is_first { first } else { second }.clone());
        }
        if by_spaces {
            return Ok(self.fields.join(" "));
        }
        if let Some(stray) = rows.iter().find(|row| row.column != rows[0].column) {
            bail!(
                "lines {} and {} have their values in different columns: \
                 keep exactly one test and one time on each line",
                rows[0].line,
                stray.line
            );
        }
        // Rows of two columns under a wider header may mean that its separator is part of a name: `time (mean, ms)`.
        let is_cut = |field: &String| field.contains(['(', '[']) != field.contains([')', ']']);
        match self.columns.iter().position(|&column| column == rows[0].column) {
            Some(place) if !self.fields.iter().any(is_cut) => Ok(self.fields[place].clone()),
            _ => Ok(self.fields.join(" ")),
        }
    }
}
