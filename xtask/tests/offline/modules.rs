//! Mistakes in a user's module, or in how it is to be called, are found before anything is fetched.

use crate::common::Place;

const LIBRARY: &str = r#"(module (func (export "add") (param i32 f64) (result i64) (i64.const 0))
  (func (export "take") (param i32 i32)) (func (export "hold") (param externref)))"#;

#[test]
fn a_file_that_is_no_wasi_command_gets_its_cause() {
    let place = Place::new();
    let cases: [(&[u8], &str); 10] = [
        (b"\x7fELF\xff", "not a WebAssembly module"),
        (b"", "not a WebAssembly module"),
        (b"\0asm\x0d\0\x01\0", "it is no WASI 0.2 command"),
        (b"\0asm\x01\0\0\0\x01\x7f", "not valid"),
        (b"(module\n  (func i32.plus))", ":2:9"),
        (b"(module (func (result i32)))", "type mismatch"),
        (b"\0asm\x01\0\0\0", "no function _start"),
        (LIBRARY.as_bytes(), "It exports 3:\n  add(i32, f64) -> i64\n  take(i32, i32)\n  hold(externref)"),
        (br#"(import "env" "log" (func)) (func (export "_start"))"#, "imports env.log"),
        (
            br#"(import "bench" "start" (func (param i32))) (func (export "_start"))"#,
            "bench.start(i32), which must be ()",
        ),
    ];
    for (bytes, words) in cases {
        place.write("m.wasm", bytes);
        place.run("bench --wasm m.wasm --cache-dir cache --sources none").exits(2).says("m.wasm").says(words);
    }
}

#[test]
fn a_wrong_call_is_named() {
    let place = Place::new();
    place.write("m.wat", LIBRARY);
    for (flags, words) in [
        ("--invoke 'sub(1)'", "exports no function sub. It exports 3:"),
        ("--invoke 'add(1)'", "the export is add(i32, f64) -> i64, and the call gives it 1"),
        ("--invoke 'add(1.5, 2)'", "`1.5` is not an i32"),
        ("--invoke 'add(1, 2'", "NAME(ARGS)"),
        ("--invoke 'hold(0)'", "not a number"),
        ("--invoke 'add(1,2)' --invoke ' add(1,2)'", "two tests would be named add(1,2)"),
        ("--invoke 'add(1,2)' --setup begin", "--setup begin: the module exports no function begin"),
        ("--invoke 'take(@gone)'", "cannot open gone"),
        ("--invoke 'take(@m.wat)'", "--alloc: a file needs an export"),
        ("--invoke 'take(@m.wat)' --alloc 'take(1)'", "must take a length and return a pointer"),
        ("--invoke 'add(@m.wat)' --alloc add", "takes no pointer and length"),
        ("--invoke 'add(1,2)' --wasm m.wat", "two modules would be named m"),
        ("--invoke 'add(1,2)' --stdin m.wat", "cannot be used with"),
        ("--guest-env LEVEL", "NAME=VALUE"),
        ("--reported-rate Score", "needs a group"),
    ] {
        place.run(&format!("bench --wasm m.wat {flags} --cache-dir cache --sources none")).exits(2).says(words);
    }
}
