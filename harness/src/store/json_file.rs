//! Reads and writes the JSON files of a run.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Reads a file, which an editor may have saved with a byte-order mark.
pub(super) fn read<Contents: DeserializeOwned>(path: &Path) -> Result<Contents> {
    let read = || anyhow::Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&fs::read(path)?).0)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Replaces the file at `path` in one step, so that a crash leaves the old one or the new one.
pub(super) fn replace(path: &Path, contents: &impl Serialize) -> Result<()> {
    let (draft, text) = (path.with_extension("tmp"), serde_json::to_string_pretty(contents)?);
    let replace = || {
        let mut file = File::create(&draft)?;
        writeln!(file, "{text}")?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
