//! The makers' archives, served from loopback in their real layouts.

use std::collections::BTreeSet;

use crate::common::{Ran, cached};
use crate::mirror::{Mirror, digest};

/// What the makers put into an archive, by the start of its name. `TOP` is that name without its extension.
const CONTENTS: [(&str, &str); 15] = [
    ("chrome-", "TOP/chrome-headless-shell"),
    ("firefox-", "firefox/firefox"),
    ("deno-", "deno"),
    ("bun-", "TOP/bun"),
    ("node-", "TOP/bin/node"),
    ("iwasm-", "iwasm"),
    ("wamrc-", "wamrc"),
    (
        "wabt-",
        "wabt-1/bin/wasm2c wabt-1/share/wabt/wasm2c/wasm-rt-impl.c wabt-1/include/wasm-rt.h wabt-1/lib/libwasm-rt-impl.a",
    ),
    ("v0.8.", "simde-0.8/simde/wasm/simd128.h"),
    ("WasmEdge-0.14", "WasmEdge-0.14-Linux/bin/wasmedge"),
    ("WasmEdge-", "bin/wasmedge"),
    ("wasmer-", "bin/wasmer"),
    ("wasmtime-", "TOP/wasmtime"),
    ("wavm-", "bin/wavm"),
    ("wazero_", "wazero"),
];

#[test]
fn every_release_is_found_in_an_archive_of_its_makers_layout() {
    let mirror = Mirror::new();
    // SIMDe's stub must not reach the shared cache, so this cache gets its own list of tools.
    std::fs::remove_file(mirror.place.path("cache/tools")).unwrap();
    std::fs::create_dir(mirror.place.path("cache/tools")).unwrap();
    let zig = cached("tools/zig-*/ziglang").parent().unwrap().to_owned();
    std::os::unix::fs::symlink(&zig, mirror.place.path("cache/tools").join(zig.file_name().unwrap())).unwrap();
    let catalog = mirror.place.run("list --format csv").rows();
    let runtimes: BTreeSet<&str> = catalog.iter().map(|row| &*row["runtime"]).filter(|&name| name != "wasmi").collect();
    let definitions: Vec<String> = runtimes.iter().map(|runtime| mirror.unpinned(runtime)).collect();
    // Without the package clients, Zig comes from the cache and all else from archives.
    let fetch = || Ran::of(mirror.command(&format!("fetch --preset study {}", definitions.join(" "))).env("PATH", ""));

    // Whatever is asked for is published, until nothing is missing: a release can need a second archive, and a tool.
    let mut published = BTreeSet::new();
    let ran = loop {
        let ran = fetch();
        let asked = std::mem::take(&mut *mirror.requests.lock().unwrap());
        let missing: Vec<String> = asked.into_iter().filter(|path| published.insert(path.clone())).collect();
        if missing.is_empty() {
            break ran.exits(0);
        }
        for path in missing {
            let name = path.rsplit('/').next().unwrap();
            let (_, files) = CONTENTS.iter().find(|(start, _)| name.starts_with(start)).expect(name);
            let top = name.trim_end_matches(".zip").trim_end_matches(".tar.xz");
            mirror.publish(&path, &files.replace("TOP", top), b"#!/bin/sh\n");
        }
    };
    // The names themselves can only be held against the makers' lists, which are no part of the project.
    if let Some(list) = std::env::var_os("WASMGAUGE_TEST_ARCHIVES") {
        let known = std::fs::read_to_string(list).unwrap().replace("%2F", "/");
        let versions: Vec<&str> = catalog.iter().filter_map(|row| row["version"].rsplit('/').next()).collect();
        let is_version = |part: &str| versions.contains(&part.trim_start_matches(|letter: char| !letter.is_numeric()));
        let is_of_catalog = |path: &&String| path.split('/').any(is_version);
        let unknown = published.iter().filter(is_of_catalog).filter(|path| {
            !["deno", "chrome", "firefox"].iter().any(|name| path.contains(name))
                && !known.contains(&format!("https://{path},"))
        });
        assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
    }
    assert_eq!(ran.out.lines().filter(|line| line.ends_with("archive")).count(), 28, "{}", ran.out);
    assert_eq!(fetch().exits(0).err, "");
    assert_eq!(*mirror.requests.lock().unwrap(), [""; 0]);
}

#[test]
fn a_real_runtime_outside_the_catalog_is_discovered_fetched_once_and_measured_by_two_runs_at_a_time() {
    let mirror = Mirror::new();
    mirror.place.run("fetch --runtime bun --suite mixed").exits(0);
    let bun = std::fs::read(cached("runtimes/bun-1.3.14-*/package/bin/bun")).unwrap();
    mirror.publish("github.com/oven-sh/bun/releases/download/bun-v9.0.0/bun-linux-x64.zip", "bun-linux-x64/bun", &bun);
    let listing = "api.github.com/repos/oven-sh/bun/releases?per_page=100&page=";
    mirror.serve(
        &format!("{listing}1"),
        br#"[{"tag_name": "canary"}, {"tag_name": "bun-v9.0.1-rc.1"}, {"tag_name": "bun-v9.0.0"},
             {"tag_name": "bun-v9.1.0", "prerelease": true}]"#,
    );
    mirror.serve(&format!("{listing}2"), b"[]");
    let line = "history bun --from 9 --test sort --rounds 1 --format csv";
    std::thread::scope(|scope| {
        for run in [(); 2].map(|()| scope.spawn(|| mirror.run(line))) {
            assert_eq!(run.join().unwrap().exits(0).row("runtime=bun status=ok")["version"], "9.0.0");
        }
    });
    assert_eq!(mirror.requests.lock().unwrap().iter().filter(|path| path.ends_with(".zip")).count(), 1);
}

#[test]
fn an_archive_without_the_program_is_passed_over_and_not_kept() {
    let mirror = Mirror::new();
    let fetch = format!("fetch {}", mirror.plain("zip", ""));
    let second = "[[source]]\narchive.urls = [\"https://example.org/other.zip\"]\n";
    mirror.place.write("it.toml", mirror.place.read("it.toml") + second);
    mirror.publish("example.org/1.0.0.zip", "README", b"");
    mirror.run(&fetch).exits(1).says("incomplete");
    assert_eq!(glob::glob(&mirror.place.path("cache/runtimes/*/README").to_string_lossy()).unwrap().count(), 0);
    mirror.publish("example.org/other.zip", "it", b"#!/bin/sh\n");
    mirror.run(&fetch).exits(0).says("passed over");
}

#[test]
fn the_application_of_a_disk_image_is_copied_and_the_image_is_detached() {
    let mirror = Mirror::new();
    let fetch = format!("fetch {}", mirror.plain("dmg", ""));
    mirror.place.write("it.toml", mirror.place.read("it.toml").replace("[\"it\"]", "[\"It.app/Contents/MacOS/it\"]"));
    let volume = mirror.publish("example.org/volume.tar.gz", "It.app/Contents/MacOS/it", b"#!/bin/sh\n");
    mirror.serve("example.org/1.0.0.dmg", &volume);
    // Only macOS has this program. Its images have a link that leads out of them.
    let attach = r#"mkdir "$6" && tar -xzf "$7" -C "$6" && ln -s /Applications "$6/ ""#;
    mirror.place.script("bin/hdiutil", &format!("echo $1 >>verbs\n[ $1 = detach ] || {{ {attach}; }}"));
    let path = format!("{}:{}", mirror.place.path("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(mirror.command(&fetch).env("PATH", path)).exits(0);
    assert_eq!(mirror.place.read("verbs"), "attach\ndetach\n");
}

#[test]
fn a_browsers_newest_release_is_the_stable_one_that_its_maker_names() {
    let mirror = Mirror::new();
    let channels = br#"{"channels": {"Stable": {"version": "170.0.1.2"}, "Canary": {"version": "173.0.0.1"}}}"#;
    mirror.serve("googlechromelabs.github.io/chrome-for-testing/last-known-good-versions.json", channels);
    let folder = "chrome-headless-shell-linux64";
    let archive = format!("storage.googleapis.com/chrome-for-testing-public/170.0.1.2/linux64/{folder}.zip");
    mirror.publish(&archive, &format!("{folder}/chrome-headless-shell"), b"#!/bin/sh\n");
    let versions = br#"{"FIREFOX_NIGHTLY": "172.0a1", "LATEST_FIREFOX_VERSION": "170.0.1"}"#;
    mirror.serve("product-details.mozilla.org/1.0/firefox_versions.json", versions);
    let archive = "archive.mozilla.org/pub/firefox/releases/170.0.1/linux-x86_64/en-US/firefox-170.0.1.tar.xz";
    mirror.publish(archive, "firefox/firefox", b"#!/bin/sh\n");
    // Without the package clients, only the makers' lists answer.
    let ran =
        Ran::of(mirror.command("fetch --runtime chromium@latest --runtime firefox@latest").env("PATH", "")).exits(0);
    assert_eq!(
        ran.out.lines().filter(|line| line.contains(" 170.0.1") && line.ends_with("archive")).count(),
        2,
        "{}",
        ran.out
    );
}

#[test]
fn a_bad_download_is_refused_and_the_next_fetch_repairs_it() {
    let (mirror, path) = (Mirror::new(), "example.org/1.0.0.tar.gz");
    let good = mirror.publish(path, "it", b"#!/bin/sh\n");
    let fetch = format!("fetch {}", mirror.plain("tar.gz", &digest(&good)));
    for bad in [b"<html>rate limit</html>".to_vec(), good.iter().map(|byte| byte ^ 1).collect()] {
        mirror.serve(path, &bad);
        mirror.run(&fetch).exits(1).says("SHA-256");
    }
    mirror.serve(path, &good);
    mirror.run(&fetch).exits(0);
}

#[test]
fn later_downloads_are_held_to_the_first_digest_seen() {
    let (mirror, path) = (Mirror::new(), "example.org/1.0.0.tar.gz");
    let fetch = format!("fetch {}", mirror.plain("tar.gz", ""));
    mirror.serve(path, b"<html>not yet</html>");
    mirror.run(&fetch).exits(1).says("cannot unpack");
    mirror.publish(path, "it", b"first");
    mirror.run(&fetch).exits(0).says("no digest is known").says("later downloads must match");
    std::fs::remove_dir_all(mirror.place.path("cache/runtimes")).unwrap();
    mirror.publish(path, "it", b"second");
    mirror.run(&fetch).exits(1).says("differs from its first download");
}

#[test]
fn an_entry_or_link_that_points_outside_is_refused() {
    let mirror = Mirror::new();
    mirror.publish("example.org/1.0.0.zip", "it ../outside", b"");
    mirror.run(&format!("fetch {}", mirror.plain("zip", ""))).exits(1).says("points outside");
    for (name, target) in [("../outside", None), ("it", Some("../../outside")), ("it", Some("/outside"))] {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(0);
        header.set_mode(0o644);
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_cksum();
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        tar.append(&header, std::io::empty()).unwrap();
        mirror.serve("example.org/1.0.0.tar.gz", &tar.into_inner().unwrap().finish().unwrap());
        mirror.run(&format!("fetch {}", mirror.plain("tar.gz", ""))).exits(1).says("points outside");
    }
}
