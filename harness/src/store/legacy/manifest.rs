//! The manifest of formats 1 and 2. Most of its keys are today's; this file converts the others.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::settings;
use crate::measure::Measure;
use crate::quantity::Amount;
use crate::run::{Cell, LabelledVariant, Manifest, Method, ModuleSample, Role, Sample, TimeSource, Timing};
use crate::warning::Warning;

pub(in crate::store) fn manifest(mut stored: Value) -> Result<Manifest> {
    let sentences: Option<Vec<String>> = serde_json::from_value(stored["warnings"].take())?;
    stored["warnings"] = json!([]);
    stored["parameters"] = parameters();
    let mut manifest: Manifest = serde_json::from_value(stored)?;
    manifest.warnings = sentences.into_iter().flatten().map(|words| Warning::Quoted { words }).collect();
    manifest.settings = settings::from_arguments(&manifest.arguments);
    manifest.timing = take_timing(&mut manifest.toolchains, manifest.plan.method);
    for cell in &mut manifest.cells {
        cell.role = role(cell);
        let parts = cell.variant.split_once('/');
        cell.labelled = parts.map(|(label, build)| LabelledVariant { label: label.into(), build: build.into() });
    }
    Ok(manifest)
}

/// The constants that those releases had in their code.
fn parameters() -> Value {
    json!({
        "idle_tolerance": 0.02,
        "same_idle_value": 0.03,
        "same_kind_of_core": null,
        "withheld_limit": null,
        "least_quiet_samples": 3,
        "least_quiet_nanos": 7_000_000,
        "yardstick_reach": 3,
        "most_shared_tests": 0.05,
        "long_test_nanos": 20_000_000,
        "weight_of_long_test": 0.25,
        "slowdown_allowance": { "quiet": 0.0035, "shared": 0.11 },
        "time_allowance": { "quiet": 0.01, "shared": 0.25 },
        "lasting_share_of_noise": 0.125,
        "least_run_share": null,
    })
}

fn role(cell: &Cell) -> Role {
    match (&*cell.runtime, &*cell.mode) {
        ("native", "control") => Role::Control,
        ("native", "portable") => Role::Portable,
        ("native", _) => Role::Native,
        _ => Role::Runtime,
    }
}

/// The timing stood among the toolchains, under three keys.
fn take_timing(toolchains: &mut BTreeMap<String, String>, method: Method) -> Timing {
    let [timed_by, reported_unit, imported_unit] =
        ["timed by", "reported unit", "imported unit"].map(|key| toolchains.remove(key));
    let (source, measure, unit) = match (method, timed_by.as_deref(), imported_unit.as_deref()) {
        (Method::Imported, _, Some("ns")) => (TimeSource::Clock, Measure::Time, None),
        (Method::Imported, _, Some("1/rate")) => (TimeSource::Clock, Measure::Rate, None),
        (Method::Imported, ..) => (TimeSource::Clock, Measure::Figure, imported_unit),
        (_, Some("markers"), _) => (TimeSource::Markers, Measure::Time, None),
        (_, Some("reported time"), _) => (TimeSource::Reported, Measure::Time, None),
        (_, Some("reported figure"), _) => (TimeSource::Reported, Measure::Figure, reported_unit),
        (_, Some("reported rate"), _) => (TimeSource::Reported, Measure::Rate, reported_unit),
        _ => (TimeSource::Clock, Measure::Time, None),
    };
    Timing { source, measure, unit, label: None }
}

/// The time and the size of compiling were keys of each cell.
pub(super) fn compile_samples(stored: &Value) -> Vec<ModuleSample> {
    let of_cell = |cell: &Value| {
        let sample = |(key, measure): (&str, Measure)| {
            let sample = Sample::new(cell["id"].as_str()?, measure, Amount(cell[key].as_f64()?));
            Some(ModuleSample { round: None, sample })
        };
        [("compile_nanos", Measure::Compile), ("compiled_bytes", Measure::CodeSize)].map(sample)
    };
    stored["cells"].as_array().into_iter().flatten().flat_map(of_cell).flatten().collect()
}
