//! The views of any measure, in its own unit: by cell, and by test.

use super::cold_start;
use super::results::by_speed;
use crate::analysis::{Analysis, CellResult, CoreState, MeasureResult};
use crate::measure::{Measure, Unit};
use crate::quantity::{Amount, Estimate};
use crate::table::{Builder, Table, Value};
use crate::words::{distinct, group_by, list};

const INTERVALS: &str = "Except for a cold start's, these intervals cover only the noise between this run's rounds. A neighbour \
                         or another frequency moves times by more, so set slowdowns against those of another run, and not times.";
const SHARED: &str = "≈ Most of its cold starts were on a shared core, so its interval is wide.";
const RANGES: &str =
    "Where calls differ in their instructions, the figure is their mean, and the interval is their range.";

/// One figure of a cell.
struct Row<'a> {
    cell: &'a CellResult,
    /// Empty for a measure of the whole module, and for a mean over tests.
    test: &'a str,
    measure: Measure,
    estimate: Option<Estimate<Amount>>,
    core: Option<CoreState>,
}

impl<'a> Row<'a> {
    fn new(cell: &'a CellResult, test: &'a str, measure: Measure, result: Option<&MeasureResult>) -> Self {
        Self { cell, test, measure, estimate: result.map(MeasureResult::estimate), core: result.and_then(|it| it.core) }
    }

    /// The figure of the whole module, or else the mean over the tests.
    fn of_cell(cell: &'a CellResult, measure: Measure, timing: Measure) -> Self {
        Self::new(cell, "", measure, cell.overall(measure, timing).as_ref())
    }

    /// As in `712 ms ±2.1%`, with the mark of a shared core if need be.
    fn with_reach(&self) -> Option<Value> {
        let (estimate, figure) = (self.estimate?, self.value()?);
        let reach = estimate.interval.filter(|(low, high)| low != high).map(|(low, high)| (high / low).0.sqrt() - 1.0);
        let reach = reach.map(|reach| format!(" ±{:.1}%", 100.0 * reach)).unwrap_or_default();
        let mark = if self.core == Some(CoreState::Shared) { "≈" } else { "" };
        Some(Value::Figure(format!("{mark}{}{reach}", figure.for_people()), figure.number()?))
    }

    fn reason(&self, analysis: &Analysis) -> Option<String> {
        self.estimate.is_none().then(|| self.cell.why_missing(self.measure, &analysis.manifest))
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
                rows.extend(
                    result.of_measure(measure, timing).map(|it| Row::new(cell, &test.name, measure, Some(&it))),
                );
            }
        }
        for (&measure, result) in cell.of_module.iter().filter(|(measure, _)| is_wanted(measure)) {
            rows.push(Row::new(cell, "", measure, Some(result)));
        }
        let missing = wanted.iter().filter(|&&it| cell.cell.is_runtime() && cell.overall(it, timing).is_none());
        rows.extend(missing.map(|&measure| Row::new(cell, "", measure, None)));
    }
    let interval = |row: &Row| {
        let [low, high] = row.ends().filter(|[low, high]| low != high)?;
        Some(Value::Figure(format!("{} to {}", low.for_people(), high.for_people()), high.number()? / low.number()?))
    };
    with_remarks(analysis, records(analysis, &rows))
        .shown("test", |row| row.test)
        .shown("measure", |row| row.measure.to_string())
        .shown("value", Row::value)
        .shown("95% interval", interval)
        .shown("core", |row| Some(row.core?.to_string()))
        .notes([INTERVALS.to_owned()])
        .notes(
            rows.iter()
                .any(|row| row.measure == Measure::Instructions && interval(row).is_some())
                .then(|| RANGES.to_owned()),
        )
        .notes(missing(analysis, &rows))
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
    let records = with_remarks(analysis, records);

    let shows_time = analysis.tests.len() == 1 && !measures.contains(&timing);
    let grid = Builder::new(analysis.title("Slowdown"), &cells)
        .cell(|cell| cell)
        .when(shows_time, |grid| grid.shown(&timing.to_string(), |cell| analysis.time(cell.tests.first()?)))
        .slowdown(|cell| cell.slowdown);
    let is_mean = |row: &Row| row.estimate.is_some() && !row.cell.of_module.contains_key(&row.measure);
    let has_means = analysis.tests.len() > 1 && rows.iter().any(is_mean);
    // A cold start is shown with all that it is weighed against.
    let has_cold = measures.contains(&Measure::Cold);
    let beside_cold = [Measure::EmptyStart, Measure::SizeBrotli].into_iter().filter(|_| has_cold);
    let columns = distinct(measures.iter().copied().chain(beside_cold)).into_iter();
    (columns.fold(grid, |grid, measure| grid.shown(&measure.to_string(), |cell| row(cell, measure).with_reach())))
        .when(has_cold, |grid| {
            grid.shown("ahead after", |cell| cold_start::ahead_after(analysis, cell)).notes(cold_start::notes(analysis))
        })
        .shown("status", |cell| cell.status.to_string())
        .notes(has_means.then(|| "A measure of each test is given as the geometric mean over the tests.".to_owned()))
        .notes(rows.iter().any(|row| row.core == Some(CoreState::Shared)).then(|| SHARED.to_owned()))
        .notes(missing(analysis, &rows))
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

/// The last columns that programs get.
fn with_remarks<'a>(analysis: &Analysis, records: Builder<'a, Row<'a>>) -> Builder<'a, Row<'a>> {
    records.data("core", |row| Some(row.core?.to_string())).data("reason", |row| row.reason(analysis))
}

/// A note for each measure that measured runtimes lack, with the reason.
fn missing(analysis: &Analysis, rows: &[Row]) -> Vec<String> {
    let of_runtimes = rows.iter().filter(|row| row.cell.cell.is_runtime() && row.cell.is_measured());
    let cases = of_runtimes.filter_map(|row| Some(((row.measure, row.reason(analysis)?), row.cell.release())));
    let note = |((measure, reason), cases): ((Measure, String), Vec<(_, String)>)| {
        format!(
            "There is no {measure} for {}: {reason}.",
            list(distinct(cases.into_iter().map(|(_, release)| release)))
        )
    };
    group_by(cases, |(cause, _)| cause.clone()).into_iter().map(note).collect()
}
