//! Writes a run's samples and failures, and knows what the run has stored so far. A resumed run measures the rest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use wasmgauge_harness::probe::IdleValue;
use wasmgauge_harness::run::{Block, Count, Failure, FailureScope, Manifest, ModuleSample, Run, Sample, Test, Writer};
use wasmgauge_harness::{Amount, Measure, Warning};

use super::cell::ReadyCell;
use crate::support::fault::Fault;
use crate::support::{progress, scrub};

pub struct SampleWriter {
    writer: Writer,
    /// The round, the group and the test of each block that was stored before these rounds began.
    stored_blocks: HashSet<(u32, u32, String)>,
    /// The cell and the measure of each sample of a whole module that was stored before these rounds began.
    stored_figures: HashSet<(String, Measure)>,
    /// The cell, the test and the measure of each count that was stored before these rounds began.
    stored_counts: HashSet<(String, String, Measure)>,
    /// The cell and the round of each cold start that was stored before these rounds began.
    stored_cold_starts: HashSet<(String, Option<u32>)>,
    failed: Mutex<Failed>,
}

#[derive(Default)]
struct Failed {
    /// What each cell has lost of each test. A test that is lost for the run is not tried again.
    lost: HashMap<(String, String), Lost>,
    /// Why a cold start failed, by the cell's id. It is not tried again.
    cold_starts: BTreeMap<String, String>,
    /// The warnings that the user has seen.
    told: HashSet<String>,
}

enum Lost {
    /// Native is in every group, so it can lose several blocks of one round.
    Round {
        round: u32,
        groups: Vec<u32>,
    },
    Run,
}

/// Names a block that is to be measured.
#[derive(Clone, Copy)]
pub struct BlockId<'a> {
    pub round: u32,
    pub group: u32,
    pub test: &'a Test,
    /// The index by which the sampler knows the test.
    pub test_index: usize,
    /// In a make-up round, the planned round that it stands for.
    pub makes_up_for: Option<u32>,
}

impl SampleWriter {
    /// `stored` is what the folder of `writer` holds already.
    pub fn new(writer: Writer, stored: &Run) -> Self {
        // A failure that cost only a round is forgotten, so a resumed run gives its test a fresh chance.
        let lasting = stored.failures.iter().filter(|it| it.scope == FailureScope::Run);
        let lost = lasting.map(|it| ((it.cell.clone(), it.test.clone()), Lost::Run)).collect();
        let failed = Mutex::new(Failed { lost, ..Failed::default() });
        let (stored_blocks, stored_figures, stored_counts, stored_cold_starts) = Default::default();
        let mut this = Self { writer, stored_blocks, stored_figures, stored_counts, stored_cold_starts, failed };
        this.note_stored(stored);
        this
    }

    /// Takes note of all that the folder holds by now, so that it is not measured again.
    pub fn note_stored(&mut self, stored: &Run) {
        let of_count = |Count { test, sample }: &Count| (sample.cell.clone(), test.clone(), sample.measure);
        self.stored_blocks = stored.blocks.iter().map(|block| (block.round, block.group, block.test.clone())).collect();
        self.stored_figures =
            stored.module_samples.iter().map(|it| (it.sample.cell.clone(), it.sample.measure)).collect();
        self.stored_counts = stored.counts.iter().map(of_count).collect();
        let cold_starts = stored.module_samples.iter().filter(|it| it.sample.measure == Measure::Cold);
        self.stored_cold_starts = cold_starts.map(|it| (it.sample.cell.clone(), it.round)).collect();
    }

    /// Marks the run as finished, which is the last thing written to it.
    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        self.writer.finish(manifest)
    }

    /// Stores a manifest whose plan has grown.
    pub fn replan(&self, manifest: &Manifest) -> Result<()> {
        self.writer.replan(manifest)
    }

    pub(super) fn is_stored(&self, block: BlockId) -> bool {
        self.stored_blocks.contains(&(block.round, block.group, block.test.name.clone()))
    }

    /// Whether `cell` has failed the block's test, in this block or for the whole run.
    pub(super) fn has_failed(&self, cell: &str, BlockId { round, group, test, .. }: BlockId) -> bool {
        match self.failed().lost.get(&(cell.to_owned(), test.name.clone())) {
            Some(Lost::Round { round: lost, groups }) => *lost == round && groups.contains(&group),
            Some(Lost::Run) => true,
            None => false,
        }
    }

    fn failed(&self) -> MutexGuard<'_, Failed> {
        self.failed.lock().expect("nothing panics under this lock")
    }

    /// Stores a whole block. `idle_value` is what the probe reads on a quiet core, as far as that is known by now.
    pub(super) fn block(&self, id: BlockId, samples: Vec<Sample>, idle_value: Option<IdleValue>) -> Result<()> {
        let BlockId { round, group, test, makes_up_for, .. } = id;
        self.writer.block(&Block { round, group, test: test.name.clone(), samples, idle_value, makes_up_for })
    }

    /// Stores what was measured of a cell's module before the rounds, unless a resumed run has that already.
    pub(super) fn figures_before_rounds(&self, cell: &str, mut figures: Vec<(Measure, Amount)>) -> Result<()> {
        figures.retain(|&(measure, _)| !self.stored_figures.contains(&(cell.to_owned(), measure)));
        self.figures(None, cell, figures)
    }

    /// Stores a cell's counts, unless a resumed run has them already.
    pub(super) fn counts(&self, cell: &str, counts: &[Count]) -> Result<()> {
        let is_new = |it: &&Count| !self.stored_counts.contains(&(cell.to_owned(), it.test.clone(), it.sample.measure));
        self.writer.counts(&counts.iter().filter(is_new).cloned().collect::<Vec<_>>())
    }

    /// Stores what was measured of a cell's module as a whole.
    pub(super) fn figures(&self, round: Option<u32>, cell: &str, figures: Vec<(Measure, Amount)>) -> Result<()> {
        let sample = |(measure, amount)| ModuleSample { round, sample: Sample::new(cell, measure, amount) };
        self.writer.module_samples(&figures.into_iter().map(sample).collect::<Vec<_>>())
    }

    pub(super) fn has_cold_starts(&self, cell: &str, round: u32) -> bool {
        self.stored_cold_starts.contains(&(cell.to_owned(), Some(round)))
    }

    /// Stores the cold starts of one cell in one round.
    pub(super) fn cold_starts(&self, round: u32, samples: Vec<Sample>) -> Result<()> {
        let in_round = |sample| ModuleSample { round: Some(round), sample };
        self.writer.module_samples(&samples.into_iter().map(in_round).collect::<Vec<_>>())
    }

    pub(super) fn cold_start_failed(&self, cell: &str, fault: &Fault) {
        self.failed().cold_starts.entry(cell.to_owned()).or_insert_with(|| scrub::for_run(&fault.message));
    }

    pub(super) fn has_failed_cold(&self, cell: &str) -> bool {
        self.failed().cold_starts.contains_key(cell)
    }

    /// A warning for each cell whose cold start failed.
    pub fn failed_cold_starts(&self) -> Vec<Warning> {
        self.failed()
            .cold_starts
            .clone()
            .into_iter()
            .map(|(cell, why)| Warning::ColdStartFailed { cell, why })
            .collect()
    }

    /// Stores a failure, and tells the user at once if it is the cell's first. A fault that may pass costs only this
    /// block, unless the cell has failed the test in another round.
    pub(super) fn failure(&self, block: BlockId, cell: &str, fault: &Fault) -> Result<()> {
        self.tell_once(cell, &format!("{cell} failed {}: {fault}", block.test.name));
        self.store_failure(block, cell, fault, fault.kind.may_pass())
    }

    /// Stores that a test cannot be timed in `cell`, and tells the user once for its module, or once if that holds
    /// `everywhere`.
    pub(super) fn exclusion(&self, block: BlockId, cell: &ReadyCell, everywhere: bool, fault: &Fault) -> Result<()> {
        if self.has_failed(&cell.id, block) {
            return Ok(());
        }
        let place = if everywhere { String::new() } else { format!(" in {}", cell.variant) };
        let subject = format!("{} gets no figure{place}", block.test.name);
        self.tell_once(&subject, &format!("{subject}: {fault}"));
        self.store_failure(block, &cell.id, fault, false)
    }

    fn tell_once(&self, subject: &str, warning: &str) {
        if self.failed().told.insert(subject.to_owned()) {
            progress::warn(warning);
        }
    }

    fn store_failure(&self, block: BlockId, cell: &str, fault: &Fault, may_pass: bool) -> Result<()> {
        let BlockId { round, group, test, .. } = block;
        let (cell, test, mut failed) = (cell.to_owned(), test.name.clone(), self.failed());
        let lost = failed.lost.entry((cell.clone(), test.clone())).or_insert(Lost::Round { round, groups: Vec::new() });
        let scope = match lost {
            Lost::Round { round: first, groups } if may_pass && *first == round => {
                groups.push(group);
                FailureScope::Round
            }
            _ => {
                *lost = Lost::Run;
                FailureScope::Run
            }
        };
        let (kind, message) = (fault.kind, scrub::for_run(&fault.message));
        self.writer.failure(&Failure { round, group, cell, test, kind, scope, message })
    }
}
