//! JavaScript benchmarks that are wrong, and the message that each gets.

use crate::common::{Place, number};
use crate::javascript::engines;

const VARIANTS: &str = "export const variants = { a: () => 1 };";
const TESTS: &str = "export const tests = { t: { run: (it) => it } };";

#[test]
fn a_benchmark_that_cannot_be_read_is_refused_with_its_cause_and_its_line() {
    let place = Place::new();
    for (text, words) in [
        (format!("{VARIANTS}\nlet x = ;\n{TESTS}"), "(bench.mjs:2"),
        (format!("\n\nimport 'no-such-package';\n{VARIANTS}{TESTS}"), "(bench.mjs:3, in the top level"),
        (format!("{VARIANTS}{TESTS}\nthrow new RangeError('early');"), "RangeError: early (bench.mjs:2,"),
        (VARIANTS.to_owned(), "it exports no `tests`"),
        (format!("export const variants = {{ a: 1 }};{TESTS}"), "variants.a must be a function"),
        (format!("{VARIANTS}{}", TESTS.replace("run:", "size: 1, run:")), "tests.t has `size`, which is none of"),
        (format!("{VARIANTS}{}", TESTS.replace("run:", "sizes: [1.5], run:")), "must be a list of whole numbers"),
    ] {
        place.write("bench.mjs", text);
        engines().into_iter().for_each(|engine| drop(place.bench_js(&[engine], "").exits(2).says(words)));
    }
    place.write("bench.mjs", format!("{VARIANTS}{TESTS}"));
    place.bench_js(&["wasmtime"], "").exits(2).says("wasmtime runs no JavaScript: with --js, choose among bun");
    place.bench_js(&["bun"], "--invoke f").exits(2).says("--js takes only --no-verify");
    place.bench_js(&["bun"], "--variant b").exits(2).says("unknown variant `b`");
}

#[test]
fn a_crash_shows_its_exception_first_and_a_run_without_any_cell_has_failures() {
    let place = Place::new();
    let crash = "() => { setTimeout(() => null.length); return new Promise((done) => setTimeout(done, 5000)); }";
    place.write("bench.mjs", format!("export const variants = {{ a: {crash} }};{TESTS}"));
    place.bench_js(&engines(), "").exits(1);
    let failures = place.view("failures");
    engines().iter().for_each(|engine| failures.reason(&format!("runtime={engine} status=failed"), "TypeError: "));
}

#[test]
fn a_variant_that_fails_costs_no_other_its_figure() {
    let place = Place::new();
    place.write(
        "bench.mjs",
        "let calls = 0;
         export const variants = {
           missing: () => import('no-such-package'),
           throwing: () => () => { throw new TypeError('no'); },
           rejecting: () => () => Promise.reject(new Error('later')),
           pending: () => () => new Promise(() => {}),
           counting: () => () => (calls++ < 3 ? 1 : 2),
           opaque: () => () => new (class Handle { #content = 1; })(),
           sound: () => () => 1,
           other: () => () => 1,
         };
         export const tests = { t: { run: (f) => f() } };",
    );
    let ran = place.bench_js(&engines(), "--timeout 20").exits(0);
    for engine in engines() {
        let reason = |variant: &str, words: &str| {
            ran.reason(&format!("runtime={engine} variant={variant} status=failed"), words)
        };
        reason("missing", "(bench.mjs:3, in loading missing)");
        reason("throwing", "TypeError: no (bench.mjs:4, in run)");
        reason("rejecting", "Error: later (bench.mjs:5, in run)");
        reason("pending", "a promise ");
        reason("opaque", "its result holds a Handle, whose content cannot be read");
        reason("counting", "its result changes: it is `1` in call 1, and `2`");
        assert!(
            number(&ran.row(&format!("runtime={engine} variant=other baseline=sound status=ok")), "slowdown") > 0.0
        );
    }
}

#[test]
fn an_input_that_is_not_made_anew_or_a_file_that_is_edited_gives_no_figure() {
    let place = Place::new();
    let tests = "export const tests = { t: { input: () => list, run: (_, it) => it.sort().length } };";
    place.write("bench.mjs", format!("const list = [3, 1, 2]; {VARIANTS} {tests}"));
    place.bench_js(&["bun"], "").exits(1).reason("status=failed", "input must return a new and equal one each time");

    let editing =
        "export const variants = { a: async () => (await import('node:fs')).appendFileSync('bench.mjs', ' ') };";
    place.write("bench.mjs", format!("{editing}{TESTS}"));
    place.bench_js(&["bun"], "").exits(1).says("bench.mjs was changed while it was being measured");
}

#[test]
fn a_variant_that_is_imported_at_the_top_has_no_size_and_no_cold_start() {
    let place = Place::new();
    place.write("code.mjs", "export default () => 1;");
    place.write(
        "bench.mjs",
        "import f from './code.mjs'; export const variants = { a: () => f, inline: () => () => Math.abs(1) }; export const tests = { t: { run: (f) => f() } };",
    );
    let ran = place.bench_js(&["bun"], "--measure cold --measure size").exits(0).says("Write its `import()` inside");
    assert!(["size", "cold"].iter().all(|it| number(&ran.row(&format!("variant=inline measure={it}")), "value") > 0.0));
    ran.reason("measure=size value=", "only if its own function holds its `import()`");
    ran.reason("measure=cold value=", "its cold start failed");
}
