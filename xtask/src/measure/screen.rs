//! Quick trials that keep a cell out of a run: a rejected module, a false clock, a silent interpreter.

use std::time::{Duration, Instant};

use anyhow::Result;
use wasmgauge_harness::run::FailureKind::{Clock, Crash, Timeout};

use super::guest::{Batch, Guest};
use super::{Clocks, Fault, Limits, expected};
use crate::build::sources::TestFile;
use crate::precompile::Launch;

/// The tests of `wasm-modules/driver/calibration.c`.
const CALIBRATIONS: [&str; 3] = [".mix", ".count", ".scan"];
/// A compiling mode that is this many times slower than native is taken to be interpreting.
const SUSPECT: f64 = 40.0;
/// Batches grow with the clock's step, and beyond this one would be too long to have neighbours.
const COARSEST_STEP_NANOS: u64 = 50_000;
const SPAN: Duration = Duration::from_millis(5);
/// How long a JIT, or a busy machine, gets to clear a suspicion.
const PATIENCE: Duration = Duration::from_secs(2);

/// Native's time for an iteration of each calibration test.
pub struct Yardstick([f64; CALIBRATIONS.len()]);

/// What came of a trial.
pub enum Verdict {
    Sound(Clocks),
    /// The guest never got ready.
    Rejected(String),
    Failed(String),
    /// With its slowdown on the calibration tests.
    Suspect(f64),
}

impl Yardstick {
    pub fn measure(native: &Launch, limits: Limits) -> Result<Self> {
        let mut guest = Guest::start(native, limits)?;
        let mut best = [f64::INFINITY; CALIBRATIONS.len()];
        for _ in 0..3 {
            calibrate(&mut guest, &mut best, SPAN)?;
        }
        Ok(Self(best))
    }

    /// Tries a module. `probes` are tests of it whose output must be right.
    pub fn screen(&self, launch: &Launch, probes: &[TestFile], interpreter: bool, limits: Limits) -> Result<Verdict> {
        let mut guest = match Fault::catch(Guest::start(launch, limits))? {
            Ok(guest) => guest,
            Err(fault) if fault.kind == Timeout => return Ok(Verdict::Failed(fault.message)),
            Err(fault) => return Ok(Verdict::Rejected(fault.message)),
        };
        for probe in probes {
            // A runtime that compiles lazily meets an unknown instruction only now.
            let output = match Fault::catch(guest.check(&probe.name))? {
                Ok((_, output)) => output,
                Err(fault) if fault.kind == Crash => return Ok(Verdict::Rejected(fault.message)),
                Err(fault) => return Ok(Verdict::Failed(fault.message)),
            };
            if let Err(wrong) = expected::verify(&output, probe.expected.as_deref().unwrap_or_default()) {
                return Ok(Verdict::Failed(format!("the probe gave {wrong}")));
            }
        }
        Ok(Fault::catch(self.time(&mut guest, interpreter))?.unwrap_or_else(|fault| Verdict::Failed(fault.message)))
    }

    fn time(&self, guest: &mut Guest, interpreter: bool) -> Result<Verdict> {
        let step = guest.clock_step()?;
        match step {
            0 => return Err(Fault::error(Clock, "the guest's clock is frozen")),
            _ if step > COARSEST_STEP_NANOS => {
                return Err(Fault::error(
                    Clock,
                    format!("the guest's clock is fake or too coarse: its smallest step is {step} ns"),
                ));
            }
            _ => {}
        }
        let (started, mut best) = (Instant::now(), [f64::INFINITY; CALIBRATIONS.len()]);
        let (mut pace, mut cpu_visible) = (0.0_f64, false);
        loop {
            // Longer batches tell a slow clock from slow pipes.
            for batch in calibrate(guest, &mut best, SPAN + started.elapsed() / 8)? {
                let cpu = batch.cpu_nanos.filter(|cpu| 2 * cpu >= batch.nanos);
                cpu_visible |= cpu.is_some();
                pace = pace.max(batch.nanos as f64 / batch.wall_nanos as f64);
            }
            let logs = best.iter().zip(self.0).map(|(own, native)| (own / native).ln());
            let slowdown = (logs.sum::<f64>() / best.len() as f64).exp();
            let patient = started.elapsed() < PATIENCE;
            match (pace < 0.95, slowdown > SUSPECT && !interpreter) {
                (false, false) => return Ok(Verdict::Sound(Clocks { cpu_visible, step: Duration::from_nanos(step) })),
                _ if patient => {}
                (true, _) => {
                    return Err(Fault::error(
                        Clock,
                        format!("the guest's clock is false: it runs at {:.0}% of the host's", 100.0 * pace),
                    ));
                }
                (false, true) => return Ok(Verdict::Suspect(slowdown)),
            }
        }
    }
}

/// Runs a batch of each calibration test, and lowers `best` where it was quicker.
fn calibrate(guest: &mut Guest, best: &mut [f64], span: Duration) -> Result<Vec<Batch>> {
    let one = |(name, best): (&&str, &mut f64)| {
        // Sized by the host's clock, since the guest's is not yet trusted.
        let trial = guest.run(name, 4)?;
        let batch = guest.run(name, Batch { nanos: trial.wall_nanos, cpu_nanos: None, ..trial }.fitting(span))?;
        *best = best.min(batch.nanos as f64 / batch.iterations as f64);
        Ok(batch)
    };
    CALIBRATIONS.iter().zip(best).map(one).collect()
}
