//! One cell as a member of a group for one round. It keeps the cell's guest alive, and records its faults.

use anyhow::{Result, ensure};
use wasmgauge_harness::run::FailureKind;

use super::cell::ReadyCell;
use super::sample_writer::{BlockId, SampleWriter};
use super::sampler::{Guest, Sampler};
use crate::support::fault::Fault;

/// If a round begins with this many tests that hang or cannot start, its other tests are not tried.
const MOST_FUTILE_TRIES: u32 = 3;

pub struct Member<'a> {
    pub cell: &'a ReadyCell,
    sampler: &'a dyn Sampler,
    writer: &'a SampleWriter,
    /// `None` before its first test, and after a fault.
    guest: Option<Box<dyn Guest + 'a>>,
    /// How often its guest has hung or could not start.
    futile_tries: u32,
    /// Whether any test has worked in this round, which shows that trying is worthwhile.
    pub has_worked: bool,
}

impl<'a> Member<'a> {
    pub fn new(cell: &'a ReadyCell, sampler: &'a dyn Sampler, writer: &'a SampleWriter) -> Self {
        Self { cell, sampler, writer, guest: None, futile_tries: 0, has_worked: false }
    }

    pub fn has_failed(&self, block: BlockId) -> bool {
        self.writer.has_failed(&self.cell.id, block)
    }

    /// Runs `work` with the guest, which is started if need be. A fault is stored as a failure of the block's test, and
    /// ends the guest. Returns `None` after a fault, and without running anything if the test has failed before.
    pub fn with_guest<T>(
        &mut self,
        block: BlockId,
        work: impl FnOnce(&mut dyn Guest) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.has_failed(block) {
            return Ok(None);
        }
        let fault = match Fault::catch(self.started_guest().and_then(work))? {
            Ok(value) => return Ok(Some(value)),
            Err(fault) => fault,
        };
        let could_not_start = self.guest.take().is_none();
        self.futile_tries += u32::from(could_not_start || fault.kind == FailureKind::Timeout);
        self.writer.failure(block, &self.cell.id, &fault).map(|()| None)
    }

    fn started_guest(&mut self) -> Result<&mut dyn Guest> {
        let why = || format!("not tried, after the first {MOST_FUTILE_TRIES} tests hung or could not start");
        ensure!(self.has_worked || self.futile_tries < MOST_FUTILE_TRIES, Fault::new(FailureKind::NotTried, why()));
        let guest = self.guest.take().map_or_else(|| self.sampler.start(self.cell), Ok)?;
        Ok(&mut **self.guest.insert(guest))
    }

    pub fn move_to(&self, core: usize) {
        self.guest.iter().for_each(|guest| guest.move_to(core));
    }

    /// Stores what the round has measured of the module as a whole, and ends the guest.
    pub fn end_round(self, round: u32) -> Result<()> {
        let Some(mut guest) = self.guest else { return Ok(()) };
        self.writer.figures(Some(round), &self.cell.id, guest.end_round()?)
    }
}
