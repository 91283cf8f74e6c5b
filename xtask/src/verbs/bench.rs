//! `bench`: measures a selection and prints its table.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use wasmgauge_harness::run::{Manifest, Method, Role};
use wasmgauge_harness::{Format, Measure, View};

use super::{Common, Outcome, newest, stored};
use crate::pipeline::{self, Destination};
use crate::plan::PlannedRun;
use crate::plan::settings::Settings;
use crate::support::progress;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    /// Measure a stored run's plan anew; a flag given here replaces the stored one
    #[arg(long, value_name = "RUN")]
    repeat: Option<PathBuf>,
    /// Show this measure beside the slowdown; `compile` compiles each module anew to time that; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    measure: Vec<Measure>,
    /// Exit with 1 if a cell is failed, suspect or partial
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    settings: Settings,
}

/// The options of every verb that writes a run.
#[derive(clap::Args)]
pub struct Output {
    /// The run folder [default: a new one in ./runs]
    #[arg(long, value_name = "RUN")]
    pub out: Option<PathBuf>,
    /// How many cores build or measure at once [default: as many as the CPU quota and the memory allow]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
}

pub fn run(common: &Common, Args { output, repeat, measure, strict, mut settings }: Args) -> Result<Outcome> {
    let earlier = repeat.as_deref().map(Manifest::read).transpose()?;
    if let Some(earlier) = &earlier {
        ensure!(earlier.plan.method != Method::Imported, "an imported run has no plan to repeat");
        settings = settings.over(&Settings::of_run(earlier)?)?;
    }
    let folder = common.with_resources(&settings.select.definition, |resources| {
        let planned = PlannedRun::new(resources.catalog, &newest::pinned(resources, settings.clone())?)?;
        let planned = PlannedRun { times_compiling: measure.contains(&Measure::Compile), ..planned };
        pipeline::bench(resources, &planned, Destination(output.out), output.jobs)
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
    let analysis = stored::present(common, &folder, View::Cells, &measure, output.format)?;
    Ok(Outcome::unless(!analysis.measured_any() || (strict && analysis.any_failed())))
}
