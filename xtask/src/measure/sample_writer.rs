//! Writes a run's samples and failures, and knows what the run has stored so far. A resumed run measures the rest.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use wasmgauge_harness::run::{Block, Failure, Manifest, ModuleSample, Run, Sample, Test, Writer};
use wasmgauge_harness::{Amount, Measure, Ratio};

use crate::support::fault::Fault;
use crate::support::{progress, scrub};

pub struct SampleWriter {
    writer: Writer,
    /// The round, the group and the test of each block that was stored before this process began.
    stored_blocks: HashSet<(u32, u32, String)>,
    /// The cell and the measure of each sample of a whole module that was stored before this process began.
    stored_figures: HashSet<(String, Measure)>,
    /// The cell and the test of each failure. A test that failed once counts nowhere, so it is not tried again.
    failed: Mutex<HashSet<(String, String)>>,
}

/// Names a block that is to be measured.
#[derive(Clone, Copy)]
pub struct BlockId<'a> {
    pub round: u32,
    pub group: u32,
    pub test: &'a Test,
    /// The index by which the sampler knows the test.
    pub test_index: usize,
}

impl SampleWriter {
    /// `stored` is what the folder of `writer` holds already.
    pub fn new(writer: Writer, stored: &Run) -> Self {
        Self {
            writer,
            stored_blocks: stored.blocks.iter().map(|block| (block.round, block.group, block.test.clone())).collect(),
            stored_figures: stored
                .module_samples
                .iter()
                .map(|it| (it.sample.cell.clone(), it.sample.measure))
                .collect(),
            failed: Mutex::new(stored.failures.iter().map(|it| (it.cell.clone(), it.test.clone())).collect()),
        }
    }

    /// Marks the run as finished, which is the last thing written to it.
    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        self.writer.finish(manifest)
    }

    pub(super) fn is_stored(&self, block: BlockId) -> bool {
        self.stored_blocks.contains(&(block.round, block.group, block.test.name.clone()))
    }

    pub(super) fn has_failed(&self, cell: &str, test: &Test) -> bool {
        self.failed().contains(&(cell.to_owned(), test.name.clone()))
    }

    fn failed(&self) -> MutexGuard<'_, HashSet<(String, String)>> {
        self.failed.lock().expect("nothing panics under this lock")
    }

    /// Stores a whole block. `idle_value` is what the probe reads on a quiet core, as far as that is known by now.
    pub(super) fn block(&self, id: BlockId, samples: Vec<Sample>, idle_value: Option<Ratio>) -> Result<()> {
        self.writer.block(&Block { round: id.round, group: id.group, test: id.test.name.clone(), samples, idle_value })
    }

    /// Stores what was measured of a cell's module before the rounds, unless a resumed run has that already.
    pub(super) fn figures_before_rounds(&self, cell: &str, mut figures: Vec<(Measure, Amount)>) -> Result<()> {
        figures.retain(|&(measure, _)| !self.stored_figures.contains(&(cell.to_owned(), measure)));
        self.figures(None, cell, figures)
    }

    /// Stores what was measured of a cell's module as a whole.
    pub(super) fn figures(&self, round: Option<u32>, cell: &str, figures: Vec<(Measure, Amount)>) -> Result<()> {
        let sample = |(measure, amount)| ModuleSample { round, sample: Sample::new(cell, measure, amount) };
        self.writer.module_samples(&figures.into_iter().map(sample).collect::<Vec<_>>())
    }

    /// Stores a failure, and tells the user at once if it is the cell's first.
    pub(super) fn failure(&self, block: BlockId, cell: &str, fault: &Fault) -> Result<()> {
        if !self.failed().iter().any(|(other, _)| other == cell) {
            progress::warn(&format!("{cell} failed {}: {fault}", block.test.name));
        }
        self.store_failure(block, cell, fault)
    }

    /// Stores that a test fails in all of `cells`, and tells the user if no cell had failed it before.
    pub(super) fn exclusion(&self, block: BlockId, cells: &[&str], fault: &Fault) -> Result<()> {
        if !self.failed().iter().any(|(_, test)| *test == block.test.name) {
            progress::warn(&format!("{} counts nowhere: {fault}", block.test.name));
        }
        let mut not_yet_failed = cells.iter().filter(|cell| !self.has_failed(cell, block.test));
        not_yet_failed.try_for_each(|cell| self.store_failure(block, cell, fault))
    }

    fn store_failure(&self, BlockId { round, group, test, .. }: BlockId, cell: &str, fault: &Fault) -> Result<()> {
        let (cell, test) = (cell.to_owned(), test.name.clone());
        self.failed().insert((cell.clone(), test.clone()));
        let (kind, message) = (fault.kind, scrub::for_run(&fault.message));
        self.writer.failure(&Failure { round, group, cell, test, kind, message })
    }
}
