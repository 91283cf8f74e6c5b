//! Medians, and means of logarithms with their intervals, with rounds as the unit of replication.

mod prior;
mod spread;

use std::cell::RefCell;
use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::quantity::{Estimate, Log};
pub(crate) use prior::Prior;
pub(crate) use spread::pooled_variance;
use spread::{Spread, Term, average, weighted};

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

    /// The mean of a single test, with what its peers say of its variance, if they say anything.
    pub fn moderated(self, prior: Option<Prior>) -> Self {
        Self { spread: self.spread.map(|own| prior.map_or(own, |prior| prior.moderate(own))), ..self }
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
        let spread = Spread::of(&replicated);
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
