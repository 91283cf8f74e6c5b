//! Finds the tests whose work is changed by other tests in the same process, as when one export sets a mode that another
//! reads. Each such test is then timed in a process of its own.

use anyhow::Result;

use super::history::{CallHistory, CountedBatch, CountingGuest, digest_of};
use crate::measure::cell::Limits;
use crate::measure::samplers::lockstep::SelectedTest;
use crate::measure::schedule;
use crate::precompile::Launch;
use crate::support::fault::Fault;

/// The tests run in this many shuffled orders, unless two or more of those have reached this many instructions.
const ORDERS: u32 = 32;
const ENOUGH_INSTRUCTIONS: u64 = 500_000_000;
/// Other tests leave an allocator in another state. A call may leave its own range by this factor for that.
const TOLERANCE: f64 = 1.01;
/// A collector's cycle makes that range wide. So a call may also be no more than this factor over the mean.
const MOST_OVER_MEAN: f64 = 1.25;
/// A test may need this many calls to come back to its own work, since a warm-up comes before its samples.
const CALLS_TO_RECOVER: u32 = 3;
/// A test with this many instructions in a call simply gets its own process, which costs less than finding out.
const LONG_INSTRUCTIONS: u64 = 1_000_000_000;

/// The names of the disturbed ones among `tests`, each of which comes with its history in a process of its own.
pub fn disturbed(launch: &Launch, tests: &[(&SelectedTest, &CallHistory)], limits: Limits) -> Result<Vec<String>> {
    let (mut guest, mut rng) = (CountingGuest::start(launch, limits)?, schedule::rng(0, "neighbours"));
    let (mut sharing, long): (Vec<_>, Vec<_>) =
        tests.iter().copied().partition(|(_, alone)| alone.first < LONG_INSTRUCTIONS);
    let mut disturbed: Vec<String> = long.iter().map(|(test, _)| test.test.name.clone()).collect();
    let mut instructions = 0;
    for order in 1..=ORDERS {
        rng.shuffle(&mut sharing);
        for &(test, alone) in &sharing {
            instructions += alone.instructions() / alone.calls();
            // The first order only makes each test's first call.
            let is_as_alone =
                if order == 1 { guest.call(test).map(|_| true) } else { recovers(&mut guest, test, alone) };
            match Fault::catch(is_as_alone)? {
                Ok(true) => continue,
                Ok(false) => {}
                Err(_) => guest = CountingGuest::start(launch, limits)?,
            }
            disturbed.push(test.test.name.clone());
        }
        sharing.retain(|(test, _)| !disturbed.contains(&test.test.name));
        if order >= 2 && instructions >= ENOUGH_INSTRUCTIONS {
            break;
        }
    }
    Ok(disturbed)
}

/// Whether one of the test's next calls has the instructions that it has `alone`, with no other result up to then.
fn recovers(guest: &mut CountingGuest, test: &SelectedTest, alone: &CallHistory) -> Result<bool> {
    let each = alone.batches.iter().map(CountedBatch::per_call);
    let (lightest, heaviest) = (each.clone().fold(f64::INFINITY, f64::min), each.fold(0.0, f64::max));
    let mean = alone.instructions() as f64 / alone.calls() as f64;
    let usual = lightest / TOLERANCE..=(heaviest * TOLERANCE).min(mean * MOST_OVER_MEAN);
    for _ in 0..CALLS_TO_RECOVER {
        let (instructions, result) = guest.call(test)?;
        if result.is_some_and(|result| Some(digest_of(&result)) != alone.result) {
            return Ok(false);
        }
        if usual.contains(&(instructions as f64)) {
            return Ok(true);
        }
    }
    Ok(false)
}
