//! All that differs between operating systems and processors. It uses no other part of wasmgauge.

#[cfg(target_os = "linux")]
mod cgroup;
pub mod probe;
#[cfg_attr(not(target_os = "linux"), path = "no_sampling.rs")]
mod sampling;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, mem};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

pub use sampling::CpuSampler;
pub use system::{
    CAN_PIN, CAN_SEE_CPU_TIME, allowed_cpus, are_asleep, boost, cpu, cpu_time, family, free_memory, governor,
    has_only_musl, loader_in, measuring_cores, move_process, os, peak_bytes, pin, scheduler_times, thread_times,
};

/// A process that keeps starting new children gets this many tries before it is killed itself.
const MOST_SWEEPS: u32 = 2000;

/// The scheduler's running totals for some threads.
#[derive(Clone, Copy, Default)]
pub struct SchedulerTimes {
    /// Their CPU time.
    pub ran: Duration,
    /// Their time in the run queue, and the time that a hypervisor took from the caller's core.
    pub withheld: Duration,
}

/// How a child ended, and what it had used.
pub struct Ending {
    pub status: ExitStatus,
    pub at: Instant,
    /// Its CPU time, with that of the children that it waited for.
    pub cpu: Duration,
    /// Whether it ever gave up the core of its own accord.
    pub has_blocked: bool,
    /// The figures of its other threads are gone by the time that it has ended.
    pub main_thread: SchedulerTimes,
    /// `ru_maxrss`, in the unit that Linux gives it in.
    most_resident_kib: u64,
}

impl Ending {
    /// Its peak memory, if that was above this process's own. On Linux, a child's figure starts from its parent's.
    pub fn peak_bytes(&self) -> Option<u64> {
        let own = peak_bytes(std::process::id()).filter(|_| cfg!(target_os = "linux"))?;
        Some(self.most_resident_kib << 10).filter(|&bytes| bytes > own)
    }
}

/// What a [`CpuSampler`] has seen.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Event {
    /// The first address is where the process was, and the others are those that its calls return to, by frame pointers.
    Sample {
        pid: u32,
        addresses: Vec<u64>,
    },
    Mapped {
        pid: u32,
        mapping: Mapping,
    },
}

/// Memory that may be executed.
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Where in `file` they start. That is no path of a file if the memory is anonymous.
    pub offset: u64,
    pub file: PathBuf,
}

/// The name of this platform in definitions, such as `linux-x86_64`.
pub fn key() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Makes the child the leader of a new process group, which ends when its parent does.
pub fn detach(command: &mut Command) {
    // SAFETY: the hook makes one system call, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(system::end_with_parent) };
}

/// Makes the child end when this process does, and keeps all that it starts among this process's descendants.
pub fn keep_in_family(command: &mut Command) -> io::Result<()> {
    // SAFETY: as in `detach`.
    unsafe { command.pre_exec(system::end_with_parent) };
    system::adopt_orphans()
}

/// Kills a group's leader, its group, and its descendants that have left the group.
pub fn kill_tree(leader: u32) {
    kill_descendants(leader);
    if let Some(leader) = Pid::from_raw(leader as i32) {
        // A process that has ended already is no error.
        rustix::process::kill_process_group(leader, Signal::KILL).ok();
    }
}

/// Kills the trees of `leaders` and every other descendant of this process, and waits until they have ended.
pub fn end_trees(leaders: impl Iterator<Item = u32>) {
    // A process whose parent dies first must stay in sight. If that is refused, it is still killed with its group.
    system::adopt_orphans().ok();
    leaders.for_each(kill_tree);
    kill_descendants(std::process::id());
}

/// Goes on until none is left, since they may start others meanwhile, or still write to a folder that is to be removed.
pub fn kill_descendants(ancestor: u32) {
    for _ in 0..MOST_SWEEPS {
        let descendants = family(ancestor).split_off(1);
        if descendants.is_empty() {
            return;
        }
        for descendant in descendants.into_iter().filter_map(|number| Pid::from_raw(number as i32)) {
            rustix::process::kill_process(descendant, Signal::KILL).ok();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Waits for a child to end.
pub fn wait(pid: u32) -> io::Result<Ending> {
    // The first wait leaves the child in the list of processes, where the scheduler's figures can still be read.
    let child = WaitId::Pid(Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?);
    rustix::io::retry_on_intr(|| {
        rustix::process::waitid(child.clone(), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
    })?;
    let (at, main_thread) = (Instant::now(), scheduler_times(&[pid]));

    // `rustix` has no `wait4`.
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live locals.
    while unsafe { libc::wait4(pid as i32, &mut status, 0, &mut usage) } == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let (status, cpu) = (ExitStatus::from_raw(status), time(usage.ru_utime) + time(usage.ru_stime));
    // Exiting is itself one voluntary switch.
    Ok(Ending {
        status,
        at,
        cpu,
        has_blocked: usage.ru_nvcsw > 1,
        main_thread,
        most_resident_kib: usage.ru_maxrss as u64,
    })
}

/// Waits for the next child to end. `None` when there is none left.
pub fn wait_for_any() -> Option<(u32, ExitStatus)> {
    let (pid, status) = rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty())).ok()??;
    Some((pid.as_raw_nonzero().get() as u32, ExitStatus::from_raw(status.as_raw())))
}

/// The peak memory of the largest of some processes, and the share of memory that each other one has now.
pub fn peak_bytes_of_all(pids: &[u32]) -> Option<u64> {
    let (peak, largest) = pids.iter().filter_map(|&pid| Some((peak_bytes(pid)?, pid))).max()?;
    let others = pids.iter().filter(|&&pid| pid != largest);
    Some(peak + others.filter_map(|&pid| system::share_bytes(pid)).sum::<u64>())
}

/// Ubuntu from 23.10 on keeps them for the programs that it has installed itself, and other systems have a switch.
pub fn allows_user_namespaces() -> bool {
    let forbidding = [
        ("kernel/apparmor_restrict_unprivileged_userns", "1"),
        ("kernel/unprivileged_userns_clone", "0"),
        ("user/max_user_namespaces", "0"),
    ];
    let is_set =
        |(name, value)| std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|it| it.trim() == value);
    !forbidding.into_iter().any(is_set)
}

pub fn is_superuser() -> bool {
    rustix::process::geteuid().is_root()
}

/// Whether `pipe` has data, or has been closed, within `timeout`.
pub fn readable(pipe: BorrowedFd, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    let poll = || rustix::event::poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&timeout));
    Ok(rustix::io::retry_on_intr(poll)? > 0)
}

/// Whether starting a process failed because the machine has run out of processes, memory or open files.
pub fn is_failed_fork(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AGAIN | Errno::NOMEM | Errno::MFILE | Errno::NFILE))
}

/// The number of runnable processes, averaged over the last minute.
pub fn load() -> Option<f64> {
    let mut load = 0.0;
    // SAFETY: there is room for the one value asked for.
    (unsafe { libc::getloadavg(&mut load, 1) } == 1).then_some(load)
}

/// The free bytes of the file system that holds `path`.
pub fn free_bytes(path: &Path) -> Option<u64> {
    rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Lets every process that is started from now on give its guest this much stack, and keep some for itself.
pub fn raise_stack(guest_mib: u64) -> std::io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let current = Some((guest_mib + 8) << 20);
    Ok(setrlimit(Resource::Stack, Rlimit { current, ..getrlimit(Resource::Stack) })?)
}
