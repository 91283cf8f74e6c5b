//! How one cell of the head differs from its cell of the base.

use std::collections::BTreeMap;
use std::fmt;

use super::matching::{Matching, SharedTest};
use crate::analysis::{Basis, CellResult};
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};
use crate::run::Status;
use crate::words::list;

pub(super) struct Pair<'a> {
    pub base: &'a CellResult,
    pub head: &'a CellResult,
    /// The slowdowns of base and head, over the tests that count in both if there are any.
    pub before: Option<Estimate>,
    pub after: Option<Estimate>,
    /// Over the tests that count in both.
    pub change: Option<Estimate>,
    /// The change of each such test, with an interval that allows for their number.
    pub tests: Vec<(&'a str, Estimate)>,
    /// The exact change in the instructions of a warm call: of each such test that was counted, and their mean if all were.
    pub instructions_by_test: BTreeMap<&'a str, Ratio>,
    pub instructions: Option<Ratio>,
    /// The exact change in the instructions of the first call, for each test in which that call is heavy on either side.
    pub first_calls: Vec<(&'a str, Ratio)>,
    /// How many tests count in both, whether or not there is a basis to compare them on.
    pub tests_in_both: usize,
    /// The tests that cannot be judged, since they do not count in the base.
    pub without_base: Vec<&'a str>,
    pub loss: Option<Loss<'a>>,
}

/// How the head came to lack results that the base has.
pub(super) enum Loss<'a> {
    TurnedSuspect,
    /// The head was not measured at all.
    NotMeasured(Status),
    Tests {
        failing: Vec<&'a str>,
        /// Tests that the cell itself did not fail: native did, or the run did not get to them.
        missing: Vec<&'a str>,
    },
}

impl<'a> Pair<'a> {
    pub fn new(base: &'a CellResult, head: &'a CellResult, matching: &Matching<'a>, basis: Option<Basis>) -> Self {
        let places = |test: &SharedTest| (test.in_base, test.in_head);
        let comparisons = matching.tests.len() * matching.cells.len();
        let of_test = |test: &SharedTest<'a>| {
            let difference = head.difference_on(base, [places(test)], basis?)?;
            Some((test.name, difference.estimate_among(comparisons)))
        };
        let overall = basis.and_then(|basis| head.difference_on(base, matching.tests.iter().map(places), basis));
        let (in_base, without_base): (Vec<_>, Vec<_>) =
            matching.tests.iter().partition(|test| base.tests[test.in_base].counts());
        let (in_both, lost): (Vec<_>, Vec<_>) = in_base.into_iter().partition(|test| head.tests[test.in_head].counts());
        let slowdown = |cell: &CellResult, place: fn(&SharedTest) -> usize| match cell.slowdown {
            Some(_) if !in_both.is_empty() => cell.slowdown_on(in_both.iter().map(|test| place(test))),
            whole => whole,
        };
        let sides = |test: &SharedTest| [&base.tests[test.in_base], &head.tests[test.in_head]];
        let exact_change = |test: &&SharedTest<'a>, measure: Measure| {
            let [before, after] = sides(test).map(|result| result.counted.get(&measure));
            Some((test.name, after?.change_from(before?, 1, None)?.value))
        };
        let counted: BTreeMap<_, _> = in_both.iter().filter_map(|it| exact_change(it, Measure::Instructions)).collect();
        let mean_log = counted.values().map(|ratio| ratio.ln().0).sum::<f64>() / counted.len() as f64;
        let heavy = in_both.iter().filter(|test| sides(test).iter().any(|it| it.heavy_first_call().is_some()));
        Self {
            instructions: (!counted.is_empty() && counted.len() == in_both.len()).then(|| Ratio(mean_log.exp())),
            instructions_by_test: counted,
            first_calls: heavy.filter_map(|test| exact_change(test, Measure::FirstInstructions)).collect(),
            base,
            head,
            before: slowdown(base, |test| test.in_base),
            after: slowdown(head, |test| test.in_head),
            change: overall.map(|difference| difference.estimate()),
            tests: matching.tests.iter().filter_map(of_test).collect(),
            tests_in_both: in_both.len(),
            without_base: without_base.iter().map(|test| test.name).collect(),
            loss: Loss::of(base, head, &lost),
        }
    }
}

impl<'a> Loss<'a> {
    fn of(base: &CellResult, head: &CellResult, lost: &[&SharedTest<'a>]) -> Option<Self> {
        if head.status == Status::Suspect && base.status != Status::Suspect {
            return Some(Self::TurnedSuspect);
        }
        if lost.is_empty() {
            return None;
        }
        if matches!(head.status, Status::Unavailable | Status::Unsupported) || head.cell.problem.is_some() {
            return Some(Self::NotMeasured(head.status));
        }
        let (mut failing, mut missing) = (Vec::new(), Vec::new());
        for test in lost {
            if head.tests[test.in_head].failure.is_some() { &mut failing } else { &mut missing }.push(test.name);
        }
        Some(Self::Tests { failing, missing })
    }
}

/// Words that follow the head's name.
impl fmt::Display for Loss<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TurnedSuspect => f.write_str("turned suspect"),
            Self::NotMeasured(Status::Failed) => f.write_str("newly fails every test"),
            Self::NotMeasured(status) => write!(f, "is now {status}"),
            Self::Tests { failing, missing } if missing.is_empty() => write!(f, "newly fails {}", list(failing)),
            Self::Tests { failing, missing } if failing.is_empty() => {
                write!(f, "has lost its result for {}", list(missing))
            }
            Self::Tests { failing, missing } => {
                write!(f, "newly fails {}, and has lost its result for {}", list(failing), list(missing))
            }
        }
    }
}
