//! Linux: pinning, and what `/proc` and `/sys` tell of processors and processes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal};
use rustix::thread::CpuSet;

use super::SchedulerTimes;

pub const CAN_PIN: bool = true;
pub const CAN_SEE_CPU_TIME: bool = true;

fn read(path: &str) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

fn field<'a>(text: &'a str, name: &str, separator: char) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(separator))
        .find(|(key, _)| key.trim() == name)
        .map(|(_, v)| v.trim())
}

fn numbered(dir: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(dir).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// The model and the instruction sets.
pub fn cpu() -> (String, String) {
    let info = read("/proc/cpuinfo").unwrap_or_default();
    let get = |name| field(&info, name, ':').unwrap_or("unknown");
    // Virtual machines often give several generations one name, so the numbers are part of it.
    if cfg!(target_arch = "x86_64") {
        (format!("{} (family {}, model {})", get("model name"), get("cpu family"), get("model")), get("flags").into())
    } else {
        (format!("Arm (implementer {}, part {})", get("CPU implementer"), get("CPU part")), get("Features").into())
    }
}

pub fn os() -> String {
    let release = read("/etc/os-release").unwrap_or_default();
    field(&release, "PRETTY_NAME", '=').map_or("Linux", |name| name.trim_matches('"')).to_owned()
}

pub fn governor() -> Option<String> {
    read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
}

pub fn boost() -> Option<bool> {
    let no_turbo = || read("/sys/devices/system/cpu/intel_pstate/no_turbo").map(|off| off == "0");
    read("/sys/devices/system/cpu/cpufreq/boost").map(|on| on == "1").or_else(no_turbo)
}

/// The logical processors that the calling thread may run on.
pub fn allowed_cpus() -> Vec<usize> {
    let allowed = rustix::thread::sched_getaffinity(None);
    allowed.map_or(vec![0], |set| (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect())
}

/// One allowed logical processor for each physical core of the fastest kind.
pub fn measuring_cores() -> Vec<usize> {
    best_cores(allowed_cpus(), |cpu, name| read(&format!("/sys/devices/system/cpu/cpu{cpu}/{name}")))
}

fn best_cores(mut cpus: Vec<usize>, about: impl Fn(usize, &str) -> Option<String>) -> Vec<usize> {
    for measure in ["cpu_capacity", "cpufreq/cpuinfo_max_freq"] {
        let speed = |cpu: usize| about(cpu, measure).and_then(|text| text.parse::<u64>().ok()).unwrap_or(0);
        let best = cpus.iter().map(|&cpu| speed(cpu)).max().unwrap_or(0);
        // Cores of one kind differ by a few percent in their top frequency; efficiency cores are far below.
        cpus.retain(|&cpu| speed(cpu) * 10 >= best * 9);
    }
    let mut cores = BTreeSet::new();
    cpus.retain(|&cpu| cores.insert(about(cpu, "topology/thread_siblings_list").unwrap_or_else(|| cpu.to_string())));
    cpus
}

fn set_of(cpus: &[usize]) -> CpuSet {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    set
}

/// Pins the calling thread, and every process that it starts from now on.
pub fn pin(cpus: &[usize]) -> io::Result<()> {
    Ok(rustix::thread::sched_setaffinity(None, &set_of(cpus))?)
}

/// Pins every thread of a running process.
pub fn move_process(pid: u32, cpu: usize) {
    for thread in numbered(&format!("/proc/{pid}/task")) {
        // A thread may have ended since it was listed.
        rustix::thread::sched_setaffinity(Pid::from_raw(thread as i32), &set_of(&[cpu])).ok();
    }
}

pub fn end_with_parent() -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Makes this process the parent of any descendant whose own parent ends.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Whether this system's C library is musl, with no loader for programs that were built against glibc.
pub fn has_only_musl() -> bool {
    let exists = |pattern: &str| glob::glob(pattern).is_ok_and(|mut paths| paths.next().is_some());
    exists("/lib/ld-musl-*") && !exists("/lib*/ld-linux-*")
}

/// The memory that new processes can have, on this machine and in this container.
pub fn free_memory() -> Option<u64> {
    let on_machine = read("/proc/meminfo").and_then(|info| kilobytes(&info, "MemAvailable"));
    on_machine.into_iter().chain(super::cgroup::free_memory(read)).min()
}

/// The bytes that a field such as `VmHWM: 12 kB` stands for.
fn kilobytes(text: &str, name: &str) -> Option<u64> {
    Some(field(text, name, ':')?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// A process, then its living descendants.
pub fn family(pid: u32) -> Vec<u32> {
    if !Path::new(&format!("/proc/{pid}")).exists() {
        return vec![pid];
    }
    let parent = |pid: u32| {
        let stat = read(&format!("/proc/{pid}/stat"))?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (state, parent, threads) = (*fields.first()?, fields.get(1)?, *fields.get(17)?);
        (state != "Z" || threads != "1").then(|| parent.parse().ok())?
    };
    let parents: Vec<(u32, u32)> = numbered("/proc").filter_map(|pid| Some((pid, parent(pid)?))).collect();
    let mut family = vec![pid];
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| child));
        next += 1;
    }
    family
}

/// The CPU time of all threads of a process.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both pointers are to live locals.
    let read =
        unsafe { libc::clock_getcpuclockid(pid as i32, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
    read.then_some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The text of a file such as `stat`, for each living thread of a process.
fn of_threads(pid: u32, file: &'static str) -> impl Iterator<Item = (u32, String)> {
    let text = move |thread: u32| Some((thread, read(&format!("/proc/{pid}/task/{thread}/{file}"))?));
    numbered(&format!("/proc/{pid}/task")).filter_map(text)
}

/// The scheduler's totals for each living thread of a process.
fn scheduled(pid: u32) -> impl Iterator<Item = (u32, SchedulerTimes)> {
    of_threads(pid, "schedstat").filter_map(|(thread, text)| {
        let mut times = text.split(' ').map(|nanos| nanos.parse().ok().map(Duration::from_nanos));
        Some((thread, SchedulerTimes { ran: times.next()??, withheld: times.next()?? }))
    })
}

/// The CPU time of each living thread of a process.
pub fn thread_times(pid: u32) -> BTreeMap<u32, Duration> {
    scheduled(pid).map(|(thread, times)| (thread, times.ran)).collect()
}

/// The totals for all living threads of some processes on the caller's core.
pub fn scheduler_times(pids: &[u32]) -> SchedulerTimes {
    let (stat, core) = (read("/proc/stat").unwrap_or_default(), format!("cpu{}", rustix::thread::sched_getcpu()));
    let stolen_ticks = field(&stat, &core, ' ').and_then(|ticks| ticks.split(' ').nth(7)?.parse().ok()).unwrap_or(0);
    let stolen = Duration::from_secs(stolen_ticks) / rustix::param::clock_ticks_per_second() as u32;
    let mut total = SchedulerTimes { ran: Duration::ZERO, withheld: stolen };
    for (_, thread) in pids.iter().flat_map(|&pid| scheduled(pid)) {
        total = SchedulerTimes { ran: total.ran + thread.ran, withheld: total.withheld + thread.withheld };
    }
    total
}

/// Whether some thread of these processes is waiting for something, and none is ready to run or stopped by a signal.
pub fn are_asleep(pids: &[u32]) -> bool {
    let state = |(_, stat): (u32, String)| stat.rsplit_once(") ")?.1.chars().next();
    let states = pids.iter().flat_map(|&pid| of_threads(pid, "stat")).filter_map(state);
    let mut of_living = states.filter(|state| !matches!(state, 'Z' | 'X')).peekable();
    of_living.peek().is_some() && of_living.all(|state| matches!(state, 'S' | 'D'))
}

/// The peak resident memory of a living process. Unlike `ru_maxrss`, it starts anew when a program is executed.
pub fn peak_bytes(pid: u32) -> Option<u64> {
    kilobytes(&read(&format!("/proc/{pid}/status"))?, "VmHWM")
}

/// The resident memory of a process now, with each page divided among the processes that share it.
pub fn share_bytes(pid: u32) -> Option<u64> {
    kilobytes(&read(&format!("/proc/{pid}/smaps_rollup"))?, "Pss")
}

/// The words that start a program of another Debian release with the loader and libraries unpacked at `root`.
pub fn loader_in(root: &Path) -> Vec<String> {
    let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let loader =
        libraries.join(if cfg!(target_arch = "x86_64") { "ld-linux-x86-64.so.2" } else { "ld-linux-aarch64.so.1" });
    vec![loader.to_string_lossy().into(), "--library-path".into(), libraries.to_string_lossy().into()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn siblings_and_efficiency_cores_are_never_used() {
        let about = |cpu: usize, name: &str| match name {
            "topology/thread_siblings_list" => Some(["0-1", "0-1", "2-3", "2-3", "4", "5"][cpu].to_owned()),
            "cpufreq/cpuinfo_max_freq" => Some([5400, 5400, 5200, 5200, 4100, 4100][cpu].to_string()),
            _ => None,
        };
        assert_eq!(super::best_cores((0..6).collect(), about), [0, 2]);
        assert_eq!(super::best_cores(vec![3, 4], about), [3]);
    }
}
