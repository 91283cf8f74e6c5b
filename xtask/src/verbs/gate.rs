//! The flags of a gate, which `compare` and `bench` share.

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::compare::{Comparison, Gate, Options};

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// Exit with 1 unless the head is surely not slower by more than this, and has kept its results
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_over: Option<f64>,
    /// With --fail-over: exit with 0 if the gate cannot tell
    #[arg(long, requires = "fail_over")]
    allow_undecided: bool,
    /// Compare the times although the head has other inputs or results than the base
    #[arg(long)]
    pub allow_different_results: bool,
    /// A change whose whole interval lies within this counts as `same`
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "2%")]
    margin: f64,
}

impl GateArgs {
    pub fn options(&self) -> Options {
        Options {
            margin: self.margin,
            fail_over: self.fail_over,
            allow_different_results: self.allow_different_results,
        }
    }

    /// Whether the gate of `comparison`, if it has one, holds the change up.
    pub fn stops(&self, comparison: &Comparison) -> bool {
        match comparison.gate() {
            None | Some(Gate::Passed) => false,
            Some(Gate::Undecided) => !self.allow_undecided,
            Some(_) => true,
        }
    }
}

/// `5%` or `5`, as a fraction.
fn percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').trim_end().replace(',', ".").parse::<f64>().ok();
    let number = number.filter(|number| (0.0..=10_000.0).contains(number)).context("give a percentage, such as 5%")?;
    ensure!(text.contains('%') || number == 0.0 || number >= 1.0, "write {number}% or {}%", number * 100.0);
    Ok(number / 100.0)
}
