//! The views of any measure, in its own unit: by cell, and by test.

use super::results::by_speed;
use crate::analysis::{Analysis, CellResult, MeasureResult};
use crate::measure::{Measure, Unit};
use crate::quantity::{Amount, Estimate};
use crate::table::{Builder, Table, Value};
use crate::words::list;

const INTERVALS: &str = "These intervals cover the noise between this run's rounds. A neighbour or another frequency \
                         moves times by more, so set slowdowns against those of another run, and not times.";
const RANGES: &str =
    "Where calls differ in their instructions, the figure is their mean, and the interval is their range.";

/// One figure of a cell.
struct Row<'a> {
    cell: &'a CellResult,
    /// Empty for a measure of the whole module, and for a mean over tests.
    test: &'a str,
    measure: Measure,
    estimate: Option<Estimate<Amount>>,
}

impl<'a> Row<'a> {
    /// The figure of the whole module, or else the mean over the tests.
    fn of_cell(cell: &'a CellResult, measure: Measure, timing: Measure) -> Self {
        let of_tests: Vec<_> = cell.tests.iter().filter_map(|test| test.of_measure(measure, timing)).collect();
        let estimate = cell.of_module.get(&measure).map(MeasureResult::estimate).or(MeasureResult::mean_of(&of_tests));
        Self { cell, test: "", measure, estimate }
    }

    fn value(&self) -> Option<Value> {
        Some(Value::of(self.measure, self.estimate?.value))
    }

    fn ends(&self) -> Option<[Value; 2]> {
        let (low, high) = self.estimate?.interval?;
        Some([low, high].map(|end| Value::of(self.measure, end)))
    }
}

/// A row for each cell, test and measure that has a figure. Without any `wanted` measures, all are shown.
pub(super) fn by_test(analysis: &Analysis, wanted: &[Measure]) -> Table {
    let timing = analysis.manifest.timing.measure;
    let is_wanted = |measure: &Measure| wanted.is_empty() || wanted.contains(measure);
    let (cells, mut rows) = (analysis.with_native().collect::<Vec<_>>(), Vec::new());
    for &cell in &cells {
        for (test, result) in analysis.tests.iter().zip(&cell.tests) {
            for measure in [timing, Measure::Warmup].into_iter().chain(result.counted.keys().copied()).filter(is_wanted)
            {
                let estimate = result.of_measure(measure, timing).map(|it| it.estimate());
                rows.push(Row { cell, test: &test.name, measure, estimate });
            }
        }
        for (&measure, result) in cell.of_module.iter().filter(|(measure, _)| is_wanted(measure)) {
            rows.push(Row { cell, test: "", measure, estimate: Some(result.estimate()) });
        }
    }
    rows.retain(|row| row.estimate.is_some());
    let interval = |row: &Row| {
        let [low, high] = row.ends().filter(|[low, high]| low != high)?;
        Some(Value::Figure(format!("{} to {}", low.for_people(), high.for_people()), high.number()? / low.number()?))
    };
    records(analysis, &rows)
        .shown("test", |row| row.test)
        .shown("measure", |row| row.measure.to_string())
        .shown("value", Row::value)
        .shown("95% interval", interval)
        .notes([INTERVALS.to_owned()])
        .notes(
            rows.iter()
                .any(|row| row.measure == Measure::Instructions && interval(row).is_some())
                .then(|| RANGES.to_owned()),
        )
        .notes(missing(wanted, &rows))
        .notes(analysis.brief_notes(&cells))
        .finish()
}

/// People get each cell's slowdown with a column for each measure, and programs a record for each cell and measure.
pub(super) fn by_cell(analysis: &Analysis, measures: &[Measure]) -> Table {
    let timing = analysis.manifest.timing.measure;
    let row = |cell, measure| Row::of_cell(cell, measure, timing);
    let cells: Vec<&CellResult> = by_speed(analysis).into_iter().chain(&analysis.native).collect();
    let rows: Vec<Row> = cells.iter().flat_map(|&cell| measures.iter().map(move |&it| row(cell, it))).collect();
    let records = records(analysis, &rows)
        .data("slowdown", |row| Some(row.cell.slowdown?.value))
        .data("status", |row| row.cell.status.to_string());

    let grid = Builder::new(analysis.title("Slowdown"), &cells).cell(|cell| cell).slowdown(|cell| cell.slowdown);
    let is_mean = |row: &Row| row.estimate.is_some() && !row.cell.of_module.contains_key(&row.measure);
    let has_means = analysis.tests.len() > 1 && rows.iter().any(is_mean);
    (measures.iter().fold(grid, |grid, &measure| grid.shown(&measure.to_string(), |cell| row(cell, measure).value())))
        .shown("status", |cell| cell.status.to_string())
        .notes(has_means.then(|| "A measure of each test is given as the geometric mean over the tests.".to_owned()))
        .notes(missing(measures, &rows))
        .notes(analysis.notes(&cells))
        .finish()
        .with_records_of(records.finish())
}

/// The columns that programs get.
fn records<'a>(analysis: &Analysis, rows: &'a [Row<'a>]) -> Builder<'a, Row<'a>> {
    let unit = |row: &Row| match row.measure.unit() {
        Unit::Nanoseconds => Some("ns".to_owned()),
        Unit::Bytes => Some("bytes".to_owned()),
        Unit::Count => Some("count".to_owned()),
        Unit::Stated => analysis.manifest.timing.unit.clone(),
    };
    Builder::new(format!("Measures: {}", analysis.workload()), rows)
        .cell(|row| row.cell)
        .data("test", |row| row.test)
        .data("measure", |row| row.measure.to_string())
        .data("unit", unit)
        .data("value", Row::value)
        .data("low", |row| row.ends().map(|[low, _]| low))
        .data("high", |row| row.ends().map(|[_, high]| high))
}

/// A note on those `wanted` measures that no row has a figure for.
fn missing(wanted: &[Measure], rows: &[Row]) -> Option<String> {
    let is_missing = |measure: &&Measure| !rows.iter().any(|row| row.measure == **measure && row.estimate.is_some());
    let missing: Vec<&Measure> = wanted.iter().filter(is_missing).collect();
    (!missing.is_empty()).then(|| format!("This run has no sample of {}.", list(missing)))
}
