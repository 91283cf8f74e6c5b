//! Cold starts in tables, gates and histories, on runs whose truth is known.

use std::time::Duration;

use wasmgauge_harness::compare::{self, Gate, Options};
use wasmgauge_harness::probe::{IdleValue, Reading};
use wasmgauge_harness::run::{ModuleSample, Run, Sample, Span};
use wasmgauge_harness::{Amount, Format, Measure, Ratio, Table, View, Warning, merge, report};

use crate::gate_notes::GATE;
use crate::simulation::Simulation;
use crate::{analyse, pick};

/// Cells with their slowdowns on a test of 1 ms, and their cold starts in milliseconds. Rounds differ by 1%.
fn starting(cells: &[(&str, f64, f64)]) -> Run {
    let slowdowns: Vec<_> = cells.iter().map(|&(name, slowdown, _)| (name, slowdown)).collect();
    let mut run = Simulation { noise: 0.001, short_tests: 1, ..Simulation::of(&slowdowns) }.run(1);
    run.manifest.plan.cold_test = Some("t0".into());
    run.manifest.parameters = Default::default();
    run.blocks.iter_mut().for_each(|block| {
        block.idle_value = Some(IdleValue { ratio: Ratio::ONE, yardstick: Duration::from_micros(10) })
    });
    let reading = Some(Reading { wide: Duration::from_micros(10), narrow: Duration::from_micros(10) });
    for sample in run.blocks.iter_mut().flat_map(|block| &mut block.samples) {
        (sample.reading, sample.span) = (reading, Some(Span::default()));
    }
    for (&(name, _, millis), round) in cells.iter().flat_map(|cell| (1..=6).map(move |round| (cell, round))) {
        let nanos = Amount(1e6 * millis * if round % 2 == 0 { 1.005 } else { 0.995 });
        let sample = Sample { reading, span: Some(Span::default()), ..Sample::new(name, Measure::Cold, nanos) };
        run.module_samples.push(ModuleSample { round: Some(round), sample });
    }
    run
}

fn table(run: &Run, view: View) -> Table {
    analyse(run).table_of_measures(view, &[Measure::Cold], false).unwrap()
}

#[test]
fn the_table_says_which_cell_to_take_for_one_call_and_for_a_million_and_where_they_cross() {
    let run = starting(&[("quick 1 v", 3.0, 10.0), ("fast 1 v", 2.0, 510.0), ("poor 1 v", 4.0, 900.0)]);
    let text = table(&run, View::Cells).render(Format::Markdown);
    assert!(
        text.contains("For one call of t0, take quick 1 on v (10.0 ms). For a million, take fast 1 on v"),
        "{text}"
    );
    assert!(text.contains("ahead after about 500 calls") && text.matches("calls |").count() == 1, "{text}");

    let mut one_lost = run.clone();
    one_lost.module_samples[0].sample.total = Amount(0.0);
    assert!(table(&one_lost, View::Cells).render(Format::Markdown).contains("That leaves out quick 1 on v"));

    let close = starting(&[("a 1 v", 2.0, 10.0), ("b 1 v", 3.0, 10.1)]);
    assert!(table(&close, View::Cells).render(Format::Markdown).contains("(10.0 ms), which ties with b 1 on v."));
}

#[test]
fn a_cold_start_that_noise_cancels_in_some_round_is_missing_and_never_zero() {
    let mut run = starting(&[("a 1 v", 2.0, 0.1)]);
    run.module_samples[2].sample.total = Amount(-5.0);
    let rows = pick(&table(&run, View::Measures), &["value", "reason"]);
    assert_eq!(rows, [" it is lost in the noise of the runtime's own start"]);
}

#[test]
fn quiet_starts_stand_for_a_cell_and_without_them_its_interval_allows_for_the_neighbour() {
    let mut run = starting(&[("a 1 v", 2.0, 10.0)]);
    let disturbed = |mut it: ModuleSample| {
        it.sample.reading.as_mut().unwrap().wide *= 2;
        it.sample.total.0 *= 1.5;
        it
    };
    let shared: Vec<_> = run.module_samples.iter().cloned().map(disturbed).collect();
    let figures = |run: &Run| pick(&table(run, View::Measures), &["value", "low", "core"]).remove(0);
    let quiet = figures(&run);
    run.module_samples.extend([shared.clone(), shared.clone()].concat());
    assert!(figures(&run) == quiet && quiet.starts_with("9999874.9992 97") && quiet.ends_with("quiet"), "{quiet}");
    run.module_samples = shared;
    assert!(figures(&run).starts_with("14999812.4988 91") && figures(&run).ends_with("shared"), "{}", figures(&run));
}

#[test]
fn a_quiet_cell_is_set_against_a_shared_one_by_all_samples_also_in_before_and_after() {
    let mut run = starting(&[("a 1 base", 2.0, 10.0), ("a 1 head", 2.0, 10.0)]);
    let busy = Some(Reading { wide: Duration::from_micros(15), narrow: Duration::from_micros(10) });
    let mut disturbed = run.module_samples.clone();
    for ModuleSample { sample, .. } in &mut disturbed {
        (sample.reading, sample.total) = (busy, Amount(2.0 * sample.total.0));
    }
    run.module_samples.iter_mut().filter(|it| it.sample.cell == "a 1 head").for_each(|it| it.sample.reading = busy);
    run.module_samples.extend(disturbed);
    let analysis = analyse(&run);
    let comparison = compare::Sides::Builds(["base", "head"].map(String::from)).compare(&analysis, GATE).unwrap();
    let row = &crate::records(&comparison.of_measures(&[Measure::Cold], false))[0];
    let [before, after, change] = ["before", "after", "change"].map(|name| row[name].parse::<f64>().unwrap());
    assert!((before / 15e6 - 1.0).abs() < 0.001 && (after / before - change).abs() < 0.001, "{row:?}");
}

#[test]
fn the_advice_also_names_the_quickest_in_a_new_process() {
    let mut run = starting(&[("jit 1 v", 3.0, 5.0), ("aot 1 v", 2.0, 190.0)]);
    for (cell, measure, millis) in [
        ("jit 1 v", Measure::EmptyStart, 170.0),
        ("aot 1 v", Measure::EmptyStart, 10.0),
        ("aot 1 v", Measure::Start, 2.0),
    ] {
        let sample = Sample::new(cell, measure, Amount(1e6 * millis));
        run.module_samples.extend((1..=6).map(|round| ModuleSample { round: Some(round), sample: sample.clone() }));
    }
    let text = table(&run, View::Cells).render(Format::Markdown);
    assert!(text.contains("take jit 1 on v (5.00 ms)") && text.contains("the least on aot 1 on v (12.0 ms)"), "{text}");
}

#[test]
fn without_native_the_reference_is_the_fastest_by_the_figures_that_are_shown() {
    let mut run = starting(&[("a 1 v", 2.0, 10.0), ("b 1 v", 2.2, 10.0)]);
    run.manifest.cells.retain(|cell| cell.is_runtime());
    // Most samples of the faster cell are disturbed, so by all samples it is the slower.
    let busy = Some(Reading { wide: Duration::from_micros(15), narrow: Duration::from_micros(10) });
    for block in &mut run.blocks {
        let of_a = block.samples.iter().filter(|sample| sample.cell == "a 1 v");
        let disturbed =
            Vec::from_iter(of_a.map(|it| Sample { reading: busy, total: Amount(2.0 * it.total.0), ..it.clone() }));
        block.samples = [block.samples.clone(), block.samples.clone(), vec![disturbed; 3].concat()].concat();
    }
    let rows = crate::columns(&run, View::Cells, &["runtime", "slowdown", "core"]);
    assert!(rows[0] == "a 1.0000 quiet" && rows[1].starts_with("b 1."), "{rows:?}");
}

#[test]
fn a_start_with_two_speeds_has_their_mean_and_not_the_more_common_one() {
    let mut run = starting(&[("a 1 v", 2.0, 3.0)]);
    let slow = starting(&[("a 1 v", 2.0, 6.0)]).module_samples;
    run.module_samples.extend([run.module_samples.clone(), slow].concat());
    assert_eq!(pick(&table(&run, View::Measures), &["value"]), ["3999949.9997"]);
}

#[test]
fn a_gate_judges_only_the_measures_that_it_has_limits_on() {
    let analysis = analyse(&starting(&[("a 1 base", 3.0, 10.0), ("a 1 head", 2.0, 20.0)]));
    let gate = |fail_over: Option<f64>, other_limits: &[(Measure, f64)]| {
        let options = Options { fail_over, other_limits: other_limits.to_vec(), ..GATE };
        compare::variants(&analysis, "base", "head", options).unwrap()
    };
    assert_eq!(gate(Some(0.05), &[]).gate(), Some(Gate::Passed));
    assert_eq!(gate(None, &[(Measure::Cold, 1.5)]).gate(), Some(Gate::Passed));
    assert_eq!(gate(Some(0.05), &[(Measure::Memory, 0.5)]).gate(), Some(Gate::Undecided));
    assert_eq!(gate(Some(0.05), &[(Measure::CodeSize, 0.5)]).gate(), Some(Gate::Passed), "a JIT has no such file");
    let tripped = gate(Some(0.05), &[(Measure::Cold, 0.5)]);
    assert!(tripped.gate_sentence().unwrap().contains("tripped: a 1 on head is past the limit in cold: +100.0%"));
    let crossing = "The head, a 1 on head, starts slower, and is ahead after about 1";
    assert!(tripped.of_measures(&[], false).render(Format::Markdown).contains(crossing));
    assert!(report::comparison_html(&tripped).unwrap().contains(crossing));
}

#[test]
fn the_cold_starts_of_two_different_tests_are_not_compared_or_merged() {
    let old = starting(&[("a 1 v", 2.0, 10.0)]);
    let mut new = starting(&[("a 1 v", 2.0, 10.0)]);
    new.manifest.plan.cold_test = Some("other".into());
    let options = Options { fail_over: None, other_limits: vec![(Measure::Cold, 0.5)], ..GATE };
    let (before, after) = (analyse(&old), analyse(&new));
    assert_eq!(compare::runs(&before, &after, options).unwrap().gate(), Some(Gate::Undecided));
    let refusal = merge::runs(vec![("old".into(), old), ("new".into(), new)], Default::default()).unwrap_err();
    assert!(refusal.to_string().contains("--measure cold on one test"), "{refusal}");
}

#[test]
fn a_cold_start_that_fails_in_the_head_trips_the_gate_and_one_from_another_cpu_is_not_judged() {
    let (old, mut new) = (starting(&[("a 1 v", 2.0, 10.0)]), starting(&[("a 1 v", 2.0, 10.0)]));
    let gate = |new: &Run| {
        let options = Options { fail_over: None, other_limits: vec![(Measure::Cold, 0.5)], ..GATE };
        compare::runs(&analyse(&old), &analyse(new), options).unwrap().gate().unwrap()
    };
    assert_eq!(gate(&new), Gate::Passed);
    new.manifest.host.cpu = "another".into();
    assert_eq!(gate(&new), Gate::Undecided);
    new.manifest.warnings.push(Warning::ColdStartFailed { cell: "a 1 v".into(), why: "it trapped".into() });
    assert_eq!(gate(&new), Gate::Tripped);
}

#[test]
fn a_history_marks_the_steps_of_any_measure() {
    let run = starting(&[("a 1 v", 2.0, 10.0), ("a 2 v", 3.0, 10.0), ("a 3 v", 3.0, 15.0)]);
    assert_eq!(pick(&table(&run, View::History), &["version", "step"]), ["1 ", "2 same", "3 slower"]);
    let chart = report::history_chart(&analyse(&run), Measure::Cold).unwrap().unwrap();
    assert!(chart.svg.contains("cold of a by release") && chart.svg.contains("+50.0%"));
}
