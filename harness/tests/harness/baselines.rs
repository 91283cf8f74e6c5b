//! Runs of a JavaScript benchmark, in which each release is divided by its own first variant.

use wasmgauge_harness::compare::{self, Gate};
use wasmgauge_harness::run::Run;
use wasmgauge_harness::{Format, View, report};

use crate::gate_notes::GATE;
use crate::simulation::Simulation;
use crate::{analyse, columns, lose, samples_of};

/// Cells with their times in milliseconds, on four sizes of one test.
fn benchmark(cells: &[(&str, f64)]) -> Run {
    let mut run = Simulation { noise: 0.01, short_tests: 4, ..Simulation::of(cells) }.run(1);
    run.manifest.cells.remove(0);
    lose(&mut run, "native", |_| true);
    run.manifest.suite.is_javascript = true;
    for (test, size) in run.manifest.tests.iter_mut().zip([16, 1000, 2048, 1 << 20]) {
        (test.family, test.size) = ("hash".into(), Some(size));
    }
    run
}

/// Multiplies the times of `cell` in each test.
fn scale(run: &mut Run, cell: &str, factors: [f64; 4]) {
    samples_of(run, cell).for_each(|(_, test, it)| it.total.0 *= factors[test[1..].parse::<usize>().unwrap()]);
}

fn rounded(rows: Vec<String>) -> Vec<String> {
    rows.iter().map(|row| row.parse().map_or(row.clone(), |it: f64| format!("{it:.1}"))).collect()
}

#[test]
fn each_release_has_its_own_baseline_and_the_next_variant_where_that_failed() {
    let mut run = benchmark(&[("a 1 js", 4.0), ("a 1 wasm", 2.0), ("b 1 js", 1.0), ("b 1 wasm", 3.0)]);
    assert_eq!(rounded(columns(&run, View::Cells, &["slowdown"])), ["1.0", "0.5", "1.0", "3.0"]);
    assert_eq!(columns(&run, View::Ranking, &["rank"]), ["", ""]);

    lose(&mut run, "b 1 js", |_| true);
    assert_eq!(rounded(columns(&run, View::Cells, &["slowdown"])), ["1.0", "0.5", "", "1.0"]);
    assert_eq!(columns(&run, View::Cells, &["baseline"]), ["js", "js", "wasm", "wasm"]);
    assert!(
        analyse(&run).table(View::Cells, false).render(Format::Markdown).contains("the next that has: wasm on b 1")
    );
}

#[test]
fn two_releases_are_compared_by_their_times_and_not_by_their_slowdowns() {
    let analysis = analyse(&benchmark(&[("a 1 js", 4.0), ("a 1 wasm", 2.0), ("a 2 js", 8.0), ("a 2 wasm", 4.0)]));
    let comparison = compare::within(&analysis, &"a@1".parse().unwrap(), &"a@2".parse().unwrap(), GATE).unwrap();
    assert_eq!(rounded(crate::pick(&comparison.cells(), &["change"])), ["2.0", "2.0"]);
    assert_eq!(crate::pick(&comparison.cells(), &["after"]), ["", ""]);
    assert_eq!(crate::pick(&comparison.cells(), &["basis"]), ["time", "time"]);
    assert_eq!(comparison.gate(), Some(Gate::Tripped));
}

#[test]
fn a_size_that_the_baseline_fails_is_left_out_of_who_wins() {
    let mut run = benchmark(&[("a 1 js", 2.0), ("a 1 wasm", 1.0)]);
    lose(&mut run, "a 1 js", |block| block.test == "t3");
    let page = report::html(&analyse(&run), false).unwrap();
    assert!(page.contains("is faster at every size (leaving out 1 MiB, where one of the two has no figure)"));
}

#[test]
fn parts_merge_only_with_the_same_variants_and_results() {
    let part = |cells: &[&str], result: &str| {
        let mut run = benchmark(&cells.iter().map(|&cell| (cell, 1.0)).collect::<Vec<_>>());
        run.manifest.answers.insert("js".into(), [("t0".into(), Some(result.into()))].into());
        (cells[0].to_owned(), run)
    };
    let merged =
        |other| wasmgauge_harness::merge::runs(vec![part(&["a 1 js", "a 1 wasm"], "1"), other], Default::default());
    let refusal = |other| merged(other).unwrap_err().to_string();
    assert_eq!(columns(&merged(part(&["b 1 js", "b 1 wasm"], "1")).unwrap(), View::Cells, &["status"]), ["ok"; 4]);
    assert!(refusal(part(&["b 1 wasm", "b 1 js"], "1")).contains("the same variants in the same order"));
    assert!(refusal(part(&["b 1 js", "b 1 wasm"], "2")).contains("js gives different results for t0"));
}

#[test]
fn a_variant_wins_from_the_size_after_which_it_never_fails_to() {
    for (factors, words, wins_from) in [
        ([2.0, 1.0, 0.8, 0.5], "is faster from 2 KiB on", "2048"),
        ([0.5, 2.0, 0.8, 0.5], "is faster from 2 KiB on", "2048"),
        ([0.5, 0.5, 0.5, 0.5], "is faster at every size", "16"),
        ([0.5, 0.5, 2.0, 2.0], "is surely faster only at 16 B and 1,000 B", ""),
        ([2.0, 2.0, 2.0, 2.0], "is slower at every size", ""),
        ([2.0, 1.0, 2.0, 2.0], "is surely faster at no size", ""),
    ] {
        let mut run = benchmark(&[("a 1 js", 1.0), ("a 1 wasm", 1.0)]);
        scale(&mut run, "a 1 wasm", factors);
        assert_eq!(columns(&run, View::Tests, &["wins_from"])[..2], ["", wins_from], "{factors:?}");
        let page = report::html(&analyse(&run), false).unwrap();
        assert!(page.contains(&format!("wasm against js in hash: with a 1 it {words}.")), "{factors:?}");
    }
}

#[test]
fn throughput_is_the_size_over_the_time_and_each_family_has_a_chart() {
    let mut run = benchmark(&[("a 1 js", 2.0), ("a 1 wasm", 1.0)]);
    run.manifest.tests[0].unit = Some("rows".into());
    let figure = |column: &str, row: usize| columns(&run, View::Tests, &[column])[row].parse::<f64>().ok();
    assert!(
        (figure("items_per_second", 0).unwrap() / 8000.0 - 1.0).abs() < 0.01 && figure("bytes_per_second", 0).is_none()
    );
    assert!((figure("bytes_per_second", 3).unwrap() / 1e6 - 1.0).abs() < 0.01);
    let charts: Vec<String> = report::charts(&analyse(&run)).unwrap().into_iter().map(|chart| chart.name).collect();
    assert_eq!(charts, ["sizes-1-hash-wasm", "features"]);
}
