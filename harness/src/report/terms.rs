//! The words that the page explains, from `data/terms.csv`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// A word that any page uses.
    Word,
    Column,
    Status,
    /// A shipped variant, or a feature in its name.
    Variant,
}

#[derive(Deserialize, PartialEq, Serialize)]
pub(super) struct Term {
    pub kind: Kind,
    pub term: String,
    meaning: String,
}

pub(super) static TERMS: LazyLock<Vec<Term>> = LazyLock::new(|| {
    let rows = csv::Reader::from_reader(&include_bytes!("../../data/terms.csv")[..]).into_deserialize();
    rows.collect::<Result<_, _>>().expect("the embedded terms are valid CSV")
});

pub(super) fn of_column(name: &str) -> Option<&'static str> {
    TERMS.iter().find(|it| it.kind == Kind::Column && it.term == name).map(|it| &*it.meaning)
}

pub(super) fn of_page() -> Vec<&'static Term> {
    TERMS.iter().filter(|it| it.kind == Kind::Word).collect()
}
