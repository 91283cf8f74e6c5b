//! JavaScript benchmarks that work, on each kind of engine.

use crate::common::{Place, Ran, flags, number, obtainable};

/// Takes as many dependent steps as it is told.
pub const SPIN: &str = "const spin = (steps) => { let x = 1; for (let i = 0; i < steps; i++) x = Math.imul(x, 69069) + i | 0; return x; };";

/// Node if this machine can install it, and Bun.
pub fn engines() -> Vec<&'static str> {
    ["node", "bun"].into_iter().filter(|engine| obtainable().contains(engine)).collect()
}

impl Place {
    /// Measures `bench.mjs` on `engines`, into a new folder `run`.
    pub fn bench_js(&self, engines: &[&str], more: &str) -> Ran {
        std::fs::remove_dir_all(self.path("run")).ok();
        let rounds = if more.contains("--rounds") { "" } else { "--rounds 1" };
        self.run(&format!(
            "bench --js bench.mjs {} {rounds} --batch-ms 2 --out run --format csv {more}",
            flags("runtime", engines)
        ))
    }
}

#[test]
fn the_example_has_sizes_cold_starts_a_page_and_an_explanation() {
    let (place, engine) = (Place::new(), engines()[0]);
    place.run("init . --example js").exits(0).says("bench --js ././bench.mjs");
    let ran = place.bench_js(&[engine], "--rounds 2 --test 'adler32/[16]*6' --measure cold --strict").exits(0);
    assert!(number(&ran.row("variant=wasm measure=cold"), "value") > 0.0);
    let row = place.view("tests").row("variant=wasm test=adler32/65536 baseline=js size=65536");
    assert!((number(&row, "bytes_per_second") * number(&row, "nanos") / 65536e9 - 1.0).abs() < 1e-4, "{row:?}");

    // The module is part of what its variant ships, and of no other.
    let module = place.path("adler32.wasm").metadata().unwrap().len() as f64;
    let size = |variant: &str| number(&place.view("cells").row(&format!("variant={variant}")), "module_bytes");
    assert!(size("js") < 500.0 && (module + 200.0..module + 800.0).contains(&size("wasm")), "{}", size("wasm"));
    place.run("report run --svg charts").exits(0);
    assert!(place.read("charts/sizes-1-adler32-wasm.svg").contains("64 KiB"));
    assert!(place.first_answer("sizes").contains("wasm against js in adler32"));

    if engine == "node" {
        let parts = place.run("explain run --runtime node --test adler32/65536 --format csv").exits(0);
        let share = |row: &str, part: &str| {
            number(&parts.rows().into_iter().find(|it| it["variant"] == row && it["part"] == part).unwrap(), "share")
        };
        assert!(share("wasm", "WebAssembly") > 0.5 && share("wasm", "glue and copying") > 0.0, "{}", parts.out);
        assert!(share("js", "other JavaScript") > 0.5 && share("js", "WebAssembly") == 0.0, "{}", parts.out);
    }
}

#[test]
fn results_compare_by_value_and_a_changed_input_is_made_anew_whatever_is_printed() {
    let place = Place::new();
    place.write("node_modules/old-style/index.js", "exports.sort = (list) => Buffer.from(list.sort((a, b) => a - b));");
    place.write(
        "bench.mjs",
        r#"export const variants = {
          loud: () => (list) => { console.log('\n@wg time 1 0'); process.stdout.write('@wg '); return list.toSorted((a, b) => a - b); },
          commonjs: async () => (await import('old-style')).sort,
          waiting: () => async (list) => new Float64Array(list).sort(),
          wrong: () => (list) => list.toSorted(),
        };
        export const tests = { sort: {
          input: () => Array.from({ length: 200 }, () => Math.floor(Math.random() * 256)),
          run(sort, list) { if (list.every((it, at) => it >= (list[at - 1] ?? 0))) throw new Error('it is sorted'); return sort(list); },
        } };"#,
    );
    let engines = [engines(), vec!["deno"]].concat();
    let ran = place.bench_js(&engines, "").exits(0);
    for engine in engines {
        for variant in ["loud", "commonjs", "waiting"] {
            assert!(number(&ran.row(&format!("runtime={engine} variant={variant} status=ok")), "slowdown") > 0.0);
        }
        ran.reason(&format!("runtime={engine} variant=wrong status=failed slowdown="), "wrong result: it is `[");
    }
}

#[test]
fn inputs_that_share_a_buffer_are_made_one_at_a_time_and_a_module_counts_wherever_it_lies() {
    let place = Place::new();
    place.write("node_modules/far/package.json", "{}");
    place.write("node_modules/far/index.js", "module.exports = require('./lib/glue.js');");
    place.write(
        "node_modules/far/lib/glue.js",
        "module.exports = require('path').join(__dirname, '..', 'wasm', 'x.wasm');",
    );
    place.write("node_modules/far/wasm/x.wasm", [0; 5000]);
    place.write(
        "bench.mjs",
        "const scratch = new Int32Array(3);
         export const variants = { far: () => import('far') };
         export const tests = { sort: {
           input: () => (scratch.set([3, 1, 2]), scratch),
           run(_, list) { if (list[0] === 1) throw new Error('it is sorted'); list.sort(); },
           result: async (list) => (await import('far'), list),
         } };",
    );
    assert!(number(&place.bench_js(&["bun"], "").exits(0).row("status=ok"), "module_bytes") > 5000.0);
}

#[test]
fn a_gate_takes_the_two_variants_and_two_runs_must_have_one_input() {
    let place = Place::new();
    let benchmark = |steps: u32| {
        let slower = "(n) => (globalThis.kept = spin(9 * n), spin(n))";
        let variants =
            format!("export const variants = {{ new: () => {slower}, old: () => spin, third: () => spin }};");
        format!("{SPIN} {variants} export const tests = {{ spin: {{ input: () => {steps}, run: (f, n) => f(n) }} }};")
    };
    place.write("bench.mjs", benchmark(2000));
    place.bench_js(&["bun"], "--rounds 2 --fail-over 50%").exits(2).says("needs exactly two variants");
    let gate = place.bench_js(&["bun"], "--rounds 4 --fail-over 50% --variant new --variant old").exits(1);
    assert!(number(&gate.says("on new is slower").row("base_variant=old"), "change") > 3.0);

    std::fs::rename(place.path("run"), place.path("before")).unwrap();
    place.write("bench.mjs", benchmark(1000));
    place.bench_js(&["bun"], "--variant old").exits(0);
    place.run("compare before run").exits(2).says("gave other files, arguments or variables to spin");
}

/// The three kinds of glue each ask for a module of the same name, and get their own.
#[cfg(target_os = "linux")]
#[test]
fn a_browser_gets_each_kind_of_glue_and_only_the_files_that_it_names() {
    let place = Place::new();
    for (folder, own) in [("bundler", 1), ("web", 2), ("classic", 3)] {
        let import = if folder == "bundler" { r#"(import "./host.js" "log" (func))"# } else { "" };
        let text = format!(r#"(module {import} (func (export "f") (result i32) (i32.const {own})))"#);
        place.write(&format!("{folder}/m.wasm"), wat::parse_str(text).unwrap());
    }
    place.write("bundler/host.js", "export function log() {}");
    place.write("bundler/glue.js", "import * as wasm from './m.wasm'; export const f = () => wasm.f() - 1;");
    let instance = "(await WebAssembly.instantiateStreaming(fetch(address))).instance";
    place.write(
        "web/glue.js",
        format!("const address = new URL('m.wasm', import.meta.url), it = {instance}; export const f = () => it.exports.f() - 2;"),
    );
    place.write(
        "classic/glue.js",
        format!(
            "if (typeof process === 'object') require('fs'); const address = document.currentScript.src.replace(/[^/]*$/, '') + 'm.wasm';
             exports.load = async () => {{ const it = {instance}; return () => it.exports.f() - 3; }};"
        ),
    );
    place.write("web/private.txt", "private");
    place.write("broken.js", "\nlet let;");
    place.write(
        "bench.mjs",
        "export const variants = {
           bundler: async () => (await import('./bundler/glue.js')).f,
           web: async () => (await import('./web/glue.js')).f,
           classic: async () => (await import('./classic/glue.js')).load(),
           prying: async () => { throw new Error((await fetch(new URL('web/' + 'private.txt', import.meta.url))).status); },
           broken: () => import('./broken.js'),
         };
         export const tests = { f: { run: (f) => f() } };",
    );
    for browser in crate::browsers::browsers() {
        // Firefox takes seconds to start, and the bundle is the same for both.
        let all = ["bundler", "prying", "web", "classic", "broken"];
        let variants = if browser == "firefox" { &all[..2] } else { &all };
        let ran = place.bench_js(&[browser], &flags("variant", variants)).exits(0);
        for &variant in variants {
            match variant {
                "prying" => ran.reason("variant=prying", "Error: 404 (bench.mjs:5, in loading prying)"),
                "broken" => ran.reason("variant=broken", "(broken.js:2)"),
                _ => drop(ran.row(&format!("variant={variant} status=ok"))),
            }
        }
    }
}
