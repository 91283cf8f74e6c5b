//! The front of a search for build settings.

use wasmgauge_harness::run::{ModuleSample, Run, Sample};
use wasmgauge_harness::tuning::Standings;
use wasmgauge_harness::{Amount, Measure};

use crate::simulation::Simulation;
use crate::{analyse, lose, pick};

/// Builds of one runtime, each with its settings, its slowdown and its size. The first has no settings.
fn builds(all: &[(&str, f64, f64)]) -> Run {
    let ids: Vec<String> = all.iter().map(|(settings, ..)| format!("a 1 base{settings}")).collect();
    let cells: Vec<(&str, f64)> = ids.iter().zip(all).map(|(id, &(_, slowdown, _))| (&**id, slowdown)).collect();
    let mut run = Simulation { noise: 0.002, ..Simulation::of(&cells) }.run(1);
    let size = |(id, &(.., bytes)): (&String, &(&str, f64, f64))| Sample::new(id, Measure::SizeBrotli, Amount(bytes));
    run.module_samples.extend(ids.iter().zip(all).map(size).map(|sample| ModuleSample { round: None, sample }));
    run
}

#[test]
fn the_front_has_the_builds_that_no_other_beats_and_none_that_fails() {
    let mut run = builds(&[
        ("", 2.0, 1000.0),
        (",fast", 1.5, 1200.0),
        (",worse", 2.5, 1100.0),
        (",small", 4.0, 500.0),
        (",fast,idle", 1.495, 1199.0),
        (",wrong", 1.0, 100.0),
    ]);
    lose(&mut run, "a 1 base,wrong", |block| block.test == "t0");
    let analysis = analyse(&run);
    let standings = Standings::new(&analysis, "base");
    assert_eq!(standings.front(), ["base", "base,fast", "base,small"]);
    assert_eq!(standings.leaders(), ["base,fast", "base,small"]);
    assert_eq!(pick(&standings.table(), &["settings", "best"]), ["fast time", "as given ", "small size"]);
    assert_eq!(standings.advice().iter().map(|it| it.0).collect::<Vec<_>>(), [Some("base,fast"), Some("base,small")]);
    assert_eq!(standings.dropped().len(), 1);
}

#[test]
fn a_build_within_the_noise_is_not_advised() {
    let analysis = analyse(&builds(&[("", 2.0, 1000.0), (",idle", 1.99, 999.0)]));
    let standings = Standings::new(&analysis, "base");
    assert_eq!(standings.front(), ["base"]);
    assert!(standings.advice().iter().all(|(variant, _)| variant.is_none()));
}
