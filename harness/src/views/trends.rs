//! Each runtime from its oldest release to its newest. The page's sentences, charts and table on that all read this.

use super::history::{Step, is_doubtful, lines};
use crate::analysis::{Analysis, CellResult, Verdict};
use crate::measure::Measure;
use crate::quantity::Estimate;
use crate::table::{Builder, Table};
use crate::words::group_by;

/// The releases of one runtime and mode, on the first variant that most of them ran.
pub(crate) struct Trend<'a> {
    /// Of those that have a place in it.
    pub steps: Vec<Step<'a>>,
    pub old: &'a CellResult,
    pub new: &'a CellResult,
    pub change: Estimate,
    pub verdict: Verdict,
    pub is_doubtful: bool,
}

pub(crate) fn trends(analysis: &Analysis) -> Vec<Trend<'_>> {
    let fullest = |lines: Vec<_>| {
        lines.into_iter().rev().max_by_key(|steps: &Vec<Step>| steps.iter().filter(|it| has_place(it)).count())
    };
    let by_runtime = group_by(lines(analysis, Measure::Time), |steps| steps[0].cell.line_name());
    by_runtime.into_iter().filter_map(|(_, lines)| trend(fullest(lines)?)).collect()
}

/// A partial figure does not compare, and the label of a user's build tells nothing of its age.
fn has_place(Step { cell, .. }: &Step) -> bool {
    cell.is_complete() && (cell.cell.year.is_some() || !cell.cell.origin.is_local())
}

fn trend(mut steps: Vec<Step>) -> Option<Trend> {
    // As strict as for one step, so that the two agree where there is only one.
    let comparisons = steps.len() - 1;
    steps.retain(has_place);
    let [Step { cell: old, .. }, .., Step { cell: new, .. }] = steps[..] else { return None };
    let difference = new.difference(old)?;
    let verdict = Verdict::among(difference, comparisons);
    Some(Trend { steps, old, new, change: difference.estimate(), verdict, is_doubtful: is_doubtful(old, new) })
}

pub(crate) fn table(trends: &[Trend]) -> Table {
    let version = |cell: &CellResult| format!("{}{}", cell.cell.version, cell.marks());
    Builder::new("From the oldest release to the newest".to_owned(), trends)
        .shown("runtime", |trend| trend.new.line_name())
        .facet("runtime", |trend| &*trend.new.cell.runtime)
        .change(|trend| Some(trend.change))
        .shown("verdict", |trend| trend.verdict.marked(Measure::Time, trend.is_doubtful))
        .shown("from", |trend| version(trend.old))
        .shown("to", |trend| version(trend.new))
        .shown("variant", |trend| trend.new.variant())
        .finish()
}
