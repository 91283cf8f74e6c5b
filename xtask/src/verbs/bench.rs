//! `bench`: measures a selection and prints its table, or measures two builds until a gate on them is decided.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::compare::Comparison;
use wasmgauge_harness::run::{Manifest, Method, Role, Run};
use wasmgauge_harness::{Analysis, Format, Measure, Selection, View};

use super::gate::GateArgs;
use super::{Common, Outcome, newest, print, stored};
use crate::pipeline::{self, Destination};
use crate::plan::PlannedRun;
use crate::plan::gate::PlannedGate;
use crate::plan::settings::Settings;
use crate::support::fault::CannotMeasure;
use crate::support::progress;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    /// Measure a stored run's plan anew; a flag given here replaces the stored one
    #[arg(long, value_name = "RUN")]
    repeat: Option<PathBuf>,
    /// Exit with 1 if a cell is failed, suspect or partial
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    gate: GateArgs,
    /// With --fail-over: the most time to measure [default: 30, plus five times what the first rounds should take]
    #[arg(long, value_name = "SECS", requires = "fail_over", help_heading = "Gate a change")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    budget: Option<u64>,
}

/// The options of every verb that writes a run.
#[derive(clap::Args)]
pub struct Output {
    /// The run folder; the same command resumes an unfinished run [default: a new one in ./runs]
    #[arg(long, value_name = "RUN")]
    pub out: Option<PathBuf>,
    /// How many cores build or measure at once [default: as many as the CPU quota and the memory allow]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
}

pub fn run(common: &Common, Args { output, repeat, strict, gate, budget, mut settings }: Args) -> Result<Outcome> {
    let earlier = repeat.as_deref().map(Manifest::read).transpose()?;
    if let Some(earlier) = &earlier {
        ensure!(earlier.plan.method != Method::Imported, "an imported run has no plan to repeat");
        settings = settings.over(&Settings::of_run(earlier)?)?;
    }
    ensure!(gate.options().has_gate() || !gate.allow_different_results, "--allow-different-results needs --fail-over");
    // Measuring holds a user's modules to one result, and the one that differs would get no time to compare.
    let is_verified =
        settings.own.is_given() && (settings.sampling.method.is_none() || !settings.own.invoke.is_empty());
    let stored_no_verify = settings.own.no_verify;
    settings.own.no_verify |= gate.allow_different_results && is_verified;
    let (folder, planned_gate) = common.with_resources(&settings.select.definition, |resources| {
        let mut planned =
            PlannedRun::new(resources.catalog, resources.cache, &newest::pinned(resources, settings.clone())?)?;
        // A repeat of this run checks results again, unless it too is told not to.
        planned.settings.own.no_verify = stored_no_verify;
        let plan_gate = || PlannedGate::new(&planned, gate.options(), budget.map(Duration::from_secs));
        let gate = gate.options().has_gate().then(plan_gate).transpose()?;
        let planned = PlannedRun { gate, ..planned };
        Ok((pipeline::bench(resources, &planned, Destination(output.out), output.jobs)?, planned.gate))
    })?;
    if let Some(earlier) = earlier {
        let now = Manifest::read(&folder)?;
        // A merged run has a control for each of its parts, and a repeat needs only one.
        let wanted = earlier.cells.iter().filter(|cell| cell.role != Role::Control);
        let gone: Vec<&str> = wanted.filter(|cell| now.cell(&cell.id).is_none()).map(|cell| &*cell.id).collect();
        if !gone.is_empty() {
            progress::warn(&format!("the repeat lacks cells of the stored run: {}", gone.join(", ")));
        }
    }
    let measure = settings.sampling.measure;
    let Some(planned_gate) = planned_gate else {
        let analysis = stored::open_as_latest(common, &folder, output.format)?;
        print_results(&analysis, &measure, settings.own.js.is_some(), output.format)?;
        return Ok(Outcome::unless(!analysis.measured_any() || (strict && analysis.any_failed())));
    };
    stored::make_latest(common, &folder)?;
    let analysis = Analysis::new(&Run::open(&folder)?, &Selection::default())?;
    let comparison = planned_gate.comparison(&analysis).context(CannotMeasure)?;
    // What is gated is shown in any case.
    let gated =
        [Measure::Time].into_iter().chain(planned_gate.options.other_limits.iter().map(|&(measure, _)| measure));
    print_verdict(&comparison, &Vec::from_iter(gated.chain(measure)), output.format)?;
    Ok(Outcome::unless(gate.stops(&comparison) || (strict && analysis.any_failed())))
}

/// People who measure a JavaScript benchmark want each test and size, since its variants win in different ones.
fn print_results(analysis: &Analysis, measures: &[Measure], is_javascript: bool, format: Format) -> Result<()> {
    let has_tests = is_javascript && matches!(format, Format::Text | Format::Markdown) && analysis.measured_any();
    let mut tables = Vec::from_iter(has_tests.then(|| analysis.table(View::Tests, false)));
    if !has_tests || measures.iter().any(|measure| !measure.stands_for_time()) {
        tables.push(analysis.table_of_measures(View::Cells, measures, false)?);
    }
    print(&tables.iter().map(|table| table.render(format)).collect::<Vec<_>>().join("\n"))
}

/// Prints the gate's sentence and then the changes. CSV and JSON have no room for it, so it goes to standard error there.
fn print_verdict(comparison: &Comparison, measures: &[Measure], format: Format) -> Result<()> {
    let table = comparison.of_measures(measures, false);
    if matches!(format, Format::Csv | Format::Json) {
        comparison.gate_sentence().iter().for_each(|sentence| progress::say(sentence));
        comparison.warnings().iter().for_each(|warning| progress::warn(&warning.to_string()));
        return print(&table.render(format));
    }
    print(&comparison.with_sentence_first(table, format))
}
