//! `--wasm`: any WASI command, on every runtime.

use std::os::unix::fs::symlink;

use crate::common::{Place, Ran, flags, number, obtainable};

fn on_our_hosts() -> Vec<&'static str> {
    obtainable().into_iter().filter(|name| ["node", "bun", "wasm2c"].contains(name)).collect()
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
    place.zig("cc -O2 -s --target=wasm32-wasi TESTS/files.c -o files.wasm");
    place.zig("cc -O2 -s TESTS/files.c -o files");
    place.write("data/in $put.txt", "some text ".repeat(2000));
    place.write("stdin.txt", "more text");
    let more = "--wasm files.wasm --native files --dir data --stdin stdin.txt -- 'data/in $put.txt' data/out.txt";
    everywhere(&place, &obtainable(), more);
    let blind = place.run("bench --runtime wasmtime --wasm files.wasm --out blind -- 'data/in $put.txt'").exits(1);
    blind.says("data/in $put.txt").says("exit status: 1");
}

#[test]
fn a_zig_program_without_native_is_set_against_the_fastest() {
    let place = Place::new();
    place.zig("build-exe -O ReleaseSmall -target wasm32-wasi TESTS/hello.zig");
    let ran = everywhere(&place, &obtainable(), "--wasm hello.wasm");
    let (rows, fastest) = (ran.rows(), ran.row("slowdown=1.0000"));
    assert_eq!(rows.len(), obtainable().len(), "there is no control without native");
    assert!(rows.iter().all(|row| number(row, "nanos") >= number(&fastest, "nanos")));
}

#[test]
fn our_own_hosts_keep_the_guest_inside_its_folder() {
    let place = Place::new();
    place.zig("cc -O2 -s --target=wasm32-wasi TESTS/escape.c -o escape.wasm");
    place.write("secret", "");
    place.write("jail/sub/file", "");
    symlink("../secret", place.path("jail/link")).unwrap();
    symlink(place.path("secret"), place.path("jail/link-absolute")).unwrap();
    symlink("..", place.path("jail/link-folder")).unwrap();
    everywhere(
        &place,
        &on_our_hosts(),
        &format!("--wasm escape.wasm --dir jail -- {}", place.path("secret").display()),
    );
    place.run("bench --runtime bun --wasm escape.wasm --dir jail -- sub/file").exits(1).says("OPENED sub/file");
}

#[test]
fn our_own_hosts_provide_all_of_preview_1_but_sockets() {
    let place = Place::new();
    place.zig("cc -O2 -s --target=wasm32-wasi TESTS/calls.c -o calls.wasm");
    std::fs::create_dir(place.path("data")).unwrap();
    everywhere(&place, &on_our_hosts(), "--wasm calls.wasm --dir data");
}

#[test]
fn outputs_must_agree_unless_told_otherwise() {
    let place = Place::new();
    place.compile("width", "#include <stdio.h>\nint main(void) { printf(\"%zu\\n\", sizeof(long)); }\n");
    place.run("bench --runtime wasmtime --wasm width.wasm --native width").exits(1).says("--no-verify");
    everywhere(&place, &["wasmtime"], "--wasm width.wasm --native width --no-verify").says("outputs are unchecked");
}

#[test]
fn the_table_says_when_nothing_was_checked() {
    let place = Place::new();
    place.compile("mute", "int main(void) {}");
    place
        .run("bench --runtime wasmtime --wasm mute.wasm --native mute --rounds 1")
        .exits(0)
        .says("nothing is printed by mute");
}

#[test]
fn a_run_goes_on_only_with_the_same_folders_and_the_same_checks() {
    let place = Place::new();
    place.compile("plain", "#include <stdio.h>\nint main(void) { puts(\"done\"); }");
    place.write("data/input", "first");
    place.write("other/input", "first");
    let bench =
        |more: &str| place.run(&format!("bench --runtime wasmtime --wasm plain.wasm --rounds 1 --out run {more}"));
    bench("--dir data").exits(0);
    place.write(
        "run/manifest.json",
        place.read("run/manifest.json").replace("\"finished\": true", "\"finished\": false"),
    );
    bench("--dir other").exits(2).says("cannot resume");
    bench("--dir data --no-verify").exits(2).says("cannot resume");
    place.write("data/input", "second");
    bench("--dir data").exits(2).says("cannot resume");
    place.write("data/input", "first");
    bench("--dir data").exits(0).says("resuming");
}
