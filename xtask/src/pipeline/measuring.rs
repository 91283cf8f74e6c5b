//! The last stage: makes the layouts of the planned rounds and measures those, once or until a gate is decided.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use wasmgauge_harness::run::Manifest;

use super::layouts::LayoutMaker;
use super::stopwatch::Stopwatch;
use super::workload::Workload;
use crate::measure::cell::ReadyCell;
use crate::measure::idle::IdleValues;
use crate::measure::probe::{Probe, RealProbe};
use crate::measure::round_loop::RoundLoop;
use crate::measure::sample_writer::SampleWriter;
use crate::measure::sampler::Sampler;
use crate::measure::{looks, make_up};
use crate::plan::gate::PlannedGate;
use crate::platform;
use crate::support::parallel;

/// A gate waits for a quiet core for at most this share of its budget. Builds that take turns compare on a shared one too.
const SHARE_OF_BUDGET_TO_WAIT: f64 = 0.1;

/// A run whose folder is open.
pub struct Measuring<'a> {
    pub manifest: Manifest,
    pub writer: SampleWriter,
    /// With the layouts that are made so far.
    pub cells: Vec<ReadyCell>,
    /// The time that each core may still lose to a neighbour.
    pub wait: Duration,

    pub workload: &'a dyn Workload,
    pub layouts: &'a LayoutMaker<'a>,
    pub sampler: &'a dyn Sampler,
    pub idle: &'a IdleValues,
    pub cores: &'a [usize],
    /// How many compilers may run at once.
    pub compilers: usize,
    pub stopwatch: &'a Stopwatch,
}

impl Measuring<'_> {
    /// Measures the planned rounds, and then makes up skipped ones where an interval is too wide.
    pub fn without_gate(&mut self, folder: &Path) -> Result<()> {
        self.planned_rounds()?;
        self.stopwatch.add("wait", make_up::skipped_rounds(self.round_loop(), folder, self.cores)?);
        Ok(())
    }

    fn round_loop(&self) -> RoundLoop<'_> {
        let Self { manifest, writer, cells, sampler, idle, wait, .. } = self;
        let probe = platform::CAN_PIN.then_some(&RealProbe as &dyn Probe);
        RoundLoop { manifest, cells, sampler: *sampler, writer, probe, idle, wait: *wait }
    }

    /// Measures what the plan has and the run lacks. Returns how long that took, without compiling and waiting.
    fn planned_rounds(&mut self) -> Result<Duration> {
        self.make_layouts()?;
        let started = Instant::now();
        let waited = self.round_loop().run(self.cores)?;
        let measured = started.elapsed().saturating_sub(waited);
        self.wait = self.wait.saturating_sub(waited);
        self.stopwatch.add("wait", waited);
        self.stopwatch.add("measure", measured);
        Ok(measured)
    }

    /// Measures the planned rounds, and adds more while `gate` is open and they fit into `budget`.
    pub fn until_decided(&mut self, gate: &PlannedGate, budget: Duration, folder: &Path) -> Result<()> {
        self.wait = self.wait.min(budget.mul_f64(SHARE_OF_BUDGET_TO_WAIT));
        // The first look's layouts are compiled before the budget begins, as the modules themselves are.
        self.make_layouts()?;
        let (started, mut per_round) = (Instant::now(), Duration::ZERO);
        loop {
            let plan = &self.manifest.plan;
            let new_rounds = plan.rounds - plan.looks.iter().rev().nth(1).unwrap_or(&0);
            per_round = per_round.max(self.planned_rounds()? / new_rounds);
            let (stored, open_tests) = looks::look(gate, folder)?;
            self.writer.note_stored(&stored);

            let compiling = self.layouts.time_for_round(self.manifest.plan.rounds + 1, &self.manifest.cells);
            let left = budget.saturating_sub(started.elapsed() + self.wait);
            let affordable = left.div_duration_f64(per_round + compiling / self.compilers as u32) as u32;
            if !looks::plan_next_look(&mut self.manifest, &open_tests, affordable) {
                return Ok(());
            }
            self.writer.replan(&self.manifest)?;
        }
    }

    /// Nothing is measured meanwhile.
    fn make_layouts(&mut self) -> Result<()> {
        let Self { manifest, cells, layouts, workload, .. } = self;
        let make = || layouts.make(*workload, &manifest.plan, &mut manifest.cells, cells);
        self.stopwatch.time("precompile", || parallel::within(self.compilers, make))
    }

    /// Marks the run as finished, with the number of layouts that each cell had in the end.
    pub fn finish(mut self) -> Result<()> {
        let rounds = self.manifest.plan.rounds;
        self.manifest.cells.iter_mut().for_each(|cell| cell.layouts = cell.layouts.map(|most| most.min(rounds)));
        self.manifest.warnings.extend(self.writer.failed_cold_starts());
        let stage_seconds = self.stopwatch.take_onto(&self.manifest.stage_seconds);
        self.writer.finish(&Manifest { stage_seconds, finished: true, ..self.manifest })
    }
}
