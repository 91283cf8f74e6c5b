//! A time limit that does not run while wasmgauge is suspended, as by Ctrl-Z or a laptop's sleep.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

/// A waiting thread looks at its deadline many times a second. A longer gap between two looks is a suspension.
const LONGEST_GAP: Duration = Duration::from_millis(500);
/// A machine can be so busy that every try seems suspended. The last one then counts.
const MOST_TRIES: u32 = 10;

pub struct Deadline {
    left: Duration,
    /// On some systems the monotonic clock stands still while the machine sleeps, so the date is read too.
    last_look: (Instant, SystemTime),
    /// Whether there was a gap. A time that was taken meanwhile is then no sample.
    pub was_suspended: bool,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { left: limit, last_look: (Instant::now(), SystemTime::now()), was_suspended: false }
    }

    /// Takes the time since the last look off what is left, and returns whether any is.
    pub fn look(&mut self) -> bool {
        let (moment, date) = std::mem::replace(&mut self.last_look, (Instant::now(), SystemTime::now()));
        let passed = self.last_look.0 - moment;
        let is_gap = passed.max(self.last_look.1.duration_since(date).unwrap_or_default()) > LONGEST_GAP;
        self.was_suspended |= is_gap;
        self.left = self.left.saturating_sub(if is_gap { LONGEST_GAP / 10 } else { passed });
        !self.left.is_zero()
    }
}

/// Runs `measure` again for as long as its result was suspended.
pub fn until_unsuspended<T>(mut measure: impl FnMut() -> Result<T>, was_suspended: fn(&T) -> bool) -> Result<T> {
    for _ in 1..MOST_TRIES {
        let result = measure()?;
        if !was_suspended(&result) {
            return Ok(result);
        }
    }
    measure()
}
