//! Tests that would give a wrong number, and valid C that must give a right one.

use crate::common::{Place, Ran, flags, number, obtainable};

/// A function whose time follows its argument, and that no compiler can shorten.
const WORK: &str = "unsigned work(unsigned steps) { static volatile unsigned seed = 7; unsigned x = seed; \
                    while (steps--) x = x * x + steps; return x; }";

/// Writes a suite whose tests have these bodies of `main`.
fn suite(place: &Place, folder: &str, tests: &[(&str, &str)]) {
    place.write(&format!("{folder}/suite.toml"), "name = \"odd\"\ntests = [\"*.c\"]\nsources = [\"work.c\"]\n");
    place.write(&format!("{folder}/work.c"), WORK);
    for (name, body) in tests {
        let head =
            "#include <stdlib.h>\n#include <unistd.h>\nunsigned work(unsigned);\nenum { WASM = sizeof(long) == 4 };";
        place.write(&format!("{folder}/{name}.c"), format!("{head}\nint main(void) {{ {body} }}\n"));
    }
}

/// Measures the suite on Wasmtime, and returns the view `tests`.
fn tests_of(place: &Place, folder: &str) -> Ran {
    place
        .run(&format!(
            "bench --suite ./{folder} --runtime wasmtime --variant lime1 --rounds 2 --timeout 30 --out {folder}.run"
        ))
        .exits(0);
    place.run(&format!("table {folder}.run --view tests --format csv")).exits(0)
}

const SOUND: (&str, &str) = ("sound", r#"printf("%u\n", work(9000)); return 0;"#);

#[test]
fn a_suite_is_never_measured_with_the_code_of_another_that_has_the_same_file_names() {
    let place = Place::new();
    // A name that the shared cache has never seen, so that the first suite is the one that could poison it.
    let name = format!("count{}", fastrand::u32(..));
    suite(&place, "first", &[(&name, "work(9000); return 0;")]);
    suite(&place, "second", &[(&name, "work(9000); return WASM ? 42 : 0;"), ("z", SOUND.1)]);
    suite(&place, "third", &[(&name, "this is not C")]);
    tests_of(&place, "first").row(&format!("runtime=wasmtime test={name} status=ok"));
    tests_of(&place, "second").reason(&format!("runtime=wasmtime test={name}"), "returned 42");
    place.run("bench --suite ./third --runtime wasmtime --variant lime1").exits(2).says("undeclared identifier");
}

#[test]
fn a_suite_gives_the_same_module_wherever_it_lies() {
    let place = Place::new();
    let built = ["here", "over/there"].map(|folder| {
        suite(&place, folder, &[("checked", "\n#include <assert.h>\nassert(work(9000) != 1); return 0;")]);
        let ran = place.run(&format!("build --suite ./{folder} --runtime wasmtime --variant lime1")).exits(0);
        ran.out.split_once("module ").unwrap().1.to_owned()
    });
    assert_eq!(built[0], built[1]);
}

#[test]
fn a_test_with_no_work_or_with_growing_work_counts_nowhere() {
    let place = Place::new();
    let tests = [
        SOUND,
        ("empty", "return 0;"),
        ("cached", r#"static unsigned x; if (!x) x = work(9000); printf("%u\n", x); return 0;"#),
        ("cached_for_long", r#"static unsigned x; if (!x) x = work(90000000); printf("%u\n", x); return 0;"#),
        ("gone_in_wasm", r#"if (!WASM) work(90000); puts("done"); return 0;"#),
        (
            "cached_lines",
            r#"static unsigned x; if (!x) x = work(9000); for (int i = 0; i < 20; i++) printf("%u\n\n\n\n", x);"#,
        ),
        ("growing_in_wasm", r#"static unsigned steps; work(WASM ? steps += 200 : 9000); puts("done"); return 0;"#),
        ("growing", r#"static unsigned steps; work(steps += 200); puts("done"); return 0;"#),
    ];
    suite(&place, "odd", &tests);
    let ran = tests_of(&place, "odd");
    for test in ["empty", "cached", "cached_for_long", "cached_lines", "gone_in_wasm"] {
        ran.reason(&format!("runtime=wasmtime test={test} slowdown="), "no measurable work");
    }
    ran.reason("runtime=wasmtime test=growing slowdown=", "drifts");
    ran.reason("runtime=wasmtime test=growing_in_wasm slowdown=", "drifts");
    place.run("table odd.run --format csv").row("runtime=wasmtime tests=1");
}

#[test]
fn waiting_counts_as_time_though_only_webassembly_waits() {
    let place = Place::new();
    suite(&place, "nap", &[("nap", r#"if (WASM) usleep(20000); printf("%u\n", work(9000)); return 0;"#)]);
    assert!(number(&tests_of(&place, "nap").row("runtime=wasmtime"), "nanos") > 19e6);
}

#[test]
fn every_way_of_printing_is_checked_and_silence_is_named() {
    let place = Place::new();
    let tests = [
        SOUND,
        ("on_stderr", r#"work(9000); fprintf(stderr, "%d\n", WASM); return 0;"#),
        ("by_write", r#"work(9000); return write(1, WASM ? "a\n" : "b\n", 2) != 2;"#),
        ("by_same_write", r#"work(9000); return write(1, "a\n", 2) != 2;"#),
        ("remark", r#"fprintf(stderr, "%d\n", WASM); printf("%u\n", work(9000)); return 0;"#),
        ("silent", "work(9000); return 0;"),
    ];
    suite(&place, "prints", &tests);
    let ran = tests_of(&place, "prints");
    ran.reason("runtime=wasmtime test=on_stderr status=failed", "wrong standard error");
    ran.reason("runtime=wasmtime test=by_write status=failed", "is `a`, not `b`");
    ran.row("runtime=wasmtime test=by_same_write status=ok");
    ran.row("runtime=wasmtime test=remark status=ok");
    assert!(place.run("table prints.run").out.contains("nothing is printed by silent,"));
}

#[test]
fn valid_c_works_and_exit_is_named() {
    let place = Place::new();
    let tests = [
        ("no_return", r#"printf("%u\n", work(9000));"#),
        ("reads", r#"char c; printf("%u\n", work(9000)); return getchar() != EOF || read(0, &c, 1) != 0;"#),
        ("exits", "work(9000); exit(0);"),
    ];
    suite(&place, "valid", &tests);
    place.write("valid/no_prototype.c", "unsigned work(unsigned);\nint main() { printf(\"%u\\n\", work(9000)); }\n");
    let ran = tests_of(&place, "valid");
    ran.row("runtime=wasmtime test=no_prototype status=ok");
    ran.row("runtime=wasmtime test=no_return status=ok");
    ran.row("runtime=wasmtime test=reads status=ok");
    ran.reason("runtime=wasmtime test=exits status=failed", "called exit");
}

#[test]
fn three_times_the_work_in_webassembly_shows_as_three_times_the_slowdown() {
    let place = Place::new();
    let thrice = r#"work(WASM ? 150000 : 50000); puts("done"); return 0;"#;
    suite(&place, "twins", &[("once", r#"work(50000); puts("done"); return 0;"#), ("thrice", thrice)]);
    place.run(&format!("bench --suite ./twins --variant lime1 --out run {}", flags("runtime", &obtainable()))).exits(0);
    let tests = place.run("table run --view tests --format csv");
    for runtime in obtainable() {
        let slowdown = |test: &str| number(&tests.row(&format!("runtime={runtime} test={test}")), "slowdown");
        let factor = slowdown("thrice") / slowdown("once");
        assert!((2.4..3.75).contains(&factor), "{runtime}: {factor}");
    }
}

#[test]
fn runs_whose_sources_differ_outside_the_suites_folder_are_not_merged() {
    let place = Place::new();
    suite(&place, "suite", &[SOUND]);
    std::fs::remove_file(place.path("suite/work.c")).unwrap();
    place.write("suite/suite.toml", "name = \"odd\"\ntests = [\"*.c\"]\nsources = [\"../work.c\"]\n");
    for (runtime, seed) in [("wasmtime", "= 7"), ("bun", "= 8")] {
        place.write("work.c", WORK.replace("= 7", seed));
        place
            .run(&format!("bench --suite ./suite --runtime {runtime} --variant lime1 --rounds 1 --out {runtime}"))
            .exits(0);
    }
    place.run("merge wasmtime bun --out both").exits(2).says("different suites");
}

#[test]
fn a_suite_rebuilt_without_optimizing_is_compared_by_time() {
    let place = Place::new();
    suite(&place, "old", &[SOUND]);
    suite(&place, "new", &[SOUND]);
    place.write("new/suite.toml", place.read("old/suite.toml") + "flags = [\"-O0\"]\n");
    place.write("new/work.c", WORK.replace("unsigned x", "steps *= 10; unsigned x"));
    tests_of(&place, "old");
    tests_of(&place, "new");
    let ran = place.run("compare old.run new.run --format csv").exits(0);
    assert!(number(&ran.row("runtime=wasmtime basis=time"), "change") > 3.0);
}
