//! A failure stays one, a flood is stopped, and a run keeps to its share of the machine.

use crate::common::{Place, obtainable};

#[test]
fn an_exit_status_of_256_is_a_failure() {
    let place = Place::new();
    place.compile("exits", "#include <stdlib.h>\nint main(void) { exit(256); }");
    for runtime in obtainable().into_iter().filter(|name| ["wasmtime", "bun", "node", "wasm2c"].contains(name)) {
        let bench = format!("bench --wasm exits.wasm --runtime {runtime} --rounds 1 --format csv");
        place.run(&bench).exits(1).row(&format!("runtime={runtime} status=failed"));
    }
}

#[test]
fn a_guest_that_prints_without_end_is_stopped_at_a_stated_limit() {
    let place = Place::new();
    // It ends by itself a little past the limit, so that a wasmgauge without one does not fill the disk.
    let flood = "#include <stdio.h>\n#include <unistd.h>\nint main(void) { static char text[1 << 20]; \
                 for (int i = 0; i < 300; i++) (fwrite)(text, 1, sizeof text, stderr); sleep(20); return 0; }";
    place.compile("flood", flood);
    let limit = "limit of 256 MiB";
    place
        .run("bench --wasm flood.wasm --runtime wasmtime --rounds 1 --format csv")
        .exits(1)
        .reason("status=failed", limit);

    place.write("suite/suite.toml", "name = \"flood\"\ntests = [\"*.c\"]\n");
    place.write("suite/flood.c", flood);
    place.run("bench --suite ./suite --runtime wasmtime --variant lime1 --rounds 1").exits(1).says(limit);
}

#[test]
fn a_groups_rounds_never_all_run_at_once() {
    let place = Place::new();
    place
        .run("bench --runtime wasmtime --suite mixed --test sort --variant lime1 --rounds 2 --jobs 64 --out run")
        .exits(0);
    assert!(place.read("run/manifest.json").contains("\"cores\": 1,"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_compiler_sees_only_its_share_of_the_processors() {
    let place = Place::new();
    place.script("wasmer", &format!("[ \"$1\" = compile ] && nproc >>{}; exit 1", place.path("seen").display()));
    place.run("bench --runtime wasmer@9.0.0=./wasmer --suite mixed --variant lime1 --jobs 1").exits(1);
    assert_eq!(place.read("seen"), "1\n1\n");
}
