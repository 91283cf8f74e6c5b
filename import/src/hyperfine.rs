//! Reads hyperfine's JSON and CSV, in the layouts of its versions 1 and 2. A file is a test, and a command is a cell.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wasmgauge_harness::words::group_by;

use crate::records::Records;
use crate::results::{ONLY_TEST, Results, Source};
use crate::units::InputUnit;
use crate::{files, names};

const NEWEST_SCHEMA: u32 = 2;

pub(crate) struct Export {
    path: PathBuf,
    commands: Vec<Command>,
}

struct Command {
    /// What `--command-name` gave, or else the command line.
    name: String,
    parameters: BTreeMap<String, String>,
    /// The runs that succeeded, or only their median.
    seconds: Vec<f64>,
    failures: Vec<String>,
}

#[derive(Deserialize)]
struct Json {
    schema_version: Option<u32>,
    results: Vec<JsonCommand>,
}

#[derive(Deserialize)]
struct JsonCommand {
    command: String,
    name: Option<String>,
    parameters: Option<BTreeMap<String, serde_json::Value>>,
    // Version 1.
    times: Option<Vec<f64>>,
    exit_codes: Option<Vec<Option<i64>>>,
    median: Option<f64>,
    // Version 2.
    measurements: Option<Vec<Measurement>>,
}

#[derive(Deserialize)]
struct Measurement {
    time_wall_clock: Quantity,
    /// A run that was killed has none.
    exit_code: Option<i64>,
}

#[derive(Deserialize)]
struct Quantity {
    value: f64,
    unit: String,
}

pub(crate) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{') && text.contains("\"results\"") && text.contains("\"command\"")
}

pub(crate) fn read_json(path: &Path, text: &str) -> Result<Export> {
    let json: Json = serde_json::from_str(text).context("cannot read it as hyperfine's JSON; export it again")?;
    let schema = json.schema_version.unwrap_or(1);
    ensure!(schema <= NEWEST_SCHEMA, "it has schema {schema}, and this release reads up to {NEWEST_SCHEMA}: upgrade");
    let commands = json.results.iter().map(|it| it.read().with_context(|| format!("`{}`", it.command)));
    Ok(Export { path: path.to_owned(), commands: commands.collect::<Result<_>>()? })
}

impl JsonCommand {
    fn read(&self) -> Result<Command> {
        let text = |parameter: &serde_json::Value| {
            // Version 2 wraps each value in an object.
            let value = parameter.get("value").unwrap_or(parameter);
            value.as_str().map_or_else(|| value.to_string(), str::to_owned)
        };
        let mut command = Command {
            name: self.name.as_ref().unwrap_or(&self.command).clone(),
            parameters: self.parameters.iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect(),
            seconds: Vec::new(),
            failures: Vec::new(),
        };
        let runs = self.runs()?;
        ensure!(!runs.is_empty(), "it has no times: export the file again");
        for (seconds, exit_code) in runs {
            match exit_code {
                Some(0) => command.seconds.push(seconds),
                Some(code) => command.failures.push(format!("exited with status {code}")),
                None => command.failures.push("ended without an exit status".to_owned()),
            }
        }
        Ok(command)
    }

    /// The seconds and the exit code of each run.
    fn runs(&self) -> Result<Vec<(f64, Option<i64>)>> {
        if let Some(measurements) = &self.measurements {
            let run =
                |it: &Measurement| Ok((in_seconds(it.time_wall_clock.value, &it.time_wall_clock.unit)?, it.exit_code));
            return measurements.iter().map(run).collect();
        }
        let Some(times) = &self.times else {
            // Failed runs are part of a median, so one of them spoils it.
            let exit_code = self.exit_codes.iter().flatten().copied().find(|&code| code != Some(0)).unwrap_or(Some(0));
            return Ok(self.median.map(|median| (median, exit_code)).into_iter().collect());
        };
        // Early releases record no exit codes.
        let exit_codes = self.exit_codes.clone().unwrap_or_else(|| vec![Some(0); times.len()]);
        ensure!(
            exit_codes.len() == times.len(),
            "it has {} times and {} exit codes, so nothing shows which runs failed: export the file again",
            times.len(),
            exit_codes.len()
        );
        Ok(times.iter().copied().zip(exit_codes).collect())
    }
}

fn in_seconds(value: f64, unit: &str) -> Result<f64> {
    let seconds = InputUnit::seconds();
    let known = InputUnit::parse(unit).filter(|unit| unit.base == seconds.base);
    Ok(known.with_context(|| format!("`{unit}` is not a unit of time"))?.to_base(value) / seconds.to_base(1.0))
}

pub(crate) fn is_header(names: &[String]) -> bool {
    let has = |ending: &str| names.iter().any(|name| name.ends_with(ending));
    names.iter().any(|name| name == "command") && has("mean") && has("stddev")
}

/// The CSV has only summaries, so each command gets one value: its median.
pub(crate) fn read_csv(path: &Path, records: &Records) -> Result<Export> {
    let median = records.column("median").or(records.column("time_wall_clock_median"));
    let median = median.context("it has no median of the wall-clock time: export it with --export-json")?;
    let name = records.column("command").context("it has no column `command`")?;
    let unit = records.column("time_wall_clock_unit");
    ensure!(!records.rows.is_empty(), "it has a header and no command");
    let mut commands = Vec::new();
    for (row, median) in records.rows.iter().zip(records.fractions(median)?) {
        let parameter = |(name, value): (&String, &str)| Some((name.strip_prefix("parameter_")?.into(), value.into()));
        commands.push(Command {
            name: row[name].to_owned(),
            parameters: records.names.iter().zip(row).filter_map(parameter).collect(),
            seconds: vec![in_seconds(median, unit.map_or("s", |unit| &row[unit]))?],
            failures: Vec::new(),
        });
    }
    Ok(Export { path: path.to_owned(), commands })
}

pub(crate) fn add(exports: &[Export], results: &mut Results) -> Result<()> {
    let cells = names::of_commands(exports.iter().flat_map(|export| &export.commands).map(|command| &*command.name))?;
    let is_alone = exports.len() == 1 && results.cells().next().is_none();
    for export in exports {
        let stem = if is_alone { ONLY_TEST.to_owned() } else { files::stem(&export.path) };
        let of_tests = export.parameters_of_tests();
        let mut seen = BTreeSet::new();
        for command in &export.commands {
            let values = command.parameters.iter().filter(|(name, _)| of_tests.contains(name));
            let test = values.fold(stem.clone(), |test, (name, value)| format!("{test} {name}={value}"));
            ensure!(
                seen.insert((&command.name, test.clone())),
                "{} has `{}` twice: give each command a name of its own with --command-name",
                export.path.display(),
                command.name
            );
            let source = Source { file: &export.path, cell: &cells[&*command.name], test: &test };
            results.add_repeats(source, &command.seconds, &InputUnit::seconds(), &command.failures)?;
        }
    }
    Ok(())
}

impl Export {
    /// The parameters that vary under one name. They choose the work, as the name chooses the runtime.
    fn parameters_of_tests(&self) -> BTreeSet<&String> {
        let mut varying = BTreeSet::new();
        for (_, commands) in group_by(&self.commands, |command| command.name.clone()) {
            for (name, value) in commands.iter().flat_map(|command| &command.parameters) {
                if commands[0].parameters.get(name) != Some(value) {
                    varying.insert(name);
                }
            }
        }
        varying
    }
}
