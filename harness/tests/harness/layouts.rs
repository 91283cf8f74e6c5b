//! What a run's layouts do to its figures, its intervals and its notes.

use std::time::Duration;

use wasmgauge_harness::probe::{IdleValue, Reading};
use wasmgauge_harness::run::{Layouts, ModuleSample, Run, Sample, Span};
use wasmgauge_harness::{Amount, Format, Measure, Ratio, View};

use crate::simulation::Simulation;
use crate::{analyse, columns, samples_of, sentences};

/// Eight rounds of two cells, which have these numbers of layouts.
fn in_layouts(layouts: [u32; 2], tests: usize) -> Run {
    let cells = Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 2.0)]);
    let mut run = Simulation { rounds: 8, noise: 0.01, short_tests: tests, ..cells }.run(1);
    run.manifest.plan.layouts = Some(Layouts::default());
    run.manifest.cells.iter_mut().zip([8].into_iter().chain(layouts)).for_each(|(cell, it)| cell.layouts = Some(it));
    run
}

fn slow_down(run: &mut Run, cell: &str, factor: f64, applies: impl Fn(u32, &str) -> bool) {
    samples_of(run, cell).filter(|(round, test, _)| applies(*round, test)).for_each(|(.., it)| it.total.0 *= factor);
}

/// Gives every sample the reading of a quiet core.
fn probe(run: &mut Run) {
    let reading = Reading { wide: Duration::from_micros(10), narrow: Duration::from_micros(10) };
    for block in &mut run.blocks {
        block.idle_value = Some(IdleValue { ratio: Ratio::ONE, yardstick: Duration::from_micros(10) });
        for sample in &mut block.samples {
            (sample.reading, sample.span) = (Some(reading), Some(Span::default()));
        }
    }
}

/// The slowdown of the cell at `place`, and how far its interval reaches above that.
fn figure(run: &Run, place: usize) -> (f64, f64) {
    let slowdown = analyse(run).cells()[place].slowdown.unwrap();
    (slowdown.value.0, (slowdown.interval.unwrap().1 / slowdown.value).0 - 1.0)
}

#[test]
fn one_layout_that_is_far_off_moves_no_figure_but_a_run_without_layouts_keeps_its_plain_mean() {
    let mut run = in_layouts([8, 8], 8);
    slow_down(&mut run, "a 1 v", 2.0, |round, _| round == 3);
    let (slowdown, reach) = figure(&run, 0);
    assert!((slowdown - 2.0).abs() < 0.01 && reach < 0.005, "{slowdown} {reach}");
    run.manifest.plan.layouts = None;
    assert!((figure(&run, 0).0 - 2.0 * 2.0_f64.powf(1.0 / 8.0)).abs() < 0.01);
}

#[test]
fn a_cell_with_one_layout_has_the_allowance_that_the_others_show_and_says_so() {
    let mut run = in_layouts([8, 1], 1);
    slow_down(&mut run, "a 1 v", 1.04, |round, _| round % 2 == 0);
    let stated = run.manifest.parameters.layout.deviation_of_test;
    assert!((figure(&run, 1).1 / (2.0 * stated).exp_m1() - 1.0).abs() < 0.02, "a JIT's layouts show nothing");

    run.module_samples.push(ModuleSample { round: None, sample: Sample::new("a 1 v", Measure::CodeSize, Amount(1.0)) });
    assert!((0.04..0.045).contains(&figure(&run, 1).1), "{:?}", figure(&run, 1));
    let analysis = analyse(&run);
    assert!(sentences(&analysis.warnings()).contains("every round of b 1 on v (1 layout)"));
    let [a, b] = analysis.cells() else { panic!("there are two cells") };
    assert!(b.change_from(a).unwrap().interval.unwrap().1 > Ratio(1.02));
}

#[test]
fn a_test_with_two_speeds_is_a_finding_and_one_far_layout_is_none() {
    let mut run = in_layouts([8, 8], 3);
    probe(&mut run);
    slow_down(&mut run, "a 1 v", 1.25, |round, test| test == "t0" && round <= 3);
    slow_down(&mut run, "a 1 v", 1.25, |round, test| test == "t1" && round == 3);
    let mut found = columns(&run, View::Tests, &["runtime", "test", "second_speed"]);
    found.retain(|row| !row.ends_with(' '));
    assert!(found.len() == 1 && ["a t0 1.24", "a t0 1.25"].iter().any(|it| found[0].starts_with(it)), "{found:?}");
    assert!(analyse(&run).table(View::Cells, false).render(Format::Text).contains("gives 1 test two speeds"));
}

#[test]
fn the_time_of_a_test_with_two_speeds_lies_between_them_as_its_slowdown_does() {
    for (slow_rounds, expected) in [(3, 2f64.powf(2.0 / 6.0)), (5, 2f64.powf(4.0 / 6.0))] {
        let mut run = in_layouts([8, 8], 1);
        slow_down(&mut run, "a 1 v", 2.0, |round, _| round <= slow_rounds);
        let rows = columns(&run, View::Tests, &["runtime", "test", "nanos"]);
        let time = |start: &str| rows.iter().find_map(|row| row.strip_prefix(start)?.parse::<f64>().ok()).unwrap();
        assert!((time("a t0 ") / time("b t0 ") / expected - 1.0).abs() < 0.02, "{rows:?}");
    }
}

#[test]
fn a_change_is_the_ratio_of_the_tables_figures_also_where_a_test_is_quiet_in_one_cell_only() {
    let mut run = in_layouts([8, 8], 30);
    probe(&mut run);
    let disturb = |sample: &mut Sample, factor: f64| {
        sample.total.0 *= factor;
        sample.reading.as_mut().unwrap().wide *= 2;
    };
    samples_of(&mut run, "a 1 v").filter(|(_, test, _)| *test == "t0").for_each(|(.., it)| disturb(it, 1.1));
    samples_of(&mut run, "b 1 v")
        .filter(|(round, test, _)| *test == "t0" && *round > 2)
        .for_each(|(.., it)| disturb(it, 3.0));
    let analysis = analyse(&run);
    let [a, b] = analysis.cells() else { panic!("there are two cells") };
    let of_tables = b.slowdown.unwrap().value / a.slowdown.unwrap().value;
    assert!((b.change_from(a).unwrap().value.0 - of_tables.0).abs() < 1e-9);
}
