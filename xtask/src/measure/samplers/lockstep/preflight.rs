//! The preflight: tries each test before the rounds, to learn how long it takes, what it prints, and whether it can
//! be timed at all.

use std::time::Duration;

use anyhow::{Result, bail};
use wasmgauge_harness::{Nanos, Warning};

use super::drift;
use super::selected::SelectedTest;
use super::test::{KnownTest, no_work};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting;
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::{Connection, Printed};
use crate::precompile::Launch;
use crate::support::fault::Fault;
use crate::support::parallel;

/// A test up to this length is cheap to repeat, so it is timed more closely, and checked for drift.
const SHORT: Duration = Duration::from_millis(25);
/// The driver's test that does nothing. Its time is the cost of calling a test.
pub const EMPTY_TEST: &str = ".empty";
/// A test does no measurable work if it takes less than this many times the time of the empty test.
const LEAST_EMPTY_CALLS: f64 = 4.0;
/// Below this many times the time of the empty test, the call is over 2% of a test's time.
const MOSTLY_CALL: f64 = 50.0;
/// The same limit for a call that is timed by itself, whose time keeps up to 30 ns of reading the clock.
const MOSTLY_CLOCK: Nanos = Nanos(1500.0);

/// The words of the tests that a guest names itself. Those whose name starts with a dot are the driver's, and are left out.
pub fn listed_words(launch: &Launch, limits: Limits) -> Result<Vec<String>> {
    Ok(Connection::start(launch, limits)?.list()?.into_iter().filter(|word| !word.starts_with('.')).collect())
}

/// What the set-up of a module's exports returned. Its driver prints that for the empty test.
pub fn output_of_setup(launch: &Launch, limits: Limits) -> Result<Vec<u8>> {
    Ok(Connection::start(launch, limits)?.check(EMPTY_TEST, &mut ProbeLog::off())?.1.out)
}

/// Runs each test in a process of its own: natively, or without a native build in the first runtime that it works in.
pub fn run(cells: &[ReadyCell], tests: &[SelectedTest], limits: Limits) -> Result<Vec<KnownTest>> {
    let native = cells.iter().find(|cell| cell.is_native());
    let mut runtimes: Vec<&ReadyCell> = cells.iter().filter(|cell| !cell.launches[0].is_native).collect();
    // Runtimes that compile ahead of time come first, because their times are the steadiest.
    runtimes.sort_by_key(|cell| (cell.interpreter, cell.jit));

    let with_counts = |test: &SelectedTest| KnownTest {
        reason_to_exclude: counting::refusal_of_all(cells, &test.test.name),
        needs_own_process: test.is_criterions
            || cells.iter().any(|it| it.counts.of(&test.test.name).is_some_and(|it| it.needs_own_process)),
        ..KnownTest::new(test)
    };
    let mut known: Vec<KnownTest> = tests.iter().map(with_counts).collect();
    let mut not_yet_run: Vec<&mut KnownTest> = known.iter_mut().filter(|it| it.reason_to_exclude.is_none()).collect();
    for cell in native.map_or(runtimes, |native| vec![native]) {
        let time_of_empty_call = match Fault::catch(time_of_empty_call(cell, limits))? {
            Ok(time) => time,
            Err(fault) if cell.is_native() => bail!(fault),
            Err(_) => continue,
        };
        let outcomes = parallel::map(not_yet_run, |known| {
            known.time_of_empty_call = time_of_empty_call;
            known.failure = Fault::catch(observe(known, cell, limits))?.err();
            // A JIT's optimized code can be slower than its first, which looks like drift. A count is better evidence.
            let can_tell =
                known.time < SHORT.into() && !(cell.jit && cell.counts.of(&known.selected.test.name).is_some());
            if known.failure.is_none() && known.reason_to_exclude.is_none() && can_tell {
                known.reason_to_exclude = Fault::catch(drift::find(known, cell, limits, tests.len()))?.ok().flatten();
            }
            Ok(known)
        })?;
        not_yet_run = outcomes.into_iter().filter(|known| known.failure.is_some()).collect();
        if not_yet_run.is_empty() {
            break;
        }
    }
    if tests.iter().any(SelectedTest::is_export) {
        let of_call = Nanos(MOSTLY_CALL * slowest_empty_call(cells, limits)?.0);
        for test in known.iter_mut().filter(|test| test.expected_out.is_some()) {
            test.is_mostly_call = test.time < if test.is_stepwise { of_call.max(MOSTLY_CLOCK) } else { of_call };
        }
    }
    Ok(known)
}

/// A warning of the tests that work in a module which has no count of them.
pub fn warning_of_uncounted(cells: &[ReadyCell], tests: &[KnownTest], limits: Limits) -> Option<Warning> {
    counting::warning_of_uncounted(cells, |cell, name| {
        let is_meant = |test: &&KnownTest| test.selected.test.name == name;
        let test = tests.iter().find(is_meant).filter(|it| it.failure.is_none() && it.reason_to_exclude.is_none());
        let call_once =
            |test: &KnownTest| test.check(&mut Connection::start(test.launch_in(cell), limits)?, &mut ProbeLog::off());
        test.is_some_and(|test| call_once(test).is_ok())
    })
}

/// Runs a test in a new process of `cell`, and notes in `known` what that shows.
fn observe(known: &mut KnownTest, cell: &ReadyCell, limits: Limits) -> Result<()> {
    if let Some(refusal) = cell.counts.refusal(&known.selected.test.name) {
        bail!(refusal.clone());
    }
    let mut guest = Connection::start(known.launch_in(cell), limits)?;
    let (first, printed) = known.check(&mut guest, &mut ProbeLog::off())?;
    known.time = first.per_iteration();
    known.peak_bytes = guest.peak_bytes().unwrap_or(0);
    known.is_silent = known.expected_out.is_none() && printed == Printed::default();
    known.expected_err = printed.out.is_empty().then_some(printed.err);
    known.expected_out.get_or_insert(printed.out);
    if known.selected.is_listed_as_long {
        return Ok(());
    }

    // Any other test is run again, because only its first iteration may have been long.
    let (second, printed) = known.check(&mut guest, &mut ProbeLog::off())?;
    let is_short = second.per_iteration() < SHORT.into();
    known.time = if is_short { shortest_iteration(&mut guest, known.word())? } else { second.per_iteration() };
    known.is_stepwise = !second.untimed.is_zero();

    // In a timed batch the driver discards what the test prints. Each line of that costs about one empty call.
    let lines = [&printed.out, &printed.err].into_iter().flatten().filter(|&&byte| byte == b'\n').count();
    let is_empty = known.time < Nanos((LEAST_EMPTY_CALLS + lines as f64) * known.time_of_empty_call.0);
    known.reason_to_exclude = (is_empty && !known.selected.is_export()).then(|| no_work(known.time));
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
