//! Each release against the one before it.

use crate::analysis::{Analysis, Basis, CellResult, DEFAULT_MARGIN, Verdict};
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};
use crate::table::{Builder, Table, Value};
use crate::words::group_by;

/// A release on one variant.
pub(crate) struct Step<'a> {
    pub cell: &'a CellResult,
    /// The last release before it that is complete, or else the last that has a figure.
    pub before: Option<&'a CellResult>,
    /// Against that.
    pub change: Option<Estimate>,
    pub verdict: Option<Verdict>,
    pub is_doubtful: bool,
    /// The test that changed most among those that surely did.
    pub largest: Option<(&'a str, Ratio)>,
}

/// The releases of each runtime, mode and variant, from old to new, with their steps in `measure`.
pub(crate) fn lines(analysis: &Analysis, measure: Measure) -> Vec<Vec<Step<'_>>> {
    let cells = analysis.releases().into_iter().flat_map(|release| release.cells);
    let lines = group_by(cells, |it| (&it.cell.runtime, &it.cell.mode, &it.cell.variant));
    lines.into_iter().map(|(_, cells)| steps_of(analysis, measure, &cells)).collect()
}

/// Each of `cells` against the one before it.
pub(super) fn steps_of<'a>(analysis: &'a Analysis, measure: Measure, cells: &[&'a CellResult]) -> Vec<Step<'a>> {
    if measure.stands_for_time() { steps(analysis, cells) } else { steps_in(measure, cells) }
}

fn steps<'a>(analysis: &'a Analysis, cells: &[&'a CellResult]) -> Vec<Step<'a>> {
    let step = |(place, &cell): (usize, &&'a CellResult)| {
        let earlier = || cells[..place].iter().rev();
        let before = earlier().find(|cell| cell.is_complete()).or(earlier().find(|cell| cell.slowdown.is_some()));
        let difference = before.and_then(|before| cell.difference(before));
        let moved = analysis.tests.iter().enumerate().filter_map(|(place, test)| {
            let change: Estimate =
                cell.difference_on(before?, [(place, place)], Basis::OneRun)?.estimate_among(analysis.tests.len());
            change.differs(DEFAULT_MARGIN).then_some((test.name.as_str(), change.value))
        });
        Step {
            cell,
            before: before.copied(),
            change: difference.map(|it| it.estimate()),
            verdict: difference.map(|it| Verdict::among(it, cells.len() - 1)),
            is_doubtful: difference.is_some() && before.is_some_and(|before| is_doubtful(before, cell)),
            largest: moved.max_by_key(|(_, change)| change.distance_from_one()),
        }
    };
    cells.iter().enumerate().map(step).collect()
}

fn steps_in<'a>(measure: Measure, cells: &[&'a CellResult]) -> Vec<Step<'a>> {
    let step = |(place, &cell): (usize, &&'a CellResult)| {
        let before = cells[..place].iter().rfind(|cell| cell.overall(measure, Measure::Time).is_some());
        let [change, wide] = [1, cells.len() - 1].map(|comparisons| cell.change_in(measure, before?, comparisons));
        let verdict = change.zip(wide).map(|(usual, wide)| Verdict::of_intervals(usual, wide));
        let is_doubtful = change.is_some() && before.is_some_and(|before| is_doubtful(before, cell));
        Step { cell, before: before.copied(), change, verdict, is_doubtful, largest: None }
    };
    cells.iter().enumerate().map(step).collect()
}

/// Whether a change may come from how somebody other than the maker built one of the two.
pub(super) fn is_doubtful(old: &CellResult, new: &CellResult) -> bool {
    old.cell.origin.third_party || new.cell.origin.third_party
}

pub(super) fn table(analysis: &Analysis, measure: Measure) -> Table {
    if !analysis.manifest.suite.commits.is_empty() {
        return super::commits::table(analysis, measure);
    }
    let steps: Vec<Step> = lines(analysis, measure).into_iter().flatten().collect();
    let cells: Vec<&CellResult> = steps.iter().map(|step| step.cell).collect();
    let meaning = "Change is in time, against the release before. `faster` and `slower` mark real steps: they allow for the \
                   number of releases, and a test's step for the number of tests. `same` is within 2%.";
    let is_time = measure.stands_for_time();
    let (title, meaning) = match is_time {
        true => (analysis.title("Slowdown by release"), meaning.to_owned()),
        false => (
            format!("{measure} by release (lower is better): {}", analysis.workload()),
            format!("Change is in {measure}, against the release before. A step allows for the number of releases."),
        ),
    };
    let figure = |step: &Step| Some(Value::of(measure, step.cell.overall(measure, Measure::Time)?.value));
    Builder::new(title, &steps)
        .cell(|step| step.cell)
        .shown("released", |step| step.cell.released())
        // Where each release has a baseline of its own, its slowdown says nothing of the release before.
        .when(is_time, |table| table.slowdown(|step| step.cell.slowdown.filter(|_| !analysis.has_baselines())))
        .when(!is_time, |table| {
            table.shown(&measure.to_string(), figure).data("measure", |_| measure.to_string()).data("value", figure)
        })
        .change(|step| step.change)
        .shown("step", |step| Some(step.verdict?.marked(measure, step.is_doubtful)))
        .data("step", |step| Some(step.verdict?.in_words(measure)))
        .shown("largest test step", |step| step.largest.map(|(test, change)| format!("{test} {}", change.as_change())))
        .data("step_test", |step| Some(step.largest?.0))
        .data("step_test_change", |step| Some(step.largest?.1))
        .data("tests", |step| step.cell.counted())
        .both("status", |step| step.cell.status.to_string())
        .remarks(|step| step.cell)
        .notes([meaning])
        .notes(analysis.notes(&cells))
        .finish()
}
