//! What a command starts from, and which of its work is timed.

use crate::common::{Place, Ran, number};
use crate::small_modules::{printing, with_work};

#[test]
fn each_process_starts_from_the_same_files_and_the_users_stay_as_they_are() {
    let place = Place::new();
    // It fails if it finds anything that an earlier process did.
    let source = r#"#include <stdio.h>
        int main(void) {
            FILE *input = fopen("data/input", "r+");
            if (fopen("data/cache", "r") || !input || fgetc(input) != 'a' || remove("data/sub/other") != 0) { return 1; }
            rewind(input);
            return fputc('b', input) < 0 || !fopen("data/cache", "w") || puts("done") < 0;
        }"#;
    place.compile("messy", source);
    place.write("data/input", "a");
    place.write("data/sub/other", "kept");
    place.bench("--wasm messy.wasm --native messy --dir data --strict").exits(0);
    assert_eq!([place.read("data/input"), place.read("data/sub/other")], ["a", "kept"]);
    assert!(!place.path("data/cache").exists());

    // One mount has a link where the other has its folder.
    std::os::unix::fs::symlink(place.path("data"), place.path("data/sub/link")).unwrap();
    place.bench("--wasm messy.wasm --dir data::/data/sub/link --dir data").exits(0);
    assert_eq!(place.read("data/input"), "a");

    place.script("stray", &format!("echo done; echo >>{}", place.path("data/log").display()));
    place.bench("--wasm messy.wasm --native stray --dir data").exits(1).says("changed log in your own folder");
}

#[test]
fn standard_input_may_be_a_pipe() {
    let place = Place::new();
    place.compile("reads", "#include <stdio.h>\nint main(void) { return getchar() != 'x'; }");
    let bench = "bench --runtime wasmtime --wasm reads.wasm --rounds 2 --stdin /dev/stdin --strict";
    Ran::of(place.program("sh").args(["-c", &format!("echo x | {} {bench}", env!("CARGO_BIN_EXE_wasmgauge"))]))
        .exits(0);
}

#[test]
fn the_outermost_pair_of_markers_counts() {
    let place = Place::new();
    let text = r#"(import "bench" "start" (func $start))
      (import "bench" "end" (func $end))
      (func (export "_start")
        (call $start) (call $start) (call $work (i32.const 9)) (call $end) (call $work (i32.const 30000000)) (call $end))"#;
    place.write("m.wat", with_work(text));
    let row = place.bench("--wasm m.wat").exits(0).row("runtime=wasmtime");
    assert!(number(&row, "nanos") > number(&row, "run_nanos") / 10.0, "{row:?}");
}

#[test]
fn a_program_that_stops_by_the_clock_counts_nowhere_and_one_that_only_reads_it_does() {
    let place = Place::new();
    let start = "#include <time.h>\n#include <unistd.h>\nstatic double now(void) { struct timespec t; \
                 clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }\n";
    place.compile("fixed", &format!("{start} int main(void) {{ for (double end = now() + 0.1; now() < end;) {{}} }}"));
    let sleeps =
        "for (double end = now() + 0.1; now() < end;) usleep(100000); for (volatile int i = 0; i < 99999; i++) now();";
    place.compile("sound", &format!("{start} int main(void) {{ {sleeps} }}"));
    let ran = place.bench("--wasm fixed.wasm --wasm sound.wasm").exits(0);
    ran.reason("variant=fixed status=failed", "--reported-rate");
    ran.row("variant=sound status=ok");
    place.view("failures").row("kind=stops-by-clock");
}

#[test]
fn work_that_is_lost_in_the_start_up_has_times_but_no_slowdown_and_no_verdict() {
    let place = Place::new();
    for (name, steps) in [("old", 1), ("new", 2)] {
        place.write(
            &format!("{name}.wat"),
            with_work(&format!(r#"(func (export "_start") (call $work (i32.const {steps})))"#)),
        );
    }
    let ran = place.bench("--wasm old.wat --wasm new.wat --strict").exits(0).says("the work is lost in it");
    assert!(number(&ran.row("variant=new status=ok slowdown="), "nanos") > 0.0);
    let gate = place.run("compare run --base-variant old --head-variant new --fail-over 50% --format csv");
    gate.exits(1).row("change= gate_state=undecided");
}

#[test]
fn a_guest_that_speaks_of_a_full_disk_fails_alone() {
    let place = Place::new();
    place.write("sound.wat", printing("fine"));
    let complaint = printing("write: No space left on device; fork: Resource temporarily unavailable");
    place.write("full.wat", complaint.replace("(i32.const 208)))", "(i32.const 208))) (unreachable)"));
    let ran = place.bench("--wasm sound.wat --wasm full.wat").exits(0);
    ran.row("variant=sound status=ok");
    ran.reason("variant=full status=failed", "No space left on device");
}
