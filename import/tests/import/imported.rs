//! Imports files that a test spells out, and reads the stored run back.

use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Format, View};

use crate::{analyse, columns};

/// Imports a folder of these `files`, or else only the `named` paths in it.
pub fn paths(files: &[(&str, &str)], named: &[&str]) -> Result<Run, String> {
    let place = tempfile::tempdir().unwrap();
    let folder = place.path().join("theirs");
    for (name, text) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let paths: Vec<_> = named.iter().map(|name| folder.join(name)).collect();
    let run = if named.is_empty() { wasmgauge_import::paths(&[&folder]) } else { wasmgauge_import::paths(&paths) };
    run.map_err(|error| format!("{error:#}"))?.save(&place.path().join("run")).unwrap();
    Ok(Run::open(&place.path().join("run")).unwrap())
}

#[track_caller]
pub fn run(files: &[(&str, &str)]) -> Run {
    paths(files, &[]).unwrap_or_else(|error| panic!("{files:?}: {error}"))
}

#[track_caller]
pub fn assert_refused(files: &[(&str, &str)], words: &str) {
    let Err(error) = paths(files, &[]) else { panic!("{files:?} was imported") };
    assert!(error.contains(words), "{files:?}: {error}");
}

/// Each cell's name, slowdown and status.
pub fn slowdowns(run: &Run) -> Vec<String> {
    columns(run, View::Cells, &["runtime", "slowdown", "status"])
}

pub fn interval(run: &Run, cell: &str) -> Option<(f64, f64)> {
    analyse(run)
        .cells()
        .iter()
        .find(|it| it.cell.id == cell)
        .unwrap()
        .slowdown
        .unwrap()
        .interval
        .map(|(low, high)| (low.0, high.0))
}

/// The table of tests with its notes, as one line.
pub fn text(run: &Run) -> String {
    analyse(run).table(View::Tests, false).render(Format::Text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What hyperfine 1 exports for commands with these times.
pub fn hyperfine(commands: &[(&str, &[f64])]) -> String {
    let result = |&(command, times): &(&str, &[f64])| {
        let exit_codes = vec![0; times.len()];
        serde_json::json!({"command": command, "times": times, "exit_codes": exit_codes})
    };
    serde_json::json!({"results": commands.iter().map(result).collect::<Vec<_>>()}).to_string()
}
