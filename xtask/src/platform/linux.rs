//! Linux: pinning, and what `/proc` and `/sys` tell of processors and processes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io, mem};

pub const CAN_PIN: bool = true;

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

/// One allowed logical processor for each physical core of the fastest kind.
pub fn measuring_cores() -> Vec<usize> {
    // SAFETY: all zeros is an empty set, the size is the set's own, and each index is below its capacity.
    let allowed: Vec<usize> = unsafe {
        let mut set = mem::zeroed::<libc::cpu_set_t>();
        libc::sched_getaffinity(0, mem::size_of_val(&set), &mut set);
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    };
    best_cores(allowed, |cpu, name| read(&format!("/sys/devices/system/cpu/cpu{cpu}/{name}")))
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

/// Pins the calling thread, and every process that it starts from now on.
pub fn pin(cpu: usize) -> io::Result<()> {
    // SAFETY: all zeros is an empty set, `cpu` came from such a set, and the size is the set's own.
    let result = unsafe {
        let mut set = mem::zeroed::<libc::cpu_set_t>();
        libc::CPU_SET(cpu, &mut set);
        libc::sched_setaffinity(0, mem::size_of_val(&set), &set)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn end_with_parent() -> io::Result<()> {
    // SAFETY: this request takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    Ok(())
}

/// A process, then its descendants.
pub fn family(pid: u32) -> Vec<u32> {
    if !Path::new(&format!("/proc/{pid}")).exists() {
        return vec![pid];
    }
    let parent = |pid: u32| read(&format!("/proc/{pid}/stat"))?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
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
pub fn cpu_nanos(pid: u32) -> Option<u64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both pointers are to live locals.
    let read =
        unsafe { libc::clock_getcpuclockid(pid as i32, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
    read.then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The CPU time of each living thread of a process.
pub fn thread_nanos(pid: u32) -> BTreeMap<u32, u64> {
    let nanos = |thread: u32| read(&format!("/proc/{pid}/task/{thread}/schedstat"))?.split(' ').next()?.parse().ok();
    numbered(&format!("/proc/{pid}/task")).filter_map(|thread| Some((thread, nanos(thread)?))).collect()
}

/// How long a process's first thread has been ready to run while another held the core.
pub fn queued_nanos(pid: u32) -> Option<u64> {
    read(&format!("/proc/{pid}/schedstat"))?.split(' ').nth(1)?.parse().ok()
}

/// The peak resident memory of a living process. Unlike `ru_maxrss`, it starts anew when a program is executed.
pub fn peak_bytes(pid: u32) -> Option<u64> {
    let status = read(&format!("/proc/{pid}/status"))?;
    Some(field(&status, "VmHWM", ':')?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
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
