//! `--invoke`: a library's exports, called warm on every runtime, and several builds of it in one run.

use crate::common::{Place, Ran, Tool, flags, in_repository, must_run_all, number, obtainable};

/// `spin(n)` takes `n * STEPS` dependent multiplications, and returns `n`.
const SPIN: &str = r#"(module (global $sink (export "sink") (mut i32) (i32.const 1))
  (func (export "spin") (param $n i32) (result i32) (local $left i32) (local $x i32)
    (local.set $left (i32.mul (local.get $n) (i32.const STEPS)))
    (local.set $x (global.get $sink))
    (loop $again
      (local.set $x (i32.add (i32.mul (local.get $x) (local.get $x)) (local.get $left)))
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (global.set $sink (local.get $x))
    (local.get $n)))"#;

const LIBRARY: &str = r#"#include <stdlib.h>
#include <string.h>
#define EXPORT __attribute__((visibility("default")))
static int factor;
static double offset;
__attribute__((constructor)) static void begin(void) { offset = atof(getenv("OFFSET")); }
EXPORT void *room(size_t length) { return malloc(length); }
EXPORT void set_factor(int value) { factor = value; }
EXPORT long long sum(const unsigned char *bytes, size_t length, long long start) {
    for (size_t i = 0; i < length; i++) { start += factor * bytes[i]; }
    return start;
}
EXPORT float half(float a, double b) { return (a + b + offset) / 2; }
EXPORT void flip(unsigned char *bytes, size_t length) { while (length--) { bytes[length] ^= 1; } }
EXPORT int width(void) { return sizeof(long); }
"#;

fn bench(place: &Place, runtimes: &[&str], more: &str) -> Ran {
    place.run(&format!("bench {} --format csv {more}", flags("runtime", runtimes)))
}

fn with_library() -> Place {
    let place = Place::new();
    place.write("lib.c", LIBRARY);
    place.zig("cc -O2 -s --target=wasm32-wasi -mexec-model=reactor -rdynamic lib.c -o lib.wasm");
    place.zig("cc -O2 -s -shared lib.c -o lib.so");
    // More than a pipe holds.
    place.write("my input", [2; 100_000]);
    place
}

#[test]
fn three_times_the_work_takes_about_three_times_as_long_on_every_runtime() {
    let place = Place::new();
    place.write("spin.wat", SPIN.replace("STEPS", "1000"));
    let more = "--wasm spin.wat --invoke 'spin(20)' --invoke 'spin(60)' --rounds 3 --strict --out run";
    bench(&place, &obtainable(), more).exits(0).says("spin(60) returns 60");
    let tests = place.run("table run --view tests --format csv").exits(0);
    for runtime in obtainable() {
        let nanos = |test| number(&tests.row(&format!("runtime={runtime} variant=own test={test}")), "nanos");
        let ratio = nanos("spin(60)") / nanos("spin(20)");
        assert!((2.0..4.5).contains(&ratio), "{runtime}: {ratio}");
    }
}

#[test]
fn a_library_gets_its_set_up_its_file_and_its_variables_as_native_does() {
    let place = with_library();
    let more = "--wasm lib.wasm --native lib.so --guest-env OFFSET=4 --alloc room --setup 'set_factor(-3)' --rounds 1 \
                --invoke 'sum(@my input, 5_000_000_000)' --invoke 'half(0.5, -1)' --invoke 'flip(@my input)' --strict";
    let ran = bench(&place, &obtainable(), more).exits(0);
    assert_eq!(ran.rows().len(), obtainable().len() + 1);
    let ran = ran.says("sum(@my input, 5_000_000_000) returns 4999400000").says("half(0.5, -1) returns 1.75");
    let ran = ran.says("flip(@my input) returns a changed file");
    // On a fast machine, the other calls are named there too.
    assert!(
        ran.err.lines().any(|line| line.contains("half(0.5, -1)") && line.contains("takes so little")),
        "{}",
        ran.err
    );
}

#[test]
fn a_result_must_be_that_of_native_unless_told_otherwise() {
    let place = with_library();
    let line = "--wasm lib.wasm --native lib.so --guest-env OFFSET=0 --rounds 1 --invoke width";
    bench(&place, &["wasmtime"], line).exits(1).says("line 1 is `4`, not `8`").says("--no-verify");
    bench(&place, &["wasmtime"], &format!("{line} --no-verify")).exits(0).says("outputs are unchecked");
    place.write("other.wat", SPIN.replace("STEPS", "1"));
    let lacking = "--wasm other.wat --native lib.so --guest-env OFFSET=0 --invoke 'spin(1)'";
    bench(&place, &["wasmtime"], lacking).exits(1).says("has no function spin");
}

#[test]
fn a_module_that_was_made_for_another_host_runs_with_stubs() {
    let place = Place::new();
    // Its allocator gives the very bytes that the driver borrows.
    let text = r#"(module (import "page" "heap" (memory 1 1)) (import "page" "base" (global $base i32))
      (import "page" "table" (table 1 funcref)) (import "page" "ask" (func $ask (param f64) (result i32)))
      (data (global.get $base) "\07") (elem (i32.const 0) $ask)
      (func (export "room") (param i32) (result i32) (i32.const 10))
      (func (export "last") (param $at i32) (param $length i32) (result i32 i32 i32 i32)
        (i32.load8_u (i32.const 0)) (i32.load8_u (i32.const 33))
        (i32.load8_u (i32.sub (i32.add (local.get $at) (local.get $length)) (i32.const 1)))
        (call_indirect (param f64) (result i32) (f64.const 1) (i32.const 0))))"#;
    place.write("page.wat", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    place.write("input", (0..200).collect::<Vec<u8>>());
    let line = "--wasm page.wat --alloc room --invoke 'last(@input)' --rounds 1 --strict";
    bench(&place, &["wasmtime"], line).exits(2).says("imports page.ask").says("--stub-imports");
    let ran = bench(&place, &obtainable(), &format!("{line} --stub-imports --out run")).exits(0);
    ran.says("last(@input) returns 7, 23, 199, 0");
    let table = place.run("table run --format markdown").exits(0).out;
    assert!(table.contains("page.ask, page.base"), "{table}");
}

#[test]
fn a_trap_fails_its_own_test_only_and_names_it() {
    let place = Place::new();
    place
        .write("m.wat", r#"(func (export "divide") (param i32) (result i32) (i32.div_u (i32.const 9) (local.get 0)))"#);
    let more = "--wasm m.wat --invoke 'divide(0)' --invoke 'divide(3)' --rounds 1";
    let ran = bench(&place, &["wasmtime"], more).exits(0).says("failed divide(0)").says("divide by zero");
    ran.reason("status=partial", "divide(0)");
    bench(&place, &["wasmtime"], "--wasm m.wat --setup 'divide(0)' --invoke 'divide(3)'")
        .exits(1)
        .says("divide by zero");
}

#[test]
fn malloc_gives_room_though_the_native_library_has_no_c_library() {
    let place = Place::new();
    place.write("bare.c", "int last(const char *bytes, int length) { return bytes[length - 1]; }");
    place.zig("cc -O2 --target=wasm32-wasi -mexec-model=reactor -Wl,--export=last,--export=malloc bare.c -o bare.wasm");
    place.zig("cc -O2 -shared -nostdlib bare.c -o bare.so");
    place.write("input", "abc");
    let more = "--wasm bare.wasm --native bare.so --alloc malloc --invoke 'last(@input)' --rounds 1 --strict";
    bench(&place, &["wasmtime"], more).exits(0).row("runtime=wasmtime status=ok");
}

#[test]
fn a_gate_on_two_builds_trips_on_the_slower_one_only() {
    let place = Place::new();
    place.write("old/m.wat", SPIN.replace("STEPS", "1000"));
    place.write("new/m.wat", SPIN.replace("STEPS", "3000"));
    let more = "--wasm old/m.wat --wasm new/m.wat --wasm copy=old/m.wat --invoke 'spin(50)' --out run";
    bench(&place, &["wasmtime", "bun"], more).exits(0);
    let gate = |base: &str, head: &str| {
        place.run(&format!(
            "compare run --base-variant {base} --head-variant {head} --fail-over 50% --allow-undecided --format csv"
        ))
    };
    let (slower, faster, same) =
        (gate("old/m", "new/m").exits(1), gate("new", "old").exits(0), gate("old/m", "copy").exits(0));
    for runtime in ["wasmtime", "bun"] {
        let change = number(&slower.row(&format!("runtime={runtime} base_variant=old/m verdict=slower")), "change");
        assert!((2.0..4.5).contains(&change), "{change}");
        faster.row(&format!("runtime={runtime} variant=old/m verdict=faster"));
        same.row(&format!("runtime={runtime} variant=copy verdict=same"));
    }
    gate("old/m", "nwe/m").exits(2).says("new/m");
    gate("copy", "COPY").exits(2).says("the same variant");
}

#[test]
fn the_rust_example_runs_against_its_native_library() {
    let place = Place::with(&[Tool::RustForWasm]);
    let rustc = |more: &[&str]| {
        let mut command = place.program("rustc");
        command.args(["--edition=2024", "--crate-type=cdylib", "-O", &in_repository("examples/rust/src/lib.rs")]);
        Ran::of(command.args(more))
    };
    let built = rustc(&["--target=wasm32-unknown-unknown", "-o", "words.wasm"]);
    if built.err.contains("target may not be installed") && !must_run_all() {
        return;
    }
    built.exits(0);
    rustc(&["-Clinker=cc", "-o", "words.so"]).exits(0);
    place.write("text", "kitten and cat and dog and sitten");
    let more = "--wasm words.wasm --native words.so --alloc make_room --invoke 'top_count(@text)' \
                --invoke 'distance(@text, 6)' --rounds 1 --strict";
    bench(&place, &["wasmtime", "bun"], more).exits(0).says("top_count(@text) returns 3").says("6) returns 1");
}
