//! One cell's place in a group for one round: its guest, started anew after a fault, and the rows that it writes.

use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::{Cost, FailureKind, Phase};

use super::guest::{Batch, Guest};
use super::ledger::{Block, Ledger};
use super::survey::Surveyed;
use super::warm::{CHUNK, Warming};
use super::{Fault, Limits, Subject, expected};

/// After this many failed starts or time-outs, and no success, the round's other tests are not tried.
const HOPELESS: u32 = 3;

/// A batch lasts this many steps of the guest's clock, so that reading the clock stays a small part of it.
const LEAST_CLOCK_STEPS: u32 = 500;

pub struct Seat<'a> {
    pub subject: &'a Subject,
    limits: Limits<'a>,
    ledger: &'a Ledger,
    batch: Duration,
    guest: Option<Guest>,
    /// The size of a batch of the current test, once it is warm.
    iterations: Option<u64>,
    /// The faults so far that would cost as much again in every test; `None` once a test has worked.
    dead_ends: Option<u32>,
}

impl<'a> Seat<'a> {
    pub fn new(subject: &'a Subject, limits: Limits<'a>, ledger: &'a Ledger, batch: Duration) -> Self {
        let batch = batch.max(LEAST_CLOCK_STEPS * subject.clocks.step);
        Self { subject, limits, ledger, batch, guest: None, iterations: None, dead_ends: Some(0) }
    }

    fn warming<'t>(&self, test: &'t Surveyed) -> Warming<'t> {
        let jit = self.subject.jit;
        let long = if jit { CHUNK.max(2 * self.batch) } else { 2 * self.batch };
        Warming { test, jit, batch: self.batch, in_place: u128::from(test.nanos) >= long.as_nanos() }
    }

    /// Gets ready for a test, so that its turns can follow each other closely.
    pub fn prepare(&mut self, block: Block, test: &Surveyed) -> Result<()> {
        self.iterations = None;
        self.attempt(block, |seat| if seat.warming(test).in_place { Ok(()) } else { seat.warm(block, test).map(drop) })
    }

    /// Takes one sample.
    pub fn turn(&mut self, block: Block, test: &Surveyed) -> Result<()> {
        self.attempt(block, |seat| {
            let kept = if seat.iterations.is_none() { seat.warm(block, test)? } else { None };
            let iterations = seat.iterations.unwrap_or(1);
            let mut batch = kept.map_or_else(|| seat.live().run(&test.word, iterations), Ok)?;
            batch.check_timed()?;
            batch.cpu_nanos = batch.cpu_nanos.filter(|&cpu| cpu > 0 && seat.subject.clocks.cpu_visible && !test.waits);
            seat.dead_ends = None;
            seat.ledger.sample(block, &seat.subject.id, Phase::Measure, batch)
        })
    }

    /// Checks the output of a JIT's optimized code too, which the first iteration never ran.
    pub fn recheck(&mut self, block: Block, test: &Surveyed) -> Result<()> {
        let Some(expected) = test.expected.as_ref().filter(|_| self.subject.jit && test.repeats) else { return Ok(()) };
        self.attempt(block, |seat| expected::verify(&seat.live().check(&test.word)?.1, expected))
    }

    /// Returns a batch that already stands as a sample, if there is one.
    fn warm(&mut self, block: Block, test: &Surveyed) -> Result<Option<Batch>> {
        let warmed = self.warming(test).run(self.live())?;
        self.iterations = Some(warmed.last.fitting(self.batch).min(1000 * warmed.last.iterations));
        let phase = if warmed.settled { Phase::Warmup } else { Phase::Unsettled };
        self.ledger.sample(block, &self.subject.id, phase, warmed.discarded)?;
        Ok(warmed.last_counts.then_some(warmed.last))
    }

    fn live(&mut self) -> &mut Guest {
        self.guest.as_mut().expect("`attempt` has started the guest")
    }

    /// Runs `work` with a live guest, and records a fault as the failure of this test.
    fn attempt(&mut self, block: Block, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.ledger.has_failed(&self.subject.id, block.test) {
            return Ok(());
        }
        let Err(fault) = Fault::catch(self.start(block).and_then(|()| work(self)))? else { return Ok(()) };
        if self.guest.take().is_none() || fault.kind == FailureKind::Timeout {
            self.dead_ends = self.dead_ends.map(|count| count + 1);
        }
        self.ledger.fail(block, &self.subject.id, &fault)
    }

    fn start(&mut self, block: Block) -> Result<()> {
        if self.dead_ends >= Some(HOPELESS) {
            let why = format!("not tried, after the first {HOPELESS} tests hung or could not start");
            return Err(Fault::error(FailureKind::Timeout, why));
        }
        if self.guest.is_none() {
            let guest = self.guest.insert(Guest::start(&self.subject.launches[0], self.limits)?);
            let startup_nanos = Some(guest.startup.as_nanos() as u64);
            self.ledger.cost(&Cost {
                round: block.round,
                cell: self.subject.id.clone(),
                startup_nanos,
                peak_bytes: None,
            })?;
        }
        Ok(())
    }

    /// Ends the round.
    pub fn leave(self, round: u32) -> Result<()> {
        let Some(guest) = &self.guest else { return Ok(()) };
        self.ledger.cost(&Cost {
            round,
            cell: self.subject.id.clone(),
            startup_nanos: None,
            peak_bytes: guest.peak_bytes(),
        })
    }
}
