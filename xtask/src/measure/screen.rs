//! Screens a runtime before it is measured. It must accept a module, have a true clock, and not be an interpreter in
//! disguise, as a compiling runtime is when it falls back to interpreting without a word.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::run::FailureKind::{Clock, Crash, Timeout};
use wasmgauge_harness::{Nanos, Ratio};

use super::batch::{self, Batch, COARSEST_CLOCK_STEP};
use super::cell::Limits;
use super::expected;
use super::probe::ProbeLog;
use super::protocol::Connection;
use crate::build::sources::TestFile;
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
/// How long a guest is tried again and again before it is called suspect or slow. A JIT needs this time to optimize.
const TIME_TO_RECOVER: Duration = Duration::from_secs(2);
/// A clock also seems slow while sending a command is a large part of a batch, as in a browser that is still starting.
/// So until a batch lasts this many round trips, the guest gets [`TIME_TO_RECOVER_FROM_SLOW_PIPES`].
const LEAST_ROUND_TRIPS: u32 = 100;
const TIME_TO_RECOVER_FROM_SLOW_PIPES: Duration = Duration::from_secs(20);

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

/// Screens the guest that `launch` starts. `tests` are tests of it whose output must be right.
pub fn screen(
    launch: &Launch,
    tests: &[TestFile],
    native: Calibration,
    is_interpreter: bool,
    limits: Limits,
) -> Result<Screening> {
    let mut guest = match Fault::catch(Connection::start(launch, limits))? {
        Ok(guest) => guest,
        Err(fault) if fault.kind == Timeout => return Ok(Screening::Failed(fault.message)),
        Err(fault) => return Ok(Screening::Rejected(fault.message)),
    };
    for test in tests {
        let output = match Fault::catch(guest.check(&test.name, &mut ProbeLog::off()))? {
            Ok((_, printed)) => printed.out,
            // A runtime that compiles lazily meets an unknown instruction only now.
            Err(fault) if fault.kind == Crash => return Ok(Screening::Rejected(fault.message)),
            Err(fault) => return Ok(Screening::Failed(fault.message)),
        };
        if let Err(wrong) = expected::verify("output", &output, test.expected.as_deref().unwrap_or_default()) {
            return Ok(Screening::Failed(format!("the trial module gave {wrong}")));
        }
    }
    let screening = Fault::catch(check_clock_and_speed(&mut guest, native, is_interpreter))?;
    Ok(screening.unwrap_or_else(|fault| Screening::Failed(fault.message)))
}

fn check_clock_and_speed(guest: &mut Connection, native: Calibration, is_interpreter: bool) -> Result<Screening> {
    let clock_step = checked_clock_step(guest)?;
    let (started, mut calibration, mut clock_rate) = (Instant::now(), Calibration::UNKNOWN, Ratio(0.0));
    loop {
        // The batches get longer with each try, so that the round trip becomes a smaller part of them.
        let (length, round_trip) = (BATCH + started.elapsed() / 8, guest.round_trip()?);
        for batch in calibration.improve(guest, length)? {
            clock_rate = clock_rate.max(Nanos::from(batch.span.elapsed) / Nanos::from(batch.wall));
        }
        let (clock_is_slow, slowdown) = (clock_rate < LEAST_CLOCK_RATE, calibration.slowdown_against(native));
        if !clock_is_slow && (is_interpreter || slowdown <= SUSPECT_SLOWDOWN) {
            return Ok(Screening::Passed { clock_step });
        }
        let may_be_pipes = clock_is_slow && length < LEAST_ROUND_TRIPS * round_trip;
        if started.elapsed() >= if may_be_pipes { TIME_TO_RECOVER_FROM_SLOW_PIPES } else { TIME_TO_RECOVER } {
            let why = format!("the guest's clock is false: it runs at {:.0}% of the host's", 100.0 * clock_rate.0);
            ensure!(!clock_is_slow, Fault::new(Clock, why));
            return Ok(Screening::Suspect(slowdown));
        }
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
        (0..3).try_for_each(|_| calibration.improve(&mut guest, BATCH).map(drop))?;
        Ok(calibration)
    }

    /// Runs a batch of about `length` of each calibration test, and keeps each time that is the shortest so far.
    fn improve(&mut self, guest: &mut Connection, length: Duration) -> Result<Vec<Batch>> {
        let run_one = |(test, shortest): (&&str, &mut Nanos)| {
            let mut batch = guest.run(test, 4, &mut ProbeLog::off())?;
            // Batches are sized by the host's clock, because the guest's is not trusted yet. The first may have been
            // mostly the round trip, which takes milliseconds in a browser, and then one resizing is not enough.
            for _ in 0..MOST_RESIZINGS {
                let iterations = batch::iterations_in(length, batch::per_iteration(batch.wall, batch.iterations));
                batch = guest.run(test, iterations, &mut ProbeLog::off())?;
                if batch.wall >= length / 2 {
                    break;
                }
            }
            *shortest = batch.per_iteration().min(*shortest);
            Ok(batch)
        };
        CALIBRATIONS.iter().zip(&mut self.0).map(run_one).collect()
    }

    /// The geometric mean of these times over native's.
    fn slowdown_against(self, native: Self) -> Ratio {
        let product: f64 = self.0.into_iter().zip(native.0).map(|(own, native)| (own / native).0).product();
        Ratio(product.powf(1.0 / CALIBRATIONS.len() as f64))
    }
}
