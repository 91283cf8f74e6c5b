//! Appends rows to a run folder as they arrive, so that an interruption loses at most the blocks in progress.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::csv_file::{is_appendable, whole_lines};
use super::read::stored_format;
use super::rows::{BlockRow, Row, SampleRow};
use super::seal::Seal;
use super::{FORMAT, MANIFEST_FILE, json_file};
use crate::run::{Block, Count, Failure, Manifest, ModuleSample, Run};
use crate::warning::Warning;

/// The open CSV files of a run. Threads can share it; a second process is refused.
pub struct Writer {
    folder: PathBuf,
    samples: Appender,
    blocks: Appender,
    failures: Appender,
}

impl Writer {
    /// Starts a run in `folder`, which must be new or empty.
    pub fn create(folder: &Path, manifest: &Manifest) -> Result<Self> {
        Self::check_free(folder)?;
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        manifest.write(folder)?;
        Self::open(folder)
    }

    /// Fails if starting a run in `folder` would overwrite anything.
    pub fn check_free(folder: &Path) -> Result<()> {
        let shown = folder.display();
        ensure!(!folder.join(MANIFEST_FILE).exists(), "{shown} already holds a run: choose another folder");
        let free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        ensure!(free, "{shown} exists and is neither a run nor an empty folder: choose another folder");
        Ok(())
    }

    /// Fails if rows cannot be added to the run in `folder`.
    pub fn check_resumable(folder: &Path) -> Result<()> {
        let shown = folder.display();
        ensure!(
            stored_format(folder)?.0 == FORMAT,
            "an earlier release began {shown}, so this one cannot go on with it: measure into another folder"
        );
        let is_busy = File::open(folder.join(SampleRow::FILE)).is_ok_and(|file| file.try_lock_shared().is_err());
        ensure!(!is_busy, "another wasmgauge is measuring into {shown}");
        Ok(())
    }

    /// Goes on with the run in `folder`.
    pub fn resume(folder: &Path) -> Result<Self> {
        Self::check_resumable(folder)?;
        Self::open(folder)
    }

    fn open(folder: &Path) -> Result<Self> {
        let writer = Self {
            folder: folder.to_owned(),
            samples: Appender::open::<SampleRow>(folder)?,
            blocks: Appender::open::<BlockRow>(folder)?,
            failures: Appender::open::<Failure>(folder)?,
        };
        // The rows to come would not match it.
        Seal::remove(folder)?;
        Ok(writer)
    }

    /// Ends the run: puts its rows on disk, seals them, and only then stores `manifest`, as finished.
    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        [&self.samples, &self.blocks, &self.failures].into_iter().try_for_each(Appender::sync)?;
        Seal::write(&self.folder)?;
        Manifest { finished: true, ..manifest.clone() }.write(&self.folder)
    }

    /// Replaces the manifest of the unfinished run, whose plan has grown.
    pub fn replan(&self, manifest: &Manifest) -> Result<()> {
        manifest.write(&self.folder)
    }

    /// Appends a block's samples, and then the row that says that they are whole.
    pub fn block(&self, block: &Block) -> Result<()> {
        self.samples.append(block.samples.iter().map(|sample| SampleRow::of_block(block, sample)))?;
        self.blocks.append([BlockRow::of(block)])
    }

    /// Appends counts.
    pub fn counts(&self, counts: &[Count]) -> Result<()> {
        self.samples.append(counts.iter().map(SampleRow::of_count))
    }

    /// Appends samples of whole modules.
    pub fn module_samples(&self, samples: &[ModuleSample]) -> Result<()> {
        self.samples.append(samples.iter().map(SampleRow::of_module))
    }

    /// Appends a failure. Its message becomes one line, so that a line is always a row.
    pub fn failure(&self, failure: &Failure) -> Result<()> {
        let message = failure.message.lines().collect::<Vec<_>>().join(" / ").replace('\r', " ");
        self.failures.append([Failure { message, ..failure.clone() }])
    }
}

impl Manifest {
    /// Replaces the manifest in `folder` in one step.
    fn write(&self, folder: &Path) -> Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: u64,
            #[serde(flatten)]
            manifest: &'a Manifest,
        }
        json_file::replace(&folder.join(MANIFEST_FILE), &Stored { format: FORMAT, manifest: self })
    }
}

impl Run {
    /// Stores a whole run in `folder`, which must be new or empty. Until all of it is there, it reads as unfinished.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut draft = Manifest { finished: false, ..self.manifest.clone() };
        draft.warnings.push(Warning::SaveInterrupted);
        let writer = Writer::create(folder, &draft)?;
        // Failures go first: without them, the samples of a failed test would count.
        self.failures.iter().try_for_each(|failure| writer.failure(failure))?;
        writer.counts(&self.counts)?;
        writer.module_samples(&self.module_samples)?;
        self.blocks.iter().try_for_each(|block| writer.block(block))?;
        if self.manifest.finished { writer.finish(&self.manifest) } else { self.manifest.write(folder) }
    }
}

struct Appender {
    path: PathBuf,
    /// Gone after a failed write: a row added behind a torn one would spoil both.
    file: Mutex<Option<File>>,
}

impl Appender {
    fn open<R: Row>(folder: &Path) -> Result<Self> {
        let path = folder.join(R::FILE);
        let open = || -> Result<File> {
            let gzipped = !path.exists() && path.with_extension("csv.gz").exists();
            ensure!(!gzipped, "it is compressed; unpack it with gunzip to go on with the run");
            let mut file = OpenOptions::new().read(true).append(true).create(true).open(&path)?;
            if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
                bail!("another wasmgauge is measuring into this run");
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            ensure!(
                is_appendable::<R>(&bytes) || R::HEADER.as_bytes().starts_with(&bytes),
                "another program has saved it in a form of its own; restore the original to go on with the run"
            );
            let length = whole_lines(&bytes);
            file.set_len(length as u64)?;
            if length == 0 {
                file.write_all(format!("{}\n", R::HEADER).as_bytes())?;
            }
            Ok(file)
        };
        let file = open().with_context(|| format!("cannot append to {}", path.display()))?;
        Ok(Self { path, file: Mutex::new(Some(file)) })
    }

    /// Writes `rows` in one piece, so that no other thread's rows come between them.
    fn append<R: Row>(&self, rows: impl IntoIterator<Item = R>) -> Result<()> {
        let mut text = csv::WriterBuilder::new().has_headers(false).buffer_capacity(256).from_writer(Vec::new());
        rows.into_iter().try_for_each(|row| text.serialize(row))?;
        let bytes = text.into_inner()?;
        self.with_file(|file| file.write_all(&bytes))
    }

    fn sync(&self) -> Result<()> {
        self.with_file(|file| file.sync_all())
    }

    fn with_file(&self, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        let unwritable = || format!("cannot write to {}", self.path.display());
        let mut slot = self.file.lock().map_err(|_| anyhow!(unwritable()))?;
        let mut file = slot.take().with_context(unwritable)?;
        write(&mut file).with_context(unwritable)?;
        *slot = Some(file);
        Ok(())
    }
}
