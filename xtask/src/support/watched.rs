//! Files of the user's that guests read where they lie. A run must not go on once one has changed, since its samples would be
//! of two different programs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, bail};

/// A file's length and its time of change, if it exists.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Clone, Default)]
pub struct WatchedFiles(Arc<[(PathBuf, Stamp)]>);

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

impl WatchedFiles {
    pub fn new(files: &[PathBuf]) -> Self {
        Self(files.iter().map(|path| (path.clone(), stamp(path))).collect())
    }

    /// Fails if any has changed since.
    pub fn check(&self) -> Result<()> {
        match self.0.iter().find(|(path, before)| stamp(path) != *before) {
            Some((path, _)) => bail!("{} was changed while it was being measured", path.display()),
            None => Ok(()),
        }
    }
}
