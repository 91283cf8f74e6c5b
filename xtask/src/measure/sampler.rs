//! What the round loop asks of a kind of experiment.
//!
//! A test is named by its index in [`Sampler::tests`]. What a guest does wrong is returned as a [`Fault`], and is
//! recorded as a result. Any other error ends the run.

use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::{Answers, Span, Test, Timing};
use wasmgauge_harness::{Amount, Measure, Warning};

use super::batch::Batch;
use super::cell::{Limits, ReadyCell};
use super::probe::ProbeLog;
use crate::precompile::Launch;
use crate::support::fault::Fault;

/// One way of taking samples. Making one runs its *preflight*: a trial of each test, which gives no sample.
pub trait Sampler: Send + Sync {
    /// The tests, each with a rough time for the plan.
    fn tests(&self) -> &[Test];

    /// What the preflight has found that a reader of the tables must know.
    fn warnings(&self) -> Vec<Warning>;

    /// The tests that work in the build of the cell with this id, and the results that it is held to. `None` if the
    /// preflight does not look.
    fn answers(&self, _cell: &str) -> Option<Answers> {
        None
    }

    /// What the preflight has measured of a cell's module as a whole.
    fn preflight_figures(&self, _cell: &ReadyCell) -> Vec<(Measure, Amount)> {
        Vec::new()
    }

    fn placement(&self) -> Placement;

    /// What its samples are samples of.
    fn timing(&self) -> Timing {
        Timing::default()
    }

    /// How many turns each guest takes at a test in one round. Disturbed turns are repeated on top of these.
    fn turns_per_round(&self, test: usize) -> u64;

    /// Roughly how long a test takes in one cell and round. Only the progress bar uses this.
    fn expected_time(&self, cell: &ReadyCell, test: usize) -> Duration;

    /// Why a test cannot be measured in any cell, if the preflight has shown that.
    fn reason_to_exclude(&self, _test: usize) -> Option<Fault> {
        None
    }

    /// How it takes a cold start, if it can.
    fn cold(&self) -> Option<&dyn ColdSampler> {
        None
    }

    /// Whether a sample is of warm code in a process that lives on, and not of a whole process.
    fn is_warm(&self) -> bool {
        false
    }

    /// A command for a shell that runs one test in one cell.
    fn shell_command(&self, cell: &ReadyCell, _test: usize) -> Result<String> {
        cell.launches[0].for_shell(&[], &[])
    }

    /// Starts a cell's guest for one round, on the calling thread's core.
    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>>;
}

/// What a cold start asks of a kind of experiment.
pub trait ColdSampler {
    /// The test whose first result ends a cold start, if any works.
    fn test(&self) -> Option<usize>;

    fn limits(&self) -> Limits<'_>;

    /// Starts a new process of `cell` with `launch`, and checks the first result that it gives.
    fn first_result(
        &self,
        cell: &ReadyCell,
        launch: &Launch,
        limits: Limits,
        probe: &mut ProbeLog,
    ) -> Result<FirstResult>;

    /// Times a process of the empty module in the same way.
    fn empty_start(&self, launch: &Launch, limits: Limits, probe: &mut ProbeLog) -> Result<Span>;
}

/// What a new process showed up to its first result.
pub struct FirstResult {
    pub process: Span,
    /// The time before that, in which a browser came to rest.
    pub settling: Duration,
    /// The first call, or a command's `_start`, if that was timed.
    pub call: Option<Span>,
    /// Whether the guest sets itself up before that call, and then says that it is ready.
    pub has_set_up: bool,
    /// Our hosts tell the times of their phases there.
    pub standard_error: String,
}

/// One cell in one round.
pub trait Guest {
    /// Checks a test's output and warms it up, so that its turns can follow each other closely.
    fn prepare(&mut self, _test: usize, _probe: &mut ProbeLog) -> Result<Option<WarmUp>> {
        Ok(None)
    }

    /// Takes one sample. It must call [`ProbeLog::begin`] right before the timed work, and [`ProbeLog::read`] at each
    /// tick while that lasts.
    fn turn(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Turn>;

    /// Checks after the turns that the test still does the work that it did at first.
    fn recheck(&mut self, _test: usize) -> Result<()> {
        Ok(())
    }

    /// Follows the calling thread to another core.
    fn move_to(&self, _core: usize) {}

    /// Returns what the round has measured of the module as a whole, such as its start-up time.
    fn end_round(&mut self) -> Result<Vec<(Measure, Amount)>> {
        Ok(Vec::new())
    }
}

/// Which cores a sampler's guests run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Small groups side by side, each pinned to a core of its own.
    Groups {
        /// About how much memory one guest needs.
        bytes_each: u64,
    },
    /// All cells on one core, one at a time, because they may share the user's files.
    OneCore,
    /// As the published study ran: one after the other, wherever the system puts them, and with no probe.
    Unpinned,
}

/// The work that was discarded before a test's first sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct WarmUp {
    pub iterations: u64,
    pub time: Duration,
    /// Whether the test reached a steady state before the limit.
    pub settled: bool,
}

/// What one turn gave.
pub struct Turn {
    pub batch: Batch,
    /// The figure that the program printed, if that is the sample and not the batch's time.
    pub reported: Option<Amount>,
    /// A long test is warmed up in its first turn, and not beforehand.
    pub warm_up: Option<WarmUp>,
}

impl From<Batch> for Turn {
    fn from(batch: Batch) -> Self {
        Self { batch, reported: None, warm_up: None }
    }
}
