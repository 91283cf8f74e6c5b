//! A merged run is of one build.

use wasmgauge_harness::merge::{self, Options};
use wasmgauge_harness::run::{Run, Shard};

use crate::simulation::Simulation;

const ALLOW_MISSING: Options = Options { allow_mixed_cpus: false, allow_missing: true };

fn part(cells: &[&str]) -> (String, Run) {
    let run = Simulation::of(&cells.iter().map(|&cell| (cell, 2.0)).collect::<Vec<_>>()).run(1);
    (cells[0].to_owned(), run)
}

fn refusal(parts: Vec<(String, Run)>) -> String {
    merge::runs(parts, ALLOW_MISSING).map(drop).unwrap_err().to_string()
}

#[test]
fn parts_with_different_builds_are_refused() {
    let parts = |place: usize, second_cpu: &str| {
        let mut parts = vec![part(&["a 1 v"]), part(&["b 1 v"])];
        for ((_, run), (digest, cpu)) in parts.iter_mut().zip([("one", "x"), ("two", second_cpu)]) {
            (run.manifest.cells[place].module_digest, run.manifest.host.cpu_id) = (digest.into(), cpu.into());
        }
        parts
    };
    assert!(refusal(parts(1, "y")).contains("different builds of the module for v"));
    assert!(refusal(parts(0, "x")).contains("different native builds"));
    assert!(merge::runs(parts(0, "y"), Options::default()).is_ok());
}

#[test]
fn a_shard_count_past_the_limit_is_refused() {
    for count in [1001, u32::MAX] {
        let mut only = part(&["a 1 v"]);
        only.1.manifest.plan.shard = Some(Shard { index: 1, count });
        assert!(refusal(vec![only]).contains("over the limit of 1000"));
    }
}
