//! `clean`: frees the disk. It removes only what wasmgauge made, and keeps the digests first seen.

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{Common, Outcome, print};
use crate::support::cache::{AREAS, Cache};

const DOWNLOADS: [&str; 2] = ["tools", "runtimes"];

#[derive(clap::Args)]
pub struct Args {
    /// Keep the downloaded tools and runtimes, and remove only what can be made again offline
    #[arg(long)]
    keep_downloads: bool,
    /// Say how much would be freed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    let root = common.cache_dir()?;
    let mut bytes = 0;
    if Cache::exists(&root) {
        let cache = Cache::open(&root)?;
        cache.claim()?;
        let areas = AREAS.iter().filter(|area| !(args.keep_downloads && DOWNLOADS.contains(area)));
        for area in areas.map(|area| root.join(area)).filter(|area| area.exists()) {
            bytes += WalkDir::new(&area)
                .into_iter()
                .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()))
                .sum::<u64>();
            if !args.dry_run {
                std::fs::remove_dir_all(&area).with_context(|| format!("cannot remove {}", area.display()))?;
            }
        }
    }
    let verb = if args.dry_run { "Would free" } else { "Freed" };
    print(&format!("{verb} {:.1} MiB in {}.\n", bytes as f64 / f64::from(1 << 20), root.display()))
        .map(|()| Outcome::Done)
}
