//! One cell's result: its status, and its slowdown on any set of tests.

use std::collections::BTreeMap;

use super::core_state::{CoreState, mean_allowance};
use super::layouts::LayoutLuck;
use super::measures::{self, MeasureResult};
use super::reason::Reason;
use super::round_values::MeasuredCell;
use super::test_result::{RoundValues, TestResult};
use crate::measure::Measure;
use crate::quantity::{Amount, Estimate, Ratio};
use crate::run::{Cell, Manifest, Method, ModuleSample, Parameters, Role, Status, Test, TimeSource};
use crate::stats::{Averaging, LogMean, pooled_variance};
use crate::warning::Warning;

/// What a run found out about one cell.
#[derive(Clone, Debug)]
pub struct CellResult {
    /// The cell, as the manifest describes it.
    pub cell: Cell,
    /// Whether all, some or none of its tests count.
    pub status: Status,
    /// The geometric mean over the tests that count in this cell.
    pub slowdown: Option<Estimate>,
    /// Why the status is not `ok`.
    pub reason: Option<Reason>,
    /// In the order of the analysis's tests.
    pub(crate) tests: Vec<TestResult>,
    /// The results of the measures that belong to no one test.
    pub(crate) of_module: BTreeMap<Measure, MeasureResult>,
    /// Those of which it has samples, though they give no figure.
    pub(super) lost_measures: Vec<Measure>,
    /// Whether a cold start crashed or gave a wrong result. It then has no figure from the others.
    pub(crate) has_failed_cold: bool,
    /// Which samples its slowdown comes from. `None` if the probe was not read.
    pub(crate) core: Option<CoreState>,
    /// If another variant has the very same module, only that one is measured. This is its name.
    pub(crate) twin: Option<String>,
    /// Whether the other cells are divided by this one.
    pub(crate) is_reference: bool,
    /// The cell that it is divided by, if each release has its own.
    pub(crate) baseline: Option<Cell>,
    /// Whether it is a command that spends so little of its time on its work, here or in the reference, that it has
    /// times and no slowdown.
    pub(crate) is_lost_in_start_up: bool,
    /// The lowest idle value that its groups knew.
    pub(super) idle_value: Option<Ratio>,
    pub(super) averaging: Averaging,
    /// How much a test varies between rounds for other reasons than its layout.
    pub(super) variance_of_machine: Option<f64>,
    /// The last round that measured it. The parts of a merged run can have different numbers.
    pub(super) rounds: u32,
    /// How many layouts it was measured in, if it has any, and their seed.
    pub(crate) layouts: Option<u32>,
    pub(super) layout_seed: Option<u64>,
    /// What its rounds do not show, because it has fewer layouts than rounds. A slowdown has the reference's too.
    pub(super) layout_luck: LayoutLuck,
    pub(super) layout_luck_of_reference: LayoutLuck,
    /// The group that measured it, if that was a single one. Cells of one group share the noise of each round.
    pub(super) group: Option<u32>,
    /// Those of its run.
    pub(super) parameters: Parameters,
}

impl CellResult {
    /// The result of `cell`, from what was `measured` of it or of its twin. It has no slowdown yet.
    pub(super) fn new(
        cell: &Cell,
        measured: &MeasuredCell,
        reference: Option<&MeasuredCell>,
        module_samples: &[&ModuleSample],
        tests: &[Test],
        manifest: &Manifest,
    ) -> Self {
        let is_reference = reference.is_some_and(|reference| reference.cell.id == measured.cell.id);
        let problem = cell.problem.as_ref().or(measured.cell.problem.as_ref());
        let mut results = match problem {
            Some(_) => vec![TestResult::default(); tests.len()],
            None => with_reference_failures(&measured.tests, reference.filter(|_| !is_reference)),
        };
        let missing = || Some(Reason::of_missing_tests(tests, &results, manifest.finished));
        let (status, reason) = match (problem, results.iter().filter(|result| result.counts()).count()) {
            (Some(problem), _) => (problem.status, Some(Reason { clauses: vec![problem.reason.clone()] })),
            (None, 0) => (Status::Failed, missing()),
            (None, counted) if counted < tests.len() => (Status::Partial, missing()),
            (None, _) => (Status::Ok, None),
        };

        let core = core_state(&results, tests, &manifest.parameters);
        if core == Some(CoreState::Quiet) {
            results.iter_mut().filter(|result| result.quiet.is_some()).for_each(|result| result.core = core);
        }
        RoundValues::share_variances(results.iter_mut().map(|result| &mut result.all));
        RoundValues::share_variances(results.iter_mut().filter_map(|result| result.quiet.as_mut()));
        // A test with one round borrows the pooled variance, but only where that is to be expected: the plan gives some
        // test one round, or the probe was read and only one may be quiet. Elsewhere rounds were lost, and there is no
        // interval.
        let plans_single_rounds =
            manifest.plan.method != Method::Imported && tests.iter().any(|test| test.rounds.len() == 1);
        let pooled = pooled_variance(results.iter().map(|result| &result.values().ratios[..]))
            .filter(|_| plans_single_rounds || core.is_some());
        let rounds = results.iter().filter_map(|it| Some(it.all.times.last()?.round)).max().unwrap_or(0);
        let is_its_failure =
            |it: &Warning| matches!(it, Warning::ColdStartFailed { cell, .. } if *cell == measured.cell.id);
        let has_failed_cold = manifest.warnings.iter().any(is_its_failure);
        let mut of_module = measures::of_module(module_samples, &measured.idle_values, &manifest.parameters);
        of_module.retain(|measure, _| !(has_failed_cold && measure.is_of_cold_start()));
        let trimmed_share = manifest.trimmed_share().unwrap_or(0.0);

        Self {
            cell: cell.clone(),
            status,
            slowdown: None,
            reason,
            tests: results,
            has_failed_cold,
            lost_measures: of_module
                .iter()
                .filter(|(_, result)| result.is_none())
                .map(|(&measure, _)| measure)
                .collect(),
            of_module: of_module.into_iter().filter_map(|(measure, result)| Some((measure, result?))).collect(),
            core,
            twin: (measured.cell.id != cell.id).then(|| measured.cell.variant.clone()),
            is_reference,
            baseline: reference.filter(|_| manifest.suite.is_javascript).map(|it| it.cell.clone()),
            is_lost_in_start_up: false,
            idle_value: measured.idle_values.iter().map(|it| it.ratio).min(),
            averaging: Averaging { pooled_variance: pooled, trimmed_share },
            variance_of_machine: pooled,
            rounds,
            layouts: measured.cell.layouts.map(|most| most.min(rounds)).filter(|&count| count > 0),
            layout_seed: manifest.plan.layouts.map(|it| it.seed),
            layout_luck: LayoutLuck::default(),
            layout_luck_of_reference: LayoutLuck::default(),
            group: measured.groups.first().copied().filter(|_| measured.groups.len() == 1),
            parameters: manifest.parameters.clone(),
        }
    }

    /// The share of a command's time that is in its `_start`, where the whole process is what is timed.
    pub(super) fn run_share(&self, manifest: &Manifest) -> Option<Ratio> {
        let (load, run) = (self.of_module.get(&Measure::Load)?.value, self.of_module.get(&Measure::Run)?.value);
        (manifest.timing.source == TimeSource::Clock && self.is_measured()).then(|| run / Amount(load.0 + run.0))
    }

    /// Takes the slowdown from each of `cells` whose work is lost in its start-up, and from all if the reference's is.
    pub(super) fn drop_slowdowns_of_start_ups(cells: &mut [Self], manifest: &Manifest) {
        let least = manifest.parameters.least_run_share.map(Ratio);
        let is_lost = |cell: &Self| cell.run_share(manifest).zip(least).is_some_and(|(share, least)| share < least);
        let reference_is_lost = cells.iter().any(|cell| cell.is_reference && is_lost(cell));
        for cell in cells.iter_mut().filter(|cell| cell.is_measured() && (reference_is_lost || is_lost(cell))) {
            (cell.is_lost_in_start_up, cell.slowdown) = (true, None);
        }
    }

    /// The slowdown on those of `tests` that count.
    pub(crate) fn slowdown_on(&self, tests: impl IntoIterator<Item = usize>) -> Option<Estimate> {
        if self.is_lost_in_start_up {
            return None;
        }
        let results: Vec<&TestResult> = tests.into_iter().map(|test| &self.tests[test]).collect();
        let imported: Vec<LogMean> = results.iter().filter_map(|result| result.unpaired_slowdown).collect();
        let slowdown = LogMean::of_independent(&imported).or_else(|| self.paired_slowdown(&results))?.estimate();
        // The reference's slowdown is 1 by definition, so it has no interval.
        Some(Estimate { interval: slowdown.interval.filter(|_| !self.is_reference), ..slowdown })
    }

    /// The mean of the tests' ratios, with an interval that allows for what changes between runs.
    fn paired_slowdown(&self, results: &[&TestResult]) -> Option<LogMean> {
        let mean = match results {
            [only] => only.values().mean_ratio(self.averaging)?,
            _ => self.averaging.mean(results.iter().map(|result| &result.values().ratios[..]))?,
        };
        // The control runs native's own code, which a neighbour slows exactly as much. So it gets no allowance.
        if self.is_control() {
            return Some(mean);
        }
        let states = results.iter().filter(|result| result.counts()).map(|result| result.core);
        let allowance = |state: CoreState| state.slowdown_allowance(&self.parameters, self.variance_of_machine);
        let [own, of_reference] =
            [self.layout_luck, self.layout_luck_of_reference].map(|luck| luck.deviation(states.clone().count()));
        Some(mean.widened(mean_allowance(states, allowance)).widened(own.hypot(of_reference)))
    }

    pub(crate) fn is_control(&self) -> bool {
        self.cell.role == Role::Control
    }

    /// Whether its slowdowns and those of `other` are against one cell.
    pub(crate) fn has_reference_of(&self, other: &Self) -> bool {
        self.baseline.as_ref().map(|it| &it.id) == other.baseline.as_ref().map(|it| &it.id)
    }

    /// The id of the cell whose samples it has: its own, or its twin's.
    pub(crate) fn measured_as(&self) -> &str {
        self.cell.same_as.as_deref().unwrap_or(&self.cell.id)
    }

    /// Whether any test counts.
    pub(crate) fn is_measured(&self) -> bool {
        self.counted() > 0
    }

    /// How many tests count.
    pub(crate) fn counted(&self) -> usize {
        self.tests.iter().filter(|test| test.counts()).count()
    }

    /// How many of those have enough quiet samples, if the probe was read.
    pub(crate) fn quiet_tests(&self) -> Option<usize> {
        self.core.map(|_| self.tests.iter().filter(|test| test.counts() && test.quiet.is_some()).count())
    }

    /// Whether it is a runtime's cell that was measured on a shared core.
    pub(crate) fn is_shared(&self) -> bool {
        self.core == Some(CoreState::Shared) && self.cell.is_runtime()
    }

    /// Whether it has enough rounds to tell noise from a difference.
    pub(crate) fn has_interval(&self) -> bool {
        self.averaging.pooled_variance.is_some() || self.tests.iter().all(|test| test.values().ratios.len() != 1)
    }

    /// Whether each of `tests` counts here unless the reference failed it. Only then does its mean compare with others.
    pub(crate) fn covers(&self, tests: impl IntoIterator<Item = usize>) -> bool {
        let results: Vec<&TestResult> = tests.into_iter().map(|test| &self.tests[test]).collect();
        results.iter().any(|it| it.counts()) && results.iter().all(|it| it.counts() || it.reference_failure.is_some())
    }

    /// Whether it covers all tests.
    pub(crate) fn is_complete(&self) -> bool {
        self.covers(0..self.tests.len())
    }
}

/// `results`, each with a note if the `reference` failed that test.
fn with_reference_failures(results: &[TestResult], reference: Option<&MeasuredCell>) -> Vec<TestResult> {
    let mut results = results.to_vec();
    let Some(reference) = reference else { return results };
    for (result, of_reference) in results.iter_mut().zip(&reference.tests) {
        let quote = |(_, message): &(_, String)| format!("{} failed: {message}", reference.cell.id);
        result.reference_failure = of_reference.failure.as_ref().map(quote);
    }
    results
}

/// Whether a cell with these results is quiet or shared. `None` if the probe was not read, or no test counts.
fn core_state(results: &[TestResult], tests: &[Test], parameters: &Parameters) -> Option<CoreState> {
    let probed: Vec<_> =
        results.iter().zip(tests).filter(|(result, _)| result.counts() && result.core.is_some()).collect();
    let weight = |test: &Test| if test.planned > parameters.long_test { parameters.weight_of_long_test } else { 1.0 };
    let shared: f64 = probed.iter().filter(|(result, _)| result.quiet.is_none()).map(|(_, test)| weight(test)).sum();
    let is_quiet = shared <= parameters.most_shared_tests * probed.len() as f64;
    (!probed.is_empty()).then_some(if is_quiet { CoreState::Quiet } else { CoreState::Shared })
}
