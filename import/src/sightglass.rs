//! Reads Sightglass's CSV and JSON. An engine is a cell, a module is a test, and a process is a repeat.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use wasmgauge_harness::Warning;
use wasmgauge_harness::stats::median;
use wasmgauge_harness::words::{group_by, list};

use crate::names::{self, Engine};
use crate::numbers::is_rounded;
use crate::records::Records;
use crate::results::{Results, Source};
use crate::units::InputUnit;

const EXECUTION: &str = "execution";
/// The events that stand for time, the nearest first.
const CLOCKS: [&str; 4] = ["nanoseconds", "cycles", "wall-cycles", "cpu-cycles"];
/// The columns of a raw file. Early releases write no header, and no `engine_flags`.
const COLUMNS: [&str; 9] =
    ["arch", "engine", "engine_flags", "wasm", "process", "iteration", "phase", "event", "count"];
const NOT_RAW: &str = "it holds Sightglass's analysis, not its measurements: run `benchmark` with --raw";

pub(crate) struct Export {
    path: PathBuf,
    /// Those of the phase Execution.
    rows: Vec<Row>,
    is_rounded: bool,
}

#[derive(Deserialize)]
struct Row {
    arch: String,
    engine: String,
    engine_flags: Option<String>,
    wasm: String,
    process: u64,
    phase: String,
    event: String,
    count: f64,
}

pub(crate) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('[') && text.contains("\"wasm\"") && text.contains("\"phase\"")
}

pub(crate) fn read_json(path: &Path, text: &str) -> Result<Export> {
    ensure!(text.contains("\"process\""), NOT_RAW);
    // Runs that were appended to one file stand there as one list after another.
    let lists = serde_json::Deserializer::from_str(text).into_iter::<Vec<Row>>().collect::<Result<Vec<_>, _>>();
    let lists = lists.context("cannot read it as Sightglass's JSON; export it again")?;
    Export::new(path, lists.into_iter().flatten().collect(), false)
}

/// The rows of `text`, if it is Sightglass's CSV.
pub(crate) fn records(text: &str) -> Result<Option<Records>> {
    Records::from_first(text, |fields| {
        if ["wasm", "phase", "event"].iter().all(|name| fields.iter().any(|field| field == name)) {
            return Some(fields.to_vec());
        }
        let has_flags = fields.len() == COLUMNS.len();
        let names: Vec<String> =
            COLUMNS.iter().filter(|&&name| has_flags || name != "engine_flags").map(|&name| name.into()).collect();
        let phase = names.iter().zip(fields).find(|(name, _)| *name == "phase")?.1;
        let is_row = fields.len() == names.len() && ["compilation", "instantiation", EXECUTION].contains(&&**phase);
        is_row.then_some(names)
    })
}

pub(crate) fn read_csv(path: &Path, records: &Records) -> Result<Export> {
    let process = records.column("process").context(NOT_RAW)?;
    let column =
        |name: &str| records.column(name).with_context(|| format!("it has no column `{name}`: export it again"));
    let (arch, engine, wasm) = (column("arch")?, column("engine")?, column("wasm")?);
    let (phase, event, count) = (column("phase")?, column("event")?, column("count")?);
    let flags = records.column("engine_flags");
    let mut rows = Vec::new();
    for ((row, count), process) in records.rows.iter().zip(records.counts(count)?).zip(records.counts(process)?) {
        rows.push(Row {
            arch: row[arch].to_owned(),
            engine: row[engine].to_owned(),
            engine_flags: flags.map(|flags| row[flags].to_owned()),
            wasm: row[wasm].to_owned(),
            process: process as u64,
            phase: row[phase].to_owned(),
            event: row[event].to_lowercase(),
            count,
        });
    }
    Export::new(path, rows, records.rows.iter().any(|row| is_rounded(&row[count])))
}

impl Export {
    fn new(path: &Path, mut rows: Vec<Row>, is_rounded: bool) -> Result<Self> {
        rows.retain(|row| row.phase.eq_ignore_ascii_case(EXECUTION));
        ensure!(!rows.is_empty(), "it has no row of the phase Execution, which is the one that is imported");
        Ok(Self { path: path.to_owned(), rows, is_rounded })
    }
}

impl Row {
    fn engine(&self) -> Engine<'_> {
        (&self.engine, self.engine_flags.as_deref().unwrap_or_default())
    }
}

pub(crate) fn add(exports: &[Export], results: &mut Results) -> Result<()> {
    let rows: Vec<&Row> = exports.iter().flat_map(|export| &export.rows).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let archs: BTreeSet<&str> = rows.iter().map(|row| &*row.arch).collect();
    ensure!(archs.len() == 1, "Sightglass measured on {}, which do not compare: import each apart", list(&archs));
    let event = choose_event(&rows)?;
    let unit = InputUnit::parse(event).filter(|unit| !unit.is_rate).unwrap_or_else(|| InputUnit::count_of(event));
    let cells = names::of_engines(rows.iter().map(|row| row.engine()))?;
    let tests = names::of_modules(rows.iter().map(|row| &*row.wasm))?;
    for export in exports {
        let of_event = export.rows.iter().filter(|row| row.event == event);
        for ((engine, wasm), rows) in group_by(of_event, |&row| (row.engine(), &*row.wasm)) {
            let source = Source { file: &export.path, cell: &cells[&engine], test: &tests[wasm] };
            results.add_values(source, &medians_of_processes(rows), &unit)?;
        }
        if export.is_rounded {
            results.warnings.push(Warning::Rounded { runtime: crate::files::stem(&export.path) });
        }
    }
    Ok(())
}

/// The one event to import, among those that every engine has for each of its modules.
fn choose_event<'a>(rows: &[&'a Row]) -> Result<&'a str> {
    let all: BTreeSet<&str> = rows.iter().map(|row| &*row.event).collect();
    let mut common = all.clone();
    for (_, rows) in group_by(rows.iter().copied(), |&row| (row.engine(), &*row.wasm)) {
        common.retain(|event| rows.iter().any(|row| row.event == *event));
    }
    match (CLOCKS.iter().find_map(|clock| common.get(clock)), common.first()) {
        (Some(clock), _) => Ok(clock),
        (None, Some(only)) if common.len() == 1 => Ok(only),
        _ => bail!(
            "Sightglass counted {}, and no one clock for all engines and modules: keep the rows of one event",
            list(all)
        ),
    }
}

/// The iterations of a process share its memory layout and its core, so together they are one repeat.
fn medians_of_processes(rows: Vec<&Row>) -> Vec<f64> {
    let processes = group_by(rows, |row| row.process).into_iter();
    processes.filter_map(|(_, rows)| median(rows.iter().map(|row| row.count))).collect()
}
