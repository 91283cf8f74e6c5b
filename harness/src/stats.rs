//! Medians, and means of logarithms with their intervals, with rounds as the unit of replication.

use std::cell::RefCell;
use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::quantity::{Estimate, Log};

/// The chance that an interval misses.
const ALPHA: f64 = 0.05;

/// What one round found for one test, as a logarithm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundLog {
    pub round: u32,
    pub log: Log,
}

/// One test's logarithm in each round that measured it, in the order of rounds.
pub(crate) type Series = [RoundLog];

/// An [`Estimate`] on the log scale, where variances add.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogMean {
    mean: f64,
    spread: Option<Spread>,
}

#[derive(Clone, Copy, Debug)]
struct Spread {
    /// The variance of the mean.
    variance: f64,
    /// The degrees of freedom of that variance.
    freedom: f64,
}

impl LogMean {
    /// The mean over `tests` of each one's mean over its rounds. Tests with no round are left out.
    /// A test with a single round is taken to have the variance `pooled`; without that, there is no interval.
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a Series>, pooled: Option<f64>) -> Option<Self> {
        Self::combine(&weighted(tests, 1.0), pooled)
    }

    /// `head` minus `base`, where a round of both saw the same noise, which therefore cancels.
    pub fn paired<'a>(
        base: impl IntoIterator<Item = &'a Series>,
        head: impl IntoIterator<Item = &'a Series>,
        pooled: Option<f64>,
    ) -> Option<Self> {
        Self::combine(&[weighted(base, -1.0), weighted(head, 1.0)].concat(), pooled)
    }

    /// `head` minus `base`, measured independently.
    pub fn unpaired(base: Self, head: Self) -> Self {
        Self::sum_of_independent(&[(-1.0, base), (1.0, head)])
    }

    /// The mean of `parts` that were measured independently, if there are any.
    pub fn of_independent(parts: &[Self]) -> Option<Self> {
        let weighted: Vec<(f64, Self)> = parts.iter().map(|&part| (1.0 / parts.len() as f64, part)).collect();
        (!parts.is_empty()).then(|| Self::sum_of_independent(&weighted))
    }

    /// The degrees of freedom are those of Welch (1947), "The generalization of Student's problem when several
    /// different population variances are involved".
    fn sum_of_independent(parts: &[(f64, Self)]) -> Self {
        let scaled = |(weight, part): &(f64, Self)| {
            part.spread.map(|it| Spread { variance: weight * weight * it.variance, ..it })
        };
        let spread = parts.iter().map(scaled).collect::<Option<Vec<Spread>>>().map(|spreads| {
            let variance: f64 = spreads.iter().map(|it| it.variance).sum();
            let doubt: f64 = spreads.iter().map(|it| it.variance.powi(2) / it.freedom).sum();
            Spread { variance, freedom: if doubt > 0.0 { variance.powi(2) / doubt } else { spreads[0].freedom } }
        });
        Self { mean: parts.iter().map(|(weight, part)| weight * part.mean).sum(), spread }
    }

    /// With one more source of noise, whose standard `deviation` is known and so costs no degrees of freedom.
    pub fn widened(self, deviation: f64) -> Self {
        /// Beyond this, Student's t hardly changes.
        const MOST_FREEDOM: f64 = 100.0;
        let widen = |Spread { variance, freedom }: Spread| {
            let total = variance + deviation * deviation;
            Spread { variance: total, freedom: (freedom * (total / variance).powi(2)).min(MOST_FREEDOM.max(freedom)) }
        };
        if deviation == 0.0 { self } else { Self { spread: self.spread.map(widen), ..self } }
    }

    /// The weighted sum of the tests' means.
    fn combine(terms: &[Term], pooled: Option<f64>) -> Option<Self> {
        if terms.is_empty() {
            return None;
        }
        let mean = terms.iter().map(|term| term.weight * average(term.series)).sum();
        let (replicated, single): (Vec<Term>, Vec<Term>) = terms.iter().partition(|term| term.series.len() > 1);
        let rounds = RoundIndex::of(&replicated);
        let spread = match replicated.is_empty() {
            true => Spread { variance: 0.0, freedom: 1.0 },
            false => Spread { variance: variance(&replicated, &rounds), freedom: freedom(&replicated, &rounds) },
        };
        let of_singles = single.iter().map(|term| Some(term.weight * term.weight * pooled?)).sum::<Option<f64>>();
        Some(match of_singles {
            Some(variance) => Self { mean, spread: Some(spread) }.widened(variance.sqrt()),
            None => Self { mean, spread: None },
        })
    }

    /// The geometric mean with its 95% interval.
    pub fn estimate<Quantity: From<f64>>(&self) -> Estimate<Quantity> {
        self.estimate_among(1)
    }

    /// The same with an interval so wide that `comparisons` such intervals all hold in 95% of runs (Bonferroni).
    pub fn estimate_among<Quantity: From<f64>>(&self, comparisons: usize) -> Estimate<Quantity> {
        let interval = self.spread.map(|spread| {
            let reach = student(ALPHA / comparisons.max(1) as f64, spread.freedom) * spread.variance.sqrt();
            ((self.mean - reach).exp().into(), (self.mean + reach).exp().into())
        });
        Estimate { value: self.mean.exp().into(), interval }
    }
}

fn average(series: &Series) -> f64 {
    series.iter().map(|it| it.log.0).sum::<f64>() / series.len() as f64
}

fn variance_between_rounds(series: &Series) -> f64 {
    let mean = average(series);
    series.iter().map(|it| (it.log.0 - mean).powi(2)).sum::<f64>() / (series.len() as f64 - 1.0)
}

/// The mean variance between rounds of those `tests` that have several, if there are enough to take it as known.
pub(crate) fn pooled_variance<'a>(tests: impl IntoIterator<Item = &'a Series>) -> Option<f64> {
    const LEAST_TESTS: usize = 8;
    let variances: Vec<f64> =
        tests.into_iter().filter(|series| series.len() > 1).map(variance_between_rounds).collect();
    (variances.len() >= LEAST_TESTS).then(|| variances.iter().sum::<f64>() / variances.len() as f64)
}

/// One test's part in a weighted sum.
#[derive(Clone, Copy)]
struct Term<'a> {
    weight: f64,
    series: &'a Series,
}

/// The tests that have any round, with equal weights that add up to `total`.
fn weighted<'a>(tests: impl IntoIterator<Item = &'a Series>, total: f64) -> Vec<Term<'a>> {
    let tests: Vec<_> = tests.into_iter().filter(|series| !series.is_empty()).collect();
    tests.iter().map(|&series| Term { weight: total / tests.len() as f64, series }).collect()
}

/// The rounds that any of some tests has, in order, so that each has a place in a vector or a matrix.
struct RoundIndex(Vec<u32>);

impl RoundIndex {
    fn of(terms: &[Term]) -> Self {
        let mut rounds: Vec<u32> = terms.iter().flat_map(|term| term.series).map(|it| it.round).collect();
        rounds.sort_unstable();
        rounds.dedup();
        Self(rounds)
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    fn place(&self, round: u32) -> usize {
        self.0.partition_point(|&other| other < round)
    }
}

/// The variance of the weighted sum. All tests of a round share its processes, so their residuals are added up
/// before they are squared. For a single test this is the usual s² / n.
fn variance(terms: &[Term], rounds: &RoundIndex) -> f64 {
    let mut residuals = vec![0.0; rounds.count()];
    for &Term { weight, series } in terms {
        let (n, mean) = (series.len() as f64, average(series));
        let scale = weight / (n * (n - 1.0)).sqrt();
        for &RoundLog { round, log } in series {
            residuals[rounds.place(round)] += scale * (log.0 - mean);
        }
    }
    residuals.iter().map(|residual| residual * residual).sum()
}

/// The degrees of freedom of [`variance`]: the rounds less one when every test is in every round, and fewer when
/// tests skip rounds.
///
/// That variance is a sum of squares of the rounds' residuals. With C their covariance, it has the mean tr(C) and the
/// variance 2 tr(C²). The scaled chi-square with the same two moments has tr(C)² / tr(C²) degrees of freedom:
/// Satterthwaite (1946), "An approximate distribution of estimates of variance components".
fn freedom(terms: &[Term], rounds: &RoundIndex) -> f64 {
    let size = rounds.count();
    if terms.iter().all(|term| term.series.len() == size) {
        return size as f64 - 1.0;
    }
    let covariance = residual_covariance(terms, rounds);
    let trace: f64 = (0..size).map(|place| covariance[place][place]).sum();
    // C is symmetric, so tr(C²) is the sum of its squared entries.
    let trace_of_square: f64 = covariance.iter().flatten().map(|entry| entry * entry).sum();
    trace * trace / trace_of_square
}

/// The covariance of the rounds' residuals, if tests are independent. A test of n rounds with the variance σ² adds
/// σ² (I − 1/n) among its own rounds, times the square of its scale in [`variance`].
fn residual_covariance(terms: &[Term], rounds: &RoundIndex) -> Vec<Vec<f64>> {
    let noise = noise_by_round_count(terms, rounds.count());
    let mut covariance = vec![vec![0.0; rounds.count()]; rounds.count()];
    for &Term { weight, series } in terms {
        let n = series.len() as f64;
        let share = noise[series.len()] * weight * weight / (n * (n - 1.0));
        let places: Vec<usize> = series.iter().map(|it| rounds.place(it.round)).collect();
        for &row in &places {
            covariance[row][row] += share;
            for &column in &places {
                covariance[row][column] -= share / n;
            }
        }
    }
    covariance
}

/// For each number of rounds, the mean variance of the tests that have that many. A test's own two or three rounds
/// say too little of its variance, and tests with as many rounds are about as long, and so about as noisy.
fn noise_by_round_count(terms: &[Term], most_rounds: usize) -> Vec<f64> {
    /// Keeps the degrees of freedom defined where there is no noise at all.
    const LEAST_NOISE: f64 = 1e-18;
    let mut sums = vec![0.0; most_rounds + 1];
    let mut tests = vec![0.0; most_rounds + 1];
    for &Term { series, .. } in terms {
        sums[series.len()] += variance_between_rounds(series);
        tests[series.len()] += 1.0;
    }
    sums.iter().zip(&tests).map(|(sum, tests): (&f64, &f64)| (sum / tests).max(LEAST_NOISE)).collect()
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

/// The median, which for an even number of values is halfway between the middle two.
pub fn median<Quantity: From<f64> + Into<f64>>(values: impl IntoIterator<Item = Quantity>) -> Option<Quantity> {
    let mut values: Vec<f64> = values.into_iter().map(Into::into).collect();
    values.sort_unstable_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper).into())
}

/// The least of `values` that `percent` of them do not exceed (the nearest-rank percentile).
pub fn percentile<Value: Copy + Ord>(values: impl IntoIterator<Item = Value>, percent: usize) -> Option<Value> {
    let mut values: Vec<Value> = values.into_iter().collect();
    values.sort_unstable();
    values.get((percent * values.len()).div_ceil(100).saturating_sub(1)).copied()
}
