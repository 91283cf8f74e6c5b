//! Reads the probe around each sample and during it. `wasmgauge_harness::probe` says what a reading means.
//!
//! What it adds: a reading takes about 20 µs on the guest's core. Those during a sample interrupt the guest once a
//! [`TICK`], and `own_time` subtracts them.
//!
//! What it cannot see: a neighbour that comes and goes between two readings, and work on other physical cores that
//! competes for the shared cache or for memory.

use std::time::{Duration, Instant};

use wasmgauge_harness::probe::Reading;

use super::idle::IdleValues;
use crate::platform;

/// How often the host looks at a guest that is at work. The usual batch of 1 ms is over before the first tick.
pub const TICK: Duration = Duration::from_millis(3);

/// The probe of the calling thread's core. Tests put a simulated core in its place.
pub trait Probe: Sync {
    fn read(&self) -> Reading;

    /// Leaves the core alone for about a millisecond, and returns how long that was.
    fn pause(&self) -> Duration;
}

pub struct RealProbe;

impl Probe for RealProbe {
    fn read(&self) -> Reading {
        let (wide, narrow) = platform::probe::read();
        // A clock may be too coarse for the loops, and their times are divided by each other.
        let least = Duration::from_nanos(1);
        Reading { wide: wide.max(least), narrow: narrow.max(least) }
    }

    /// It sleeps and does not spin, so that it is nobody's neighbour, and a hypervisor can wake it on a free core.
    fn pause(&self) -> Duration {
        let since = Instant::now();
        std::thread::sleep(Duration::from_millis(1));
        since.elapsed()
    }
}

/// The readings that were taken since a sample, or a wait, began.
pub struct ProbeLog<'a> {
    /// Every reading also helps to find the idle value.
    probe: Option<(&'a dyn Probe, &'a IdleValues)>,
    readings: Vec<Reading>,
    /// Whether one sample spans several pieces of work, so that the beginning of each forgets nothing.
    is_spanning: bool,
}

impl<'a> ProbeLog<'a> {
    pub fn new(probe: &'a dyn Probe, idle: &'a IdleValues) -> Self {
        Self { probe: Some((probe, idle)), ..Self::off() }
    }

    /// A log that reads nothing, for work that is no sample.
    pub fn off() -> Self {
        Self { probe: None, readings: Vec::new(), is_spanning: false }
    }

    /// Forgets the earlier readings, and takes the one before the timed work.
    pub fn begin(&mut self) {
        if !self.is_spanning {
            self.clear();
        }
        self.read();
    }

    /// Begins one sample that spans all of `work`, whatever that begins by itself.
    pub fn spanning<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.begin();
        self.is_spanning = true;
        let result = work(self);
        self.is_spanning = false;
        result
    }

    /// Takes one reading.
    pub fn read(&mut self) {
        if let Some((probe, idle)) = self.probe {
            let reading = probe.read();
            idle.learn_from(reading);
            self.readings.push(reading);
        }
    }

    /// Takes the reading after the timed work, and returns the one that stands for all of it.
    pub fn end(&mut self) -> Option<Reading> {
        self.read();
        self.probe.and_then(|(_, idle)| idle.parameters.summary(&self.readings))
    }

    pub(super) fn clear(&mut self) {
        self.readings.clear();
    }

    pub(super) fn readings(&self) -> &[Reading] {
        &self.readings
    }
}
