//! Real projects as suites: C++, a library's own build, variants, input files, two versions, and `apps`.

use crate::common::{Place, Ran, Tool, in_repository, number};

const ONCE: &str = "--runtime wasmtime --variant lime1 --rounds 1 --format csv";

/// Takes `STEPS` dependent steps, and prints the result.
const SPIN: &str = "int main(void) { volatile unsigned x = 3; for (int i = 0; i < STEPS; i++) { x = x * x + 1; } \
                    printf(\"%u\\n\", x); }";

fn suite(place: &Place, folder: &str, keys: &str) {
    place.write(&format!("{folder}/suite.toml"), format!("name = \"mine\"\ntests = [\"*.c*\"]\n{keys}"));
}

fn digest_of_module(ran: &Ran) -> String {
    ran.out.split("module ").nth(1).expect("a ready cell")[..8].to_owned()
}

#[test]
fn the_examples_in_cxx_and_with_cmake_are_measured() {
    let place = Place::with(&[Tool::Cmake, Tool::Make]);
    place.run("init words --example cpp").exits(0);
    let ran = place.run("bench --suite words --runtime wasmtime --rounds 1 --format csv --strict").exits(0);
    assert!(!ran.err.contains("nothing is printed"), "{}", ran.err);
    assert!(
        number(&ran.row("variant=O2 status=ok"), "module_bytes")
            != number(&ran.row("variant=Os status=ok"), "module_bytes")
    );

    place.run("init 'my paths' --example cmake").exits(0);
    place.run(&format!("bench --suite 'my paths' {ONCE} --strict")).exits(0).row("runtime=wasmtime status=ok");
    assert!(!place.path("my paths/library/build").exists(), "the user's folder stays clean");
    place.write("my paths/library/paths.cpp", "#warning first\n\nint wrong = missing;\n");
    let failed = place.run(&format!("bench --suite 'my paths' {ONCE}")).exits(2);
    let failed = failed.says("my paths/library/paths.cpp:3:13: error: use of undeclared identifier 'missing'");
    let log = failed.err.split("The whole log is ").nth(1).unwrap().trim();
    assert!(std::fs::read_to_string(log).unwrap().contains("#warning first"));
}

#[test]
fn cxx_output_is_checked_and_a_throw_is_named() {
    let place = Place::new();
    suite(&place, "s", "");
    let start = "#include <fstream>\n#include <iostream>\nint main(int count, const char *[]) { for (volatile int i = 0; i < 9999; i = i + 1) {}";
    place.write("s/width.cc", format!("{start} std::cout << sizeof(long) << std::endl; }}"));
    place.write("s/file.cpp", format!("{start} std::cout << std::hex << 254 + !std::ifstream(\"none\") << 10; }}"));
    place.write(
        "s/thrown.cxx",
        format!("{start} try {{ throw count; }} catch (int it) {{ std::printf(\"%d\", it); }} }}"),
    );
    place.run(&format!("bench --suite s {ONCE} --out run")).exits(0);
    let tests = place.run("table run --view tests --format csv");
    tests.reason("runtime=wasmtime test=width", "is `4`, not `8`");
    tests.reason("runtime=wasmtime test=thrown", "cannot catch");
    tests.row("runtime=wasmtime test=file status=ok");
}

#[test]
fn each_edit_rebuilds_a_make_project_and_nothing_else_does() {
    let place = Place::with(&[Tool::Make]);
    let library = "[library]\nsource = \"../lib\"\ncommands = [[\"make\"]]\nlink = [\"libit.a\"]\ninclude = [\".\"]";
    suite(&place, "s", &format!("inputs = [\"data/*\"]\n{library}"));
    // This Makefile does not know that its object depends on the header, and a native object lies beside it.
    let makefile = |flags: &str| format!("CFLAGS = {flags}\nlibit.a: it.o\n\t$(AR) rcs $@ $^\n");
    place.write("lib/Makefile", makefile("-DMORE=1"));
    place.write("lib/it.c", "#include \"private.h\"\nint it(void) { return SOME + MORE; }");
    place.write("lib/private.h", "#define SOME 1");
    place.write("lib/it.o", "stale");
    place.write("outside.h", "#define OTHER 1");
    place.write("s/data/in \"put\"", "a");
    let test = r#"#include "../outside.h"
        int it(void);
        int main(void) { printf("%d %s", it() + OTHER, (const char *) wg_input("data/in \"put\"", NULL)); }"#;
    place.write("s/test.c", test);

    let build = || place.run("build --suite s --runtime wasmtime --variant lime1").exits(0);
    let mut seen = vec![digest_of_module(&build())];
    for (file, text) in [
        ("lib/private.h", "#define SOME 5".to_owned()),
        ("lib/Makefile", makefile("-DMORE=9")),
        ("s/data/in \"put\"", "b".to_owned()),
        ("outside.h", "#define OTHER 7".to_owned()),
    ] {
        place.write(file, text);
        let digest = digest_of_module(&build());
        assert!(!seen.contains(&digest), "an edit of {file} went unseen");
        seen.push(digest);
    }
    let again = build();
    assert!(!again.err.contains("building mine") && seen.last() == Some(&digest_of_module(&again)), "{}", again.err);
}

#[test]
fn a_tests_set_up_runs_once_and_is_not_timed() {
    let place = Place::new();
    suite(&place, "s", "inputs = [\"*.bin\"]\nexpected = \"{test}.exp\"");
    place.write("s/input.bin", [0, 200, 0]);
    place.write("s/empty.bin", "");
    let test = r#"#include <unistd.h>
        static int calls;
        static size_t length, none = 9;
        static const unsigned char *bytes;
        int wg_prepare(void) { calls++; bytes = wg_input("input.bin", &length); wg_input("empty.bin", &none); return sleep(1); }
        int main(void) { for (volatile int i = 0; i < 9999; i++) {} printf("%d %zu %zu %d\n", calls, length, none, bytes[1]); }"#;
    place.write("s/test.c", test);
    place.write("s/test.exp", "1 3 0 200");
    place.run(&format!("bench --suite s {ONCE} --out run")).exits(0).row("runtime=wasmtime status=ok");
    // The first iteration counts as warm-up, and so would a set-up that was timed.
    let warm_up = number(&place.run("table run --view warmup --format csv").row("runtime=wasmtime"), "longest_nanos");
    assert!(warm_up < 1e9, "{warm_up}");
}

#[test]
fn a_version_whose_native_build_fails_a_test_gets_no_figure_for_it() {
    let place = Place::new();
    for (folder, steps, result) in [("old", "9999", "0"), ("new", "8888", "sizeof(long) == 8")] {
        suite(&place, folder, "");
        place.write(
            &format!("{folder}/test.c"),
            SPIN.replace("STEPS", steps).replace("x); }", &format!("x); return {result}; }}")),
        );
    }
    let ran = place.run(&format!("bench --suite old --suite new {ONCE}")).exits(0);
    ran.row("variant=old/lime1 status=ok");
    ran.reason("variant=new/lime1 status=failed", "its own native build returned 1");
}

#[test]
fn a_suites_variants_have_their_flags_and_their_commands() {
    let place = Place::new();
    let variant = |name: &str, keys: &str| format!("[[variant]]\nname = \"{name}\"\n{keys}\n");
    let levels = ["O0", "O1", "O2", "O3", "Os", "Oz"].map(|level| variant(level, &format!("flags = [\"-{level}\"]")));
    let swapped = variant(
        "swapped",
        r#"flags = ["-O2"]
        after = [["./swap", "{module}", "$HOME; it"]]"#,
    );
    suite(&place, "s", &(levels.concat() + &swapped));
    for file in ["draw.h", "compress.c", "dispatch.c", "parse.c", "sort.c"] {
        place.write(
            &format!("s/{file}"),
            std::fs::read(in_repository(&format!("wasm-modules/suites/mixed/{file}"))).unwrap(),
        );
    }
    place.script("s/swap", "test \"$2\" = '$HOME; it' && grep -q target_features \"$1\" && sed -i 's/no such command/no such order!!/' \"$1\"");
    let ran = place.run("bench --suite s --runtime wasmtime --rounds 1 --format csv --strict").exits(0);
    assert_eq!(ran.rows().len(), 8);
    assert!(ran.rows().iter().all(|row| !row["note"].contains("same module")), "{}", ran.out);
    let size = |variant: &str| number(&ran.row(&format!("variant={variant}")), "module_bytes");
    assert!(size("Os") < size("O2") && size("O2") < size("O0") && size("swapped") == size("O2"), "{}", ran.out);

    place.script("s/swap", "echo 'error: not today' >&2; false");
    place
        .run("bench --suite s --runtime wasmtime --variant SWAPPED")
        .exits(2)
        .says("variant swapped")
        .says("not today");
}

#[test]
fn of_two_versions_only_the_test_that_changed_is_slower() {
    let place = Place::new();
    for (folder, steps) in [("before", "50000"), ("after", "150000")] {
        suite(&place, folder, "");
        place.write(&format!("{folder}/changed.c"), SPIN.replace("STEPS", steps).replace("x * x", "x * 69069"));
        place.write(&format!("{folder}/same.c"), SPIN.replace("STEPS", "50000"));
    }
    place.write("after/added.c", SPIN.replace("STEPS", "50000"));
    let ran =
        place.run("bench --suite old=before --suite new=after --runtime wasmtime --variant lime1 --strict --out run");
    ran.exits(0).says("not every version has it: added").says("the output of changed differs");
    let tests = place.run("compare run --base-variant old --head-variant new --view tests --format csv").exits(0);
    let change =
        |test: &str| number(&tests.row(&format!("variant=new/lime1 base_variant=old/lime1 test={test}")), "change");
    assert!((2.0..4.5).contains(&change("changed")) && (0.6..1.6).contains(&change("same")), "{}", tests.out);
}

/// Unoptimized, since that compiles in a quarter of the time.
#[test]
fn every_test_of_apps_gives_what_native_gives() {
    let place = Place::new();
    place.write("s/suite.toml", "base = \"apps\"\nc_flags = [\"-O0\"]");
    place
        .run(&format!("bench --suite s {ONCE} --strict --out run"))
        .exits(0)
        .row("runtime=wasmtime status=ok tests=21");
    let families = place.run("table run --view families --runtime wasmtime --format csv").rows();
    let names: Vec<&str> =
        families.iter().filter(|row| row["runtime"] == "wasmtime").map(|row| &*row["family"]).collect();
    assert_eq!(names, ["pcre2", "quickjs", "sqlite", "webp", "zlib", "zstd"]);
}

#[test]
fn a_header_that_a_library_includes_by_its_absolute_path_is_part_of_its_build() {
    let place = Place::with(&[Tool::Make]);
    suite(&place, "s", "[library]\nsource = \"../lib\"\ncommands = [[\"make\"]]\nlink = [\"libit.a\"]");
    place.write("lib/Makefile", "libit.a: it.o\n\t$(AR) rcs $@ $^\n");
    place.write("lib/it.c", format!("#include \"{}\"\nint it(void) {{ return SOME; }}", place.path("far.h").display()));
    place.write("s/test.c", "int it(void);\nint main(void) { printf(\"%d\", it()); }");
    let built = [1, 2, 1].map(|value| {
        place.write("far.h", format!("#define SOME {value}"));
        digest_of_module(&place.run("build --suite ./s --runtime wasmtime --variant lime1").exits(0))
    });
    assert!(built[0] != built[1] && built[0] == built[2], "{built:?}");
}
