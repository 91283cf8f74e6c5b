//! The public API, on simulated runs whose truth is known and on stored real ones.

mod answers;
mod baselines;
mod causes;
mod cold;
mod comparing;
mod damage;
mod freedom;
mod gate_notes;
mod gate_results;
mod gate_states;
mod gate_tests;
mod layouts;
mod legacy;
mod measures;
mod merging;
mod page;
mod profiles;
mod sealing;
mod simulation;
mod statistics;
mod stored;
mod terminal;
mod trackers;
mod tuning;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wasmgauge_harness::run::{Block, Run, Sample};
use wasmgauge_harness::{Analysis, Format, Selection, Table, View, Warning};

fn analyse(run: &Run) -> Analysis {
    Analysis::new(run, &Selection::default()).unwrap()
}

fn records(table: &Table) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(table.render(Format::Csv).as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Some columns of a view, a row to a string.
fn columns(run: &Run, view: View, names: &[&str]) -> Vec<String> {
    pick(&analyse(run).table(view, false), names)
}

fn pick(table: &Table, names: &[&str]) -> Vec<String> {
    records(table).iter().map(|row| names.iter().map(|&name| &*row[name]).collect::<Vec<_>>().join(" ")).collect()
}

fn sentences(warnings: &[Warning]) -> String {
    warnings.iter().map(Warning::to_string).collect::<Vec<_>>().join("\n")
}

/// The samples of `cell` in `run`, each with its round and its test.
fn samples_of<'a>(run: &'a mut Run, cell: &'a str) -> impl Iterator<Item = (u32, &'a str, &'a mut Sample)> {
    run.blocks.iter_mut().flat_map(move |Block { round, test, samples, .. }| {
        let (round, test) = (*round, &**test);
        samples.iter_mut().filter(move |sample| sample.cell == cell).map(move |sample| (round, test, sample))
    })
}

/// Takes the samples of `cell` out of the blocks that `is_lost` picks.
fn lose(run: &mut Run, cell: &str, is_lost: impl Fn(&Block) -> bool) {
    for block in run.blocks.iter_mut().filter(|block| is_lost(block)) {
        block.samples.retain(|sample| sample.cell != cell);
    }
}

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"))
}
