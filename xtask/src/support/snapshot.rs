//! A user's file as it was when this process first read it. Editing or deleting it afterwards changes no figure, and a
//! pipe serves as well as a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::cache::Cache;

const MAX_BYTES: u64 = 1 << 30;
const FILE: &str = "bytes";

#[derive(Clone)]
pub struct Snapshot {
    /// What the user named.
    pub original: PathBuf,
    /// The copy, which lasts as long as this process.
    pub path: PathBuf,
    pub digest: String,
    pub length: u64,
}

impl Snapshot {
    pub fn take(original: &Path, cache: &Cache) -> Result<Self> {
        let entry = cache.slot_if(false, "scratch", "snapshot", &[&original.to_string_lossy()])?.get_or_fill(|dir| {
            let file = File::open(original)?;
            // A pipe or a device has no length until it has been read.
            let fits = file.metadata()?.len() <= MAX_BYTES
                && io::copy(&mut file.take(MAX_BYTES + 1), &mut File::create(dir.join(FILE))?)? <= MAX_BYTES;
            ensure!(fits, "it is over the limit of 1 GiB");
            Ok(())
        });
        let entry = entry.with_context(|| format!("cannot use {}", original.display()))?;
        Ok(Self {
            original: original.to_owned(),
            path: entry.dir.join(FILE),
            digest: entry.digest,
            length: entry.bytes,
        })
    }
}
