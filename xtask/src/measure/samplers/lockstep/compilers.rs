//! Tells when a JIT has finished compiling. It compiles on background threads, so this watches the CPU time of all
//! threads but the one that runs the test.
//!
//! What it cannot see: compiling on the test's own thread, and a tier that only starts after a much longer time.

use std::collections::BTreeMap;
use std::time::Duration;

use wasmgauge_harness::stats::percentile;

use crate::measure::batch::Batch;
use crate::measure::protocol::Connection;
use crate::platform;

/// The compilers are done when the test has run for this long while they were idle.
const IDLE_SPELL: Duration = Duration::from_millis(45);
/// Where the system does not show threads, a JIT is simply given this long.
const TIME_WITHOUT_THREADS: Duration = Duration::from_millis(500);
/// While they compile, the test pauses in steps of this length, and for at most this many steps.
const PAUSE: Duration = Duration::from_millis(2);
const MOST_PAUSES: u32 = 200;
/// Background threads have chores too, such as timers. Up to this much time between two looks is not compiling.
const CHORES: Duration = Duration::from_micros(250);
/// In a browser, each command passes through background threads. That takes between these two times, by the browser and
/// the machine.
const LEAST_MESSAGING: Duration = Duration::from_micros(750);
const MOST_MESSAGING: Duration = Duration::from_millis(3);

/// The background threads of one guest, during the warm-up of one test.
pub struct CompilerThreads {
    /// For each process, the CPU time of each of its threads at the last look.
    thread_times: BTreeMap<u32, BTreeMap<u32, Duration>>,
    /// How long the test has run since they last worked.
    idle_for: Duration,
    /// The CPU time that they used during each batch so far.
    used_by_batch: Vec<Duration>,
}

/// The CPU time that the threads of one process have used between two looks.
#[derive(Default)]
struct Usage {
    pid: u32,
    busiest_thread: Duration,
    other_threads: Duration,
}

impl CompilerThreads {
    pub fn of(guest: &Connection) -> Self {
        let thread_times = guest.pids().iter().map(|&pid| (pid, platform::thread_times(pid))).collect();
        Self { thread_times, idle_for: Duration::ZERO, used_by_batch: Vec::new() }
    }

    /// Looks at the threads after `batch`, and returns whether they have been idle for long enough.
    pub fn are_done_after(&mut self, batch: Batch) -> bool {
        // Chores grow with the batch, up to 1% of it. But the first iteration began in unoptimized code, so even a
        // millisecond of compiling must count against it, however long it was.
        let most_chores = if self.used_by_batch.is_empty() { Duration::from_millis(1) } else { Duration::MAX };
        let chores = (batch.span.elapsed / 100).clamp(CHORES, most_chores);

        // The busiest thread of all is taken to be the test's. A browser's other processes compile nothing of it.
        let pids: Vec<u32> = self.thread_times.keys().copied().collect();
        let usage =
            pids.into_iter().map(|pid| self.look_at(pid)).max_by_key(|it| it.busiest_thread).unwrap_or_default();
        self.used_by_batch.push(usage.other_threads);
        let is_browser = self.thread_times.len() > 1;
        let messaging = if is_browser { messaging_allowance(&self.used_by_batch) } else { Duration::ZERO };

        if usage.other_threads <= chores + messaging {
            self.idle_for += batch.span.elapsed;
        } else {
            self.idle_for = Duration::ZERO;
            self.let_finish(usage.pid);
        }
        let sees_threads = self.thread_times.values().any(|threads| !threads.is_empty());
        self.idle_for >= if sees_threads { IDLE_SPELL } else { TIME_WITHOUT_THREADS }
    }

    /// Pauses the test until the compilers are idle. They share its core, so running it would only slow them down.
    fn let_finish(&mut self, pid: u32) {
        for _ in 0..MOST_PAUSES {
            std::thread::sleep(PAUSE);
            let Usage { busiest_thread, other_threads, .. } = self.look_at(pid);
            if busiest_thread + other_threads < CHORES {
                return;
            }
        }
    }

    fn look_at(&mut self, pid: u32) -> Usage {
        let now = platform::thread_times(pid);
        let before = self.thread_times.insert(pid, now.clone()).unwrap_or_default();
        let used =
            now.iter().map(|(thread, time)| time.saturating_sub(before.get(thread).copied().unwrap_or_default()));
        let busiest_thread = used.clone().max().unwrap_or_default();
        Usage { pid, busiest_thread, other_threads: used.sum::<Duration>() - busiest_thread }
    }
}

/// The time to allow for passing a command on: 1.5 times what the background threads use in the median batch.
fn messaging_allowance(used_by_batch: &[Duration]) -> Duration {
    let usual = percentile(used_by_batch.iter().copied(), 50).unwrap_or_default();
    (usual + usual / 2).clamp(LEAST_MESSAGING, MOST_MESSAGING)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn slow_messages_are_allowed_for_and_compiling_is_not_taken_for_them() {
        let allowance = |micros: &[u64]| {
            super::messaging_allowance(&micros.iter().copied().map(Duration::from_micros).collect::<Vec<_>>())
                .as_micros()
        };
        assert_eq!(allowance(&[9000, 1200, 1000, 1400]), 1800);
        assert_eq!(allowance(&[9000, 400]), 750);
        assert_eq!(allowance(&[9000, 8000, 7000]), 3000);
    }
}
