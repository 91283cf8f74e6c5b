//! The change in time from one cell to another, and the verdict on it.

use std::fmt;

use super::cell_result::CellResult;
use super::core_state::{CoreState, mean_allowance};
use super::test_result::{RoundValues, TestResult};
use crate::measure::{Measure, Unit};
use crate::quantity::{Estimate, Ratio};
use crate::stats::{Averaging, LogMean, Prior, Series};

/// Where the user states no margin, a change within this fraction is no change.
pub(crate) const DEFAULT_MARGIN: f64 = 0.02;

/// What two cells are compared by. It depends on what their runs have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// Their slowdowns within one run. Cells of one group are compared round by round.
    OneRun,
    /// Their slowdowns in two runs that have the same native build.
    Slowdowns,
    /// Their times divided by the yardstick, in two runs that both read the probe on one CPU model.
    TimesInYardsticks,
    /// Their plain times, in two runs that have neither in common.
    Times,
}

impl Basis {
    fn compares_ratios(self) -> bool {
        matches!(self, Self::OneRun | Self::Slowdowns)
    }

    fn series<'a>(self, tests: &[&'a RoundValues]) -> impl Iterator<Item = &'a Series> {
        tests.iter().map(move |values| match self {
            Self::OneRun | Self::Slowdowns => &values.ratios[..],
            Self::TimesInYardsticks => &values.times_in_yardsticks,
            Self::Times => &values.times,
        })
    }
}

/// What a change's interval allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Faster,
    Slower,
    /// The whole interval lies inside the margin.
    Same,
    Unsure,
}

impl Verdict {
    /// `margin` is a fraction: 0.02 is 2%.
    pub fn of(change: Estimate, margin: f64) -> Self {
        if change.is_above(Ratio(1.0 - margin)) && change.is_below(Ratio(1.0 + margin)) {
            Self::Same
        } else if change.is_below(Ratio::ONE) {
            Self::Faster
        } else if change.is_above(Ratio::ONE) {
            Self::Slower
        } else {
            Self::Unsure
        }
    }

    /// The verdict on one of several `comparisons`. Each is another chance for noise to look like a change, so
    /// `Faster` and `Slower` take an interval that allows for their number. `Same` takes the usual one.
    pub fn among(difference: LogMean, comparisons: usize) -> Self {
        Self::of_intervals(difference.estimate(), difference.estimate_among(comparisons))
    }

    /// The same from the `usual` interval and the `wide` one.
    pub fn of_intervals(usual: Estimate, wide: Estimate) -> Self {
        match Self::of(wide, DEFAULT_MARGIN) {
            verdict if verdict.is_change() => verdict,
            _ if Self::of(usual, DEFAULT_MARGIN) == Self::Same => Self::Same,
            _ => Self::Unsure,
        }
    }

    /// Its word for a change in `measure`, such as `larger` for a size.
    pub fn in_words(self, measure: Measure) -> String {
        match (self, measure.unit()) {
            (Self::Faster, Unit::Bytes) => "smaller".to_owned(),
            (Self::Slower, Unit::Bytes) => "larger".to_owned(),
            (Self::Faster, Unit::Count) => "fewer".to_owned(),
            (Self::Slower, Unit::Count) => "more".to_owned(),
            _ => self.to_string(),
        }
    }

    /// Whether it is `Faster` or `Slower`.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl CellResult {
    /// This cell's time over that of `base`, a cell of the same analysis, on the tests that count in both.
    pub fn change_from(&self, base: &Self) -> Option<Estimate> {
        self.change_among(base, 1)
    }

    /// As [`Self::change_from`], with an interval so wide that this many `comparisons` all hold in 95% of runs.
    pub fn change_among(&self, base: &Self, comparisons: usize) -> Option<Estimate> {
        self.difference(base).map(|difference| difference.estimate_among(comparisons))
    }

    /// The logarithm of [`Self::change_from`], before a width is chosen for its interval.
    pub(crate) fn difference(&self, base: &Self) -> Option<LogMean> {
        self.difference_on(base, (0..self.tests.len()).map(|test| (test, test)), Basis::OneRun)
    }

    /// The same on some tests. Each is given as its index in `base` and its index here, which differ between runs.
    pub(crate) fn difference_on(
        &self,
        base: &Self,
        tests: impl IntoIterator<Item = (usize, usize)>,
        basis: Basis,
    ) -> Option<LogMean> {
        if self.is_lost_in_start_up || base.is_lost_in_start_up {
            return None;
        }
        let pairs = tests.into_iter().map(|(in_base, here)| (&base.tests[in_base], &self.tests[here]));
        let pairs: Vec<_> = pairs.filter(|(before, after)| before.counts() && after.counts()).collect();
        let imported: Option<Vec<_>> = pairs.iter().map(|&pair| imported_difference(pair, basis)).collect();
        if let Some(differences) = imported {
            return LogMean::of_independent(&differences);
        }

        let took_turns = basis == Basis::OneRun && self.group.is_some() && self.group == base.group;
        let has_same_runtime = basis == Basis::OneRun && self.cell.runtime == base.cell.runtime;
        // Two quiet cells of one run are compared by the very figures that its tables show, also in the odd test that
        // is quiet in only one of them. But two builds that took turns are far better compared on all samples there.
        let are_quiet = basis == Basis::OneRun && self.core_with(base) == Some(CoreState::Quiet);
        let uses_own_figures = are_quiet && !(has_same_runtime && took_turns);
        let (mut of_base, mut own, mut states) = (Vec::new(), Vec::new(), Vec::new());
        for (before, after) in pairs {
            let state = self.common_state(base, before.core, after.core);
            of_base.push(before.values_for(if uses_own_figures { before.core } else { state }));
            own.push(after.values_for(if uses_own_figures { after.core } else { state }));
            states.push(state);
        }
        // Slowdowns against two baselines say nothing of each other, so then the times themselves are compared.
        let compared = match basis {
            Basis::OneRun if self.has_reference_of(base) => basis,
            Basis::OneRun if self.core.is_some() && base.core.is_some() => Basis::TimesInYardsticks,
            Basis::OneRun => Basis::Times,
            _ => basis,
        };
        let difference = self.mean_difference(base, [&of_base, &own], compared, took_turns)?;
        let basis = if took_turns { basis } else { compared };

        let of_machine = base.variance_of_machine.zip(self.variance_of_machine).map(|(a, b)| a.midpoint(b));
        let allowance = |state: CoreState| match (basis, state) {
            (Basis::TimesInYardsticks | Basis::Times, _) => state.time_allowance(&self.parameters),
            // A neighbour does about the same to two builds or modes of one runtime that took turns beside it.
            _ if has_same_runtime && took_turns => 0.0,
            // So does any other state of the machine that lasts through a run, to two builds in one mode.
            (_, CoreState::Quiet) if has_same_runtime && self.cell.mode == base.cell.mode => 0.0,
            _ => state.slowdown_allowance(&self.parameters, of_machine),
        };
        Some(difference.widened(mean_allowance(states, allowance)).widened(self.layout_allowance(base, own.len())))
    }

    /// The difference between the values of some tests in `base` and here, with the noise that the rounds show.
    fn mean_difference(
        &self,
        base: &Self,
        [of_base, own]: [&[&RoundValues]; 2],
        basis: Basis,
        took_turns: bool,
    ) -> Option<LogMean> {
        let pooled = base.averaging.pooled_variance.zip(self.averaging.pooled_variance).map(|(a, b)| a.midpoint(b));
        let paired =
            || Averaging { pooled_variance: pooled, ..self.averaging }.paired(basis.series(of_base), basis.series(own));
        match (of_base, own) {
            ([before], [after]) if basis.compares_ratios() && took_turns && before.has_rounds_of(after) => {
                // The reference's ratios are all 1, so it has no prior, and the other side's is that of the difference.
                Some(paired()?.moderated(before.prior.into_iter().chain(after.prior).reduce(Prior::of_difference)))
            }
            // The few rounds of one test gain more from their peers' variances than from being paired in part.
            ([before], [after]) if basis.compares_ratios() && before.prior.or(after.prior).is_some() => {
                Some(LogMean::unpaired(before.mean_ratio(base.averaging)?, after.mean_ratio(self.averaging)?))
            }
            _ if took_turns => paired(),
            _ => Some(LogMean::unpaired(
                base.averaging.mean(basis.series(of_base))?,
                self.averaging.mean(basis.series(own))?,
            )),
        }
    }

    /// Which samples this cell is compared with `base` on, if both have a slowdown.
    pub(crate) fn core_with(&self, base: &Self) -> Option<CoreState> {
        self.common_state(base, base.core, self.core).filter(|_| base.slowdown.is_some() && self.slowdown.is_some())
    }

    /// Quiet samples are only compared with quiet samples. Otherwise all samples of both sides are used.
    ///
    /// Two sides whose idle values differ do not agree on what is quiet: they are on different CPU models, or one of
    /// them took a very steady neighbour for an idle core.
    fn common_state(&self, base: &Self, before: Option<CoreState>, after: Option<CoreState>) -> Option<CoreState> {
        let differ = |(own, other): (Ratio, Ratio)| (own / other).ln().0.abs() > self.parameters.same_idle_value;
        let disagree = self.idle_value.zip(base.idle_value).is_some_and(differ);
        if before == after && !disagree { before } else { Some(CoreState::Shared) }
    }
}

/// The difference in one test, if both results are imported.
fn imported_difference((before, after): (&TestResult, &TestResult), basis: Basis) -> Option<LogMean> {
    let (old, new) = before.unpaired_slowdown.zip(after.unpaired_slowdown)?;
    match basis {
        Basis::Slowdowns => Some(LogMean::unpaired(old, new)),
        _ => Some(LogMean::unpaired(before.mean_time()?, after.mean_time()?)),
    }
}
