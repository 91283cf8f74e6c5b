//! Drives the stages in order, from a [`PlannedRun`] to a finished run folder.

mod cells;
mod counter;
mod explain;
mod feature_trial;
mod folder;
mod prepare;
mod resources;
mod stopwatch;
mod trial;
mod workload;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use wasmgauge_harness::run::{self, Answers, Cell, Host, Manifest, Parameters};

pub use explain::{Explanation, explain};
pub use folder::{Destination, RUNS, new_folder};
pub use resources::Resources;

use crate::fetch::install::InstalledRelease;
use crate::measure::idle::IdleValue;
use crate::measure::probe::{Probe, RealProbe};
use crate::measure::round_loop::RoundLoop;
use crate::measure::sampler::{Placement, Sampler};
use crate::measure::schedule;
use crate::plan::PlannedRun;
use crate::platform;
use crate::support::fault::CannotMeasure;
use crate::support::{machine, parallel, progress};
use prepare::{Builds, PreparedCells};
use stopwatch::Stopwatch;
use wasmgauge_harness::Warning;
use workload::{ReadySampler, Workload};

/// The memory to allow for a compiler. The largest here is Zig's on the C that wasm2c makes of libsodium.
const COMPILER_BYTES: u64 = 1 << 30;

/// Downloads all that a run needs. Returns each release, or why it cannot be had.
pub fn fetch<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun,
) -> Result<Vec<Result<InstalledRelease<'a>, String>>> {
    workload::fetch(resources, &planned.experiment)?;
    prepare::fetch_zig(resources)?;
    resources.fetcher.install_all(resources.catalog, &planned.releases).context(CannotMeasure)
}

/// Takes a run as far as its first sample. Returns its cells, and the seconds that each stage took.
pub fn build(resources: Resources, planned: &PlannedRun) -> Result<(Vec<Cell>, BTreeMap<String, f64>)> {
    let stopwatch = Stopwatch::default();
    let (_, prepared) = fetch_and_prepare(resources, planned, Builds::All, None, &stopwatch)?;
    Ok((prepared.cells, stopwatch.take_onto(&BTreeMap::new())))
}

/// Also gives processes the stack that the workload needs.
fn fetch_workload<'a>(resources: Resources<'a>, planned: &'a PlannedRun<'a>) -> Result<Box<dyn Workload + 'a>> {
    if let Some(mib) = planned.stack_mib {
        platform::raise_stack(mib).context("--stack is over this system's hard limit (see `ulimit -Hs`)")?;
    }
    workload::fetch(resources, &planned.experiment)
}

fn fetch_and_prepare<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun<'a>,
    builds: Builds,
    jobs: Option<NonZeroUsize>,
    stopwatch: &Stopwatch,
) -> Result<(Box<dyn Workload + 'a>, PreparedCells)> {
    // First, so that a mistake in the user's own files is found before anything large is fetched.
    let workload = stopwatch.time("fetch", || fetch_workload(resources, planned))?;
    let prepare = || prepare::prepare(resources, planned, &*workload, builds, stopwatch);
    let prepared = parallel::within(machine::jobs(jobs, COMPILER_BYTES), prepare)?;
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

    let (started, limits) = (Instant::now(), prepare::limits(resources, planned));
    let preflight = || workload.sampler(&prepared.ready, planned.sampling.batch, limits);
    let ready = parallel::within(machine::jobs(jobs, COMPILER_BYTES), preflight)?;
    let cores = cores_in_random_order();
    let wanted = describe(planned, &prepared, &ready, cores.len(), jobs)?;
    let answers = answers_by_variant(&*workload, &*ready.sampler, &prepared);
    let wanted = Manifest { answers, stage_seconds: stopwatch.take_onto(&BTreeMap::new()), ..wanted };
    let (folder, manifest, writer) = destination.open(wanted, planned.seed_is_given)?;

    let idle = IdleValue::recall(resources.cache.root(), manifest.parameters.clone());
    let (cells, sampler, wait) = (&prepared.ready[..], &*ready.sampler, planned.wait);
    let probe = platform::CAN_PIN.then_some(&RealProbe as &dyn Probe);
    let rounds = RoundLoop { manifest: &manifest, cells, sampler, writer: &writer, probe, idle: &idle, wait };
    let waited = rounds.run(&cores).with_context(|| stopped(&folder)).context(CannotMeasure)?;
    stopwatch.add("wait", waited);
    stopwatch.add("measure", started.elapsed().saturating_sub(waited));

    let finished = Manifest { stage_seconds: stopwatch.take_onto(&manifest.stage_seconds), finished: true, ..manifest };
    writer.finish(&finished).with_context(|| stopped(&folder)).context(CannotMeasure)?;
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

/// Assembles the manifest from what the stages have returned.
fn describe(
    planned: &PlannedRun,
    prepared: &PreparedCells,
    ReadySampler { sampler, suite, warnings }: &ReadySampler,
    physical_cores: usize,
    jobs: Option<NonZeroUsize>,
) -> Result<Manifest> {
    let placement = sampler.placement();
    let groups = schedule::groups(&prepared.cells, planned.sampling.shard, placement);
    let plan = run::Plan { groups, ..planned.sampling.clone() };
    let (mut tests, parameters) = (sampler.tests().to_vec(), Parameters::default());
    schedule::assign_rounds(&mut tests, plan.rounds, parameters.long_test);

    let mut warnings = [prepared.warnings.clone(), warnings.clone(), sampler.warnings()].concat();
    warnings.extend((!platform::CAN_PIN).then_some(Warning::CannotPin));
    warnings.extend(plan.max_memory_mib.map(|mib| Warning::MemoryCapped { mib }));
    let host = Host {
        cpu: machine::CPU.model.clone(),
        cpu_id: machine::CPU.id.clone(),
        os: platform::os(),
        arch: std::env::consts::ARCH.to_owned(),
        cores: cores_at_once(&plan, placement, physical_cores, jobs) as u32,
        pinned: platform::CAN_PIN && placement != Placement::Unpinned,
    };
    let mut manifest = Manifest {
        wasmgauge: env!("CARGO_PKG_VERSION").to_owned(),
        started: now(),
        host,
        suite: suite.clone(),
        toolchains: prepared.toolchains.clone(),
        plan,
        parameters,
        timing: sampler.timing(),
        tests,
        cells: prepared.cells.clone(),
        warnings,
        ..Manifest::default()
    };
    planned.settings.store_in(&mut manifest)?;
    Ok(manifest)
}

/// What each variant that is measured must answer.
fn answers_by_variant(
    workload: &dyn Workload,
    sampler: &dyn Sampler,
    prepared: &PreparedCells,
) -> BTreeMap<String, Answers> {
    let is_left_out = |name: &String| sampler.tests().iter().all(|test| test.name != *name);
    let of_cell = |cell: &Cell| {
        let ready = prepared.ready.iter().find(|it| it.id == *cell.same_as.as_ref().unwrap_or(&cell.id))?;
        let mut answers = sampler.answers(&ready.id)?;
        answers.extend(workload.selected_tests(ready).into_iter().filter(is_left_out).map(|test| (test, None)));
        Some((cell.variant.clone(), answers))
    };
    prepared.cells.iter().filter(|cell| cell.is_runtime()).filter_map(of_cell).collect()
}

/// In RFC 3339.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

fn cores_at_once(plan: &run::Plan, placement: Placement, physical: usize, jobs: Option<NonZeroUsize>) -> usize {
    let Placement::Groups { bytes_each } = placement else { return 1 };
    let largest_group = 1 + plan.groups.values().map(Vec::len).max().unwrap_or(0) as u64;
    let carried = machine::jobs(jobs, largest_group * bytes_each).min(physical);
    if let Some(jobs) = jobs.filter(|jobs| jobs.get() > carried) {
        progress::warn(&format!("--jobs {jobs} is more than the physical cores, the CPU quota or the memory allow"));
    }
    carried.min(schedule::most_at_once(plan.groups.len(), plan.rounds))
}
