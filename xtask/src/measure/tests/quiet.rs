use std::time::Duration;

use wasmgauge_harness::compare::{self, Gate, Options};
use wasmgauge_harness::{Format, View};

use super::script::{Core, Measured, Neighbour, Script, records};
use crate::measure::sampler::Placement;

/// The idle values of CPUs with four and with six integer units.
const CPUS: [f64; 2] = [1.1, 0.72];
const GATE: Options =
    Options { margin: 0.02, fail_over: Some(0.05), other_limits: Vec::new(), allow_different_results: false };

fn cores(neighbour: Neighbour) -> impl Iterator<Item = (f64, Script)> {
    (0..8).map(move |seed| (CPUS[seed % 2], Script::on(Core::new(CPUS[seed % 2], neighbour, seed as u64))))
}

#[track_caller]
fn assert_quiet_and_true(measured: &Measured) {
    for (cell, truth) in [("mild", 2.0), ("touchy", 4.0)] {
        assert_eq!([measured.get(cell, "core"), measured.get(cell, "quiet_tests")], ["quiet", "8"]);
        assert!((measured.number(cell, "slowdown") / truth - 1.0).abs() < 0.005 && measured.holds(cell, truth));
        assert!(measured.number(cell, "high") / measured.number(cell, "low") < 1.02);
    }
    assert_eq!(measured.analysis.warnings(), []);
}

#[test]
fn a_core_that_is_always_quiet_is_hardly_waited_for() {
    for (_, script) in cores(Neighbour::Absent) {
        let measured = script.measure();
        assert_quiet_and_true(&measured);
        assert!(measured.waited < Duration::from_millis(60), "{:?}", measured.waited);
    }
}

#[test]
fn a_flipping_core_gives_the_slowdown_of_a_quiet_one() {
    for neighbour in [Neighbour::Flipping(12.0), Neighbour::Flipping(300.0)] {
        for (_, script) in cores(neighbour) {
            assert_quiet_and_true(&Script { wait: Duration::from_secs(20), ..script }.measure());
        }
    }
}

#[test]
fn each_of_two_kinds_of_core_can_be_quiet_and_their_samples_are_never_divided_by_each_other() {
    // Each kind first, and then the other for good; and moves that come in the middle of nearly every test.
    let moves: [fn(u32) -> bool; 4] =
        [|moment| moment < 1500, |moment| moment > 1500, |moment| moment / 300 % 2 == 0, |moment| moment / 37 % 2 == 0];
    for (is_efficient, seed) in moves.into_iter().zip(0..) {
        let measured = Script::on(Core::of_two_kinds(is_efficient, seed)).measure();
        assert_quiet_and_true(&measured);
        assert!(measured.waited < Duration::from_millis(500), "{:?}", measured.waited);
        let idle_values = || measured.run.blocks.iter().filter_map(|block| block.idle_value);
        for ratio in [0.62, 0.83] {
            assert!(
                idle_values().any(|it| (it.ratio.0 - ratio).abs() < 0.01),
                "no block is of the kind that reads {ratio}"
            );
        }
    }
}

#[test]
fn a_core_that_is_always_busy_is_never_called_quiet() {
    for neighbour in [Neighbour::Busy(0.15), Neighbour::Busy(0.5), Neighbour::Busy(1.0), Neighbour::Steady(0.95)] {
        for (number, (idle, script)) in cores(neighbour).enumerate() {
            let remembered_idle = (number < 4).then_some(idle);
            let measured = Script { remembered_idle, wait: Duration::from_secs(1), ..script }.measure();
            assert_eq!([measured.get("touchy", "core"), measured.get("touchy", "quiet_tests")], ["shared", "0"]);
            assert!((1000..1005).contains(&measured.waited.as_millis()), "it waits as long as it may, and no longer");
            assert!(measured.analysis.warnings().iter().any(|it| it.to_string().contains("longer --wait")));
        }
    }
}

#[test]
fn waiting_outlasts_a_neighbour_and_never_happens_with_wait_0() {
    let script = |wait| Script { wait, ..Script::on(Core::new(1.1, Neighbour::Leaves(2800), 1)) };
    assert_quiet_and_true(&script(Duration::from_secs(5)).measure());
    let hasty = script(Duration::ZERO).measure();
    assert_eq!((hasty.get("touchy", "core"), hasty.waited), ("shared".to_owned(), Duration::ZERO));
}

#[test]
fn a_test_that_is_never_left_alone_leaves_some_waiting_to_the_others() {
    let script = Script { never_alone: Some(0), ..Script::on(Core::new(1.1, Neighbour::Absent, 1)) };
    let measured = script.measure();
    assert_eq!(measured.get("touchy", "quiet_tests"), "7");
    // An eighth of the 3 s in each of six rounds, shared among the cores.
    assert!((1000..2500).contains(&measured.waited.as_millis()), "{:?}", measured.waited);
}

#[test]
fn a_shared_interval_holds_the_next_shared_run_and_trips_no_gate() {
    for placement in [Placement::Groups { bytes_each: 0 }, Placement::OneCore] {
        let on_core = |(level, seed)| Script::on(Core::new(1.1, Neighbour::Busy(level), seed));
        let scripts = [0.3, 0.9, 0.6, 0.4].into_iter().zip(0..).map(on_core);
        let runs: Vec<Measured> =
            scripts.map(|it| Script { wait: Duration::ZERO, placement, ..it }.measure()).collect();
        assert!(runs[1].number("touchy", "slowdown") > 1.1 * runs[0].number("touchy", "slowdown"));
        for pair in runs.windows(2) {
            assert!(pair[0].holds("touchy", pair[1].number("touchy", "slowdown")));
            assert_ne!(compare::runs(&pair[0].analysis, &pair[1].analysis, GATE).unwrap().gate(), Some(Gate::Tripped));
        }
    }
}

#[test]
fn a_quiet_run_and_a_shared_one_are_not_mixed_silently() {
    let quiet = Script::on(Core::new(1.1, Neighbour::Absent, 1)).measure();
    let shared = Script::on(Core::new(1.1, Neighbour::Busy(0.7), 2)).measure();
    let comparison = compare::runs(&quiet.analysis, &shared.analysis, GATE).unwrap();
    for row in records(&comparison.cells().render(Format::Csv)) {
        assert_eq!([&row["core"], &row["verdict"], &row["gate_state"]], ["shared", "unsure", "undecided"]);
    }
    assert!(shared.analysis.table(View::Ranking, false).render(Format::Text).contains("touchy≈"));
}

#[test]
fn a_steady_neighbour_that_was_taken_for_none_is_found_out_by_another_run() {
    let quiet = Script::on(Core::new(0.72, Neighbour::Absent, 1)).measure();
    let misled = Script::on(Core::new(0.72, Neighbour::Steady(0.5), 2)).measure();
    let comparison = compare::runs(&quiet.analysis, &misled.analysis, GATE).unwrap();
    assert!(records(&comparison.cells().render(Format::Csv)).iter().all(|row| row["core"] == "shared"));
    assert_ne!(comparison.gate(), Some(Gate::Tripped));
}

#[test]
fn with_another_native_build_runs_compare_by_the_yardstick() {
    let run = |build, seed| Script { build, ..Script::on(Core::new(1.1, Neighbour::Flipping(100.0), seed)) }.measure();
    let old = run(("first", 1.0), 1);
    for (build, basis, change) in [(("first", 1.0), "slowdown", 1.0), (("second", 1.5), "time", 1.5)] {
        let new = run(build, 2);
        let comparison = compare::runs(&old.analysis, &new.analysis, GATE).unwrap();
        assert_eq!(comparison.gate() == Some(Gate::Tripped), change > 1.0);
        for row in records(&comparison.cells().render(Format::Csv)) {
            assert_eq!(row["basis"], basis);
            assert!((row["change"].parse::<f64>().unwrap() / change - 1.0).abs() < 0.01, "{row:?}");
        }
    }
}
