//! A table as the page shows it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::terms::{self, Kind, TERMS, Term};
use crate::table::{Column, Table, Value};

/// The columns that name a row. They come first, and then the main figures, where a phone shows them.
const NAMES: [&str; 8] = ["runtime", "variant", "build", "commit", "settings", "test", "family", "measure"];
const MAIN_FIGURES: [&str; 7] = ["rank", "gate", "slowdown", "95% interval", "change", "its interval", "verdict"];

/// What a row or a column is about, such as its `runtime`. Several values of one facet stand on lines of their own.
pub(super) type Facets = BTreeMap<String, String>;

#[derive(Default, Serialize)]
pub(super) struct Grid {
    /// Its name in the address.
    pub id: String,
    pub title: String,
    /// `heat` for shaded slowdowns, and `turned` too if the headings are long.
    pub class: &'static str,
    pub headings: Vec<Heading>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Heading {
    pub name: String,
    /// Small print under the name.
    pub detail: String,
    pub meaning: Option<&'static str>,
    /// Whether the column is one of those that name a row.
    pub is_name: bool,
    pub is_numeric: bool,
    /// The unit of the bare numbers that are copied in place of the words.
    pub unit: Option<&'static str>,
    pub facets: Facets,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub facets: Facets,
    pub entries: Vec<Entry>,
}

#[derive(Default, Serialize)]
pub(super) struct Entry {
    pub words: String,
    /// What it sorts by, unless the words are that number.
    pub number: Option<f64>,
    pub class: &'static str,
}

impl Grid {
    pub fn new(id: &str, table: &Table) -> Self {
        let mut columns: Vec<&Column> = table.shown.iter().collect();
        columns.sort_by_key(|column| (!NAMES.contains(&&*column.name), !MAIN_FIGURES.contains(&&*column.name)));
        let headings: Vec<Heading> = columns.iter().map(|column| Heading::of(column)).collect();
        let row = |place: usize| {
            let facets = table.facets.iter().map(|facet| (facet.name.clone(), facet.values[place].for_programs()));
            let entries = columns.iter().zip(&headings).map(|(it, heading)| Entry::of(&it.values[place], heading));
            Row { facets: facets.filter(|(_, value)| !value.is_empty()).collect(), entries: entries.collect() }
        };
        let rows = (0..columns.first().map_or(0, |column| column.values.len())).map(row).collect();
        Self { id: id.to_owned(), title: table.title.clone(), class: "", headings, rows, notes: table.sentences() }
    }

    pub fn titled(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    /// The terms that stand in it.
    pub fn terms(&self) -> Vec<&'static Term> {
        let words_under = |names: &[&str]| -> Vec<&str> {
            let places = self.headings.iter().enumerate().filter(|(_, heading)| names.contains(&&*heading.name));
            let entries = places.flat_map(|(place, _)| self.rows.iter().map(move |row| &row.entries[place].words));
            entries.flat_map(|words| words.split(|letter: char| !letter.is_alphanumeric() && letter != '_')).collect()
        };
        let (statuses, variants) = (words_under(&["status"]), words_under(&["variant", "best build"]));
        let is_used = |it: &&Term| match it.kind {
            Kind::Word => false,
            Kind::Column => self.headings.iter().any(|heading| heading.meaning.is_some() && heading.name == it.term),
            Kind::Status => statuses.contains(&&*it.term),
            Kind::Variant => variants.contains(&&*it.term),
        };
        TERMS.iter().filter(is_used).collect()
    }

    /// Whether it has rows, and something to say of them.
    pub fn has_content(&self) -> bool {
        !self.rows.is_empty() && self.headings.iter().any(|heading| !heading.is_name)
    }
}

impl Heading {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            meaning: terms::of_column(name),
            is_name: NAMES.contains(&name),
            ..Self::default()
        }
    }

    fn of(column: &Column) -> Self {
        let unit = column.values.iter().find_map(|value| match value {
            Value::Nanos(_) => Some("ns"),
            Value::Bytes(_) => Some("bytes"),
            _ => None,
        });
        Self { is_numeric: column.is_numeric(), unit, ..Self::named(&column.name) }
    }
}

impl Entry {
    pub fn of_words(words: &str) -> Self {
        Self { words: words.to_owned(), ..Self::default() }
    }

    fn of(value: &Value, heading: &Heading) -> Self {
        let is_plain = matches!(value, Value::Ratio(_) | Value::Count(_));
        let number = value.number().filter(|_| !is_plain).map(|number| (number * 1e4).round() / 1e4);
        let words = value.for_people();
        let class = match words.len() {
            _ if heading.is_name => "",
            _ if heading.is_numeric => "number",
            ..70 => "",
            _ => "prose",
        };
        Self { words, number, class }
    }
}
