//! Finds the rows of tests and times in a file, as a script or a spreadsheet saved it.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::numbers::looks_numeric;

/// A file of a hundred tests has 3 KiB.
const MAX_BYTES: u64 = 16 << 20;
/// A comma goes last, since it can also be part of a number.
const SEPARATORS: [u8; 5] = [b';', b'\t', b'|', b',', b' '];

pub(super) struct Row {
    pub line: u64,
    pub test: String,
    /// As it is written.
    pub time: String,
}

pub(super) struct Sheet {
    pub rows: Vec<Row>,
    /// Lines above the first row that have a row's shape, such as `test;time`.
    pub headers: Vec<Row>,
}

/// A line's number and its fields that are not empty.
type Line = (u64, Vec<String>);

pub(super) fn read(path: &Path) -> Result<Sheet> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is over the limit of 16 MiB");
    let bytes = std::fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // A spreadsheet that took each line for a single field saves it inside quotes.
    let readings = SEPARATORS.iter().rev().flat_map(|&separator| [(separator, false), (separator, true)]);
    let splits = readings.map(|(separator, quoting)| split(&text, separator, quoting)).collect::<Result<Vec<_>>>()?;
    let lines = splits
        .into_iter()
        .max_by_key(|lines| lines.iter().filter(|line| as_row(line).is_some()).count())
        .unwrap_or_default();
    let any_row = lines.iter().any(|line| as_row(line).is_some());
    let (mut rows, mut headers, mut preamble) = (Vec::new(), Vec::new(), Vec::new());
    for line @ (number, fields) in &lines {
        let starts_as_number = |field: &String| field.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        let damaged = fields.get(1).is_some_and(starts_as_number) && !fields[0].contains(' ') && any_row;
        match as_row(line) {
            Some(row) => rows.push(row),
            // A title or a header, perhaps repeated because files were joined.
            None if rows.is_empty() && !damaged => {
                if let [test, time] = &fields[..] {
                    headers.push(Row { line: *number, test: test.to_lowercase(), time: time.clone() });
                }
                preamble.push(fields);
            }
            None if preamble.contains(&fields) || fields[0].starts_with('#') => {}
            // A test without a time was not measured.
            None if fields.len() == 1 && !fields[0].contains(|letter| SEPARATORS.map(char::from).contains(&letter)) => {
            }
            None => bail!("line {number} is not one test and one time: {:.80}", fields.join(" ")),
        }
    }
    ensure!(!rows.is_empty(), "it has no line with exactly one test and one time, such as `sign;1234`");
    Ok(Sheet { rows, headers })
}

fn split(text: &str, separator: u8, quoting: bool) -> Result<Vec<Line>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .quoting(quoting)
        .from_reader(text.as_bytes());
    let (mut lines, mut counted) = (Vec::new(), (0, 1));
    for record in reader.records() {
        let record = record?;
        // The reader's own line number is that of the blank lines before a record.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        counted = (start, counted.1 + text[counted.0..start].matches('\n').count() as u64);
        let fields: Vec<String> = record
            .iter()
            .map(|field| field.trim().trim_matches(['"', '\u{feff}']).to_owned())
            .filter(|it| !it.is_empty())
            .collect();
        lines.extend((!fields.is_empty()).then_some((counted.1, fields)));
    }
    Ok(lines)
}

fn as_row((line, fields): &Line) -> Option<Row> {
    let (test, time) = match &fields[..] {
        [test, time] if looks_numeric(time) => (test, time),
        [time, test] if looks_numeric(time) => (test, time),
        _ => return None,
    };
    let whole = !test.contains([';', '\t', '\n', '\r']) && !test.ends_with(',') && !test.starts_with('#');
    whole.then(|| Row { line: *line, test: test.to_lowercase(), time: time.clone() })
}
