//! The views of what a slowdown leaves out: costs, warm-up and failures.

use crate::analysis::{Analysis, CellResult, TestResult};
use crate::measure::Measure;
use crate::quantity::Amount;
use crate::run::{Failure, Status};
use crate::stats::median;
use crate::table::{Builder, Table, Value};
use crate::words::list;

fn measured(analysis: &Analysis) -> Vec<&CellResult> {
    analysis.with_native().filter(|cell| cell.is_measured() && !cell.is_control()).collect()
}

pub(super) fn costs(analysis: &Analysis) -> Table {
    let cells = measured(analysis);
    let [cold, compile, size, code_size, startup, peak] =
        [Measure::Cold, Measure::Compile, Measure::Size, Measure::CodeSize, Measure::Startup, Measure::Memory]
            .map(|measure| move |cell: &&CellResult| cell.figure(measure));
    let meaning = "Start-up lasts until a guest is ready, so it includes compiling on some runtimes and not on others. \
                   `cold` means the same on all, and `bench --measure cold` takes it. Memory is the highest peak.";
    Builder::new(format!("Costs: {}", analysis.workload()), &cells)
        .cell(|cell| cell)
        .shown("cold", cold)
        .shown("compile", compile)
        .shown("module", size)
        .shown("machine code", code_size)
        .shown("start-up", startup)
        .shown("memory", peak)
        .data("compile_nanos", compile)
        .data("compiled_bytes", code_size)
        .data("startup_nanos", startup)
        .data("peak_bytes", peak)
        .data("note", |cell| cell.caveats())
        .data("module_bytes", size)
        .data("cold_nanos", cold)
        .notes([meaning.to_owned()])
        .notes(CellResult::mark_notes(&cells))
        .finish()
}

pub(super) fn warmup(analysis: &Analysis) -> Table {
    let times = |cell: &CellResult| -> Vec<(Amount, &str)> {
        let warm_up = |result: &TestResult| result.of_measure(Measure::Warmup, analysis.manifest.timing.measure);
        let tests = cell.tests.iter().zip(&analysis.tests);
        tests.filter_map(|(result, test)| Some((warm_up(result)?.value, test.name.as_str()))).collect()
    };
    let cells: Vec<_> = measured(analysis).into_iter().filter(|cell| !times(cell).is_empty()).collect();
    let as_time = |amount: Amount| Value::of(Measure::Warmup, amount);
    let typical = |cell: &&CellResult| median(times(cell).into_iter().map(|(time, _)| time)).map(as_time);
    let longest = |cell: &CellResult| times(cell).into_iter().max_by_key(|&(time, _)| time);
    let meaning = "Warm-up is the time that a test ran before it was measured. An unsettled test reached the limit \
                   first, and may be faster in steady state.";
    let unsettled = cells.iter().map(|cell| (cell, analysis.unsettled(cell))).filter(|(_, tests)| !tests.is_empty());
    Builder::new(format!("Warm-up: {}", analysis.workload()), &cells)
        .cell(|cell| cell)
        .shown("median", typical)
        .data("median_nanos", typical)
        .shown("longest", |cell| Some(as_time(longest(cell)?.0)))
        .data("longest_nanos", |cell| Some(as_time(longest(cell)?.0)))
        .shown("in test", |cell| Some(longest(cell)?.1))
        .data("longest_test", |cell| Some(longest(cell)?.1))
        .both("unsettled", |cell| analysis.unsettled(cell).len())
        .data("unsettled_tests", |cell| analysis.unsettled(cell).join(" "))
        .data("note", |cell| cell.caveats())
        .notes([meaning.to_owned()])
        .notes(unsettled.map(|(cell, tests)| format!("Unsettled in {}: {}.", cell.label(), list(tests))))
        .notes(CellResult::mark_notes(&cells))
        .finish()
}

pub(super) fn failures(analysis: &Analysis) -> Table {
    struct Row<'a> {
        cell: &'a CellResult,
        test: &'a str,
        kind: String,
        reason: String,
    }
    let has_trouble =
        |cell: &&CellResult| cell.status != Status::Ok || cell.tests.iter().any(|it| it.lost_round.is_some());
    let cells: Vec<_> = analysis.with_native().filter(has_trouble).collect();
    let mut rows = Vec::new();
    for &cell in &cells {
        for (test, result) in analysis.tests.iter().zip(&cell.tests) {
            if let Some((kind, reason)) = &result.failure {
                rows.push(Row { cell, test: &test.name, kind: kind.to_string(), reason: reason.clone() });
            }
            if let Some(Failure { round, kind, message, .. }) = &result.lost_round {
                let reason = format!("in round {round} only: {message}");
                rows.push(Row { cell, test: &test.name, kind: kind.to_string(), reason });
            }
        }
        // A run has no tests at all if no cell got as far as listing them.
        if cell.tests.is_empty() || cell.tests.iter().any(|result| !result.counts() && result.failure.is_none()) {
            let reason = cell.reason.clone().unwrap_or_default().to_string();
            rows.push(Row { cell, test: "", kind: cell.status.to_string(), reason });
        }
    }
    Builder::new(format!("Failures: {}", analysis.workload()), &rows)
        .cell(|row| row.cell)
        .both("test", |row| row.test)
        .facet("test", |row| row.test)
        .both("kind", |row| &*row.kind)
        .data("status", |row| row.cell.status.to_string())
        .both("reason", |row| &*row.reason)
        .notes(CellResult::mark_notes(&cells))
        .finish()
}
