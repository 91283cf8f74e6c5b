//! `compare`: verdicts on two runs, or on two selections within one, and a gate on them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use wasmgauge_harness::compare::{self, Gate, Options};
use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Analysis, Measure, Spec, report};

use super::stored::Filter;
use super::{Layout, Outcome, save_page};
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
    /// Exit with 1 unless every cell is surely not slower by more than this, and has kept its results
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,
    /// With --fail-over: exit with 0 if the gate cannot tell
    #[arg(long, requires = "fail_over", conflicts_with = "require_verdict")]
    allow_undecided: bool,
    /// With --fail-over: exit with 1 also if the new run did not select all that the old one did
    #[arg(long, requires = "fail_over")]
    require_verdict: bool,
    /// Compare the times although the head has other inputs or results than the base
    #[arg(long)]
    allow_different_results: bool,
    /// A change whose whole interval lies within this counts as `same`
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "2%")]
    margin: f64,
    /// A row for each cell, or for each test of each cell
    #[arg(long, default_value = "cells", value_parser = ["cells", "tests"])]
    view: String,
    /// Compare this measure instead of the time; the gate is on the time in any case; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    measure: Vec<Measure>,
    #[command(flatten)]
    layout: Layout,
    /// Also write the comparison as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

/// `5%` or `5`, as a fraction.
fn percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').trim_end().replace(',', ".").parse::<f64>().ok();
    let number = number.filter(|number| (0.0..=10_000.0).contains(number)).context("give a percentage, such as 5%")?;
    anyhow::ensure!(text.contains('%') || number == 0.0 || number >= 1.0, "write {number}% or {}%", number * 100.0);
    Ok(number / 100.0)
}

pub fn run(args: &Args) -> Result<Outcome> {
    let analyse = |folder: &PathBuf| {
        let run = Run::open(folder)?;
        Analysis::new(&run, &args.filter.selection(&run)?).with_context(|| folder.display().to_string())
    };
    let options = Options {
        margin: args.margin,
        fail_over: args.fail_over,
        allow_different_results: args.allow_different_results,
    };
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
    args.layout.print(comparison.of_measures(&args.measure, args.view == "tests"))?;
    let stops_at_gate = match comparison.gate() {
        None | Some(Gate::Passed) => false,
        Some(Gate::Undecided) => !args.allow_undecided,
        Some(_) => true,
    };
    Ok(Outcome::unless(stops_at_gate || (args.require_verdict && !comparison.is_complete())))
}
