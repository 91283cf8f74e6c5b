//! Counts one process of a command, and finds a command that works until the clock tells it to stop.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wasmgauge_harness::run::FailureKind;
use wasmgauge_harness::words::thousands;

use super::history::CountedBatch;
use super::{HostCalls, TestCount, reported_numbers};
use crate::measure::cell::Limits;
use crate::measure::samplers::command::Program;
use crate::precompile::Launch;
use crate::rewrite::FAST_CLOCK;
use crate::support::fault::Fault;

/// A program that only prints how long it took reads the clock this often.
const READINGS_OF_STOPWATCH: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct CommandCount {
    /// Between its markers if it has any, and else in its `_start`.
    instructions: u64,
    memory_bytes: u64,
    clock_readings: u64,
    host_calls: HostCalls,
}

impl CommandCount {
    pub fn record(launch: &Launch, program: &Program, limits: Limits) -> Result<Self> {
        let (finished, _) = program.surroundings.run(launch, limits, &mut |_| {})?;
        let [_, said] = finished.printed()?;
        let said = String::from_utf8_lossy(&said);
        let number =
            |name| reported_numbers(name, &said).last().context(Fault::new(FailureKind::Output, "gave no count"));
        Ok(Self {
            instructions: number(if program.has_markers { "marked" } else { "ran" })?,
            memory_bytes: number("memory")?,
            clock_readings: number("readings")?,
            host_calls: HostCalls::read(&said, 1),
        })
    }

    pub fn may_stop_by_clock(&self) -> bool {
        self.clock_readings > READINGS_OF_STOPWATCH
    }

    /// A program stops by the clock if it does under half of its work `with_fast_clock`. Its instructions then mean
    /// nothing, and neither does its time, unless it reports a figure of its own.
    pub fn to_count(&self, with_fast_clock: Option<&Self>, program: &Program) -> TestCount {
        let Self { instructions, memory_bytes, .. } = *self;
        let count = TestCount { host_calls: self.host_calls.clone(), ..TestCount::default() };
        let Some(fewer) = with_fast_clock.map(|it| it.instructions).filter(|&fewer| fewer < instructions / 2) else {
            return TestCount { batches: vec![CountedBatch { calls: 1, instructions, memory_bytes }], ..count };
        };
        let why = format!(
            "it stops by the clock, so its time says nothing of its speed: it executes {} instructions, and {} if its clock \
             runs {FAST_CLOCK} times as fast. Give it a set amount of work, or pass --reported-rate with a pattern for the \
             score that it prints",
            thousands(instructions),
            thousands(fewer)
        );
        let goes_by_clock = program.surroundings.invocation.reported.is_none();
        TestCount { refusal: goes_by_clock.then(|| Fault::new(FailureKind::StopsByClock, why)), ..count }
    }
}
