//! The page of a comparison.

use anyhow::Result;

use super::controls::Controls;
use super::facts::Facts;
use super::grid::Grid;
use super::page::{Page, Section};
use super::{chart, findings};
use crate::compare::Comparison;
use crate::note::Note;
use crate::words::distinct;

const GATE: &str = "Did the change pass the gate?";

pub(super) fn page<'a>(comparison: &Comparison<'a>) -> Result<Page<'a>> {
    let (mut cells, mut tests) = (comparison.cells(), comparison.tests());
    tests.notes.retain(|note| !cells.notes.contains(note));
    // The page gives the gate and the losses in its answer, and has a place of its own for warnings.
    let mut notes = std::mem::take(&mut cells.notes);
    notes.retain(|note| !matches!(note, Note::Gate(_) | Note::Loss(_) | Note::Warning(_)));
    let (cells, tests) = (Grid::new("cells", &cells), Grid::new("tests", &tests));

    let mut sections = vec![match gate(comparison)? {
        Some(section) => section,
        None => Section {
            id: "change",
            question: "Did it change?",
            answer: findings::of_comparison(comparison),
            charts: Vec::from_iter(chart::comparison(comparison)?.map(|chart| (chart, None))),
            grids: Vec::new(),
        },
    }];
    if let Some(table) = comparison.other_measures() {
        let (answer, grids) = (comparison.break_evens(), vec![Grid::new("measures", &table)]);
        sections.push(Section { id: "costs", question: "What else changed?", answer, grids, ..Section::default() });
    }
    if tests.rows.len() > comparison.judged().len() {
        sections.push(Section { id: "where", question: "In which tests?", grids: vec![tests], ..Section::default() });
    }
    let method = distinct(comparison.runs.iter().flat_map(|run| findings::method(run)));
    sections.push(Section { id: "method", question: "How was this measured?", answer: method, ..Section::default() });

    let facts = match comparison.runs[..] {
        [old, new] => vec![Facts::of(old, Some("The old run")), Facts::of(new, Some("The new run"))],
        _ => vec![Facts::of(comparison.runs[0], None)],
    };
    Ok(Page {
        title: format!("A comparison: {}", comparison.workload()),
        lead: "A change of +10% means a tenth more time.".to_owned(),
        sections,
        warnings: comparison.warnings().to_vec(),
        notes,
        controls: Controls::of_comparison(comparison),
        cells,
        facts,
        source: chart::sources(&comparison.runs).join(" "),
    })
}

/// The section on the gate, if there is one.
pub(super) fn gate(comparison: &Comparison) -> Result<Option<Section>> {
    let Some(answer) = comparison.gate_at_a_glance() else { return Ok(None) };
    Ok(Some(Section {
        id: "gate",
        question: GATE,
        answer,
        charts: Vec::from_iter(chart::gate(comparison)?.map(|chart| (chart, None))),
        grids: vec![Grid::new("gate", &comparison.table_of_findings())],
    }))
}

/// The same section for a run whose two sides cannot be compared.
pub(super) fn gate_without_verdict(why: &anyhow::Error) -> Section {
    let answer = vec!["The gate did not pass.".to_owned(), format!("It has no verdict: {why:#}.")];
    Section { id: "gate", question: GATE, answer, ..Section::default() }
}
