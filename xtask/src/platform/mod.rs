//! All that differs between operating systems and processors.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;
use std::time::Duration;
use std::{io, mem};

pub use system::{
    CAN_PIN, boost, cpu_nanos, family, governor, loader_in, measuring_cores, os, peak_bytes, pin, queued_nanos,
    thread_nanos,
};

use crate::support::digest;

/// The processor that this runs on.
pub struct Cpu {
    pub model: String,
    /// Differs whenever code tuned for one processor might not suit the other.
    pub id: String,
}

pub static CPU: LazyLock<Cpu> = LazyLock::new(|| {
    let (model, features) = system::cpu();
    Cpu { id: format!("{:.16}", digest::of_parts([&model, &features])), model }
});

/// The name of this platform in definitions, such as `linux-x86_64`.
pub fn key() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Makes the child the leader of a new process group, which ends when its parent does.
pub fn detach(command: &mut Command) {
    // SAFETY: the hook makes one system call, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(system::end_with_parent) };
}

/// Kills a group's leader, its group, and its descendants that have left the group.
pub fn kill_tree(leader: u32) {
    for target in family(leader).into_iter().skip(1).map(|pid| pid as i32).chain([-(leader as i32)]) {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(target, libc::SIGKILL) };
    }
}

/// Waits for a child, and returns its status and the CPU time of it and its own children.
pub fn wait(pid: u32) -> io::Result<(ExitStatus, Duration)> {
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live locals.
    retry(|| unsafe { libc::wait4(pid as i32, &mut status, 0, &mut usage) })?;
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok((ExitStatus::from_raw(status), time(usage.ru_utime) + time(usage.ru_stime)))
}

/// Whether `pipe` has data, or has been closed, within `timeout`.
pub fn readable(pipe: BorrowedFd, timeout: Duration) -> io::Result<bool> {
    let mut poll = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let millis = i32::try_from(timeout.as_millis() + 1).unwrap_or(i32::MAX);
    // SAFETY: the pointer is to one live `pollfd`.
    Ok(retry(|| unsafe { libc::poll(&mut poll, 1, millis) })? > 0)
}

fn retry(mut call: impl FnMut() -> i32) -> io::Result<i32> {
    loop {
        match (call(), io::Error::last_os_error()) {
            (-1, error) if error.kind() == io::ErrorKind::Interrupted => {}
            (-1, error) => return Err(error),
            (result, _) => return Ok(result),
        }
    }
}

/// The number of runnable processes, averaged over the last minute.
pub fn load() -> Option<f64> {
    let mut load = 0.0;
    // SAFETY: there is room for the one value asked for.
    (unsafe { libc::getloadavg(&mut load, 1) } == 1).then_some(load)
}

/// The free bytes of the file system that holds `path`.
pub fn free_bytes(path: &Path) -> Option<f64> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
    // SAFETY: all zeros is a valid `statvfs`, and both pointers are to live locals.
    unsafe {
        let mut disk = mem::zeroed::<libc::statvfs>();
        (libc::statvfs(path.as_ptr(), &mut disk) == 0).then_some(disk.f_bavail as f64 * disk.f_frsize as f64)
    }
}
