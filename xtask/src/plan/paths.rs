//! Checks the paths that flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The absolute path of an ordinary file.
pub(super) fn file(flag: &str, path: &Path) -> Result<PathBuf> {
    readable(flag, path)?;
    ensure!(path.is_file(), "{flag}: {} is a pipe or a device, and must be an ordinary file", path.display());
    Ok(path.canonicalize()?)
}

/// The absolute path of something that is read once from start to end, which may also be a pipe or a device.
pub(super) fn readable(flag: &str, path: &Path) -> Result<PathBuf> {
    let found = path.metadata().with_context(|| format!("{flag}: cannot open {}", path.display()))?;
    ensure!(!found.is_dir(), "{flag}: {} is a folder", path.display());
    Ok(std::path::absolute(path)?)
}

/// The absolute path of a folder.
pub(super) fn folder(flag: &str, path: &Path) -> Result<PathBuf> {
    let found = path.canonicalize().with_context(|| format!("{flag}: cannot open {}", path.display()))?;
    ensure!(found.is_dir(), "{flag}: {} is not a folder", path.display());
    Ok(found)
}
