//! The other kinds of experiment, which go through the same loop as a suite.

use crate::common::{Place, in_repository, number};
use crate::small_modules::with_work;

#[test]
fn a_suites_own_benchmark_mode_is_taken_at_its_word() {
    let (place, suite) = (Place::new(), in_repository("xtask/tests/fixtures/benchmark-mode"));
    let bench = format!("bench --suite {suite} --method upstream --iterations 2 --runtime wasmtime --variant lime1");
    place.run(&format!("{bench} --out run --format csv")).exits(0).row("runtime=wasmtime slowdown=2.5000 low= core=");
    place.run("table run --view tests --format csv").row("runtime=wasmtime nanos=500");
    place.run("bench --suite mixed --method upstream").exits(2).says("has no benchmark mode");
}

#[test]
fn a_guest_that_is_written_from_the_protocol_is_measured_in_lockstep() {
    let place = Place::new();
    place.compile("guest", &std::fs::read_to_string(in_repository("examples/guest.c")).unwrap());
    let bench = "bench --wasm guest.wasm --method lockstep --runtime wasmtime --runtime bun --rounds 2 --format csv";
    place.run(&format!("{bench} --native guest --out run")).exits(0).row("runtime=bun status=ok tests=2");
    let tests = place.run("table run --view tests --format csv");
    let nanos = |test: &str| number(&tests.row(&format!("runtime=wasmtime test={test}")), "nanos");
    assert!(nanos("many") > 5.0 * nanos("few"));

    place.run(&format!("{bench} --test few")).exits(0).row("runtime=wasmtime status=ok tests=1");
    place.run(&format!("{bench} --test fwe")).exits(2).says("Valid: few, many");

    place.compile("later", "#include <stdio.h>\nint main(void) { puts(\"@wg ready 2\"); }");
    place.run("bench --wasm later.wasm --method lockstep --runtime wasmtime").exits(2).says("`ready 1`");
}

#[test]
fn the_first_iteration_of_a_long_test_is_no_sample_in_a_jit_though_no_compiler_is_seen_at_work() {
    let place = Place::new();
    let definition = std::fs::read_to_string(in_repository("data/runtimes/wasmtime.toml")).unwrap();
    place.write("jit.toml", definition.replacen("name = \"cranelift\"", "name = \"cranelift\"\njit = true", 1));
    place.write("m.wat", with_work(r#"(func (export "f") (call $work (i32.const 200000000)))"#));
    place.bench("--definition jit.toml --wasm m.wat --invoke f --layouts 1").exits(0);
    assert!(number(&place.view("warmup").row("runtime=wasmtime"), "longest_nanos") > 0.0);
}
