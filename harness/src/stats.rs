//! Means of log ratios and their intervals, with rounds as the unit of replication.

use std::cell::RefCell;
use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::words::percent;

/// The chance that an interval misses.
pub(crate) const ALPHA: f64 = 0.05;

/// One test's logarithm in each round that measured it, in the order of rounds.
pub(crate) type Series = [(u32, f64)];

/// A ratio and its 95% interval. There is no interval without at least two rounds of every test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// Whether the whole interval is below `limit`.
    pub(crate) fn below(&self, limit: f64) -> bool {
        self.interval.is_some_and(|(_, high)| high < limit)
    }

    /// Whether the whole interval is above `limit`.
    pub(crate) fn above(&self, limit: f64) -> bool {
        self.interval.is_some_and(|(low, _)| low > limit)
    }

    /// Whether the ratio differs from 1 beyond noise, and by more than the fraction `least`.
    pub fn differs(&self, least: f64) -> bool {
        (self.below(1.0) || self.above(1.0)) && (self.value - 1.0).abs() > least
    }

    /// Whether the two intervals have no value in common.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        other.interval.is_some_and(|(low, high)| self.below(low) || self.above(high))
    }

    /// The ratio as a change in time, such as `+4.2% (+3.1% to +5.3%)`.
    pub fn as_change(&self) -> String {
        let interval = self.interval.map(|(low, high)| format!(" ({} to {})", percent(low), percent(high)));
        percent(self.value) + &interval.unwrap_or_default()
    }
}

/// An [`Estimate`] on the log scale, where variances add.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogMean {
    pub mean: f64,
    spread: Option<Spread>,
}

#[derive(Clone, Copy, Debug)]
struct Spread {
    variance: f64,
    freedom: f64,
}

impl LogMean {
    /// The mean over `tests` of each one's mean over its rounds. Tests with no round are left out.
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a Series>) -> Option<Self> {
        Self::combine(&weighted(tests, 1.0))
    }

    /// `head` minus `base`, where a round of both saw the same noise, which therefore cancels.
    pub fn paired<'a>(
        base: impl IntoIterator<Item = &'a Series>,
        head: impl IntoIterator<Item = &'a Series>,
    ) -> Option<Self> {
        Self::combine(&[weighted(base, -1.0), weighted(head, 1.0)].concat())
    }

    /// `head` minus `base`, measured independently (Welch).
    pub fn unpaired(base: Self, head: Self) -> Self {
        let spread = base.spread.zip(head.spread).map(|(a, b)| {
            let variance = a.variance + b.variance;
            let parts = a.variance.powi(2) / a.freedom + b.variance.powi(2) / b.freedom;
            Spread { variance, freedom: if parts > 0.0 { variance.powi(2) / parts } else { a.freedom } }
        });
        Self { mean: head.mean - base.mean, spread }
    }

    /// A weighted sum of test means. All tests of a round share its processes, so their
    /// residuals are added up before they are squared.
    fn combine(terms: &[(f64, &Series)]) -> Option<Self> {
        let mut rounds: Vec<u32> = terms.iter().flat_map(|(_, series)| series.iter().map(|point| point.0)).collect();
        rounds.sort_unstable();
        rounds.dedup();
        let mut residuals = vec![0.0; rounds.len()];
        let mut mean = 0.0;
        for &(weight, series) in terms {
            let n = series.len() as f64;
            let own = average(series);
            mean += weight * own;
            let scale = weight / (n * (n - 1.0)).sqrt();
            for &(round, value) in series {
                residuals[rounds.partition_point(|&other| other < round)] += scale * (value - own);
            }
        }
        let spread = terms.iter().all(|(_, series)| series.len() > 1).then(|| Spread {
            variance: residuals.iter().map(|residual| residual * residual).sum(),
            freedom: freedom(terms, &rounds),
        });
        (!terms.is_empty()).then_some(Self { mean, spread })
    }

    /// The ratio with its 95% interval.
    pub fn ratio(&self) -> Estimate {
        self.ratio_among(1)
    }

    /// The ratio with an interval so wide that `comparisons` such intervals all hold in 95% of runs (Bonferroni).
    pub fn ratio_among(&self, comparisons: usize) -> Estimate {
        let interval = self.spread.map(|spread| {
            let reach = student(ALPHA / comparisons.max(1) as f64, spread.freedom) * spread.variance.sqrt();
            ((self.mean - reach).exp(), (self.mean + reach).exp())
        });
        Estimate { value: self.mean.exp(), interval }
    }
}

fn average(series: &Series) -> f64 {
    series.iter().map(|point| point.1).sum::<f64>() / series.len() as f64
}

fn weighted<'a>(tests: impl IntoIterator<Item = &'a Series>, total: f64) -> Vec<(f64, &'a Series)> {
    let tests: Vec<_> = tests.into_iter().filter(|series| !series.is_empty()).collect();
    tests.iter().map(|&series| (total / tests.len() as f64, series)).collect()
}

/// Satterthwaite's degrees of freedom for the rounds' residuals, taking tests with as many rounds as equally noisy.
/// That is the rounds less one when every test is in every round, and fewer when tests skip rounds.
fn freedom(terms: &[(f64, &Series)], rounds: &[u32]) -> f64 {
    let size = rounds.len();
    if terms.iter().all(|(_, series)| series.len() == size) {
        return size as f64 - 1.0;
    }
    // By number of rounds: the sum of the tests' variances, and how many tests there are.
    let mut strata = vec![(0.0, 0.0); size + 1];
    for (_, series) in terms {
        let (n, own) = (series.len() as f64, average(series));
        let (variances, tests) = &mut strata[series.len()];
        *variances += series.iter().map(|point| (point.1 - own).powi(2)).sum::<f64>() / (n - 1.0);
        *tests += 1.0;
    }
    let mut covariance = vec![0.0; size * size];
    let mut places = Vec::new();
    for &(weight, series) in terms {
        let n = series.len() as f64;
        let (variances, tests) = strata[series.len()];
        let scale = (variances / tests).max(1e-18) * weight * weight / (n * (n - 1.0));
        places.clear();
        places.extend(series.iter().map(|point| rounds.partition_point(|&other| other < point.0)));
        for &row in &places {
            covariance[row * size + row] += scale;
            places.iter().for_each(|column| covariance[row * size + column] -= scale / n);
        }
    }
    let trace: f64 = covariance.iter().step_by(size + 1).sum();
    trace * trace / covariance.iter().map(|entry| entry * entry).sum::<f64>()
}

/// The two-sided quantile of Student's t. It is found by search and wanted for every test of
/// every cell, so the degrees of freedom are rounded down to a tenth and answers are remembered.
fn student(alpha: f64, freedom: f64) -> f64 {
    thread_local!(static KNOWN: RefCell<HashMap<(u64, u32), f64>> = RefCell::default());
    let tenths = ((freedom * 10.0 + 1e-6) as u32).max(10);
    KNOWN.with_borrow_mut(|known| {
        *known.entry((alpha.to_bits(), tenths)).or_insert_with(|| {
            let law = StudentsT::new(0.0, 1.0, f64::from(tenths) / 10.0).expect("the freedom is at least 1");
            law.inverse_cdf(1.0 - alpha / 2.0)
        })
    })
}

/// The median of `values`, which it reorders.
pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}
