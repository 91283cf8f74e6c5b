//! Time by function on two sides, and each function's share of the gap between them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::quantity::{Nanos, Ratio};
use crate::table::{Builder, Table, Value};

/// People are shown this many functions, and the sum of the others.
const SHOWN: usize = 15;
/// The rows may add up to this fraction more or less than the measured time without a warning.
const TOLERANCE: f64 = 0.1;
/// A gap under this fraction of the base's time is too small to divide among functions.
const LEAST_GAP: f64 = 0.02;

/// Where the time of an iteration goes in one cell.
#[derive(Clone, Debug)]
pub struct Profile {
    label: String,
    by_function: BTreeMap<String, Nanos>,
    measured: Nanos,
}

/// A profile, and the one that it is set against.
#[derive(Clone, Debug)]
pub struct Gap {
    test: String,
    head: Profile,
    base: Option<Profile>,
    base_is_native: bool,
}

/// A function's time on each side that has it.
struct Row {
    function: String,
    head: Option<Nanos>,
    base: Option<Nanos>,
}

impl Profile {
    /// `measured` is the time of an iteration with no names and no sampling.
    pub fn new(label: String, by_function: BTreeMap<String, Nanos>, measured: Nanos) -> Self {
        Self { label, by_function, measured }
    }

    fn total(&self) -> Nanos {
        Nanos(self.by_function.values().map(|time| time.0).sum())
    }
}

impl Row {
    /// How much longer the head takes in this function. It is negative where the head is faster.
    fn excess(&self) -> Nanos {
        Nanos(self.head.unwrap_or_default().0 - self.base.unwrap_or_default().0)
    }
}

/// One stack, from its outermost frame on, with its time in picoseconds.
pub(crate) fn folded_line(frames: &[&str], Nanos(nanos): Nanos) -> String {
    let frames: Vec<String> =
        frames.iter().map(|name| name.replace(|letter: char| letter == ';' || letter.is_control(), " ")).collect();
    format!("{} {:.0}\n", frames.join(";"), 1000.0 * nanos)
}

fn in_words(time: Nanos) -> String {
    Value::Nanos(time).for_people()
}

impl Gap {
    /// Without a `base`, functions are listed by their time.
    pub fn new(test: String, head: Profile, base: Option<Profile>, base_is_native: bool) -> Self {
        Self { test, head, base, base_is_native }
    }

    fn sides(&self) -> impl Iterator<Item = &Profile> {
        [&self.head].into_iter().chain(&self.base)
    }

    /// How much longer the head takes, if that is enough to divide.
    fn size(&self) -> Option<Nanos> {
        let base = self.base.as_ref()?.total();
        Some(Nanos(self.head.total().0 - base.0)).filter(|gap| gap.0.abs() >= LEAST_GAP * base.0)
    }

    /// The largest share of the gap first.
    fn rows(&self) -> Vec<Row> {
        let functions: BTreeSet<&String> = self.sides().flat_map(|side| side.by_function.keys()).collect();
        let row = |function: &String| Row {
            function: function.clone(),
            head: self.head.by_function.get(function).copied(),
            base: self.base.as_ref().and_then(|base| base.by_function.get(function).copied()),
        };
        let mut rows: Vec<Row> = functions.into_iter().map(row).collect();
        let direction = self.size().map_or(1.0, |gap| gap.0.signum());
        rows.sort_by_key(|row| Reverse(Nanos(direction * row.excess().0)));
        rows
    }

    /// Each function with its share of the gap, if the head is slower than native.
    pub fn shares_of_slowness(&self) -> impl Iterator<Item = (String, Ratio)> {
        let gap = self.size().filter(|gap| self.base_is_native && gap.0 > 0.0);
        self.rows().into_iter().filter_map(move |row| Some((row.function.clone(), row.excess() / gap?)))
    }

    /// One sentence that names the function with the largest share.
    pub fn summary(&self) -> String {
        match (self.rows().first(), self.size()) {
            (Some(row), Some(gap)) => format!(
                "In {}, {:.0}% of the change is in `{}`, which went from {} to {}.",
                self.test,
                100.0 * (row.excess() / gap).0,
                row.function,
                in_words(row.base.unwrap_or_default()),
                in_words(row.head.unwrap_or_default())
            ),
            _ => format!("In {}, the change is too small to find in a function.", self.test),
        }
    }

    /// Reasons to distrust the rows. The table repeats them.
    pub fn warnings(&self) -> Vec<String> {
        let off = self.sides().filter(|side| !(side.total() / side.measured).is_within(TOLERANCE));
        let warn = |side: &Profile| {
            format!(
                "the rows of {} add up to {} against its measured time: the machine is noisy, or the runtime was kept \
                 from inlining so that each function has its own time",
                side.label,
                (side.total() / side.measured).as_change()
            )
        };
        off.map(warn).collect()
    }

    /// Both profiles as folded stacks, in picoseconds an iteration, which speedscope and flame graph tools open.
    pub fn folded(&self) -> String {
        let lines = self.sides().flat_map(|side| {
            side.by_function.iter().map(|(function, &time)| folded_line(&[&side.label, function], time))
        });
        lines.collect()
    }

    /// A row for each function. People get those that differ most either way.
    pub fn table(&self) -> Table {
        let rows = self.rows();
        let mut sizes: Vec<f64> = rows.iter().map(|row| row.excess().0.abs()).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        let (mut shown, others): (Vec<Row>, Vec<Row>) =
            self.rows().into_iter().partition(|row| sizes.get(SHOWN).is_none_or(|limit| row.excess().0.abs() > *limit));
        let sum = |side: fn(&Row) -> Option<Nanos>| others.iter().filter_map(side).reduce(|a, b| Nanos(a.0 + b.0));
        let rest = Row {
            function: format!("({} others)", others.len()),
            head: sum(|row| row.head),
            base: sum(|row| row.base),
        };
        shown.extend((!others.is_empty()).then_some(rest));
        self.table_of(&shown).with_records_of(self.table_of(&rows))
    }

    fn table_of(&self, rows: &[Row]) -> Table {
        let share = |row: &Row| Some(row.excess() / self.size()?);
        let base = |row: &Row| row.base;
        let against = self.base.as_ref().map(|base| format!(" against {}", base.label)).unwrap_or_default();
        let totals = self.sides().map(|side| {
            format!(
                "The rows of {} add up to {}; unsampled, it takes {}.",
                side.label,
                in_words(side.total()),
                in_words(side.measured)
            )
        });
        let one_sided = self.base.is_some() && rows.iter().any(|row| row.head.is_none() || row.base.is_none());
        let inlined =
            "A function with a time on one side only is inlined on the other, or that has other code for the job.";
        let is_small = self.base.is_some() && self.size().is_none();
        Builder::new(format!("Time by function, an iteration of {}: {}{against}", self.test, self.head.label), rows)
            .shown("function", |row| row.function.chars().take(60).collect::<String>())
            .data("function", |row| &*row.function)
            .shown("time", |row| row.head)
            .data("nanos", |row| row.head)
            .shown(if self.base_is_native { "native" } else { "base" }, base)
            .data("native_nanos", |row| base(row).filter(|_| self.base_is_native))
            .shown("share of the gap", |row| {
                share(row).map(|Ratio(it)| Value::Figure(format!("{}%", (100.0 * it).round() as i64), it))
            })
            .data("excess", share)
            .when(!self.base_is_native, |table| table.data("base_nanos", base))
            .notes(totals)
            .notes(one_sided.then(|| inlined.to_owned()))
            .notes(is_small.then(|| "The two take about as long, so there is no gap to divide.".to_owned()))
            .notes(self.warnings().into_iter().map(|warning| format!("Warning: {warning}.")))
            .finish()
    }
}
