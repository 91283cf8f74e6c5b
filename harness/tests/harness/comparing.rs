use wasmgauge_harness::compare::{self, Options};
use wasmgauge_harness::run::{Problem, Run, Shard, Status};
use wasmgauge_harness::{View, merge};

use crate::simulation::Simulation;
use crate::{analyse, columns, pick, records};

const GATE: Options =
    Options { margin: 0.02, fail_over: Some(0.05), other_limits: Vec::new(), allow_different_results: false };

fn judge(old: &Run, new: &Run) -> anyhow::Result<(Vec<String>, bool, String)> {
    let (old, new) = (analyse(old), analyse(new));
    let comparison = compare::runs(&old, &new, GATE)?;
    Ok((
        pick(&comparison.cells(), &["runtime", "base_version", "version", "verdict"]),
        comparison.gate() == Some(compare::Gate::Tripped),
        crate::sentences(comparison.warnings()),
    ))
}

#[test]
fn cells_match_by_version_only_where_that_is_ambiguous() {
    let old = Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 2.0), ("b 2 v", 3.0)]).run(1);
    let new = Simulation::of(&[("a 2 v", 1.8), ("b 2 v", 3.0), ("b 3 v", 9.0)]).run(2);
    let (verdicts, tripped, warnings) = judge(&old, &new).unwrap();
    assert_eq!((verdicts, tripped), (vec!["a 1 2 faster".to_owned(), "b 2 2 same".to_owned()], false));
    assert!(warnings.contains("not compared: b 3"));
}

#[test]
fn the_gate_trips_only_when_the_whole_interval_is_past_it_or_a_cell_breaks() {
    let run = |slowdown: f64, noise: f64| Simulation { noise, ..Simulation::of(&[("a 1 v", slowdown)]) }.run(3);
    let old = Simulation::of(&[("a 1 v", 2.0)]).run(1);
    for (slowdown, noise, verdict, trips) in
        [(2.2, 0.2, "slower", true), (2.06, 0.2, "slower", false), (2.0, 8.0, "unsure", false)]
    {
        let (verdicts, tripped, _) = judge(&old, &run(slowdown, noise)).unwrap();
        assert_eq!((&*verdicts[0], tripped), (&*format!("a 1 1 {verdict}"), trips));
    }
    for status in [Status::Suspect, Status::Failed] {
        let mut new = old.clone();
        new.manifest.cells[1].problem = Some(Problem { status, reason: String::new() });
        assert!(judge(&old, &new).unwrap().1);
    }
}

#[test]
fn nothing_to_compare_is_an_error_and_another_host_a_warning() {
    let old = Simulation::of(&[("a 1 v", 2.0)]).run(1);
    assert!(judge(&old, &Simulation::of(&[("b 1 v", 2.0)]).run(1)).is_err());
    assert!(judge(&old, &Simulation { rounds: 1, ..Simulation::of(&[("a 1 v", 9.0)]) }.run(1)).is_err());
    let mut new = old.clone();
    new.manifest.host.cpu = "another".into();
    assert!(judge(&old, &new).unwrap().2.contains("different CPUs"));
}

#[test]
fn verdicts_on_many_equal_tests_are_rarely_false() {
    let simulation = Simulation { short_tests: 60, noise: 1.0, ..Simulation::of(&[("a 1 v", 2.0), ("a 2 v", 2.0)]) };
    let any_false = |&seed: &u64| {
        let analysis = analyse(&simulation.run(seed));
        let comparison = compare::within(&analysis, &"a@1".parse().unwrap(), &"a@2".parse().unwrap(), GATE).unwrap();
        records(&comparison.tests()).iter().any(|row| row["verdict"] == "faster" || row["verdict"] == "slower")
    };
    assert!((0..100).filter(any_false).count() <= 9);
}

#[test]
fn merging_keeps_each_figure_and_never_mixes_silently() {
    let shard = |index: u32, name: &str, cpu: &str| {
        let mut run = Simulation::of(&[(name, 2.0)]).run(index.into());
        (run.manifest.plan.shard, run.manifest.host.cpu) = (Some(Shard { index, count: 2 }), cpu.into());
        (name.to_owned(), run)
    };
    let parts = vec![shard(1, "a", "x"), shard(2, "b", "x")];
    let figures = |run: &Run| columns(run, View::Best, &["runtime", "slowdown", "low", "high"]);
    assert_eq!(
        figures(&merge::runs(parts.clone(), merge::Options::default()).unwrap()),
        [figures(&parts[0].1), figures(&parts[1].1)].concat()
    );

    let mixed = vec![shard(1, "a", "x"), shard(2, "b", "y")];
    assert!(merge::runs(mixed.clone(), merge::Options::default()).unwrap_err().to_string().contains("different CPUs"));
    let allowed = merge::runs(mixed, merge::Options { allow_mixed_cpus: true, allow_missing: false }).unwrap();
    assert!(analyse(&allowed).warnings()[0].to_string().contains("different CPUs"));

    let mut other_suite = parts;
    other_suite[1].1.manifest.suite.digest = "changed".into();
    assert!(merge::runs(other_suite, merge::Options::default()).unwrap_err().to_string().contains("different suites"));
}
