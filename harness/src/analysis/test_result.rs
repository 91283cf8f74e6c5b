//! The result of one test in one cell.

use std::collections::BTreeMap;

use super::core_state::CoreState;
use super::measures::MeasureResult;
use crate::measure::Measure;
use crate::quantity::Amount;
use crate::run::{Failure, FailureKind};
use crate::stats::{Averaging, LogMean, Prior, RoundLog};

/// A test's median in each round, from either all of its samples or the quiet ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct RoundValues {
    /// The ratios to the reference, which is native or else the fastest cell. Empty if the test does not count.
    pub ratios: Vec<RoundLog>,
    /// What the cell's other tests say of the variance of those ratios, if the test skips rounds.
    pub prior: Option<Prior>,
    /// The times of an iteration.
    pub times: Vec<RoundLog>,
    /// The same times divided by the yardstick. Empty if the probe was not read.
    pub times_in_yardsticks: Vec<RoundLog>,
    /// The time of an iteration: with layouts the trimmed mean of `times`, and otherwise the median of all samples. For a
    /// rate it is the inverse.
    pub cost: Option<Amount>,
}

impl RoundValues {
    /// Gives each of a cell's `tests` the prior of those that have as many rounds.
    pub fn share_variances<'a>(tests: impl IntoIterator<Item = &'a mut Self>) {
        let mut by_rounds: BTreeMap<usize, Vec<&mut Self>> = BTreeMap::new();
        tests.into_iter().for_each(|values| by_rounds.entry(values.ratios.len()).or_default().push(values));
        for peers in by_rounds.into_values() {
            let prior = Prior::of(&peers.iter().map(|values| &values.ratios[..]).collect::<Vec<_>>());
            peers.into_iter().for_each(|values| values.prior = prior);
        }
    }

    /// The mean of this one test's ratios.
    pub fn mean_ratio(&self, averaging: Averaging) -> Option<LogMean> {
        Some(averaging.mean([&self.ratios[..]])?.moderated(self.prior))
    }

    pub(super) fn mark_as_made_up(&mut self, round: u32) {
        let all = [&mut self.ratios, &mut self.times, &mut self.times_in_yardsticks].into_iter().flatten();
        all.filter(|it| it.round == round).for_each(|it| it.is_made_up = true);
    }

    pub fn has_rounds_of(&self, other: &Self) -> bool {
        self.ratios.iter().map(|it| it.round).eq(other.ratios.iter().map(|it| it.round))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TestResult {
    /// From all samples.
    pub all: RoundValues,
    /// From the quiet samples, if there are enough.
    pub quiet: Option<RoundValues>,
    /// Which of `all` and `quiet` stands for the test. It is `Quiet` only if the whole cell is quiet.
    pub core: Option<CoreState>,
    /// The slowdown of an imported test. Its repeats never took turns with the reference's, so their rounds share no
    /// noise, and must not be paired as `ratios` does.
    pub unpaired_slowdown: Option<LogMean>,
    /// How the test failed in this cell.
    pub failure: Option<(FailureKind, String)>,
    /// The failure that cost it one round, if the others gave samples.
    pub lost_round: Option<Failure>,
    /// What counting has shown, by measure.
    pub counted: BTreeMap<Measure, MeasureResult>,
    /// Set if the reference failed this test, which leaves nothing to divide by. It names the reference, and quotes it.
    pub reference_failure: Option<String>,
    /// The time of each warm-up, with its round.
    pub warm_ups: Vec<(u32, Amount)>,
    /// Whether any warm-up reached its limit before the test was steady.
    pub unsettled: bool,
}

impl TestResult {
    /// Whether the test has a slowdown, and so is part of its cell's mean.
    pub fn counts(&self) -> bool {
        !self.all.ratios.is_empty()
    }

    /// Whether a failure, the cell's own or the reference's, keeps the test from counting.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some() || self.reference_failure.is_some()
    }

    /// The mean over its rounds of its time, from all samples.
    pub fn mean_time(&self) -> Option<LogMean> {
        LogMean::of([&self.all.times[..]])
    }

    /// The values that stand for the test.
    pub fn values(&self) -> &RoundValues {
        self.values_for(self.core)
    }

    /// The quiet values if `core` is quiet and there are such, and else those of all samples.
    pub fn values_for(&self, core: Option<CoreState>) -> &RoundValues {
        self.quiet.as_ref().filter(|_| core == Some(CoreState::Quiet)).unwrap_or(&self.all)
    }

    /// A lost round is a failure of the test if no other round gave a time.
    pub(super) fn fail_if_no_round_is_left(&mut self) {
        if let Some(Failure { kind, message, .. }) = self.lost_round.take_if(|_| self.all.cost.is_none()) {
            self.failure.get_or_insert((kind, message));
        }
    }

    /// Keeps `quiet` if it has two rounds, which is the least that shows a spread. A test of one round needs only that.
    pub(super) fn set_quiet(&mut self, quiet: Option<RoundValues>) {
        let least_rounds = self.all.ratios.len().clamp(1, 2);
        self.quiet = quiet.filter(|values| values.ratios.len() >= least_rounds);
    }
}
