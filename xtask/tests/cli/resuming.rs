//! An interrupted run loses no finished sample, and goes on only as the same experiment.

use std::process::Stdio;

use crate::common::{Place, Ran};

const BENCH: &str =
    "bench --runtime wasmtime --suite mixed --variant lime1 --rounds 12 --jobs 1 --out run --format csv";

fn interrupt(place: &Place, signal: &str) {
    let mut child = place.command(BENCH).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    place.wait_for_blocks(&mut child, 7);
    place.signal(&child, signal);
    assert!(!child.wait().unwrap().success());
}

#[test]
fn the_same_command_finishes_a_killed_run_and_no_other_does() {
    let place = Place::new();
    interrupt(&place, "INT");
    interrupt(&place, "KILL");
    let kept = place.read("run/samples.csv");
    place.write("run/samples.csv", format!("{kept}9,1,native,sort,ti"));
    place.run("table run").exits(0).says("unfinished");

    place.run(&BENCH.replace("12", "13")).exits(2).says("--rounds was 12, and is now 13");
    place.run(&format!("{BENCH} --test sort")).exits(2).says("the test parse was selected");
    let manifest = place.read("run/manifest.json");
    place.write("run/manifest.json", manifest.replace("\"cpu\": \"", "\"cpu\": \"Another "));
    place.run(BENCH).exits(2).says("the CPU was Another");
    place.write("run/manifest.json", manifest);

    place.run(BENCH).exits(0).says("resuming").row("runtime=wasmtime status=ok tests=5");
    assert!(place.read("run/samples.csv").starts_with(&kept));
    assert_eq!(place.finished_blocks(), 12 * 5, "no finished test is measured twice");
    assert_eq!(place.read("run/failures.csv").lines().count(), 1);

    place.run(BENCH).exits(2).says("holds a finished run");
    place
        .run("bench --repeat run --rounds 2 --out again --format csv")
        .exits(0)
        .row("runtime=wasmtime variant=lime1 tests=5");
    assert_eq!(place.run("compare run again --format csv").exits(0).rows().len(), 1);
}

#[test]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let place = Place::new();
    place.run("build --runtime wasmtime --suite mixed --variant lime1 --rounds 12").exits(0);
    let limited = format!("trap '' XFSZ; ulimit -f 60; exec {} {BENCH}", env!("CARGO_BIN_EXE_wasmgauge"));
    Ran::of(place.program("sh").args(["-c", &limited])).exits(1).says("the same command goes on");
    assert!((1..60).contains(&place.finished_blocks()));
    place.run(BENCH).exits(0).row("runtime=wasmtime status=ok tests=5");
    assert_eq!(place.finished_blocks(), 12 * 5);
}
