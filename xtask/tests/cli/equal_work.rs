//! Exports whose calls do not all do the same work, and what is said of each.

use crate::common::{Place, flags, number};
use crate::small_modules::with_work;

const ON_TWO: &str = "--runtime wasmtime --runtime bun";

/// A module whose export `f` has this body, in which `$calls` is the number of the call.
fn counting_calls(body: &str) -> String {
    with_work(&format!(
        r#"(global $calls (mut i32) (i32.const 0))
        (func (export "f") (result i32) (global.set $calls (i32.add (global.get $calls) (i32.const 1))) {body})"#
    ))
}

#[test]
fn a_result_that_changes_fails_in_every_cell_with_both_values() {
    let place = Place::new();
    let changing_at = |call: u32| {
        counting_calls(&format!(
            "(call $work (i32.const 20000)) (select (i32.const 7) (i32.const -1) (i32.lt_u (global.get $calls) (i32.const {call})))"
        ))
    };
    place.write("soon.wat", changing_at(30));
    let ran = place.bench(&format!("{ON_TWO} --wasm soon.wat --invoke f")).exits(1);
    for runtime in ["wasmtime", "bun"] {
        ran.reason(&format!("runtime={runtime} status=failed"), "it is `7` in call 1, and `-1` in call");
    }
    place.bench("--wasm soon.wat --invoke f --no-verify --strict").exits(0);

    // Counting stops before this call, since all until then are alike. Batches of 100 ms go on past it.
    place.write("late.wat", changing_at(300));
    place
        .bench("--wasm late.wat --invoke f --batch-ms 100")
        .exits(1)
        .reason("status=failed", "`7` in call 1, and `-1`");
}

#[test]
fn growing_work_counts_nowhere_in_any_position_and_at_any_length() {
    let place = Place::new();
    for (first, more) in [(20_000, 30), (30_000_000, 600_000)] {
        let with = |more: u32| {
            let steps = format!("(i32.add (i32.const {first}) (i32.mul (global.get $calls) (i32.const {more})))");
            counting_calls(&format!("(call $work {steps}) (i32.const 7)"))
        };
        place.write("steady.wat", with(0));
        place.write("growing.wat", with(more));
        let ran = place.bench("--wasm steady.wat --wasm growing.wat --invoke f").exits(0);
        ran.row("variant=steady status=ok");
        ran.reason("variant=growing status=failed slowdown=", "its work drifts");
        place.view("failures").row("variant=growing kind=drift");
    }
}

#[test]
fn a_leak_is_named_by_its_growth_and_a_heap_that_levels_off_is_none() {
    let place = Place::new();
    let growing_until = |call: u32| {
        let grow =
            format!("(if (i32.le_u (global.get $calls) (i32.const {call})) (then (drop (memory.grow (i32.const 1)))))");
        counting_calls(&format!("{grow} (call $work (i32.const 30000)) (i32.const 7)"))
    };
    place.write("leaks.wat", growing_until(u32::MAX).replace("1 2000", "1"));
    place.write("levels.wat", growing_until(400));
    let ran = place.bench("--wasm leaks.wat --wasm levels.wat --invoke f").exits(0);
    ran.reason("variant=leaks status=failed", "by about 65,");
    ran.row("variant=levels status=ok");
    place.view("failures").reason("variant=leaks kind=leak", "its memory grows from 0.2 to");
}

#[test]
fn one_export_cannot_change_the_work_of_another() {
    let place = Place::new();
    let text = r#"(global $steps (mut i32) (i32.const 100000))
      (func (export "read") (result i32) (call $work (global.get $steps)) (i32.const 1))
      (func (export "plain") (result i32) (call $work (i32.const 100000)) (i32.const 1))
      (func (export "shrink") (param i32) (result i32) (global.set $steps (i32.const 1000)) (call $work (i32.const 1000)) (i32.const 1))"#;
    place.write("m.wat", with_work(text));
    // In most orders, one of these comes before `read`.
    let more = flags("invoke", &["read", "plain", "'shrink(1)'", "'shrink(2)'", "'shrink(3)'", "'shrink(4)'"]);
    place.run(&format!("bench --runtime wasmtime --wasm m.wat {more} --seed 1 --out run --strict")).exits(0);
    let nanos = |test: &str| number(&place.view("tests").row(&format!("test={test}")), "nanos");
    assert!(nanos("read") > nanos("plain") / 10.0);
}

#[test]
fn a_heavy_first_call_is_shown_and_gated() {
    let place = Place::new();
    let caching = |first: u32, warm: &str| {
        let once = format!("(if (i32.eq (global.get $calls) (i32.const 1)) (then (call $work (i32.const {first}))))");
        counting_calls(&format!("{once} {warm} (i32.const 7)"))
    };
    place.write("old.wat", caching(100_000, "(call $work (i32.const 500))"));
    place.write("new.wat", caching(1_000_000, "(call $work (i32.const 500))"));
    place
        .bench("--wasm old.wat --wasm new.wat --invoke f")
        .exits(0)
        .says("12,006,013 instructions against 6,011 in new");
    let gate = |base, head| {
        place
            .run(&format!("compare run --base-variant {base} --head-variant {head} --fail-over 800% --allow-undecided"))
    };
    gate("old", "new").exits(1).says("The first call of f executes 9.96 times as many");
    gate("new", "old").exits(0);

    place.write("look-up.wat", caching(100_000, ""));
    place.bench("--wasm look-up.wat --invoke f").exits(1).says("no measurable work");
    place.bench("--wasm look-up.wat --setup f --invoke f").exits(0);
}

#[test]
fn constructors_run_and_a_set_ups_result_is_shown_and_passed_on() {
    let place = Place::new();
    let text = r#"(global $base (mut i32) (i32.const 0))
      (func (export "__wasm_call_ctors") (global.set $base (i32.add (global.get $base) (i32.const 40))))
      (func (export "open") (param i32) (result i32) (i32.add (local.get 0) (global.get $base)))
      (func (export "half") (result f32) (f32.const 0.5))"#;
    place.write("m.wat", with_work(text));
    place.bench("--wasm m.wat --invoke 'open(1)'").exits(0).says("open(1) returns 41");
    let more = "--wasm m.wat --setup __wasm_call_ctors --setup 'handle = open(2)' --setup ratio=half";
    let ran = place.bench(&format!("{more} --invoke 'open(handle)'")).exits(0);
    ran.says("open(2) returns 42").says("half returns 0.5").says("open(handle) returns 82");
    place.bench(&format!("{more} --invoke 'open(ratio)'")).exits(2).says("ratio is an f32");
    place.bench(&format!("{more} --invoke 'open(hadnle)'")).exits(2).says("no earlier --setup 'hadnle=NAME(ARGS)'");
}

#[test]
fn floats_that_differ_are_quoted_as_floats() {
    let place = Place::new();
    for (name, value) in [("one", "0.1"), ("other", "0.25")] {
        place.write(&format!("{name}.wat"), format!(r#"(func (export "f") (result f32) (f32.const {value}))"#));
    }
    place.bench("--wasm one.wat --wasm other.wat --invoke f").exits(0).reason("variant=other", "is `0.25`, not `0.1`");
}

#[test]
fn a_hint_reaches_the_runtime_and_makes_another_module() {
    let place = Place::new();
    let text = r#"(func (export "f") (param i32) (local.get 0) HINT (if (then (call $work (i32.const 9)))))"#;
    place.write("plain.wat", with_work(&text.replace("HINT", "")));
    place.write("hinted.wat", with_work(&text.replace("HINT", r#"(@metadata.code.branch_hint "\00")"#)));
    let ran = place.bench("--runtime bun --wasm plain.wat --wasm hinted.wat --invoke 'f(1)' --strict").exits(0);
    assert!(!ran.row("variant=hinted")["note"].contains("same module"));
}

#[test]
fn the_stubs_that_the_timed_work_calls_are_named_and_threads_and_wasi_get_none() {
    let place = Place::new();
    let text = r#"(import "host" "greet" (func $greet))
      (import "host" "draw" (func $draw))
      (import "host" "unused" (func))
      (func (export "begin") (call $greet)) (func (export "f") (call $draw)) (func (export "g"))"#;
    place.write("m.wat", with_work(text));
    let with = |call: &str| place.bench(&format!("--wasm m.wat --stub-imports --setup begin --invoke {call}"));
    with("f").exits(0).says("The timed work calls host.draw, so");
    with("g").exits(0).says("The timed work calls none of them");
    for (import, words) in
        [(r#""wasi" "thread-spawn""#, "to start threads"), (r#""wasi_unstable" "fd_sync""#, "the old WASI")]
    {
        place.write("m.wat", with_work(&text.replace(r#""host" "draw""#, import)));
        with("f").exits(2).says(words);
    }
}
