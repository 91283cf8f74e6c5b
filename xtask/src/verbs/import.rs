//! `import`: turns a folder of result files into a run.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::{Format, View, import};

use super::{Common, Outcome, stored};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with one file of `test;time` lines for each runtime, and one called native
    dir: PathBuf,
    /// The run folder to write
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    import::folder(&args.dir)?.save(&args.out)?;
    stored::present(common, &args.out, View::Cells, args.format).map(|_| Outcome::Done)
}
