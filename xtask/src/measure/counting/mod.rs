//! Shows whether each call of a test does the same work, before anything is timed.
//!
//! A warm loop calls one instance again and again, and real code changes under that: it caches, leaks, grows, or starts to
//! return an error. The *counting copy* of a module tells exactly how many instructions each batch of calls executed.
//!
//! - [`history`] calls one test in a process of its own, and records what each batch did.
//! - `rules` decides from that record whether the test can be timed.
//! - [`neighbours`] finds the tests whose work is changed by other tests in the same process.
//! - [`command`] counts a whole command.

pub mod command;
pub mod history;
pub mod neighbours;
mod rules;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmgauge_harness::run::{Count, Sample};
use wasmgauge_harness::{Amount, Measure, Warning};

pub use rules::{changed_output, leak_in_timed_guest};

use super::cell::ReadyCell;
use crate::support::fault::Fault;
use crate::support::scrub;
use history::CountedBatch;

/// What counting has shown of one module: for each test's name, its count or why it has none. It is empty for a component.
#[derive(Default)]
pub struct BuildCounts(pub BTreeMap<String, Result<TestCount, Fault>>);

#[derive(Default)]
pub struct TestCount {
    /// The instructions of the first call. A command has no other, and so leaves this out.
    first: Option<u64>,
    /// The later calls, in order.
    batches: Vec<CountedBatch>,
    pub host_calls: HostCalls,
    /// Why it cannot be timed.
    pub refusal: Option<Fault>,
    /// Whether other tests in its process change its work.
    pub needs_own_process: bool,
}

/// What the timed work asked of its host.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HostCalls {
    /// The stubs that it called, by their place among the module's.
    pub stubs: Vec<usize>,
    /// How long it asked to sleep, in one call.
    pub sleep: Duration,
}

impl HostCalls {
    /// From what a counting copy printed on standard error in this many `calls`.
    fn read(standard_error: &str, calls: u64) -> Self {
        let slept = reported_numbers("slept", standard_error).fold(0, u64::saturating_add);
        Self {
            stubs: reported_numbers("stub", standard_error).map(|number| number as usize).collect(),
            sleep: Duration::from_nanos(slept / calls.max(1)),
        }
    }
}

impl BuildCounts {
    pub fn of(&self, test: &str) -> Option<&TestCount> {
        self.0.get(test)?.as_ref().ok()
    }

    pub fn refusal(&self, test: &str) -> Option<&Fault> {
        self.of(test)?.refusal.as_ref()
    }
}

impl TestCount {
    fn calls(&self) -> u64 {
        self.batches.iter().map(|batch| batch.calls).sum()
    }

    /// The size of the module's memory after the last call.
    pub fn memory_bytes(&self) -> u64 {
        self.batches.last().map_or(0, |batch| batch.memory_bytes)
    }

    /// Its samples, from its first `calls` warm calls.
    fn samples(&self, cell: &str, calls: u64) -> Vec<Sample> {
        let mut done = 0;
        let is_wanted = |batch: &&CountedBatch| {
            done += batch.calls;
            done <= calls
        };
        let mut batches: Vec<CountedBatch> = self.batches.iter().take_while(is_wanted).copied().collect();
        let memory = batches.last().map(|batch| batch.memory_bytes).filter(|&bytes| bytes > 0);

        // Three samples keep the mean and the range: the lightest batch, the heaviest, and all others together.
        batches.sort_by(|a, b| a.per_call().total_cmp(&b.per_call()));
        let parts = match &batches[..] {
            [lightest, .., heaviest] if lightest.per_call() < heaviest.per_call() => {
                vec![&batches[..1], &batches[1..batches.len() - 1], &batches[batches.len() - 1..]]
            }
            all => vec![all],
        };
        let exact = |measure, amount: u64| Sample::new(cell, measure, Amount(amount as f64));
        let of_part = |part: &[CountedBatch]| Sample {
            iterations: part.iter().map(|batch| batch.calls).sum(),
            ..exact(Measure::Instructions, part.iter().map(|batch| batch.instructions).sum())
        };
        let mut samples: Vec<Sample> = parts.into_iter().filter(|part| !part.is_empty()).map(of_part).collect();
        samples.extend(self.first.map(|first| exact(Measure::FirstInstructions, first)));
        samples.extend(memory.map(|bytes| exact(Measure::LinearMemory, bytes)));
        samples
    }
}

/// The count of `test` in `cell`, if it can be timed there.
fn sound<'a>(cell: &'a ReadyCell, test: &str) -> Option<&'a TestCount> {
    cell.counts.of(test).filter(|count| count.refusal.is_none() && !count.batches.is_empty())
}

/// What a run stores of one of its `cells`. A test's mean is over the same calls in every build.
pub fn samples_of(cell: &ReadyCell, cells: &[ReadyCell]) -> Vec<Count> {
    let of_test = |test: &String| {
        let calls = cells.iter().filter_map(|cell| sound(cell, test)).map(TestCount::calls).min()?;
        let samples = sound(cell, test)?.samples(&cell.id, calls);
        Some(samples.into_iter().map(|sample| Count { test: test.clone(), sample }).collect::<Vec<_>>())
    };
    cell.counts.0.keys().filter_map(of_test).flatten().collect()
}

/// Why `test` cannot be timed, if that is so for every module among `cells`.
pub fn refusal_of_all(cells: &[ReadyCell], test: &str) -> Option<Fault> {
    let of_modules = cells.iter().filter(|cell| !cell.launches[0].is_native).map(|cell| cell.counts.refusal(test));
    of_modules.collect::<Option<Vec<_>>>()?.first().copied().cloned()
}

/// A warning of the tests that a module has no count of, though they work: `works` tells that for a cell and a test.
pub fn warning_of_uncounted(cells: &[ReadyCell], works: impl Fn(&ReadyCell, &str) -> bool) -> Option<Warning> {
    let mut uncounted: BTreeMap<&String, &Fault> = BTreeMap::new();
    for cell in cells {
        for (test, fault) in cell.counts.0.iter().filter_map(|(test, count)| Some((test, count.as_ref().err()?))) {
            if !uncounted.contains_key(test) && works(cell, test) {
                uncounted.insert(test, fault);
            }
        }
    }
    let why = scrub::for_run(&uncounted.values().next()?.message);
    Some(Warning::NotCounted { tests: uncounted.into_keys().cloned().collect(), why })
}

/// The numbers that injected code has printed on standard error, in lines `@wg NAME NUMBER`.
pub fn reported_numbers<'a>(name: &str, standard_error: &'a str) -> impl Iterator<Item = u64> + use<'a> {
    let start = format!("@wg {name} ");
    standard_error.lines().filter_map(move |line| line.strip_prefix(&start)?.parse().ok())
}
