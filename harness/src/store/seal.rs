//! The seal of a finished run: enough about each CSV file to tell whether its rows are still the same.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::CrcWriter;
use serde::{Deserialize, Serialize};

use super::csv_file::{self, Contents};
use super::json_file;
use super::rows::{BlockRow, Row, SampleRow};
use crate::run::Failure;
use crate::words::count;

pub(super) const SEAL_FILE: &str = "seal.json";

/// A summary of each CSV file, by its name.
#[derive(Serialize, Deserialize)]
pub(super) struct Seal(BTreeMap<String, Summary>);

#[derive(Serialize, Deserialize)]
struct Summary {
    rows: usize,
    crc32: u32,
}

impl Summary {
    /// The checksum is of the rows written out anew, so the file's compression, encoding and line breaks do not matter.
    fn of<R: Row>(rows: &[R]) -> Result<Self> {
        let mut text = csv::WriterBuilder::new().has_headers(false).from_writer(CrcWriter::new(io::sink()));
        rows.iter().try_for_each(|row| text.serialize(row))?;
        text.flush()?;
        Ok(Self { rows: rows.len(), crc32: text.get_ref().crc().sum() })
    }
}

impl Seal {
    /// Seals the files in `folder` as they are now.
    pub fn write(folder: &Path) -> Result<()> {
        fn entry<R: Row>(folder: &Path) -> Result<(String, Summary)> {
            Ok((R::FILE.to_owned(), Summary::of(&csv_file::read::<R>(folder)?.rows)?))
        }
        let seal = Self([entry::<SampleRow>(folder)?, entry::<BlockRow>(folder)?, entry::<Failure>(folder)?].into());
        json_file::replace(&folder.join(SEAL_FILE), &seal)
    }

    /// The seal in `folder`, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(SEAL_FILE);
        path.exists().then(|| json_file::read(&path)).transpose()
    }

    /// Removes the seal in `folder`, if it has one.
    pub fn remove(folder: &Path) -> Result<()> {
        let path = folder.join(SEAL_FILE);
        if path.exists() {
            std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    /// The rows of `contents`, if they are those that were sealed.
    pub fn verify<R: Row>(&self, contents: Contents<R>) -> Result<Vec<R>> {
        let sealed = self.0.get(R::FILE).with_context(|| format!("{SEAL_FILE} does not list {}", R::FILE))?;
        let mut rows = contents.rows;
        if rows.len() < sealed.rows {
            rows.extend(contents.doubtful);
        }
        let found = Summary::of(&rows)?;
        ensure!(
            found.rows == sealed.rows,
            "{} has {}, but had {} when the run finished",
            R::FILE,
            count(found.rows, "row"),
            sealed.rows
        );
        ensure!(found.crc32 == sealed.crc32, "the rows of {} were sorted or changed after the run finished", R::FILE);
        Ok(rows)
    }
}
