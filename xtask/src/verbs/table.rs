//! `table`: prints one view of a stored run.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::{Measure, View};

use super::stored::Filter;
use super::{Common, Outcome, Printing};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder [default: the latest]
    run: Option<PathBuf>,
    /// Which table to print
    #[arg(long, default_value = "cells", ignore_case = true)]
    view: View,
    /// Show this measure, in the views cells, tests, measures and history; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    measure: Vec<Measure>,
    #[command(flatten)]
    printing: Printing,
    /// Set the study's own figures beside ours
    #[arg(long)]
    published: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    let analysis = args.filter.analyse(common, args.run.as_deref(), args.printing.format)?;
    args.printing.print(analysis.table_of_measures(args.view, &args.measure, args.published)?).map(|()| Outcome::Done)
}
