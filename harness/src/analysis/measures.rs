//! A cell's figure for any measure, in that measure's own unit.

use std::collections::BTreeMap;

use super::core_state::CoreState;
use super::round_values::median_by_round;
use super::test_result::TestResult;
use crate::measure::{Measure, Summary};
use crate::probe::IdleValue;
use crate::quantity::{Amount, Estimate, Log, Ratio};
use crate::run::{Count, ModuleSample, Parameters, Sample};
use crate::stats::{LogMean, RoundLog, median};
use crate::words::{distinct, group_by};

/// A first call is *heavy* if it executes over this many times the instructions of a warm one. Setting up an allocator or
/// a table has been seen to take a sound library up to 9 times.
const HEAVY_FIRST_CALL: Ratio = Ratio(20.0);

/// A round of cold starts that gives under this share of their figure is mostly noise.
const LEAST_SHARE_OF_FIGURE: f64 = 0.1;

/// What the samples of one measure come to, for one test or one module.
#[derive(Clone, Debug)]
pub(crate) struct MeasureResult {
    pub(super) measure: Measure,
    /// The figure, summed up as [`Measure::summary`] says.
    pub value: Amount,
    /// The median of each round. The interval comes from these.
    pub(super) rounds: Vec<RoundLog>,
    /// The lowest and the highest amount of an iteration, if the measure is exact.
    pub(super) range: Option<(Amount, Amount)>,
    /// Which samples it comes from, if the probe was read for them.
    pub core: Option<CoreState>,
    /// If it comes from the quiet samples, the median of all samples in each round.
    pub(super) rounds_of_all: Option<Vec<RoundLog>>,
    /// The standard deviation that is added to its interval, for what lasts through a run.
    allowance: f64,
}

impl MeasureResult {
    /// Sums up samples, each of which is an amount and perhaps its round.
    fn new(measure: Measure, samples: impl IntoIterator<Item = (Option<u32>, Amount)>) -> Option<Self> {
        let samples: Vec<_> = samples.into_iter().collect();
        let amounts = samples.iter().map(|&(_, amount)| amount);
        let value = if measure.summary() == Summary::Median { median(amounts) } else { amounts.max() }?;
        let mut in_rounds: Vec<_> = samples.iter().filter_map(|&(round, amount)| Some((round?, amount))).collect();
        in_rounds.sort_unstable();
        let mut rounds = median_by_round(&in_rounds, Amount::ln);
        // A warm-up can take no time at all, and zero has no logarithm.
        rounds.retain(|round| round.log.0.is_finite());
        let range = (measure.summary() == Summary::Exact).then_some((value, value));
        Some(Self { rounds, range, ..Self::plain(measure, value) })
    }

    /// A figure of which nothing else is known.
    fn plain(measure: Measure, value: Amount) -> Self {
        Self { measure, value, rounds: Vec::new(), range: None, core: None, rounds_of_all: None, allowance: 0.0 }
    }

    /// Sums up the samples of cold starts: the quiet ones if half of the rounds have any, and else all.
    fn of_cold_starts(
        measure: Measure,
        samples: &[&&ModuleSample],
        idle_values: &[IdleValue],
        parameters: &Parameters,
    ) -> Option<Self> {
        let of = |samples: Vec<&&&ModuleSample>| Self::mean_of_starts(measure, &samples);
        let (all, rounds) = (of(samples.iter().collect()), distinct(samples.iter().map(|it| it.round)).len());
        let quiet = of(parameters.quiet(samples, |it| &it.sample, idle_values));
        let (state, result) = match quiet.filter(|it| it.rounds.len() >= rounds.div_ceil(2).max(2)) {
            Some(quiet) => {
                (CoreState::Quiet, Self { rounds_of_all: Some(all.map(|it| it.rounds).unwrap_or_default()), ..quiet })
            }
            None => (CoreState::Shared, all?),
        };
        Some(Self { core: Some(state), allowance: state.time_allowance(parameters), ..result })
    }

    /// The geometric mean over the rounds of each round's mean. A JIT's start has two speeds, by whether its compiler's thread
    /// gets the core before the first call ends, and a median would flip between those.
    ///
    /// Most samples are what is left once the time of an empty module is subtracted. There is no figure if noise leaves next to
    /// nothing of that in some round, because the other rounds would then be those that noise made too long.
    fn mean_of_starts(measure: Measure, samples: &[&&&ModuleSample]) -> Option<Self> {
        let mean_in = |(round, starts): (Option<u32>, Vec<&&&&ModuleSample>)| {
            let mean = starts.iter().map(|it| it.sample.total.0).sum::<f64>() / starts.len() as f64;
            Some(RoundLog::new(round?, Amount(mean).ln())).filter(|_| mean > 0.0)
        };
        let mut rounds: Vec<_> = group_by(samples, |it| it.round).into_iter().map(mean_in).collect::<Option<_>>()?;
        rounds.sort_by_key(|it| it.round);
        let mean_log = rounds.iter().map(|it| it.log.0).sum::<f64>() / rounds.len() as f64;
        let is_sound = rounds.iter().map(|it| it.log).min()?.0 > mean_log + LEAST_SHARE_OF_FIGURE.ln();
        is_sound.then(|| Self { rounds, ..Self::plain(measure, Amount(mean_log.exp())) })
    }

    /// The mean of exact samples over all of their iterations.
    fn mean_of_calls(measure: Measure, samples: &[&Sample]) -> Option<Self> {
        let each = samples.iter().map(|sample| sample.per_iteration());
        let range = each.clone().min().zip(each.max())?;
        let (total, iterations) = (samples.iter().map(|it| it.total.0), samples.iter().map(|it| it.iterations));
        let value = Amount(total.sum::<f64>() / iterations.sum::<u64>() as f64);
        Some(Self { range: Some(range), ..Self::plain(measure, value) })
    }

    /// The figure that a change from or to `other` rests on. Quiet samples are only compared with quiet ones.
    pub fn value_beside(&self, other: Option<&Self>) -> Amount {
        let of_all = self.rounds_of_all.as_ref().filter(|_| other.is_some_and(|other| other.core != self.core));
        of_all.and_then(|rounds| LogMean::of([&rounds[..]])).map_or(self.value, |mean| mean.estimate().value)
    }

    /// The figure with its interval. That of an exact figure is its range.
    pub fn estimate(&self) -> Estimate<Amount> {
        let interval = self.range.or_else(|| {
            LogMean::of([&self.rounds[..]])?.widened(self.allowance).estimate().around(self.value).interval
        });
        Estimate { value: self.value, interval }
    }

    /// Whether it is exact, and its iterations differ.
    pub fn varies(&self) -> bool {
        self.range.is_some_and(|(lowest, highest)| lowest != highest)
    }

    /// The geometric mean of several tests' results, if there are any.
    pub fn mean_of(results: &[Self]) -> Option<Self> {
        let [first, others @ ..] = results else { return None };
        if others.is_empty() {
            return Some(first.clone());
        }
        let logs = results.iter().map(|result| result.value.ln().0).filter(|log| log.is_finite());
        let value =
            Some(Amount((logs.clone().sum::<f64>() / logs.count() as f64).exp())).filter(|it| it.0.is_finite())?;
        // Each test's rounds are taken relative to its own figure, so that a round need not have every test.
        let relative = results
            .iter()
            .filter(|it| it.value.0 > 0.0)
            .flat_map(|result| result.rounds.iter().map(|it| (it.round, (it.log - result.value.ln()).0)));
        let mean_in = |(round, logs): (u32, Vec<(u32, f64)>)| {
            RoundLog::new(round, Log(value.ln().0 + logs.iter().map(|(_, log)| log).sum::<f64>() / logs.len() as f64))
        };
        let mut rounds: Vec<RoundLog> = group_by(relative, |&(round, _)| round).into_iter().map(mean_in).collect();
        rounds.sort_by_key(|it| it.round);
        Some(Self { rounds, range: first.range.map(|_| (value, value)), ..Self::plain(first.measure, value) })
    }
}

/// For each measure among one cell's samples of its whole module, its result if the samples give one.
pub(super) fn of_module(
    samples: &[&ModuleSample],
    idle_values: &[IdleValue],
    parameters: &Parameters,
) -> BTreeMap<Measure, Option<MeasureResult>> {
    let result = |(measure, samples): (Measure, Vec<&&ModuleSample>)| {
        let result = match measure.is_of_cold_start() && samples[0].round.is_some() {
            true => MeasureResult::of_cold_starts(measure, &samples, idle_values, parameters),
            false => MeasureResult::new(measure, samples.iter().map(|it| (it.round, it.sample.total))),
        };
        (measure, result)
    };
    group_by(samples, |it| it.sample.measure).into_iter().map(result).collect()
}

/// The result of each measure among the counts of one test in one cell.
pub(super) fn of_counts(counts: &[&Count]) -> BTreeMap<Measure, MeasureResult> {
    let result = |(measure, samples): (Measure, Vec<&Sample>)| {
        let result = match measure.summary() {
            Summary::MeanOfCalls => MeasureResult::mean_of_calls(measure, &samples),
            _ => MeasureResult::new(measure, samples.iter().map(|sample| (None, sample.total))),
        };
        Some((measure, result?))
    };
    group_by(counts.iter().map(|count| &count.sample), |sample| sample.measure).into_iter().filter_map(result).collect()
}

impl TestResult {
    /// The instructions of its first call and of a warm one, if the first executes far more.
    pub fn heavy_first_call(&self) -> Option<(Amount, Amount)> {
        let [first, warm] = [Measure::FirstInstructions, Measure::Instructions].map(|it| self.counted.get(&it));
        Some((first?.value, warm?.value)).filter(|&(first, warm)| self.counts() && first / warm > HEAVY_FIRST_CALL)
    }

    /// The test's result for a measure that is taken of each test. `timing` is the run's measure of time.
    pub fn of_measure(&self, measure: Measure, timing: Measure) -> Option<MeasureResult> {
        if let Some(counted) = self.counted.get(&measure) {
            return Some(counted.clone());
        }
        if measure == Measure::Warmup {
            return MeasureResult::new(measure, self.warm_ups.iter().map(|&(round, time)| (Some(round), time)));
        }
        // The values are costs, which for a rate must be turned back.
        let values = Some(self.values()).filter(|_| measure == timing)?;
        let as_amount = |cost: &RoundLog| {
            let Log(log) = cost.log;
            RoundLog { log: measure.cost(Amount(log.exp())).ln(), ..*cost }
        };
        let (value, rounds) = (measure.cost(values.cost?), values.times.iter().map(as_amount).collect());
        Some(MeasureResult { rounds, ..MeasureResult::plain(measure, value) })
    }
}
