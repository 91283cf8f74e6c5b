//! The rows of a run's CSV files.

use serde::{Deserialize, Serialize};

/// One timed batch. Rows of one round, attempt, group and test stand in the order of measuring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub round: u32,
    /// Counts from 1, and grows each time the run is resumed.
    pub attempt: u32,
    pub group: u32,
    pub cell: String,
    pub test: String,
    pub phase: Phase,
    pub iterations: u64,
    /// The time of all iterations by the guest's clock.
    pub nanos: u64,
    /// The CPU time of the guest's process over the same batch, where the host can see it.
    pub cpu_nanos: Option<u64>,
}

impl Sample {
    /// The time of one iteration. CPU time below the guest's own reading means that
    /// another process held the core for part of the batch, and that part does not count.
    pub fn nanos_per_iteration(&self) -> f64 {
        self.cpu_nanos.map_or(self.nanos, |cpu| cpu.min(self.nanos)) as f64 / self.iterations as f64
    }
}

/// What a [`Sample`] row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// All the work that was discarded before the test settled.
    Warmup,
    /// As `Warmup`, but the limit came first.
    Unsettled,
    Measure,
    /// Has no cell and no time: the group finished this test in this round and attempt.
    /// Samples that no such row closes were interrupted, and count nowhere.
    Done,
}

/// A test that failed in a cell. Its times in that cell count nowhere, in any round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub round: u32,
    pub attempt: u32,
    pub group: u32,
    pub cell: String,
    pub test: String,
    pub kind: FailureKind,
    pub message: String,
}

/// How a test failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    Crash,
    Timeout,
    /// Wrong output, or a result other than success.
    Output,
    /// A time that cannot be true, such as zero.
    Clock,
}

impl std::fmt::Display for FailureKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What one process of a cell cost, apart from its tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub round: u32,
    pub cell: String,
    /// From starting the process to the guest's first output.
    pub startup_nanos: Option<u64>,
    /// The process's own peak resident memory.
    pub peak_bytes: Option<u64>,
}
