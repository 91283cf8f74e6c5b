//! The flags of a gate, which `compare` and `bench` share.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use wasmgauge_harness::compare::{Comparison, Gate, Options};
use wasmgauge_harness::{Measure, unknown};

#[derive(clap::Args)]
#[command(next_help_heading = "Gate a change")]
pub struct GateArgs {
    /// Exit with 1 unless the head is surely not slower by more than this, and has kept its results. With MEASURE=, the limit is on that; repeats
    #[arg(long, value_name = "[MEASURE=]PERCENT", value_parser = limit)]
    fail_over: Vec<(Measure, f64)>,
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
    /// Of two limits on one measure, the stricter one holds.
    pub fn options(&self) -> Options {
        let mut limits = self.fail_over.clone();
        limits.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        let (of_time, mut other_limits): (Vec<_>, Vec<_>) = limits.into_iter().partition(|it| it.0.stands_for_time());
        other_limits.sort_by_key(|&(measure, _)| measure);
        other_limits.dedup_by_key(|&mut (measure, _)| measure);
        let (fail_over, allow_different_results) = (of_time.first().map(|&(_, it)| it), self.allow_different_results);
        Options { margin: self.margin, fail_over, other_limits, allow_different_results }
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

/// `5%`, which is on the time, or `cold=5%`.
fn limit(text: &str) -> Result<(Measure, f64)> {
    let Some((name, limit)) = text.split_once('=') else { return Ok((Measure::Time, percent(text)?)) };
    let names = Measure::value_variants().iter().map(Measure::to_string);
    Ok((Measure::from_str(name.trim(), true).map_err(|_| unknown("measure", name, names))?, percent(limit)?))
}

/// `5%` or `5`, as a fraction.
fn percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').trim_end().replace(',', ".").parse::<f64>().ok();
    let number = number.filter(|number| (0.0..=10_000.0).contains(number)).context("give a percentage, such as 5%")?;
    ensure!(text.contains('%') || number == 0.0 || number >= 1.0, "write {number}% or {}%", number * 100.0);
    Ok(number / 100.0)
}
