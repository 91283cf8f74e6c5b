//! The gate's three states, as programs see them.

use wasmgauge_harness::compare::{self, Gate, Options};
use wasmgauge_harness::run::{Problem, Run, Status};

use crate::gate_notes::GATE;
use crate::simulation::Simulation;
use crate::{analyse, pick};

fn state(old: &Run, new: &Run) -> (Option<Gate>, bool) {
    let (old, new) = (analyse(old), analyse(new));
    let comparison = compare::runs(&old, &new, GATE).unwrap();
    (comparison.gate(), comparison.is_complete())
}

#[test]
fn the_worst_pair_decides_and_each_row_has_its_own_state() {
    let run = |b: f64, c: f64| Simulation::of(&[("a 1 v", 2.0), ("b 1 v", b), ("c 1 v", c)]).run(1);
    let old = run(2.0, 2.0);
    assert_eq!(state(&old, &run(2.0, 1.5)), (Some(Gate::Passed), true));
    assert_eq!(state(&old, &run(2.1, 2.0)), (Some(Gate::Undecided), true));
    assert_eq!(state(&old, &run(2.1, 2.4)), (Some(Gate::Tripped), true));

    let (old, new) = (analyse(&old), analyse(&run(2.1, 2.4)));
    let table = compare::runs(&old, &new, GATE).unwrap().cells();
    assert_eq!(pick(&table, &["gate_state"]), ["passed", "undecided", "tripped"]);
    assert_eq!(pick(&table, &["gate"]).iter().map(String::is_empty).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(compare::runs(&old, &new, Options { fail_over: None, ..GATE }).unwrap().gate(), None);
}

#[test]
fn a_comparison_is_complete_unless_the_new_run_selects_less() {
    let both = Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 2.0)]).run(1);
    let one_cell = Simulation::of(&[("a 1 v", 2.0)]).run(2);
    let fewer_tests = Simulation { short_tests: 7, ..Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 2.0)]) }.run(3);
    for smaller in [one_cell, fewer_tests] {
        assert_eq!(state(&both, &smaller), (Some(Gate::Passed), false));
        assert_eq!(state(&smaller, &both), (Some(Gate::Passed), true));
    }
}

#[test]
fn of_pairs_with_no_result_on_either_side_only_an_unsupported_one_lets_the_gate_pass() {
    for (status, gate) in
        [(Status::Unsupported, Gate::Passed), (Status::Failed, Gate::Undecided), (Status::Unavailable, Gate::Undecided)]
    {
        let mut run = Simulation::of(&[("a 1 v", 2.0), ("a 1 wide", 2.0)]).run(1);
        run.manifest.cells[2].problem = Some(Problem { status, reason: String::new() });
        assert_eq!(state(&run, &run), (Some(gate), true));
    }
}
