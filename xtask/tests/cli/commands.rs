//! What a command may need and how it may be timed: features, stack, variables, markers and its own figures.

use crate::common::{Place, Ran, flags, in_repository, number, obtainable};

/// `$work` takes as many dependent steps as it is told.
const WORK: &str = r#"(memory (export "memory") 1)
  (func $work (param $left i32)
    (loop $again
      (i32.store (i32.const 0) (i32.add (i32.mul (i32.load (i32.const 0)) (i32.load (i32.const 0))) (local.get $left)))
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1))))))"#;

fn bench(place: &Place, runtimes: &[&str], more: &str) -> Ran {
    place.run(&format!("bench {} --rounds 1 --format csv {more}", flags("runtime", runtimes)))
}

fn marked(body: &str) -> String {
    format!(
        r#"(import "bench" "start" (func $start)) (import "bench" "end" (func $end)) {WORK} (func (export "_start") {body})"#
    )
}

#[test]
fn a_command_with_no_imports_runs_everywhere_and_its_loading_is_shown_apart() {
    let place = Place::new();
    place.write("brief.wat", format!(r#"{WORK} (func (export "_start") (call $work (i32.const 1)))"#));
    let ran = bench(&place, &obtainable(), "--wasm brief.wat --strict").exits(0);
    for row in ran.rows() {
        assert!(number(&row, "run_nanos") < number(&row, "load_nanos"), "{row:?}");
    }
    ran.says("most of the time goes to start-up and loading");
}

#[test]
fn only_the_time_between_the_markers_counts() {
    let place = Place::new();
    let body = "(call $work (i32.const 45000000)) (call $start) (call $work (i32.const 5000000)) (call $end)";
    place.write("marked.wat", marked(body));
    for row in bench(&place, &obtainable(), "--wasm marked.wat --strict --out run").exits(0).rows() {
        let share = number(&row, "nanos") / number(&row, "run_nanos");
        assert!((0.025..0.3).contains(&share), "{row:?}");
    }
    place.run("table run").exits(0).says("between the markers");
    place.write("open.wat", marked("(call $start)"));
    bench(&place, &["wasmtime"], "--wasm open.wat").exits(1).says("did not call bench.start and then bench.end");
    place.script("native", "true");
    bench(&place, &["wasmtime"], "--wasm marked.wat --native native").exits(1).says("@wg marked NANOS");
}

#[test]
fn a_commands_time_is_its_own_and_includes_its_sleep() {
    let place = Place::new();
    place.compile("nap", "#include <unistd.h>\nint main(void) { return usleep(200000); }");
    let row = bench(&place, &["wasmtime"], "--wasm nap.wasm").exits(0).row("runtime=wasmtime");
    assert!(number(&row, "nanos") > 190e6, "{row:?}");
}

#[test]
fn the_guest_has_its_variables_on_every_runtime_and_a_secret_is_not_stored() {
    let place = Place::new();
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(void) { \
                  return !getenv(\"A\") || !getenv(\"TOKEN\") || getenv(\"HOSTS\") || puts(getenv(\"A\")) < 0; }";
    place.compile("show", source);
    let more =
        "--wasm show.wasm --native show --guest-env 'A=x=\"é ü\")' --guest-env TOKEN=very-secret --env bun=HOSTS=1";
    bench(&place, &obtainable(), &format!("{more} --strict --out run")).exits(0);
    assert!(!place.read("run/manifest.json").contains("very-secret"));
}

#[test]
fn every_runtime_names_a_folder_from_the_root_and_returns_from_waiting_no_time_as_go_expects() {
    let place = Place::new();
    let source = r#"#include <stdlib.h>
        #include <string.h>
        #include <wasi/api.h>
        int main(void) {
            __wasi_subscription_t no_time = {.u = {.tag = __WASI_EVENTTYPE_CLOCK, .u.clock.id = __WASI_CLOCKID_MONOTONIC}};
            __wasi_event_t event;
            __wasi_size_t events;
            if (__wasi_poll_oneoff(&no_time, &event, 1, &events) != 0 || strcmp(getenv("PWD"), "/") != 0) { return 1; }
            __wasi_prestat_t folder;
            for (int fd = 3; __wasi_fd_prestat_get(fd, &folder) == 0; fd++) {
                char name[99] = {0};
                if (__wasi_fd_prestat_dir_name(fd, (uint8_t *) name, folder.u.dir.pr_name_len) != 0) { return 2; }
                // Wasmer shows the root instead.
                if (strcmp(name, "/data") == 0 || strcmp(name, "/") == 0) { return 0; }
            }
            return 3;
        }"#;
    place.write("like-go.c", source);
    place.zig("cc -O2 -s --target=wasm32-wasi like-go.c -o like-go.wasm");
    place.write("data/file", "");
    bench(&place, &obtainable(), "--wasm like-go.wasm --dir data --strict").exits(0);
}

#[test]
fn a_figure_that_the_program_prints_takes_the_place_of_the_clock() {
    let place = Place::new();
    let source = "#include <stdio.h>\nint main(void) { int wide = sizeof(long) == 8; puts(\"checked\"); \
                  printf(\"Score: %d.5 blocks/s\\n\", wide ? 37 : 12); fprintf(stderr, \"took %s\\n\", wide ? \"500ms\" : \"2 s\"); }";
    place.compile("timed", source);
    let with = |more: &str| bench(&place, &["wasmtime"], &format!("--wasm timed.wasm --native timed {more}"));
    let row = with("--reported-rate 'Score: ([0-9.]+)'").exits(0).row("runtime=wasmtime");
    assert_eq!((number(&row, "slowdown").round(), &*row["reported"]), (3.0, "12.5"));
    let row = with("--reported-time 'took ([0-9]+)' --no-verify").exits(0).row("runtime=wasmtime");
    assert_eq!((number(&row, "slowdown").round(), &*row["nanos"]), (4.0, "2000000000"));
    with("--reported-rate 'Score: ([0-9.]+)' --out blocks").exits(0);
    bench(&place, &["wasmtime"], "--wasm timed.wasm --reported-time 'took ([0-9]+)' --out other").exits(0);
    place.run("compare blocks other").exits(2).says("different units");
    with("--reported-time 'Time: ([0-9]+)'").exits(1).says("nothing that matches `Time: ([0-9]+)`");
}

#[test]
fn flags_follow_from_features_and_a_missing_one_is_named() {
    let place = Place::new();
    for feature in ["tail_call", "gc", "exceptions", "memory64"] {
        let module = in_repository(&format!("wasm-modules/features/{feature}.wat"));
        let ran = bench(&place, &obtainable(), &format!("--wasm {module} --strict")).exits(0);
        ran.row("runtime=wasmtime status=ok");
        ran.row("runtime=bun status=ok");
        if obtainable().contains(&"wazero") {
            ran.reason("runtime=wazero status=unsupported", &format!("lacks the feature {feature}"));
            ran.row(&format!("runtime=wasm2c status={}", if feature == "gc" { "unsupported" } else { "ok" }));
        }
    }
}

#[test]
fn an_overflow_names_the_flag_that_cures_it() {
    let place = Place::new();
    let text = r#"(memory (export "memory") 1)
      (func $down (param $left i32)
        (if (local.get $left) (then (call $down (i32.sub (local.get $left) (i32.const 1)))))
        (i32.store (i32.and (local.get $left) (i32.const 255)) (local.get $left)))
      (func (export "_start") (call $down (i32.const 700000)))"#;
    place.write("deep.wat", text);
    let short = bench(&place, &obtainable(), "--wasm deep.wat");
    short.row("runtime=wasmtime status=failed");
    for row in short.rows().iter().filter(|row| row["status"] != "ok") {
        assert!(row["reason"].contains("--stack MIB"), "{row:?}");
    }
    bench(&place, &obtainable(), "--wasm deep.wat --stack 256 --strict").exits(0);
}

#[test]
fn two_runs_of_a_command_match_whatever_its_file_is_called() {
    let place = Place::new();
    for name in ["before", "after"] {
        place.write(&format!("{name}.wat"), format!(r#"{WORK} (func (export "_start") (call $work (i32.const 9)))"#));
        bench(&place, &["wasmtime"], &format!("--wasm {name}.wat --out {name}")).exits(0);
    }
    place.run("compare before after --format csv").exits(0).row("runtime=wasmtime tests=1");
}
