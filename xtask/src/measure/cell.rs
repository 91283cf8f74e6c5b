//! What measuring starts from: cells that are ready, and the limits that their guests run under.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use wasmgauge_harness::run::Role;
use wasmgauge_harness::{Amount, Measure};

use super::cold::ColdStart;
use super::counting::BuildCounts;
use crate::precompile::Launch;
use crate::support::cache::Cache;

/// A cell whose runtime has run a small trial module, and whose own module is compiled.
#[derive(Clone, Default)]
pub struct ReadyCell {
    pub id: String,
    pub role: Role,
    pub runtime: String,
    pub variant: String,
    /// What preparing it has measured, such as the size of its module.
    pub figures: Vec<(Measure, Amount)>,
    /// What counting has shown of its module. A native program has none.
    pub counts: Arc<BuildCounts>,
    /// The commands that start its guest. There is one for all tests, except in a suite's own benchmark mode, where
    /// each test is a program, and for a crate, where each bench target is.
    pub launches: Vec<Launch>,
    /// The same commands for each further layout of its code.
    pub other_layouts: Arc<[Vec<Launch>]>,
    /// `None` unless the run takes cold starts.
    pub cold_start: Option<Arc<ColdStart>>,
    /// Whether its peak memory is wanted in every round, even where that takes a process of its own.
    pub samples_memory: bool,
    /// The command that runs a module which does nothing, to show the start-up time.
    pub empty_launch: Launch,
    /// Whether its runtime compiles in tiers while the guest runs.
    pub jit: bool,
    pub interpreter: bool,
    /// The smallest step of the guest's clock, which is at least the cost of reading it.
    pub clock_step: Duration,
}

impl ReadyCell {
    /// Whether it is the native build that all others are divided by. The *control* is not: it is a second process of
    /// that build, measured like any other cell to show the method's error.
    pub fn is_native(&self) -> bool {
        self.role == Role::Native
    }

    /// The cell in the layout of `round`. The first round runs the code as it was given.
    pub fn in_round(&self, round: u32) -> Cow<'_, Self> {
        let layout = (round as usize - 1) % (1 + self.other_layouts.len());
        let Some(other) = layout.checked_sub(1) else { return Cow::Borrowed(self) };
        Cow::Owned(Self { launches: self.other_layouts[other].clone(), ..self.clone() })
    }
}

/// What every guest is run under.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// Provides each process's private folder.
    pub cache: &'a Cache,
    /// How long a guest may take over one step.
    pub timeout: Duration,
    /// How often the host looks at a guest that is at work.
    pub tick: Duration,
}
