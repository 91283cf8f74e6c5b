//! Fetching from a server that misbehaves, and finding the newest release.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use crate::common::Ran;
use crate::mirror::{Mirror, STALL, cut, digest, status};

const FIRST: &str = "example.org/1.0.0.tar.gz";
const WORKS: &[u8] = b"#!/bin/sh\necho 1.0.0\n";

/// Defines `it` with these sources, and returns the flags that name its definition.
fn define(mirror: &Mirror, digest: &str, sources: &[&str]) -> &'static str {
    let sources: String = sources.iter().map(|keys| format!("[[source]]\n{keys}\n")).collect();
    let layout = "[[layout]]\nprograms.it = [\"it\"]\nversion = [\"{it}\"]\nrun = [\"{it}\", \"{module}\"]";
    let release = format!("[[release]]\nversion = \"1.0.0\"\nsha256.any = [{digest}]");
    mirror.place.write("it.toml", format!("name = \"it\"\nmode = [{{ name = \"m\" }}]\n{release}\n{sources}{layout}"));
    "--definition it.toml"
}

fn at(host: &str) -> String {
    format!("archive.urls = [\"https://{host}/{{version}}.tar.gz\"]")
}

#[test]
fn drops_stalls_and_refusals_that_pass_end_with_the_right_file() {
    let mirror = Mirror::new();
    let good = mirror.publish(FIRST, "it", WORKS);
    let fetch = format!("fetch --runtime it {}", define(&mirror, &digest(&good), &[&at("example.org")]));
    let (half, whole) = (cut(&good, good.len() / 2), cut(&good, good.len()));

    mirror.answer(FIRST, &[Vec::new(), half.clone(), status("503"), whole.clone()]);
    mirror.run(&fetch).exits(0).says("cannot be reached").says("cut short").says("answered 503");
    assert_eq!(mirror.asked(), 4);

    std::fs::remove_dir_all(mirror.place.path("cache/runtimes")).unwrap();
    mirror.answer(FIRST, &[[&half, STALL].concat(), status("429 Retry-After: 3"), whole]);
    let started = Instant::now();
    let ran = Ran::of(mirror.command(&fetch).env("WASMGAUGE_STALL", "2"));
    ran.exits(0).says("stalled").says("retrying in 3.0 s, since example.org answered 429");
    assert!(started.elapsed() >= Duration::from_secs(5));
}

#[test]
fn a_failure_that_lasts_leads_to_the_next_source_and_its_reason_is_kept() {
    let mirror = Mirror::new();
    mirror.publish("example.com/1.0.0.tar.gz", "it", WORKS);
    let fetch = format!("fetch --runtime it {}", define(&mirror, "", &[&at("example.org"), &at("example.com")]));
    let broken = mirror.publish(FIRST, "it", b"#!/bin/sh\necho libzstd.so.1 is missing >&2; exit 127\n");
    let failures = [
        (status("404"), 1, "answered 404"),
        (status("503"), 4, "answered 503"),
        (status("429 Retry-After: 3600"), 1, "a pause of 3600 s, over the limit"),
        (cut(&broken, broken.len()), 1, "it cannot start"),
    ];
    for (answer, tries, reason) in failures {
        std::fs::remove_dir_all(mirror.place.path("cache/runtimes")).ok();
        mirror.answer(FIRST, &[answer]);
        mirror.run(&fetch).exits(0).says("passed over").says(reason);
        assert_eq!(mirror.asked(), tries + 1);
        mirror.run(&fetch).exits(0).says(reason);
        assert_eq!(mirror.asked(), 0);
    }
    mirror.run(&fetch).says("libzstd.so.1 is missing");
}

#[test]
fn a_run_measures_the_package_if_the_archive_cannot_start_and_says_so() {
    let mirror = Mirror::new();
    let archive = "github.com/oven-sh/bun/releases/download/bun-v1.3.14/bun-linux-x64.zip";
    mirror.publish(archive, "bun-linux-x64/bun", b"#!/bin/sh\necho wrong loader >&2; exit 127\n");
    let line =
        format!("bench {} --runtime bun --variant lime1 --test sort --rounds 1 --out run", mirror.unpinned("bun"));
    mirror.run(&format!("{line} --format csv")).exits(0).row("runtime=bun status=ok");
    mirror.place.run("table run").says("passed over bun 1.3.14 from archive: it cannot start").says("wrong loader");
}

#[test]
fn a_dead_host_gets_the_tries_of_one_file_and_a_hiccup_does_not_rule_it_out() {
    let mirror = Mirror::new();
    let other = "archive.urls = [\"https://example.org/other/{version}.tar.gz\"]";
    let fetch = format!("fetch --runtime it {}", define(&mirror, "", &[&at("example.org"), other]));
    mirror.publish("example.org/other/1.0.0.tar.gz", "it", WORKS);
    mirror.answer(FIRST, &[Vec::new()]);
    mirror.run(&fetch).exits(1).says("cannot be reached");
    assert_eq!(mirror.asked(), 4);
    mirror.answer(FIRST, &[Vec::new(), status("404")]);
    mirror.run(&fetch).exits(0);
}

#[test]
fn mirrors_come_first_but_only_for_a_pinned_file_and_only_with_its_digest() {
    let mirror = Mirror::new();
    let good = mirror.publish(FIRST, "it", WORKS);
    let source = at("example.org") + "\narchive.mirrors = [\"https://example.net/{version}.tar.gz?source=us\"]";
    let (copy, hosts) = ("example.net/1.0.0.tar.gz?source=us", |digest: &str| {
        std::fs::remove_dir_all(mirror.place.path("cache/runtimes")).ok();
        mirror.run(&format!("fetch --runtime it {}", define(&mirror, digest, &[&source]))).exits(0);
        std::mem::take(&mut *mirror.requests.lock().unwrap())
    });
    mirror.serve(copy, &good);
    assert_eq!(hosts(&digest(&good)), [copy]);
    assert_eq!(hosts(""), [FIRST]);
    mirror.serve(copy, b"something else");
    assert_eq!(hosts(&digest(&good)), [copy, FIRST]);
}

#[test]
fn the_newest_release_is_pinned_and_offline_it_is_the_newest_in_the_cache() {
    let mirror = Mirror::new();
    let listing = "\narchive.listing = { url = \"https://api.github.com/releases\", field = \"tag\" }";
    let definition = define(&mirror, "", &[&(at("example.org") + listing)]);
    let tags = br#"[{"tag": "v1.0.0"}, {"tag": "v1.2.0"}, {"tag": "v2.9.0"}, {"tag": "v2.10.0"}, {"tag": "v21.0.0"},
                    {"tag": "v22.0.0", "prerelease": true}]"#;
    mirror.serve("api.github.com/releases", tags);
    let fetch =
        |version: &str| mirror.command(&format!("fetch {definition} --runtime it@{version} --note it@{version}=a"));
    for (typed, exact) in [("2", "2.10.0"), ("1.x", "1.2.0"), ("v2.9", "2.9.0")] {
        mirror.publish(&format!("example.org/{exact}.tar.gz"), "it", WORKS);
        Ran::of(&mut fetch(typed)).exits(0).says(&format!("it@{typed} is {exact}, the newest that its sources list"));
    }
    Ran::of(&mut fetch("Latest")).says("is 21.0.0");
    Ran::of(&mut fetch("3")).exits(2).says("the newest is 21.0.0");

    mirror.answer("api.github.com/releases", &[status("403")]);
    let ran = Ran::of(fetch("latest").env_remove("GITHUB_TOKEN")).exits(0);
    ran.says("unless you set GITHUB_TOKEN").says("is 2.10.0, the newest in the cache");
    let ran = mirror.place.run(&format!("list --check {definition} --cache-dir cache --sources none --format csv"));
    ran.exits(0).row("runtime=it catalog=1.0.0 newest=2.10.0 newer=3 from=cache");

    // The mirror is another host.
    Ran::of(fetch("latest").env("GITHUB_TOKEN", "very-secret")).exits(0);
    assert!(!mirror.heads.lock().unwrap().concat().contains("very-secret"));
}

#[test]
fn a_socks_proxy_is_used() {
    let (mirror, proxy) = (Mirror::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, port) = (proxy.local_addr().unwrap(), mirror.port);
    mirror.publish(FIRST, "it", WORKS);
    let (report, connected) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut client, _) = proxy.accept().unwrap();
        let mut greeting = [0; 2];
        client.read_exact(&mut greeting).unwrap();
        client.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
        client.write_all(&[5, 0]).unwrap();
        let mut request = [0; 10];
        client.read_exact(&mut request).unwrap();
        report.send(u16::from_be_bytes([request[8], request[9]])).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut server, &mut client).ok();
    });
    let mut fetch = mirror.command(&format!("fetch --runtime it {}", define(&mirror, "", &[&at("example.org")])));
    Ran::of(fetch.env("ALL_PROXY", format!("socks5://{address}")).env_remove("NO_PROXY").env_remove("no_proxy"))
        .exits(0);
    assert_eq!(connected.try_recv(), Ok(port));
}
