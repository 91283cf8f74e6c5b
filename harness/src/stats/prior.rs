//! Lets a test that skips rounds borrow from its peers' variances, as in Smyth (2004), "Linear models and empirical Bayes
//! methods for assessing differential expression in microarray experiments".
//!
//! Two rounds say next to nothing of a test's variance: its interval is either useless, or narrow by chance.

use std::collections::BTreeSet;

use statrs::function::gamma::digamma;

use super::Series;
use super::spread::{LEAST_NOISE, LEAST_TESTS, Spread, variance_between_rounds};

/// What a cell's tests with one number of rounds say of the variance of any one of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prior(Spread);

impl Prior {
    /// The prior of `peers`, which all have the same number of rounds. There is none if they are few or skip no round.
    pub fn of(peers: &[&Series]) -> Option<Self> {
        let own_rounds = peers.first()?.len();
        let all_rounds = peers.iter().flat_map(|it| it.iter().map(|it| it.round)).collect::<BTreeSet<_>>().len();
        if own_rounds < 2 || own_rounds == all_rounds {
            return None;
        }
        // Equal rounds come from a coarse clock, and say nothing of the noise.
        let variances = peers.iter().map(|series| variance_between_rounds(series)).filter(|&it| it > LEAST_NOISE);
        let logs: Vec<f64> = variances.map(f64::ln).collect();
        if logs.len() < LEAST_TESTS {
            return None;
        }
        let mean = logs.iter().sum::<f64>() / logs.len() as f64;
        let scatter = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (logs.len() - 1) as f64;

        // The more the variances scatter beyond chance, the less each says of another. And the tests share their
        // processes, so all of them together know no more than one test would that had every round.
        let own_freedom = own_rounds as f64 - 1.0;
        let beyond_chance = scatter - variance_of_log_variance(own_freedom);
        let mut candidates = (1..=all_rounds - own_rounds).map(|freedom| freedom as f64);
        let freedom = candidates.rfind(|&freedom| variance_of_log_variance(freedom) >= beyond_chance).unwrap_or(1.0);
        let typical_variance = (mean - bias_of_log_variance(own_freedom)).exp();
        Some(Self(Spread { variance: typical_variance / own_rounds as f64, freedom }))
    }

    /// The prior of the difference between two cells' tests, which have these priors.
    pub fn of_difference(Self(base): Self, Self(head): Self) -> Self {
        Self(Spread { variance: base.variance + head.variance, freedom: base.freedom.min(head.freedom) })
    }

    /// A test's `own` spread and this one, each weighted by its degrees of freedom.
    pub(super) fn moderate(self, own: Spread) -> Spread {
        let (Self(prior), freedom) = (self, self.0.freedom + own.freedom);
        Spread { variance: (prior.freedom * prior.variance + own.freedom * own.variance) / freedom, freedom }
    }
}

/// How far the logarithm of a sample's variance is from that of the true one, on average.
fn bias_of_log_variance(freedom: f64) -> f64 {
    digamma(freedom / 2.0) - (freedom / 2.0).ln()
}

/// How much that logarithm varies. This is the trigamma function, which is the slope of digamma.
fn variance_of_log_variance(freedom: f64) -> f64 {
    const STEP: f64 = 1e-4;
    (digamma(freedom / 2.0 + STEP) - digamma(freedom / 2.0 - STEP)) / (2.0 * STEP)
}
