//! Appends rows to a run folder as they arrive, so that an interruption loses none.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::read::whole_lines;
use super::{COSTS_FILE, Cost, FAILURES_FILE, Failure, MANIFEST_FILE, Manifest, Run, SAMPLES_FILE, Sample};

/// The open CSV files of a run. Threads can share it; a second process is refused.
pub struct Writer {
    samples: Appender,
    failures: Appender,
    costs: Appender,
}

impl Writer {
    /// Starts a run in `folder`, which must be new or empty.
    pub fn create(folder: &Path, manifest: &Manifest) -> Result<Self> {
        Self::check_free(folder)?;
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        manifest.write(folder)?;
        Self::resume(folder)
    }

    /// Fails if starting a run in `folder` would overwrite anything.
    pub fn check_free(folder: &Path) -> Result<()> {
        let shown = folder.display();
        ensure!(!folder.join(MANIFEST_FILE).exists(), "{shown} already holds a run: choose another folder");
        let free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        ensure!(free, "{shown} exists and is neither a run nor an empty folder: choose another folder");
        Ok(())
    }

    /// Goes on with the run in `folder`.
    pub fn resume(folder: &Path) -> Result<Self> {
        let open = |name, header| Appender::open(folder.join(name), header);
        Ok(Self {
            samples: open(SAMPLES_FILE, "round,attempt,group,cell,test,phase,iterations,nanos,cpu_nanos")?,
            failures: open(FAILURES_FILE, "round,attempt,group,cell,test,kind,message")?,
            costs: open(COSTS_FILE, "round,cell,startup_nanos,peak_bytes")?,
        })
    }

    /// Whether a process is writing to the run in `folder` now.
    pub fn is_busy(folder: &Path) -> bool {
        File::open(folder.join(SAMPLES_FILE)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Appends a sample.
    pub fn sample(&self, sample: &Sample) -> Result<()> {
        self.samples.append([sample])
    }

    /// Appends a failure. Its message becomes one line, so that a line is always a row.
    pub fn failure(&self, failure: &Failure) -> Result<()> {
        let message = failure.message.lines().collect::<Vec<_>>().join(" / ").replace('\r', " ");
        self.failures.append([&Failure { message, ..failure.clone() }])
    }

    /// Appends a cost.
    pub fn cost(&self, cost: &Cost) -> Result<()> {
        self.costs.append([cost])
    }
}

impl Run {
    /// Stores a whole run in `folder`, which must be new or empty.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let writer = Writer::create(folder, &self.manifest)?;
        writer.samples.append(&self.samples)?;
        writer.costs.append(&self.costs)?;
        self.failures.iter().try_for_each(|failure| writer.failure(failure))
    }
}

struct Appender {
    path: PathBuf,
    /// Gone after a failed write: a row added behind a torn one would spoil both.
    file: Mutex<Option<File>>,
}

impl Appender {
    fn open(path: PathBuf, header: &str) -> Result<Self> {
        let open = || -> Result<File> {
            let gzipped = !path.exists() && path.with_extension("csv.gz").exists();
            ensure!(!gzipped, "it is compressed; unpack it with gunzip to go on with the run");
            let mut file = OpenOptions::new().read(true).append(true).create(true).open(&path)?;
            if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
                bail!("another wasmgauge is measuring into this run");
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let length = whole_lines(&bytes);
            file.set_len(length as u64)?;
            if length == 0 {
                file.write_all(format!("{header}\n").as_bytes())?;
            }
            Ok(file)
        };
        let file = open().with_context(|| format!("cannot append to {}", path.display()))?;
        Ok(Self { path, file: Mutex::new(Some(file)) })
    }

    fn append<Row: Serialize>(&self, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        let mut text = csv::WriterBuilder::new().has_headers(false).buffer_capacity(256).from_writer(Vec::new());
        rows.into_iter().try_for_each(|row| text.serialize(row))?;
        let bytes = text.into_inner()?;
        let unwritable = || format!("cannot write to {}", self.path.display());
        let mut slot = self.file.lock().map_err(|_| anyhow!(unwritable()))?;
        let mut file = slot.take().with_context(unwritable)?;
        file.write_all(&bytes).with_context(unwritable)?;
        *slot = Some(file);
        Ok(())
    }
}
