//! The round loop: hands each round of each group to a core, until every planned block is stored.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::{Manifest, Test};
use wasmgauge_harness::words::{count, group_by};

use super::cell::ReadyCell;
use super::group::{Group, GroupRound, PlannedBlock, RunContext};
use super::idle::IdleValues;
use super::make_up::MakeUp;
use super::probe::Probe;
use super::sample_writer::{BlockId, SampleWriter};
use super::sampler::{Placement, Sampler};
use super::schedule;
use super::waiting::CoreMonitor;
use super::{cold, counting};
use crate::platform;
use crate::support::parallel;
use crate::support::progress::{self, Meter};

/// All that the loop works with.
#[derive(Clone, Copy)]
pub struct RoundLoop<'a> {
    pub manifest: &'a Manifest,
    pub cells: &'a [ReadyCell],
    pub sampler: &'a dyn Sampler,
    pub writer: &'a SampleWriter,
    /// `None` on a system that cannot pin, because the probe would not run on the guests' core.
    pub probe: Option<&'a dyn Probe>,
    pub idle: &'a IdleValues,
    /// The most time that each core may lose to its neighbour.
    pub wait: Duration,
}

impl<'a> RoundLoop<'a> {
    /// Measures every block that is not stored yet, on as many of `cores` at once as the manifest says.
    /// Returns the time that a core lost to its neighbour, on average.
    pub fn run(&self, cores: &[usize]) -> Result<Duration> {
        for cell in self.cells {
            let figures = [cell.figures.clone(), self.sampler.preflight_figures(cell)].concat();
            self.writer.figures_before_rounds(&cell.id, figures)?;
            self.writer.counts(&cell.id, &counting::samples_of(cell, self.cells))?;
        }
        let (cells, tests) = (count(self.cells.len(), "cell"), count(self.manifest.tests.len(), "test"));
        let label = |expected: Duration| match self.manifest.plan.looks.len() {
            0 => format!("measuring {cells} on {tests}, about {}", progress::roughly(expected)),
            _ => format!("measuring up to round {}", self.manifest.plan.rounds),
        };
        let lost_by_worker = self.measure(self.remaining_work(), label, cores)?;
        Ok(lost_by_worker.iter().sum::<Duration>() / lost_by_worker.len() as u32)
    }

    /// Measures as many of the `wanted` blocks as the waiting budget allows. Returns how long the slowest core took.
    pub(super) fn make_up(&self, wanted: &[MakeUp<'a>], cores: &[usize]) -> Result<Duration> {
        let mut work = Vec::new();
        for ((round, group), wanted) in group_by(wanted, |it| (it.id.round, it.id.group)) {
            let cells = self.cells_of(group);
            let plan_block = |&&MakeUp { id, cells: ref ids }: &&MakeUp<'a>| {
                let takes_part = |&member: &usize| cells[member].is_native() || ids.contains(&cells[member].id);
                self.with_members(id, &cells, (0..cells.len()).filter(takes_part).collect())
            };
            let layout_round = wanted[0].id.makes_up_for.unwrap_or(round);
            work.push(GroupRound {
                round,
                blocks: wanted.iter().map(plan_block).collect(),
                cells: cells.iter().map(|it| it.in_round(layout_round)).collect(),
                cold_cells: Vec::new(),
                expected_time_of_cold_starts: Duration::ZERO,
            });
        }
        let label = |_| "making up skipped rounds of tests with wide intervals".to_owned();
        Ok(self.measure(work, label, cores)?.into_iter().max().unwrap_or_default())
    }

    /// Returns the time that each worker lost. `label` is given the time that the work is expected to take.
    fn measure(
        &self,
        work: Vec<GroupRound>,
        label: impl FnOnce(Duration) -> String,
        cores: &[usize],
    ) -> Result<Vec<Duration>> {
        let workers = (self.manifest.host.cores as usize).min(work.len()).max(1);
        let of_blocks = work.iter().flat_map(|it| &it.blocks).map(|block| block.expected_time);
        let total: Duration = of_blocks.chain(work.iter().map(|it| it.expected_time_of_cold_starts)).sum();
        let context = RunContext {
            manifest: self.manifest,
            sampler: self.sampler,
            writer: self.writer,
            progress: Meter::new(&label(total / workers as u32), total),
            spare_cores: &Mutex::new(cores.iter().copied().filter(|_| self.pins()).collect()),
        };
        let queue = Mutex::new(VecDeque::from(work));
        parallel::map_on(workers, 0..workers, |_, _| {
            let lost = self.work_through(&context, &queue);
            // A worker stops early only after an error. The others then finish the round that they have begun.
            lock(&queue).clear();
            lost
        })
    }

    /// Whether there is a probe to wait by, and time to wait.
    pub(super) fn can_wait(&self) -> bool {
        self.probe.is_some() && self.pins() && !self.wait.is_zero()
    }

    fn pins(&self) -> bool {
        self.sampler.placement() != Placement::Unpinned
    }

    /// One worker takes a core, and measures what is in `queue` until that is empty. Returns the time that it lost.
    fn work_through(&self, context: &RunContext, queue: &Mutex<VecDeque<GroupRound>>) -> Result<Duration> {
        let mut core = lock(context.spare_cores).pop_front();
        core.map_or(Ok(()), |core| platform::pin(&[core])).context("cannot pin to a core")?;
        let mut monitor = CoreMonitor::new(self.probe.filter(|_| self.pins()), self.idle, self.wait);
        let next = || lock(queue).pop_front();
        while let Some(work) = next() {
            Group::measure(context, &work, &mut monitor, &mut core)?;
        }
        lock(context.spare_cores).extend(core);
        Ok(monitor.lost())
    }

    /// What is left to measure, round after round.
    fn remaining_work(&self) -> Vec<GroupRound<'a>> {
        let Manifest { plan, tests, .. } = self.manifest;
        let mut work = Vec::new();
        for round in 1..=plan.rounds {
            for &group in plan.groups.keys() {
                let cells = self.cells_of(group);
                let id = |(test_index, test)| BlockId { round, group, test, test_index, makes_up_for: None };
                let mut ids: Vec<BlockId> = tests.iter().enumerate().map(id).collect();
                schedule::rng(plan.seed, &format!("tests {round} {group}")).shuffle(&mut ids);
                ids.retain(|&id| id.test.rounds.contains(&round) && !self.writer.is_stored(id));
                if !ids.is_empty() {
                    let blocks = ids.into_iter().map(|id| self.plan_block(id, &cells)).collect();
                    let lacks_cold =
                        |it: &&ReadyCell| it.cold_start.is_some() && !self.writer.has_cold_starts(&it.id, round);
                    let cold_cells: Vec<&ReadyCell> =
                        cells.iter().copied().filter(|_| plan.cold_test.is_some()).filter(lacks_cold).collect();
                    let expected_time_of_cold_starts =
                        cold_cells.iter().map(|it| cold::expected_time(it, self.manifest)).sum();
                    let cells = cells.iter().map(|it| it.in_round(round)).collect();
                    work.push(GroupRound { round, cells, cold_cells, expected_time_of_cold_starts, blocks });
                }
            }
        }
        work
    }

    /// Native, if there is one, and then the other cells of a group.
    fn cells_of(&self, group: u32) -> Vec<&'a ReadyCell> {
        let native = self.cells.iter().find(|cell| cell.is_native());
        let ids = self.manifest.plan.groups[&group].iter();
        native.into_iter().chain(ids.filter_map(|id| self.cells.iter().find(|cell| cell.id == *id))).collect()
    }

    /// Finds which of a group's `cells` take part in a block. JITs sit out some rounds of each test.
    fn plan_block(&self, id: BlockId<'a>, cells: &[&ReadyCell]) -> PlannedBlock<'a> {
        let has_jits = schedule::rounds_of_jits(id.test, self.manifest).contains(&id.round);
        let mut members: Vec<usize> = (0..cells.len()).filter(|&member| has_jits || !cells[member].jit).collect();
        // Native alone would have nothing to be compared with.
        if members.iter().all(|&member| cells[member].is_native()) {
            members.clear();
        }
        self.with_members(id, cells, members)
    }

    fn with_members(&self, id: BlockId<'a>, cells: &[&ReadyCell], members: Vec<usize>) -> PlannedBlock<'a> {
        let expected_time = members.iter().map(|&it| self.sampler.expected_time(cells[it], id.test_index)).sum();
        PlannedBlock { id, members, expected_time }
    }
}

/// Roughly how long all rounds of `manifest` take on its cores.
pub fn expected_time(manifest: &Manifest, cells: &[ReadyCell], sampler: &dyn Sampler) -> Duration {
    let Manifest { plan, tests, host, .. } = manifest;
    let of_test = |(index, test): (usize, &Test)| {
        let (of_jits, of_others) = (schedule::rounds_of_jits(test, manifest).len(), test.rounds.len());
        let of_cell =
            |cell: &ReadyCell| sampler.expected_time(cell, index) * if cell.jit { of_jits } else { of_others } as u32;
        cells.iter().map(of_cell).sum::<Duration>()
    };
    let of_cold_starts = plan.rounds * cells.iter().map(|cell| cold::expected_time(cell, manifest)).sum::<Duration>();
    (of_cold_starts + tests.iter().enumerate().map(of_test).sum::<Duration>()) / host.cores.max(1)
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("nothing panics under this lock")
}
