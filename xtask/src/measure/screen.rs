//! Screens a runtime before it is measured. It must accept a module, have a true clock, and not be an interpreter in
//! disguise, as a compiling runtime is when it falls back to interpreting without a word.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::run::FailureKind::{Clock, Crash, Timeout};
use wasmgauge_harness::{Nanos, Ratio};

use super::batch::{self, Batch, COARSEST_CLOCK_STEP, MOST_ITERATIONS};
use super::cell::Limits;
use super::probe::ProbeLog;
use super::protocol::Connection;
use crate::precompile::Launch;
use crate::support::fault::Fault;

/// The simple loops of `wasm-modules/driver/calibration.c`, which every module with our driver has.
const CALIBRATIONS: [&str; 3] = [".mix", ".count", ".scan"];
/// A compiling mode whose slowdown on those loops is over this is taken to be interpreting.
const SUSPECT_SLOWDOWN: Ratio = Ratio(40.0);
/// A guest's clock must count at least this share of the time that the host sees pass around a batch.
const LEAST_CLOCK_RATE: Ratio = Ratio(0.95);
/// The length of the first batches.
const BATCH: Duration = Duration::from_millis(5);
/// How often a batch is resized until it has about the length that is wanted.
const MOST_RESIZINGS: u32 = 4;
/// How long a guest is tried again and again before it is called suspect. A JIT needs this time to optimize.
const TIME_TO_RECOVER: Duration = Duration::from_secs(2);
/// Passing a command and its reply takes less than this, even through a browser on a busy machine.
const LONGEST_ROUND_TRIP: Duration = Duration::from_millis(500);

/// The tests that screening runs, by the words that the guest knows them by.
pub struct ScreenedTests {
    /// The calibration loops, in the order of [`CALIBRATIONS`].
    pub loops: [String; CALIBRATIONS.len()],
    /// Each feature, with a test that prints 1 if that feature's instructions give the right results.
    pub checks: Vec<(String, String)>,
}

impl ScreenedTests {
    pub fn of_c_driver() -> Self {
        Self { loops: CALIBRATIONS.map(String::from), checks: Vec::new() }
    }
}

/// The shortest time so far for an iteration of each calibration test.
#[derive(Clone, Copy)]
pub struct Calibration([Nanos; CALIBRATIONS.len()]);

/// What screening found.
pub enum Screening {
    Passed {
        clock_step: Duration,
    },
    /// The guest never got ready, or met an instruction that its runtime does not know.
    Rejected(String),
    Failed(String),
    /// It seems to be interpreted, with this slowdown on the calibration tests.
    Suspect(Ratio),
}

impl Screening {
    /// Whether the module ran, however slowly.
    pub fn has_run(&self) -> bool {
        matches!(self, Self::Passed { .. } | Self::Suspect(_))
    }
}

/// Screens the guest that `launch` starts.
pub fn screen(
    launch: &Launch,
    tests: &ScreenedTests,
    native: Calibration,
    is_interpreter: bool,
    limits: Limits,
) -> Result<Screening> {
    let mut guest = match Fault::catch(Connection::start(launch, limits))? {
        Ok(guest) => guest,
        Err(fault) if fault.kind == Timeout => return Ok(Screening::Failed(fault.message)),
        Err(fault) => return Ok(Screening::Rejected(fault.message)),
    };
    for (feature, test) in &tests.checks {
        let output = match Fault::catch(guest.check(test, &mut ProbeLog::off()))? {
            Ok((_, printed)) => printed.out,
            // A runtime that compiles lazily meets an unknown instruction only now.
            Err(fault) if fault.kind == Crash => return Ok(Screening::Rejected(fault.message)),
            Err(fault) => return Ok(Screening::Failed(fault.message)),
        };
        if output != b"1\n" {
            return Ok(Screening::Failed(format!("the instructions of {feature} gave a wrong result in the trial")));
        }
    }
    let screening = Fault::catch(check_clock_and_speed(&mut guest, tests, native, is_interpreter))?;
    Ok(screening.unwrap_or_else(|fault| Screening::Failed(fault.message)))
}

fn check_clock_and_speed(
    guest: &mut Connection,
    tests: &ScreenedTests,
    native: Calibration,
    is_interpreter: bool,
) -> Result<Screening> {
    let clock_step = checked_clock_step(guest)?;
    check_clock_rate(|iterations| guest.run(&tests.loops[0], iterations, &mut ProbeLog::off()))?;
    let (started, mut calibration) = (Instant::now(), Calibration::UNKNOWN);
    while !is_interpreter && calibration.slowdown_against(native) > SUSPECT_SLOWDOWN {
        if started.elapsed() >= TIME_TO_RECOVER {
            return Ok(Screening::Suspect(calibration.slowdown_against(native)));
        }
        calibration.improve(guest, tests, BATCH + started.elapsed() / 8)?;
    }
    Ok(Screening::Passed { clock_step })
}

/// Fails if the guest's clock runs slow. `run` times a batch of so many iterations.
///
/// The host also counts the round trip, so a sound clock misses some time too. But that does not grow with the batch. So
/// the batch is doubled until the clock keeps up, or misses more than any round trip takes twice in a row.
fn check_clock_rate(mut run: impl FnMut(u64) -> Result<Batch>) -> Result<()> {
    let (mut iterations, mut has_missed_much) = (16, false);
    loop {
        let Batch { span, wall, .. } = run(iterations)?;
        let (rate, misses_much) =
            (Nanos::from(span.elapsed) / Nanos::from(wall), wall.saturating_sub(span.elapsed) > LONGEST_ROUND_TRIP);
        // In a shorter batch, one step of a coarse clock could make up for its rate.
        if rate >= LEAST_CLOCK_RATE && wall >= BATCH {
            return Ok(());
        }
        let why = format!("the guest's clock is false: it runs at {:.0}% of the host's", 100.0 * rate.0);
        ensure!(!(misses_much && has_missed_much) && iterations < MOST_ITERATIONS / 2, Fault::new(Clock, why));
        (iterations, has_missed_much) = (2 * iterations, misses_much);
    }
}

pub(super) fn checked_clock_step(guest: &mut Connection) -> Result<Duration> {
    let why = match guest.clock_step()? {
        Duration::ZERO => "the guest's clock is frozen".to_owned(),
        step if step <= COARSEST_CLOCK_STEP => return Ok(step),
        step => format!("the guest's clock is fake or too coarse: its smallest step is {} ns", step.as_nanos()),
    };
    bail!(Fault::new(Clock, why))
}

impl Calibration {
    const UNKNOWN: Self = Self([Nanos(f64::INFINITY); CALIBRATIONS.len()]);

    /// The times of the native program that `launch` starts.
    pub fn of_native(launch: &Launch, limits: Limits) -> Result<Self> {
        let (mut guest, mut calibration) = (Connection::start(launch, limits)?, Self::UNKNOWN);
        (0..3).try_for_each(|_| calibration.improve(&mut guest, &ScreenedTests::of_c_driver(), BATCH))?;
        Ok(calibration)
    }

    /// Runs a batch of about `length` of each calibration test, and keeps each time that is the shortest so far.
    fn improve(&mut self, guest: &mut Connection, tests: &ScreenedTests, length: Duration) -> Result<()> {
        let run_one = |(test, shortest): (&String, &mut Nanos)| {
            let mut batch = guest.run(test, 4, &mut ProbeLog::off())?;
            // The first batch may have been mostly the round trip, which takes milliseconds in a browser, and then one
            // resizing is not enough.
            for _ in 0..MOST_RESIZINGS {
                let iterations = batch::iterations_in(length, batch::per_iteration(batch.wall, batch.iterations));
                batch = guest.run(test, iterations, &mut ProbeLog::off())?;
                if batch.wall >= length / 2 {
                    break;
                }
            }
            *shortest = batch.per_iteration().min(*shortest);
            Ok(())
        };
        tests.loops.iter().zip(&mut self.0).try_for_each(run_one)
    }

    /// The geometric mean of these times over native's.
    fn slowdown_against(self, native: Self) -> Ratio {
        let product: f64 = self.0.into_iter().zip(native.0).map(|(own, native)| (own / native).0).product();
        Ratio(product.powf(1.0 / CALIBRATIONS.len() as f64))
    }
}

#[cfg(test)]
mod tests {
    use wasmgauge_harness::run::Span;

    use super::*;

    /// Screens a clock that runs at `rate`, behind round trips that take these milliseconds in turn.
    fn screened(rate: f64, round_trips: &[u64]) -> Result<()> {
        let mut round_trips = round_trips.iter().cycle().map(|&millis| Duration::from_millis(millis));
        check_clock_rate(|iterations| {
            let work = Duration::from_micros(10 * iterations);
            let span = Span { elapsed: work.mul_f64(rate), withheld: None };
            Ok(Batch::new(iterations, span, work + round_trips.next().unwrap()))
        })
    }

    #[test]
    fn a_sound_clock_passes_behind_slow_and_uneven_pipes_and_a_slow_one_never() {
        for round_trips in [&[0][..], &[1, 30], &[300], &[5, 2000, 40]] {
            screened(1.0, round_trips).unwrap();
            assert!(screened(0.9, round_trips).unwrap_err().to_string().contains("clock is false"));
        }
    }
}
