//! Trimmed means, with the spread of Yuen (1974), "The two-sample trimmed t for unequal population variances".
//!
//! Now and then a layout makes a test take twice as long. A plain mean would follow whether a run met one, and a median
//! would flip between the speeds of a test that has two.

use super::{RoundLog, Series};
use crate::quantity::Log;

/// A test's rounds, changed so that their plain mean and its variance are those of the trimmed mean.
pub(super) struct Trimmed {
    pub series: Vec<RoundLog>,
    /// The share of the test's degrees of freedom that is left.
    pub share_of_freedom: f64,
}

/// What a trimmed mean's spread is taken from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outliers {
    /// Each value that is trimmed counts as the nearest one that is kept. This is called winsorizing.
    Clipped,
    /// All values count as they are.
    Kept,
}

impl Trimmed {
    /// Leaves `share` of the rounds out at each end, rounded down.
    pub fn new(series: &Series, share: f64, outliers: Outliers) -> Self {
        let (rounds, cut) = (series.len(), (series.len() as f64 * share) as usize);
        if cut == 0 || rounds < 2 * cut + 2 {
            return Self { series: series.to_vec(), share_of_freedom: 1.0 };
        }
        let mut sorted: Vec<f64> = series.iter().map(|it| it.log.0).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let kept = &sorted[cut..rounds - cut];
        let trimmed_mean = kept.iter().sum::<f64>() / kept.len() as f64;

        let counted = if outliers == Outliers::Clipped { kept } else { &sorted };
        let clipped = |it: &RoundLog| it.log.0.clamp(counted[0], counted[counted.len() - 1]);
        let centre = series.iter().map(clipped).sum::<f64>() / rounds as f64;
        let (all, left) = (rounds as f64, counted.len() as f64);
        let scale = (all * (all - 1.0) / (left * (left - 1.0))).sqrt();
        let changed = |it: &RoundLog| RoundLog { log: Log(trimmed_mean + scale * (clipped(it) - centre)), ..*it };
        Self { series: series.iter().map(changed).collect(), share_of_freedom: (left - 1.0) / (all - 1.0) }
    }
}
