use wasmgauge_harness::{Format, View, report};

use crate::simulation::Simulation;
use crate::{analyse, columns};

#[test]
fn ranks_show_ties_and_take_the_newest_release() {
    let run = Simulation::of(&[
        ("a 2025 v", 1.1),
        ("a 2026 v", 2.0),
        ("b 2026 v", 2.0),
        ("c 2026 v", 1.5),
        ("d 2026 v", 3.0),
    ])
    .run(1);
    let mut ranks = columns(&run, View::Ranking, &["runtime", "version", "rank", "last_rank"]);
    ranks.sort();
    assert_eq!(ranks, ["a 2026 2 3", "b 2026 2 3", "c 2026 1 1", "d 2026 4 4"]);
}

#[test]
fn a_best_build_is_named_only_beyond_noise_and_never_a_partial_one() {
    let mut run = Simulation::of(&[
        ("a 1 x", 2.0),
        ("a 1 y", 1.5),
        ("b 1 x", 2.0),
        ("b 1 y", 2.0),
        ("c 1 x", 2.0),
        ("c 1 y", 1.0),
    ])
    .run(2);
    crate::lose(&mut run, "c 1 y", |block| block.test == "t0");
    assert_eq!(columns(&run, View::Best, &["runtime", "variant", "builds"]), ["a y y", "b  x, y", "c x x"]);
}

#[test]
fn picking_the_best_of_equal_builds_does_not_flatter() {
    let simulation =
        Simulation { noise: 1.0, ..Simulation::of(&[("a 1 w", 2.0), ("a 1 x", 2.0), ("a 1 y", 2.0), ("a 1 z", 2.0)]) };
    let figures = |run: &_, view| {
        columns(run, view, &["slowdown"]).iter().map(|text| text.parse().unwrap()).collect::<Vec<f64>>()
    };
    // How far the best build's figure, and the lowest of the four, lie below their mean.
    let (mut best, mut lowest) = (0.0, 0.0);
    for run in (0..300).map(|seed| simulation.run(seed)) {
        let cells = figures(&run, View::Cells);
        let mean = cells.iter().sum::<f64>() / 4.0;
        best += (mean - figures(&run, View::Best)[0]) / 300.0;
        lowest += (mean - cells[0]) / 300.0;
    }
    assert!(lowest > 0.008 && best.abs() < lowest / 5.0, "{best} {lowest}");
}

#[test]
fn history_orders_versions_by_number_and_marks_only_real_steps() {
    let run = Simulation::of(&[("a 10.0 v", 2.0), ("a 9.0 v", 2.0), ("a 11.0 v", 1.8), ("a 12.0 v", 1.8)]).run(1);
    assert_eq!(columns(&run, View::History, &["version", "step"]), ["9.0 ", "10.0 same", "11.0 faster", "12.0 same"]);
}

#[test]
fn findings_are_worded_by_the_statistics() {
    let run = Simulation::of(&[
        ("a 2025 v", 3.0),
        ("a 2026 v", 2.0),
        ("a 2026 wide", 1.4),
        ("b 2025 v", 2.5),
        ("b 2026 v", 2.5),
    ])
    .run(1);
    let page = report::html(&analyse(&run), false).unwrap();
    for words in [
        "a 2026 is the fastest",
        "a got faster from 2025 to 2026",
        "b shows no change",
        "The build wide, against v: faster on a 2026",
    ] {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn users_text_stays_text_in_every_format() {
    let mut run = Simulation::of(&[("=1+1|<script>x 2025 v", 2.0), ("=1+1|<script>x 2026 v", 2.0)]).run(1);
    run.manifest.suite.name = "<script>x".into();
    let analysis = analyse(&run);
    let table = analysis.table(View::Cells, false);
    assert!(table.render(Format::Csv).contains("\n'=1+1|<script>x,"));
    assert!(table.render(Format::Markdown).contains(r"| =1+1\|&lt;script&gt;x 2025 |"));
    let charts = report::charts(&analysis).unwrap();
    assert_eq!(charts.iter().map(|chart| &*chart.name).collect::<Vec<_>>(), ["ranking", "trend--1-1--script-x"]);
    for text in charts.into_iter().map(|chart| chart.svg).chain([report::html(&analysis, true).unwrap()]) {
        assert!(text.contains("&lt;script&gt;x") && !text.contains("<script>x"));
    }
}
