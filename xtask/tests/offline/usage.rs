//! Mistakes are named before anything is downloaded, and nothing of the user's is lost.

use crate::common::{Place, in_repository};

#[test]
fn a_mistyped_name_gets_the_valid_ones_before_any_download() {
    let place = Place::new();
    for (flags, words) in [
        ("--runtime wasmtmie", "did you mean `wasmtime`?"),
        ("--runtime wasmtime@4x", "22.0.0, 34.0.0, 46.0.0"),
        ("--runtime wasmer:lvm", "did you mean `llvm`?"),
        ("--variant lime", "did you mean `lime1`?"),
        ("--test generichahs", "did you mean `generichash`?"),
        ("--test misuse", "has no workload"),
        ("--preset studdy", "did you mean `study`?"),
        ("--year 2019", "2024, 2025, 2026"),
        ("--suite mixd", "did you mean `mixed`?"),
        ("--runtime wamr=./nowhere", "neither a program nor a folder"),
        ("--run-flags wazero=-x", "unknown selected runtime"),
        ("--shard 3/2", "I from 1 to N"),
        ("--shard 1/4000000000", "limit of 1000 shards"),
        ("--iterations 3", "needs --method upstream"),
        ("--layouts 8 --rounds 4", "needs as many --rounds"),
        ("--layouts 8 --method upstream", "takes no --layouts"),
        ("--fail-over 5%", "needs exactly two builds"),
        ("--fail-over 5% --runtime wasmtime --runtime node", "needs exactly two builds"),
        ("--fail-over 5% --variant mvp --variant lime1 --rounds 1", "at least 2 --rounds"),
        ("--fail-over 5% --variant mvp --variant lime1 --shard 1/2", "takes no --shard"),
        ("--allow-different-results", "needs --fail-over"),
    ] {
        let ran = place.run(&format!("bench --cache-dir cache {flags}")).exits(2).says(words);
        assert_eq!(ran.out, "");
        assert!(!place.path("cache/tools").exists() && !place.path("runs").exists(), "{flags}");
    }
}

#[test]
fn an_unknown_key_in_a_definition_gives_file_and_line() {
    let place = Place::new();
    place.write("mine.toml", "name = \"mine\"\n\n[[mode]]\nname = \"a\"\njitt = true\n");
    place.run("list --cache-dir cache --definition mine.toml").exits(2).says("mine.toml").says("line 5").says("jitt");
    place.write("mine.toml", "#".repeat(2 << 20));
    place.run("list --cache-dir cache --definition mine.toml").exits(2).says("limit of 1 MiB");
}

#[test]
fn the_catalog_has_the_studys_25_releases_of_nine_runtimes_and_four_more() {
    let rows = Place::new().run("list --cache-dir cache --format csv").exits(0).rows();
    let runtimes: std::collections::BTreeSet<_> = rows.iter().map(|row| &row["runtime"]).collect();
    assert_eq!((runtimes.len(), rows.len()), (9 + 4, 25 + 4));
}

#[test]
fn offline_with_an_empty_cache_nothing_can_be_measured() {
    Place::new().run("bench --cache-dir cache --sources none").exits(1).says("not in the cache");
}

#[test]
fn a_folder_with_other_files_is_never_written_to_or_cleaned() {
    let place = Place::new();
    place.write("mine/tools/notes.txt", "precious");
    place.run("bench --cache-dir cache --out mine").exits(2).says("choose another folder");
    place.run("list --cache-dir mine").exits(2).says("is no cache");
    place.run("clean --cache-dir mine").exits(0);
    assert_eq!(place.read("mine/tools/notes.txt"), "precious");

    place.write("cache/builds/old", "x");
    place.write("cache/notes.txt", "precious");
    place.run("clean --cache-dir cache").exits(0);
    assert!(!place.path("cache/builds").exists() && place.path("cache/notes.txt").exists());
}

#[test]
fn the_recorded_study_ranks_without_a_cache() {
    let place = Place::new();
    let ran = place
        .run(&format!("table {} --view ranking --format csv --cache-dir cache", in_repository("data/results/study")))
        .exits(0);
    let ranked: std::collections::BTreeSet<_> =
        ran.rows().into_iter().filter(|row| !row["rank"].is_empty()).map(|row| row["runtime"].clone()).collect();
    assert_eq!(ranked.len(), 9);
    assert!(!place.path("cache").exists());
}

#[test]
fn doctor_and_completions_work_on_a_bare_machine() {
    let place = Place::new();
    crate::common::Ran::of(place.command("doctor --cache-dir cache").env("PATH", ""))
        .exits(0)
        .says("between neighbours")
        .says("% of the time")
        .says("missing")
        .says("needed for wasmi");
    place.run("completions bash").exits(0).says("--fail-over");
}

#[test]
fn short_help_fits_one_screen_and_long_help_has_the_jobs() {
    let place = Place::new();
    let top = place.run("-h").exits(0).out;
    let verbs =
        top.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|&verb| verb != "help");
    let screens: Vec<String> = verbs.map(|verb| place.run(&format!("{verb} -h")).exits(0).out).collect();
    assert_eq!(screens.len(), 17);
    for screen in screens.iter().chain([&top]) {
        assert!(screen.lines().count() <= 24 && screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
    }
    let help = place.run("bench --help").exits(0).says("Measure an npm package:").says("Gate a change:");
    help.says("--stub-imports").says("wasmgauge bench --js bench.mjs");
}

#[test]
fn a_build_on_windows_or_from_a_checkout_without_links_fails_with_one_sentence() {
    let place = Place::new();
    place.write("embedded/wasm-modules", "../../wasm-modules");
    let errors = |ran: crate::common::Ran| {
        Vec::from_iter(ran.out.lines().filter_map(|it| Some(it.strip_prefix("cargo::error=")?.to_owned())))
    };
    let build = || place.program(env!("BUILD_SCRIPT"));
    let on_windows = errors(crate::common::Ran::of(build().env_remove("CARGO_CFG_UNIX")));
    assert_eq!(on_windows, ["wasmgauge runs on Linux and macOS: on Windows, clone and run it inside WSL 2."]);
    let without_links = errors(crate::common::Ran::of(build().env("CARGO_CFG_UNIX", "")));
    assert!(without_links.len() == 1 && without_links[0].contains("core.symlinks=true"), "{without_links:?}");
}

#[test]
fn no_source_file_matches_on_a_runtimes_name() {
    let names = regex::Regex::new(r#"(?i)"(bun|node|wamr|wasm2c|wasmedge|wasmer|wasmtime|wavm|wazero)[@:"]"#).unwrap();
    let files: Vec<_> = glob::glob(&in_repository("*/src/**/*.rs")).unwrap().map(Result::unwrap).collect();
    assert!(files.len() > 50);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(!names.is_match(text.split("#[cfg(test)]").next().unwrap()), "{}", file.display());
    }
}
