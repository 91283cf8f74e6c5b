//! A run's figures as the input of the trackers in which projects keep a history: Bencher, and github-action-benchmark.

use serde_json::{Map, Value, json};

use crate::analysis::{Analysis, CellResult};
use crate::measure::{Measure, Unit};

/// What is given unless the user names measures. Time brings the slowdown with it.
const USUAL_MEASURES: [Measure; 3] = [Measure::Time, Measure::Instructions, Measure::Size];
/// Bencher's limit for the name of a benchmark.
const MOST_LETTERS_OF_NAME: usize = 1024;

/// One figure of a series, in which lower is better.
struct Figure {
    /// The cell and the test. It has no version, so that the series goes on with the next release of a runtime.
    series: String,
    /// `None` for a slowdown.
    measure: Option<Measure>,
    value: f64,
    interval: Option<(f64, f64)>,
    /// The release, and what else a reader should know.
    remark: String,
}

fn figures(analysis: &Analysis, wanted: &[Measure]) -> Vec<Figure> {
    let timing = analysis.manifest.timing.measure;
    let measures = analysis.manifest.timing.resolve(if wanted.is_empty() { &USUAL_MEASURES } else { wanted });
    let mut figures = Vec::new();
    for cell in analysis.native.iter().chain(analysis.runtime_cells()) {
        let (name, remark) = (name_of(cell, analysis), format!("{}. {}", cell.release(), cell.caveats()));
        let mut add = |test: &str, measure, (value, interval)| {
            let series =
                [name.as_str(), test].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
            figures.push(Figure { series, measure, value, interval, remark: remark.trim().to_owned() });
        };
        // Higher is better for a rate, so only its slowdown is given.
        for &measure in measures.iter().filter(|&&measure| measure != Measure::Rate) {
            let of_tests =
                analysis.tests.iter().zip(&cell.tests).map(|(test, it)| (&*test.name, it.of_measure(measure, timing)));
            for (test, result) in of_tests.chain([("", cell.of_module.get(&measure).cloned())]) {
                let estimate = result.map(|result| result.estimate());
                estimate.into_iter().for_each(|it| {
                    add(test, Some(measure), (it.value.0, it.interval.map(|(low, high)| (low.0, high.0))))
                });
            }
        }
        for (place, test) in
            analysis.tests.iter().enumerate().filter(|_| measures.contains(&timing) && !cell.is_reference)
        {
            let estimate = cell.slowdown_on([place]).filter(|_| cell.cell.is_runtime());
            estimate
                .into_iter()
                .for_each(|it| add(&test.name, None, (it.value.0, it.interval.map(|(low, high)| (low.0, high.0)))));
        }
    }
    figures
}

/// As in `wasmtime/baseline`. The version is there only if the run has several of the runtime.
fn name_of(cell: &CellResult, analysis: &Analysis) -> String {
    let is_other_release =
        |other: &CellResult| other.line_name() == cell.line_name() && other.cell.version != cell.cell.version;
    let release = if analysis.runtime_cells().any(is_other_release) { cell.release() } else { cell.line_name() };
    if cell.variant().is_empty() { release } else { format!("{release}/{}", cell.variant()) }
}

/// The Bencher Metric Format, which its adapter `json` reads.
pub fn bencher(analysis: &Analysis, measures: &[Measure]) -> String {
    let mut benchmarks = Map::new();
    for Figure { series, measure, value, interval, .. } in figures(analysis, measures) {
        // Bencher has measures of its own for two of ours.
        let slug = match measure {
            None => "slowdown".to_owned(),
            Some(Measure::Time) => "latency".to_owned(),
            Some(Measure::Size) => "file-size".to_owned(),
            Some(other) => other.to_string(),
        };
        let name = crate::words::shortened(&series, MOST_LETTERS_OF_NAME / 4);
        benchmarks.entry(name).or_insert(json!({}))[slug] = match interval {
            Some((low, high)) => json!({ "value": value, "lower_value": low, "upper_value": high }),
            None => json!({ "value": value }),
        };
    }
    format!("{:#}\n", Value::Object(benchmarks))
}

/// What github-action-benchmark reads as the tool `customSmallerIsBetter`.
pub fn github_action_benchmark(analysis: &Analysis, measures: &[Measure]) -> String {
    let entry = |Figure { series, measure, value, interval, remark }| {
        let unit = match measure.map(Measure::unit) {
            None => format!("times {}", analysis.reference()),
            Some(Unit::Nanoseconds) => "ns".to_owned(),
            Some(Unit::Bytes) => "bytes".to_owned(),
            Some(Unit::Count) => "instructions".to_owned(),
            Some(Unit::Stated) => analysis.manifest.timing.unit.clone().unwrap_or_default(),
        };
        let name = format!("{series}: {}", measure.map_or("slowdown".to_owned(), |it| it.to_string()));
        let mut entry = json!({ "name": name, "unit": unit, "value": value, "extra": remark });
        if let Some((low, high)) = interval.filter(|(low, high)| low < high) {
            entry["range"] = format!("± {:.3}", (high - low) / 2.0).into();
        }
        entry
    };
    format!("{:#}\n", Value::Array(figures(analysis, measures).into_iter().map(entry).collect()))
}
