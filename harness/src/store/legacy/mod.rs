//! Converts run folders of formats 1 and 2 to today's types. No code outside this folder knows those formats.

mod manifest;
mod rows;
mod settings;
mod structure;

use std::path::Path;

use anyhow::{Result, ensure};

pub(super) use manifest::manifest;

use super::csv_file::{self, Contents};
use super::read::{damaged, stored_format};
use super::rows::Row;
use super::seal::Seal;
use crate::measure::Measure;
use crate::run::{Manifest, Run};
use rows::{CostRow, FailureRow, Phase, SampleRow};

/// Reads the rows of the run in `folder`, whose `manifest` is converted already.
pub(super) fn open(folder: &Path, mut manifest: Manifest) -> Result<Run> {
    let files = (csv_file::read(folder)?, csv_file::read(folder)?, csv_file::read(folder)?);
    let (samples, failures, costs) =
        checked(&manifest, Seal::read(folder)?, files).map_err(|damage| damaged(folder, &damage))?;

    let mut module_samples = manifest::compile_samples(&stored_format(folder)?.1);
    module_samples.extend(costs.into_iter().flat_map(CostRow::into_samples));
    // A module's size was only stored where builds of the user's were set side by side.
    manifest.suite.compares_builds = module_samples.iter().any(|it| it.sample.measure == Measure::Size);
    let blocks = rows::blocks(samples, &manifest);
    Ok(Run {
        manifest,
        blocks,
        counts: Vec::new(),
        module_samples,
        failures: failures.into_iter().map(FailureRow::into_failure).collect(),
    })
}

/// The rows of the three files, unless they are damaged. Format 1 has no seal.
fn checked(
    manifest: &Manifest,
    seal: Option<Seal>,
    (mut samples, failures, costs): (Contents<SampleRow>, Contents<FailureRow>, Contents<CostRow>),
) -> Result<(Vec<SampleRow>, Vec<FailureRow>, Vec<CostRow>)> {
    if !manifest.finished {
        structure::check_unfinished(&samples.rows)?;
        return Ok((samples.rows, failures.rows, costs.rows));
    }
    if let Some(seal) = seal {
        return Ok((seal.verify(samples)?, seal.verify(failures)?, seal.verify(costs)?));
    }
    // A finished run's samples end in a `done` row, so any other row there is a torn one.
    samples.doubtful.take_if(|row| row.phase != Phase::Done);
    let (samples, failures, costs) = (all_rows(samples)?, all_rows(failures)?, all_rows(costs)?);
    structure::check_finished(manifest, &samples, &failures, &costs)?;
    Ok((samples, failures, costs))
}

fn all_rows<R: Row>(mut contents: Contents<R>) -> Result<Vec<R>> {
    ensure!(!contents.is_blank, "{} is empty, without even its header", R::FILE);
    contents.rows.extend(contents.doubtful);
    Ok(contents.rows)
}
