//! What single tests do to a gate, and which of them a gate that measures keeps open.

use wasmgauge_harness::compare::{self, Gate};
use wasmgauge_harness::run::{Layouts, Run};

use crate::gate_notes::GATE;
use crate::simulation::Simulation;
use crate::{analyse, lose, samples_of};

/// Two builds with twenty tests, of which the head's `t3` takes `factor` times as long in each round.
fn with_slower_test(factor: impl Fn(u32) -> f64) -> Run {
    let builds = Simulation::of(&[("a 1 base", 2.0), ("a 1 head", 2.0)]);
    let mut run = Simulation { short_tests: 20, rounds: 8, noise: 0.02, ..builds }.run(1);
    samples_of(&mut run, "a 1 head").filter(|it| it.1 == "t3").for_each(|(round, _, it)| it.total.0 *= factor(round));
    run
}

fn judge(run: &Run) -> (Gate, String, Vec<String>) {
    let analysis = analyse(run);
    let comparison = compare::variants(&analysis, "base", "head", GATE).unwrap();
    let open = comparison.open_tests().into_iter().map(str::to_owned).collect();
    (comparison.gate().unwrap(), comparison.gate_sentence().unwrap(), open)
}

#[test]
fn one_test_that_is_surely_past_the_limit_trips_the_gate_and_is_named() {
    let (gate, sentence, open) = judge(&with_slower_test(|_| 1.3));
    assert!(gate == Gate::Tripped && sentence.contains("is slower in t3: +30.") && open.is_empty(), "{sentence}");
    assert_eq!(judge(&with_slower_test(|_| 1.04)).0, Gate::Passed);
}

#[test]
fn a_test_that_is_surely_slower_and_may_be_past_the_limit_leaves_the_gate_open() {
    let (gate, sentence, open) = judge(&with_slower_test(|round| 1.04 + 0.03 * f64::from(round % 2)));
    assert!(gate == Gate::Undecided && sentence.contains("slower in t3, and may be past the limit"), "{sentence}");
    assert_eq!(open, ["t3"]);
}

#[test]
fn a_test_with_one_round_trips_no_gate_and_passes_none() {
    let mut run = with_slower_test(|_| 1.3);
    run.manifest.tests[3].rounds = vec![1];
    ["a 1 base", "a 1 head"]
        .iter()
        .for_each(|cell| lose(&mut run, cell, |block| block.test == "t3" && block.round > 1));
    let (gate, _, open) = judge(&run);
    assert!(gate == Gate::Undecided && open == ["t3"], "{gate} {open:?}");
}

#[test]
fn a_noisy_test_that_seems_past_the_limit_gets_a_second_look_and_no_third() {
    let mut run = with_slower_test(|round| 0.9 + 0.4 * f64::from(round % 2));
    for (looks, open) in [(vec![8], vec!["t3"]), (vec![4, 8], Vec::new())] {
        run.manifest.plan.looks = looks;
        let (gate, _, found) = judge(&run);
        assert!(gate == Gate::Passed && found == open, "{gate} {found:?}");
    }
}

#[test]
fn a_jits_two_rounds_trip_the_gate_also_where_one_build_is_the_reference() {
    let mut run = with_slower_test(|_| 1.3);
    let place = |test: &str| test[1..].parse::<u32>().unwrap();
    run.blocks.retain(|block| (block.round + place(&block.test)) % 4 == 0);
    lose(&mut run, "native", |_| true);
    run.manifest.cells.remove(0);
    assert_eq!(judge(&run).0, Gate::Tripped);
}

#[test]
fn a_gate_that_only_more_layouts_could_decide_says_so_and_asks_for_no_rounds() {
    let mut run = with_slower_test(|_| 1.0);
    run.manifest.plan.layouts = Some(Layouts::default());
    run.manifest.parameters.layout.deviation_of_mean = 0.03;
    run.manifest.cells.iter_mut().for_each(|cell| cell.layouts = Some(1));
    let (gate, sentence, open) = judge(&run);
    assert!(gate == Gate::Undecided && sentence.contains("raise --layouts") && open.is_empty(), "{sentence}");
}

#[test]
fn each_look_widens_the_interval() {
    let mut run = with_slower_test(|_| 1.0);
    let mut high_at = |looks: Vec<u32>| {
        run.manifest.plan.looks = looks;
        let table = compare::variants(&analyse(&run), "base", "head", GATE).unwrap().tests();
        crate::pick(&table, &["change_high"]).iter().map(|it| it.parse::<f64>().unwrap()).sum::<f64>()
    };
    assert!([vec![], vec![8], vec![4, 8], vec![2, 4, 8]].map(&mut high_at).windows(2).all(|pair| pair[0] < pair[1]));
}
