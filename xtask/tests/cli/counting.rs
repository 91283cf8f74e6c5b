//! Counts of instructions, against those that are worked out here from each module's text.

use crate::common::{Place, number, obtainable};
use crate::small_modules::with_work;

const MODULE: &str = r#"(module (memory 1) (tag $error)
  ;; 4 and 5 instructions a turn, and 1 at the end.
  (func (export "sum") (param $n i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))
  ;; 2, and then 1 or 3.
  (func (export "either") (param i32) (result i32)
    (if (result i32) (local.get 0) (then (i32.const 1)) (else (i32.add (i32.const 2) (i32.const 3)))))
  ;; 2, and then 2 or 3.
  (func (export "switch") (param i32) (result i32)
    (block (block (br_table 0 1 (local.get 0))) (return (i32.const 7)))
    (i32.add (i32.const 1) (i32.const 2)))
  ;; 5 in a leaf, and 13 in any other call.
  (func $fib (export "fib") (param i32) (result i32)
    (if (result i32) (i32.lt_u (local.get 0) (i32.const 2))
      (then (local.get 0))
      (else (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1))) (call $fib (i32.sub (local.get 0) (i32.const 2)))))))
  ;; Twice 4, and 1 for each 8 bytes.
  (func (export "bulk") (param i32)
    (memory.fill (i32.const 1000) (i32.const 1) (local.get 0))
    (memory.copy (i32.const 20000) (i32.const 1000) (local.get 0)))
  ;; The call, the throw and the result. What follows the call is never reached.
  (func $throw (throw $error))
  (func (export "catch") (result i32)
    (block $handler (try_table (catch_all $handler) (call $throw) (drop (i32.const 1))))
    (i32.const 5)))"#;

const COUNTS: [(&str, u32); 8] = [
    ("sum(1000)", 9 * 1000 + 1),
    ("either(1)", 3),
    ("either(0)", 5),
    ("switch(0)", 4),
    ("switch(1)", 5),
    ("fib(10)", 89 * 5 + 88 * 13),
    ("bulk(8000)", 2 * (4 + 1000)),
    ("catch", 3),
];

#[test]
fn counts_are_exact_and_the_same_on_each_runtime() {
    let place = Place::new();
    place.write("m.wat", MODULE);
    let calls: String = COUNTS.iter().map(|(call, _)| format!(" --invoke '{call}'")).collect();
    for runtime in obtainable().into_iter().filter(|name| ["wasmtime", "bun", "node"].contains(name)) {
        place.bench(&format!("--runtime {runtime} --wasm m.wat {calls} --strict")).exits(0);
        let measures = place.view("measures");
        for (call, count) in COUNTS {
            measures
                .row(&format!("test={call} measure=instructions unit=count value={count} low={count} high={count}"));
            measures.row(&format!("test={call} measure=first-instructions value={count}"));
            measures.row(&format!("test={call} measure=linear-memory unit=bytes value=65536"));
        }
    }
}

#[test]
fn a_command_and_a_suites_test_are_counted_and_two_builds_differ_by_their_exact_ratio() {
    let place = Place::new();
    for (name, steps) in [("old", 20_000_000), ("new", 22_000_000)] {
        let start = format!(r#"(func (export "_start") (call $work (i32.const {steps})))"#);
        place.write(&format!("{name}.wat"), with_work(&start));
    }
    place.bench("--wasm old.wat --wasm new.wat").exits(0);
    place.view("measures").row("variant=old measure=instructions value=240000002");
    place.run("compare run --base-variant old --head-variant new --format csv").exits(0).row("instructions=1.1000");

    place.bench("--suite mixed --test sort --variant lime1").exits(0);
    let count = place.view("measures").row("runtime=wasmtime measure=instructions");
    assert!(number(&count, "value") > 10_000.0 && count["low"] == count["high"], "{count:?}");
}

#[test]
fn calls_that_vary_get_their_mean_and_their_range() {
    let place = Place::new();
    // Every sixteenth call is ten times as long, as when a collector runs.
    let text = r#"(global $calls (mut i32) (i32.const 0))
      (func (export "f") (result i32)
        (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
        (call $work (select (i32.const 10000) (i32.const 100000) (i32.and (global.get $calls) (i32.const 15))))
        (i32.const 7))"#;
    place.write("m.wat", with_work(text));
    place.bench("--wasm m.wat --invoke f --strict").exits(0);
    let count = place.view("measures").row("measure=instructions low=120012 high=1200012");
    assert!((180_000.0..195_000.0).contains(&number(&count, "value")), "{count:?}");
}
