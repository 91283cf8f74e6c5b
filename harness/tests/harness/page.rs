//! The page claims no more than its tables, and has the sections that its run can fill.

use fastrand::Rng;
use wasmgauge_harness::compare::{self, Options};
use wasmgauge_harness::run::{Method, Run};
use wasmgauge_harness::{View, report};

use crate::simulation::Simulation;
use crate::{analyse, records};

fn page(run: &Run) -> String {
    report::html(&analyse(run), false).unwrap()
}

/// What stands between each `start` and the next `end`.
fn parts<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

fn answers(page: &str) -> String {
    parts(page, "<div class=\"answer\">", "</div>").concat()
}

/// Four runtimes of three releases and three builds, all within a few percent, so that ties and wins both occur.
fn close_race(seed: u64) -> Run {
    let mut rng = Rng::with_seed(seed);
    let mut cells = Vec::new();
    for runtime in ["a", "b", "c", "d"] {
        for (year, variant) in (2024..=2026).flat_map(|year| [(year, "x"), (year, "y"), (year, "z")]) {
            cells.push((format!("{runtime} {year} {variant}"), 2.0 + 0.25 * rng.f64()));
        }
    }
    rng.shuffle(&mut cells);
    Simulation { cells, short_tests: 3, rounds: rng.u32(1..7), noise: 0.6 * rng.f64(), ..Simulation::of(&[]) }.run(seed)
}

#[test]
fn no_sentence_names_a_winner_or_a_step_that_the_tables_call_a_tie() {
    let (mut winners, mut ties, mut steps, mut effects) = (0, 0, 0, 0);
    for seed in 0..40 {
        let analysis = analyse(&close_race(seed));
        let html = report::html(&analysis, false).unwrap();
        let (said, table) = (answers(&html), |view| records(&analysis.table(view, false)));

        let ranking = table(View::Ranking);
        for row in &ranking {
            let is_named = said.contains(&format!("{} 2026 is the fastest", row["runtime"]));
            assert_eq!(is_named, row["last_rank"] == "1" && !row["low"].is_empty(), "{seed}: {said}");
            winners += usize::from(is_named);
        }
        ties += usize::from(said.contains("too close to call"));

        let trends = parts(&html, "data-id=\"trends\"", "</table>")[0];
        for runtime in ["a", "b", "c", "d"] {
            let row = parts(trends, &format!("<tr data-runtime=\"{runtime}\">"), "</tr>")[0];
            for verdict in ["faster", "slower"] {
                assert_eq!(said.contains(&format!("<p>{runtime} got {verdict}")), row.contains(verdict), "{seed}");
            }
            let sentence = parts(&said, "<p>", "</p>")
                .into_iter()
                .find(|it| it.contains("largest step") && it.split(' ').take(5).any(|word| word == runtime));
            if let Some(sentence) = sentence {
                let named = [runtime, parts(sentence, "came with ", " ")[0], parts(sentence, "on the build ", ".")[0]];
                let rows = table(View::History);
                let row = rows.iter().find(|row| ["runtime", "version", "variant"].map(|it| &*row[it]) == named);
                assert!(["faster", "slower"].contains(&&*row.unwrap()["step"]), "{seed}: {sentence}");
                steps += 1;
            }
        }

        for row in table(View::Features).iter().filter(|row| !row["verdict"].is_empty()) {
            let sentence =
                parts(&said, &format!("The build {}, against {}:", row["variant"], row["against"]), "</p>")[0];
            let clause = sentence.split("; ").find(|it| it.contains(&format!(" {} 2026", row["runtime"]))).unwrap();
            assert!(clause.trim().starts_with(&row["verdict"].replace("same", "no change")), "{seed}: {sentence}");
            let tied = &ranking.iter().find(|it| it["runtime"] == row["runtime"]).unwrap()["builds"];
            let is_tie = tied.contains(&row["variant"]) && tied.contains(&row["against"]);
            assert!(!is_tie || ["same", "unsure"].contains(&&*row["verdict"]), "{seed}: {sentence}");
            effects += 1;
        }
    }
    assert!(winners > 5 && ties > 5 && steps > 20 && effects > 100, "{winners} {ties} {steps} {effects}");
}

#[test]
fn a_step_between_builds_that_are_not_the_makers_is_not_drawn_or_told_as_real() {
    let mut run = Simulation::of(&[("a 2025 v", 3.0), ("a 2026 v", 2.0)]).run(1);
    let chart =
        |run: &Run| report::history_chart(&analyse(run), wasmgauge_harness::Measure::Time).unwrap().unwrap().svg;
    assert!(chart(&run).contains("class=\"strong\"") && answers(&page(&run)).contains("a got faster"));
    run.manifest.cells[2].origin.third_party = true;
    assert!(!chart(&run).contains("class=\"strong\"") && chart(&run).contains("stroke-dasharray"));
    assert!(!answers(&page(&run)).contains("got faster") && page(&run).contains("faster†"));
}

#[test]
fn the_questions_follow_the_kind_of_run() {
    let questions = |run: &Run| parts(&page(run), "<section id=\"", "\"").join(" ");
    let study = Simulation::of(&[("a 2025 v", 3.0), ("a 2026 v", 2.0), ("a 2026 w", 1.5), ("b 2026 v", 2.5)]);
    assert_eq!(questions(&study.run(1)), "which explore faster where builds method");
    let history = Simulation::of(&[("a 1.0 v", 3.0), ("a 2.0 v", 2.0), ("a 3.0 v", 2.0)]);
    assert_eq!(questions(&history.run(1)), "faster explore where method");

    let mut import = Simulation { rounds: 1, ..Simulation::of(&[("a", 2.0), ("b", 3.0)]) }.run(1);
    import.manifest.plan.method = Method::Imported;
    assert_eq!(questions(&import), "which explore where method");
    assert!(!page(&import).split("<script").next().unwrap().contains("95%"));
}

#[test]
fn a_chart_stands_alone_and_an_unranked_runtime_does_not_stretch_its_axis() {
    let mut run = Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 2.9), ("c 1 v", 90.0)]).run(1);
    crate::lose(&mut run, "c 1 v", |block| block.test == "t0");
    (run.manifest.suite.name, run.manifest.host.cpu) = ("mine".into(), "Some CPU".into());
    run.manifest.cells[1].origin.third_party = true;
    let svg = report::charts(&analyse(&run)).unwrap().remove(0).svg;
    assert!(["mine, 8 tests", "Some CPU", "† Not the maker", "not ranked"].iter().all(|words| svg.contains(words)));
    assert!(!svg.contains("var(") && !svg.contains("<style"));
    assert_eq!(parts(&svg, "text-anchor=\"middle\">", "<"), ["1", "1.5", "2", "2.5", "3"]);
}

#[test]
fn a_comparisons_page_opens_with_its_gate_and_its_verdicts() {
    let analysis = analyse(&Simulation::of(&[("a 1 x", 2.0), ("a 1 y", 3.0), ("b 1 x", 2.0), ("b 1 y", 2.0)]).run(1));
    let comparison = compare::variants(
        &analysis,
        "x",
        "y",
        Options { margin: 0.02, fail_over: Some(0.05), other_limits: Vec::new(), allow_different_results: false },
    )
    .unwrap();
    let html = report::comparison_html(&comparison).unwrap();
    let said = parts(&html, "<div class=\"answer\">", "</div>")[0];
    assert!(said.trim().starts_with("<p>The gate at +5.0% tripped.</p>\n<p>a 1 on y is slower: +"), "{said}");
    let rows = parts(parts(&html, "data-id=\"gate\"", "</table>")[0], "<tr data-", "</tr>");
    assert!(rows.len() == 2 && rows[0].contains(">tripped<") && rows[1].contains(">passed<"), "{rows:?}");
    assert_eq!(html.matches("class=\"error limit\"").count(), 2, "each bar has the limit");
    assert!(html.contains("A comparison: y against x"));
}

#[test]
fn the_words_fit_the_run() {
    let mut run = Simulation::of(&[("a 1 v", 2.0), ("a 1 w", 1.5), ("b 1 v", 2.9)]).run(1);
    assert!(page(&run).contains("Slowdown by best build") && !page(&run).contains("newest releases"));
    run.manifest
        .tests
        .iter_mut()
        .zip(["zip", "sql"].iter().cycle())
        .for_each(|(test, family)| test.family = family.to_string());
    assert!(parts(&page(&run), "<p class=\"lead\">", "</p>")[0].starts_with("The tests cover zip and sql."));

    // Releases stand in their own order, with their dates.
    let history = Simulation::of(&[("wasmtime 22.0.0 v", 3.0), ("wasmtime 34.0.0 v", 1.5), ("wasmtime 46.0.0 v", 2.0)]);
    let html = page(&history.run(1));
    let cells = parts(&html, "data-id=\"cells\"", "</table>")[0];
    assert_eq!(parts(cells, "<td>202", "<"), ["4-06", "5-06", "6-06"]);
}

#[test]
fn labels_tell_no_age_and_a_figure_on_fewer_tests_says_so() {
    let mut run = Simulation::of(&[("a old v", 3.0), ("a new v", 2.0)]).run(1);
    run.manifest.cells.iter_mut().for_each(|cell| cell.origin.source = "local".into());
    assert!(answers(&page(&run)).contains("a new is the fastest") && !page(&run).contains("getting faster"));

    let mut run = Simulation::of(&[("a 1.0 v", 3.0), ("a 2.0 v", 2.7), ("a 3.0 v", 1.0), ("a 3.0 w", 2.0)]).run(1);
    crate::lose(&mut run, "a 3.0 v", |block| block.test != "t0");
    let said = answers(&page(&run));
    assert!(
        said.contains("faster from 1.0 to 2.0") && !said.contains("with 3.0") && said.contains("only on 1 of 8 tests")
    );

    let mut run = Simulation::of(&[("a 1.0 v", 3.0), ("a 2.0 v", 2.0)]).run(1);
    crate::gate_notes::fail_natively(&mut run, "t0", "does no measurable work");
    assert!(answers(&page(&run)).contains("a got faster"));
}
