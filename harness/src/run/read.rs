//! Opens a run folder, whether it is finished, compressed, interrupted or still growing.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;

use super::{COSTS_FILE, Cost, FAILURES_FILE, Failure, Manifest, SAMPLES_FILE, Sample};

/// The largest CSV file of a run, unpacked: about a hundred times the whole study.
const MAX_CSV_BYTES: u64 = 2 << 30;

/// Everything that a run folder holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub manifest: Manifest,
    pub samples: Vec<Sample>,
    pub failures: Vec<Failure>,
    pub costs: Vec<Cost>,
}

impl Run {
    /// Reads the run in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self {
            manifest: Manifest::read(folder)?,
            samples: read_rows(&folder.join(SAMPLES_FILE))?,
            failures: read_rows(&folder.join(FAILURES_FILE))?,
            costs: read_rows(&folder.join(COSTS_FILE))?,
        })
    }
}

fn read_rows<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let read = || -> Result<Vec<Row>> {
        let bytes = read_plain_or_gzipped(path)?;
        let mut reader = csv::Reader::from_reader(&bytes[..whole_lines(&bytes)]);
        let header = reader.byte_headers()?.clone();
        let mut record = csv::ByteRecord::new();
        let mut rows = Vec::new();
        while reader.read_byte_record(&mut record)? {
            // Files that were joined with `cat` repeat their header.
            if record != header {
                rows.push(record.deserialize(Some(&header))?);
            }
        }
        Ok(rows)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_plain_or_gzipped(path: &Path) -> Result<Vec<u8>> {
    let gzipped = path.with_extension("csv.gz");
    let source: Box<dyn Read> = if !path.exists() && gzipped.exists() {
        Box::new(MultiGzDecoder::new(File::open(gzipped)?))
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_CSV_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_CSV_BYTES, "it is over the limit of 2 GiB");
    Ok(bytes)
}

/// The length of `bytes` without a last row that was torn off in mid-write.
pub(super) fn whole_lines(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
}
