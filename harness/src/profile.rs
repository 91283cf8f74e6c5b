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
/// So is one that a single function's difference is this many times as large as. Its shares would be of what cancels out.
const MOST_SHARE: f64 = 2.0;
/// People are told the callers of a few functions. A function under this share of the time has too few samples for that, and a
/// caller under this share of a function's time is left out.
const LEAST_SHARE: f64 = 0.05;
const FUNCTIONS_WITH_CALLERS: usize = 3;

/// Where the time of an iteration goes in one cell.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) label: String,
    /// A stack is a function's callers from the outermost on, and then the function.
    pub(crate) by_stack: BTreeMap<Vec<String>, Nanos>,
    by_function: BTreeMap<String, Nanos>,
    measured: Nanos,
}

/// A profile, and the one that it is set against.
#[derive(Clone, Debug)]
pub struct Gap {
    pub(crate) test: String,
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
    pub fn new(label: String, by_stack: BTreeMap<Vec<String>, Nanos>, measured: Nanos) -> Self {
        let mut by_function = BTreeMap::<String, Nanos>::new();
        for (function, time) in by_stack.iter().filter_map(|(stack, time)| Some((stack.last()?, time))) {
            by_function.entry(function.clone()).or_default().0 += time.0;
        }
        Self { label, by_stack, by_function, measured }
    }

    /// As in `a 75%, b 25%`: the functions that call `function`, each with its share of that one's own time.
    fn callers(&self, function: &str) -> Option<String> {
        let mut by_caller = BTreeMap::<&str, f64>::new();
        for (stack, time) in self.by_stack.iter().filter(|(stack, _)| stack.last().is_some_and(|it| it == function)) {
            let caller = stack.iter().rfind(|frame| *frame != function);
            caller
                .into_iter()
                .for_each(|it| *by_caller.entry(it).or_default() += time.0 / self.by_function[function].0);
        }
        let mut callers: Vec<_> = by_caller.into_iter().filter(|&(_, share)| share >= LEAST_SHARE).collect();
        callers.sort_by(|a, b| b.1.total_cmp(&a.1));
        let words: Vec<String> = callers.iter().map(|(name, share)| format!("{name} {:.0}%", 100.0 * share)).collect();
        (!words.is_empty()).then(|| words.join(", "))
    }

    pub(crate) fn total(&self) -> Nanos {
        Nanos(self.by_function.values().map(|time| time.0).sum())
    }
}

impl Row {
    fn longest(&self) -> Nanos {
        self.head.max(self.base).unwrap_or_default()
    }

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

    pub(crate) fn sides(&self) -> impl Iterator<Item = &Profile> {
        [&self.head].into_iter().chain(&self.base)
    }

    /// How much longer the head takes, or why that cannot be divided among the functions.
    fn size_or_words(&self) -> Result<Nanos, &'static str> {
        let base = self.base.as_ref().ok_or("")?.total();
        let gap = self.head.total().0 - base.0;
        if gap.abs() < LEAST_GAP * base.0 {
            Err("The two take about as long, so there is no gap to explain.")
        } else if gap < 0.0 && self.base_is_native {
            Err("It is faster than native, so there is no gap to explain.")
        } else if self.unsorted_rows().iter().any(|row| row.excess().0.abs() > MOST_SHARE * gap.abs()) {
            Err("Single functions differ by far more than the two sides do, so the gap is not divided among them.")
        } else {
            Ok(Nanos(gap))
        }
    }

    fn size(&self) -> Option<Nanos> {
        self.size_or_words().ok()
    }

    /// The names of the functions on either side.
    pub fn functions(&self) -> BTreeSet<&String> {
        self.sides().flat_map(|side| side.by_function.keys()).collect()
    }

    /// The function with the largest share of the gap, if that is divided.
    pub fn most_changed(&self) -> Option<String> {
        self.size().and(self.rows().into_iter().next()).map(|row| row.function)
    }

    fn unsorted_rows(&self) -> Vec<Row> {
        let row = |function: &String| Row {
            function: function.clone(),
            head: self.head.by_function.get(function).copied(),
            base: self.base.as_ref().and_then(|base| base.by_function.get(function).copied()),
        };
        self.functions().into_iter().map(row).collect()
    }

    /// The largest share of the gap first or, with no gap to divide, the longest time.
    fn rows(&self) -> Vec<Row> {
        let (mut rows, gap) = (self.unsorted_rows(), self.size());
        rows.sort_by_key(|row| Reverse(gap.map_or(row.longest(), |gap| Nanos(gap.0.signum() * row.excess().0))));
        rows
    }

    /// Each function with its share of the gap, if the head is slower than native.
    pub fn shares_of_slowness(&self) -> impl Iterator<Item = (String, Ratio)> {
        let gap = self.size().filter(|_| self.base_is_native);
        self.rows().into_iter().filter_map(move |row| Some((row.function.clone(), row.excess() / gap?)))
    }

    /// One sentence that names the function with the largest share.
    pub fn summary(&self) -> String {
        match (self.rows().first(), self.size_or_words()) {
            (Some(row), Ok(gap)) => format!(
                "In {}, {:.0}% of the change is in `{}`, which went from {} to {}.",
                self.test,
                100.0 * (row.excess() / gap).0,
                row.function,
                in_words(row.base.unwrap_or_default()),
                in_words(row.head.unwrap_or_default())
            ),
            (_, gap) => format!("The profile of {} names no function. {}", self.test, gap.err().unwrap_or_default()),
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
            side.by_stack.iter().map(|(stack, &time)| {
                folded_line(&Vec::from_iter([&side.label].into_iter().chain(stack).map(String::as_str)), time)
            })
        });
        lines.collect()
    }

    /// A row for each function. People get those that differ most either way or, with no gap to divide, the longest.
    pub fn table(&self) -> Table {
        let (rows, gap) = (self.rows(), self.size());
        let size = |row: &Row| if gap.is_some() { row.excess().0.abs() } else { row.longest().0 };
        let mut sizes: Vec<f64> = rows.iter().map(size).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        let (mut shown, others): (Vec<Row>, Vec<Row>) =
            self.rows().into_iter().partition(|row| sizes.get(SHOWN).is_none_or(|limit| size(row) > *limit));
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
        let is_large = |row: &&Row| row.head.is_some_and(|time| (time / self.head.total()).0 >= LEAST_SHARE);
        let callers = rows.iter().filter(is_large).filter_map(|row| {
            Some(format!("`{}` is called from {}.", row.function, self.head.callers(&row.function)?))
        });
        let mut callers: Vec<String> = callers.take(FUNCTIONS_WITH_CALLERS).collect();
        callers.extend(
            self.head
                .by_stack
                .keys()
                .all(|stack| stack.len() == 1)
                .then(|| format!("{} keeps no frame pointers that show callers.", self.head.label)),
        );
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
            .data("callers", |row| self.head.callers(&row.function))
            .notes(totals)
            .notes(callers)
            .notes(one_sided.then(|| inlined.to_owned()))
            .notes(self.size_or_words().err().filter(|_| self.base.is_some()).map(str::to_owned))
            .notes(self.warnings().into_iter().map(|warning| format!("Warning: {warning}.")))
            .finish()
    }
}
