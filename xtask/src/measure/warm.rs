//! Brings a test to its steady state in a guest, and checks its output on the way.

use std::time::Duration;

use anyhow::Result;

use super::expected;
use super::guest::{Batch, Guest};
use super::survey::Surveyed;

/// A JIT is watched in chunks of this length,
pub const CHUNK: Duration = Duration::from_millis(25);
/// until its other threads have been idle for this long.
const QUIET: Duration = Duration::from_millis(45);
/// Where threads cannot be seen, a JIT gets this long instead.
const BLIND: Duration = Duration::from_millis(500);
/// Two batches in a row that differ by less than this factor show a steady state.
const STEADY: f64 = 1.1;
/// A test that has had this much time, and [`LEAST_STEPS`] batches, is measured as it is and flagged.
const LIMIT: Duration = Duration::from_secs(3);
const LEAST_STEPS: u32 = 5;
/// The same for a guest that does not compile, whose batches are short.
const MOST_STEPS: u32 = 60;

/// The outcome of a warm-up.
pub struct Warmed {
    /// All that was discarded.
    pub discarded: Batch,
    pub settled: bool,
    /// The last batch.
    pub last: Batch,
    /// Whether the last batch was already steady, and stands as a sample.
    pub last_counts: bool,
}

/// How to warm one guest on one test.
#[derive(Clone, Copy)]
pub struct Warming<'a> {
    pub test: &'a Surveyed,
    pub jit: bool,
    pub batch: Duration,
    /// For a test too long to repeat lightly: an iteration that nothing disturbed is kept as a sample.
    pub in_place: bool,
}

impl Warming<'_> {
    pub fn run(&self, guest: &mut Guest) -> Result<Warmed> {
        let mut discarded = Batch::default();
        let (mut previous, mut quiet_nanos): (Option<Batch>, u64) = (None, 0);
        for step in 1.. {
            let threads = self.jit.then(|| guest.threads());
            let (mut last, undisturbed) = match previous {
                None => self.first(guest)?,
                Some(previous) => (guest.run(&self.test.word, self.iterations(previous))?, true),
            };
            // One iteration can be shorter than a step of the clock. The batch that grew from it cannot.
            if previous.is_some_and(|previous| previous.nanos == 0) {
                last.check_timed()?;
            }
            last.cpu_nanos = last.cpu_nanos.filter(|_| !self.test.waits);
            let steady = previous.is_some_and(|previous| (previous.each() / last.each()).ln().abs() < STEADY.ln());
            let mut settled = undisturbed && (self.in_place || steady);
            if let Some(before) = threads {
                let after = guest.threads();
                let used: Vec<u64> =
                    after.iter().map(|(id, nanos)| nanos.saturating_sub(*before.get(id).unwrap_or(&0))).collect();
                let helpers = used.iter().sum::<u64>() - used.iter().max().unwrap_or(&0);
                // Housekeeping takes under 1%. But the first iteration, however long, ran cold code if anything compiled.
                let most = if previous.is_none() { 1_000_000 } else { u64::MAX };
                let quiet = helpers <= (last.nanos / 100).clamp(250_000, most);
                quiet_nanos = if quiet { quiet_nanos + last.nanos } else { 0 };
                settled &= u128::from(quiet_nanos) >= if after.is_empty() { BLIND } else { QUIET }.as_nanos();
            }
            let out_of_time = step >= LEAST_STEPS && u128::from(discarded.nanos) >= LIMIT.as_nanos();
            let ends = settled || out_of_time || (!self.jit && step >= MOST_STEPS);
            if !(ends && self.in_place) {
                discarded.iterations += last.iterations;
                discarded.nanos += last.nanos;
            }
            if ends {
                return Ok(Warmed { discarded, settled, last, last_counts: self.in_place });
            }
            previous = Some(last);
        }
        unreachable!("the loop ends by returning")
    }

    /// The output check, and whether page faults and printing took under about 0.5% of it.
    fn first(&self, guest: &mut Guest) -> Result<(Batch, bool)> {
        let before = guest.peak_bytes().filter(|_| self.in_place);
        let (batch, output) = guest.check(&self.test.word)?;
        self.test.expected.iter().try_for_each(|expected| expected::verify(&output, expected))?;
        let grown = before.and_then(|before| Some(guest.peak_bytes()?.saturating_sub(before)));
        Ok((batch, grown.is_some_and(|bytes| 100 * bytes + 40_000 * output.len() as u64 <= batch.nanos)))
    }

    fn iterations(&self, previous: Batch) -> u64 {
        match (self.in_place, self.jit) {
            (true, _) => 1,
            // A clock may read a very short batch as no time at all, so batches grow by steps.
            (false, jit) => previous.fitting(if jit { CHUNK } else { self.batch }).min(1000 * previous.iterations),
        }
    }
}
