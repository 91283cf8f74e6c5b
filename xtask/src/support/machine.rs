//! The machine as a whole: its processor, how many jobs it can carry, and its running out of something.

use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};

use super::digest;
use crate::platform;

/// A disk with less room than this is full for a compiler's or a runtime's purposes.
const FULL_DISK_BYTES: u64 = 1 << 20;
/// The memory to allow for a compiler. The largest here is Zig's on the C that wasm2c makes of libsodium.
const COMPILER_BYTES: u64 = 1 << 30;

/// The processor that this runs on.
pub struct Cpu {
    pub model: String,
    /// Differs whenever code tuned for one processor might not suit the other.
    pub id: String,
}

pub static CPU: LazyLock<Cpu> = LazyLock::new(|| {
    let (model, features) = platform::cpu();
    Cpu { id: format!("{:.16}", digest::of_parts([&model, &features])), model }
});

/// How many jobs of `bytes_each` may run at once: no more than the user, a CPU quota or the free memory allows.
pub fn jobs(asked: Option<NonZeroUsize>, bytes_each: u64) -> usize {
    let quota = std::thread::available_parallelism().map_or(1, usize::from);
    jobs_within(asked, quota, platform::free_memory(), bytes_each)
}

/// How many compilers may run at once.
pub fn compilers(asked: Option<NonZeroUsize>) -> usize {
    jobs(asked, COMPILER_BYTES)
}

pub fn has_room_for_compilers(count: usize) -> bool {
    jobs_within(None, count, platform::free_memory(), COMPILER_BYTES) == count
}

fn jobs_within(asked: Option<NonZeroUsize>, quota: usize, free_bytes: Option<u64>, bytes_each: u64) -> usize {
    let fitting = free_bytes.map_or(usize::MAX, |free| (free / bytes_each.max(1)) as usize);
    asked.map_or(quota, usize::from).min(quota).min(fitting).max(1)
}

/// After a program that worked in `folder` has failed: fails if the machine is to blame, because it cannot store a file
/// there or start a process. What the program said of that is not asked, since a guest can say anything.
pub fn check_shortage(folder: &Path) -> Result<()> {
    // A quota shows only when something is written.
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; 4096]));
    let is_refused =
        written.is_err_and(|error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded));
    let is_full = is_refused || platform::free_bytes(folder).is_some_and(|free| free < FULL_DISK_BYTES);
    ensure!(!is_full, "the disk that holds {} is full", folder.display());
    match Command::new("/bin/sh").args(["-c", ":"]).status() {
        Err(error) if platform::is_failed_fork(&error) => {
            Err(error).context("the machine cannot start another process")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(target_os = "linux")]
    #[test]
    fn a_disk_without_room_is_the_machines_fault() {
        assert!(check_shortage(tempfile::tempdir().unwrap().path()).is_ok());
        assert_eq!(check_shortage(Path::new("/proc")).unwrap_err().to_string(), "the disk that holds /proc is full");
    }

    #[test]
    fn jobs_respect_the_user_the_quota_and_the_memory() {
        let asked = NonZeroUsize::new;
        assert_eq!(jobs_within(None, 64, Some(1000), 300), 3);
        assert_eq!(jobs_within(asked(8), 2, Some(1000), 1), 2);
        assert_eq!(jobs_within(asked(3), 64, None, 300), 3);
        assert_eq!(jobs_within(None, 64, Some(10), 300), 1);
    }
}
