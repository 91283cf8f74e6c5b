//! How the run went: what its cells cost, how they were measured, and which had trouble.

use crate::analysis::{Analysis, CellResult, CoreState};
use crate::measure::Measure;
use crate::quantity::Amount;
use crate::run::{Method, Status};
use crate::table::Value;
use crate::words::{count, distinct, list, list_up_to};

/// The lead of a page names this many families of tests.
const MOST_FAMILIES: usize = 8;

/// The range of each cost among the cells. It names no winner.
pub(crate) fn costs(analysis: &Analysis) -> Vec<String> {
    let range = |(words, measure): (&str, Measure)| {
        let measured = analysis.runtime_cells().filter(|it| it.slowdown.is_some());
        let costs: Vec<Amount> = measured.filter_map(|it| Some(it.of_module.get(&measure)?.value)).collect();
        let ends = [costs.iter().min()?, costs.iter().max()?].map(|&end| Value::of(measure, end).for_people());
        Some(format!("{words} {}.", distinct(ends).join(" to ")))
    };
    let ranges = [
        ("A cold start takes", Measure::Cold),
        ("Compiling takes", Measure::Compile),
        ("Starting takes", Measure::Startup),
        ("Memory peaks at", Measure::Memory),
        ("Loading the module takes", Measure::Load),
        ("Running it takes", Measure::Run),
    ];
    let sentences: Vec<String> = ranges.into_iter().filter_map(range).collect();
    if sentences.is_empty() {
        return sentences;
    }
    let (manifest, suite) = (&analysis.manifest, &analysis.manifest.suite);
    let is_of_all_tests = suite.total_tests > 1 && manifest.plan.method == Method::Lockstep && !suite.is_javascript;
    let scope = format!(
        "These are the costs of the whole build, with all {} tests of {} together, and not of any one part.",
        suite.total_tests,
        analysis.subject()
    );
    [sentences.join(" ")].into_iter().chain(is_of_all_tests.then_some(scope)).collect()
}

/// What the tests are about, if they come in families that tell.
pub(crate) fn coverage(analysis: &Analysis) -> Option<String> {
    let families = distinct(analysis.tests.iter().map(|test| &test.family).filter(|family| !family.is_empty()));
    (families.len() > 1).then(|| format!("The tests cover {}.", list_up_to(MOST_FAMILIES, families)))
}

pub(crate) fn method(analysis: &Analysis) -> Vec<String> {
    let rounds = count(analysis.manifest.plan.rounds as usize, "round");
    let place = if analysis.manifest.host.pinned { " on one core" } else { "" };
    let how = match analysis.manifest.plan.method {
        Method::Lockstep => format!(
            "The runtimes were warmed up, and then took turns{place}, in up to {rounds}. Each round starts them anew."
        ),
        Method::Process => format!("Whole processes were timed, taking turns, in {rounds}."),
        Method::Upstream => format!("The suite timed itself, with one process a test, in {rounds}."),
        Method::Imported => "Another tool measured these results, and wasmgauge imported them.".to_owned(),
    };
    let controls = analysis.cells().iter().filter(|cell| cell.is_control());
    let readings: Vec<String> = controls.filter_map(|cell| Some(cell.slowdown?.value.to_string())).collect();
    let control =
        format!("The control is a second native process, whose true slowdown is 1. It reads {}.", list(&readings));
    [Some(how), cores(analysis), (!readings.is_empty()).then_some(control)].into_iter().flatten().collect()
}

fn cores(analysis: &Analysis) -> Option<String> {
    let cores: Vec<CoreState> = analysis.runtime_cells().filter_map(|cell| cell.core).collect();
    let quiet = cores.iter().filter(|core| **core == CoreState::Quiet).count();
    let has_gaps = |it: &&CellResult| it.core == Some(CoreState::Quiet) && it.quiet_tests() < Some(it.counted());
    let gaps = match analysis.runtime_cells().filter(has_gaps).count() {
        0 => String::new(),
        cells => format!(
            " In {cells} of those, a few tests had a neighbour all the same: `quiet in N` gives the number that had none."
        ),
    };
    match cores.len() {
        0 if analysis.manifest.plan.method == Method::Imported => None,
        0 => Some("Nothing watched for a neighbour on the same physical core, so another run may differ by more than these intervals.".to_owned()),
        all => Some(format!(
            "A neighbour on the same physical core changes slowdowns. {quiet} of {} had a quiet core.{gaps}",
            count(all, "cell")
        )),
    }
}

pub(crate) fn troubles(analysis: &Analysis) -> Vec<String> {
    let sentence = |(status, what): (Status, &str)| {
        let cells: Vec<&CellResult> = analysis.runtime_cells().filter(|cell| cell.status == status).collect();
        let releases = list(distinct(cells.iter().map(|cell| cell.release())));
        (!cells.is_empty()).then(|| format!("{} {what}: {releases}.", count(cells.len(), "cell")))
    };
    let kinds = [
        (Status::Suspect, "probably ran interpreted, and got no figure"),
        (Status::Failed, "failed"),
        (Status::Partial, "lacked some tests"),
        (Status::Unavailable, "could not be had"),
    ];
    kinds.into_iter().filter_map(sentence).collect()
}
