//! Waits for a quiet core, within the time that the user allows with `--wait`.

use std::time::Duration;

use super::idle::IdleValues;
use super::probe::{Probe, ProbeLog};

/// One wait lasts at most this long. The group then tries another core, or warms up its next test.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// This many readings are enough to find the idle value of a quiet core. They take about 10 ms.
const FIRST_READINGS: usize = 512;

/// What one worker knows of its core, and how much time it may still lose to a neighbour.
pub struct CoreMonitor<'a> {
    pub log: ProbeLog<'a>,
    pub idle: &'a IdleValues,
    probe: Option<&'a dyn Probe>,
    budget: Duration,
    lost: Duration,
}

impl<'a> CoreMonitor<'a> {
    /// Without a probe there is nothing to wait for, and so no budget.
    pub fn new(probe: Option<&'a dyn Probe>, idle: &'a IdleValues, budget: Duration) -> Self {
        let mut log = probe.map_or_else(ProbeLog::off, |probe| ProbeLog::new(probe, idle));
        (0..FIRST_READINGS).for_each(|_| log.read());
        Self { log, idle, probe, budget: if probe.is_some() { budget } else { Duration::ZERO }, lost: Duration::ZERO }
    }

    /// How much time may be lost in the whole run.
    pub fn budget(&self) -> Duration {
        self.budget
    }

    /// The time lost so far, in waiting and in repeating turns.
    pub fn lost(&self) -> Duration {
        self.lost
    }

    pub fn budget_left(&self) -> Duration {
        self.budget.saturating_sub(self.lost)
    }

    /// Counts time that the plan did not have, such as a turn that was only taken because an earlier one was disturbed.
    pub fn charge(&mut self, time: Duration) {
        self.lost += time;
    }

    /// Whether at least 75% of the last `count` readings showed no neighbour.
    pub fn seems_quiet(&self, count: usize) -> bool {
        let all = self.log.readings();
        let recent = &all[all.len().saturating_sub(count)..];
        let idle = recent.iter().filter(|&&reading| self.idle.matches(reading)).count();
        !recent.is_empty() && 4 * idle >= 3 * recent.len()
    }

    /// Returns when the core has seemed quiet over `count` readings, or after `longest`, or when the budget is spent.
    pub fn wait_for_quiet(&mut self, count: usize, longest: Duration) {
        let until = self.budget.min(self.lost + longest);
        while self.lost < until && !self.seems_quiet(count) && !self.wait_briefly(count) {}
    }

    /// Waits a short while for the core to seem quiet over `count` new readings, and returns whether it does.
    pub fn wait_briefly(&mut self, count: usize) -> bool {
        let Some(probe) = self.probe else { return false };
        let until = self.budget.min(self.lost + LONGEST_WAIT);
        self.log.clear();
        while self.lost < until {
            self.lost += probe.pause();
            self.log.read();
            if self.log.readings().len() >= count && self.seems_quiet(count) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use wasmgauge_harness::Ratio;
    use wasmgauge_harness::run::Parameters;

    use super::*;
    use crate::measure::probe::RealProbe;

    #[test]
    fn a_real_core_that_never_seems_quiet_is_waited_for_as_long_as_the_budget_lasts() {
        let unreachable = Ratio(1e-12);
        let idle = IdleValues::new(Vec::new(), unreachable, Parameters::default());
        let budget = LONGEST_WAIT + Duration::from_millis(50);
        let mut monitor = CoreMonitor::new(Some(&RealProbe), &idle, budget);
        let since = Instant::now();
        // Each wait lasts its longest, or uses up the budget.
        assert!(!monitor.wait_briefly(1) && !monitor.wait_briefly(1));
        let lost = monitor.lost();
        assert!((budget..=since.elapsed()).contains(&lost), "{lost:?}");
        assert!(!monitor.wait_briefly(1) && monitor.lost() == lost, "with no budget left, it does not wait");
    }
}
