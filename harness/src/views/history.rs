//! Each release against the one before it.

use crate::analysis::{Analysis, Basis, CellResult, DEFAULT_MARGIN, Verdict};
use crate::quantity::{Estimate, Ratio};
use crate::table::{Builder, Table};
use crate::words::group_by;

/// A release on one variant.
pub(crate) struct Step<'a> {
    pub cell: &'a CellResult,
    /// Against the last release before it that is complete, or else the last that has a figure.
    pub change: Option<Estimate>,
    pub verdict: Option<Verdict>,
    pub is_doubtful: bool,
    /// The test that changed most among those that surely did.
    pub largest: Option<(&'a str, Ratio)>,
}

/// The releases of each runtime, mode and variant, from old to new.
pub(crate) fn lines(analysis: &Analysis) -> Vec<Vec<Step<'_>>> {
    let cells = analysis.releases().into_iter().flat_map(|release| release.cells);
    let lines = group_by(cells, |it| (&it.cell.runtime, &it.cell.mode, &it.cell.variant));
    lines.into_iter().map(|(_, cells)| steps(analysis, &cells)).collect()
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
            change: difference.map(|it| it.estimate()),
            verdict: difference.map(|it| Verdict::among(it, cells.len() - 1)),
            is_doubtful: difference.is_some() && before.is_some_and(|before| is_doubtful(before, cell)),
            largest: moved.max_by_key(|(_, change)| change.distance_from_one()),
        }
    };
    cells.iter().enumerate().map(step).collect()
}

/// Whether a change may come from how somebody other than the maker built one of the two.
pub(super) fn is_doubtful(old: &CellResult, new: &CellResult) -> bool {
    old.cell.origin.third_party || new.cell.origin.third_party
}

pub(super) fn table(analysis: &Analysis) -> Table {
    let steps: Vec<Step> = lines(analysis).into_iter().flatten().collect();
    let cells: Vec<&CellResult> = steps.iter().map(|step| step.cell).collect();
    let meaning = "Change is in time, against the release before. `faster` and `slower` mark real steps: they allow for the \
                   number of releases, and a test's step for the number of tests. `same` is within 2%.";
    Builder::new(analysis.title("Slowdown by release"), &steps)
        .cell(|step| step.cell)
        .slowdown(|step| step.cell.slowdown)
        .change(|step| step.change)
        .shown("step", |step| step.verdict.map(|verdict| verdict.marked(step.is_doubtful)))
        .data("step", |step| step.verdict.map(|verdict| verdict.to_string()))
        .shown("largest test step", |step| step.largest.map(|(test, change)| format!("{test} {}", change.as_change())))
        .data("step_test", |step| Some(step.largest?.0))
        .data("step_test_change", |step| Some(step.largest?.1))
        .data("tests", |step| step.cell.counted())
        .both("status", |step| step.cell.status.to_string())
        .remarks(|step| step.cell)
        .notes([meaning.to_owned()])
        .notes(analysis.notes(&cells))
        .finish()
}
