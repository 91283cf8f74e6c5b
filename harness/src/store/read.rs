//! Opens a run folder, whether it is finished, compressed, interrupted or still growing, and refuses a damaged one.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::rows::{BlockRow, SampleRow};
use super::seal::{SEAL_FILE, Seal};
use super::{FORMAT, MANIFEST_FILE, csv_file, json_file, legacy};
use crate::run::{Count, Manifest, ModuleSample, Run, Sample};

/// The format of the run in `folder`, and its manifest as it is stored.
pub(super) fn stored_format(folder: &Path) -> Result<(u64, Value)> {
    let (path, shown) = (folder.join(MANIFEST_FILE), folder.display());
    ensure!(
        path.is_file(),
        "{shown} is not a run folder: it has no {MANIFEST_FILE}. `bench` and `import` write run folders"
    );
    let stored: Value = json_file::read(&path)?;
    let format = stored["format"].as_u64().with_context(|| format!("{} names no format", path.display()))?;
    ensure!(format <= FORMAT, "{shown} has format {format}, and this release reads up to {FORMAT}: upgrade wasmgauge");
    Ok((format, stored))
}

fn read_manifest(folder: &Path) -> Result<(u64, Manifest)> {
    let (format, stored) = stored_format(folder)?;
    let manifest = if format < FORMAT { legacy::manifest(stored) } else { Ok(serde_json::from_value(stored)?) };
    Ok((format, manifest.with_context(|| format!("cannot read {}", folder.join(MANIFEST_FILE).display()))?))
}

/// The error for a folder whose files can be read, but are not as they were written.
pub(super) fn damaged(folder: &Path, damage: &anyhow::Error) -> anyhow::Error {
    anyhow!("{} is damaged: {damage}. Restore the file, or measure again", folder.display())
}

impl Manifest {
    /// Reads the manifest of the run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(read_manifest(folder)?.1)
    }
}

impl Run {
    /// Reads the run in `folder`. It is an error if rows of a finished run were lost, changed or sorted.
    pub fn open(folder: &Path) -> Result<Self> {
        let (format, manifest) = read_manifest(folder)?;
        if format < FORMAT {
            return legacy::open(folder, manifest);
        }
        // A writer may be at work. It writes a block's row last, so that file is read first.
        let (blocks, samples, failures) = (csv_file::read(folder)?, csv_file::read(folder)?, csv_file::read(folder)?);
        let seal = Seal::read(folder)?;
        let assemble = || {
            let (blocks, samples, failures) = match (manifest.finished, seal) {
                (true, Some(seal)) => (seal.verify(blocks)?, seal.verify(samples)?, seal.verify(failures)?),
                (true, None) => bail!("it has lost its {SEAL_FILE}"),
                (false, _) => (blocks.rows, samples.rows, failures.rows),
            };
            let mut run = Self { manifest, failures, ..Self::default() };
            sort_samples(blocks, samples, &mut run).map(|()| run)
        };
        assemble().map_err(|damage| damaged(folder, &damage))
    }
}

/// The rows of `samples.csv` that have one round, group and test.
#[derive(Default)]
struct RowsOfBlock {
    /// The last stretch of consecutive rows.
    samples: Vec<Sample>,
    stretches: usize,
}

/// Gives each block its samples, and sets the counts and the samples of whole modules apart.
///
/// A block is written in one piece. If that is interrupted, the resumed run writes it again, so the last rows count.
fn sort_samples(block_rows: Vec<BlockRow>, sample_rows: Vec<SampleRow>, run: &mut Run) -> Result<()> {
    let Run { blocks, counts, module_samples, .. } = run;
    let mut by_block = HashMap::<_, RowsOfBlock>::new();
    let mut sample_rows = sample_rows.into_iter().peekable();
    while let Some(first) = sample_rows.next() {
        let Some((round, group)) = first.round.zip(first.group) else {
            match first.test.is_empty() {
                true => module_samples.push(ModuleSample { round: first.round, sample: first.into_sample() }),
                false => counts.push(Count { test: first.test.clone(), sample: first.into_sample() }),
            }
            continue;
        };
        let test = first.test.clone();
        let follows = |row: &SampleRow| (row.round, row.group, &row.test) == (Some(round), Some(group), &test);
        let stretch = [first].into_iter().chain(std::iter::from_fn(|| sample_rows.next_if(follows)));
        let samples = stretch.map(SampleRow::into_sample).collect();
        let rows = by_block.entry((round, group, test)).or_default();
        *rows = RowsOfBlock { samples, stretches: rows.stretches + 1 };
    }

    for row in block_rows.into_iter().rev() {
        let mut rows = by_block.remove(&(row.round, row.group, row.test.clone())).unwrap_or_default();
        match rows.samples.len().checked_sub(row.samples) {
            Some(interrupted) => blocks.push(row.into_block(rows.samples.split_off(interrupted))),
            None if rows.stretches > 1 => bail!("samples.csv was sorted: the rows of {} are scattered", row.test),
            // A power cut can lose the end of one file and keep that of the other. The block is then measured again.
            None => {}
        }
    }
    blocks.reverse();
    Ok(())
}
