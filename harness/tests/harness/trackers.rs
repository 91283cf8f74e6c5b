//! The input formats of Bencher and of github-action-benchmark.

use serde_json::Value;
use wasmgauge_harness::{Measure, trackers};

use crate::analyse;
use crate::simulation::Simulation;

#[test]
fn bencher_gets_each_test_under_a_name_that_outlasts_a_release() {
    let analysis = analyse(&Simulation::of(&[("a 1 v", 2.0), ("b 1 v", 3.0), ("b 2 v", 4.0)]).run(1));
    let all: Value = serde_json::from_str(&trackers::bencher(&analysis, &[])).unwrap();
    let number = |name: &str, measure: &str, key: &str| all[name][measure][key].as_f64().unwrap();
    assert!((number("a/v/t0", "latency", "value") / number("native/t0", "latency", "value") - 2.0).abs() < 0.1);
    assert!(["lower_value", "value", "upper_value"].map(|key| number("b 2/v/t0", "slowdown", key)).is_sorted());
    assert!((number("b 2/v/t0", "slowdown", "value") - 4.0).abs() < 0.2);
}

#[test]
fn github_action_benchmark_gets_a_list_of_named_figures() {
    let analysis = analyse(&Simulation::of(&[("a 1 v", 2.0)]).run(1));
    let all: Vec<Value> =
        serde_json::from_str(&trackers::github_action_benchmark(&analysis, &[Measure::Time])).unwrap();
    let slowdown = all.iter().find(|entry| entry["name"] == "a/v/t0: slowdown").unwrap();
    assert!((slowdown["value"].as_f64().unwrap() - 2.0).abs() < 0.1 && slowdown["unit"] == "times native");
    assert!(slowdown["range"].as_str().unwrap().starts_with("± 0."));
    assert!(all.iter().any(|entry| entry["name"] == "native/t0: time" && entry["unit"] == "ns"));
}
