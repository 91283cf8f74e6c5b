//! What a run has stored so far. Resuming is subtracting this from the plan.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use wasmgauge_harness::run::{Cost, Failure, Phase, Run, Sample, Writer};

use super::Fault;
use super::guest::Batch;
use crate::support::{progress, scrub};

pub struct Ledger {
    writer: Writer,
    attempt: u32,
    done: HashSet<(u32, u32, String)>,
    /// Cells and tests. A test that failed once counts nowhere, so it is not tried again.
    failed: Mutex<HashSet<(String, String)>>,
}

/// One test in one group in one round: the unit that is stored whole or measured again.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub round: u32,
    pub group: u32,
    pub test: &'a str,
}

impl Ledger {
    pub fn new(writer: Writer, stored: &Run) -> Self {
        let attempts =
            stored.samples.iter().map(|row| row.attempt).chain(stored.failures.iter().map(|row| row.attempt));
        let closed = stored.samples.iter().filter(|row| row.phase == Phase::Done);
        Self {
            writer,
            attempt: attempts.max().unwrap_or(0) + 1,
            done: closed.map(|row| (row.round, row.group, row.test.clone())).collect(),
            failed: Mutex::new(stored.failures.iter().map(|row| (row.cell.clone(), row.test.clone())).collect()),
        }
    }

    fn failed(&self) -> MutexGuard<'_, HashSet<(String, String)>> {
        self.failed.lock().expect("nothing panics under this lock")
    }

    pub(super) fn is_done(&self, block: Block) -> bool {
        self.done.contains(&(block.round, block.group, block.test.to_owned()))
    }

    pub(super) fn has_failed(&self, cell: &str, test: &str) -> bool {
        self.failed().contains(&(cell.to_owned(), test.to_owned()))
    }

    pub(super) fn sample(
        &self,
        Block { round, group, test }: Block,
        cell: &str,
        phase: Phase,
        batch: Batch,
    ) -> Result<()> {
        let Batch { iterations, nanos, cpu_nanos, .. } = batch;
        let (attempt, cell, test) = (self.attempt, cell.to_owned(), test.to_owned());
        self.writer.sample(&Sample { round, attempt, group, cell, test, phase, iterations, nanos, cpu_nanos })
    }

    pub(super) fn close(&self, block: Block) -> Result<()> {
        self.sample(block, "", Phase::Done, Batch::default())
    }

    pub(super) fn fail(&self, Block { round, group, test }: Block, cell: &str, fault: &Fault) -> Result<()> {
        let first_of_cell = !self.failed().iter().any(|(other, _)| other == cell);
        if first_of_cell {
            progress::warn(&format!("{cell} failed {test}: {fault}"));
        }
        let (attempt, cell, test) = (self.attempt, cell.to_owned(), test.to_owned());
        self.failed().insert((cell.clone(), test.clone()));
        self.writer.failure(&Failure {
            round,
            attempt,
            group,
            cell,
            test,
            kind: fault.kind,
            message: scrub::paths(&fault.message),
        })
    }

    pub(super) fn cost(&self, cost: &Cost) -> Result<()> {
        self.writer.cost(cost)
    }
}
