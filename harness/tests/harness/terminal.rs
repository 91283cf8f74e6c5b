//! Tables for a terminal, and their order.

use std::path::Path;

use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Format, View};

use crate::gate_notes::fail_natively;
use crate::simulation::Simulation;
use crate::{analyse, pick, records};

#[test]
fn every_view_fits_80_columns_and_loses_no_figure() {
    use View::*;
    let study = analyse(&Run::open(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../data/results/study"))).unwrap());
    for view in [Cells, Families, Costs, Warmup, Versions, Baseline, Best, Ranking, Features, Failures, History] {
        let table = study.table(view, true);
        let text = table.render(Format::Text);
        assert_eq!(text.lines().find(|line| line.chars().count() > 80), None, "{view:?}");
        let markdown = table.render(Format::Markdown);
        let entries = markdown.lines().filter(|line| line.starts_with('|')).flat_map(|line| line.split(" | "));
        for figure in entries.filter(|entry| entry.contains(['.', '%']) && !entry.contains(char::is_alphabetic)) {
            assert!(text.contains(figure.trim_matches(['|', ' ']).replace('\\', "").as_str()), "{view:?}: {figure}");
        }
    }
}

#[test]
fn the_table_comes_last_and_the_refusal_of_a_feature_stays_in_the_view_of_failures() {
    let run = Run::open(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../data/results/study"))).unwrap();
    let text = |view| analyse(&run).table(view, false).render(Format::Text);
    let cells = text(View::Cells);
    assert!(cells.lines().last().unwrap().starts_with("native (control"), "{cells}");
    assert!(cells.contains("\nA slowdown of 2 means twice the time of native.\n") && cells.contains("--view failures"));
    let refusal = "unsupported opcode";
    assert!(cells.matches("\nunsupported: ").count() <= 3 && !cells.contains(refusal), "{cells}");
    assert!(text(View::Failures).contains(refusal));
    // A module that should have worked is news, so its error is shown at once.
    assert!(cells.contains("\nfailed: wamr 2.1.0") && cells.matches("exit status").count() == 1, "{cells}");
}

#[test]
fn a_long_reason_is_cut_so_that_each_test_keeps_its_own_cause() {
    let mut run = Simulation { short_tests: 3, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    let filler = "and so on ".repeat(100);
    fail_natively(&mut run, "t0", &format!("no work {filler}so give it some"));
    fail_natively(&mut run, "t1", &format!("it drifts {filler}so reset it"));
    let text = analyse(&run).table(View::Cells, false).render(Format::Text).replace("\n  ", " ");
    assert!(text.contains("so give it some; no result for 1 test (t1), since native failed: it drifts"), "{text}");
    assert!(!text.contains(&filler[..300]), "{text}");
}

#[test]
fn rows_sort_by_any_column_with_the_empty_ones_last() {
    let mut run = Simulation::of(&[("a 10 v", 10.0), ("B 9 v", 9.0), ("c 2 v", 2.0), ("d 1 v", 1.0)]).run(1);
    crate::lose(&mut run, "d 1 v", |_| true);
    let table = analyse(&run).table(View::Cells, false);
    let order = |column| pick(&table.clone().sorted(column, Format::Csv).unwrap(), &["runtime"]).concat();
    assert_eq!(["runtime", "Slowdown", "-slowdown", "version"].map(order), ["aBcd", "cBad", "aBcd", "dcBa"]);

    let for_people = table.clone().sorted("-low", Format::Text).unwrap();
    assert!(for_people.render(Format::Markdown).lines().nth(4).unwrap().starts_with("| a 10 "));
    assert_eq!(records(&for_people)[0]["runtime"], "a");
    assert!(table.sorted("slowdwn", Format::Text).unwrap_err().to_string().contains("did you mean `slowdown`"));
}

#[test]
fn a_name_wraps_between_its_words_and_never_inside_one() {
    let name = "the_rather_long_name_of_a_function(1000000)";
    let row = [name, "some words that may be wrapped anywhere", "and a last column"].map(String::from);
    let text = wasmgauge_harness::Table::of_text("", ["test", "words", "more"], [row]).render(Format::Text);
    assert!(text.contains(name) && text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn a_large_change_is_a_factor() {
    let changes = [1.0 / 3500.0, 0.5, 1.042, 25.0].map(|ratio| wasmgauge_harness::Ratio(ratio).as_change());
    assert_eq!(changes, ["÷3,500", "-50.0%", "+4.2%", "×25"]);
}

#[test]
fn a_run_without_native_never_speaks_of_it_as_its_reference() {
    let mut run = Simulation::of(&[("a 1 old", 2.0), ("a 1 new", 3.0)]).run(1);
    run.manifest.cells.retain(|cell| cell.is_runtime());
    run.manifest.suite.name = "old".into();
    let text = |run: &Run| analyse(run).table(View::Cells, false).render(Format::Text);
    assert!(text(&run).contains("(the fastest build = 1, lower is better): old and new, 8 tests"), "{}", text(&run));
    run.blocks.clear();
    assert!(!text(&run).contains("native"), "{}", text(&run));
}

#[test]
fn words_keep_their_spaces_and_signs() {
    let table = wasmgauge_harness::Table::of_text("", ["name"], [["c++ 14 a / b ≈†".to_owned()]]);
    assert!(table.render(Format::Text).ends_with("\nc++ 14 a / b ≈†\n"));
}
