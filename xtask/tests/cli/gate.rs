//! A gate on heads that are faster because they do other work. The limit is so high that no time can trip it.

use crate::common::{Place, Ran, in_repository};
use crate::small_modules::{printing, with_work};

const GATE: &str = "--fail-over 10000% --allow-undecided --format json";

/// A module with these exports, each of which does some work and returns its number.
fn returning(exports: &[(&str, u32)]) -> String {
    let export = |(name, result): &(&str, u32)| {
        format!(r#"(func (export "{name}") (result i32) (call $work (i32.const 2000)) (i32.const {result}))"#)
    };
    with_work(&exports.iter().map(export).collect::<String>())
}

fn measure_as(place: &Place, folder: &str, more: &str) {
    place.bench(more).exits(0);
    std::fs::rename(place.path("run"), place.path(folder)).unwrap();
}

fn within(place: &Place, base: &str, head: &str) -> Ran {
    place.run(&format!("compare run --base-variant {base} --head-variant {head} {GATE}"))
}

#[test]
fn a_head_with_another_result_trips_the_gate_whichever_is_named_first() {
    let place = Place::new();
    place.write("base.wat", returning(&[("f", 1), ("g", 2)]));
    place.write("head.wat", returning(&[("f", 1), ("g", 3)]));
    place.bench("--wasm base.wat --wasm head.wat --invoke f --invoke g").exits(0);
    within(&place, "base", "head").exits(1).says("newly fails g");
    place.bench("--wasm head.wat --wasm base.wat --invoke f --invoke g").exits(0);
    within(&place, "base", "head").exits(1).says("answers differently in g");
    place.bench("--wasm head.wat --wasm base.wat --invoke f --invoke g --no-verify").exits(0);
    within(&place, "base", "head").exits(0).says("the work of f and g is unchecked");
}

#[test]
fn between_two_runs_of_exports_other_results_names_and_inputs_never_pass() {
    let place = Place::new();
    let gate = |new: &str| place.run(&format!("compare old {new} {GATE}"));
    place.write("base.wat", returning(&[("f", 1), ("g", 2)]));
    place.write("wrong.wat", returning(&[("f", 1), ("g", 3)]));
    place.write("renamed.wat", returning(&[("f", 1), ("h", 2)]));
    measure_as(&place, "old", "--wasm base.wat --invoke f --invoke g");
    measure_as(&place, "twin", "--wasm base.wat --invoke f --invoke g");
    measure_as(&place, "wrong", "--wasm wrong.wat --invoke f --invoke g");
    measure_as(&place, "renamed", "--wasm renamed.wat --invoke f --invoke h");
    assert!(!gate("twin").exits(0).out.contains("unchecked"));
    gate("wrong").exits(1).says("answers differently in g");
    gate("wrong --allow-different-results").exits(0).says("the output of g differs");
    gate("renamed").exits(1).says("no longer has g");

    let reading = r#"(func (export "malloc") (param i32) (result i32) (i32.const 1024))
        (func (export "f") (param i32 i32) (call $work (local.get 1)))"#;
    place.write("reading.wat", with_work(reading));
    for (folder, bytes) in [("large", 9000), ("small", 900)] {
        place.write("input", "x".repeat(bytes));
        measure_as(&place, folder, "--wasm reading.wat --invoke 'f(@input)'");
    }
    place.run(&format!("compare large small {GATE}")).exits(2).says("other files, arguments or variables to f(@input)");
    place.run(&format!("compare large large {GATE}")).exits(0).says("the work of f(@input) is unchecked");
}

#[test]
fn between_two_runs_of_a_command_other_output_and_arguments_never_pass() {
    let place = Place::new();
    place.write("right.wat", printing("42"));
    place.write("wrong.wat", printing("41"));
    measure_as(&place, "old", "--wasm right.wat");
    measure_as(&place, "wrong", "--wasm wrong.wat");
    place.write("silent.wat", printing(""));
    measure_as(&place, "silent", "--wasm silent.wat");
    place.run(&format!("compare old silent {GATE}")).exits(1).says("answers differently in silent");
    measure_as(&place, "quick", "--wasm right.wat -- --quick");
    place.run(&format!("compare old wrong {GATE}")).exits(1).says("answers differently in wrong");
    place.run(&format!("compare old quick {GATE}")).exits(2).says("other files, arguments or variables");
}

#[test]
fn a_version_of_a_suite_that_changes_loses_or_breaks_a_test_trips_the_gate_whichever_is_named_first() {
    let place = Place::new();
    let test = |steps: &str| {
        format!(
            "#include <stdio.h>\nstatic unsigned calls;\nint main(void) {{ volatile unsigned x = 1; calls++;\n\
             for (unsigned i = 0; i < {steps}; i++) x = x * 3 + 1;\nprintf(\"%u\\n\", x ? ANSWER : 0u); return 0; }}\n"
        )
    };
    let sound = test("20000").replace("ANSWER", "1u");
    for name in ["same", "changed", "renamed", "drifting"] {
        place.write(&format!("base/{name}.c"), &sound);
    }
    place.write("head/same.c", &sound);
    place.write("head/changed.c", test("20000").replace("ANSWER", "2u"));
    place.write("head/new_name.c", &sound);
    place.write("head/drifting.c", test("20000 + 500 * calls").replace("ANSWER", "1u"));
    for version in ["base", "head"] {
        place.write(&format!("{version}/suite.toml"), "name = \"s\"\ntests = [\"*.c\"]\n");
    }
    for order in ["--suite base --suite head", "--suite head --suite base"] {
        place.bench(&format!("{order} --variant lime1")).exits(0);
        let causes = "newly fails drifting, and no longer has renamed, and answers differently in changed";
        within(&place, "base", "head").exits(1).says(causes);
        let on =
            |tests: &str| place.run(&format!("compare run --base-variant base --head-variant head {GATE} {tests}"));
        on("--test same").exits(0);
        on("--test '*ame*'").exits(1).says("no longer has renamed");
    }
}

#[test]
fn a_guest_that_has_lost_a_test_trips_the_gate_though_it_is_named_first() {
    let place = Place::new();
    let guest = std::fs::read_to_string(in_repository("examples/guest.c")).unwrap();
    place.compile("base", &guest);
    place.compile("head", &guest.replace("test many", "test lots"));
    place.bench("--method lockstep --wasm head.wasm --wasm base.wasm").exits(0);
    within(&place, "base", "head").exits(1).says("no longer has many");
}

#[test]
fn a_native_build_of_the_head_does_not_make_its_result_the_right_one() {
    let place = Place::new();
    place.write("base.wat", printing("42"));
    place.write("head.wat", printing("41"));
    place.script("native", "printf 41");
    place.bench("--wasm base.wat --wasm head.wat --native ./native").exits(0);
    within(&place, "base", "head").exits(1).says("answers differently in base");
}
