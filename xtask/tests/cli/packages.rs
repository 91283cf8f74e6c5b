//! The release archive and the npm package, on a machine with neither Rust nor Zig.

use crate::common::{Place, Ran, cache, in_repository};

/// Fills in one of the templates that the manifest gives `cargo binstall`.
fn for_binstall(key: &str) -> String {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    let target = duct::cmd!("rustc", "--print", "host-tuple").read().unwrap();
    let values =
        [("name", "wasmgauge"), ("bin", "wasmgauge"), ("version", env!("CARGO_PKG_VERSION")), ("target", &target)];
    let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap().to_owned();
    values.iter().fold(template, |text, (name, value)| text.replace(&format!("{{ {name} }}"), value))
}

#[test]
fn both_packages_measure_an_export_and_a_benchmark_with_no_compiler() {
    let place = Place::new();
    let mut packing = place.program(&in_repository("scripts/package"));
    Ran::of(packing.arg("packages").env("WASMGAUGE", env!("CARGO_BIN_EXE_wasmgauge"))).exits(0);
    let address = for_binstall("pkg-url");
    Ran::of(place.program("tar").args(["-xzf", &format!("packages/{}", address.rsplit('/').next().unwrap())])).exits(0);
    place.write("package.json", "{}");
    let package = format!("./packages/wasmgauge-{}.tgz", env!("CARGO_PKG_VERSION"));
    Ran::of(place.program("npm").args(["install", "--offline", "--ignore-scripts", "--no-audit", &package])).exits(0);

    // This cache has the runtimes of the shared one, and none of its tools.
    place.run("fetch --runtime wasmtime --runtime bun --suite mixed").exits(0);
    place.write("cache/.in-use", "");
    std::os::unix::fs::symlink(cache().join("runtimes"), place.path("cache/runtimes")).unwrap();
    for compiler in ["cargo", "rustc", "cc", "gcc", "clang"] {
        place.script(&format!("broken/{compiler}"), "exit 99");
    }
    let path = format!("{}:{}", place.path("broken").display(), std::env::var("PATH").unwrap());
    let run = |program: &str, line: &str| {
        let mut command = place.program(&place.path(program).to_string_lossy());
        let command = command.env("PATH", &path).env("WASMGAUGE_CACHE_DIR", "cache").env_remove("WASMGAUGE_VERBOSE");
        Ran::of(command.args(shlex::split(line).unwrap()))
    };
    let (of_archive, of_npm) = (for_binstall("bin-dir"), "node_modules/.bin/wasmgauge");
    run(of_npm, "init mine --example js").exits(0);
    run(of_npm, "bench --js mine/bench.mjs --runtime bun --test '*/16' --rounds 1 --format csv")
        .exits(0)
        .row("variant=wasm status=ok");
    run(of_npm, "bench --runtime none").exits(2);

    place.write(
        "add.wat",
        "(module (func (export \"add\") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))",
    );
    let ran = run(&of_archive, "bench --wasm add.wat --invoke 'add(1, 2)' --runtime wasmtime --rounds 2 --format csv")
        .exits(0);
    ran.row("runtime=wasmtime status=ok");
    assert_eq!(glob::glob(&place.path("cache/tools/zig*").to_string_lossy()).unwrap().count(), 0);
    // A result is said in between, which ends the first line of progress.
    let progress: Vec<&str> = ran.err.lines().filter(|line| line.contains("...")).collect();
    assert!(progress.len() == 2 && progress[0].starts_with("checking..."), "{}", ran.err);
}
