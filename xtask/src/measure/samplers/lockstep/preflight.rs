//! The preflight: tries each test before the rounds, to learn how long it takes, what it prints, and whether it can
//! be timed at all.

use std::time::Duration;

use anyhow::{Result, bail};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::run::Test;

use super::drift;
use super::test::{KnownTest, SelectedTest, no_work};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::{Connection, Printed};
use crate::support::fault::Fault;
use crate::support::{escape, parallel};

/// A test up to this length is cheap to repeat, so it is timed more closely, and checked for drift.
const SHORT: Duration = Duration::from_millis(25);
/// Runtimes are slow to start, so drift is sought in one only if there are at most this many tests.
const MOST_TESTS_TRIED_IN_RUNTIME: usize = 32;
/// The driver's test that does nothing. Its time is the cost of calling a test.
const EMPTY_TEST: &str = ".empty";
/// A test does no measurable work if it takes less than this many times the time of the empty test.
const LEAST_EMPTY_CALLS: f64 = 4.0;
/// Below this many times the time of the empty test, the call is over 2% of a test's time.
const MOSTLY_CALL: f64 = 50.0;
/// A first iteration is far longer than a later one if it takes this many times as long, and the margin on top.
const FAR_LONGER_FACTOR: f64 = 20.0;
const FAR_LONGER_MARGIN: Duration = Duration::from_millis(5);

/// The tests that a guest names itself. Those whose name starts with a dot are the driver's, and are left out.
pub fn listed_tests(cell: &ReadyCell, limits: Limits) -> Result<Vec<SelectedTest>> {
    let words = Connection::start(&cell.launches[0], limits)?.list()?;
    let test = |word: String| {
        let test = Test { name: escape::name(&word), ..Test::default() };
        SelectedTest { test, word, ..SelectedTest::default() }
    };
    Ok(words.into_iter().filter(|word| !word.starts_with('.')).map(test).collect())
}

/// Runs each test in a process of its own: natively, or without a native build in the first runtime that it works in.
pub fn run(cells: &[ReadyCell], tests: &[SelectedTest], limits: Limits) -> Result<Vec<KnownTest>> {
    let native = cells.iter().find(|cell| cell.is_native());
    let mut runtimes: Vec<&ReadyCell> = cells.iter().filter(|cell| !cell.launches[0].is_native).collect();
    // Runtimes that compile ahead of time come first, because their times are the steadiest.
    runtimes.sort_by_key(|cell| (cell.interpreter, cell.jit));
    // Work can drift in WebAssembly alone, for example in its allocator. So drift is sought in one runtime too.
    let is_cheap = |cell: &&ReadyCell| !cell.interpreter && tests.len() <= MOST_TESTS_TRIED_IN_RUNTIME;
    let beside_native = native.and(runtimes.first().copied()).filter(is_cheap);

    let mut known: Vec<KnownTest> = tests.iter().map(KnownTest::new).collect();
    let mut not_yet_run: Vec<(&SelectedTest, &mut KnownTest)> = tests.iter().zip(&mut known).collect();
    for cell in native.map_or(runtimes, |native| vec![native]) {
        let time_of_empty_call = match Fault::catch(time_of_empty_call(cell, limits))? {
            Ok(time) => time,
            Err(fault) if cell.is_native() => bail!(fault),
            Err(_) => continue,
        };
        let outcomes = parallel::map(not_yet_run, |(test, known)| {
            known.time_of_empty_call = time_of_empty_call;
            known.failure = Fault::catch(observe(test, known, cell, limits))?.err();
            for cell in [cell].into_iter().chain(beside_native) {
                if known.failure.is_none() && known.reason_to_exclude.is_none() && known.time < SHORT.into() {
                    let drift = Fault::catch(drift::find(&test.word, cell, limits, tests.len()))?;
                    known.reason_to_exclude = drift.ok().flatten();
                }
            }
            Ok((test, known))
        })?;
        not_yet_run = outcomes.into_iter().filter(|(_, known)| known.failure.is_some()).collect();
        if not_yet_run.is_empty() {
            break;
        }
    }
    if tests.iter().any(|test| test.is_one_call) {
        let limit = Nanos(MOSTLY_CALL * slowest_empty_call(cells, limits)?.0);
        known
            .iter_mut()
            .for_each(|it| it.is_mostly_call = it.is_one_call && it.expected_out.is_some() && it.time < limit);
    }
    Ok(known)
}

/// Runs a test in a new process of `cell`, and notes in `known` what that shows.
fn observe(test: &SelectedTest, known: &mut KnownTest, cell: &ReadyCell, limits: Limits) -> Result<()> {
    let mut guest = Connection::start(&cell.launches[0], limits)?;
    let (first, printed) = guest.check(&test.word, &mut ProbeLog::off())?;
    known.time = first.per_iteration();
    known.peak_bytes = guest.peak_bytes().unwrap_or(0);
    known.is_silent = known.expected_out.is_none() && printed == Printed::default();
    known.expected_err = printed.out.is_empty().then_some(printed.err);
    known.expected_out.get_or_insert(printed.out);
    if test.is_listed_as_long {
        return Ok(());
    }

    // Any other test is run again, because only its first iteration may have been long.
    let (second, printed) = guest.check(&test.word, &mut ProbeLog::off())?;
    let is_short = second.per_iteration() < SHORT.into();
    known.time = if is_short { shortest_iteration(&mut guest, &test.word)? } else { second.per_iteration() };
    known.repeats_its_output = is_short && known.verify(&printed).is_ok();
    known.first_was_far_longer =
        first.span.net() > known.time.to_duration().mul_f64(FAR_LONGER_FACTOR) + FAR_LONGER_MARGIN;

    // In a timed batch the driver discards what the test prints. Each line of that costs about one empty call.
    let lines = [&printed.out, &printed.err].into_iter().flatten().filter(|&&byte| byte == b'\n').count();
    let is_empty = known.time < Nanos((LEAST_EMPTY_CALLS + lines as f64) * known.time_of_empty_call.0);
    known.reason_to_exclude = (is_empty && !test.is_one_call).then(|| no_work(known.time));
    Ok(())
}

/// The time of the empty test in `cell`, or zero if its guest has none.
fn time_of_empty_call(cell: &ReadyCell, limits: Limits) -> Result<Nanos> {
    let mut guest = Connection::start(&cell.launches[0], limits)?;
    let has_empty_test = guest.list()?.iter().any(|word| word == EMPTY_TEST);
    if has_empty_test { shortest_iteration(&mut guest, EMPTY_TEST) } else { Ok(Nanos(0.0)) }
}

/// The longest time of the empty test among the cells that compile ahead of time, or among all if there is none.
/// Interpreters and cold JITs are left out, because their tests are slower by as much as their calls are.
fn slowest_empty_call(cells: &[ReadyCell], limits: Limits) -> Result<Nanos> {
    let compiled: Vec<&ReadyCell> = cells.iter().filter(|cell| !cell.interpreter && !cell.jit).collect();
    let chosen = if compiled.is_empty() { cells.iter().collect() } else { compiled };
    let times = parallel::map(chosen, |cell| Fault::catch(time_of_empty_call(cell, limits)))?;
    Ok(times.into_iter().flatten().max().unwrap_or_default())
}

/// The shortest time of an iteration in a few batches, which grow until reading the clock is a small part of them.
fn shortest_iteration(guest: &mut Connection, word: &str) -> Result<Nanos> {
    const LENGTH: Duration = Duration::from_micros(100);
    const MOST_BATCHES: u32 = 5;
    let mut batch = guest.run(word, 1, &mut ProbeLog::off())?;
    let mut shortest = batch.per_iteration();
    // There is always a second batch, because a single call may have been disturbed.
    for _ in 1..MOST_BATCHES {
        batch = guest.run(word, batch.grown_towards(LENGTH), &mut ProbeLog::off())?;
        shortest = shortest.min(batch.per_iteration());
        if shortest > LENGTH.into() {
            break;
        }
    }
    Ok(shortest)
}
