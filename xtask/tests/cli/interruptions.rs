//! Trouble that passes costs a run no test.

use std::process::{Child, Stdio};
use std::time::Duration;

use crate::common::{Place, Ran, cached, flags};
use crate::small_modules::with_work;

const MODULE: &str = r#"(func (export "f") (param i32) (result i32) (call $work (local.get 0)) (i32.const 7))"#;

impl Place {
    pub fn finished_blocks(&self) -> usize {
        self.read("run/blocks.csv").lines().skip(1).count()
    }

    /// Waits until `bench` has stored `more` blocks in `run`.
    pub fn wait_for_blocks(&self, bench: &mut Child, more: usize) {
        let before = self.finished_blocks();
        while self.finished_blocks() < before + more {
            assert!(bench.try_wait().unwrap().is_none(), "the run ended too soon");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn signal(&self, child: &Child, signal: &str) {
        Ran::of(self.program("sh").args(["-c", &format!("kill -{signal} {}", child.id())])).exits(0);
    }
}

#[test]
fn a_run_that_is_suspended_past_its_time_limit_loses_nothing() {
    let place = Place::new();
    place.write("m.wat", with_work(MODULE));
    let settings = "--runtime wasmtime --wasm m.wat --invoke 'f(30000000)' --rounds 40";
    place.run(&format!("build {settings}")).exits(0);
    let mut command = place.command(&format!("bench {settings} --timeout 4 --jobs 1 --out run --strict"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    for _ in 0..3 {
        place.wait_for_blocks(&mut child, 1);
        std::thread::sleep(Duration::from_millis(20));
        place.signal(&child, "STOP");
        std::thread::sleep(Duration::from_millis(4200));
        place.signal(&child, "CONT");
    }
    assert!(child.wait().unwrap().success());
    assert_eq!((place.finished_blocks(), place.read("run/failures.csv").lines().count()), (40, 1));
}

#[test]
fn failed_starts_in_the_last_round_cost_that_round_and_are_reported() {
    let place = Place::new();
    place.write("m.wat", with_work(MODULE));
    place.run("fetch --runtime bun --suite mixed").exits(0);
    // With its header, the file has 9 lines when two rounds of four tests are done.
    let (blocks, bun) = (place.path("run/blocks.csv"), cached("runtimes/bun-1.3.14-*/package/bin/bun"));
    let fail_late = format!("[ \"$(cat {} | wc -l)\" -ge 9 ] && echo 'out of luck' >&2 && exit 1", blocks.display());
    place.script("bun", &format!("{fail_late}\nexec {} \"$@\"", bun.display()));
    let calls = flags("invoke", &["'f(9000)'", "'f(9001)'", "'f(9002)'", "'f(9003)'"]);
    let bench =
        format!("bench --runtime bun=./bun --wasm m.wat {calls} --rounds 3 --jobs 1 --out run --format csv --strict");
    place.run(&bench).exits(0).says("to a fault that did not repeat").says("out of luck").row("status=ok tests=4");
    assert!(place.view("tests").rows().iter().all(|row| row["rounds"] == "2"));
    assert_eq!(place.view("failures").rows().len(), 4);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sleep_never_reads_shorter_than_it_was_beside_busy_processes() {
    let place = Place::new();
    let text = r#"(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
      (func (export "nap") (result i32)
        (i32.store (i32.const 1016) (i32.const 1)) (i64.store (i32.const 1024) (i64.const 5000000))
        (call $poll (i32.const 1000) (i32.const 1104) (i32.const 1) (i32.const 1200)))"#;
    place.write("m.wat", with_work(text));
    let settings = format!("{} --wasm m.wat --invoke nap", flags("runtime", &crate::common::obtainable()));
    place.run(&format!("build {settings}")).exits(0);
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let ran = place.bench(&settings);
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        ran
    });
    ran.exits(0);
    for row in place.view("tests").rows() {
        assert!(crate::common::number(&row, "nanos") >= 5e6, "{row:?}");
    }
}
