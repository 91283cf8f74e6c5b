//! `bench --fail-over`. Limits and changes are so far apart that no machine's noise decides.

use serde_json::Value;

use crate::common::{Place, Ran};
use crate::small_modules::{printing, with_work};

/// A module whose export `f` takes this many steps, and returns `result`.
fn working(steps: u32, result: u32) -> String {
    with_work(&format!(r#"(func (export "f") (result i32) (call $work (i32.const {steps})) (i32.const {result}))"#))
}

fn gate(place: &Place, more: &str) -> Ran {
    std::fs::remove_dir_all(place.path("run")).ok();
    place.run(&format!("bench --runtime wasmtime --out run {more}"))
}

fn first_line(ran: &Ran) -> &str {
    ran.out.lines().next().unwrap()
}

#[test]
fn the_verdict_comes_first_with_the_change_in_instructions_and_compare_agrees() {
    let place = Place::new();
    place.write("base.wat", working(2000, 1));
    place.write("head.wat", working(60_000, 1));
    // The labels say which is the base, whatever their order.
    let tripped =
        gate(&place, "--wasm head/m=head.wat --wasm base/m=base.wat --invoke f --fail-over 100% --budget 600").exits(1);
    let sentence = first_line(&tripped);
    assert!(sentence.starts_with("The gate at +100.0% tripped: wasmtime"), "{sentence}");
    assert!(
        sentence.contains("on head/m is slower") && sentence.contains("against base/m, with ×30 instructions"),
        "{sentence}"
    );
    assert!(tripped.out.contains("(lower is better): head against base, on head, 1 test"), "{}", tripped.out);
    assert!(place.first_answer("gate-tripped").contains("<p>The gate at +100.0% tripped.</p>"));
    let again = "compare run --base-variant base --head-variant head --fail-over 100% --format json";
    place.run(again).exits(1).says(sentence);

    let passed =
        gate(&place, "--wasm a=head.wat --wasm b=base.wat --invoke f --fail-over 5% --budget 600 --format csv");
    assert_eq!(passed.exits(0).says("The gate at +5.0% passed").row("variant=b")["gate_state"], "passed");
    assert!(place.first_answer("gate-passed").contains("<p>The gate at +5.0% passed.</p>"));
    // A part of the run is not what the gate judged.
    place.run("report run --variant b --out part.html").exits(0);
    assert!(!place.read("part.html").contains("The gate at"));
    let same_bytes = gate(&place, "--wasm a=base.wat --wasm b=base.wat --invoke f --fail-over 1%").exits(0);
    assert!(first_line(&same_bytes).contains("passed"));
}

#[test]
fn other_results_trip_the_gate_unless_they_are_allowed() {
    let place = Place::new();
    place.write("old.wat", working(40_000, 1));
    place.write("new.wat", working(2000, 2));
    let exports = "--wasm old.wat --wasm new.wat --invoke f --fail-over 5% --budget 600";
    gate(&place, exports).exits(1).says("on new newly fails f");
    gate(&place, &format!("{exports} --allow-different-results")).exits(0).says("the work of f is unchecked");
    assert!(!place.read("run/manifest.json").contains("no-verify"));

    place.write("old.wat", printing("42"));
    place.write("new.wat", printing("41"));
    gate(&place, "--wasm old.wat --wasm new.wat --fail-over 5% --rounds 2").exits(1).says("answers differently");
}

#[test]
fn a_gate_that_cannot_tell_stops_within_its_budget_and_fails_unless_that_is_allowed() {
    let place = Place::new();
    // These commands do next to no work, so no number of rounds gives them a slowdown.
    place.write("old.wat", printing("42"));
    place.write("new.wat", printing("42").replace("(data", "(func) (data"));
    let commands = "--wasm old.wat --wasm new.wat --fail-over 5% --rounds 1000 --budget 1";
    gate(&place, commands).exits(1).says("is undecided").says("for at most 1s").says("new against old, 1 test");
    assert!(place.first_answer("gate-undecided").contains("<p>The gate at +5.0% is undecided.</p>"));
    let manifest: Value = serde_json::from_str(&place.read("run/manifest.json")).unwrap();
    assert!(manifest["plan"]["rounds"].as_u64().unwrap() < 1000 && manifest["finished"] == true);
    gate(&place, &format!("{commands} --allow-undecided")).exits(0).says("is undecided");
}

#[test]
fn two_modes_of_one_runtime_are_the_builds_if_there_is_one_module() {
    let place = Place::new();
    place.write("m.wat", working(20_000, 1));
    let modes = "--runtime wasmtime:cranelift --runtime wasmtime:pulley --wasm m.wat --invoke f";
    place.run(&format!("bench {modes} --fail-over 20% --budget 600")).exits(1).says("(pulley) is slower");
}

#[test]
fn a_gate_in_which_neither_side_runs_says_why() {
    let place = Place::new();
    place.write("m.wat", working(1, 1));
    place.write("not-executable", "");
    let builds = "--runtime wasmtime@base=./not-executable --runtime wasmtime@head=./not-executable";
    let ran = place.run(&format!("bench {builds} --wasm m.wat --invoke f --fail-over 5%"));
    ran.exits(1).says("nothing to compare").says("Permission denied");
}
