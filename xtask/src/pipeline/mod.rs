//! Drives the stages in order, from a [`PlannedRun`] to a finished run folder.

mod cells;
mod counter;
mod describe;
mod explain;
mod feature_trial;
mod folder;
mod javascript;
mod layouts;
mod measuring;
mod prepare;
mod resources;
mod sizes;
mod stopwatch;
mod trial;
mod workload;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use wasmgauge_harness::run::{self, Cell, Manifest};

pub use explain::{Explanation, explain};
pub use folder::{Destination, RUNS, make_runs, new_folder};
pub use javascript::explain as explain_javascript;
pub use resources::Resources;

use crate::build::Builder;
use crate::fetch::install::InstalledRelease;
use crate::measure::idle::IdleValues;
use crate::measure::{looks, round_loop};
use crate::plan::PlannedRun;
use crate::plan::experiment::Experiment;
use crate::platform;
use crate::support::fault::CannotMeasure;
use crate::support::{machine, parallel, progress};
use measuring::Measuring;
use prepare::{Builds, PreparedCells};
use stopwatch::Stopwatch;
use workload::Workload;

/// Downloads all that a run needs. Returns each release, or why it cannot be had.
pub fn fetch<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun,
) -> Result<Vec<Result<InstalledRelease<'a>, String>>> {
    workload::fetch(resources, planned)?.builder().map(Builder::zig).transpose()?;
    resources.fetcher.install_all(resources.catalog, &planned.releases).context(CannotMeasure)
}

/// Takes a run as far as its first sample. Returns its cells, and the seconds that each stage took.
pub fn build(resources: Resources, planned: &PlannedRun) -> Result<(Vec<Cell>, BTreeMap<String, f64>)> {
    let stopwatch = Stopwatch::default();
    let (workload, prepared) = fetch_and_prepare(resources, planned, Builds::All, None, &stopwatch)?;
    let (PreparedCells { mut cells, mut ready, layouts, .. }, plan) = (prepared, plan_for(planned, &*workload));
    layouts.allot(&plan, &mut cells);
    let make_layouts = || layouts.make(&*workload, &plan, &mut cells, &mut ready);
    stopwatch.time("precompile", || parallel::within(machine::compilers(None), make_layouts))?;
    Ok((cells, stopwatch.take_onto(&BTreeMap::new())))
}

/// The sampling plan, without layouts if the workload cannot have them.
fn plan_for(planned: &PlannedRun, workload: &dyn Workload) -> run::Plan {
    run::Plan { layouts: planned.sampling.layouts.filter(|_| workload.can_be_padded()), ..planned.sampling.clone() }
}

/// Gives processes the stack that the workload needs.
fn raise_stack(planned: &PlannedRun) -> Result<()> {
    let raised = planned.stack_mib.map_or(Ok(()), platform::raise_stack);
    raised.context("--stack is over this system's hard limit (see `ulimit -Hs`)")
}

fn fetch_and_prepare<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun<'a>,
    builds: Builds,
    jobs: Option<NonZeroUsize>,
    stopwatch: &Stopwatch,
) -> Result<(Box<dyn Workload + 'a>, PreparedCells<'a>)> {
    raise_stack(planned)?;
    if let Experiment::JavaScript(benchmark) = &planned.experiment {
        let prepare = || javascript::prepare(resources, planned, benchmark, stopwatch);
        let (workload, prepared) = parallel::within(machine::compilers(jobs), prepare)?;
        return Ok((Box::new(workload), prepared));
    }
    // First, so that a mistake in the user's own files is found before anything large is fetched.
    let stage = if matches!(planned.experiment, Experiment::Cargo(_)) { "build" } else { "fetch" };
    let workload =
        stopwatch.time(stage, || parallel::within(machine::compilers(jobs), || workload::fetch(resources, planned)))?;
    let prepare = || prepare::prepare(resources, planned, &*workload, builds, stopwatch);
    let prepared = parallel::within(machine::compilers(jobs), prepare)?;
    Ok((workload, prepared))
}

/// Measures a run on at most `jobs` cores, and returns its folder.
pub fn bench(
    resources: Resources,
    planned: &PlannedRun,
    destination: Destination,
    jobs: Option<NonZeroUsize>,
) -> Result<PathBuf> {
    destination.check()?;
    if !planned.settings.own.args.is_empty() {
        progress::warn("the run stores the guest's arguments: read its manifest.json before you publish it");
    }
    let stopwatch = Stopwatch::default();
    let (workload, prepared) = fetch_and_prepare(resources, planned, Builds::Runnable, jobs, &stopwatch)?;
    let question = describe::question(planned, &prepared.cells)?;

    let (limits, compilers) = (prepare::limits(resources, planned), machine::compilers(jobs));
    let preflight = || {
        let _step = progress::step("checking each test");
        workload.sampler(&prepared.ready, planned.sampling.batch, limits)
    };
    let mut ready = stopwatch.time("measure", || parallel::within(compilers, preflight))?;
    ready.suite.commits = workload.skipped().marked_in(planned.commits.clone());
    let (cores, sampler) = (cores_in_random_order(), &*ready.sampler);
    let with_rounds = |rounds: u32| {
        let looks = Vec::from_iter(planned.gate.as_ref().map(|_| rounds));
        let plan = run::Plan { rounds, looks, ..plan_for(planned, &*workload) };
        describe::manifest(planned, plan, &prepared, &ready, cores.len(), jobs)
    };
    let mut wanted = with_rounds(planned.sampling.rounds)?;
    let expected = round_loop::expected_time(&wanted, &prepared.ready, sampler);
    let gate = planned.gate.as_ref().map(|gate| (gate, gate.budget.unwrap_or_else(|| looks::default_budget(expected))));
    if let Some((_, budget)) = gate {
        progress::say(&format!(
            "measuring until the gate is decided, for at most {} (see --budget)",
            progress::roughly(budget)
        ));
        if expected > budget {
            wanted = with_rounds(looks::rounds_of_first_look(planned.sampling.rounds, expected, budget))?;
        }
    }
    let answers = describe::answers_by_variant(&*workload, sampler, &prepared);
    let wanted = Manifest { answers, question, stage_seconds: stopwatch.take_onto(&BTreeMap::new()), ..wanted };
    let (folder, manifest, writer) = destination.open(wanted, planned.seed_is_given)?;

    let idle = IdleValues::recall(resources.cache.root(), manifest.parameters.clone());
    let mut measuring = Measuring {
        manifest,
        writer,
        cells: prepared.ready.clone(),
        wait: planned.wait,
        workload: &*workload,
        layouts: &prepared.layouts,
        sampler,
        idle: &idle,
        cores: &cores,
        compilers,
        stopwatch: &stopwatch,
    };
    let measured = match gate {
        Some((gate, budget)) => measuring.until_decided(gate, budget, &folder),
        None => measuring.without_gate(&folder),
    };
    measured.and_then(|()| measuring.finish()).with_context(|| stopped(&folder)).context(CannotMeasure)?;
    // A cache that cannot be written to must not hide a finished run.
    idle.remember(resources.cache.root()).ok();
    Ok(folder)
}

fn stopped(folder: &Path) -> String {
    format!("the run in {} stopped; its samples are kept, and the same command goes on from there", folder.display())
}

/// Runs that share a machine, each with a quota or `--jobs`, should not all take its first cores.
fn cores_in_random_order() -> Vec<usize> {
    let mut cores = platform::measuring_cores();
    fastrand::shuffle(&mut cores);
    cores
}

/// In RFC 3339.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}
