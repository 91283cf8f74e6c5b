//! The probe's readings, and the rule for when a sample counts as *quiet*.
//!
//! A *neighbour* is another thread on the same physical core, such as another tenant's on the sibling hyperthread. It
//! slows some code more than other code, and so changes a slowdown. The probe times a *wide* loop, which a neighbour
//! slows, and a *narrow* loop, which it does not. Without a neighbour, their ratio is always the same on one kind of core.
//! That ratio is the *idle value*. A CPU with performance and efficiency cores has one for each kind.

use std::time::Duration;

use crate::quantity::{Nanos, Ratio};
use crate::run::{Parameters, Sample};
use crate::stats::percentile;

/// The times of the probe's two loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The time of the loop that is bound by throughput.
    pub wide: Duration,
    /// The time of the loop that is bound by latency. It follows only the CPU's frequency, so it is also the
    /// *yardstick*: a time divided by it no longer depends on that frequency.
    pub narrow: Duration,
}

impl Reading {
    /// The wide loop's time over the narrow one's. A neighbour raises it, and the CPU's frequency does not change it.
    pub fn ratio(self) -> Ratio {
        Nanos::from(self.wide) / Nanos::from(self.narrow)
    }
}

/// What the probe reads on one kind of core without a neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IdleValue {
    /// That of the two loops.
    pub ratio: Ratio,
    /// It tells the kind of core: an efficiency core takes about twice as long for the narrow loop.
    pub yardstick: Duration,
}

impl Parameters {
    /// Whether two yardsticks may come from one kind of core.
    pub fn is_same_kind(&self, one: Duration, other: Duration) -> bool {
        self.same_kind_of_core
            .is_none_or(|factor| one.max(other).as_secs_f64() <= factor * one.min(other).as_secs_f64())
    }

    /// The one reading that stands for those before, during and after a sample.
    ///
    /// Its ratio is their 75th percentile, which is the highest of two or three readings. Its yardstick is the
    /// shortest, because an interruption can only add time. A wide loop that ran on a slower kind of core is divided by
    /// that yardstick too, so a sample that was moved there reads as disturbed.
    pub fn summary(&self, readings: &[Reading]) -> Option<Reading> {
        let narrow = readings.iter().map(|reading| reading.narrow).min()?;
        let on_one_kind =
            |&it: &Reading| if self.is_same_kind(it.narrow, narrow) { it } else { Reading { narrow, ..it } };
        let ratio = percentile(readings.iter().map(on_one_kind).map(Reading::ratio), 75)?;
        Some(Reading { wide: narrow.mul_f64(ratio.0), narrow })
    }

    /// The lowest of the `known` idle values that belong to the kind of core with this `yardstick`, or to a faster one.
    ///
    /// A slower kind never reads higher. What seems to is a fast core at a low frequency, with a steady neighbour.
    pub fn idle_value(&self, known: &[IdleValue], yardstick: Duration) -> Option<IdleValue> {
        known.iter().copied().filter(|it| it.yardstick < yardstick || self.is_same_kind(it.yardstick, yardstick)).min()
    }

    /// Whether the probe read this `ratio` on a core without a neighbour.
    pub fn is_idle(&self, ratio: Ratio, idle_value: Ratio) -> bool {
        (ratio / idle_value).is_within(self.idle_tolerance)
    }

    /// Whether `reading` is the idle value of its kind of core.
    pub fn shows_no_neighbour(&self, reading: Reading, known: &[IdleValue]) -> bool {
        self.idle_value(known, reading.narrow).is_some_and(|idle| self.is_idle(reading.ratio(), idle.ratio))
    }

    /// Whether a sample had its core to itself: there was no neighbour, and other processes took hardly any of its time.
    fn is_quiet(&self, sample: &Sample, known: &[IdleValue]) -> bool {
        let (Some(reading), Some(span)) = (sample.reading, sample.span) else { return false };
        let was_preempted = self
            .withheld_limit
            .zip(span.withheld)
            .is_some_and(|(limit, withheld)| withheld > span.elapsed.mul_f64(limit.share) + limit.plus);
        self.shows_no_neighbour(reading, known) && !was_preempted
    }

    /// The quiet ones among `items`, each of which has a sample.
    ///
    /// A hypervisor can move a pinned CPU to another kind of core, and times from two kinds do not compare. So only those
    /// from the kind that has the most are kept.
    pub fn quiet<'a, Item>(
        &self,
        items: &'a [Item],
        sample_of: impl Fn(&'a Item) -> &'a Sample,
        known: &[IdleValue],
    ) -> Vec<&'a Item> {
        let yardstick_of = |item| sample_of(item).reading.map(|reading| reading.narrow).unwrap_or_default();
        let mut quiet: Vec<&Item> = items.iter().filter(|&item| self.is_quiet(sample_of(item), known)).collect();
        let usual = percentile(quiet.iter().copied().map(yardstick_of), 50).unwrap_or_default();
        quiet.retain(|&item| self.is_same_kind(yardstick_of(item), usual));
        quiet
    }
}

/// Counts one cell's quiet samples of one test in one round.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuietCount {
    samples: usize,
    time: Duration,
}

impl QuietCount {
    /// Counts a quiet sample.
    pub fn add(&mut self, sample: &Sample) {
        self.samples += 1;
        self.time += sample.span.map(|span| span.net()).unwrap_or_default();
    }

    /// Whether there are enough of them to stand for the round.
    pub fn is_enough(self, parameters: &Parameters) -> bool {
        self.samples >= parameters.least_quiet_samples || self.time >= parameters.least_quiet_time
    }
}
