//! Drives the stages in order, from a plan to a finished run folder.

mod cells;
mod folder;
mod gather;
mod material;
mod prepare;
mod trial;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use wasmgauge_harness::run::{self, FORMAT, Host, Manifest, Method, NATIVE};

pub use folder::{Destination, RUNS};
pub use gather::gather;
pub use prepare::prepare;

use crate::catalog::Catalog;
use crate::fetch::Fetcher;
use crate::measure::lockstep::Lockstep;
use crate::measure::processes::Processes;
use crate::measure::survey::survey;
use crate::measure::{Limits, schedule};
use crate::plan::settings::{MethodChoice, Settings};
use crate::plan::{Plan, Workload};
use crate::platform;
use crate::support::cache::Cache;
use crate::support::{progress, scrub};
use material::Material;
use prepare::Prepared;

/// The default number of rounds.
pub const ROUNDS: u32 = 6;

/// What every stage may draw on.
#[derive(Clone, Copy)]
pub struct Supplies<'a> {
    pub catalog: &'a Catalog,
    pub cache: &'a Cache,
    pub fetcher: &'a Fetcher<'a>,
}

/// Marks an error that is not the user's mistake: the machine could not get as far as a result.
#[derive(Debug)]
pub struct CannotMeasure;

impl std::fmt::Display for CannotMeasure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("cannot measure")
    }
}

/// Wall time by stage.
#[derive(Default)]
struct Stopwatch(BTreeMap<String, f64>);

impl Stopwatch {
    fn time<T>(&mut self, stage: &str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        *self.0.entry(stage.to_owned()).or_default() += started.elapsed().as_millis() as f64 / 1000.0;
        result
    }
}

/// The sampling plan that `settings` ask for, with the defaults filled in and no groups yet.
fn sampling(settings: &Settings, plan: &Plan) -> run::Plan {
    let given = &settings.sampling;
    let method = match (&plan.workload, given.method) {
        (Workload::Program(_), _) => Method::Process,
        (_, Some(MethodChoice::Upstream)) => Method::Upstream,
        _ => Method::Lockstep,
    };
    run::Plan {
        method,
        rounds: given.rounds.unwrap_or(if method == Method::Upstream { 1 } else { ROUNDS }),
        // Small enough for any reader of JSON.
        seed: given.seed.unwrap_or_else(|| fastrand::u32(..).into()),
        batch_micros: 1000 * given.batch_ms.unwrap_or(1),
        timeout_seconds: given.timeout.unwrap_or(120),
        iterations: (method == Method::Upstream).then(|| given.iterations.unwrap_or(3)),
        max_memory_mib: given.max_memory,
        groups: BTreeMap::new(),
        shard: plan.shard,
    }
}

/// Measures what `settings` select, on at most `jobs` cores, and returns the run's folder.
pub fn bench(
    supplies: Supplies,
    settings: &Settings,
    destination: Destination,
    jobs: Option<usize>,
) -> Result<PathBuf> {
    let plan = Plan::new(supplies.catalog, settings)?;
    destination.check()?;
    let Prepared { mut manifest, subjects, material } = prepare(supplies, settings, &plan, false)?;
    let mut cores = platform::measuring_cores();
    if let Some(jobs) = jobs.filter(|&jobs| jobs > cores.len()) {
        progress::warn(&format!("--jobs {jobs} would put two groups on one physical core; using {}", cores.len()));
    }
    cores.truncate(if manifest.plan.method == Method::Lockstep { jobs.unwrap_or(usize::MAX) } else { 1 });
    describe(&mut manifest, settings, cores.len())?;

    let started = Instant::now();
    let limits = Limits { cache: supplies.cache, timeout: Duration::from_secs(manifest.plan.timeout_seconds) };
    let native = subjects.iter().find(|subject| subject.id == NATIVE);
    let mut surveyed = Vec::new();
    if let (Method::Lockstep, Some(native), Material::Suite { sources, .. }) = (manifest.plan.method, native, &material)
    {
        surveyed = survey(&native.launches[0], sources, &manifest.tests, limits).context(CannotMeasure)?;
        manifest.tests.iter_mut().zip(&surveyed).for_each(|(test, found)| test.planned_nanos = found.nanos);
    }
    schedule::assign_rounds(&mut manifest.tests, manifest.plan.rounds);

    let (folder, mut manifest, ledger) = destination.open(manifest, settings.sampling.seed.is_some())?;
    let (subjects, ledger) = (&subjects[..], &ledger);
    let processes = Processes { manifest: &manifest, subjects, ledger, limits };
    let measured = match (&material, manifest.plan.method) {
        _ if subjects.is_empty() => Ok(()),
        (Material::Program { program, .. }, _) => processes.whole(program, cores[0]),
        (Material::Suite { sources, .. }, Method::Upstream) => {
            processes.upstream(sources.suite.manifest.upstream.as_ref().map_or(1, |it| it.units_per_nano))
        }
        _ => Lockstep { manifest: &manifest, subjects, surveyed: &surveyed, ledger, limits }.run(&cores),
    };
    measured.with_context(|| stopped(&folder)).context(CannotMeasure)?;
    *manifest.stage_seconds.entry("measure".to_owned()).or_default() += started.elapsed().as_millis() as f64 / 1000.0;
    manifest.finished = true;
    manifest.write(&folder).context(CannotMeasure)?;
    Ok(folder)
}

fn stopped(folder: &Path) -> String {
    format!("the run in {} stopped; its samples are kept, and the same command goes on from there", folder.display())
}

/// Fills in when, where and how the run is made.
fn describe(manifest: &mut Manifest, settings: &Settings, cores: usize) -> Result<()> {
    let lockstep = manifest.plan.method == Method::Lockstep;
    manifest.format = FORMAT;
    manifest.wasmgauge = env!("CARGO_PKG_VERSION").to_owned();
    manifest.started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    manifest.arguments = settings.arguments()?.iter().map(|word| scrub::paths(word)).collect();
    manifest.plan.groups = schedule::groups(&manifest.cells, manifest.plan.shard, (!lockstep).then_some(usize::MAX));
    manifest.host = Host {
        cpu: platform::CPU.model.clone(),
        cpu_id: platform::CPU.id.clone(),
        os: platform::os(),
        arch: std::env::consts::ARCH.to_owned(),
        cores: cores as u32,
        pinned: platform::CAN_PIN && manifest.plan.method != Method::Upstream,
    };
    if !platform::CAN_PIN {
        manifest.warnings.push("this system cannot pin a process to a core, so expect wider intervals".to_owned());
    }
    manifest.warnings.extend(manifest.plan.max_memory_mib.map(|mib| {
        format!(
            "memory is capped at {mib} MiB: a test that cannot allocate may skip work and still print the right output"
        )
    }));
    Ok(())
}
