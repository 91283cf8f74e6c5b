//! A batch: some iterations of one test that are timed together.

use std::time::Duration;

use anyhow::{Result, ensure};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::run::{FailureKind, Span};

use crate::support::fault::Fault;

/// The coarsest clock that a guest may have. Batches grow with the step of the clock, and with a larger one they would
/// be too long for the turns of two guests to meet the machine in the same state.
pub const COARSEST_CLOCK_STEP: Duration = Duration::from_micros(50);
/// A batch may not be larger, however short its test is.
pub const MOST_ITERATIONS: u64 = 100_000_000;
/// A batch grows by at most this factor at a time. A clock can read a very short batch as no time at all, and a batch
/// that was sized by that reading alone would be far too long.
const MOST_GROWTH: u64 = 1000;
/// The timed part of a batch is to last this many steps of the clock, even if the batch then takes this many times as long.
const LEAST_TIMED_STEPS: u32 = 100;
const MOST_STRETCH: u32 = 100;

/// Some iterations of one test, and how long they took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch {
    pub iterations: u64,
    /// The timed work, by the guest's own clock where it has one.
    pub span: Span,
    /// The time between its iterations, in which the guest renewed their input.
    pub untimed: Duration,
    /// The whole turn by the host's clock, which includes sending the command or starting the process.
    pub wall: Duration,
}

impl Batch {
    /// Iterations that followed each other with nothing between them.
    pub fn new(iterations: u64, span: Span, wall: Duration) -> Self {
        Self { iterations, span, untimed: Duration::ZERO, wall }
    }

    /// The guest's own time for one iteration.
    pub fn per_iteration(&self) -> Nanos {
        per_iteration(self.span.net(), self.iterations)
    }

    /// How many iterations would take about `length`, with what comes between them.
    pub fn iterations_in(&self, length: Duration) -> u64 {
        iterations_in(length, per_iteration(self.span.net() + self.untimed, self.iterations))
    }

    /// The size of the next batch on the way to one that takes `length`.
    pub fn grown_towards(&self, length: Duration) -> u64 {
        self.iterations_in(length).min(MOST_GROWTH * self.iterations)
    }

    /// The size of the batches that are kept as samples. Where little of a batch is timed, a coarse clock needs a longer one.
    pub fn size_of_samples(&self, length: Duration, clock_step: Duration) -> u64 {
        let for_clock = iterations_in(LEAST_TIMED_STEPS * clock_step, self.per_iteration());
        let least = if self.untimed.is_zero() { 1 } else { for_clock.min(self.grown_towards(MOST_STRETCH * length)) };
        self.grown_towards(length).max(least)
    }

    /// The same batch of a test that sleeps for `sleep` in each iteration. Where a runtime's threads queue for the core
    /// meanwhile, some of that sleep is taken for withheld time. This gives it back.
    pub fn with_sleep_of(mut self, sleep: Duration) -> Self {
        let awake = self.span.elapsed.saturating_sub(sleep.saturating_mul(self.iterations as u32));
        self.span.withheld = self.span.withheld.map(|withheld| withheld.min(awake));
        self
    }

    /// Fails if the batch took no time, which is a fault of the clock and never a result.
    pub fn check_timed(&self) -> Result<()> {
        let why = || format!("{} iterations took no time by the guest's clock", self.iterations);
        ensure!(!self.span.elapsed.is_zero(), Fault::new(FailureKind::Clock, why()));
        Ok(())
    }
}

/// The time of one of `iterations` that took `total`. It is never zero, so that it can be divided by.
pub fn per_iteration(total: Duration, iterations: u64) -> Nanos {
    Nanos(Nanos::from(total).0.max(1.0) / iterations as f64)
}

/// How many iterations that take `each` fit into `length`: at least one.
pub fn iterations_in(length: Duration, each: Nanos) -> u64 {
    ((Nanos::from(length) / each).0.round() as u64).clamp(1, MOST_ITERATIONS)
}

/// Fails if a guest claims that more time has passed than the host saw pass around the same work.
pub fn check_clock(by_guest: Duration, by_host: Duration) -> Result<()> {
    // Two clocks may differ in their rate by 1%, and a coarse one can round up by one of its steps.
    let most = by_host + by_host / 100 + COARSEST_CLOCK_STEP;
    let why = || format!("the guest's clock is false: it counted {by_guest:?} within {by_host:?} of the host's");
    ensure!(by_guest <= most, Fault::new(FailureKind::Clock, why()));
    Ok(())
}
