//! The files of a project's folder, without what version control, earlier builds and runs have left there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};
use wasmgauge_harness::run::{MANIFEST_FILE, Manifest};

use super::cache::Cache;
use super::digest;

const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;
/// Make would take these for up to date, though they were compiled for another target.
const PRODUCTS: [&str; 6] = ["o", "a", "so", "dylib", "lo", "la"];
/// Files that show a folder to be one of build products.
const SIGNS_OF_PRODUCTS: [&str; 2] = ["CMakeCache.txt", "CACHEDIR.TAG"];
/// The `.gitignore` of a folder that we have made for runs, so that measuring leaves a repository clean.
pub const IGNORE_RUNS: &str = "# Made by wasmgauge.\n*\n";

pub struct Tree {
    pub root: PathBuf,
    /// From the root, in order.
    files: Vec<PathBuf>,
}

/// Whether wasmgauge made this folder, as a run, for runs, or as its cache.
pub fn is_ours(folder: &Path) -> bool {
    (folder.join(MANIFEST_FILE).is_file() && Manifest::read(folder).is_ok())
        || Cache::exists(folder)
        || fs::read(folder.join(".gitignore")).is_ok_and(|text| text == IGNORE_RUNS.as_bytes())
}

/// Cargo reads hidden folders, and a build script may link any file. But what Git, npm and Cargo keep is no source.
fn is_source_of_crate(entry: &DirEntry) -> bool {
    let is_product = || {
        ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|sign| entry.path().join(sign).is_file())
            || is_ours(entry.path())
    };
    let is_left_out = [".git", "node_modules"].iter().any(|name| entry.file_name() == *name)
        || (entry.file_type().is_dir() && is_product());
    entry.depth() == 0 || !is_left_out
}

fn is_source(entry: &DirEntry) -> bool {
    let (path, name) = (entry.path(), entry.file_name());
    if entry.depth() == 0 {
        true
    } else if entry.file_type().is_dir() {
        let has_products = SIGNS_OF_PRODUCTS.iter().any(|sign| path.join(sign).is_file());
        !(name.as_encoded_bytes().starts_with(b".") || name == "CMakeFiles" || has_products || is_ours(path))
    } else {
        let is_product = path.extension().is_some_and(|it| PRODUCTS.iter().any(|known| it == *known));
        !(is_product || name == ".git" || name == "CMakeCache.txt")
    }
}

impl Tree {
    /// Links are followed. One that leads nowhere, or in a circle, is left out.
    pub fn list(root: &Path) -> Result<Self> {
        Self::list_where(root, is_source)
    }

    pub fn list_for_cargo(root: &Path) -> Result<Self> {
        Self::list_where(root, is_source_of_crate)
    }

    fn list_where(root: &Path, is_source: fn(&DirEntry) -> bool) -> Result<Self> {
        ensure!(root.is_dir(), "{} is not a folder", root.display());
        let (mut files, mut bytes) = (Vec::new(), 0);
        let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_source);
        for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
            files.push(entry.path().strip_prefix(root)?.to_owned());
            bytes += entry.metadata()?.len();
            ensure!(
                files.len() <= MAX_FILES && bytes <= MAX_BYTES,
                "{} is over the limit of {MAX_FILES} files and 4 GiB",
                root.display()
            );
        }
        Ok(Self { root: root.to_owned(), files })
    }

    /// Their paths from the root.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// Their names, where those are text.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|file| file.to_str())
    }

    /// Covers each file's name and contents. Suites pin their dependencies by it, so it must not change for those.
    pub fn digest(&self) -> Result<String> {
        self.digest_in(&self.root)
    }

    /// The same for a copy at `root`.
    pub fn digest_in(&self, root: &Path) -> Result<String> {
        let mut parts = Vec::new();
        for file in &self.files {
            parts.extend([file.to_string_lossy().into_owned(), digest::of_file(&root.join(file))?]);
        }
        Ok(digest::of_parts(parts))
    }

    /// The copies keep their times, so that Make does not find generated files out of date.
    pub fn copy_to(&self, target: &Path) -> Result<()> {
        let copy = |from: &Path, to: &Path| {
            fs::create_dir_all(to.with_file_name(""))?;
            fs::copy(from, to)?;
            File::open(to)?.set_modified(from.metadata()?.modified()?)
        };
        self.files.iter().try_for_each(|file| {
            copy(&self.root.join(file), &target.join(file)).with_context(|| format!("cannot copy {}", file.display()))
        })
    }
}
