//! macOS: it cannot pin a process, and shows little of another one without entitlements.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use super::SchedulerTimes;

pub const CAN_PIN: bool = false;
pub const CAN_SEE_CPU_TIME: bool = false;

fn ask(program: &str, arguments: &[&str]) -> String {
    duct::cmd(program, arguments).stderr_null().unchecked().read().unwrap_or_default()
}

/// The model and the instruction sets.
pub fn cpu() -> (String, String) {
    (ask("/usr/sbin/sysctl", &["-n", "machdep.cpu.brand_string"]), ask("/usr/sbin/sysctl", &["hw.optional"]))
}

pub fn os() -> String {
    format!("macOS {}", ask("/usr/bin/sw_vers", &["-productVersion"]))
}

pub fn governor() -> Option<String> {
    None
}

pub fn boost() -> Option<bool> {
    None
}

/// Without pinning, two groups could share a core, so there is only ever one.
pub fn measuring_cores() -> Vec<usize> {
    vec![0]
}

pub fn allowed_cpus() -> Vec<usize> {
    (0..std::thread::available_parallelism().map_or(1, usize::from)).collect()
}

pub fn pin(_cpus: &[usize]) -> io::Result<()> {
    Ok(())
}

pub fn move_process(_pid: u32, _cpu: usize) {}

pub fn free_memory() -> Option<u64> {
    None
}

/// A guest still ends by itself when its standard input closes.
pub fn end_with_parent() -> io::Result<()> {
    Ok(())
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn has_only_musl() -> bool {
    false
}

pub fn share_bytes(_pid: u32) -> Option<u64> {
    None
}

/// The process alone; its group is killed with it.
pub fn family(pid: u32) -> Vec<u32> {
    vec![pid]
}

pub fn cpu_time(_pid: u32) -> Option<Duration> {
    None
}

pub fn thread_times(_pid: u32) -> BTreeMap<u32, Duration> {
    BTreeMap::new()
}

pub fn peak_bytes(_pid: u32) -> Option<u64> {
    None
}

/// Debian's packages are no source here.
pub fn loader_in(_root: &Path) -> Vec<String> {
    Vec::new()
}

pub fn scheduler_times(_pids: &[u32]) -> SchedulerTimes {
    SchedulerTimes::default()
}

pub fn are_asleep(_pids: &[u32]) -> bool {
    false
}
