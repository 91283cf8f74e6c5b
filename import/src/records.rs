//! Reads an export's CSV by the names of its columns, also after a spreadsheet has saved it.

use anyhow::{Context, Result, ensure};
use csv::StringRecord;

use crate::numbers::Notation;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many lines may stand above the header.
const MOST_TITLES: usize = 20;

pub(crate) struct Records {
    /// In lower case.
    pub names: Vec<String>,
    pub rows: Vec<StringRecord>,
    is_comma_separated: bool,
}

impl Records {
    /// The rows under the first line that `is_header`, if there is one.
    pub fn under_header(text: &str, is_header: impl Fn(&[String]) -> bool) -> Result<Option<Self>> {
        Self::from_first(text, |fields| is_header(fields).then(|| fields.to_vec()))
    }

    /// The rows from the first line for which `names_for` gives the names of the columns.
    pub fn from_first(text: &str, names_for: impl Fn(&[String]) -> Option<Vec<String>>) -> Result<Option<Self>> {
        for separator in SEPARATORS {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
            let lines = || builder.from_reader(text.as_bytes()).into_records();
            let mut head = lines().take(MOST_TITLES).flatten().enumerate();
            let Some((start, names)) = head.find_map(|(place, line)| Some((place, names_for(&lower(&line))?))) else {
                continue;
            };
            let mut records = Self { names, rows: Vec::new(), is_comma_separated: separator == b',' };
            lines().skip(start).try_for_each(|row| records.add(row?))?;
            return Ok(Some(records));
        }
        Ok(None)
    }

    fn add(&mut self, row: StringRecord) -> Result<()> {
        let fields = lower(&row);
        // The header comes again where files were joined.
        if fields.is_empty() || fields == self.names || fields[0].starts_with('#') {
            return Ok(());
        }
        ensure!(
            row.len() >= self.names.len() && fields.len() <= self.names.len(),
            "line {} has {} columns, and not {}: export the file again",
            line_of(&row),
            row.len(),
            self.names.len()
        );
        self.rows.push(row);
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name)
    }

    /// The numbers of a column that holds fractions.
    pub fn fractions(&self, column: usize) -> Result<Vec<f64>> {
        let mut notation = self.notation(column);
        notation = notation.or(notation);
        // The tool itself writes commas between fields, and dots in numbers.
        let as_exported = |text: &str| text.parse().ok().filter(|_| self.is_comma_separated);
        self.numbers(column, |text| as_exported(text).map_or_else(|| notation.read(text), Ok))
    }

    /// The numbers of a column that holds whole numbers.
    pub fn counts(&self, column: usize) -> Result<Vec<f64>> {
        let notation = self.notation(column);
        self.numbers(column, |text| notation.read(text))
    }

    fn notation(&self, column: usize) -> Notation {
        Notation::of(self.rows.iter().map(|row| &row[column]))
    }

    fn numbers(&self, column: usize, read: impl Fn(&str) -> Result<f64>) -> Result<Vec<f64>> {
        self.rows.iter().map(|row| read(&row[column]).with_context(|| format!("line {}", line_of(row)))).collect()
    }
}

/// A line's fields in lower case, without the empty ones at its end.
fn lower(line: &StringRecord) -> Vec<String> {
    let mut fields: Vec<String> = line.iter().map(|field| field.trim_matches('\u{feff}').to_lowercase()).collect();
    while fields.last().is_some_and(String::is_empty) {
        fields.pop();
    }
    fields
}

fn line_of(row: &StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}
