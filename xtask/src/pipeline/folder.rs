//! Chooses a run's folder, and goes on with an unfinished run only if it is the same experiment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::conditions::{Condition, differences};
use wasmgauge_harness::run::{MANIFEST_FILE, Manifest, Run, Writer};
use wasmgauge_harness::words::shell_word;

use crate::measure::sample_writer::SampleWriter;
use crate::support::fault::CannotMeasure;
use crate::support::progress;
use crate::support::tree::IGNORE_RUNS;

/// Where runs go when the user names no folder.
pub const RUNS: &str = "runs";

/// The folder that the user named, if any.
pub struct Destination(pub Option<PathBuf>);

impl Destination {
    /// Refuses, before anything is built, a folder that cannot take the run.
    pub fn check(&self) -> Result<()> {
        let Some(folder) = &self.0 else { return Ok(()) };
        if !folder.join(MANIFEST_FILE).exists() {
            return Writer::check_free(folder);
        }
        let shown = folder.display();
        ensure!(
            !Manifest::read(folder)?.finished,
            "{shown} holds a finished run: see it with `table {}`, or measure into another folder",
            shell_word(&shown.to_string())
        );
        Writer::check_resumable(folder)
    }

    /// Starts or resumes the run. A resumed run keeps its own manifest, and with it its schedule.
    pub(super) fn open(self, wanted: Manifest, seed_is_given: bool) -> Result<(PathBuf, Manifest, SampleWriter)> {
        self.check()?;
        let resumable = |folder: &PathBuf| {
            let same = |old: Manifest| !old.finished && obstacles(&old, &wanted, seed_is_given).is_empty();
            Manifest::read(folder).is_ok_and(same) && Writer::check_resumable(folder).is_ok()
        };
        let earlier = || {
            std::fs::read_dir(RUNS).into_iter().flatten().flatten().map(|entry| entry.path()).filter(resumable).max()
        };
        let folder = self.0.or_else(earlier).map_or_else(|| new_folder(&wanted.started), Ok)?;
        if !folder.join(MANIFEST_FILE).exists() {
            let writer = Writer::create(&folder, &wanted).context(CannotMeasure)?;
            return Ok((folder, wanted, SampleWriter::new(writer, &Run::default())));
        }
        let differences = obstacles(&Manifest::read(&folder)?, &wanted, seed_is_given);
        if !differences.is_empty() {
            let shown = differences[..differences.len().min(8)].join("\n  ");
            bail!(
                "cannot resume {}; repeat its command, or measure into another folder. What differs:\n  {shown}",
                folder.display()
            );
        }
        progress::say(&format!("resuming {}", folder.display()));
        let writer = Writer::resume(&folder)?;
        let stored = Run::open(&folder)?;
        let writer = SampleWriter::new(writer, &stored);
        // The jobs that the machine can carry now may be fewer, or more, and a gate may have other limits.
        Ok((folder, Manifest { host: wanted.host, question: wanted.question, ..stored.manifest }, writer))
    }
}

/// Makes [`RUNS`] unless it is there. Git ignores one that we have made.
pub fn make_runs() -> Result<()> {
    let make =
        || std::fs::create_dir(RUNS).and_then(|()| std::fs::write(Path::new(RUNS).join(".gitignore"), IGNORE_RUNS));
    let made = make().or_else(|error| if Path::new(RUNS).is_dir() { Ok(()) } else { Err(error) });
    made.with_context(|| format!("cannot create `{RUNS}` here; name a folder with --out"))
}

/// Makes a folder in [`RUNS`] that is named after the time `started`.
pub fn new_folder(started: &str) -> Result<PathBuf> {
    let stamp = started.replace(':', "").replace('T', "-").replace('Z', "");
    make_runs()?;
    for number in 1.. {
        let folder = Path::new(RUNS).join(if number == 1 { stamp.clone() } else { format!("{stamp}-{number}") });
        match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder).context("cannot create a run folder; name one with --out"),
        }
    }
    unreachable!("the loop ends by returning")
}

/// Why a run with the manifest `stored` cannot be resumed as `wanted`. It keeps its own seed unless the user gave one.
fn obstacles(stored: &Manifest, wanted: &Manifest, seed_is_given: bool) -> Vec<String> {
    let differing = differences(stored, wanted).into_iter();
    differing.filter(|it| seed_is_given || it.condition != Condition::Seed).map(|it| it.as_change()).collect()
}
