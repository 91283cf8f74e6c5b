//! What other tools and people write, imported through the public API.

mod exports;
mod imported;
mod logs;
mod repeats;
mod sheets;
mod units;

use std::collections::HashMap;

use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Analysis, Format, Selection, View};

fn analyse(run: &Run) -> Analysis {
    Analysis::new(run, &Selection::default()).unwrap()
}

/// Some columns of a view, a row to a string.
fn columns(run: &Run, view: View, names: &[&str]) -> Vec<String> {
    let csv = analyse(run).table(view, false).render(Format::Csv);
    let pick = |row: HashMap<String, String>| names.iter().map(|&name| &*row[name]).collect::<Vec<_>>().join(" ");
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(|row| pick(row.unwrap())).collect()
}
