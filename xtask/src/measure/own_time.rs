//! Finds how much of a guest's elapsed time other processes took from it.
//!
//! A guest's *own time* is its CPU time, plus the time that it waited of its own accord, as in a sleep or for a disk.
//! The rest of the elapsed time was *withheld*: the guest was ready to run, and something else had its core.
//!
//! The kernel tells the CPU time exactly, but has no counter for waiting. So that is estimated in two ways. Each can
//! miss some waiting, and the larger estimate counts.
//!
//! - *By observation.* At each tick, the meter checks whether all of the guest's threads are asleep. This misses a sleep
//!   that falls between two ticks.
//! - *By the scheduler's figures.* Time off the core that no thread spent in the run queue was spent waiting. This is
//!   exact for one thread. It misses waiting if several threads queue at once, because their times add up.
//!
//! What it adds: one system call for each process at each tick, and a few reads of `/proc` while the guest is off the core.
//!
//! What it cannot see: the caches that the guest lost while others ran, and anything at all on macOS.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use wasmgauge_harness::run::Span;

use super::batch::check_clock;
use super::counting::reported_numbers;
use super::probe::TICK;
use crate::platform::{self, Ending, SchedulerTimes};

/// A guest that was off the core for less than one part in this many of its time is taken not to have waited.
const NEGLIGIBLE_PARTS: u32 = 50;
/// The threads' states are read at a tick only if the guest was off the core for one part in this many since the last.
const PARTS_WORTH_A_LOOK: u32 = 10;

/// The meter of one guest, which is a process and its descendants.
pub struct OwnTimeMeter {
    /// The CPU time of each of its processes as last read. A process that has ended keeps its entry.
    cpu_by_process: BTreeMap<u32, Duration>,
    /// The same at the start of the span.
    cpu_at_start: BTreeMap<u32, Duration>,
    /// Whether the guest's work is all in one process, the busiest of each span. What the others use is then withheld from it.
    pub works_in_one_process: bool,
    start: Moment,
    last_tick: Moment,
    /// Whether all threads were asleep at the last tick.
    was_asleep: bool,
    /// How long the last tick took, which kept the guest off the core too.
    cost_of_tick: Duration,
    /// The scheduler's figures at the start. Reading them is slow, so they are only renewed for a guest that may wait.
    /// Older ones make the run-queue time seem longer, and so can only hide waiting, and never invent it.
    scheduler_at_start: SchedulerTimes,
    /// Whether the last span had time off the core. A test that waits has that in every batch.
    may_wait: bool,
    /// The two estimates of its waiting since the start.
    waited_by_observation: Duration,
    waited_by_scheduler: Duration,
    /// Whether it has ever spent most of a span waiting.
    pub has_waited: bool,
}

#[derive(Clone, Copy)]
struct Moment {
    at: Instant,
    cpu: Duration,
}

impl OwnTimeMeter {
    /// Begins the span of a process that is about to be started.
    pub fn before_start() -> Self {
        let scheduler_at_start = platform::scheduler_times(&[]);
        let start = Moment { at: Instant::now(), cpu: Duration::ZERO };
        Self {
            cpu_by_process: BTreeMap::new(),
            cpu_at_start: BTreeMap::new(),
            works_in_one_process: false,
            start,
            last_tick: start,
            was_asleep: false,
            cost_of_tick: Duration::ZERO,
            scheduler_at_start,
            may_wait: true,
            waited_by_observation: Duration::ZERO,
            waited_by_scheduler: Duration::ZERO,
            has_waited: false,
        }
    }

    /// Counts these processes as part of the guest.
    pub fn include(&mut self, pids: &[u32]) {
        pids.iter().for_each(|&pid| _ = self.cpu_by_process.entry(pid).or_default());
    }

    /// Prepares for another span of a guest that lives on. With `is_other_work`, earlier spans tell nothing of it.
    /// This can be slow, so it is apart from [`Self::begin`].
    pub fn prepare(&mut self, is_other_work: bool) {
        if self.may_wait || is_other_work {
            self.scheduler_at_start = self.scheduler_times();
        }
    }

    /// Begins that span.
    pub fn begin(&mut self) {
        self.start = self.now();
        self.cpu_at_start.clone_from(&self.cpu_by_process);
        (self.last_tick, self.was_asleep, self.cost_of_tick) = (self.start, false, Duration::ZERO);
        (self.waited_by_observation, self.waited_by_scheduler) = (Duration::ZERO, Duration::ZERO);
    }

    /// Looks at the guest, whose first process is `root`. A guest that has finished its work sleeps too, until its next
    /// command. So `is_at_work` is asked before any sleep is counted.
    pub fn tick(&mut self, root: u32, is_at_work: impl FnOnce() -> bool) {
        self.include(&[root]);
        let now = self.now();
        let (interval, off_core) = (now.at - self.last_tick.at, now.off_core_since(self.last_tick));
        let is_worth_a_look = off_core.saturating_sub(self.cost_of_tick) > interval / PARTS_WORTH_A_LOOK;
        let has_run = now.cpu > self.last_tick.cpu;
        let is_asleep = is_worth_a_look && self.are_all_asleep(root, has_run) && is_at_work();

        // The guest fell asleep or woke up somewhere in this interval. All of its time off the core then counts, which
        // can be too much by one tick for each sleep, and only if other processes ran too.
        let after = self.now();
        if is_asleep || self.was_asleep {
            self.waited_by_observation += after.off_core_since(self.last_tick);
        }
        // The scheduler adds a thread's time in the run queue when that ends, so its figures are whole at this moment.
        if is_asleep {
            self.note_scheduler(after.off_core_since(self.start), after.cpu, self.scheduler_times());
        }
        (self.last_tick, self.was_asleep, self.cost_of_tick) = (after, is_asleep, now.at.elapsed());
    }

    /// Ends the span of a guest that lives on.
    pub fn end(&mut self, elapsed: Duration) -> Span {
        let mut now = self.now();
        if self.works_in_one_process {
            now.cpu = self.start.cpu + self.cpu_of_busiest_process();
        }
        let off_core = elapsed.saturating_sub(now.cpu - self.start.cpu);
        self.may_wait = off_core > elapsed / NEGLIGIBLE_PARTS;
        if self.may_wait {
            self.note_scheduler(off_core, now.cpu, self.scheduler_times());
        }
        self.span(elapsed, now)
    }

    /// Ends the span of a process that has exited.
    pub fn end_with_exit(mut self, elapsed: Duration, ending: &Ending) -> Span {
        // The kernel's total lacks any descendant that its parent did not wait for. The ticks have seen those.
        let end = Moment { at: ending.at, cpu: ending.cpu.max(self.last_tick.cpu) };
        if ending.has_blocked {
            self.note_scheduler(elapsed.saturating_sub(end.cpu), end.cpu, ending.main_thread);
        }
        if platform::CAN_SEE_CPU_TIME { self.span(elapsed, end) } else { Span { elapsed, withheld: None } }
    }

    fn span(&mut self, elapsed: Duration, end: Moment) -> Span {
        if self.was_asleep {
            self.waited_by_observation += end.off_core_since(self.last_tick);
        }
        let waited = self.waited_by_observation.max(self.waited_by_scheduler);
        let waited = if waited > elapsed / NEGLIGIBLE_PARTS { waited } else { Duration::ZERO };
        self.has_waited |= waited > elapsed / 2;
        // No work takes no CPU time, so a time of zero means that the system does not tell it.
        let cpu = Some(end.cpu - self.start.cpu).filter(|cpu| !cpu.is_zero());
        Span { elapsed, withheld: cpu.map(|cpu| elapsed.saturating_sub(cpu + waited)) }
    }

    /// Estimates the waiting within `off_core` from the scheduler's figures. Those of a thread are lost when it ends, so
    /// they are only used if the threads that are left account for 99% of the CPU time.
    fn note_scheduler(&mut self, off_core: Duration, cpu_now: Duration, now: SchedulerTimes) {
        let ran = now.ran.saturating_sub(self.scheduler_at_start.ran);
        if ran >= (cpu_now - self.start.cpu).mul_f64(0.99) {
            let withheld = now.withheld.saturating_sub(self.scheduler_at_start.withheld);
            self.waited_by_scheduler = self.waited_by_scheduler.max(off_core.saturating_sub(withheld));
        }
    }

    /// A process that seems asleep may be waiting for a child that is not known yet. Finding children is slow, so that is
    /// only done if the guest `has_run`, without which it cannot have started one.
    fn are_all_asleep(&mut self, root: u32, has_run: bool) -> bool {
        if has_run && platform::are_asleep(&self.pids()) {
            self.include(&platform::family(root));
        }
        platform::are_asleep(&self.pids())
    }

    /// The most CPU time that one process has used since the start.
    fn cpu_of_busiest_process(&self) -> Duration {
        let used = |(pid, now): (&u32, &Duration)| *now - self.cpu_at_start.get(pid).copied().unwrap_or_default();
        self.cpu_by_process.iter().map(used).max().unwrap_or_default()
    }

    fn pids(&self) -> Vec<u32> {
        self.cpu_by_process.keys().copied().collect()
    }

    fn scheduler_times(&self) -> SchedulerTimes {
        platform::scheduler_times(&self.pids())
    }

    fn now(&mut self) -> Moment {
        for (&pid, cpu) in &mut self.cpu_by_process {
            *cpu = platform::cpu_time(pid).unwrap_or_default().max(*cpu);
        }
        Moment { at: Instant::now(), cpu: self.cpu_by_process.values().sum() }
    }
}

impl Moment {
    /// The time since `earlier` in which the guest did not run.
    fn off_core_since(self, earlier: Self) -> Duration {
        self.at.saturating_duration_since(earlier.at).saturating_sub(self.cpu.saturating_sub(earlier.cpu))
    }
}

/// The part of `process` that was timed inside it. Injected code or our host prints it on standard error,
/// as a line `@wg NAME NANOS`.
pub fn timed_part(name: &str, err: &str, process: Span) -> Result<Option<Span>> {
    let Some(elapsed) = reported_numbers(name, err).last().map(Duration::from_nanos) else { return Ok(None) };
    check_clock(elapsed, process.elapsed)?;
    // Nothing tells when in the process others had the core, so the part is taken to have lost its fair share. But
    // the scheduler hands the core out in slices of about a tick, so a shorter part cannot have lost any.
    let share = if elapsed > TICK { elapsed.div_duration_f64(process.elapsed) } else { 0.0 };
    Ok(Some(Span { elapsed, withheld: process.withheld.map(|withheld| withheld.mul_f64(share)) }))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::support::process::ProcessGroup;

    #[test]
    fn what_another_process_of_a_browser_uses_is_withheld_from_a_module() {
        let start_busy = || ProcessGroup::start(Command::new("sh").args(["-c", "while :; do :; done"])).unwrap();
        let processes = [start_busy(), start_busy()];
        let (pids, core) = (processes.each_ref().map(|(_, child)| child.id()), platform::measuring_cores()[0]);
        pids.into_iter().for_each(|pid| platform::move_process(pid, core));

        let mut meter = OwnTimeMeter { works_in_one_process: true, ..OwnTimeMeter::before_start() };
        meter.include(&pids);
        meter.prepare(true);
        let since = Instant::now();
        meter.begin();
        std::thread::sleep(Duration::from_millis(500));
        // The two share one core, so each has had half of it at most.
        let span = meter.end(since.elapsed());
        assert!(span.net() < span.elapsed.mul_f64(0.75), "{span:?}");
    }
}
