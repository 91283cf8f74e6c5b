//! `--wasm`: any WASI command, on every runtime.

use std::os::unix::fs::symlink;

use crate::common::{Place, Ran, cache, cached, flags, in_repository, number, obtainable};

fn zig(place: &Place, line: &str) {
    place.run("fetch --runtime wasmtime --suite mixed").exits(0);
    let (zig, zig_cache) = (cached("tools/zig-*/ziglang/zig"), cache().join("clients/zig"));
    let line = line.replace("TESTS", &in_repository("wasm-modules/tests"));
    let mut command = place.program(&zig.to_string_lossy());
    Ran::of(
        command.args(line.split(' ')).env("ZIG_GLOBAL_CACHE_DIR", &zig_cache).env("ZIG_LOCAL_CACHE_DIR", &zig_cache),
    )
    .exits(0);
}

fn everywhere(place: &Place, runtimes: &[&str], more: &str) -> Ran {
    let ran = place.run(&format!("bench {} --rounds 1 --format csv {more}", flags("runtime", runtimes))).exits(0);
    for runtime in runtimes {
        assert!(number(&ran.row(&format!("runtime={runtime} status=ok")), "startup_nanos") > 0.0);
    }
    ran
}

#[test]
fn a_c_program_reads_its_folder_its_input_and_its_arguments() {
    let place = Place::new();
    zig(&place, "cc -O2 -s --target=wasm32-wasi TESTS/files.c -o files.wasm");
    zig(&place, "cc -O2 -s TESTS/files.c -o files");
    place.write("data/in $put.txt", "some text ".repeat(2000));
    place.write("stdin.txt", "more text");
    let more = "--wasm files.wasm --native files --dir data --stdin stdin.txt -- 'data/in $put.txt' data/out.txt";
    everywhere(&place, &obtainable(), more);
    let blind = place.run("bench --runtime wasmtime --wasm files.wasm --out blind -- 'data/in $put.txt'").exits(1);
    blind.says("failed");
}

#[test]
fn a_zig_program_without_native_is_set_against_the_fastest() {
    let place = Place::new();
    zig(&place, "build-exe -O ReleaseSmall -target wasm32-wasi TESTS/hello.zig");
    let ran = everywhere(&place, &obtainable(), "--wasm hello.wasm");
    assert!(
        ran.rows().iter().any(|row| row["slowdown"] == "1.0000")
            && ran.rows().iter().all(|row| row["runtime"] != "native")
    );
}

#[test]
fn our_own_hosts_keep_the_guest_inside_its_folder() {
    let place = Place::new();
    zig(&place, "cc -O2 -s --target=wasm32-wasi TESTS/escape.c -o escape.wasm");
    place.write("secret", "");
    place.write("jail/sub/file", "");
    symlink("../secret", place.path("jail/link")).unwrap();
    symlink(place.path("secret"), place.path("jail/link-absolute")).unwrap();
    symlink("..", place.path("jail/link-folder")).unwrap();
    let ours: Vec<&str> = obtainable().into_iter().filter(|name| ["node", "bun", "wasm2c"].contains(name)).collect();
    everywhere(&place, &ours, &format!("--wasm escape.wasm --dir jail -- {}", place.path("secret").display()));
    place.run("bench --runtime bun --wasm escape.wasm --dir jail -- sub/file").exits(1).says("OPENED sub/file");
}

#[test]
fn outputs_must_agree_unless_told_otherwise() {
    let place = Place::new();
    place.write("width.c", "#include <stdio.h>\nint main(void) { printf(\"%zu\\n\", sizeof(long)); }\n");
    zig(&place, "cc -O2 -s --target=wasm32-wasi width.c -o width.wasm");
    zig(&place, "cc -O2 -s width.c -o width");
    place.run("bench --runtime wasmtime --wasm width.wasm --native width").exits(1).says("--no-verify");
    everywhere(&place, &["wasmtime"], "--wasm width.wasm --native width --no-verify");
}

#[test]
fn a_file_that_is_no_wasi_command_gets_its_cause() {
    let place = Place::new();
    let importing = b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x02\x0b\x01\x03env\x03log\0\0";
    let cases: [(&[u8], &str); 5] = [
        (b"(module)", "not a WebAssembly module"),
        (b"\0asm\x0d\0\x01\0", "it is a component"),
        (b"\0asm\x01\0\0\0\x01\x7f", "not valid"),
        (b"\0asm\x01\0\0\0", "no function _start"),
        (importing, "imports env.log"),
    ];
    for (bytes, words) in cases {
        place.write("m.wasm", bytes);
        place.run("bench --wasm m.wasm --cache-dir cache").exits(2).says(words);
    }
}
