//! A cell's figure for any measure, in that measure's own unit, and the ratio of two such figures.

use std::collections::BTreeMap;

use super::round_values::median_by_round;
use super::test_result::TestResult;
use crate::measure::{Measure, Summary, Unit};
use crate::quantity::{Amount, Estimate, Log, Ratio};
use crate::run::{Count, ModuleSample, Parameters, Sample};
use crate::stats::{LogMean, RoundLog, median};
use crate::words::group_by;

/// A first call is *heavy* if it executes over this many times the instructions of a warm one. Setting up an allocator or
/// a table has been seen to take a sound library up to 9 times.
const HEAVY_FIRST_CALL: Ratio = Ratio(20.0);

/// What the samples of one measure come to, for one test or one module.
#[derive(Clone, Debug)]
pub(crate) struct MeasureResult {
    measure: Measure,
    /// The figure, summed up as [`Measure::summary`] says.
    pub value: Amount,
    /// The median of each round. The interval comes from these.
    rounds: Vec<RoundLog>,
    /// The lowest and the highest amount of an iteration, if the measure is exact.
    range: Option<(Amount, Amount)>,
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
        Some(Self { measure, value, rounds, range: (measure.summary() == Summary::Exact).then_some((value, value)) })
    }

    /// The mean of exact samples over all of their iterations.
    fn mean_of_calls(measure: Measure, samples: &[&Sample]) -> Option<Self> {
        let each = samples.iter().map(|sample| sample.per_iteration());
        let range = each.clone().min().zip(each.max())?;
        let (total, iterations) = (samples.iter().map(|it| it.total.0), samples.iter().map(|it| it.iterations));
        let value = Amount(total.sum::<f64>() / iterations.sum::<u64>() as f64);
        Some(Self { measure, value, rounds: Vec::new(), range: Some(range) })
    }

    /// The figure with an interval for the noise between this run's rounds. That of an exact figure is its range.
    pub fn estimate(&self) -> Estimate<Amount> {
        let interval = self.range.or_else(|| self.mean()?.estimate().around(self.value).interval);
        Estimate { value: self.value, interval }
    }

    /// Whether it is exact, and its iterations differ.
    pub fn varies(&self) -> bool {
        self.range.is_some_and(|(lowest, highest)| lowest != highest)
    }

    /// This figure over that of `base`, with an interval that holds among this many `comparisons`.
    /// `between_runs` has the parameters to allow by, if the two figures are from different runs.
    pub fn change_from(&self, base: &Self, comparisons: usize, between_runs: Option<&Parameters>) -> Option<Estimate> {
        let value = Some(self.value / base.value).filter(|ratio| ratio.0.is_normal())?;
        if self.range.is_some() {
            return Some(Estimate { value, interval: Some((value, value)) });
        }
        // No probe says what state the core was in for these times, so it may have been shared in either run.
        let of_times = between_runs.filter(|_| self.measure.unit() == Unit::Nanoseconds);
        let allowance = of_times.map_or(0.0, |parameters| parameters.time_allowance.shared);
        let difference =
            base.mean().zip(self.mean()).map(|(base, own)| LogMean::unpaired(base, own).widened(allowance));
        Some(difference.map_or(Estimate { value, interval: None }, |it| it.estimate_among(comparisons).around(value)))
    }

    /// The geometric mean of several tests' results, if there are any.
    pub fn mean_of(results: &[Self]) -> Option<Estimate<Amount>> {
        let logs = results.iter().map(|result| result.value.ln().0).filter(|log| log.is_finite());
        let value = Amount((logs.clone().sum::<f64>() / logs.count() as f64).exp());
        if results.first()?.range.is_some() {
            let value = if let [only] = results { only.value } else { value };
            return Some(Estimate { value, interval: Some((value, value)) }).filter(|_| value.0.is_finite());
        }
        let mean = LogMean::of(results.iter().map(|result| &result.rounds[..]))?;
        Some(mean.estimate().around(value))
    }

    fn mean(&self) -> Option<LogMean> {
        LogMean::of([&self.rounds[..]])
    }
}

/// The result of each measure among one cell's samples of its whole module.
pub(super) fn of_module(samples: &[&ModuleSample]) -> BTreeMap<Measure, MeasureResult> {
    let result = |(measure, samples): (Measure, Vec<&&ModuleSample>)| {
        Some((measure, MeasureResult::new(measure, samples.iter().map(|it| (it.round, it.sample.total)))?))
    };
    group_by(samples, |it| it.sample.measure).into_iter().filter_map(result).collect()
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
        let (value, rounds) = (measure.cost(values.median_cost?), values.times.iter().map(as_amount).collect());
        Some(MeasureResult { measure, value, rounds, range: None })
    }
}
