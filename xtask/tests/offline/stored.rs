//! The verbs that only read and write run folders.

use crate::common::{Place, in_repository, number};

#[test]
fn import_gives_the_geometric_mean_and_a_finished_run() {
    let place = Place::new();
    place.write("theirs/native.csv", "parse;100\nhash;400\n");
    place.write("theirs/quick.csv", "parse;200\nhash;3200\n");
    let imported = place.run("import theirs --out run --cache-dir cache --format csv").exits(0);
    assert_eq!(number(&imported.row("runtime=quick status=ok core="), "slowdown"), 4.0);
    assert_eq!(place.run("table run --format csv").exits(0).out, imported.out);
    place.run("import theirs --out run --cache-dir cache").exits(2).says("already holds a run");

    let samples = place.read("run/samples.csv");
    place.write("run/samples.csv", samples.replace("3200", "320"));
    place.run("table run").exits(2).says("samples.csv");
}

#[test]
fn the_latest_run_is_one_of_this_folder_and_never_another_projects() {
    let (place, other) = (Place::new(), Place::new());
    for (place, name) in [(&place, "mine"), (&other, "theirs")] {
        place.write("sheets/native.csv", "parse;100\n");
        place.write(&format!("sheets/{name}.csv"), "parse;200\n");
    }
    let cache = format!("--cache-dir {}", place.path("cache").display());
    place.run(&format!("import sheets --out run {cache}")).exits(0);
    other.run(&format!("table {cache}")).exits(2).says("no run yet");
    other.run(&format!("import sheets --out run {cache}")).exits(0);
    place.run(&format!("table --format csv {cache}")).exits(0).row("runtime=mine");
}

#[test]
fn an_undecided_gate_fails_and_with_require_verdict_so_does_one_that_did_not_see_everything() {
    let (place, study) = (Place::new(), in_repository("data/results/study"));
    let gate = |more: &str| place.run(&format!("compare {study} --variant lime1 {more}"));
    let gain = "--base wasmtime@34 --head wasmtime@46 --fail-over 5% --test 'generichash*'";
    gate(&format!("{gain} --require-verdict")).exits(0).says("passed");

    let unsure = format!("compare {study} {study} --runtime wazero --year 2026 --variant lime1 --fail-over 0%");
    assert!(!place.run(&unsure).exits(1).says("undecided").out.contains("passed"));
    place.run(&format!("{unsure} --allow-undecided")).exits(0).says("undecided");

    let fewer = format!("compare {study} {} --runtime wasmtime --fail-over 900%", in_repository("data/results/quick"));
    place.run(&fewer).exits(0).says("did not select");
    place.run(&format!("{fewer} --require-verdict")).exits(1);
    gate("--base wasmtime@34 --head wasmtime@46 --require-verdict").exits(2).says("--fail-over");
}

#[test]
fn a_run_of_format_1_says_nothing_of_its_core() {
    let ran =
        Place::new().run(&format!("table {} --format csv", in_repository("harness/tests/fixtures/format-1"))).exits(0);
    assert!(ran.rows().len() == 10 && ran.rows().iter().all(|row| row["core"].is_empty()));
}
