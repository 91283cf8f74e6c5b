//! A page: questions, each with its answer, its charts and its tables.

use std::collections::BTreeMap;

use anyhow::Result;
use minijinja::context;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;

use super::chart::Chart;
use super::controls::Controls;
use super::facts::Facts;
use super::grid::Grid;
use super::heat;
use super::template::render;
use super::terms::{self, Kind, Term};
use crate::note::Note;
use crate::warning::Warning;

macro_rules! modules {
    ($($name:literal),*) => {
        [$((concat!("#", $name), include_str!(concat!("script/", $name, ".js")))),*]
    };
}

/// The modules of the page's script, each with the name by which the others import it.
const SCRIPTS: [(&str, &str); 13] = modules![
    "copy",
    "dom",
    "figures",
    "filter",
    "links",
    "main",
    "pending",
    "save",
    "scale",
    "scroll",
    "selection",
    "sort",
    "view"
];

pub(super) struct Page<'a> {
    pub title: String,
    pub lead: String,
    /// The first has the answer that most readers came for.
    pub sections: Vec<Section>,
    pub warnings: Vec<Warning>,
    /// What the marks mean, and what holds for every figure.
    pub notes: Vec<Note>,
    pub controls: Controls<'a>,
    /// The table right under the controls.
    pub cells: Grid,
    pub facts: Vec<Facts>,
    /// What was measured, where and when, for a table that is copied.
    pub source: String,
}

#[derive(Default, Serialize)]
pub(super) struct Section {
    pub id: &'static str,
    pub question: &'static str,
    pub answer: Vec<String>,
    /// Each with the runtime that it shows, if that is a single one.
    pub charts: Vec<(Chart, Option<String>)>,
    pub grids: Vec<Grid>,
}

impl Page<'_> {
    pub fn html(mut self) -> Result<String> {
        self.sections.iter_mut().for_each(|section| section.grids.retain(Grid::has_content));
        self.sections.retain(|section| !section.answer.is_empty() || !section.grids.is_empty());
        // The first answer and its chart use these words before any table does.
        let first_terms: Vec<&Term> = self.cells.terms().into_iter().filter(|it| it.kind == Kind::Variant).collect();
        let first_terms = [terms::of_page(), first_terms].concat();
        let page = context! {
            title => self.title,
            lead => self.lead,
            first_terms => first_terms,
            terms => self.terms_by_grid(&first_terms),
            source => self.source,
            sections => self.sections,
            warnings => self.warnings.iter().map(Warning::to_string).collect::<Vec<_>>(),
            notes => self.notes.iter().map(Note::to_string).collect::<Vec<_>>(),
            controls => self.controls,
            cells => self.cells,
            facts => self.facts,
            shades => heat::SHADES,
            style => include_str!("page.css"),
            import_map => import_map().to_string(),
        };
        render(include_str!("page.html"), page)
    }

    /// Each other term is explained under the first table that has it.
    fn terms_by_grid(&self, first_terms: &[&Term]) -> BTreeMap<&str, Vec<&'static Term>> {
        let (first, later) = self.sections.split_at(1);
        let in_order = first[0].grids.iter().chain([&self.cells]).chain(later.iter().flat_map(|it| &it.grids));
        let mut explained = first_terms.to_vec();
        let new_terms = |grid: &Grid| {
            let new: Vec<&Term> = grid.terms().into_iter().filter(|term| !explained.contains(term)).collect();
            explained.extend(&new);
            new
        };
        in_order.clone().map(|grid| &*grid.id).zip(in_order.map(new_terms)).collect()
    }
}

/// A page that is a single file has nowhere to import from, so each module's address holds its text.
fn import_map() -> serde_json::Value {
    // These would end the address or the script element, or be dropped from the address.
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?').add(b'<');
    let address = |text| format!("data:text/javascript;charset=utf-8,{}", utf8_percent_encode(text, ESCAPED));
    serde_json::json!({ "imports": BTreeMap::from(SCRIPTS.map(|(name, text)| (name, address(text)))) })
}
