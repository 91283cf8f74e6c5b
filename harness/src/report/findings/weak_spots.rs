//! Where the first runtime of the ranking is far from native, and why.

use crate::analysis::{Analysis, CellResult, Split};
use crate::quantity::Ratio;
use crate::run::Method;
use crate::views::results::families_of;
use crate::words::list;

const NAMED_TESTS: usize = 3;

pub(crate) fn weak_spots(analysis: &Analysis) -> Vec<String> {
    let ranking = analysis.ranking();
    let mut in_order = ranking
        .iter()
        .filter_map(|ranked| analysis.runtime_cells().find(|it| it.cell.id == ranked.best.result.cell.id));
    let Some(cell) = in_order.find(|cell| cell.slowdown.is_some() && !cell.is_reference) else { return Vec::new() };

    let tests = highest_first(cell, analysis.tests.iter().zip(0..).map(|(test, place)| (&*test.name, vec![place])));
    let families = highest_first(cell, families_of(analysis));
    let mut sentences = Vec::new();
    if tests.len() > 1 {
        let named = tests.iter().take(NAMED_TESTS.min(tests.len() - 1));
        let named = named.map(|(test, slowdown)| format!("{test} ({slowdown})"));
        sentences.push(format!("For {}, the highest figures are in {}.", cell.label(), list(named)));
    }
    if let [(worst, high), .., (best, low)] = families[..] {
        sentences.push(format!("By family, its slowdown runs from {low} in {best} to {high} in {worst}."));
    }
    if let Some(Split { lacks, loses }) = analysis.split(cell, 0..analysis.tests.len()) {
        sentences.push(format!(
            "Of the slowdown of {}, a factor of {} is what WebAssembly lacks, and {} is what the runtime loses.",
            cell.label(),
            lacks.value,
            loses.value
        ));
    }
    if analysis.manifest.plan.method == Method::Lockstep && analysis.native.is_some() {
        sentences.push("`wasmgauge explain` lists the functions that make one test slow.".to_owned());
    }
    sentences
}

/// The slowdown of `cell` on each named set of tests.
fn highest_first<'a>(
    cell: &CellResult,
    sets: impl IntoIterator<Item = (&'a str, Vec<usize>)>,
) -> Vec<(&'a str, Ratio)> {
    let slowdowns = sets
        .into_iter()
        .filter(|(_, places)| cell.covers(places.iter().copied()))
        .filter_map(|(name, places)| Some((name, cell.slowdown_on(places)?.value)));
    let mut slowdowns: Vec<_> = slowdowns.collect();
    slowdowns.sort_by_key(|&(_, slowdown)| std::cmp::Reverse(slowdown));
    slowdowns
}
