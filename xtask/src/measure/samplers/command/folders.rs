//! The copy of the user's folders that a command works in. It is put back before each process, so that none finds what
//! another left behind, and the folders themselves are only ever read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::support::cache::Cache;
use crate::support::{digest, tree};

const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 16 << 30;

pub struct FolderCopies {
    /// Stands for the guest's `/`, and is native's working folder.
    root: tempfile::TempDir,
    /// Holds a spare copy of each file that a process has changed, so that its original is not needed again.
    spares: tempfile::TempDir,
    /// What it must hold, by path from the root. A folder comes before what is in it.
    items: BTreeMap<PathBuf, Item>,
    /// The state of each item's copy when that was made.
    made: BTreeMap<PathBuf, State>,
    /// Covers the names and the contents of the files.
    pub digest: String,
}

#[derive(PartialEq)]
pub enum Item {
    Folder,
    File { original: PathBuf, bytes: u64, modified: SystemTime },
    Link { target: PathBuf },
}

/// Enough to tell whether a process has changed an item. A folder's times change with its contents, so it has none.
#[derive(PartialEq)]
struct State {
    mode: u32,
    of_file: Option<[i64; 6]>,
}

impl State {
    fn of(it: &Metadata) -> Self {
        let of_file = [it.ino() as i64, it.size() as i64, it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        Self { mode: it.mode(), of_file: (!it.is_dir()).then_some(of_file) }
    }
}

fn from_root(guest_path: &str) -> &Path {
    Path::new(guest_path.trim_start_matches('/'))
}

/// What `mounts` hold now, by path from the guest's root. It leaves out runs, the cache, and what cannot be read.
pub fn list(mounts: &[(PathBuf, String)]) -> Result<BTreeMap<PathBuf, Item>> {
    let (mut items, mut total_bytes) = (BTreeMap::new(), 0);
    for (folder, guest_path) in mounts {
        items.insert(from_root(guest_path).to_owned(), Item::Folder);
        let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|it| !tree::is_ours(it.path()));
        for entry in entries.flatten() {
            let Some(item) = Item::of(&entry, folder) else { continue };
            total_bytes += if let Item::File { bytes, .. } = item { bytes } else { 0 };
            items.insert(from_root(guest_path).join(entry.path().strip_prefix(folder)?), item);
            ensure!(
                items.len() <= MAX_FILES && total_bytes <= MAX_BYTES,
                "--dir {} takes the folders over the limit of {MAX_FILES} files and 16 GiB",
                folder.display()
            );
        }
    }
    // Where one mount has a link and another a folder, the folder wins. Nothing may ever be made through a link.
    let above: BTreeSet<PathBuf> = items.keys().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
    items.extend(above.into_iter().map(|folder| (folder, Item::Folder)));
    items.remove(Path::new(""));
    Ok(items)
}

impl Item {
    fn of(entry: &DirEntry, folder: &Path) -> Option<Self> {
        let (path, kind) = (entry.path(), entry.file_type());
        if kind.is_symlink() {
            // The copy lies elsewhere. A link must lead to the copy of what is inside the folder, and still out to the rest.
            let (written, end) = (fs::read_link(path).ok()?, path.canonicalize().ok());
            let target = match end.as_ref().map(|end| end.strip_prefix(folder).map_err(|_| end)) {
                Some(Ok(inside)) if written.is_absolute() => {
                    Path::new(&"../".repeat(entry.depth() - 1)).join(".").join(inside)
                }
                Some(Err(outside)) => outside.clone(),
                _ => written,
            };
            Some(Self::Link { target })
        } else if kind.is_file() {
            let found = File::open(path).ok()?.metadata().ok()?;
            Some(Self::File { original: path.to_owned(), bytes: found.len(), modified: found.modified().ok()? })
        } else {
            kind.is_dir().then_some(Self::Folder)
        }
    }

    /// Makes `spare` the original of a file, unless it is that already.
    fn keep_spare(&mut self, spare: PathBuf) -> Result<()> {
        if matches!(self, Self::File { .. }) && !spare.exists() {
            self.make(&spare)?;
        }
        if let Self::File { original, .. } = self {
            *original = spare;
        }
        Ok(())
    }

    fn make(&self, path: &Path) -> Result<()> {
        match self {
            Self::Folder => fs::create_dir(path)?,
            Self::Link { target } => symlink(target, path)?,
            Self::File { original, bytes, modified } => {
                fs::copy(original, path).with_context(|| format!("cannot copy {}", original.display()))?;
                let now = original.metadata()?;
                let is_same = (now.len(), now.modified()?) == (*bytes, *modified);
                ensure!(is_same, "{} was edited meanwhile: run the command again", original.display());
                File::open(path)?.set_modified(*modified)?;
            }
        }
        Ok(())
    }
}

impl FolderCopies {
    /// `mounts` are the user's folders, each with its absolute name in the guest.
    pub fn new(mounts: &[(PathBuf, String)], cache: &Cache) -> Result<Self> {
        let mut copies = Self {
            root: cache.scratch()?,
            spares: cache.scratch()?,
            items: list(mounts)?,
            made: BTreeMap::new(),
            digest: String::new(),
        };
        copies.put_back()?;
        let mut parts = Vec::new();
        for (path, _) in copies.items.iter().filter(|(_, item)| matches!(item, Item::File { .. })) {
            parts.extend([path.to_string_lossy().into_owned(), digest::of_file(&copies.root().join(path))?]);
        }
        copies.digest = digest::of_parts(parts);
        // Native may also need what lies beside the folders, as a script may need the program that it starts.
        let is_mounted =
            |folder: &&Path| mounts.iter().any(|(_, guest_path)| folder.starts_with(from_root(guest_path)));
        let above = mounts.iter().flat_map(|(_, guest_path)| from_root(guest_path).ancestors());
        for folder in above.filter(|folder| !is_mounted(folder)) {
            for entry in fs::read_dir(std::env::current_dir()?.join(folder)).into_iter().flatten().flatten() {
                copies.items.entry(folder.join(entry.file_name())).or_insert(Item::Link { target: entry.path() });
            }
        }
        Ok(copies)
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The copy of the folder that has this name in the guest.
    pub fn copy_of(&self, guest_path: &str) -> PathBuf {
        self.root().join(from_root(guest_path)).components().collect()
    }

    /// Removes what a process has added or changed, and makes anew what is then missing.
    pub fn put_back(&mut self) -> Result<()> {
        let (root, mut intact) = (self.root.path(), BTreeSet::new());
        let mut entries = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = entries.next().transpose()? {
            let path = entry.path().strip_prefix(root)?;
            if self.made.get(path) == Some(&State::of(&entry.path().symlink_metadata()?)) {
                intact.insert(path.to_owned());
            } else if entry.file_type().is_dir() {
                entries.skip_current_dir();
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        for (number, (path, item)) in self.items.iter_mut().enumerate().filter(|(_, (path, _))| !intact.contains(*path))
        {
            if self.made.contains_key(path) {
                item.keep_spare(self.spares.path().join(number.to_string()))?;
            }
            item.make(&root.join(path))?;
            self.made.insert(path.clone(), State::of(&root.join(path).symlink_metadata()?));
        }
        Ok(())
    }
}
