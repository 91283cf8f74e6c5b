//! What a reader can select, and the figures of each selection. The page's script looks them up, and does no statistics.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{chart, heat};
use crate::analysis::{Analysis, Basis, CellResult};
use crate::compare::Comparison;
use crate::quantity::{Estimate, Ratio};
use crate::views::results::{by_speed, families_of};
use crate::words::{distinct, group_by};

/// The page holds about this many figures against other cells than the reference, which is under 1 MB.
const MOST_FIGURES: usize = 70_000;
/// Logarithms are stored as whole numbers of this many parts.
const PARTS: f64 = 1e5;

#[derive(Default, Serialize)]
pub(super) struct Controls<'a> {
    runtimes: Vec<&'a str>,
    variants: Vec<&'a str>,
    /// Each with its tests.
    families: Vec<(&'a str, Vec<&'a str>)>,
    /// The id and the name of each cell that the others can be set against. The reference has no id.
    bases: Vec<(&'a str, String)>,
    /// [`Figures`], as JSON.
    figures: Option<String>,
    pattern: Option<String>,
}

/// `script/figures.js` reads this.
#[derive(Serialize)]
struct Figures<'a> {
    cells: Vec<&'a str>,
    /// Sets of tests: `all`, `family NAME` and `test NAME`.
    scopes: Vec<String>,
    /// For each base, scope and cell: the logarithm of the ratio, and that of its interval's reach.
    bases: BTreeMap<&'a str, Vec<Option<i32>>>,
    /// The tests of the scope `all`, in words.
    extent: String,
    parts: f64,
    shades: [Ratio; 6],
}

impl<'a> Controls<'a> {
    fn of_cells(cells: &[&'a CellResult], analysis: &'a Analysis) -> Self {
        let runtimes = || cells.iter().filter(|cell| cell.cell.is_runtime());
        let names = |places: Vec<usize>| places.into_iter().map(|place| &*analysis.tests[place].name).collect();
        Self {
            runtimes: distinct(runtimes().map(|cell| &*cell.cell.runtime)),
            variants: distinct(runtimes().map(|cell| cell.variant()).filter(|variant| !variant.is_empty())),
            families: families_of(analysis).into_iter().map(|(family, places)| (family, names(places))).collect(),
            ..Self::default()
        }
    }

    pub fn of_comparison(comparison: &Comparison<'a>) -> Self {
        Self::of_cells(&comparison.heads(), comparison.runs[comparison.runs.len() - 1])
    }

    pub fn of_run(analysis: &'a Analysis) -> Result<Self> {
        let measured = analysis.cells().iter().filter(|cell| cell.slowdown.is_some());
        let cells: Vec<_> = group_by(measured, |cell| cell.measured_as()).into_iter().map(|twins| twins.1[0]).collect();
        let scopes = scopes(analysis);
        let mut bases = bases(analysis);
        bases.truncate(MOST_FIGURES / (scopes.len() * cells.len()).max(1));

        let against = |base: Option<&CellResult>| {
            let pairs = scopes.iter().flat_map(|(_, places)| cells.iter().map(move |cell| (cell, places)));
            pairs.flat_map(|(cell, places)| stored(figure(cell, base, places))).collect()
        };
        let figures = Figures {
            cells: cells.iter().map(|cell| cell.measured_as()).collect(),
            scopes: scopes.iter().map(|scope| scope.0.clone()).collect(),
            bases: bases
                .iter()
                .map(|base| (base.measured_as(), against(Some(base))))
                .chain([("", against(None))])
                .collect(),
            extent: analysis.extent(),
            parts: PARTS,
            shades: heat::SHADES,
        };
        let reference = analysis.fastest_as_reference().map_or(analysis.reference(), CellResult::label);
        Ok(Self {
            bases: [("", reference)]
                .into_iter()
                .chain(bases.iter().map(|it| (it.measured_as(), it.marked_label())))
                .collect(),
            figures: Some(serde_json::to_string(&figures)?),
            pattern: chart::pattern(analysis)?.map(|chart| chart.svg),
            ..Self::of_cells(&analysis.cells().iter().collect::<Vec<_>>(), analysis)
        })
    }
}

fn scopes(analysis: &Analysis) -> Vec<(String, Vec<usize>)> {
    let mut scopes = vec![("all".to_owned(), (0..analysis.tests.len()).collect())];
    scopes.extend(families_of(analysis).into_iter().map(|(family, places)| (format!("family {family}"), places)));
    scopes.extend(analysis.tests.iter().zip(0..).map(|(test, place)| (format!("test {}", test.name), vec![place])));
    scopes
}

/// The complete cells, and first those that readers ask for most, since a large run has no room for all.
fn bases(analysis: &Analysis) -> Vec<&CellResult> {
    let ranking = analysis.ranking();
    let is_ranked = |cell: &CellResult| ranking.iter().any(|it| it.best.result.cell.id == cell.cell.id);
    let mut cells = by_speed(analysis);
    cells.retain(|cell| cell.is_complete() && !cell.is_control() && (!cell.is_reference || analysis.has_baselines()));
    cells.sort_by_key(|cell| (cell.cell.is_runtime(), !is_ranked(cell)));
    group_by(cells, |cell| cell.measured_as()).into_iter().map(|twins| twins.1[0]).collect()
}

/// As `compare` would give it. A cell that lacks one of the tests has none, since it would not compare with the others.
fn figure(cell: &CellResult, base: Option<&CellResult>, places: &[usize]) -> Option<Estimate> {
    if !cell.covers(places.iter().copied()) {
        return None;
    }
    match base {
        None => cell.slowdown_on(places.iter().copied()),
        Some(base) if base.measured_as() == cell.measured_as() => Some(Estimate { value: Ratio::ONE, interval: None }),
        Some(base) => {
            let change: Estimate =
                cell.difference_on(base, places.iter().map(|&it| (it, it)), Basis::OneRun)?.estimate();
            // A test that is quiet in only one of two quiet cells can be compared on all of its samples. That need not be the
            // ratio of the two figures that the page shows, so the page would contradict itself.
            let is_mixed =
                matches!(places, [test] if cell.core == base.core && cell.tests[*test].core != base.tests[*test].core);
            (!is_mixed).then_some(change)
        }
    }
}

fn stored(figure: Option<Estimate>) -> [Option<i32>; 2] {
    let reach = figure.and_then(|it| Some(it.interval?.1 / it.value));
    [figure.map(|it| it.value), reach].map(|ratio| Some((ratio?.ln().0 * PARTS).round() as i32))
}
