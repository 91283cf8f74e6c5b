//! The data files, guest sources and host sources that the binary carries.
//! `embedded/` holds links to them, because `cargo package` takes only what is under the crate's folder.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, File, include_dir};

use super::cache::{Cache, Entry};
use super::digest;

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded");

/// The programs that `build.rs` has compiled, by name.
const PREBUILT: [(&str, &[u8]); 2] = [
    ("calibration", include_bytes!(concat!(env!("OUT_DIR"), "/calibration"))),
    ("wasmtime-host", include_bytes!(concat!(env!("OUT_DIR"), "/wasmtime-host"))),
];

/// The text of an embedded file, if there is one at `path`.
pub fn text(path: &str) -> Option<&'static str> {
    EMBEDDED.get_file(path)?.contents_utf8()
}

/// The names in an embedded folder, in order.
pub fn names(folder: &str) -> Vec<String> {
    let entries = EMBEDDED.get_dir(folder).into_iter().flat_map(Dir::entries);
    entries.filter_map(|entry| Some(entry.path().file_name()?.to_string_lossy().into_owned())).collect()
}

fn files(folder: &Dir<'static>) -> Vec<&'static File<'static>> {
    let below = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => files(inner),
        DirEntry::File(file) => vec![file],
    };
    folder.entries().iter().flat_map(below).collect()
}

fn folder(path: &str) -> Result<&'static Dir<'static>> {
    EMBEDDED.get_dir(path).with_context(|| format!("{path} is not embedded"))
}

/// A digest of the names and contents of everything in an embedded folder.
pub fn digest(path: &str) -> Result<String> {
    let files = files(folder(path)?);
    Ok(digest::of_parts(files.iter().flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()])))
}

/// Copies the contents of an embedded folder into `target`.
pub fn copy(path: &str, target: &Path) -> Result<()> {
    let shell = xshell::Shell::new()?;
    for file in files(folder(path)?) {
        shell.write_file(target.join(file.path().strip_prefix(path)?), file.contents())?;
    }
    Ok(())
}

/// An embedded folder as real files in the cache, for a compiler or a runtime to read.
pub fn on_disk(cache: &Cache, path: &str) -> Result<PathBuf> {
    Ok(cache.slot("assets", path, &[&digest(path)?]).get_or_fill(|target| copy(path, target))?.dir)
}

/// The prebuilt programs as real files in the cache.
pub fn prebuilt(cache: &Cache) -> Result<Entry<()>> {
    cache.slot("assets", "prebuilt", &[&digest::of_parts(PREBUILT.map(|(_, bytes)| bytes))]).get_or_fill(|dir| {
        for (name, bytes) in PREBUILT {
            std::fs::write(dir.join(name), bytes)?;
            std::fs::set_permissions(dir.join(name), PermissionsExt::from_mode(0o755))?;
        }
        Ok(())
    })
}
