//! Medians, and means of logarithms with their intervals, with rounds as the unit of replication.

mod prior;
mod spread;
mod trimming;

use std::cell::RefCell;
use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::quantity::{Estimate, Log};
pub(crate) use prior::Prior;
use spread::{Spread, Term, average, weighted};
pub(crate) use spread::{pooled_variance, variance_between_rounds};
use trimming::{Outliers, Trimmed};

/// The chance that an interval misses.
const ALPHA: f64 = 0.05;
/// With fewer rounds, a lone test's outliers count in its spread. They may be the second of its two speeds, and two cells
/// would too often show one speed each.
const LEAST_ROUNDS_TO_CLIP: usize = 8;

/// What one round found for one test, as a logarithm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundLog {
    pub round: u32,
    pub log: Log,
    /// Whether the round was only measured because the test's interval was too wide without it.
    pub is_made_up: bool,
}

impl RoundLog {
    pub fn new(round: u32, log: Log) -> Self {
        Self { round, log, is_made_up: false }
    }
}

/// One test's logarithm in each round that measured it, in the order of rounds.
pub(crate) type Series = [RoundLog];

/// An [`Estimate`] on the log scale, where variances add.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogMean {
    mean: f64,
    spread: Option<Spread>,
}

/// How rounds are averaged. By default that is their plain mean.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Averaging {
    /// A test with a single round is taken to have this variance. Without it, there is no interval.
    pub pooled_variance: Option<f64>,
    /// The share of each test's rounds that is left out at each end.
    pub trimmed_share: f64,
}

impl Averaging {
    /// The mean over `tests` of each one's mean over its rounds. Tests with no round are left out.
    pub fn mean<'a>(self, tests: impl IntoIterator<Item = &'a Series>) -> Option<LogMean> {
        self.of_sides([(1.0, Vec::from_iter(tests))])
    }

    /// `head` minus `base`, where a round of both saw the same noise, which therefore cancels.
    pub fn paired<'a>(
        self,
        base: impl IntoIterator<Item = &'a Series>,
        head: impl IntoIterator<Item = &'a Series>,
    ) -> Option<LogMean> {
        self.of_sides([(-1.0, Vec::from_iter(base)), (1.0, Vec::from_iter(head))])
    }

    /// The sum of the means of `sides`, each of which has a sign and some tests.
    ///
    /// Rounds are made up only where the planned ones disagree, which leaves the tests whose rounds agree by chance. Those
    /// would make a mean of several tests look more certain than it is, so its spread is that of the planned rounds.
    fn of_sides<const SIDES: usize>(self, sides: [(f64, Vec<&Series>); SIDES]) -> Option<LogMean> {
        let of_all = self.sum(&sides.each_ref().map(|(sign, tests)| (*sign, self.trimmed(tests.iter().copied()))))?;
        let has_made_up =
            |tests: &[&Series]| tests.len() > 1 && tests.iter().copied().flatten().any(|it| it.is_made_up);
        if !sides.iter().any(|(_, tests)| has_made_up(tests)) {
            return Some(of_all);
        }
        let planned = sides.map(|(sign, tests)| {
            let tests: Vec<Vec<RoundLog>> = tests.into_iter().map(planned_rounds).collect();
            (sign, self.trimmed(tests.iter().map(Vec::as_slice)))
        });
        Some(LogMean { spread: self.sum(&planned)?.spread, ..of_all })
    }

    fn trimmed<'a>(self, tests: impl IntoIterator<Item = &'a Series>) -> Vec<Trimmed> {
        let tests: Vec<&Series> = tests.into_iter().filter(|series| !series.is_empty()).collect();
        let is_lone_and_short = matches!(tests[..], [only] if only.len() < LEAST_ROUNDS_TO_CLIP);
        let outliers = if is_lone_and_short { Outliers::Kept } else { Outliers::Clipped };
        tests.iter().map(|series| Trimmed::new(series, self.trimmed_share, outliers)).collect()
    }

    /// The same for tests that have been trimmed.
    fn sum(self, sides: &[(f64, Vec<Trimmed>)]) -> Option<LogMean> {
        let terms: Vec<Term> =
            sides.iter().flat_map(|(sign, tests)| weighted(tests.iter().map(|it| &it.series[..]), *sign)).collect();
        if terms.is_empty() {
            return None;
        }
        let mean = terms.iter().map(|term| term.weight * average(term.series)).sum();
        let shares_of_freedom = sides.iter().flat_map(|(_, tests)| tests).map(|it| it.share_of_freedom);
        let share_of_freedom = shares_of_freedom.sum::<f64>() / terms.len() as f64;
        let (replicated, single): (Vec<Term>, Vec<Term>) = terms.iter().partition(|term| term.series.len() > 1);
        let spread = Spread::of(&replicated);
        let spread = Spread { freedom: share_of_freedom * spread.freedom, ..spread };
        let of_single = |term: &Term| Some(term.weight * term.weight * self.pooled_variance?);
        Some(match single.iter().map(of_single).sum::<Option<f64>>() {
            Some(variance) => LogMean { mean, spread: Some(spread) }.widened(variance.sqrt()),
            None => LogMean { mean, spread: None },
        })
    }
}

/// A test's planned rounds, or all of them if the planned ones are too few to show a spread.
fn planned_rounds(series: &Series) -> Vec<RoundLog> {
    let planned: Vec<RoundLog> = series.iter().copied().filter(|it| !it.is_made_up).collect();
    if planned.len() < 2 { series.to_vec() } else { planned }
}

impl LogMean {
    /// The plain mean over `tests` of each one's mean over its rounds.
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a Series>) -> Option<Self> {
        Averaging::default().mean(tests)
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

    /// The geometric mean with its 95% interval.
    pub fn estimate<Quantity: From<f64>>(&self) -> Estimate<Quantity> {
        self.estimate_among(1)
    }

    /// The same with an interval so wide that `comparisons` such intervals all hold in 95% of runs (Bonferroni).
    pub fn estimate_among<Quantity: From<f64>>(&self, comparisons: usize) -> Estimate<Quantity> {
        self.estimate_at_look(None, comparisons)
    }

    /// The same for the `look` of this number, if a gate looks at the samples again and again until it is decided.
    ///
    /// Each look is another chance to miss. So the first gets three fifths of that chance, and later ones get less and
    /// less of the rest: the intervals of all looks then hold together, wherever the gate stops. This is the spending
    /// of Lan and DeMets (1983), "Discrete sequential boundaries for clinical trials", bounded by Bonferroni's rule.
    pub fn estimate_at_look<Quantity: From<f64>>(&self, look: Option<usize>, comparisons: usize) -> Estimate<Quantity> {
        const SHARE_OF_FIRST_LOOK: f64 = 0.6;
        let share = match look {
            None => 1.0,
            Some(1) => SHARE_OF_FIRST_LOOK,
            Some(look) => (1.0 - SHARE_OF_FIRST_LOOK) / (look * (look - 1)) as f64,
        };
        let interval = self.spread.map(|spread| {
            let reach = student(share * ALPHA / comparisons.max(1) as f64, spread.freedom) * spread.variance.sqrt();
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
