//! How often intervals hold the truth, with the probe, the schedule and the estimator that users get.

use std::collections::BTreeMap;
use std::time::Duration;

use wasmgauge_harness::run::Parameters;
use wasmgauge_harness::{Format, Ratio, View};

use super::script::{Core, Luck, Neighbour, Script, records, short_tests};

const RUNS: u64 = 600;

#[test]
fn intervals_hold_the_truth_in_93_to_98_runs_of_100_also_on_a_jit() {
    let mut tally: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let mut count = |what: &str, holds: bool| {
        let (held, all) = tally.entry(what.to_owned()).or_default();
        (*held, *all) = (*held + u32::from(holds), *all + 1);
    };
    for seed in 0..RUNS {
        let of_run = Parameters::default().slowdown_allowance.quiet;
        let script = Script {
            tests: short_tests(16),
            jit: Some("touchy"),
            luck: Luck { seed, of_run, of_process: 0.05, of_test_in_process: 0.02 },
            wait: Duration::from_secs(60),
            ..Script::on(Core::new(1.1, Neighbour::Flipping(300.0), seed))
        };
        let measured = script.measure();
        let of_tests = records(&measured.analysis.table(View::Tests, false).render(Format::Csv));
        for (cell, kind, truth) in [("mild", "a compiler", 2.0), ("touchy", "a JIT", 4.0)] {
            count(&format!("the mean of {kind}"), measured.holds(cell, truth));
            for row in of_tests.iter().filter(|row| row["runtime"] == cell) {
                let [low, high] = ["low", "high"].map(|end| row[end].parse::<f64>().unwrap());
                count(&format!("a test of {kind}"), (low..=high).contains(&truth));
            }
        }
        let [mild, touchy] = measured.analysis.cells() else { panic!("there are two cells") };
        let (low, high) = touchy.change_from(mild).unwrap().interval.unwrap();
        count("the change between them", (low..=high).contains(&Ratio(2.0)));
    }
    let percent = |(held, all): (u32, u32)| 100.0 * f64::from(held) / f64::from(all);
    let coverage: BTreeMap<_, _> = tally.into_iter().map(|(what, counts)| (what, percent(counts))).collect();
    println!("{coverage:.1?}");
    assert!(coverage.len() == 5 && coverage.values().all(|it| (93.0..=98.0).contains(it)), "{coverage:.1?}");
}
