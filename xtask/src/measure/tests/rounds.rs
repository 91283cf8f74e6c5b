use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{bail, ensure};
use wasmgauge_harness::run::{FailureKind, Run};
use wasmgauge_harness::{Format, View};

use super::script::{Core, Measured, Neighbour, Script, records, short_tests};
use crate::measure::sampler::Placement;
use crate::support::fault::Fault;

fn script() -> Script {
    Script::on(Core::new(1.0, Neighbour::Absent, 1))
}

fn starts(script: &Script, cell: &str) -> usize {
    script.starts.lock().unwrap().iter().filter(|it| *it == cell).count()
}

#[test]
fn a_fault_that_repeats_costs_one_test_of_one_cell() {
    let (mut script, first_test) = (script(), OnceLock::new());
    script.mischief = Box::new(move |step, cell, test| {
        ensure!(
            (step, cell) != ("turn", "mild") || test != *first_test.get_or_init(|| test),
            Fault::new(FailureKind::Crash, "boom")
        );
        Ok(())
    });
    let measured = script.measure();
    assert_eq!([measured.get("mild", "tests"), measured.get("touchy", "tests")], ["7", "8"]);
    assert_eq!(measured.run.failures.len(), 2, "a test that has failed twice is not tried again");
    assert!((7..=8).contains(&starts(&script, "mild")) && starts(&script, "touchy") == 6);
}

#[test]
fn a_crash_that_does_not_repeat_costs_one_round_and_a_wrong_output_the_whole_test() {
    for (kind, tests, status) in [(FailureKind::Crash, "8", "ok"), (FailureKind::Output, "7", "partial")] {
        let (mut script, turns) = (script(), AtomicU32::new(0));
        script.mischief = Box::new(move |step, cell, _| {
            ensure!(
                (step, cell) != ("turn", "mild") || turns.fetch_add(1, Ordering::Relaxed) != 101,
                Fault::new(kind, "boom")
            );
            Ok(())
        });
        let measured = script.measure();
        assert_eq!([measured.get("mild", "tests"), measured.get("mild", "status")], [tests, status]);
        let [failure] = &measured.run.failures[..] else { panic!("{:?}", measured.run.failures) };
        let block =
            measured.run.blocks.iter().find(|it| (it.round, &it.test) == (failure.round, &failure.test)).unwrap();
        assert!(block.samples.iter().all(|sample| sample.cell != "mild"));
    }
}

#[test]
fn a_guest_that_never_starts_is_given_up() {
    let mut script = script();
    script.mischief = Box::new(|step, cell, _| {
        ensure!((step, cell) != ("start", "mild"), Fault::new(FailureKind::Crash, "no such file"));
        Ok(())
    });
    let measured = script.measure();
    assert_eq!([measured.get("mild", "status"), measured.get("touchy", "status")], ["failed", "ok"]);
    assert_eq!(starts(&script, "mild"), 2 * 3);
}

#[test]
fn the_machines_error_ends_the_run_blames_nobody_and_can_be_resumed() {
    let (mut script, turns, folder) = (script(), AtomicU32::new(0), tempfile::tempdir().unwrap());
    script.mischief = Box::new(move |step, _, _| {
        if step == "turn" && turns.fetch_add(1, Ordering::Relaxed) == 300 {
            bail!("the disk is full");
        }
        Ok(())
    });
    assert_eq!(script.measure_into(folder.path()).unwrap_err().to_string(), "the disk is full");
    let before = Run::open(folder.path()).unwrap().blocks;
    assert!((1..6 * 8).contains(&before.len()), "each attempt measures some of the blocks");
    script.measure_into(folder.path()).unwrap();
    let measured = Measured::open(folder.path(), Duration::ZERO);
    assert_eq!(measured.run.blocks.len(), 6 * 8);
    assert!(measured.run.blocks.starts_with(&before), "no finished test is measured twice");
    assert!(measured.run.failures.is_empty() && measured.holds("touchy", 4.0));
}

#[test]
fn a_test_so_long_that_it_has_one_round_borrows_the_spread_of_the_others() {
    let mut script = script();
    script.tests = short_tests(16);
    script.tests[0].planned = Duration::from_millis(900);
    let measured = script.measure();
    let rows = records(&measured.analysis.table(View::Tests, false).render(Format::Csv));
    let width = |test: &str| {
        let row = rows.iter().find(|row| row["runtime"] == "touchy" && row["test"] == test).unwrap();
        (row["rounds"].clone(), row["high"].parse::<f64>().unwrap() / row["low"].parse::<f64>().unwrap())
    };
    assert_eq!([width("t0").0, width("t1").0], ["1", "6"]);
    assert!(width("t0").1 > width("t1").1 && measured.holds("touchy", 4.0));
}

#[test]
fn the_studys_method_takes_one_turn_each_in_order_and_reads_no_probe() {
    let measured = Script { placement: Placement::Unpinned, ..script() }.measure();
    let first_block: Vec<&str> = measured.run.blocks[0].samples.iter().map(|sample| &*sample.cell).collect();
    assert_eq!(first_block, ["native", "mild", "touchy"]);
    assert!(measured.run.blocks.iter().flat_map(|block| &block.samples).all(|sample| sample.reading.is_none()));
    assert_eq!((measured.get("mild", "core"), measured.waited), (String::new(), Duration::ZERO));
}
