//! One function below its name: its time by source line and by machine instruction, alone or beside another side's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use similar::{Algorithm, DiffOp};

use crate::quantity::{Nanos, Ratio};
use crate::table::{Builder, Table, Value};
use crate::words::{group_by, list, shortened, thousands};

/// People are shown this many lines, and this many kinds of instruction that changed in number.
const SHOWN_LINES: usize = 25;
const SHOWN_KINDS: usize = 8;
/// Of a longer function, they are shown the stretch of this many rows that takes the most time.
const SHOWN_INSTRUCTIONS: usize = 150;
const MOST_LETTERS_OF_INSTRUCTION: usize = 44;

/// The machine code of a function on one side.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The side's cell.
    pub label: String,
    /// In the order of their addresses.
    pub instructions: Vec<Instruction>,
    /// Why it has no instructions, or why they have no lines.
    pub lacks: Option<String>,
}

/// One machine instruction.
#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// From the start of its function.
    pub offset: u64,
    /// In assembly.
    pub text: String,
    /// The same without what depends on where code and data lie.
    pub masked: String,
    /// Its time in an iteration.
    pub time: Nanos,
    /// Its source line, and then that of each call through which it was inlined.
    pub lines: Vec<SourceLine>,
}

/// A line, and the function that it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub struct SourceLine {
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// A function on one side or on two.
#[derive(Clone, Debug)]
pub struct Listings {
    /// Its name.
    pub function: String,
    /// The base comes first, if there is one.
    pub sides: Vec<Listing>,
}

impl Instruction {
    fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

impl SourceLine {
    /// The file's name and the line.
    fn short(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

impl Listing {
    fn total(&self) -> Nanos {
        Nanos(self.instructions.iter().map(|it| it.time.0).sum())
    }

    fn share(&self, time: Nanos) -> Option<Ratio> {
        (time.0 > 0.0).then(|| time / self.total())
    }

    fn masked(&self) -> Vec<&str> {
        self.instructions.iter().map(|it| &*it.masked).collect()
    }

    /// Each line with the calls that it was inlined through, from the most time to the least.
    fn by_line(&self) -> Vec<(&[SourceLine], Nanos)> {
        let sampled = self.instructions.iter().filter(|it| it.time.0 > 0.0 && !it.lines.is_empty());
        let sum = |(lines, its): (_, Vec<&Instruction>)| (lines, Nanos(its.iter().map(|it| it.time.0).sum()));
        let mut lines: Vec<_> = group_by(sampled, |&it| &it.lines[..]).into_iter().map(sum).collect();
        lines.sort_by_key(|&(_, time)| Reverse(time));
        lines
    }
}

fn percent(share: Option<Ratio>) -> Option<Value> {
    share.map(|Ratio(share)| Value::Figure(format!("{:.1}%", 100.0 * share), share))
}

fn calls_in_words(lines: &[SourceLine]) -> String {
    lines.iter().skip(1).map(SourceLine::short).collect::<Vec<_>>().join(" < ")
}

impl Listings {
    /// The base and the head, if both have code.
    fn pair(&self) -> Option<[&Listing; 2]> {
        let [base, head] = &self.sides[..] else { return None };
        Some([base, head]).filter(|sides| sides.iter().all(|side| !side.instructions.is_empty()))
    }

    fn is_same(&self) -> bool {
        self.pair().is_some_and(|[base, head]| base.masked() == head.masked())
    }

    /// A sentence on how the code of the two sides differs, if there are two.
    pub fn difference(&self) -> Option<String> {
        let ([base, head], function) = (self.pair()?, &self.function);
        let [before, after] = [base, head].map(|side| thousands(side.instructions.len() as u64));
        if self.is_same() {
            return Some(format!(
                "`{function}` is the same code in {} and {}: its {after} instructions are equal once addresses are masked. Any \
                 difference in time comes from where it lies, or from outside it.",
                base.label, head.label
            ));
        }
        let mut counts = BTreeMap::<&str, [usize; 2]>::new();
        for (place, side) in [base, head].into_iter().enumerate() {
            side.instructions.iter().for_each(|it| counts.entry(it.mnemonic()).or_default()[place] += 1);
        }
        let mut changed: Vec<_> = counts.into_iter().filter(|(_, [before, after])| before != after).collect();
        // A kind that came or went says most.
        changed.sort_by_key(|&(_, [before, after])| {
            Reverse(before.abs_diff(after) * if before * after == 0 { 2 } else { 1 })
        });
        let kinds: Vec<String> = changed
            .iter()
            .take(SHOWN_KINDS)
            .map(|(kind, [before, after])| format!("`{kind}` from {before} to {after}"))
            .collect();
        let kinds = if kinds.is_empty() {
            "They differ only in their order or their operands".to_owned()
        } else {
            format!("By kind: {}", kinds.join(", "))
        };
        Some(format!(
            "`{function}` has {before} instructions in {}, and {after} in {}. {kinds}.",
            base.label, head.label
        ))
    }

    /// How the sides differ, and what each lacks.
    pub fn notes(&self) -> Vec<String> {
        let lacking = group_by(self.sides.iter().filter(|side| side.lacks.is_some()), |side| side.lacks.clone());
        let note = |(why, sides): (Option<String>, Vec<&Listing>)| {
            format!("In {}, {}.", list(sides.iter().map(|it| &it.label)), why.unwrap_or_default())
        };
        self.difference().into_iter().chain(lacking.into_iter().map(note)).collect()
    }

    /// For people: each side's lines, and then the code. The first has the notes, and the records for programs.
    pub fn tables(&self) -> Vec<Table> {
        let of_lines = self.sides.iter().filter(|side| !side.by_line().is_empty()).map(|side| self.lines_of(side));
        let mut tables = of_lines.chain([self.code()]);
        let first = tables.next().map(|table| table.with_notes(self.notes()).with_records_of(self.records()));
        first.into_iter().chain(tables).collect()
    }

    fn lines_of(&self, side: &Listing) -> Table {
        let title = format!("Time by source line in {}: {}", self.function, side.label);
        // A line that is inlined in several places has one row, which names the place that takes the most time.
        let by_line = group_by(side.by_line(), |(lines, _)| &lines[0]).into_iter();
        let mut all = Vec::from_iter(by_line.map(|(_, its)| (its[0].0, Nanos(its.iter().map(|it| it.1.0).sum()))));
        all.sort_by_key(|&(_, time)| Reverse(time));
        let rest = all.len().checked_sub(SHOWN_LINES).filter(|&rest| rest > 0);
        Builder::new(title, &all[..all.len().min(SHOWN_LINES)])
            .shown("line", |(lines, _)| lines[0].short())
            .shown("time", |&(_, time)| time)
            .shown("share", |&(_, time)| percent(side.share(time)))
            .shown("function", |(lines, _)| shortened(&lines[0].function, MOST_LETTERS_OF_INSTRUCTION))
            .shown("inlined at", |(lines, _)| lines.get(1..).and_then(<[_]>::last).map(SourceLine::short))
            .notes(rest.map(|rest| format!("`--format csv` has {rest} more lines.")))
            .finish()
    }

    /// Two sides stand side by side, with instructions of one kind in one row where their order allows.
    fn rows(&self) -> Vec<[Option<&Instruction>; 2]> {
        let Some([base, head]) = self.pair().filter(|_| !self.is_same()) else {
            let shown = self.sides.iter().rfind(|side| !side.instructions.is_empty());
            return shown.into_iter().flat_map(|side| &side.instructions).map(|it| [None, Some(it)]).collect();
        };
        let [old, new] = [base, head].map(|side| Vec::from_iter(side.instructions.iter().map(Instruction::mnemonic)));
        let of_stretch = |stretch: DiffOp| {
            let (old, new) = (&base.instructions[stretch.old_range()], &head.instructions[stretch.new_range()]);
            (0..old.len().max(new.len())).map(move |place| [old.get(place), new.get(place)])
        };
        similar::capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().flat_map(of_stretch).collect()
    }

    fn code(&self) -> Table {
        let (all, pair) = (self.rows(), self.pair().filter(|_| !self.is_same()));
        let time =
            |rows: &&[[Option<&Instruction>; 2]]| Nanos(rows.iter().flatten().flatten().map(|it| it.time.0).sum());
        let rows = all.windows(SHOWN_INSTRUCTIONS).max_by_key(time).unwrap_or(&all);
        let cut = format!(
            "The code is the stretch of {} rows that takes the most time. `--format csv` has all of it.",
            rows.len()
        );
        let last = self.sides.iter().rfind(|side| !side.instructions.is_empty());
        let shown =
            [pair.map(|[base, _]| base), last].into_iter().enumerate().filter_map(|(place, side)| Some((place, side?)));
        let labels: Vec<&str> = shown.clone().map(|(_, side)| &*side.label).collect();
        let title = format!("Machine code of {}: {}", self.function, labels.join(" beside "));
        let columns = shown.fold(Builder::new(title, rows), |table, (place, side)| {
            let name = if pair.is_none() { "instruction" } else { ["base", "head"][place] };
            let most = if pair.is_none() { usize::MAX } else { MOST_LETTERS_OF_INSTRUCTION };
            table
                .shown(["at", "at "][place], |row| row[place].map(|it| format!("{:x}", it.offset)))
                .shown(["share", "share "][place], |row| percent(side.share(row[place]?.time)))
                .shown(name, |row| row[place].map(|it| shortened(&it.text, most)))
        });
        columns
            .when(pair.is_none(), |table| table.shown("line", |row| Some(row[1]?.lines.first()?.short())))
            .notes((rows.len() < all.len()).then_some(cut))
            .finish()
    }

    /// A record for each line, and for each instruction.
    fn records(&self) -> Table {
        struct Record<'a> {
            side: &'a Listing,
            instruction: Option<&'a Instruction>,
            lines: &'a [SourceLine],
            time: Nanos,
        }
        let mut records = Vec::new();
        for side in &self.sides {
            records.extend(side.by_line().into_iter().map(|(lines, time)| Record {
                side,
                instruction: None,
                lines,
                time,
            }));
            records.extend(side.instructions.iter().map(|it| Record {
                side,
                instruction: Some(it),
                lines: &it.lines,
                time: it.time,
            }));
        }
        Builder::new(String::new(), &records)
            .data("cell", |it| &*it.side.label)
            .data("kind", |it| if it.instruction.is_some() { "instruction" } else { "line" })
            .data("offset", |it| Some(Value::Count(it.instruction?.offset)))
            .data("instruction", |it| Some(&*it.instruction?.text))
            .data("function", |it| it.lines.first().map_or(&*self.function, |line| &line.function))
            .data("file", |it| Some(&*it.lines.first()?.file))
            .data("line", |it| Some(Value::Count(it.lines.first()?.line.into())))
            .data("inlined_at", |it| calls_in_words(it.lines))
            .data("nanos", |it| it.time)
            .data("share", |it| it.side.share(it.time).unwrap_or(Ratio(0.0)))
            .finish()
    }
}
