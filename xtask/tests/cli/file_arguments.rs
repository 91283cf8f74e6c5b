//! `@FILE`: each call gets the file's bytes, whatever the callee and its allocator do.

use std::process::Stdio;

use crate::common::{Place, Ran, flags, number, obtainable};
use crate::small_modules::with_work;

/// `first` traps unless its file starts with the byte `expected`, and overwrites that byte.
const FIRST: &str = r#"(func $first (export "first") (param $at i32) (param i32) (param $expected i32) (result i32)
    (if (i32.ne (i32.load8_u (local.get $at)) (local.get $expected)) (then (unreachable)))
    (i32.store8 (local.get $at) (i32.const 0))
    (call $work (i32.const 2000))
    (local.get $expected))"#;

/// An allocator with one block, which traps if that is taken twice or given back twice.
const ONE_BLOCK: &str = r#"(global $is_taken (mut i32) (i32.const 0))
  (func $take (result i32) (if (global.get $is_taken) (then (unreachable))) (global.set $is_taken (i32.const 1)) (i32.const 4096))
  (func $give_back (if (i32.eqz (global.get $is_taken)) (then (unreachable))) (global.set $is_taken (i32.const 0)))
  (func (export "consume") (param i32 i32 i32) (result i32)
    (call $first (local.get 0) (local.get 1) (local.get 2)) (call $give_back))"#;

fn with_files() -> Place {
    let place = Place::new();
    place.write("a", "abc");
    place.write("b", "bcd");
    place
}

#[test]
fn a_file_that_the_callee_changes_is_put_back_on_every_runtime() {
    let place = with_files();
    place.write(
        "m.wat",
        with_work(&format!(r#"{FIRST} (func (export "malloc") (param i32) (result i32) (i32.const 4096))"#)),
    );
    let more = "--wasm m.wat --alloc malloc --invoke 'first(@a, 97)' --invoke 'first(@b, 98)' --strict";
    place.bench(&format!("{} {more}", flags("runtime", &obtainable()))).exits(0).says("returns 97, a changed file");
}

#[test]
fn an_allocator_with_one_buffer_serves_two_tests_but_not_two_files_of_one_call() {
    let place = with_files();
    let text = r#"(func (export "room") (param i32) (result i32) (i32.const 4096))
      (func (export "peek") (param i32 i32) (result i32) (i32.load8_u (local.get 0)))
      (func (export "both") (param i32 i32 i32 i32))"#;
    place.write("m.wat", with_work(text));
    let ran = place.bench("--wasm m.wat --alloc room --invoke 'peek(@a)' --invoke 'peek(@b)' --strict").exits(0);
    ran.says("peek(@a) returns 97\n").says("peek(@b) returns 98\n");
    place
        .bench("--wasm m.wat --alloc room --invoke 'both(@a, @b)'")
        .exits(1)
        .says("two files of one call the same room");
}

#[test]
fn an_allocator_can_take_the_length_in_any_place() {
    let place = with_files();
    let allocator = r#"(func (export "resize") (param i32 i32) (result i32)
        (if (i32.or (local.get 0) (i32.ne (local.get 1) (i32.const 3))) (then (unreachable))) (i32.const 4096))"#;
    place.write("m.wat", with_work(&format!("{FIRST} {allocator}")));
    place.bench("--wasm m.wat --alloc resize --invoke 'first(@a, 97)'").exits(2).says("'NAME(0, length)'");
    place.bench("--wasm m.wat --alloc 'resize(0, length)' --invoke 'first(@a, 97)' --strict").exits(0);
}

#[test]
fn the_allocators_of_wasm_bindgen_and_of_the_canonical_abi_leave_freeing_to_the_callee() {
    let place = with_files();
    // Each traps unless it is asked for 3 bytes with an alignment of 1, in its own order.
    for (name, parameters, length, alignment) in [
        ("__wbindgen_malloc", "i32 i32", 0, 1),
        ("__wbindgen_export_0", "i32 i32", 0, 1),
        ("cabi_realloc", "i32 i32 i32 i32", 3, 2),
    ] {
        let allocator = format!(
            r#"(func (export "{name}") (param {parameters}) (result i32)
              (if (i32.or (i32.ne (local.get {length}) (i32.const 3)) (i32.ne (local.get {alignment}) (i32.const 1))) (then (unreachable)))
              (call $take))"#
        );
        place.write("m.wat", with_work(&format!("{FIRST} {ONE_BLOCK} {allocator}")));
        place.bench("--runtime wasmtime --runtime bun --wasm m.wat --invoke 'consume(@a, 97)' --strict").exits(0);
    }
}

#[test]
fn free_names_who_releases_each_copy_and_none_of_that_is_counted() {
    let place = with_files();
    let allocator = r#"(func (export "malloc") (param i32) (result i32) (call $work (i32.const 50000)) (call $take))
      (func (export "release") (param i32 i32) (if (i32.ne (local.get 1) (i32.const 3)) (then (unreachable))) (call $give_back))"#;
    place.write("m.wat", with_work(&format!("{FIRST} {ONE_BLOCK} {allocator}")));
    place
        .bench("--wasm m.wat --alloc malloc --invoke 'consume(@a, 97)'")
        .exits(1)
        .says("it worked up to call 1")
        .says("--free callee");
    place.bench("--wasm m.wat --invoke 'consume(@a, 97)' --free callee --strict").exits(0);
    place.bench("--wasm m.wat --invoke 'first(@a, 97)' --free release --strict").exits(0);
    place.view("measures").row("measure=instructions value=24011");
}

#[test]
fn assemblyscript_gets_a_pinned_buffer_that_knows_its_length() {
    let place = with_files();
    let text = r#"(global $pinned (mut i32) (i32.const 0))
      (func (export "__new") (param $length i32) (param $class i32) (result i32)
        (i32.store (i32.const 4092) (i32.mul (local.get $length) (local.get $class))) (i32.const 4096))
      (func (export "__pin") (param i32) (result i32) (global.set $pinned (local.get 0)) (local.get 0))
      (func (export "length") (param $at i32) (result i32)
        (if (i32.ne (global.get $pinned) (local.get $at)) (then (unreachable)))
        (i32.load (i32.sub (local.get $at) (i32.const 4))))
      (func (export "given") (param i32 i32) (result i32) (global.get $pinned))"#;
    place.write("m.wat", with_work(text));
    place.bench("--wasm m.wat --alloc '__new(1)' --invoke 'given(@a)'").exits(0).says("given(@a) returns 4096");
    place.bench("--wasm m.wat --invoke 'length(@a)' --strict").exits(0).says("length(@a) returns 3");
}

#[test]
fn native_gets_its_files_and_its_handles_in_the_same_way() {
    let place = with_files();
    let source = r#"#include <stdlib.h>
        int *open_handle(int value) { int *handle = malloc(sizeof value); *handle = value; return handle; }
        int first(const int *handle, char *bytes, size_t length) { if (*bytes != *handle) abort(); *bytes = 0; return length; }
        int consume(const int *handle, char *bytes, size_t length) { first(handle, bytes, length); free(bytes); return 1; }"#;
    place.write("lib.c", source);
    let exports = "-Wl,--export=open_handle,--export=first,--export=consume,--export=malloc,--export=free";
    place.zig(&format!("cc -O2 -s --target=wasm32-wasi -mexec-model=reactor {exports} lib.c -o lib.wasm"));
    place.zig("cc -O2 -s -shared lib.c -o lib.so");
    for call in ["'first(h, @a)'", "'first(h, @a)' --free free", "'consume(h, @a)' --free callee"] {
        let more = format!("--wasm lib.wasm --native lib.so --setup 'h=open_handle(97)' --strict --invoke {call}");
        assert!(number(&place.bench(&more).exits(0).row("runtime=wasmtime"), "slowdown") > 0.0);
    }
}

#[test]
fn a_file_is_read_once_and_may_be_a_pipe_or_empty() {
    let place = with_files();
    let text = r#"(func (export "malloc") (param i32) (result i32) (i32.const 4096))
      (func (export "length") (param i32 i32) (result i32) (local.get 1))
      (func (export "peek") (param i32 i32) (result i32) (call $work (i32.const 9000)) (i32.load8_u (local.get 0)))"#;
    place.write("m.wat", with_work(text));
    let bench = "bench --runtime wasmtime --wasm m.wat --strict";
    let piped = format!(
        "printf 12345 | {} {bench} --invoke 'length(@/dev/stdin)' --invoke 'length(@/dev/null)'",
        env!("CARGO_BIN_EXE_wasmgauge")
    );
    Ran::of(place.program("sh").args(["-c", &piped])).exits(0).says("stdin) returns 5").says("null) returns 0");

    let mut command =
        place.command(&format!("{bench} --invoke 'peek(@a)' --invoke 'peek(@b)' --rounds 12 --timeout 20 --out run"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    place.wait_for_blocks(&mut child, 1);
    place.write("a", "xyz");
    std::fs::remove_file(place.path("b")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(place.read("run/failures.csv").lines().count(), 1);
}
