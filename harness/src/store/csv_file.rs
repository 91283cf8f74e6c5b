//! Reads one CSV file of a run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use csv::ByteRecord;
use flate2::read::MultiGzDecoder;

use super::rows::Row;

/// The largest CSV file of a run, unpacked: about a hundred times the whole study.
const MAX_BYTES: u64 = 2 << 30;

/// The rows of a file.
pub(super) struct Contents<R> {
    pub rows: Vec<R>,
    /// A last row that has every field but no line break. It may be whole, or torn inside its last field.
    pub doubtful: Option<R>,
    /// Whether the file lacks even its header.
    pub is_blank: bool,
}

/// Reads the file of `R` rows in `folder`.
pub(super) fn read<R: Row>(folder: &Path) -> Result<Contents<R>> {
    let path = folder.join(R::FILE);
    let contents = read_plain_or_gzipped(&path).and_then(|bytes| parse(&bytes));
    contents.with_context(|| format!("cannot read {}", path.display()))
}

fn read_plain_or_gzipped(path: &Path) -> Result<Vec<u8>> {
    let gzipped = path.with_extension("csv.gz");
    let source: Box<dyn Read> = if !path.exists() && gzipped.exists() {
        Box::new(MultiGzDecoder::new(File::open(gzipped)?))
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over the limit of 2 GiB");
    Ok(bytes)
}

fn parse<R: Row>(bytes: &[u8]) -> Result<Contents<R>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.trim().is_empty() || R::HEADER.starts_with(&*text) && text.len() < R::HEADER.len() {
        return Ok(Contents { rows: Vec::new(), doubtful: None, is_blank: true });
    }
    let first_line = text.split(['\r', '\n']).find(|line| !line.is_empty()).unwrap_or_default();
    let header = ByteRecord::from(R::HEADER.split(',').collect::<Vec<_>>());
    ensure!(
        reader(first_line).byte_records().next().transpose()?.as_ref() == Some(&header),
        "its first line is `{:.80}`, not the header `{}`: the file was sorted, edited, or saved with another separator \
         than the comma, so restore the original",
        first_line.escape_debug().to_string(),
        R::HEADER
    );
    // Only a file that wasmgauge itself was writing can end in a torn row.
    let whole_length = if is_appendable::<R>(bytes) { whole_lines(text.as_bytes()) } else { text.len() };
    let (whole, last_line) = text.split_at(whole_length);
    let doubtful = parse_rows(last_line, &header).ok().and_then(|mut rows| rows.pop());
    Ok(Contents { rows: parse_rows(whole, &header)?, doubtful, is_blank: false })
}

fn reader(text: &str) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn parse_rows<R: Row>(text: &str, header: &ByteRecord) -> Result<Vec<R>> {
    let mut reader = reader(text);
    let mut record = ByteRecord::new();
    let mut rows = Vec::new();
    while reader.read_byte_record(&mut record)? {
        // Files that were joined with `cat` repeat their header, and spreadsheets add rows of empty fields.
        if record == *header || record.as_slice().is_empty() {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        ensure!(record.len() == header.len(), "line {line} has {} fields, not {}", record.len(), header.len());
        let row = record.deserialize(None).with_context(|| {
            format!("line {line} is not as it was written; a spreadsheet may have rounded or reformatted a value")
        })?;
        rows.push(row);
    }
    Ok(rows)
}

/// Whether `bytes` begin as wasmgauge begins the file, so that its rows fit behind them.
pub(super) fn is_appendable<R: Row>(bytes: &[u8]) -> bool {
    bytes.strip_prefix(R::HEADER.as_bytes()).is_some_and(|rest| rest.starts_with(b"\n"))
}

/// The length of `bytes` without a last row that was torn off in mid-write.
pub(super) fn whole_lines(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
}
