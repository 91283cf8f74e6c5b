//! The copy of a user's project that Cargo works in, so that nothing of theirs is written to.
//!
//! Every version of a project is built at the same path, one after another. Only the files that differ are written, so Cargo
//! builds again exactly what has changed, and two versions with the same code give the same module.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::command::Cargo;
use crate::support::cache::Cache;
use crate::support::digest;
use crate::support::tree::Tree;

pub const LOCK_FILE: &str = "Cargo.lock";

pub struct Mirror {
    /// The folder of the user's that it stands for.
    pub original: PathBuf,
    /// Its copy, whose path ends in the whole path of the original.
    pub root: PathBuf,
    /// Holds all that is made for the project, such as Cargo's target folder.
    pub home: PathBuf,
    /// rustup knows an override by the folder's path, which the copy does not have.
    toolchain: Option<String>,
    /// Keeps other runs of the project waiting.
    _turn: File,
}

impl Mirror {
    pub fn of(original: &Path, cache: &Cache) -> Result<Self> {
        let name = format!("cargo/{:.12}", digest::of_parts([original.as_os_str().as_encoded_bytes()]));
        let (home, _turn) = cache.client_turn(&name)?;
        let copy_of = |folder: &Path| home.join("mirror").join(folder.components().skip(1).collect::<PathBuf>());
        let root = copy_of(original);
        fs::create_dir_all(&root)?;
        // Links to all that lies beside and above it keep its outside dependencies and its parents' settings in reach.
        // A build script's Git must not find the user's repository, though.
        for above in original.ancestors().skip(1) {
            for entry in fs::read_dir(above).into_iter().flatten().flatten() {
                let link = copy_of(&entry.path());
                if link.symlink_metadata().is_err() && entry.file_name() != ".git" {
                    std::os::unix::fs::symlink(entry.path(), link)?;
                }
            }
        }
        let toolchain = Cargo::in_users(original, cache).overriding_toolchain();
        Ok(Self { original: original.to_owned(), root, home, toolchain, _turn })
    }

    /// Cargo in one of its folders.
    pub fn cargo<'a>(&'a self, folder: &'a Path, cache: &'a Cache) -> Cargo<'a> {
        Cargo { folder, cache, toolchain: self.toolchain.as_deref() }
    }

    /// Makes it hold the files of `tree` and no others. A lock file that `tree` lacks is the user's own, or else stays as Cargo
    /// last made it, so that all versions have the same dependencies.
    pub fn take(&self, tree: &Tree) -> Result<()> {
        let wanted: BTreeSet<&Path> = tree.paths().collect();
        let locks: BTreeSet<PathBuf> =
            wanted.iter().filter(|it| it.ends_with("Cargo.toml")).map(|it| it.with_file_name(LOCK_FILE)).collect();
        for entry in WalkDir::new(&self.root).min_depth(1).contents_first(true) {
            let entry = entry?;
            let name = entry.path().strip_prefix(&self.root)?;
            if entry.file_type().is_dir() {
                // This succeeds only for one that is empty by now.
                fs::remove_dir(entry.path()).ok();
            } else if !wanted.contains(name) && !locks.contains(name) {
                fs::remove_file(entry.path())?;
            }
        }
        for lock in locks.iter().filter(|lock| !wanted.contains(lock.as_path()) && self.original.join(lock).is_file()) {
            self.copy(&self.original, lock)?;
        }
        wanted.iter().try_for_each(|name| self.copy(&tree.root, name))
    }

    fn copy(&self, from: &Path, name: &Path) -> Result<()> {
        let (source, target) = (from.join(name), self.root.join(name));
        let copy = || {
            if write_if_changed(&target, &fs::read(&source)?)? {
                let mode = std::os::unix::fs::PermissionsExt::mode(&source.metadata()?.permissions());
                fs::set_permissions(&target, std::os::unix::fs::PermissionsExt::from_mode(mode | 0o200))?;
            }
            anyhow::Ok(())
        };
        copy().with_context(|| format!("cannot copy {}", source.display()))
    }
}

/// Cargo goes by the times of files, so one that is the same keeps its time. Returns whether it was written.
pub fn write_if_changed(path: &Path, contents: &[u8]) -> Result<bool> {
    let is_changed = !fs::read(path).is_ok_and(|old| old == contents);
    if is_changed {
        xshell::Shell::new()?.write_file(path, contents)?;
    }
    Ok(is_changed)
}
