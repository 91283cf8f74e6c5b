//! Tables claim no more than was measured, and say why a figure is missing.

use wasmgauge_harness::{Format, View};

use crate::gate_notes::fail_natively;
use crate::simulation::Simulation;
use crate::{analyse, columns};

#[test]
fn with_one_round_the_best_build_is_the_fastest_and_is_called_unsure() {
    let builds = Simulation::of(&[("a 1 x", 3.0), ("a 1 y", 1.5), ("a 1 z", 2.0)]);
    let run = Simulation { rounds: 1, noise: 0.0, ..builds }.run(1);
    for view in [View::Best, View::Ranking] {
        assert_eq!(columns(&run, view, &["slowdown", "variant", "builds"]), ["1.5000 y y"]);
        assert_eq!(columns(&run, view, &["choice"]), ["unsure"]);
        let text = analyse(&run).table(view, false).render(Format::Text);
        assert!(text.contains("y (unsure)") && !text.contains("tie") && !text.contains("beyond noise"), "{text}");
    }
}

#[test]
fn a_test_that_native_failed_quotes_native_in_every_cell() {
    let mut run = Simulation { short_tests: 3, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    fail_natively(&mut run, "t0", "does no measurable work");
    fail_natively(&mut run, "t1", "its work drifts");
    assert_eq!(
        columns(&run, View::Tests, &["runtime", "test", "status", "reason"])[3..],
        [
            "a t0 failed native failed: does no measurable work",
            "a t1 failed native failed: its work drifts",
            "a t2 ok "
        ]
    );
    let reason = &columns(&run, View::Cells, &["reason"])[0];
    assert!(reason.contains("(t0), since native failed: does no measurable work"), "{reason}");
    assert!(reason.contains("(t1), since native failed: its work drifts"), "{reason}");
}

#[test]
fn without_the_probe_a_test_that_was_planned_for_one_round_still_leaves_an_interval() {
    let mut run = Simulation { long_tests: 1, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    let long = run.manifest.tests.last().unwrap().clone();
    run.blocks.retain(|block| block.test != long.name || block.round == long.rounds[0]);
    assert_eq!(columns(&run, View::Cells, &["low"]), [""], "a round that is lost gives no interval");

    run.manifest.tests.last_mut().unwrap().rounds.truncate(1);
    let [low, high] = ["low", "high"].map(|name| columns(&run, View::Cells, &[name])[0].parse::<f64>().unwrap());
    assert!((1.9..2.0).contains(&low) && (2.0..2.1).contains(&high), "{low} to {high}");
}
