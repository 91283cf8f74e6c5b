//! Reduces the samples to one value for each cell, test and round.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::core_state::CoreState;
use super::measures;
use super::test_result::{RoundValues, TestResult};
use super::timed_samples::{self, TimedSample};
use crate::measure::Measure;
use crate::probe::{IdleValue, QuietCount};
use crate::quantity::{Amount, Log, Ratio};
use crate::run::{Block, Cell, FailureKind, FailureScope, Manifest, Method, Parameters, Role, Run, Test};
use crate::stats::{Averaging, LogMean, RoundLog, median};
use crate::words::{distinct, group_by};

/// What the samples of one cell show, test by test.
pub(super) struct MeasuredCell<'a> {
    pub cell: &'a Cell,
    pub tests: Vec<TestResult>,
    /// The groups in which it has samples. Only native has more than one.
    pub groups: BTreeSet<u32>,
    /// The idle values that those groups knew.
    pub idle_values: Vec<IdleValue>,
}

/// Every cell of a run, in the manifest's order.
pub(super) struct MeasuredCells<'a> {
    cells: Vec<MeasuredCell<'a>>,
    indices: HashMap<&'a str, usize>,
    /// For each cell, the index of the one that it is divided by.
    references: Vec<Option<usize>>,
}

/// A block, and those of its samples that slowdowns are made from.
struct TimedBlock<'a> {
    block: &'a Block,
    samples: Vec<TimedSample<'a>>,
}

/// What one cell's samples of one test give, in the order of rounds. A round has any number of each.
#[derive(Clone, Default)]
struct Observations {
    ratios: Vec<(u32, Log)>,
    costs: Vec<(u32, Amount)>,
    times_in_yardsticks: Vec<(u32, Log)>,
}

impl<'a> MeasuredCells<'a> {
    /// Reduces the samples of `tests`. Without a native build, the reference is chosen among `selected`.
    pub fn new(run: &'a Run, tests: &[Test], selected: &[&Cell]) -> Self {
        let manifest = &run.manifest;
        let unmeasured = |cell| MeasuredCell {
            cell,
            tests: vec![TestResult::default(); tests.len()],
            groups: BTreeSet::new(),
            idle_values: Vec::new(),
        };
        let indices = manifest.cells.iter().map(|cell| &*cell.id).zip(0..).collect();
        let mut this = Self { cells: manifest.cells.iter().map(unmeasured).collect(), indices, references: Vec::new() };
        let test_indices: HashMap<&str, usize> = tests.iter().map(|test| &*test.name).zip(0..).collect();
        let (blocks, idle_values) = (this.blocks_by_test(run, &test_indices), idle_values_by_group(run));

        this.note_failures(run, &test_indices);
        this.note_counts(run, &test_indices);
        for (test, blocks) in blocks.iter().enumerate() {
            this.note_warm_ups(test, blocks);
            this.find_times(test, blocks, manifest.trimmed_share());
        }
        for cell in &mut this.cells {
            cell.tests.iter_mut().for_each(TestResult::fail_if_no_round_is_left);
            cell.idle_values =
                cell.groups.iter().filter_map(|group| idle_values.get(group)).flatten().copied().collect();
        }

        // Ratios come last, because the choice of the reference can depend on the times.
        this.references = match manifest.suite.is_javascript {
            true => manifest.cells.iter().map(|cell| this.choose_baseline(cell)).collect(),
            false => vec![this.choose_reference(selected); manifest.cells.len()],
        };
        for reference in distinct(this.references.iter().flatten().copied()) {
            for (test, blocks) in blocks.iter().enumerate() {
                this.find_ratios(test, blocks, reference, &idle_values, manifest);
            }
            if manifest.plan.method == Method::Imported {
                this.find_unpaired_slowdowns(reference);
            }
        }
        blocks.iter().enumerate().for_each(|(test, blocks)| this.note_made_up_rounds(test, blocks));
        this
    }

    /// The measurements that stand for `cell`: its own, or those of the cell that ran an identical module for it.
    pub fn of(&self, cell: &Cell) -> &MeasuredCell<'a> {
        &self.cells[self.index_of(cell)]
    }

    pub fn reference_of(&self, cell: &Cell) -> Option<&MeasuredCell<'a>> {
        self.references[self.index_of(cell)].map(|index| &self.cells[index])
    }

    fn index_of(&self, cell: &Cell) -> usize {
        *cell.same_as.as_deref().and_then(|id| self.indices.get(id)).unwrap_or(&self.indices[&*cell.id])
    }

    /// For each test, its blocks in the order of rounds.
    fn blocks_by_test(&self, run: &'a Run, test_indices: &HashMap<&str, usize>) -> Vec<Vec<TimedBlock<'a>>> {
        let mut by_test: Vec<Vec<TimedBlock>> = test_indices.iter().map(|_| Vec::new()).collect();
        for block in &run.blocks {
            if let Some(blocks) = test_indices.get(&*block.test).and_then(|&test| by_test.get_mut(test)) {
                blocks.push(TimedBlock { block, samples: timed_samples::of(block, &self.indices, &run.manifest) });
            }
        }
        by_test.iter_mut().for_each(|blocks| blocks.sort_by_key(|it| (it.block.planned_round(), it.block.group)));
        by_test
    }

    fn note_failures(&mut self, run: &Run, test_indices: &HashMap<&str, usize>) {
        for failure in &run.failures {
            if let Some((&cell, &test)) = self.indices.get(&*failure.cell).zip(test_indices.get(&*failure.test)) {
                let result = &mut self.cells[cell].tests[test];
                match failure.scope {
                    FailureScope::Run => {
                        _ = result.failure.get_or_insert_with(|| (failure.kind, failure.message.clone()))
                    }
                    FailureScope::Round => _ = result.lost_round.get_or_insert_with(|| failure.clone()),
                }
            }
        }
    }

    fn note_counts(&mut self, run: &Run, test_indices: &HashMap<&str, usize>) {
        for ((cell, test), counts) in group_by(&run.counts, |count| (&*count.sample.cell, &*count.test)) {
            if let Some((&cell, &test)) = self.indices.get(cell).zip(test_indices.get(test)) {
                self.cells[cell].tests[test].counted = measures::of_counts(&counts);
            }
        }
    }

    fn note_warm_ups(&mut self, test: usize, blocks: &[TimedBlock]) {
        for TimedBlock { block, .. } in blocks {
            for sample in block.samples.iter().filter(|sample| sample.measure == Measure::Warmup) {
                let Some(&cell) = self.indices.get(&*sample.cell) else { continue };
                let result = &mut self.cells[cell].tests[test];
                result.warm_ups.extend(result.failure.is_none().then_some((block.planned_round(), sample.total)));
                result.unsettled |= sample.settled == Some(false);
            }
        }
    }

    fn note_made_up_rounds(&mut self, test: usize, blocks: &[TimedBlock]) {
        for TimedBlock { block, samples } in blocks {
            let Some(round) = block.makes_up_for else { continue };
            for cell in distinct(samples.iter().map(|sample| sample.cell)) {
                let TestResult { all, quiet, .. } = &mut self.cells[cell].tests[test];
                quiet.iter_mut().chain([all]).for_each(|values| values.mark_as_made_up(round));
            }
        }
    }

    /// Finds each cell's times of one test, from all samples.
    fn find_times(&mut self, test: usize, blocks: &[TimedBlock], trimmed_share: Option<f64>) {
        let mut by_cell = vec![Observations::default(); self.cells.len()];
        for TimedBlock { block, samples } in blocks {
            for sample in samples {
                let cell = &mut self.cells[sample.cell];
                if sample.cost.0.is_normal() {
                    by_cell[sample.cell].add_time(block.planned_round(), sample);
                    cell.groups.insert(block.group);
                } else {
                    cell.tests[test].failure.get_or_insert((FailureKind::Clock, "a sample has zero time".to_owned()));
                }
            }
        }
        for (result, observed) in self.results_without_failure(test).zip(by_cell) {
            let Some(result) = result else { continue };
            // Every test starts out as shared. `CellResult` makes it quiet if its whole cell is.
            result.core = (!observed.times_in_yardsticks.is_empty()).then_some(CoreState::Shared);
            result.all = observed.round_values(trimmed_share);
        }
    }

    /// For each cell, its result of `test` unless it has failed that.
    fn results_without_failure(&mut self, test: usize) -> impl Iterator<Item = Option<&mut TestResult>> {
        self.cells.iter_mut().map(move |cell| Some(&mut cell.tests[test]).filter(|result| result.failure.is_none()))
    }

    /// Native, or else the fastest of those `selected` cells that have a time for the most tests.
    fn choose_reference(&self, selected: &[&Cell]) -> Option<usize> {
        let native = self.cells.iter().position(|it| it.cell.role == Role::Native && it.cell.problem.is_none());
        let rank = |&index: &usize| {
            let costs = self.cells[index].tests.iter().filter_map(|test| test.all.cost);
            (std::cmp::Reverse(costs.clone().count()), Log(costs.map(|cost| cost.ln().0).sum()))
        };
        let has_a_time = |&index: &usize| self.cells[index].tests.iter().any(|test| test.all.cost.is_some());
        native.or_else(|| selected.iter().map(|cell| self.index_of(cell)).filter(has_a_time).min_by_key(rank))
    }

    /// The first cell of the same release that has any time.
    fn choose_baseline(&self, of: &Cell) -> Option<usize> {
        let has_a_time = |it: &MeasuredCell| it.tests.iter().any(|test| test.all.cost.is_some());
        self.cells.iter().position(|it| it.cell.has_release_of(of) && has_a_time(it))
    }

    /// Finds the ratios in one test of the cells that are divided by `reference`, from all samples and from the quiet ones.
    fn find_ratios(
        &mut self,
        test: usize,
        blocks: &[TimedBlock],
        reference: usize,
        idle_values: &HashMap<u32, Vec<IdleValue>>,
        manifest: &Manifest,
    ) {
        let Manifest { plan, parameters, .. } = manifest;
        if self.cells[reference].tests[test].failure.is_some() {
            return;
        }
        let mut all = vec![Observations::default(); self.cells.len()];
        let mut quiet = all.clone();
        for timed in blocks {
            timed.add_ratios_to_adjacent_turns(reference, &mut all);
            if let Some(known) = idle_values.get(&timed.block.group) {
                timed.add_quiet_ratios(reference, known, parameters, &mut quiet);
            }
        }
        let is_its: Vec<bool> = self.references.iter().map(|&its| its == Some(reference)).collect();
        for (((result, all), quiet), is_its) in self.results_without_failure(test).zip(all).zip(quiet).zip(is_its) {
            let Some(result) = result.filter(|_| is_its) else { continue };
            result.all.ratios = median_by_round(&all.ratios, |log| log);
            // In a gate, half of the rounds must be quiet. Otherwise those that it adds beside a neighbour would be left
            // out, and bring it no nearer to a verdict.
            let least_rounds = if plan.looks.is_empty() { 0 } else { result.all.ratios.len() / 2 };
            result.set_quiet(
                Some(quiet.round_values(manifest.trimmed_share())).filter(|values| values.ratios.len() >= least_rounds),
            );
        }
    }

    /// Sets each test's mean time against the reference's, for repeats that were measured independently.
    fn find_unpaired_slowdowns(&mut self, reference: usize) {
        let of_reference: Vec<_> = self.cells[reference].tests.iter().map(TestResult::mean_time).collect();
        for cell in &mut self.cells {
            for (result, base) in cell.tests.iter_mut().zip(&of_reference).filter(|(result, _)| result.counts()) {
                result.unpaired_slowdown = base.zip(result.mean_time()).map(|(base, own)| LogMean::unpaired(base, own));
            }
        }
    }
}

/// The idle values that each group came to know. The groups of a merged run can be from different machines.
fn idle_values_by_group(run: &Run) -> HashMap<u32, Vec<IdleValue>> {
    let mut by_group = HashMap::<u32, Vec<IdleValue>>::new();
    for (group, value) in run.blocks.iter().filter_map(|block| Some((block.group, block.idle_value?))) {
        let known = by_group.entry(group).or_default();
        known.extend((!known.contains(&value)).then_some(value));
    }
    by_group
}

impl TimedBlock<'_> {
    /// Divides each sample by the reference's last sample before it, and by its first one after it. Those were taken
    /// within milliseconds of it, so a drift in the machine's speed cancels.
    fn add_ratios_to_adjacent_turns(&self, reference: usize, by_cell: &mut [Observations]) {
        let (round, samples) = (self.block.planned_round(), &self.samples);
        let reference_turns: Vec<usize> = (0..samples.len()).filter(|&turn| samples[turn].cell == reference).collect();
        for (turn, sample) in samples.iter().enumerate() {
            let ratios = &mut by_cell[sample.cell].ratios;
            if sample.cell == reference {
                ratios.push((round, Ratio::ONE.ln()));
                continue;
            }
            let next = reference_turns.partition_point(|&other| other < turn);
            let adjacent = &reference_turns[next.saturating_sub(1)..reference_turns.len().min(next + 1)];
            // Each of the two gives a ratio of its own. Noise only ever adds time, so the mean of two samples is
            // more often too high than one sample is, and ratios to that mean would have too low a median.
            ratios.extend(adjacent.iter().map(|&other| (round, sample.cost.ln() - samples[other].cost.ln())));
        }
    }

    /// Divides the median of each cell's quiet samples by that of the reference's. These need not be adjacent turns:
    /// the core was in the same state for all of them, and the yardstick removes any change of frequency.
    fn add_quiet_ratios(
        &self,
        reference: usize,
        known: &[IdleValue],
        parameters: &Parameters,
        by_cell: &mut [Observations],
    ) {
        let mut quiet: BTreeMap<usize, (QuietCount, Vec<&TimedSample>)> = BTreeMap::new();
        for timed in parameters.quiet(&self.samples, |timed| timed.sample, known) {
            let (count, samples) = quiet.entry(timed.cell).or_default();
            count.add(timed.sample);
            samples.push(timed);
        }
        quiet.retain(|_, (count, _)| count.is_enough(parameters));

        let median_time = |samples: &[&TimedSample]| median(samples.iter().filter_map(|it| it.log_in_yardsticks()));
        let Some(of_reference) = quiet.get(&reference).and_then(|(_, samples)| median_time(samples)) else { return };
        let round = self.block.planned_round();
        for (&cell, (_, samples)) in &quiet {
            by_cell[cell].ratios.extend(median_time(samples).map(|own| (round, own - of_reference)));
            samples.iter().for_each(|sample| by_cell[cell].add_time(round, sample));
        }
    }
}

impl Observations {
    fn add_time(&mut self, round: u32, sample: &TimedSample) {
        self.costs.push((round, sample.cost));
        self.times_in_yardsticks.extend(sample.log_in_yardsticks().map(|log| (round, log)));
    }

    /// `trimmed_share` is given for a run with layouts. There a test can have two speeds, between which a median would flip.
    fn round_values(&self, trimmed_share: Option<f64>) -> RoundValues {
        let times = median_by_round(&self.costs, Amount::ln);
        let cost = match trimmed_share {
            Some(trimmed_share) => {
                Averaging { trimmed_share, ..Averaging::default() }.mean([&times[..]]).map(|it| it.estimate().value)
            }
            None => median(self.costs.iter().map(|&(_, cost)| cost)),
        };
        RoundValues {
            ratios: median_by_round(&self.ratios, |log| log),
            prior: None,
            times,
            times_in_yardsticks: median_by_round(&self.times_in_yardsticks, |log| log),
            cost,
        }
    }
}

/// The median of each round, as the logarithm that `to_log` makes of it. `values` must be in the order of rounds.
pub(super) fn median_by_round<Quantity: Copy + From<f64> + Into<f64>>(
    values: &[(u32, Quantity)],
    to_log: fn(Quantity) -> Log,
) -> Vec<RoundLog> {
    let of_round = |values: &[(u32, Quantity)]| {
        let (round, _) = values[0];
        Some(RoundLog::new(round, to_log(median(values.iter().map(|&(_, value)| value))?)))
    };
    values.chunk_by(|(a, _), (b, _)| a == b).filter_map(of_round).collect()
}
