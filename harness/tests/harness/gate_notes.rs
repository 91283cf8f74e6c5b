//! What a gate trips on, and what it tells a reader.

use wasmgauge_harness::Format;
use wasmgauge_harness::compare::{self, Comparison, Options};
use wasmgauge_harness::run::{Failure, FailureKind, FailureScope, Problem, Run, Status};

use crate::simulation::Simulation;
use crate::{analyse, pick};

pub const GATE: Options =
    Options { margin: 0.02, fail_over: Some(0.05), other_limits: Vec::new(), allow_different_results: false };

/// Makes native fail `test`, after which no other cell gets a turn at it, and so has no failure of its own.
pub fn fail_natively(run: &mut Run, test: &str, message: &str) {
    run.blocks.iter_mut().filter(|block| block.test == test).for_each(|block| block.samples.clear());
    let (cell, test, message) = ("native".into(), test.into(), message.into());
    run.failures.push(Failure {
        round: 1,
        group: 1,
        cell,
        test,
        kind: FailureKind::Clock,
        scope: FailureScope::Run,
        message,
    });
}

fn two_cells() -> Run {
    Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 3.0)]).run(1)
}

pub fn gate_sentence(comparison: &Comparison) -> String {
    let document: serde_json::Value = serde_json::from_str(&comparison.cells().render(Format::Json)).unwrap();
    document["notes"][0].as_str().unwrap().to_owned()
}

/// Whether the gate tripped, and its sentence.
pub fn judge(old: &Run, new: &Run) -> (bool, String) {
    let (old, new) = (analyse(old), analyse(new));
    let comparison = compare::runs(&old, &new, GATE).unwrap();
    (comparison.gate() == Some(compare::Gate::Tripped), gate_sentence(&comparison))
}

#[test]
fn a_test_that_aborts_everywhere_trips_the_gate() {
    let mut new = two_cells();
    fail_natively(&mut new, "t3", "aborted");
    let (tripped, sentence) = judge(&two_cells(), &new);
    assert!(tripped && sentence.contains("a 1 on v has lost its result for t3"), "{sentence}");
}

#[test]
fn a_head_that_was_not_measured_trips_the_gate_even_if_no_other_cell_is_left() {
    for status in [Status::Unavailable, Status::Unsupported, Status::Failed, Status::Suspect] {
        for old in [two_cells(), Simulation::of(&[("a 1 v", 2.0)]).run(1)] {
            let mut new = old.clone();
            new.manifest.cells[1].problem = Some(Problem { status, reason: String::new() });
            assert!(judge(&old, &new).0, "{status}");
        }
    }
}

#[test]
fn a_release_whose_stand_in_can_no_longer_be_had_trips_the_gate() {
    let mut old = Simulation::of(&[("a 1 v", 2.0), ("a 2 v", 2.0)]).run(1);
    old.manifest.cells[2].origin.stands_in_for = Some("3".into());
    let mut new = Simulation::of(&[("a 1 v", 2.0), ("a 3 v", 2.0)]).run(1);
    new.manifest.cells[2].problem = Some(Problem { status: Status::Unavailable, reason: String::new() });
    assert!(judge(&old, &new).0);
}

#[test]
fn an_unfinished_run_that_lacks_results_trips_the_gate() {
    for kept in [0, 3] {
        let mut new = two_cells();
        new.manifest.finished = false;
        new.blocks.truncate(kept);
        assert!(judge(&two_cells(), &new).0);
    }
}

#[test]
fn a_gate_without_evidence_says_why_and_never_that_it_passed() {
    let noisy = Simulation { noise: 8.0, ..Simulation::of(&[("a 1 v", 2.1), ("b 1 v", 3.15)]) }.run(3);
    let mut one_round = two_cells();
    crate::lose(&mut one_round, "b 1 v", |block| block.round > 1);
    for (new, cause) in [(noisy, "either side of the limit"), (one_round, "b 1 on v has no interval")] {
        let (tripped, sentence) = judge(&two_cells(), &new);
        assert!(!tripped && sentence.contains("undecided") && sentence.contains(cause), "{sentence}");
        assert!(!sentence.contains("passed"));
    }
}

#[test]
fn the_gates_sentence_names_what_the_head_did_not_select() {
    let new = Simulation { short_tests: 7, ..Simulation::of(&[("a 1 v", 2.0)]) }.run(2);
    let (_, sentence) = judge(&two_cells(), &new);
    assert!(sentence.contains("b 1 on v, which the new run did not select"), "{sentence}");
    assert!(sentence.contains("t7, which the new run did not select"), "{sentence}");

    let analysis = analyse(&Simulation::of(&[("a 1 v", 2.0), ("a 1 w", 2.0), ("a 2 v", 2.0)]).run(1));
    let comparison = compare::within(&analysis, &"a@1".parse().unwrap(), &"a@2".parse().unwrap(), GATE).unwrap();
    assert!(gate_sentence(&comparison).contains("a 1 on w, which the head did not select"));
}

#[test]
fn before_and_after_cover_the_same_tests_as_the_change() {
    let steady = Simulation { noise: 0.0, ..Simulation::of(&[("a 1 v", 2.0)]) };
    let mut old = steady.run(1);
    crate::samples_of(&mut old, "a 1 v").filter(|(_, test, _)| *test == "t7").for_each(|(.., it)| it.total.0 *= 100.0);
    let (old, new) = (analyse(&old), analyse(&Simulation { short_tests: 7, ..steady }.run(1)));
    for (base, head) in [(&old, &new), (&new, &old)] {
        let table = compare::runs(base, head, GATE).unwrap().cells();
        assert_eq!(pick(&table, &["before", "after", "change"]), ["2.0000 2.0000 1.0000"]);
    }
}

#[test]
fn slowdowns_against_another_native_build_give_no_verdict() {
    // The module takes twice as long in both cases; native takes five times as long, or twice too.
    for native_factor in [5.0, 2.0] {
        let mut new = two_cells();
        new.manifest.cells[0].module_digest = "rebuilt".into();
        for sample in new.blocks.iter_mut().flat_map(|block| &mut block.samples) {
            sample.total.0 *= if sample.cell == "native" { native_factor } else { 2.0 };
        }
        let (old, new) = (analyse(&two_cells()), analyse(&new));
        let comparison = compare::runs(&old, &new, GATE).unwrap();
        assert_eq!(pick(&comparison.cells(), &["verdict", "change", "after"]), ["unsure  ", "unsure  "]);
        assert!(pick(&comparison.tests(), &["verdict"]).is_empty());
        assert!(gate_sentence(&comparison).contains("undecided"));
        assert!(crate::sentences(comparison.warnings()).contains("different native builds"));
    }
}

#[test]
fn the_title_says_that_two_runs_compare_by_slowdown() {
    let analysis = analyse(&two_cells());
    let table = compare::runs(&analysis, &analysis, GATE).unwrap().cells();
    assert!(table.render(Format::Text).contains("\nChange in slowdown against native"));
}
