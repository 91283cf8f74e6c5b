//! `merge`: joins the shards of a run.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::merge::{self, Options};
use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Format, View, Warning};

use super::{Common, Outcome, stored};
use crate::plan::merged;

#[derive(clap::Args)]
pub struct Args {
    /// The shards, or runs of different runtimes on one suite
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The run folder to write
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// Join runs from different CPU models; every table will carry a warning
    #[arg(long)]
    allow_mixed_cpus: bool,
    /// Join what there is, though shards are missing or unfinished; every table will carry a warning
    #[arg(long)]
    allow_missing: bool,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    let parts = args.runs.iter().map(|folder| Ok((folder.display().to_string(), Run::open(folder)?)));
    let options = Options { allow_mixed_cpus: args.allow_mixed_cpus, allow_missing: args.allow_missing };
    let parts: Vec<(String, Run)> = parts.collect::<Result<_>>()?;
    let repeat = merged::settings(&parts.iter().map(|(name, run)| (&**name, &run.manifest)).collect::<Vec<_>>())?;
    let mut run = merge::runs(parts, options)?;
    repeat.settings.store_in(&mut run.manifest)?;
    if !repeat.is_exact && !run.manifest.warnings.contains(&Warning::InexactCommand) {
        run.manifest.warnings.push(Warning::InexactCommand);
    }
    run.save(&args.out)?;
    stored::present(common, &args.out, View::Cells, &[], args.format).map(|_| Outcome::Done)
}
