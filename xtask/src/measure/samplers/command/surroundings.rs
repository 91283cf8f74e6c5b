//! What every process of a command starts from: its arguments, its input and its folders.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};
use wasmgauge_harness::run::{FailureKind, Span};

use super::folders::{self, FolderCopies};
use crate::measure::cell::Limits;
use crate::measure::own_time::OwnTimeMeter;
use crate::plan::own::Invocation;
use crate::precompile::Launch;
use crate::support::cache::Cache;
use crate::support::deadline::until_unsuspended;
use crate::support::fault::Fault;
use crate::support::process::{Finished, RunOptions};
use crate::support::snapshot::Snapshot;

pub struct Surroundings<'a> {
    pub invocation: &'a Invocation,
    stdin: Option<Snapshot>,
    /// Locked while a process works in them. `None` without any `--dir`.
    folders: Option<Mutex<FolderCopies>>,
    /// All but the module that decides what the command does.
    pub identity: Vec<String>,
}

impl<'a> Surroundings<'a> {
    pub fn new(invocation: &'a Invocation, cache: &Cache) -> Result<Self> {
        let stdin = invocation.stdin.as_deref().map(|path| Snapshot::take(path, cache)).transpose()?;
        let folders = (!invocation.dirs.is_empty()).then(|| FolderCopies::new(&invocation.dirs, cache)).transpose()?;
        let mut identity = vec![stdin.as_ref().map(|file| file.digest.clone()).unwrap_or_default()];
        identity.extend_from_slice(&invocation.args);
        // No argument can start with a zero byte.
        identity.extend(invocation.dirs.iter().map(|(_, guest_path)| format!("\0{guest_path}")));
        identity.extend(folders.iter().map(|copies| format!("\0files {}", copies.digest)));
        Ok(Self { invocation, stdin, folders: folders.map(Mutex::new), identity })
    }

    /// Runs a process to its end, and calls `on_tick` with its id while it lasts. Returns it with its span.
    pub fn run(&self, launch: &Launch, limits: Limits, on_tick: &mut dyn FnMut(u32)) -> Result<(Finished, Span)> {
        until_unsuspended(|| self.run_once(launch, limits, on_tick), |(finished, _)| finished.was_suspended)
    }

    fn run_once(&self, launch: &Launch, limits: Limits, on_tick: &mut dyn FnMut(u32)) -> Result<(Finished, Span)> {
        let mut folders = self.folders.as_ref().map(|it| it.lock().expect("nothing panics under this lock"));
        folders.iter_mut().try_for_each(|copies| copies.put_back())?;
        let mount =
            |(_, guest_path): &(PathBuf, String)| Some((folders.as_ref()?.copy_of(guest_path), guest_path.clone()));
        let (home, mounts): (_, Vec<_>) =
            (limits.cache.scratch()?, self.invocation.dirs.iter().filter_map(mount).collect());

        // In the user's folder, a runtime would read any configuration files there. Native needs it for relative paths.
        let of_native = folders.as_ref().map_or(Path::new("."), |copies| copies.root());
        let dir = if launch.is_native { of_native } else { home.path() };
        let stdin = self.stdin.as_ref().map(|file| &*file.path);
        let command = launch.command_with(home.path(), &mounts, &self.invocation.args)?;
        let mut meter = OwnTimeMeter::before_start();
        let finished = command.run_with_ticks(
            RunOptions { timeout: limits.timeout, dir, stdin, tick: limits.tick },
            &mut |pid| {
                on_tick(pid);
                meter.tick(pid, || true);
            },
        )?;
        let span = meter.end_with_exit(finished.wall, &finished.ending);
        Ok((finished, span))
    }

    /// Runs `work`, which is a [`Fault`] if it changes the user's own folders. Only native can, by an absolute path.
    pub fn guarding_originals<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = folders::list(&self.invocation.dirs)?;
        let (result, after) = (work()?, folders::list(&self.invocation.dirs)?);
        if let Some(path) = before.keys().chain(after.keys()).find(|path| before.get(*path) != after.get(*path)) {
            let why = format!(
                "changed {} in your own folder and not in the copy, so its next process would start from other files: \
                 name the file by a relative path",
                path.file_name().unwrap_or_default().display()
            );
            bail!(Fault::new(FailureKind::Output, why));
        }
        Ok(result)
    }
}
