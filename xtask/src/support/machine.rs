//! The machine as a whole: its processor, how many jobs it can carry, and its running out of something.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail};

use super::{digest, output_tail};
use crate::platform;

/// A disk with less room than this is full for a compiler's or a runtime's purposes.
const FULL_DISK_BYTES: u64 = 1 << 20;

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

fn jobs_within(asked: Option<NonZeroUsize>, quota: usize, free_bytes: Option<u64>, bytes_each: u64) -> usize {
    let fitting = free_bytes.map_or(usize::MAX, |free| (free / bytes_each.max(1)) as usize);
    asked.map_or(quota, usize::from).min(quota).min(fitting).max(1)
}

/// Fails if a program that worked in `folder` and `said` this was stopped by the machine, and not by a
/// fault of its own. Programs pass on the system's own words for a full disk or a failed `fork`.
pub fn check_shortage(folder: &Path, said: &str) -> Result<()> {
    if platform::free_bytes(folder).is_some_and(|free| free < FULL_DISK_BYTES) {
        bail!("the disk that holds {} is full", folder.display());
    }
    let words = said.to_lowercase();
    let mentions = |errors: &[std::io::Error]| errors.iter().any(|error| words.contains(&system_words(error)));
    // Anywhere else, those errors can be the program's own doing.
    let could_not_start = words.contains("fork") || words.contains("spawn");
    if mentions(&platform::full_disk_errors()) || (could_not_start && mentions(&platform::failed_fork_errors())) {
        bail!("the machine ran out of something that a program needed{}", output_tail::quote(said));
    }
    Ok(())
}

/// What `strerror` says, in lower case.
fn system_words(error: &std::io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_respect_the_user_the_quota_and_the_memory() {
        let asked = NonZeroUsize::new;
        assert_eq!(jobs_within(None, 64, Some(1000), 300), 3);
        assert_eq!(jobs_within(asked(8), 2, Some(1000), 1), 2);
        assert_eq!(jobs_within(asked(3), 64, None, 300), 3);
        assert_eq!(jobs_within(None, 64, Some(10), 300), 1);
    }
}
