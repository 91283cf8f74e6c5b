//! A table as data, built once and rendered in any format.

mod render;
mod sort;
mod text;
mod value;

pub(crate) use render::markdown;
pub(crate) use value::{Value, one_line};

use crate::note::Note;

const NO_ROWS: &str = "Nothing to show.";

/// How a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Format {
    /// Aligned columns for a terminal
    #[default]
    Text,
    /// For a pull request or a README
    Markdown,
    /// Bare numbers, one record a row
    Csv,
    /// The same records as CSV, with the title and the notes
    Json,
}

/// A view of a run. People get compact columns with units; programs get one plain record a row.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(crate) title: String,
    pub(crate) shown: Vec<Column>,
    pub(crate) data: Vec<Column>,
    pub(crate) notes: Vec<Note>,
    /// One line on how to read it, for a terminal.
    pub(crate) meaning: Option<String>,
    /// Whether a terminal gets the notes in full, since other tables send their readers here.
    pub(crate) has_details: bool,
    /// Whether people get other rows than programs.
    pub(crate) is_grid: bool,
    /// What each of the people's rows is about, such as its `runtime`. The page filters by these.
    pub(crate) facets: Vec<Column>,
}

impl Table {
    /// A table of plain words.
    pub fn of_text<const N: usize>(title: &str, names: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let columns = names.into_iter().enumerate();
        columns
            .fold(Builder::new(title.to_owned(), &rows), |table, (place, name)| table.both(name, |row| &*row[place]))
            .finish()
    }

    /// Adds sentences to the table.
    pub fn with_notes(self, notes: impl IntoIterator<Item = String>) -> Self {
        self.with_typed_notes(notes.into_iter().map(Note::Own))
    }

    pub(crate) fn with_typed_notes(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// The notes, in words.
    pub(crate) fn sentences(&self) -> Vec<String> {
        self.notes.iter().map(Note::to_string).collect()
    }

    /// Gives programs the records of `other`, where people get a grid.
    pub(crate) fn with_records_of(self, other: Self) -> Self {
        Self { data: other.data, is_grid: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub values: Vec<Value>,
}

impl Column {
    pub fn is_numeric(&self) -> bool {
        self.values.iter().any(|value| value.number().is_some())
    }
}

/// The rows of `columns`.
pub(crate) fn rows(columns: &[Column]) -> impl Iterator<Item = impl Iterator<Item = &Value>> {
    let height = columns.first().map_or(0, |column| column.values.len());
    (0..height).map(move |row| columns.iter().map(move |column| &column.values[row]))
}

/// Makes a [`Table`] with a row for each item, one column at a time.
pub(crate) struct Builder<'a, Item> {
    items: &'a [Item],
    table: Table,
}

impl<'a, Item> Builder<'a, Item> {
    pub fn new(title: String, items: &'a [Item]) -> Self {
        Self { items, table: Table { title, ..Table::default() } }
    }

    fn column<V: Into<Value>>(&self, name: &str, value: impl Fn(&'a Item) -> V) -> Column {
        Column { name: name.to_owned(), values: self.items.iter().map(|item| value(item).into()).collect() }
    }

    /// Adds a column for people, unless it has nothing to show.
    pub fn shown<V: Into<Value>>(mut self, name: &str, value: impl Fn(&'a Item) -> V) -> Self {
        let column = self.column(name, value);
        if column.values.iter().any(|value| *value != Value::Empty) {
            self.table.shown.push(column);
        }
        self
    }

    /// Adds a column for programs.
    pub fn data<V: Into<Value>>(mut self, name: &str, value: impl Fn(&'a Item) -> V) -> Self {
        self.table.data.push(self.column(name, value));
        self
    }

    /// Adds a column for everyone.
    pub fn both<V: Into<Value>>(self, name: &str, value: impl Fn(&'a Item) -> V) -> Self {
        self.shown(name, &value).data(name, value)
    }

    /// Says what each row is about.
    pub fn facet<V: Into<Value>>(mut self, name: &str, value: impl Fn(&'a Item) -> V) -> Self {
        self.table.facets.push(self.column(name, value));
        self
    }

    pub fn meaning(mut self, line: impl Into<String>) -> Self {
        self.table.meaning = Some(line.into());
        self
    }

    /// Adds the columns of `more` only if `wanted`.
    pub fn when(self, wanted: bool, more: impl FnOnce(Self) -> Self) -> Self {
        if wanted { more(self) } else { self }
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = impl Into<Note>>) -> Self {
        self.table.notes.extend(notes.into_iter().map(Into::into));
        self
    }

    pub fn finish(self) -> Table {
        self.table
    }
}
