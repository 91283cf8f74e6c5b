//! The main path, on real runtimes.

use crate::common::{Place, cached, flags, in_repository, number, obtainable};

#[test]
fn libsodium_is_fetched_built_measured_and_tabled_anywhere() {
    let place = Place::new();
    let selection =
        "--runtime wasmtime --runtime bun --variant lime1 --test 'auth[23]' --test scalarmult --test ipcrypt";
    let bench = place.run(&format!("bench {selection} --rounds 2 --out run --format csv")).exits(0);
    assert!(bench.out.starts_with("runtime,version,mode,variant,slowdown,low,high,tests,status"));
    for runtime in ["wasmtime", "bun"] {
        let row = bench.row(&format!("runtime={runtime} status=ok tests=4"));
        let tests = place.run(&format!("table run --view tests --runtime {runtime} --format csv")).rows();
        let own = tests.iter().filter(|test| test["runtime"] == runtime);
        let mean = (own.map(|test| number(test, "slowdown").ln()).sum::<f64>() / 4.0).exp();
        assert!((number(&row, "slowdown") / mean - 1.0).abs() < 1e-3 && mean > 1.2, "{row:?}");
        assert!(number(&row, "low") < mean && mean < number(&row, "high"), "{row:?}");
        assert_eq!(["quiet", "shared"].contains(&&*row["core"]), cfg!(target_os = "linux"));
    }
    bench.row("runtime=native mode=control status=ok");
    assert_eq!(place.run(&format!("fetch {selection}")).exits(0).err, "", "a second fetch does nothing");

    let text = place.run("table run").exits(0).out;
    assert!(text.lines().last().unwrap().starts_with("native (control)") && text.lines().count() <= 25, "{text}");

    // Without our hook, native's ipcrypt misses the AES instructions and is no faster than WebAssembly's.
    let tests = place.run("table run --view tests --format csv").exits(0);
    assert!(number(&tests.row("runtime=wasmtime test=ipcrypt"), "slowdown") > 4.0);
    let costs = place.run("table run --view costs --format csv").exits(0);
    assert!(number(&costs.row("runtime=wasmtime"), "compiled_bytes") > 1e5);

    std::fs::rename(place.path("run"), place.path("copy")).unwrap();
    assert_eq!(place.run("table copy --format csv --cache-dir empty --sources none").exits(0).out, bench.out);
    let stored = place.read("copy/manifest.json");
    assert!(
        !stored.contains(&*crate::common::cache().to_string_lossy())
            && !stored.contains(&*place.path("").to_string_lossy())
    );
}

#[test]
fn every_obtainable_runtime_runs_the_mixed_suite_and_the_rest_say_why_not() {
    let place = Place::new();
    let ran = place.run("bench --preset latest --suite mixed --variant lime1+simd128 --rounds 1 --format csv").exits(0);
    for runtime in obtainable() {
        let first = ran.rows().into_iter().find(|row| row["runtime"] == runtime).unwrap();
        assert_eq!((&*first["status"], &*first["tests"]), ("ok", "5"), "{first:?}");
    }
    assert!(
        ran.rows().iter().all(|row| ["ok", "unavailable", "unsupported"].contains(&&*row["status"])),
        "{}",
        ran.out
    );
    ran.reason("runtime=wamr mode=aot status=unavailable", "--runtime wamr@2.4.4=PATH");
    assert!(ran.row("runtime=wasmtime version=46.0.1")["note"].starts_with("stands in for 46.0.0"));
}

#[test]
fn a_rejected_feature_is_unsupported_and_an_identical_module_is_measured_once() {
    let place = Place::new();
    let variants = "[[variant]]\nname = \"first\"\n[[variant]]\nname = \"twin\"\nflags = [\"-DUNUSED\"]";
    place.run("init s").exits(0);
    place.write("s/suite.toml", format!("{}\n{variants}", place.read("s/suite.toml")));
    let variants = flags("variant", &["first", "twin", "lime1+simd128+wide_arithmetic"]);
    let ran =
        place.run(&format!("bench --suite s --runtime bun {variants} --rounds 1 --out run --format csv --strict"));
    let ran = ran.exits(0);
    ran.reason("variant=lime1+simd128+wide_arithmetic status=unsupported", "wide arithmetic is not enabled");
    assert_eq!(ran.row("variant=twin status=ok")["slowdown"], ran.row("variant=first")["slowdown"]);
    assert!(place.read("run/samples.csv").contains("/first,") && !place.read("run/samples.csv").contains("/twin,"));
}

#[test]
fn a_real_silent_interpreter_is_suspect() {
    if obtainable().contains(&"wasmedge") {
        let place = Place::new();
        let definition = std::fs::read_to_string(in_repository("data/runtimes/wasmedge.toml")).unwrap();
        place.write("bare.toml", definition.replace("\"--run-mode={mode}\"", ""));
        let ran = place
            .run("bench --definition bare.toml --runtime wasmedge --suite mixed --variant lime1 --format csv")
            .exits(1);
        ran.reason("status=suspect slowdown=", "--run-mode=aot");
    }
}

#[test]
fn local_installs_take_labels_and_an_extra_reaches_only_the_one_that_it_names() {
    let place = Place::new();
    place.run("fetch --runtime bun --suite mixed").exits(0);
    let bun = cached("runtimes/bun-1.3.14-*/package/bin/bun").display().to_string();
    let installs = flags("runtime", &[&format!("bun@main={bun}"), &format!("bun@patch={bun}")]);
    let extras =
        "--env bun@patch=BUN_JSC_useOMGJIT=0 --suite mixed --variant lime1 --test sort --test orbits --rounds 4";
    let ran = place.run(&format!("bench {installs} {extras} --out run --format csv")).exits(0);
    assert!(ran.row("version=patch")["note"].contains("BUN_JSC_useOMGJIT=0"));
    let change =
        |pair: &str| number(&place.run(&format!("compare run {pair} --format csv")).exits(0).rows()[0], "change");
    assert!(change("--base bun@main --head bun@patch") > 1.05 && change("--base bun@patch --head bun@main") < 0.95);
    place.run("compare run --base bun@main --head bun@main --fail-over 5%").exits(2).says("nothing to compare");
    place.run("bench --repeat run").exits(2).says("stores no local path");
}

#[test]
fn shards_merge_into_one_run_and_a_missing_one_is_reported() {
    let place = Place::new();
    for shard in [1, 2] {
        let selection = "--runtime wasmtime --runtime bun --suite mixed --test sort --variant lime1 --rounds 2";
        place.run(&format!("bench {selection} --shard {shard}/2 --out part{shard}")).exits(0);
    }
    place.run("merge part1 --out all").exits(2).says("missing shards: 2/2");
    place.run("merge part1 part1 part2 --out all").exits(2).says("duplicate shard");
    let merged = place.run("merge part2 part1 --out all --format csv").exits(0);
    assert_eq!(merged.rows().iter().filter(|row| row["mode"] == "control").count(), 2);
    assert_eq!(merged.row("runtime=bun"), place.run("table part2 --format csv").row("runtime=bun"));
}

#[test]
fn the_command_of_a_merged_run_repeats_it() {
    let place = Place::new();
    for (runtime, rounds) in [("wasmtime", 1), ("bun", 2)] {
        place
            .run(&format!(
                "bench --runtime {runtime} --suite mixed --test sort --variant lime1 --rounds {rounds} --out {runtime}"
            ))
            .exits(0);
    }
    place.run("merge wasmtime bun --out both").exits(0);
    let again = place.run("bench --repeat both --format csv").exits(0);
    again.row("runtime=wasmtime status=ok tests=1");
    again.row("runtime=bun status=ok tests=1");
}
