//! Measures other than time, in tables and in comparisons.

use wasmgauge_harness::run::{ModuleSample, Run, Sample};
use wasmgauge_harness::{Amount, Measure, View, compare};

use crate::gate_notes::GATE;
use crate::simulation::Simulation;
use crate::{analyse, columns, pick};

fn with_size(bytes: f64) -> Run {
    let mut run = Simulation { short_tests: 1, noise: 0.0, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    run.module_samples.push(ModuleSample { round: None, sample: Sample::new("a", Measure::Size, Amount(bytes)) });
    run
}

#[test]
fn each_figure_names_its_measure_and_its_unit() {
    assert_eq!(
        columns(&with_size(1000.0), View::Measures, &["runtime", "test", "measure", "unit", "value"]),
        ["native t0 time ns 1000000", "a t0 time ns 2000000", "a  size bytes 1000"]
    );
}

#[test]
fn a_size_is_larger_or_smaller_where_the_time_is_the_same() {
    let old = analyse(&with_size(1000.0));
    for (bytes, expected) in [(1500.0, "size 1.5000 larger"), (500.0, "size 0.5000 smaller")] {
        let new = analyse(&with_size(bytes));
        let table = compare::runs(&old, &new, GATE).unwrap().of_measures(&[Measure::Time, Measure::Size], false);
        assert_eq!(pick(&table, &["measure", "change", "verdict"]), ["time 1.0000 same", expected]);
    }
}
