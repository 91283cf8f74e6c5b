use wasmgauge_harness::View;
use wasmgauge_harness::run::{Phase, Sample};

use crate::simulation::Simulation;
use crate::{analyse, columns};

#[test]
fn the_interval_is_students_over_rounds() {
    let mut run = Simulation { short_tests: 1, rounds: 3, noise: 0.0, ..Simulation::of(&[("a", 1.0)]) }.run(1);
    for sample in run.samples.iter_mut().filter(|sample| sample.cell == "a") {
        sample.nanos = [2_000_000, 2_200_000, 1_900_000][sample.round as usize - 1];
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
            let covers = |interval: Option<(f64, f64)>, truth: f64| {
                usize::from(interval.is_some_and(|(low, high)| low < truth && truth < high))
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
fn a_zero_time_fails_its_test_and_an_unclosed_block_counts_nowhere() {
    let mut run = Simulation { noise: 0.0, ..Simulation::of(&[("a", 2.0), ("b", 3.0)]) }.run(1);
    run.samples.iter_mut().find(|sample| sample.cell == "a").unwrap().nanos = 0;
    let interrupted: Vec<Sample> = run
        .samples
        .iter()
        .filter(|it| it.phase == Phase::Measure)
        .map(|it| Sample { attempt: 2, nanos: 5, ..it.clone() })
        .collect();
    run.samples.extend(interrupted);
    assert_eq!(
        columns(&run, View::Cells, &["runtime", "slowdown", "tests", "status"]),
        ["b 3.0000 8 ok", "a 2.0000 7 partial"]
    );
}

#[test]
fn time_that_another_process_took_does_not_count() {
    let mut run = Simulation { noise: 0.0, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    for sample in run.samples.iter_mut().filter(|sample| sample.cell == "a") {
        (sample.cpu_nanos, sample.nanos) = (Some(sample.nanos), 3 * sample.nanos);
    }
    assert_eq!(columns(&run, View::Cells, &["slowdown"]), ["2.0000"]);
}

#[test]
fn a_control_that_is_off_and_a_test_that_beats_native_are_warned_of() {
    let warnings = |control: f64, cell: f64| {
        let mut run = Simulation::of(&[("control", control), ("a", cell)]).run(1);
        (run.manifest.cells[1].runtime, run.manifest.cells[1].mode) = ("native".into(), "control".into());
        analyse(&run).warnings().join("\n")
    };
    assert_eq!(warnings(1.0, 2.0), "");
    assert!(warnings(1.03, 2.0).contains("off, though it runs the same code"));
    assert!(warnings(1.0, 0.8).contains("t0 runs faster than native"));
}
