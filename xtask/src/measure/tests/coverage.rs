//! How often intervals hold the truth and a gate is wrong, with the probe, the schedule, heavy-tailed layouts, the
//! stopping rule and the estimator that users get.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use wasmgauge_harness::compare::{Gate, Options};
use wasmgauge_harness::run::Parameters;
use wasmgauge_harness::{Format, Ratio, View};

use super::luck::Luck;
use super::script::{CELLS, Core, Neighbour, Script, records, short_tests};
use crate::plan::ROUNDS;
use crate::plan::gate::PlannedGate;

const TESTS: usize = 16;
/// The columns of two kinds of interval.
const SLOWDOWN: [&str; 2] = ["low", "high"];
const CHANGE: [&str; 2] = ["change_low", "change_high"];

/// How often each thing happened, and how often it could have.
#[derive(Default)]
struct Tally(BTreeMap<String, (u32, u32)>);

impl Tally {
    fn count(&mut self, what: &str, happened: bool) {
        let (times, chances) = self.0.entry(what.to_owned()).or_default();
        (*times, *chances) = (*times + u32::from(happened), *chances + 1);
    }

    fn in_percent(self) -> BTreeMap<String, f64> {
        let percent = |(times, chances): (u32, u32)| 100.0 * f64::from(times) / f64::from(chances);
        let all: BTreeMap<_, _> = self.0.into_iter().map(|(what, counts)| (what, percent(counts))).collect();
        println!("{all:.1?}");
        all
    }
}

fn holds(row: &HashMap<String, String>, interval: [&str; 2], truth: f64) -> bool {
    let [low, high] = interval.map(|end| row[end].parse::<f64>().unwrap());
    (low..=high).contains(&truth)
}

/// All cells draw their layouts alike, so the truth is the ratio of their scripted times.
fn script(luck: Luck) -> Script {
    let core = Core::new(1.1, Neighbour::Flipping(300.0), luck.seed);
    Script { tests: short_tests(TESTS), rounds: ROUNDS, luck, wait: Duration::from_secs(60), ..Script::on(core) }
}

#[test]
fn intervals_hold_the_truth_in_93_to_98_runs_of_100_also_on_a_jit() {
    let mut tally = Tally::default();
    for seed in 0..500 {
        let of_run = Parameters::default().slowdown_allowance.quiet;
        let luck = Luck { seed, of_run, of_process: 0.03, of_test_in_process: 0.02, has_layouts: true };
        let measured = Script { jit: Some("touchy"), ..script(luck) }.measure();
        let of_tests = records(&measured.analysis.table(View::Tests, false).render(Format::Csv));
        for (cell, kind, truth) in [("mild", "a compiler", 2.0), ("touchy", "a JIT", 4.0)] {
            tally.count(&format!("the mean of {kind}"), measured.holds(cell, truth));
            for row in of_tests.iter().filter(|row| row["runtime"] == cell) {
                tally.count(&format!("a test of {kind}"), holds(row, SLOWDOWN, truth));
            }
        }
        let [mild, touchy] = measured.analysis.cells() else { panic!("there are two cells") };
        let (low, high) = touchy.change_from(mild).unwrap().interval.unwrap();
        tally.count("the change between them", (low..=high).contains(&Ratio(2.0)));
    }
    let coverage = tally.in_percent();
    assert!(coverage.len() == 5 && coverage.values().all(|it| (93.0..=98.0).contains(it)), "{coverage:.1?}");
}

/// Runs a 2% gate that may measure 32 rounds, on a head that truly takes `change` times as long as its base.
fn gates(change: f64, runs: u64) -> BTreeMap<String, f64> {
    let options =
        Options { margin: 0.02, fail_over: Some(0.02), other_limits: Vec::new(), allow_different_results: false };
    let gate = PlannedGate {
        sides: Some(wasmgauge_harness::compare::Sides::Builds(["base", "head"].map(String::from))),
        options,
        budget: None,
    };
    let mut tally = Tally::default();
    for seed in 0..runs {
        let luck = Luck { seed, of_process: 0.005, of_test_in_process: 0.01, has_layouts: true, ..Luck::default() };
        let measured = Script {
            cells: vec![CELLS[0], ("mild/base", 2.0, 0.5), ("mild/head", 2.0 * change, 0.5)],
            jit: (seed % 2 == 1).then_some("mild"),
            gate: Some((gate.clone(), 32)),
            ..script(luck)
        }
        .measure();
        let comparison = gate.comparison(&measured.analysis).unwrap();
        tally.count("trips", comparison.gate() == Some(Gate::Tripped));
        tally.count("passes", comparison.gate() == Some(Gate::Passed));
        tally.count("stops early", measured.run.manifest.plan.rounds < 32);
        tally.count("the change holds", holds(&records(&comparison.cells().render(Format::Csv))[0], CHANGE, change));
        tally.count("the head's slowdown holds", measured.holds("mild/head", 2.0 * change));
        let of_tests = records(&measured.analysis.table(View::Tests, false).render(Format::Csv));
        for row in of_tests.iter().filter(|row| row["variant"] == "head") {
            tally.count("a test's slowdown holds", holds(row, SLOWDOWN, 2.0 * change));
        }
    }
    tally.in_percent()
}

/// A change whose interval misses on the high side keeps the gate measuring until it holds. So a twin's holds more often
/// than its level says, and only has a lower limit here.
#[test]
fn a_gate_that_stops_when_it_is_decided_rarely_trips_on_a_twin() {
    let twin = gates(1.0, 200);
    assert!(twin["trips"] < 2.0 && twin["passes"] > 60.0 && twin["stops early"] > 20.0, "{twin:.1?}");
    assert!(twin["the change holds"] >= 93.0, "{twin:.1?}");
    assert!(
        ["the head's slowdown holds", "a test's slowdown holds"].iter().all(|it| (93.0..=98.0).contains(&twin[*it]))
    );
}

#[test]
fn a_gate_trips_on_a_slower_head_and_never_passes_it() {
    let slower = gates(1.06, 40);
    assert!(slower["trips"] >= 90.0 && slower["passes"] == 0.0 && slower["the change holds"] >= 93.0, "{slower:.1?}");
}
