//! `import`: turns other tools' results into a run.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::{Format, View};

use super::{Common, Outcome, stored};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders: a sheet of `test;time` lines for each runtime, a folder of logs for each runtime, or the JSON
    /// or CSV of hyperfine or Sightglass. Ratios are to the one called native, or else to the fastest
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The run folder to write
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    wasmgauge_import::paths(&args.paths)?.save(&args.out)?;
    stored::present(common, &args.out, View::Cells, &[], args.format).map(|_| Outcome::Done)
}
