//! Brings a test to its steady state in a guest, and checks its output on the way.

use std::time::{Duration, Instant};

use anyhow::Result;
use wasmgauge_harness::{Nanos, Ratio};

use super::compilers::CompilerThreads;
use super::test::KnownTest;
use crate::measure::batch::Batch;
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::measure::sampler::WarmUp;

/// A JIT is warmed up in batches of this length, and its compiler threads are looked at after each.
const BATCH_OF_JIT: Duration = Duration::from_millis(12);
/// In a JIT, a test counts as long only from this native time on.
const LONG_IN_JIT: Duration = Duration::from_millis(25);
/// Two batches in a row whose times differ by less than this factor show a steady state.
const STEADY: Ratio = Ratio(1.1);
/// A test that has not settled after this time, and at least this many batches, is measured as it is, with a warning.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const LEAST_BATCHES: u32 = 5;
/// A guest without a JIT gets no more than this many batches, since it has little to settle.
const MOST_BATCHES_WITHOUT_JIT: u32 = 60;

/// JavaScript has levelled off when the best of this many batches gains less than this factor on all before them.
const LEVEL_BATCHES: usize = 8;
const LEAST_GAIN: Ratio = Ratio(1.03);

/// How to warm up one test in one guest.
#[derive(Clone, Copy)]
pub struct WarmUpPlan<'a> {
    test: &'a KnownTest,
    jit: bool,
    /// The length of a timed batch.
    batch: Duration,
    /// Whether one iteration is too long to throw away lightly. The last one of the warm-up is then kept as a sample.
    pub keeps_last_iteration: bool,
}

impl<'a> WarmUpPlan<'a> {
    pub fn new(test: &'a KnownTest, jit: bool, batch: Duration) -> Self {
        let long = if jit { LONG_IN_JIT.max(2 * batch) } else { 2 * batch };
        Self { test, jit, batch, keeps_last_iteration: test.time >= long.into() }
    }

    /// Runs batches until one is steady and no compiler is at work. Returns what was discarded, and that last batch.
    pub fn run(&self, guest: &mut Connection, probe: &mut ProbeLog) -> Result<(WarmUp, Batch)> {
        let started = Instant::now();
        let mut compilers = self.jit.then(|| CompilerThreads::of(guest));
        let (mut last, mut is_steady) = self.check_output(guest, probe)?;
        let (mut discarded, mut batches) = (WarmUp::default(), 1);
        let mut times = Vec::new();
        loop {
            let is_compiled = compilers.as_mut().is_none_or(|compilers| compilers.are_done_after(last));
            times.push(last.per_iteration());
            discarded.settled =
                (is_steady && is_compiled) || (self.test.selected.is_javascript() && has_levelled_off(&times));
            let is_over = discarded.settled || self.is_at_limit(batches, started);
            if !(is_over && self.keeps_last_iteration) {
                discarded.iterations += last.iterations;
                discarded.time += last.span.net();
            }
            if is_over {
                return Ok((discarded, last));
            }
            let next = self.next_batch(guest, last, probe)?;
            // A long test warms the caches within its first iteration, so its second is steady.
            is_steady =
                self.keeps_last_iteration || (last.per_iteration() / next.per_iteration()).distance_from_one() < STEADY;
            (last, batches) = (next, batches + 1);
        }
    }

    /// Runs the first iteration, and checks its output. Returns it, and whether it is as good as a warm one.
    ///
    /// That can only be so in a long test, and only if its one-time costs are under 0.5% of it. It is never so in a JIT,
    /// which can compile a small hot function in less time than its threads need for their chores.
    fn check_output(&self, guest: &mut Connection, probe: &mut ProbeLog) -> Result<(Batch, bool)> {
        let peak_before = guest.peak_bytes().filter(|_| self.keeps_last_iteration && !self.jit);
        let (batch, printed) = self.test.check(guest, probe)?;
        self.test.verify(&printed)?;
        let Some(new_bytes) = peak_before.and_then(|before| Some(guest.peak_bytes()?.saturating_sub(before))) else {
            return Ok((batch, false));
        };
        // Touching a new byte costs about 0.5 ns, and sending a printed one to the host about 200 ns.
        let printed_bytes = (printed.out.len() + printed.err.len()) as u64;
        let one_time_costs = Duration::from_nanos(new_bytes / 2 + 200 * printed_bytes);
        Ok((batch, one_time_costs <= batch.span.elapsed / 200))
    }

    fn next_batch(&self, guest: &mut Connection, previous: Batch, probe: &mut ProbeLog) -> Result<Batch> {
        let length = if self.jit { BATCH_OF_JIT } else { self.batch };
        let batch = guest.run(
            self.test.word(),
            if self.keeps_last_iteration { 1 } else { previous.grown_towards(length) },
            probe,
        )?;
        // One iteration can be shorter than a step of the clock, but the thousand that follow it cannot. In JavaScript they
        // can, and there the trial has shown that the clock moves.
        if previous.span.elapsed.is_zero() && !self.test.selected.is_javascript() {
            batch.check_timed()?;
        }
        Ok(batch)
    }

    fn is_at_limit(&self, batches: u32, started: Instant) -> bool {
        let is_out_of_time = batches >= LEAST_BATCHES && started.elapsed() >= TIME_LIMIT;
        is_out_of_time || (!self.jit && batches >= MOST_BATCHES_WITHOUT_JIT)
    }
}

/// Whether a test with these `times` of its batches no longer gets faster.
///
/// JavaScript that allocates keeps the engine's background threads at work for good, on garbage, so they never seem done with
/// compiling. The test has paused for them after each batch, and so whatever they had to compile is in use by then.
fn has_levelled_off(times: &[Nanos]) -> bool {
    let (earlier, latest) = times.split_at(times.len().saturating_sub(LEVEL_BATCHES));
    let [before, now] = [earlier, latest].map(|times| times.iter().copied().min());
    earlier.len() >= LEVEL_BATCHES / 2 && before.zip(now).is_some_and(|(before, now)| before / now < LEAST_GAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_levelled_off_only_eight_batches_after_its_last_gain() {
        let levels_off_after = |times: &[f64]| {
            let times: Vec<Nanos> = times.iter().copied().chain([9.0, 14.0].repeat(20)).map(Nanos).collect();
            (1..times.len()).find(|&batches| has_levelled_off(&times[..batches]))
        };
        assert_eq!(levels_off_after(&[]), Some(12));
        assert_eq!(levels_off_after(&[90.0, 40.0, 20.0, 20.0, 20.0, 20.0, 12.0, 10.0]), Some(17));
    }
}
