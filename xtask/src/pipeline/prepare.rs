//! Takes a planned run through fetching, building and precompiling, to cells that are ready or have a reason not to be.
//! Trials go first, so that no large module is built for cells that cannot be measured.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::{Cell, Problem, Role, Status};
use wasmgauge_harness::{Amount, Measure};

use super::cells;
use super::counter::Counter;
use super::layouts::{LayoutMaker, MovableCode};
use super::resources::Resources;
use super::sizes::{self, Wanted};
use super::stopwatch::Stopwatch;
use super::trial::{PassedTrial, Trial};
use super::workload::{Build, CellVariant, ModuleWorkload};
use crate::catalog::runtime::ModuleTraits;
use crate::fetch::install::InstalledRelease;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::cold::{self, ColdStart};
use crate::measure::counting::BuildCounts;
use crate::measure::probe::TICK;
use crate::module::Module;
use crate::plan::{PlannedRelease, PlannedRun};
use crate::precompile::{Launch, ReadyRelease};
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::{digest, parallel, scrub};

/// A compiler gets this many times the time limit of a run.
const COMPILE_ALLOWANCE: u32 = 10;

/// Which variants to build.
#[derive(Clone, Copy, PartialEq)]
pub enum Builds {
    All,
    /// Those that some release can run.
    Runnable,
}

pub struct PreparedCells<'a> {
    /// Every selected cell, as the manifest describes it.
    pub cells: Vec<Cell>,
    /// Those that will be measured, native first if there is one.
    pub ready: Vec<ReadyCell>,
    pub layouts: LayoutMaker<'a>,
    pub toolchains: BTreeMap<String, String>,
    pub warnings: Vec<Warning>,
}

/// A release, and what all its cells have in common.
pub struct NamedRelease<'a> {
    pub names: Cell,
    pub ready: Result<ReadyRelease<'a>, Problem>,
}

/// A cell after its trial.
struct TriedCell<'t, 'a> {
    cell: Cell,
    variant: CellVariant<'t>,
    outcome: Result<(&'t ReadyRelease<'a>, PassedTrial), Problem>,
}

/// The modules of one variant.
struct BuiltVariant<'a> {
    variant: CellVariant<'a>,
    modules: Vec<Module>,
    digest: String,
    counts: Arc<BuildCounts>,
    sizes: Vec<(Measure, Amount)>,
}

/// A cell as the manifest describes it. Unless it has a problem or a twin, also how to run it, and how to move its code.
struct CompiledCell<'a> {
    cell: Cell,
    ready: Option<ReadyCell>,
    code: Option<MovableCode<'a>>,
}

impl From<Cell> for CompiledCell<'_> {
    fn from(cell: Cell) -> Self {
        Self { cell, ready: None, code: None }
    }
}

pub fn limits<'a>(resources: Resources<'a>, planned: &PlannedRun) -> Limits<'a> {
    Limits { cache: resources.cache, timeout: planned.sampling.timeout, tick: TICK }
}

pub fn prepare<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun<'a>,
    workload: &dyn ModuleWorkload,
    builds: Builds,
    stopwatch: &Stopwatch,
) -> Result<PreparedCells<'a>> {
    let (variants, limits) = (workload.variants(), limits(resources, planned));
    // Native's times are taken before any compiler runs beside them.
    let trial = Trial::new(resources.catalog, limits).context(CannotMeasure)?;
    // Native is needed only at the end, and much of its build can use only one core. So all else happens beside it.
    let (native, releases) = (OnceLock::new(), OnceLock::new());
    let build_native = || drop(native.set(stopwatch.time("build", || workload.native())));
    let try_and_build = || {
        let install = || resources.fetcher.install_all(resources.catalog, &planned.releases);
        let installed = stopwatch.time("fetch", install).context(CannotMeasure)?;
        let warnings = installed.iter().flatten().flat_map(archives_passed_over).collect();
        let ready =
            stopwatch.time("precompile", || set_up(&planned.releases, installed, limits)).context(CannotMeasure)?;
        let releases = releases.get_or_init(|| ready);
        let tried = stopwatch.time("precompile", || try_cells(releases, &variants, &trial)).context(CannotMeasure)?;

        let is_runnable = |variant: &CellVariant| tried.iter().any(|it| it.variant == *variant && it.outcome.is_ok());
        let wanted = variants.iter().copied().filter(|variant| builds == Builds::All || is_runnable(variant));
        let worthwhile = wanted.filter(|_| !native.get().is_some_and(Result::is_err));
        let build_all = || parallel::map(worthwhile, |it| build(workload, it, &tried, sizes_wanted(planned), limits));
        let built = stopwatch.time("build", build_all)?;
        anyhow::Ok((warnings, tried, built))
    };
    let ((), tried_and_built) = parallel::beside(build_native, try_and_build);
    let native = native.into_inner().context("native has been built by now")??;
    let (warnings, tried, built) = tried_and_built?;

    let empty_module = planned.takes_cold_starts().then(|| cold::empty_module(resources.cache)).transpose()?;
    let compile = || compile(&tried, &built, &trial, workload, empty_module.as_ref());
    let compiled = stopwatch.time("precompile", compile).context(CannotMeasure)?;

    let any_ready = compiled.iter().any(|it| it.ready.is_some());
    let mut natives = Vec::new();
    if any_ready && !native.is_empty() {
        natives.extend([Role::Native, Role::Control].map(|role| run_natively(role, &native, &trial, workload)));
        let portable = stopwatch.time("build", || planned.has_portable.then(|| workload.portable()).transpose())?;
        natives.extend(portable.flatten().map(|it| run_natively(Role::Portable, &[it], &trial, workload)));
    }
    let (mut cells, mut ready, mut code) = (Vec::new(), Vec::new(), BTreeMap::new());
    for compiled in natives.into_iter().chain(compiled) {
        code.extend(compiled.code.map(|code| (compiled.cell.id.clone(), code)));
        ready.extend(compiled.ready);
        cells.push(compiled.cell);
    }
    for ReadyCell { variant, launches, samples_memory, .. } in &mut ready {
        *samples_memory = planned.takes(Measure::Memory);
        launches.iter_mut().enumerate().for_each(|(program, launch)| workload.provide(variant, program, launch));
    }
    let toolchains = workload.toolchains().into_iter().collect();
    Ok(PreparedCells { cells, ready, layouts: LayoutMaker { code }, toolchains, warnings })
}

pub fn archives_passed_over(installed: &InstalledRelease) -> Vec<Warning> {
    let runtime = &installed.planned.runtime.name;
    let archives = installed.passed_over.iter().filter(|source| source.is_archive);
    archives.map(|it| Warning::ArchivePassedOver { runtime: runtime.clone(), why: scrub::for_run(&it.why) }).collect()
}

/// Names each release, leaves out a build that is there twice, and runs the setup of the others.
pub fn set_up<'a>(
    releases: &[PlannedRelease],
    installed: Vec<Result<InstalledRelease<'a>, String>>,
    limits: Limits<'a>,
) -> Result<Vec<NamedRelease<'a>>> {
    let mut named: Vec<(Cell, Result<InstalledRelease, String>)> = Vec::new();
    for (release, installed) in releases.iter().zip(installed) {
        let earlier: Vec<&Cell> = named.iter().map(|(names, _)| names).collect();
        let names = cells::release(release, installed.as_ref().ok(), &earlier);
        named.extend(names.map(|names| (names, installed)));
    }
    parallel::map(named, |(names, installed)| {
        let ready = match installed {
            Ok(installed) => {
                Fault::catch(ReadyRelease::new(installed, limits.cache, COMPILE_ALLOWANCE * limits.timeout))?
                    .map_err(|fault| cells::problem(Status::Failed, &fault.message))
            }
            Err(why) => Err(cells::problem(Status::Unavailable, &why)),
        };
        Ok(NamedRelease { names, ready })
    })
}

fn try_cells<'t, 'a>(
    releases: &'t [NamedRelease<'a>],
    variants: &[CellVariant<'t>],
    trial: &Trial,
) -> Result<Vec<TriedCell<'t, 'a>>> {
    let by_release = parallel::map(releases, |release| {
        let outcomes: Vec<_> = match &release.ready {
            Ok(ready) => trial.try_variants(ready, variants)?.into_iter().map(|it| Ok((ready, it?))).collect(),
            Err(problem) => variants.iter().map(|_| Err(problem.clone())).collect(),
        };
        let cell = |(&variant, outcome): (&CellVariant<'t>, _)| TriedCell {
            cell: Cell { labelled: variant.labelled.cloned(), ..cells::on_variant(&release.names, variant.name) },
            variant,
            outcome,
        };
        Ok(variants.iter().zip(outcomes).map(cell).collect::<Vec<_>>())
    })?;
    Ok(by_release.into_iter().flatten().collect())
}

/// Builds a variant, and counts it on one of the releases that have passed its trial.
fn build<'a>(
    workload: &dyn ModuleWorkload,
    variant: CellVariant<'a>,
    tried: &[TriedCell],
    compressed: Wanted,
    limits: Limits,
) -> Result<BuiltVariant<'a>> {
    let passed = tried.iter().filter(|it| it.variant == variant).filter_map(|it| Some(it.outcome.as_ref().ok()?.0));
    let counter = Counter::new(variant.name, &passed.collect::<Vec<_>>(), limits);
    let Build { modules, counts } = workload.build(variant, &counter)?;
    let sizes = sizes::of(&workload.shipped(variant, &modules)?, compressed, limits.cache).context(CannotMeasure)?;
    let digest = workload
        .digest_of_files(variant)
        .map_or(digest_of(&modules), |of_files| digest::of_parts([&digest_of(&modules), of_files]));
    Ok(BuiltVariant { variant, digest, modules, counts: Arc::new(counts), sizes })
}

pub fn sizes_wanted(planned: &PlannedRun) -> Wanted {
    if planned.takes(Measure::SizeGzip) || planned.takes(Measure::SizeBrotli) {
        Wanted::ByName
    } else if planned.gate.is_some() || planned.takes(Measure::Cold) {
        Wanted::IfBearable
    } else {
        Wanted::IfCheap
    }
}

fn digest_of(modules: &[Module]) -> String {
    match modules {
        [module] => module.digest.clone(),
        several => digest::of_parts(several.iter().map(|module| &module.digest)),
    }
}

/// Compiles each distinct module once for each release. A cell whose module is an earlier one's shares its result.
fn compile<'a>(
    tried: &[TriedCell<'_, 'a>],
    built: &[BuiltVariant],
    trial: &Trial,
    workload: &dyn ModuleWorkload,
    empty_module: Option<&Module>,
) -> Result<Vec<CompiledCell<'a>>> {
    let build_of = |cell: &TriedCell| built.iter().find(|it| it.variant == cell.variant);
    parallel::map(tried.iter().enumerate(), |(place, this)| {
        let (release, passed) = match &this.outcome {
            Ok(outcome) => outcome,
            Err(problem) => return Ok(Cell { problem: Some(problem.clone()), ..this.cell.clone() }.into()),
        };
        let build = build_of(this).context("every variant that passed a trial is built")?;
        let cell = with_module(&this.cell, release, build);
        let is_twin = |other: &&TriedCell| {
            other.outcome.as_ref().is_ok_and(|(its, _)| std::ptr::eq(*its, *release))
                && build_of(other).is_some_and(|its| its.digest == build.digest)
        };
        if let Some(twin) = tried[..place].iter().find(is_twin) {
            return Ok(Cell { same_as: Some(twin.cell.id.clone()), ..cell }.into());
        }
        let compiled = match trial.compile(release, &build.modules, &cell.variant, workload.has_driver())? {
            Ok(compiled) => compiled,
            Err(problem) => return Ok(Cell { problem: Some(problem), ..cell }.into()),
        };
        let mode = release.installed.planned.mode;
        let code_size = compiled.iter().map(|it| it.bytes).sum::<Option<u64>>();
        let code_size = code_size.map(|bytes| (Measure::CodeSize, Amount(bytes as f64)));
        let cold_start = |empty: &Module| {
            let mut of_module = release.recipe(&build.modules[0]);
            workload.provide(&cell.variant, 0, &mut of_module.run);
            Arc::new(ColdStart {
                of_module,
                of_empty: Some(release.recipe(empty)),
                compile_time: compiled[0].compile_time,
            })
        };
        let ready = ReadyCell {
            id: cell.id.clone(),
            role: cell.role,
            runtime: cell.runtime.clone(),
            variant: cell.variant.clone(),
            figures: build.sizes.iter().copied().chain(code_size).collect(),
            cold_start: empty_module.map(cold_start),
            samples_memory: false,
            counts: build.counts.clone(),
            launches: compiled.iter().map(|it| it.launch.clone()).collect(),
            other_layouts: Arc::default(),
            empty_launch: passed.launch.clone(),
            jit: mode.jit,
            interpreter: mode.interpreter,
            clock_step: passed.clock_step,
        };
        let code = MovableCode::Module {
            release: Box::new((*release).clone()),
            modules: build.modules.clone(),
            time_per_layout: compiled.iter().map(|it| it.time_per_layout).sum(),
        };
        Ok(CompiledCell { cell, ready: Some(ready), code: Some(code) })
    })
}

/// `cell` with what is known once its modules are.
fn with_module(cell: &Cell, release: &ReadyRelease, build: &BuiltVariant) -> Cell {
    let features: BTreeSet<&String> = build.modules.iter().flat_map(|module| &module.features).collect();
    let features: Vec<String> = features.into_iter().cloned().collect();
    let commands =
        release.commands(ModuleTraits::with(&features)).iter().map(|command| scrub::for_run(command)).collect();
    Cell { module_digest: build.digest.clone(), features, commands, ..cell.clone() }
}

fn run_natively<'a>(role: Role, programs: &[Module], trial: &Trial, workload: &dyn ModuleWorkload) -> CompiledCell<'a> {
    let cell = cells::native(role, &digest_of(programs));
    let ready = ReadyCell {
        id: cell.id.clone(),
        role,
        runtime: cell.runtime.clone(),
        launches: programs.iter().map(|program| Launch::native(&program.path)).collect(),
        empty_launch: trial.empty_native().clone(),
        ..ReadyCell::default()
    };
    let is_movable = role != Role::Control && workload.native_sources().is_some();
    CompiledCell { cell, ready: Some(ready), code: is_movable.then(|| MovableCode::Program(programs[0].clone())) }
}
