//! `explain` and `native:portable`: why a test is slow.

use crate::common::{Place, Ran, must_run_all, number, obtainable};

/// `culprit` takes ten times the steps in WebAssembly, and `large` is the largest natively.
const FUNCTIONS: &str = r#"#include <stdio.h>
static volatile unsigned steps = 20000;
#define WORK(name, count, add) __attribute__((noinline)) static unsigned name(unsigned x) { \
    for (unsigned left = (count); left > 0; left--) { x = x * x + add; } return x; }
WORK(large, 3 * steps, 1)
WORK(culprit, (sizeof(long) == 4 ? 10 : 1) * steps, 3)
__attribute__((visibility("default"))) unsigned both(void) { return large(steps) + (culprit(steps) == 7); }
"#;

/// `often` gives `step` three times the work that `seldom` does.
const CALLERS: &str = r"static volatile unsigned sink;
__attribute__((noinline)) static unsigned step(unsigned x, unsigned left) { for (; left > 0; left--) { x = x * x + 5; } return x; }
__attribute__((noinline)) static void often(void) { sink = step(steps, 3 * steps / 2); }
__attribute__((noinline)) static void seldom(void) { sink = step(steps + 1, steps / 2) + 2; }
";

/// Nine tenths of the work is in the lines 4 and 5, of which the first is inlined.
const TWO_LOOPS: &str = r#"#include <stdio.h>
static volatile unsigned steps = 20000 + MORE;
__attribute__((noinline)) static unsigned two_loops(unsigned x);
static inline unsigned square(unsigned x) { return x * x + 1; }
static unsigned two_loops(unsigned x) { for (unsigned left = 9 * steps; left > 0; left--) { x = square(x); }
    for (unsigned left = steps; left > 0; left--) { x = x * x + 3; } return x; }
int main(void) { printf("%u\n", two_loops(steps)); }
"#;

fn with_suite(keys: &str) -> Place {
    let place = Place::new();
    place.write("s/suite.toml", format!("name = \"s\"\ntests = [\"*.c\"]\n{keys}"));
    place.write("s/work.c", format!("{FUNCTIONS} int main(void) {{ printf(\"%u\\n\", both()); }}"));
    place
}

/// `None` where the system lets no program be sampled, and `explain` has said so. In CI, that is a failure.
fn explain(place: &Place, more: &str) -> Option<Ran> {
    let ran = place.run(&format!("explain --format csv {more}"));
    if !must_run_all() && ran.err.contains("does not let programs be sampled") {
        ran.exits(1).says("perf_event_paranoid");
        return None;
    }
    Some(ran.exits(0))
}

#[track_caller]
fn blames_the_culprit(ran: &Ran, base: &str) {
    let first = &ran.rows()[0];
    assert_eq!(first["function"], "culprit", "{}", ran.out);
    assert!(number(first, "nanos") > 3.0 * number(first, base) && number(first, "excess") > 0.3, "{}", ran.out);
    assert!(number(&ran.row("function=large"), base) > number(first, base), "{}", ran.out);
}

#[test]
fn the_function_that_is_slow_in_webassembly_only_comes_first() {
    let place = with_suite("");
    place.write(
        "s/work.c",
        format!("{FUNCTIONS} {CALLERS} int main(void) {{ often(); seldom(); printf(\"%u\", both()); }}"),
    );
    for runtime in obtainable().into_iter().filter(|name| !["wasmedge", "wazero"].contains(name)) {
        let Some(ran) = explain(&place, &format!("--suite s --test work --runtime {runtime} --out profile")) else {
            return;
        };
        blames_the_culprit(&ran, "native_nanos");
        let has_stack = |side: &str, function: &str| {
            place.read("profile").lines().any(|stack| stack.contains(side) && stack.contains(function))
        };
        assert!(has_stack("/lime1;", ";culprit ") && has_stack("native;", ";large "));
        assert!(place.read("profile.svg").contains(">culprit"));
        if ["wasmtime", "wasmer", "node"].contains(&runtime) {
            let callers = ran.row("function=step")["callers"].clone();
            let share: f64 = callers.strip_prefix("often ").unwrap().split('%').next().unwrap().parse().unwrap();
            assert!((60.0..90.0).contains(&share) && callers.contains(", seldom "), "{runtime}: {callers}");
        }
        let command = ran.err.split("to run this test alone: ").nth(1).unwrap().lines().next().unwrap();
        Ran::of(place.program("sh").args(["-c", command])).exits(0).says("@wg time ");
    }
}

#[test]
fn exports_and_commands_are_explained_too_and_a_run_gives_the_flags() {
    let place = Place::new();
    place.write("lib.c", FUNCTIONS);
    place.zig("cc -O2 --target=wasm32-wasi -mexec-model=reactor -rdynamic lib.c -o lib.wasm");
    place.zig("cc -O2 -shared lib.c -o lib.so");
    place
        .run(
            "bench --wasm lib.wasm --native lib.so --invoke both --runtime wasmtime --runtime bun --rounds 1 --out run",
        )
        .exits(0);
    let Some(ran) = explain(&place, "run --runtime wasmtime") else { return };
    blames_the_culprit(&ran, "native_nanos");

    place.write(
        "app.c",
        format!("{FUNCTIONS} int main(void) {{ for (int i = 0; i < 500; i++) {{ printf(\"%u\", both()); }} }}"),
    );
    place.zig("cc -O2 --target=wasm32-wasi app.c -o app.wasm");
    place.zig("cc -O2 app.c -o app");
    // A command's time holds what the other tests take of its core, so the shares are theirs too. The samples are not.
    let ran = explain(&place, "--wasm app.wasm --native app --runtime wasmtime").unwrap();
    let [culprit, large] = ["culprit", "large"].map(|function| ran.row(&format!("function={function}")));
    let gap = |row| number(row, "nanos") - number(row, "native_nanos");
    assert!(gap(&culprit) > 2.0 * number(&culprit, "native_nanos") && gap(&culprit) > gap(&large), "{}", ran.out);
    assert!(number(&large, "native_nanos") > number(&culprit, "native_nanos"), "{}", ran.out);
}

#[test]
fn two_variants_are_set_against_each_other() {
    let place = with_suite(
        "[[variant]]\nname = \"even\"\nflags = [\"-DFACTOR=1\"]\n[[variant]]\nname = \"odd\"\nflags = [\"-DFACTOR=10\"]",
    );
    place.write(
        "s/work.c",
        format!("#ifndef FACTOR\n#define FACTOR 1\n#endif\n{}", place.read("s/work.c").replace("? 10", "? FACTOR")),
    );
    let ran = explain(&place, "--suite s --test work --runtime wasmtime --variant even --variant odd");
    ran.iter().for_each(|ran| blames_the_culprit(ran, "base_nanos"));
}

#[test]
fn a_function_is_shown_by_line_and_by_instruction_beside_another_side() {
    let place = with_suite("flags = [\"-DMORE=0\"]\n[[variant]]\nname = \"twin\"\nflags = [\"-UMORE\", \"-DMORE=8\"]");
    place.write("s/work.c", TWO_LOOPS);
    let function = "--suite s --test work --runtime wasmtime --function two_l";
    let Some(ran) = explain(&place, function) else { return };
    for side in ["native", "wasmtime"] {
        let rows: Vec<_> = ran.rows().into_iter().filter(|row| row["cell"].starts_with(side)).collect();
        let of_lines = || rows.iter().filter(|row| row["kind"] == "line" && row["file"].ends_with("work.c"));
        let share: f64 =
            of_lines().filter(|row| ["4", "5"].contains(&&*row["line"])).map(|row| number(row, "share")).sum();
        assert!((0.8..0.97).contains(&share), "{side}: {share} in {}", ran.out);
        assert!(of_lines().any(|row| row["function"] == "square" && row["inlined_at"] == "work.c:5"), "{}", ran.out);
        assert!(rows.iter().any(|row| row["instruction"].contains("mul ")), "{}", ran.out);
    }
    let twins = explain(&place, &format!("{function} --variant lime1 --variant twin")).unwrap();
    twins.says("`two_loops` is the same code in");
}

#[test]
fn source_lines_do_not_make_another_build_of_the_same_code() {
    let place = with_suite("");
    let digests = |run: &str| {
        place.run(&format!("bench --suite s --runtime wasmtime --variant lime1 --rounds 1 --out {run}")).exits(0);
        let manifest = place.read(&format!("{run}/manifest.json"));
        Vec::from_iter(manifest.lines().filter(|line| line.contains("module_digest")).map(str::to_owned))
    };
    let first = digests("first");
    place.write("s/work.c", format!("// Each line moves down.\n{}", place.read("s/work.c")));
    assert!(first.len() >= 2);
    assert_eq!(first, digests("second"));
}

#[test]
fn a_known_cause_gets_its_sentence() {
    let place = Place::new();
    let ran = place.run("explain --suite libsodium --test scalarmult --runtime wasmtime --variant lime1");
    if !ran.err.contains("does not let programs be sampled") {
        ran.exits(0).says("\n__multi3 ").says("no 128-bit multiply");
    }
}

#[test]
fn what_cannot_be_explained_says_why() {
    let place = with_suite("");
    let refused = |more: &str| place.run(&format!("explain --suite s {more}")).exits(2);
    refused("--test work --runtime wazero").says("Use one of bun, node, wasm2c, wasmer, wasmtime");
    refused("--test work --runtime wasmtime:pulley").says("wasmtime:pulley does not tell");
    refused("--runtime wasmtime").says("--test");
    refused("--test work --runtime wasmtime --runtime bun --runtime node").says("one or two");
    refused("--test work --runtime wasmtime --runtime native:portable").says("[portable]");
}

#[test]
fn portable_native_splits_a_slowdown_into_what_is_lacking_and_what_is_lost() {
    let place = Place::new();
    place.write("s/suite.toml", "name = \"s\"\ntests = [\"*.c\"]\n[portable]\nflags = [\"-DPLAIN\"]");
    let test = "#if defined __wasm__\n#define FACTOR 8\n#elif defined PLAIN && !defined __AES__\n#define FACTOR 4\n#else\n#define FACTOR 1\n#endif\n\
                int main(void) { static volatile unsigned start = 3, sink; unsigned x = start; \
                for (unsigned left = FACTOR * 10000 * start; left > 0; left--) { x = x * x + 1; } sink = x; puts(\"done\"); }";
    place.write("s/work.c", test);
    let ran = place
        .run("bench --suite s --runtime wasmtime --runtime Native:portable --variant lime1 --format csv --out run");
    assert!(ran.out.starts_with("runtime,version,mode,variant,slowdown,low,high,tests,status"), "{}", ran.out);
    let row = ran.exits(0).row("runtime=wasmtime");
    let [slowdown, lacks, loses] = ["slowdown", "lacks", "loses"].map(|name| number(&row, name));
    assert!((2.8..5.6).contains(&lacks) && (1.4..2.8).contains(&loses), "{row:?}");
    assert!((0.8..1.25).contains(&(lacks * loses / slowdown)), "{row:?}");
    let ranked = place.run("table run --view ranking --format csv").rows();
    assert!(ranked.iter().all(|row| row["runtime"] == "wasmtime"), "{ranked:?}");
}
