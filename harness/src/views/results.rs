//! The views of slowdowns as they were measured: by cell, by family and by test.

use std::cmp::Reverse;

use super::sizes;
use crate::analysis::{Analysis, CellResult, CoreState, TestResult};
use crate::measure::Measure;
use crate::quantity::{Amount, Estimate};
use crate::run::{Method, Status, Test, TimeSource};
use crate::table::{Builder, Table, Value};
use crate::words::group_by;

const AHEAD_AFTER: &str = "`ahead after` is the number of calls that repay a variant's longer cold start.";

/// The cells from fastest to slowest, then the incomplete ones, then the native ones. Those with baselines keep their order.
pub(crate) fn by_speed(analysis: &Analysis) -> Vec<&CellResult> {
    let mut cells: Vec<_> = analysis.cells().iter().collect();
    if !analysis.has_baselines() {
        cells.sort_by_key(|it| (it.cell.role, Reverse(it.status), it.slowdown.map(|slowdown| slowdown.value)));
    }
    cells
}

pub(super) fn cells(analysis: &Analysis, published: bool) -> Table {
    of_cells(analysis, &by_speed(analysis), published).finish()
}

/// The same with each runtime's releases from old to new, and their dates. The native programs come last.
pub(crate) fn cells_by_release(analysis: &Analysis) -> Table {
    let of_runtimes = analysis.releases().into_iter().flat_map(|release| release.cells);
    let cells: Vec<_> = of_runtimes.chain(analysis.cells().iter().filter(|it| !it.cell.is_runtime())).collect();
    of_cells(analysis, &cells, false).shown("released", |cell| cell.released()).finish()
}

fn of_cells<'a>(analysis: &'a Analysis, cells: &'a [&'a CellResult], published: bool) -> Builder<'a, &'a CellResult> {
    let manifest = &analysis.manifest;
    let whole_process = manifest.plan.method == Method::Process;
    // A user's module often has one test and no native build, and then its time says more than a ratio.
    let one_test = whole_process || (manifest.plan.method == Method::Lockstep && analysis.tests.len() == 1);
    let has_parts = cells.iter().any(|cell| cell.of_module.contains_key(&Measure::Run));
    let is_time = manifest.timing.measure == Measure::Time;
    let time = |cell: &CellResult| analysis.time(cell.tests.first()?);
    let [size, startup, load, run] = [Measure::Size, Measure::Startup, Measure::Load, Measure::Run]
        .map(|measure| move |cell: &&CellResult| cell.figure(measure));
    let [instructions, first_call] = [Measure::Instructions, Measure::FirstInstructions]
        .map(|measure| move |cell: &&CellResult| cell.tests.first()?.counted_figure(measure));
    let has_heavy_first_call = cells.iter().flat_map(|cell| &cell.tests).any(|it| it.heavy_first_call().is_some());
    let factors = |cell: &&CellResult| analysis.split(cell, 0..analysis.tests.len());
    let of_native = analysis.native.as_ref().filter(|_| one_test).and_then(time);
    let parts = "`run` is the time in the module's `_start`, and `load` the rest of its process.";
    Builder::new(analysis.title("Slowdown"), cells)
        .cell(|cell| cell)
        .when(manifest.suite.compares_builds, |table| {
            table.shown(if analysis.has_baselines() { "size" } else { "module" }, size)
        })
        .when(one_test, |table| table.shown(if is_time { "time" } else { "reported" }, |cell| time(cell)))
        .when(one_test && has_heavy_first_call, |table| {
            table.shown("first call", first_call).shown("warm call", instructions)
        })
        .when(whole_process && !has_parts, |table| table.shown("start-up", startup))
        .when(has_parts, |table| table.shown("load", load).shown("run", run))
        .slowdown(|cell| cell.slowdown)
        .split(analysis, factors)
        .when(!one_test, |table| table.shown("tests", |cell| cell.slowdown.map(|_| cell.counted())))
        .data("tests", |cell| cell.counted())
        .shown("core", |cell| core_in_words(cell))
        .both("status", |cell| cell.status.to_string())
        .when(whole_process, |table| {
            table.data("nanos", |cell| time(cell).filter(|_| is_time)).data("startup_nanos", startup)
        })
        .when(published, |table| table.published(|cell| analysis.published(cell)))
        .remarks(|cell| cell)
        .data("id", |cell| &*cell.cell.id)
        .when(whole_process, |table| {
            table
                .data("load_nanos", load)
                .data("run_nanos", run)
                .data("reported", |cell| time(cell).filter(|_| !is_time))
        })
        .when(manifest.suite.compares_builds, |table| table.data("module_bytes", size))
        .when(analysis.has_baselines(), |table| table.data("baseline", |cell| cell.baseline_variant()))
        .split_data(analysis, factors)
        .notes(sizes::winners(analysis))
        .notes(of_native.map(|it| format!("Native {} {}.", if is_time { "takes" } else { "reports" }, it.for_people())))
        .when(whole_process && manifest.timing.source == TimeSource::Clock, |table| {
            table.notes(["Times include start-up.".to_owned()])
        })
        .notes(has_parts.then(|| parts.to_owned()))
        .notes(
            (one_test && has_heavy_first_call).then(|| "`first call` and `warm call` are in instructions.".to_owned()),
        )
        .notes(analysis.notes(cells))
}

impl TestResult {
    /// What counting gave for `measure`. Where calls vary, it is marked as their mean.
    fn counted_figure(&self, measure: Measure) -> Option<Value> {
        let result = self.counted.get(&measure)?;
        let figure = Value::of(measure, result.value);
        Some(if result.varies() {
            Value::Figure(format!("mean {}", figure.for_people()), result.value.0)
        } else {
            figure
        })
    }
}

impl Analysis {
    /// A test's time, or the figure or the rate that stands for it in this run.
    pub(super) fn time(&self, result: &TestResult) -> Option<Value> {
        let measure = self.manifest.timing.measure;
        Some(Value::of(measure, measure.cost(result.values().cost?)))
    }
}

/// `quiet`, or with how many of the tests were, such as `shared (3 quiet)`.
fn core_in_words(cell: &CellResult) -> Option<Value> {
    let (core, quiet_tests) = (cell.core?, cell.quiet_tests()?);
    Some(match core {
        CoreState::Quiet if quiet_tests < cell.counted() => {
            Value::Detailed(core.to_string(), format!("in {quiet_tests}"))
        }
        CoreState::Shared if quiet_tests > 0 => Value::Detailed(core.to_string(), format!("({quiet_tests} quiet)")),
        _ => core.to_string().into(),
    })
}

pub(super) fn tests(analysis: &Analysis) -> Table {
    struct Row<'a> {
        cell: &'a CellResult,
        place: usize,
        test: &'a Test,
        result: &'a TestResult,
        slowdown: Option<Estimate>,
    }
    let cells: Vec<_> = analysis.with_native().collect();
    let mut rows = Vec::new();
    for &cell in &cells {
        for (place, (test, result)) in analysis.tests.iter().zip(&cell.tests).enumerate() {
            rows.push(Row { cell, place, test, result, slowdown: cell.slowdown_on([place]) });
        }
    }
    if analysis.has_baselines() {
        // A variant stands right under its baseline.
        rows.sort_by_key(|row| (cells.iter().position(|it| it.cell.has_release_of(&row.cell.cell)), row.place));
    }
    let crossovers = analysis.crossovers();
    let wins_from = |row: &Row| {
        let crossover =
            crossovers.iter().find(|it| it.cell.cell.id == row.cell.cell.id && it.tests.contains(&row.place));
        Some(Value::Count(analysis.tests[crossover?.first_win()?].size?))
    };
    let per_second = |row: &Row, counts_bytes: bool| {
        let rate = sizes::per_second(analysis, row.cell, row.place).filter(|_| row.test.unit.is_none() == counts_bytes);
        rate.map(|rate| Value::Stated(Amount(rate)))
    };
    let ahead_after = |row: &Row| sizes::ahead_after(analysis, row.cell, row.place);
    let status = |row: &Row| match row.cell.status {
        _ if row.result.counts() => Status::Ok,
        _ if row.result.has_failed() => Status::Failed,
        Status::Partial => Status::Unavailable,
        status => status,
    };
    let failure_of_native = |row: &Row| analysis.native.as_ref()?.tests[row.place].failure.as_ref();
    let reason = |row: &Row| match (&row.result.failure, &row.result.reference_failure) {
        (Some(failure), Some(cause)) if Some(failure) != failure_of_native(row) => {
            Some(format!("{}: {}; {cause}", failure.0, failure.1))
        }
        (Some((kind, message)), _) => Some(format!("{kind}: {message}")),
        (None, Some(cause)) => Some(cause.clone()),
        (None, None) => Some(row.cell.reason.as_ref()?.to_string()).filter(|_| !row.result.counts()),
    };
    let factors = |row: &Row| analysis.split(row.cell, [row.place]);
    let is_time = analysis.manifest.timing.measure == Measure::Time;
    Builder::new(analysis.title("Slowdown by test"), &rows)
        .cell(|row| row.cell)
        .both("test", |row| &*row.test.name)
        .shown(if is_time { "time" } else { "reported" }, |row| analysis.time(row.result))
        .data("nanos", |row| analysis.time(row.result).filter(|_| is_time))
        .shown("throughput", |row| sizes::throughput(analysis, row.cell, row.place))
        .when(!analysis.has_baselines(), |table| table.slowdown(|row| row.slowdown))
        .when(analysis.has_baselines(), |table| table.compact_slowdown(|row| row.slowdown))
        .split(analysis, factors)
        .shown("ahead after", |row| ahead_after(row).map(Value::calls))
        .both("status", |row| status(row).to_string())
        .data("family", |row| &*row.test.family)
        .data("rounds", |row| row.result.values().ratios.len())
        .data("reason", reason)
        .data("note", |row| row.cell.caveats())
        .both("core", |row| row.result.core.filter(|_| row.result.counts()).map(|core| core.to_string()))
        .split_data(analysis, factors)
        .when(!is_time, |table| table.data("reported", |row| analysis.time(row.result)))
        .when(analysis.manifest.plan.layouts.is_some(), |table| {
            let two_speeds = |row: &Row| row.cell.two_speeds(row.place);
            table.shown("second speed", |row| two_speeds(row).map(Value::change)).data("second_speed", two_speeds)
        })
        .when(analysis.manifest.tests.iter().any(|test| test.size.is_some()), |table| {
            table
                .data("size", |row| row.test.size.map(Value::Count))
                .data("bytes_per_second", |row| per_second(row, true))
                .data("items_per_second", |row| per_second(row, false))
        })
        .when(analysis.has_baselines(), |table| {
            table
                .data("baseline", |row| row.cell.baseline_variant())
                .data("wins_from", wins_from)
                .data("ahead_after", |row| ahead_after(row).map(Value::Count))
        })
        .notes(sizes::winners(analysis))
        .notes(sizes::shipped(analysis))
        .notes(rows.iter().any(|row| ahead_after(row).is_some()).then(|| AHEAD_AFTER.to_owned()))
        .notes(analysis.notes(&cells))
        .finish()
}

/// Each family with the places of its tests.
pub(crate) fn families_of(analysis: &Analysis) -> Vec<(&str, Vec<usize>)> {
    group_by(0..analysis.tests.len(), |&place| match analysis.tests[place].family.as_str() {
        "" => "other",
        family => family,
    })
}

pub(super) fn families(analysis: &Analysis) -> Table {
    struct Row<'a> {
        cell: &'a CellResult,
        family: &'a str,
        places: &'a [usize],
        slowdown: Option<Estimate>,
        counted: usize,
        status: Status,
    }
    let families = families_of(analysis);
    let cells = by_speed(analysis);
    let mut rows = Vec::new();
    for &cell in cells.iter().filter(|cell| cell.slowdown.is_some()) {
        for (family, places) in &families {
            let slowdown = cell.slowdown_on(places.iter().copied());
            let counted = places.iter().filter(|&&place| cell.tests[place].counts()).count();
            let status = match counted {
                0 => Status::Failed,
                _ if counted < places.len() => Status::Partial,
                _ => Status::Ok,
            };
            rows.push(Row { cell, family, places, slowdown, counted, status });
        }
    }
    let factors = |row: &Row| analysis.split(row.cell, row.places.iter().copied());
    Builder::new(analysis.title("Slowdown by family"), &rows)
        .cell(|row| row.cell)
        .both("family", |row| row.family)
        .slowdown(|row| row.slowdown)
        .split(analysis, factors)
        .both("tests", |row| row.counted)
        .both("status", |row| row.status.to_string())
        .data("note", |row| row.cell.caveats())
        .split_data(analysis, factors)
        .notes(analysis.notes(&cells))
        .finish()
}
