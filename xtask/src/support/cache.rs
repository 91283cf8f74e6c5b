//! The cache: folders keyed by what went into them. An entry appears whole or not at all,
//! is made by one process at a time, and is made again if its files have changed since.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{digest, progress};

/// The folders that wasmgauge makes in a cache. `clean` touches nothing else.
pub const AREAS: [&str; 8] = ["tools", "runtimes", "assets", "builds", "compiled", "clients", "machine", "scratch"];
/// Locked while the cache is in use, and the sign that a folder is a cache at all.
const MARK: &str = ".in-use";
/// The file in each entry that describes the others.
pub const STAMP: &str = ".entry.json";

/// Holds every scratch folder that this process has now.
static SCRATCH_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// An open cache.
pub struct Cache {
    root: PathBuf,
    /// Shared while any process uses the cache, so that `clean` can tell.
    in_use: File,
    passing: Mutex<Option<tempfile::TempDir>>,
}

/// The place of one entry, present or not.
pub struct Slot {
    dir: PathBuf,
}

/// A finished entry.
#[derive(Clone, Debug)]
pub struct Entry<Facts> {
    pub dir: PathBuf,
    /// What its maker recorded.
    pub facts: Facts,
    /// A digest of the names and contents of its files.
    pub digest: String,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Stamp<Facts> {
    facts: Facts,
    files: BTreeMap<String, FileStamp>,
}

#[derive(Serialize, Deserialize)]
struct FileStamp {
    bytes: u64,
    modified: (i64, i64),
    digest: String,
}

impl Cache {
    /// Opens the cache at `root`, and creates it if need be.
    pub fn open(root: &Path) -> Result<Self> {
        // `clean` removes these folders, so they must never be somebody else's.
        let taken = AREAS.iter().find(|area| root.join(area).exists() && !Self::exists(root));
        ensure!(
            taken.is_none(),
            "{} holds other files and is no cache: name an empty folder with --cache-dir",
            root.display()
        );
        let open = || -> std::io::Result<Self> {
            fs::create_dir_all(root)?;
            let in_use = File::create(root.join(MARK))?;
            in_use.lock_shared()?;
            Ok(Self { root: root.canonicalize()?, in_use, passing: Mutex::default() })
        };
        open().with_context(|| format!("cannot use {} as the cache; name another with --cache-dir", root.display()))
    }

    /// Whether `root` has been used as a cache.
    pub fn exists(root: &Path) -> bool {
        root.join(MARK).exists()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Keeps other processes out from now on, or fails if one is using the cache.
    pub fn claim(&self) -> Result<()> {
        ensure!(self.in_use.try_lock().is_ok(), "another wasmgauge is using this cache; try again when it has ended");
        Ok(())
    }

    /// A lasting folder whose contents another program manages.
    pub fn client_dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.root.join("clients").join(name);
        fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        Ok(dir)
    }

    /// The same for a client that cannot share its folder; the turn lasts until the file is dropped.
    pub fn client_turn(&self, name: &str) -> Result<(PathBuf, File)> {
        let dir = self.client_dir(name)?;
        let turn = File::create(dir.join(".turn"))?;
        turn.lock()?;
        Ok((dir, turn))
    }

    /// An empty folder that goes away when it is dropped, or when wasmgauge is interrupted.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let area = self.root.join("scratch");
        let mut made = scratch_folders();
        let folder = fs::create_dir_all(&area)
            .and_then(|()| tempfile::tempdir_in(&area))
            .with_context(|| format!("cannot create a folder in {}", area.display()))?;
        made.retain(|path| path.exists());
        made.push(folder.path().to_owned());
        Ok(folder)
    }

    /// The slot for `key`. The label only makes the folder's name readable.
    pub fn slot(&self, area: &str, label: &str, key: &[&str]) -> Slot {
        let label = label.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-");
        Slot { dir: self.root.join(area).join(format!("{label:.80}-{:.20}", digest::of_parts(key))) }
    }

    /// What the makers recorded of each entry of `area` whose label starts with `name` and a dash.
    pub fn facts_of_all<Facts: DeserializeOwned>(&self, area: &str, name: &str) -> Vec<Facts> {
        let entries = fs::read_dir(self.root.join(area)).into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&format!("{name}-")));
        named.filter_map(|entry| Some(Slot { dir: entry.path() }.get()?.facts)).collect()
    }

    /// As [`Self::slot`] if `key` covers every input. If not, the entry lasts only as long as this process.
    pub fn slot_if(&self, key_is_complete: bool, area: &str, label: &str, key: &[&str]) -> Result<Slot> {
        if key_is_complete {
            return Ok(self.slot(area, label, key));
        }
        let mut passing = self.passing.lock().expect("nothing panics under this lock");
        let folder = passing.take().map_or_else(|| self.scratch(), Ok)?;
        Ok(self.slot(&passing.insert(folder).path().to_string_lossy(), label, key))
    }
}

fn scratch_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    SCRATCH_FOLDERS.lock().expect("nothing panics under this lock")
}

/// For a process that is about to end without dropping them. No other can be made afterwards.
pub fn remove_scratch_for_good() {
    let made = scratch_folders();
    for folder in made.iter() {
        fs::remove_dir_all(folder).ok();
    }
    std::mem::forget(made);
}

impl Slot {
    /// The entry, if it is there and as it was made.
    pub fn get<Facts: DeserializeOwned>(&self) -> Option<Entry<Facts>> {
        let stamp: Stamp<Facts> = serde_json::from_slice(&fs::read(self.dir.join(STAMP)).ok()?).ok()?;
        let intact = stamp.files.iter().all(|(name, file)| file.describes(&self.dir.join(name)));
        intact.then(|| self.entry(stamp))
    }

    /// The entry; if it is missing or damaged, `fill` first makes it in an empty folder.
    pub fn get_or_fill<Facts: Serialize + DeserializeOwned>(
        &self,
        fill: impl FnOnce(&Path) -> Result<Facts>,
    ) -> Result<Entry<Facts>> {
        if let Some(entry) = self.get() {
            return Ok(entry);
        }
        let unwritable = || format!("cannot write to the cache at {}", self.dir.display());
        let drafts = self.beside("drafts");
        fs::create_dir_all(self.dir.parent().with_context(unwritable)?).with_context(unwritable)?;
        let lock = File::create(self.beside("lock")).with_context(unwritable)?;
        lock.lock()?;
        if let Some(entry) = self.get() {
            return Ok(entry);
        }
        if self.dir.exists() {
            progress::warn(&format!("{} has changed since it was cached; making it again", self.dir.display()));
            fs::remove_dir_all(&self.dir).with_context(unwritable)?;
        }
        // Each draft has a name of its own: a compiler that outlived a killed run may still write to its old one.
        fs::create_dir_all(&drafts).with_context(unwritable)?;
        let draft = tempfile::tempdir_in(&drafts).with_context(unwritable)?;
        let made = fill(draft.path()).and_then(|facts| {
            let stamp = Stamp { facts, files: stamp_files(draft.path())? };
            fs::write(draft.path().join(STAMP), serde_json::to_vec(&stamp)?).with_context(unwritable)?;
            fs::rename(draft.path(), &self.dir).with_context(unwritable)?;
            Ok(self.entry(stamp))
        });
        fs::remove_dir_all(&drafts).ok();
        made
    }

    fn beside(&self, extension: &str) -> PathBuf {
        format!("{}.{extension}", self.dir.display()).into()
    }

    fn entry<Facts>(&self, stamp: Stamp<Facts>) -> Entry<Facts> {
        Entry {
            dir: self.dir.clone(),
            digest: digest::of_parts(stamp.files.iter().flat_map(|(name, file)| [name, &file.digest])),
            bytes: stamp.files.values().map(|file| file.bytes).sum(),
            facts: stamp.facts,
        }
    }
}

impl FileStamp {
    /// Like git's index: contents are read again only when the time of change differs.
    fn describes(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|now| {
            now.len() == self.bytes
                && ((now.mtime(), now.mtime_nsec()) == self.modified
                    || digest::of_file(path).is_ok_and(|digest| digest == self.digest))
        })
    }
}

fn stamp_files(dir: &Path) -> Result<BTreeMap<String, FileStamp>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(dir) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let (path, now) = (entry.path(), entry.path().metadata()?);
            let modified = (now.mtime(), now.mtime_nsec());
            let stamp = FileStamp { bytes: now.len(), modified, digest: digest::of_file(path)? };
            files.insert(path.strip_prefix(dir)?.to_string_lossy().into_owned(), stamp);
        }
    }
    Ok(files)
}
