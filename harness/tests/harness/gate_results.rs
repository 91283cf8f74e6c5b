//! A gate on a head that does other work than its base.

use wasmgauge_harness::compare::{self, Gate, Options};
use wasmgauge_harness::run::{NO_RESULT, Run};

use crate::gate_notes::{GATE, judge};
use crate::simulation::Simulation;
use crate::{analyse, sentences};

const ALLOWING: Options =
    Options { margin: 0.02, fail_over: Some(0.05), other_limits: Vec::new(), allow_different_results: true };

/// A run of the whole of a suite, whose tests all answer `same`.
fn answering(tests: usize) -> Run {
    let mut run = Simulation { short_tests: tests, ..Simulation::of(&[("a 1 v", 2.0)]) }.run(1);
    let answers = run.manifest.tests.iter().map(|test| (test.name.clone(), Some("same".to_owned()))).collect();
    run.manifest.answers.insert("v".into(), answers);
    run.manifest.suite.total_tests = tests;
    run
}

fn with_answer(digest: Option<&str>) -> Run {
    let mut run = answering(8);
    run.manifest.answers.get_mut("v").unwrap().insert("t3".into(), digest.map(Into::into));
    run
}

#[test]
fn another_result_trips_the_gate_unless_that_is_allowed() {
    let (has_tripped, sentence) = judge(&answering(8), &answering(8));
    assert!(!has_tripped && sentence.starts_with("The gate at +5.0% passed") && !sentence.contains("unchecked"));
    let (tripped, sentence) = judge(&answering(8), &with_answer(Some("other")));
    assert!(tripped && sentence.contains("a 1 on v answers differently in t3"), "{sentence}");

    assert!(judge(&answering(8), &with_answer(Some(NO_RESULT))).0, "a head that has stopped printing");

    let (old, new) = (analyse(&answering(8)), analyse(&with_answer(Some("other"))));
    let allowed = compare::runs(&old, &new, ALLOWING).unwrap();
    assert_eq!(allowed.gate(), Some(Gate::Passed));
    assert!(sentences(allowed.warnings()).contains("the output of t3 differs"));
}

#[test]
fn the_gates_sentence_names_work_that_nothing_checks() {
    let silent = || with_answer(Some(NO_RESULT));
    for (old, new) in [(answering(8), with_answer(None)), (with_answer(None), answering(8)), (silent(), silent())] {
        assert!(judge(&old, &new).1.contains("but the work of t3 is unchecked"));
    }
    // A run of an earlier release has no digests, which matters only if the workload has changed since.
    let mut earlier = answering(8);
    earlier.manifest.answers.clear();
    assert!(!judge(&earlier, &answering(8)).1.contains("unchecked"));
    earlier.manifest.suite.digest = "other".into();
    assert!(judge(&earlier, &answering(8)).1.contains("unchecked"));
}

#[test]
fn a_test_that_is_gone_trips_the_gate_and_one_that_was_not_selected_does_not() {
    let with_unselected = |name: &str| {
        let mut run = answering(7);
        (run.manifest.suite.total_tests, run.manifest.suite.unselected_tests) = (8, vec![name.into()]);
        run
    };
    for new in [answering(7), with_unselected("renamed")] {
        let (tripped, sentence) = judge(&answering(8), &new);
        assert!(tripped && sentence.contains("no longer has t7"), "{sentence}");
    }
    let (tripped, sentence) = judge(&answering(8), &with_unselected("t7"));
    assert!(!tripped && sentence.contains("t7, which the new run did not select"), "{sentence}");
    assert!(!judge(&answering(7), &answering(8)).0);
}

#[test]
fn runs_on_other_inputs_do_not_compare_unless_that_is_allowed() {
    let given = |digest: Option<&str>| {
        let mut run = answering(8);
        run.manifest.tests[2].inputs = digest.map(Into::into);
        analyse(&run)
    };
    let (large, small, unknown) = (given(Some("large")), given(Some("small")), given(None));
    let refusal = compare::runs(&large, &small, GATE).err().unwrap().to_string();
    assert!(refusal.contains("other files, arguments or variables to t2"), "{refusal}");
    assert!(sentences(compare::runs(&large, &small, ALLOWING).unwrap().warnings()).contains("to t2"));
    assert!(compare::runs(&large, &large, GATE).is_ok() && compare::runs(&unknown, &small, GATE).is_ok());
}
