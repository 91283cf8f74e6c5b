use wasmgauge_harness::run::{Parameters, Role};
use wasmgauge_harness::{Estimate, Ratio, Selection, View, Warning};

use crate::simulation::Simulation;
use crate::{analyse, columns, samples_of};

#[test]
fn the_interval_is_students_over_rounds() {
    let mut run = Simulation { short_tests: 1, rounds: 3, noise: 0.0, ..Simulation::of(&[("a", 1.0)]) }.run(1);
    for (round, _, sample) in samples_of(&mut run, "a") {
        sample.total.0 = [2e6, 2.2e6, 1.9e6][round as usize - 1];
    }
    // The logarithms have the mean 0.70782 and the standard error 0.04295; t is 4.3027 for two degrees of freedom.
    assert_eq!(columns(&run, View::Cells, &["slowdown", "low", "high"]), ["2.0296 1.6871 2.4415"]);
}

#[test]
fn intervals_cover_the_truth_about_95_times_in_100() {
    let mut all = Vec::new();
    for (short_tests, long_tests, rounds, runs) in
        [(79, 14, 6, 400), (79, 0, 6, 300), (5, 0, 6, 800), (30, 6, 3, 500), (30, 6, 12, 300)]
    {
        let cells = Simulation::of(&[("a", 1.0), ("b", 1.5), ("c", 3.0), ("d", 8.0)]);
        let simulation = Simulation { short_tests, long_tests, rounds, sweeps: 5, noise: 1.0, ..cells };
        let (mut cells_covered, mut changes_covered) = (0, 0);
        for seed in 0..runs {
            let analysis = analyse(&simulation.run(seed));
            let covers = |interval: Option<(Ratio, Ratio)>, truth: f64| {
                usize::from(interval.is_some_and(|(low, high)| low.0 < truth && truth < high.0))
            };
            for (place, cell) in analysis.cells().iter().enumerate() {
                let other = (place + 1) % 4;
                cells_covered += covers(cell.slowdown.unwrap().interval, simulation.cells[place].1);
                let change = cell.change_from(&analysis.cells()[other]).unwrap();
                changes_covered += covers(change.interval, simulation.cells[place].1 / simulation.cells[other].1);
            }
        }
        let coverage = [cells_covered, changes_covered].map(|covered| 25.0 * covered as f64 / runs as f64);
        println!("{short_tests} short and {long_tests} long tests, {rounds} rounds: cells and changes {coverage:.1?}");
        all.extend(coverage);
    }
    assert!(all.iter().all(|percent| (93.0..=98.0).contains(percent)), "{all:?}");
}

#[test]
fn a_zero_time_fails_its_test() {
    let mut run = Simulation { noise: 0.0, ..Simulation::of(&[("a", 2.0), ("b", 3.0)]) }.run(1);
    samples_of(&mut run, "a").next().unwrap().2.total.0 = 0.0;
    assert_eq!(
        columns(&run, View::Cells, &["runtime", "slowdown", "tests", "status"]),
        ["b 3.0000 8 ok", "a 2.0000 7 partial"]
    );
}

#[test]
fn a_control_that_is_off_and_a_test_that_beats_native_are_warned_of() {
    let warnings = |control: f64, cell: f64| {
        let mut run = Simulation::of(&[("control", control), ("a", cell)]).run(1);
        let cell_of_control = &mut run.manifest.cells[1];
        (cell_of_control.role, cell_of_control.runtime) = (Role::Control, "native".into());
        crate::sentences(&analyse(&run).warnings())
    };
    assert_eq!(warnings(1.0, 2.0), "");
    assert!(warnings(1.03, 2.0).contains("off, though it runs the same code"));
    assert!(warnings(1.0, 0.8).contains("t0 runs faster than native"));
}

#[test]
fn the_command_in_a_warning_can_be_pasted_and_selects_the_test() {
    let name = "sum(a[0], $x)";
    let warning = Warning::BeatsNative { test: name.into(), slowdowns: vec![] }.to_string();
    assert!(warning.contains("`explain --test 'sum(a[[]0[]], $x)' --runtime NAME`"), "{warning}");
    let words = shlex::split(warning.split('`').nth(1).unwrap()).unwrap();
    assert!(Selection { tests: vec![words[2].parse().unwrap()], ..Selection::default() }.keeps_test(name));
}

#[test]
fn without_the_probe_only_cells_of_one_runtime_that_took_turns_have_no_allowance() {
    let mut run = Simulation { noise: 0.0, ..Simulation::of(&[("a 1 v", 2.0), ("a 2 v", 2.4), ("b 1 v", 3.0)]) }.run(1);
    run.manifest.cells[2].mode = "other".into();
    run.manifest.parameters = Parameters::default();
    let analysis = analyse(&run);
    let [first, other_mode, other_runtime] = analysis.cells() else { panic!("there are three cells") };
    let reach = |figure: Option<Estimate>| figure.map(|it| (it.interval.unwrap().1 / it.value).0.ln()).unwrap();
    // The allowance of a shared core is 0.11, and t is 1.984 for 100 degrees of freedom.
    for widened in [first.slowdown, other_runtime.change_from(first)] {
        assert!((reach(widened) - 0.218).abs() < 0.001, "{widened:?}");
    }
    assert!(reach(other_mode.change_from(first)) < 1e-6);
}
