//! The tests in which a runtime trails the field.
//!
//! A slowdown holds what WebAssembly lacks, which no runtime can help. What is left over the other runtimes' is this one's own.

use crate::analysis::{Analysis, CellResult};
use crate::quantity::{Estimate, Ratio};
use crate::stats::median;
use crate::table::{Builder, Table, Value};
use crate::words::group_by;

/// People are shown this many tests of each cell.
const SHOWN: usize = 10;
const NEEDS: &str = "It takes two runtimes with one variant in common, and a workload that is no JavaScript benchmark.";
const MEANING: &str = "A ratio is a test's slowdown over the median of all other runtimes that compile, on the same variant. \
                       `explain --test NAME --runtime NAME` shows where its time goes.";

#[derive(Clone, Copy)]
struct Outlier<'a> {
    cell: &'a CellResult,
    test: &'a str,
    ratio: Estimate,
    /// How many other runtimes the median is of.
    field: usize,
}

/// The median of some slowdowns, with the median reach of their intervals, as a logarithm.
fn middle(slowdowns: &[(f64, Option<f64>)]) -> Option<(f64, Option<f64>)> {
    let of = |values: Vec<f64>| Some(median(values.into_iter().map(Ratio))?.0);
    let reaches: Option<Vec<f64>> = slowdowns.iter().map(|&(_, reach)| reach).collect();
    Some((of(slowdowns.iter().map(|&(value, _)| value).collect())?, reaches.and_then(of)))
}

fn with_reach(slowdown: Estimate) -> (f64, Option<f64>) {
    (slowdown.value.0, slowdown.interval.map(|(low, high)| (high / low).0.ln() / 2.0))
}

/// Each cell's tests, with the largest ratio first.
fn by_cell(analysis: &Analysis) -> Vec<Vec<Outlier<'_>>> {
    let of_tests = |cell: &CellResult| {
        Vec::from_iter((0..analysis.tests.len()).map(|test| cell.slowdown_on([test]).map(with_reach)))
    };
    let measured: Vec<_> = analysis.field().map(|cell| (cell, of_tests(cell))).collect();
    let mut all = Vec::new();
    for cell in analysis.runtime_cells().filter(|_| !analysis.has_baselines()) {
        // Without native, the selection and the field may be divided by different cells. So its own figures are the field's too.
        let Some((_, own)) = measured.iter().find(|(it, _)| it.cell.id == cell.cell.id) else { continue };
        let is_rival = |other: &CellResult| {
            other.cell.runtime != cell.cell.runtime && other.variant() == cell.variant() && !other.cell.interpreter
        };
        // A runtime with several releases or modes counts once.
        let rivals = group_by(measured.iter().filter(|(other, _)| is_rival(other)), |(other, _)| &other.cell.runtime);
        let outlier = |place: usize| {
            let of_runtime = |(_, cells): &(_, Vec<&(_, Vec<Option<_>>)>)| {
                middle(&Vec::from_iter(cells.iter().filter_map(|it| it.1[place])))
            };
            let field: Vec<_> = rivals.iter().filter_map(of_runtime).collect();
            let ((value, reach), (of_field, its_reach)) = (own[place]?, middle(&field)?);
            let (ratio, reach) = (value / of_field, reach.zip(its_reach).map(|(own, its)| own.hypot(its).exp()));
            let interval = reach.map(|reach| (Ratio(ratio / reach), Ratio(ratio * reach)));
            Some(Outlier {
                cell,
                test: &analysis.tests[place].name,
                ratio: Estimate { value: Ratio(ratio), interval },
                field: field.len(),
            })
        };
        let mut outliers: Vec<Outlier> = (0..analysis.tests.len()).filter_map(outlier).collect();
        outliers.sort_by_key(|it| std::cmp::Reverse(it.ratio.value));
        all.push(outliers);
    }
    all
}

/// People get the tests in which each cell trails most, and programs all tests.
pub(super) fn table(analysis: &Analysis) -> Table {
    let by_cell = by_cell(analysis);
    let trailing = by_cell.iter().flat_map(|its| its.iter().take(SHOWN)).filter(|it| it.ratio.value > Ratio::ONE);
    let (worst, all) = (Vec::from_iter(trailing.copied()), by_cell.concat());
    let note = if all.is_empty() { NEEDS } else { MEANING };
    table_of(analysis, &worst, note).with_records_of(table_of(analysis, &all, note))
}

fn table_of(analysis: &Analysis, rows: &[Outlier], note: &str) -> Table {
    let cells: Vec<&CellResult> = rows.iter().map(|row| row.cell).collect();
    Builder::new(format!("Where each runtime trails the others most: {}", analysis.workload()), rows)
        .cell(|row| row.cell)
        .both("test", |row| row.test)
        .both("ratio", |row| row.ratio.value)
        .shown("95% interval", |row| Value::interval(row.ratio))
        .bounds("", |row| Some(row.ratio))
        .both("others", |row| row.field)
        .notes([note.to_owned()])
        .notes(CellResult::mark_notes(&cells))
        .finish()
}
