//! What measuring yields: samples and failures.

use std::fmt;
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::measure::Measure;
use crate::probe::{IdleValue, Reading};
use crate::quantity::Amount;

/// The samples of one test, in one group of cells, in one round. A block is stored whole, or measured again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The round, counting from 1.
    pub round: u32,
    /// The number of the group in the manifest's plan.
    pub group: u32,
    /// The test's name.
    pub test: String,
    /// In the order of measuring.
    pub samples: Vec<Sample>,
    /// The idle value of the kind of core that measured it, as far as it was known when the block ended.
    pub idle_value: Option<IdleValue>,
    /// In a *make-up round*, which comes after the planned ones, the round that its cells had skipped.
    pub makes_up_for: Option<u32>,
}

impl Block {
    /// The planned round that it counts as, and in whose layouts it was measured.
    pub fn planned_round(&self) -> u32 {
        self.makes_up_for.unwrap_or(self.round)
    }
}

/// One measurement of one cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    /// The cell's id.
    pub cell: String,
    /// What was measured.
    pub measure: Measure,
    /// The amount for all iterations together. A time is without what other processes took from it.
    pub total: Amount,
    /// How many times the test ran. It is 1 for a measure that does not repeat anything.
    pub iterations: u64,
    /// How long the work lasted, if a clock was read around it.
    pub span: Option<Span>,
    /// What the probe read around the work and during it.
    pub reading: Option<Reading>,
    /// Whether the test reached a steady state before the limit. Only a sample of [`Measure::Warmup`] says this.
    pub settled: Option<bool>,
}

impl Sample {
    /// A sample that is only an amount.
    pub fn new(cell: &str, measure: Measure, total: Amount) -> Self {
        Self { cell: cell.to_owned(), measure, total, iterations: 1, ..Self::default() }
    }

    /// The amount for one iteration.
    pub fn per_iteration(&self) -> Amount {
        Amount(self.total.0 / self.iterations as f64)
    }
}

/// A stretch of time in which a guest worked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// From its start to its end.
    pub elapsed: Duration,
    /// The part in which the guest was ready to run, but others had its core. `None` where the system does not tell.
    pub withheld: Option<Duration>,
}

impl Span {
    /// The guest's own time: that in which it ran, or waited of its own accord.
    pub fn net(self) -> Duration {
        self.elapsed.saturating_sub(self.withheld.unwrap_or_default())
    }
}

/// Two stretches, one after the other.
impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let withheld = self.withheld.into_iter().chain(other.withheld).reduce(Add::add);
        Self { elapsed: self.elapsed + other.elapsed, withheld }
    }
}

/// A sample of a cell's module or process as a whole, such as its size or its peak memory.
#[derive(Clone, Debug, PartialEq)]
pub struct ModuleSample {
    /// `None` if it was taken once, before the rounds.
    pub round: Option<u32>,
    /// The sample itself.
    pub sample: Sample,
}

/// An exact sample of one test, which the counting copy of a cell's module gave before the rounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Count {
    /// The test's name.
    pub test: String,
    /// The sample itself.
    pub sample: Sample,
}

/// A test that failed in a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The round in which it failed, counting from 1.
    pub round: u32,
    /// The number of the group in the manifest's plan.
    pub group: u32,
    /// The cell's id.
    pub cell: String,
    /// The test's name.
    pub test: String,
    /// How it failed.
    pub kind: FailureKind,
    /// Which of the test's samples in that cell it costs.
    pub scope: FailureScope,
    /// What happened, on one line, often with the end of what the program printed.
    pub message: String,
}

/// What a failure costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureScope {
    /// The test has no samples in that round. Those of other rounds count.
    Round,
    /// The test's samples count nowhere, in any round.
    Run,
}

/// How a test failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The guest trapped, died or could not start.
    Crash,
    /// A step took longer than the plan allows.
    Timeout,
    /// The output was wrong, or the test returned something other than success.
    Output,
    /// The guest gave a time that cannot be true, such as zero.
    Clock,
    /// An iteration takes about as long as an empty one.
    NoWork,
    /// The work changes from call to call.
    Drift,
    /// The module's memory keeps growing from call to call.
    Leak,
    /// The command works until the clock tells it to stop, so its time says nothing of its speed.
    StopsByClock,
    /// The runtime's definition has no way to give the guest its arguments or its folders.
    Definition,
    /// The test was not started, because the tests before it all hung or could not start.
    NotTried,
}

impl FailureKind {
    /// Whether a moment's trouble of the machine or the runtime can cause it, so that another round may go well.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Crash | Self::Timeout | Self::Clock | Self::NotTried)
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
