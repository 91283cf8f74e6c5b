//! Writes a table in any format. Users' text stays text in each.

use serde::{Serialize, Serializer};

use super::value::one_line;
use super::{Column, Format, NO_ROWS, Table, Value, rows};

impl Table {
    /// The whole table, ending in a line break.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.text(),
            Format::Markdown => self.markdown(),
            Format::Csv => self.csv().expect("rows of equal length can be written to memory"),
            Format::Json => self.json(),
        }
    }

    fn markdown(&self) -> String {
        let line = |entries: Vec<String>| format!("| {} |\n", entries.join(" | "));
        let mut text = format!("**{}**\n\n", markdown(&self.title));
        if self.shown.is_empty() {
            text += &format!("{NO_ROWS}\n");
        } else {
            text += &line(self.shown.iter().map(|column| markdown(&column.name)).collect());
            text += &line(self.shown.iter().map(|it| if it.is_numeric() { "---:" } else { "---" }.into()).collect());
            text.extend(rows(&self.shown).map(|row| line(row.map(|value| markdown(&value.for_people())).collect())));
        }
        if !self.notes.is_empty() {
            text += "\n";
            text.extend(self.sentences().iter().map(|note| format!("- {}\n", markdown(note))));
        }
        text
    }

    fn csv(&self) -> anyhow::Result<String> {
        let field = |value: &Value| match value {
            // A spreadsheet would run these as formulas.
            Value::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
            _ => value.for_programs(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.data.iter().map(|column| &column.name))?;
        rows(&self.data).try_for_each(|row| writer.write_record(row.map(field)))?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    fn json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            title: &'a str,
            rows: Vec<Record<'a>>,
            notes: Vec<String>,
        }
        let rows = rows(&self.data).map(|row| Record(&self.data, row.collect())).collect();
        let document = Document { title: &self.title, rows, notes: self.sentences() };
        serde_json::to_string_pretty(&document).expect("every key is a string") + "\n"
    }
}

/// A JSON object whose keys keep the columns' order.
struct Record<'a>(&'a [Column], Vec<&'a Value>);

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|column| &column.name).zip(&self.1))
    }
}

pub(crate) fn markdown(text: &str) -> String {
    let letters: Vec<char> = one_line(text).chars().collect();
    let mut escaped = String::new();
    for (place, &letter) in letters.iter().enumerate() {
        // An underscore inside a word starts no emphasis, and test names are full of them.
        let in_word = |side: Option<&char>| side.is_some_and(|neighbour| neighbour.is_alphanumeric());
        match letter {
            '_' if in_word(letters[..place].last()) && in_word(letters.get(place + 1)) => escaped.push('_'),
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '$' | '#' => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}
