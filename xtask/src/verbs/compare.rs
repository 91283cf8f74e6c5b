//! `compare`: verdicts on two runs, or on two selections within one, and a gate on them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use wasmgauge_harness::compare;
use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Analysis, Measure, Spec, report};

use super::gate::GateArgs;
use super::stored::Filter;
use super::{Outcome, Printing, save_page};
use crate::support::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The old run, or the only one
    old: PathBuf,
    /// The new run
    #[arg(required_unless_present_any = ["base", "base_variant"])]
    #[arg(conflicts_with_all = ["base", "head", "base_variant", "head_variant"])]
    new: Option<PathBuf>,
    /// Within one run: the cells to compare against
    #[arg(long, value_name = "SPEC", requires = "head")]
    base: Option<Spec>,
    /// Within one run: the cells to judge
    #[arg(long, value_name = "SPEC", requires = "base")]
    head: Option<Spec>,
    /// Within one run: the variant to compare against, on each runtime
    #[arg(long, value_name = "VARIANT", requires = "head_variant", conflicts_with_all = ["base", "head"])]
    base_variant: Option<String>,
    /// Within one run: the variant to judge
    #[arg(long, value_name = "VARIANT", requires = "base_variant")]
    head_variant: Option<String>,
    /// A row for each cell, or for each test of each cell
    #[arg(long, default_value = "cells", value_parser = ["cells", "tests"])]
    view: String,
    /// Compare this measure instead of the time; this changes no gate; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    measure: Vec<Measure>,
    #[command(flatten)]
    printing: Printing,
    /// Also write the comparison as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
    /// With --fail-over: exit with 1 also if the new run did not select all that the old one did
    #[arg(long, requires = "fail_over", conflicts_with = "allow_undecided", help_heading = "Gate a change")]
    require_verdict: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let analyse = |folder: &PathBuf| {
        let run = Run::open(folder)?;
        Analysis::new(&run, &args.filter.selection(&run)?).with_context(|| folder.display().to_string())
    };
    let options = args.gate.options();
    let (old, new) = (analyse(&args.old)?, args.new.as_ref().map(analyse).transpose()?);
    let variants = args.base_variant.as_ref().zip(args.head_variant.as_ref());
    let comparison = match (&new, args.base.as_ref().zip(args.head.as_ref()), variants) {
        (Some(new), ..) => compare::runs(&old, new, options)?,
        (_, Some((base, head)), _) => compare::within(&old, base, head, options)?,
        (.., Some((base, head))) => compare::variants(&old, base, head, options)?,
        _ => bail!("give two runs, or --base and --head, or --base-variant and --head-variant"),
    };
    comparison.warnings().iter().for_each(|warning| progress::warn(&warning.to_string()));
    if let Some(page) = &args.out {
        save_page(page, &report::comparison_html(&comparison)?)?;
    }
    args.printing.print(comparison.of_measures(&args.measure, args.view == "tests"))?;
    Ok(Outcome::unless(args.gate.stops(&comparison) || (args.require_verdict && !comparison.is_complete())))
}
