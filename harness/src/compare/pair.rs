//! How one cell of the head differs from its cell of the base.

use std::collections::BTreeMap;

use super::Options;
use super::answers::AnswerCheck;
use super::loss::Loss;
use super::matching::{Matching, SharedTest};
use super::measures::MeasureChange;
use crate::analysis::{Basis, CellResult};
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};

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
    /// Those among them that have a single round on either side. One layout can be far off, so they trip no gate.
    pub unreplicated: Vec<&'a str>,
    /// The exact change in the instructions of a warm call: of each such test that was counted, and their mean if all were.
    pub instructions_by_test: BTreeMap<&'a str, Ratio>,
    pub instructions: Option<Ratio>,
    /// The exact change in the instructions of the first call, for each test in which that call is heavy on either side.
    pub first_calls: Vec<(&'a str, Ratio)>,
    /// How many tests count in both, whether or not there is a basis to compare them on.
    pub tests_in_both: usize,
    /// The tests that cannot be judged, since they do not count in the base.
    pub without_base: Vec<&'a str>,
    /// The changes in each other measure that the gate has a limit on, with that limit.
    pub gated: Vec<(MeasureChange<'a>, Ratio)>,
    pub answers: AnswerCheck<'a>,
    pub loss: Option<Loss<'a>>,
}

impl<'a> Pair<'a> {
    pub fn new(
        base: &'a CellResult,
        head: &'a CellResult,
        matching: &Matching<'a>,
        basis: Option<Basis>,
        options: &Options,
    ) -> Self {
        let places = |test: &SharedTest| (test.in_base, test.in_head);
        let comparisons = matching.tests.len() * matching.cells.len();
        let look = matching.look();
        let of_test = |test: &SharedTest<'a>| {
            let difference = head.difference_on(base, [places(test)], basis?)?;
            Some((test.name, difference.estimate_at_look(look, comparisons)))
        };
        let overall = basis.and_then(|basis| head.difference_on(base, matching.tests.iter().map(places), basis));
        let (in_base, without_base): (Vec<_>, Vec<_>) =
            matching.tests.iter().partition(|test| base.tests[test.in_base].counts());
        let in_both: Vec<_> = in_base.into_iter().filter(|test| head.tests[test.in_head].counts()).collect();
        let answers = AnswerCheck::new(base, head, matching);
        let different = if options.allow_different_results { &[][..] } else { &answers.different };
        let slowdown = |cell: &CellResult, place: fn(&SharedTest) -> usize| match cell.slowdown {
            Some(_) if !in_both.is_empty() => cell.slowdown_on(in_both.iter().map(|test| place(test))),
            whole => whole,
        };
        let sides = |test: &SharedTest| [&base.tests[test.in_base], &head.tests[test.in_head]];
        let exact_change = |test: &&SharedTest<'a>, measure: Measure| {
            let [before, after] = sides(test).map(|result| result.counted.get(&measure));
            Some((test.name, Some(after?.value / before?.value).filter(|ratio| ratio.0.is_normal())?))
        };
        let counted: BTreeMap<_, _> = in_both.iter().filter_map(|it| exact_change(it, Measure::Instructions)).collect();
        let mean_log = counted.values().map(|ratio| ratio.ln().0).sum::<f64>() / counted.len() as f64;
        let heavy = in_both.iter().filter(|test| sides(test).iter().any(|it| it.heavy_first_call().is_some()));
        let has_one_round = |test: &&&SharedTest| sides(test).iter().any(|it| it.values().ratios.len() == 1);
        let with_limit = |&(measure, limit): &(Measure, f64)| {
            MeasureChange::all(measure, base, head, matching).into_iter().map(move |it| (it, Ratio(1.0 + limit)))
        };
        Self {
            gated: options.other_limits.iter().flat_map(with_limit).collect(),
            unreplicated: in_both.iter().filter(has_one_round).map(|test| test.name).collect(),
            instructions: (!counted.is_empty() && counted.len() == in_both.len()).then(|| Ratio(mean_log.exp())),
            instructions_by_test: counted,
            first_calls: heavy.filter_map(|test| exact_change(test, Measure::FirstInstructions)).collect(),
            base,
            head,
            before: slowdown(base, |test| test.in_base),
            after: slowdown(head, |test| test.in_head),
            change: overall.map(|difference| difference.estimate_at_look(look, 1)),
            tests: matching.tests.iter().filter_map(of_test).collect(),
            tests_in_both: in_both.len(),
            without_base: without_base.iter().map(|test| test.name).collect(),
            loss: Loss::of(base, head, matching, different),
            answers,
        }
    }
}
