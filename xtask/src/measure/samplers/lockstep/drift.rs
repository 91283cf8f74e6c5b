//! Finds drift that counting cannot see: in the native build, in a component, or in the work that a host does for the
//! module. Guests are called unequally often, so the slowdown of a test that drifts would be chance.
//!
//! A rising time alone cannot show drift, because the machine's speed drifts too. So an *old* process, which has run the
//! test many times, takes turns with a *new* one.

use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::FailureKind;
use wasmgauge_harness::{Nanos, Ratio};

use super::test::KnownTest;
use crate::measure::batch::Batch;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::support::fault::Fault;

/// The work has grown if the old process's time over the new one's is above this.
const GROWN: Ratio = Ratio(1.2);
/// It has shrunk if that ratio is below this, which is more than warm caches and branch predictors can give.
const SHRUNK: Ratio = Ratio(0.2);
/// Either must hold in each of this many tries with new processes, so that neither noise nor one unlucky process decides.
const TRIES: u32 = 6;
/// A batch has the old process's calls divided by this, so that the new process stays far younger.
const AGE_IN_BATCHES: u64 = 64;
/// How many turns each process takes in a try.
const TURNS: u32 = 3;
/// The old process has at least this many calls behind it.
const LEAST_CALLS: u64 = 4;
/// Old processes run for this long in all tests together, but in each test for a time within the two limits.
const AGEING_OF_ALL_TESTS: Duration = Duration::from_secs(1);
const LEAST_AGEING: Duration = Duration::from_millis(10);
const MOST_AGEING: Duration = Duration::from_millis(200);
/// In a JIT, growth must show again between an old process and one that is this many times as old.
const OLDER_IN_JIT: u32 = 8;

/// The fault of `test`, if its work drifts in `cell`. The run has `tests` tests in all.
pub fn find(test: &KnownTest, cell: &ReadyCell, limits: Limits, tests: usize) -> Result<Option<Fault>> {
    let ageing = (AGEING_OF_ALL_TESTS / tests.max(1) as u32).clamp(LEAST_AGEING, MOST_AGEING);
    let first = between_ages(test, cell, limits, (None, ageing))?;
    // A JIT's later code can be slower than its first. That is one step, and growing work goes on.
    match first.is_some() && cell.jit {
        true => Ok(between_ages(test, cell, limits, (Some(ageing), OLDER_IN_JIT * ageing))?.and(first)),
        false => Ok(first),
    }
}

/// The same from processes that have run the test for these two lengths of time.
fn between_ages(
    test: &KnownTest,
    cell: &ReadyCell,
    limits: Limits,
    (of_new, of_old): (Option<Duration>, Duration),
) -> Result<Option<Fault>> {
    let (word, start) = (test.word(), || Connection::start(test.launch_in(cell), limits));
    let mut tries: Vec<(Ratio, u64)> = Vec::new();
    for _ in 0..TRIES {
        let (mut old, mut new) = (start()?, start()?);
        let calls = age(&mut old, word, of_old)?;
        of_new.map(|length| age(&mut new, word, length)).transpose()?;
        tries.push((old_over_new(&mut old, &mut new, word, calls)?, calls));
        let has_grown = tries.iter().all(|&(ratio, _)| ratio > GROWN);
        // A JIT gets faster without any change in the work.
        let has_shrunk = !cell.jit && tries.iter().all(|&(ratio, _)| ratio < SHRUNK);
        if !has_grown && !has_shrunk {
            return Ok(None);
        }
    }
    let ((Ratio(ratio), calls), id) = (tries[0], &cell.id);
    let why = format!(
        "its work drifts: after {calls} calls in {id} it takes {ratio:.2} times as long as in a new process. Make each \
         call start from the same state, and free what it takes"
    );
    Ok(Some(Fault::new(FailureKind::Drift, why)))
}

/// Runs the test for about `length`, and returns how many calls that took.
fn age(guest: &mut Connection, word: &str, length: Duration) -> Result<u64> {
    let (mut calls, mut spent, mut iterations) = (0, Duration::ZERO, 1);
    while spent < length || calls < LEAST_CALLS {
        let batch = guest.run(word, iterations, &mut ProbeLog::off())?;
        calls += iterations;
        // Each batch counts for at least a microsecond, so that this ends even if the guest's clock stands still.
        spent += (batch.span.net() + batch.untimed).max(Duration::from_micros(1));
        // A batch at most doubles. If the work does grow, a larger one could take far longer than planned.
        iterations = batch.iterations_in(length.saturating_sub(spent)).min(2 * iterations);
    }
    Ok(calls)
}

/// The old process's time over the new one's. The batches are small, so that the new process stays young.
fn old_over_new(old: &mut Connection, new: &mut Connection, word: &str, calls_of_old: u64) -> Result<Ratio> {
    let iterations = (calls_of_old / AGE_IN_BATCHES).max(1);
    let (mut of_old, mut of_new) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        of_new.push(new.run(word, iterations, &mut ProbeLog::off())?);
        of_old.push(old.run(word, iterations, &mut ProbeLog::off())?);
    }
    Ok(cautious_ratio(&of_old, &of_new, old.has_waited() || new.has_waited()))
}

/// The shortest time of `old` over that of `new`, which are batches of one size.
///
/// If a test `waits`, as in a sleep, `own_time` can miss some of that. Its true time then lies between its net time and
/// its elapsed time, and the result is the ratio nearest to 1 that those bounds allow.
fn cautious_ratio(old: &[Batch], new: &[Batch], waits: bool) -> Ratio {
    let shortest = |batches: &[Batch], time: fn(&Batch) -> Duration| {
        Nanos::from(batches.iter().map(time).min().unwrap_or_default()).max(Nanos(1.0))
    };
    let [net_of_old, net_of_new] = [old, new].map(|batches| shortest(batches, |batch| batch.span.net()));
    if !waits {
        return net_of_old / net_of_new;
    }
    let [elapsed_of_old, elapsed_of_new] = [old, new].map(|batches| shortest(batches, |batch| batch.span.elapsed));
    Ratio::ONE.clamp(net_of_old / elapsed_of_new, elapsed_of_old / net_of_new)
}

#[cfg(test)]
mod tests {
    use wasmgauge_harness::run::Span;

    use super::*;

    /// Each is given as its elapsed time and its net time.
    fn batches(times: [(u64, u64); 2]) -> [Batch; 2] {
        times.map(|(elapsed, net)| {
            let (elapsed, withheld) = (Duration::from_nanos(elapsed), Some(Duration::from_nanos(elapsed - net)));
            Batch::new(1, Span { elapsed, withheld }, elapsed)
        })
    }

    #[test]
    fn threads_that_queue_while_a_test_sleeps_are_no_drift() {
        let (steady, starting_threads) = (batches([(6100, 6100), (9000, 6100)]), batches([(6100, 3300), (6200, 6100)]));
        assert_eq!(cautious_ratio(&steady, &starting_threads, true), Ratio::ONE);
        assert_eq!(cautious_ratio(&starting_threads, &steady, true), Ratio::ONE);
        assert_eq!(cautious_ratio(&batches([(18_300, 18_300); 2]), &starting_threads, true), Ratio(3.0));
    }

    #[test]
    fn a_busy_core_does_not_hide_growing_work() {
        let (old, preempted) = (batches([(6000, 6000); 2]), batches([(8000, 4000); 2]));
        assert_eq!(cautious_ratio(&old, &preempted, false), Ratio(1.5));
    }
}
