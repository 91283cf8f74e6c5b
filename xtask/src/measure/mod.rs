//! Takes the samples of a run. Nothing is compiled or fetched from here on.

pub mod expected;
mod guest;
pub mod ledger;
pub mod lockstep;
pub mod processes;
pub mod schedule;
pub mod screen;
mod seat;
pub mod survey;
mod warm;

use std::time::Duration;

use wasmgauge_harness::run::FailureKind;

use crate::precompile::Launch;
use crate::support::cache::Cache;

/// A cell that is ready to be measured.
#[derive(Clone, Default)]
pub struct Subject {
    pub id: String,
    /// One for all tests, or one for each.
    pub launches: Vec<Launch>,
    /// Runs a module that does nothing, to show the start-up time.
    pub idle: Option<Launch>,
    pub jit: bool,
    pub clocks: Clocks,
}

/// How well a guest can be timed.
#[derive(Clone, Copy, Default)]
pub struct Clocks {
    /// False if the work happens in a process whose CPU time cannot be read, as with a container.
    pub cpu_visible: bool,
    /// The smallest step of the guest's clock, which is at least the cost of reading it.
    pub step: Duration,
}

/// What every guest is run under.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// Provides each process's private folder.
    pub cache: &'a Cache,
    pub timeout: Duration,
}

/// Something that a guest did wrong. Any other error is ours or the machine's, and ends the run.
#[derive(Debug)]
pub struct Fault {
    pub kind: FailureKind,
    pub message: String,
}

impl Fault {
    fn error(kind: FailureKind, message: impl Into<String>) -> anyhow::Error {
        Self { kind, message: message.into() }.into()
    }

    /// Separates a guest's fault from the errors that end the run.
    pub fn catch<T>(result: anyhow::Result<T>) -> anyhow::Result<Result<T, Self>> {
        result.map_or_else(|error| error.downcast().map(Err), |value| Ok(Ok(value)))
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
