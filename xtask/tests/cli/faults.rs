//! Runtimes that misbehave: the result is a row with the reason, never a wrong number.

use crate::common::{Place, Ran, in_repository, number};

fn faulty(place: &Place, modes: &[&str], more: &str) -> std::process::Command {
    let fixtures = in_repository("xtask/tests/fixtures");
    let runtimes: String = modes.iter().map(|mode| format!(" --runtime faulty@1:{mode}=node")).collect();
    let definition = format!("--definition {fixtures}/faulty.toml --run-flags faulty={fixtures}/faulty.mjs");
    place.command(&format!(
        "bench {definition} {runtimes} --suite {fixtures}/suite --variant mvp --rounds 2 --out run --format csv {more}"
    ))
}

#[test]
fn a_fault_in_one_test_keeps_the_other_tests_and_cells() {
    let place = Place::new();
    let mut command = faulty(&place, &["sound", "chatty", "crash", "wrong", "zero", "restless"], "--strict");
    let cells = Ran::of(command.env("LEAKED", "1").env("NODE_OPTIONS", "--no-such-option")).exits(1);
    for mode in ["sound", "chatty", "restless"] {
        cells.row(&format!("mode={mode} status=ok tests=3"));
    }
    let tests = place.run("table run --view tests --format csv");
    for (mode, words) in
        [("crash", "SIGSEGV"), ("crash", "my last words"), ("wrong", "is `6000`, not `5000`"), ("zero", "took no time")]
    {
        cells.row(&format!("mode={mode} status=partial tests=2"));
        tests.reason(&format!("mode={mode} test=beta status=failed slowdown= nanos="), words);
    }
    assert!(place.run("table run --view warmup --format csv").row("mode=restless")["unsettled_tests"].contains("beta"));
    place.run("compare run --base faulty:sound --head faulty:crash --fail-over 900%").exits(1).says("newly fails beta");

    // Memory is the child's own: native needs far less than wasmgauge, which started it.
    if cfg!(target_os = "linux") {
        assert!(number(&place.run("table run --view costs --format csv").row("mode=native"), "peak_bytes") < 4e6);
    }
}

#[test]
fn a_hang_is_stopped_with_every_process_it_started() {
    let place = Place::new();
    let more = format!("--timeout 8 --env faulty=PID_FILE={}", place.path("pid").display());
    Ran::of(&mut faulty(&place, &["hang"], &more)).exits(0).row("mode=hang status=partial tests=2");
    place.run("table run --view failures --format csv").reason("test=beta kind=timeout", "time limit");
    let state = Ran::of(place.program("sh").args(["-c", "cat /proc/$(cat pid)/stat"])).out;
    assert!(!place.read("pid").is_empty() && (state.is_empty() || state.contains(") Z")), "{state}");
}

#[test]
fn false_clocks_and_silent_interpreters_get_no_figure() {
    let place = Place::new();
    let ran =
        Ran::of(&mut faulty(&place, &["frozen", "coarse", "fast", "slow", "sluggish", "interpreter"], "")).exits(0);
    for (mode, words) in
        [("frozen", "frozen"), ("coarse", "too coarse"), ("fast", "clock is false"), ("slow", "% of the host's")]
    {
        ran.reason(&format!("mode={mode} status=failed slowdown="), words);
    }
    ran.reason("mode=sluggish status=suspect slowdown=", "its hint");
    ran.row("mode=interpreter status=ok");
    place.run("table run --view ranking --format csv").row("mode=sluggish rank=");
}

#[test]
fn a_program_that_cannot_start_is_quoted_with_its_release_and_command() {
    let place = Place::new();
    place.script("renamed", "echo \"error: unexpected argument '$2'\" >&2; exit 2");
    place.script("unlinked", "echo 'error while loading shared libraries: libatomic.so.1' >&2; exit 127");
    let ran = place.run("bench --runtime wasmer@9.0.0=./renamed --runtime node=./unlinked --suite mixed --variant lime1 --format csv").exits(1);
    ran.reason(
        "runtime=wasmer status=failed",
        "wasmer 9.0.0 (cranelift): `renamed compile --cranelift -o module.wasmu module.wasm`",
    );
    ran.reason("runtime=wasmer", "unexpected argument '--cranelift'");
    ran.reason("runtime=node status=failed", "libatomic.so.1 / install that library");
}

#[test]
fn half_a_compiled_file_or_a_damaged_one_is_never_taken_from_the_cache() {
    let place = Place::new();
    let name = format!("copier{}", fastrand::u32(..));
    let copy =
        format!("if test -e {}; then cp $0 $1; else head -c 99 $0 > $1; exit 3; fi", place.path("works").display());
    let compile = format!(r#"compile = [["sh", "-c", "{copy}", "{{module}}", "{{out}}/m.wasm"]]"#);
    let run = r#"run = ["{node}", "{hosts}/js/host.mjs", "{out}/m.wasm"]"#;
    place.write("tenth.toml", format!("name = \"{name}\"\nmode = [{{ name = \"jit\", jit = true }}]\n[[layout]]\nprograms.node = [\"node\"]\n{compile}\n{run}\n"));
    let bench = format!(
        "bench --definition tenth.toml --runtime {name}@1=node --suite mixed --test sort --variant mvp --rounds 1 --format csv"
    );
    place.run(&bench).exits(1).reason("status=failed", "exit status: 3");
    place.write("works", "");
    place.run(&bench).exits(0).row("version=1 status=ok");

    for file in glob::glob(&format!("{}/compiled/{name}-*/m.wasm", crate::common::cache().display())).unwrap().flatten()
    {
        std::fs::write(&file, vec![0; file.metadata().unwrap().len() as usize]).unwrap();
    }
    place.run(&bench).exits(0).says("has changed since it was cached").row("version=1 status=ok");
}
