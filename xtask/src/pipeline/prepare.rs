//! Takes a plan through fetching, building and precompiling, to cells that are ready or have a reason not to be.
//! Small probes go first, so that nothing large is built for a cell that cannot be measured.

use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::{Cell, Manifest, Method, Status};

use super::gather::{Equipped, Gathered};
use super::material::Material;
use super::trial::{Trial, Tried};
use super::{CannotMeasure, Stopwatch, Supplies, cells, gather};
use crate::build::module::Module;
use crate::build::{Builder, Target};
use crate::catalog::Variant;
use crate::measure::{Clocks, Limits, Subject};
use crate::plan::settings::Settings;
use crate::plan::{Entrant, Plan};
use crate::precompile::{Launch, Recipe};
use crate::support::{digest, parallel, scrub};

/// A compiler gets this many times the time limit of a run.
const COMPILE_ALLOWANCE: u32 = 10;

pub struct Prepared {
    /// Complete but for the host, the time and the schedule.
    pub manifest: Manifest,
    /// Native first, if there is one.
    pub subjects: Vec<Subject>,
    pub material: Material,
}

/// A cell on its way through the stages.
struct Candidate<'a> {
    cell: Cell,
    recipe: Option<&'a Recipe<'a>>,
    variant: &'a Variant,
    subject: Option<Subject>,
}

type Built<'a> = Vec<(Target<'a>, Vec<Module>)>;

/// With `every_variant`, also builds what no runtime can run.
pub fn prepare(supplies: Supplies, settings: &Settings, plan: &Plan, every_variant: bool) -> Result<Prepared> {
    let mut watch = Stopwatch::default();
    let Gathered { zig, material, releases } = watch.time("fetch", || gather(supplies, plan))?;
    let (suite, tests) = material.describe()?;
    let toolchains = [("zig".to_owned(), zig.version.clone())].into();
    let mut manifest =
        Manifest { suite, tests, toolchains, plan: super::sampling(settings, plan), ..Manifest::default() };
    let limits = Limits { cache: supplies.cache, timeout: Duration::from_secs(manifest.plan.timeout_seconds) };
    let builder = Builder { cache: supplies.cache, zig, max_memory_mib: manifest.plan.max_memory_mib };

    let recipes = watch.time("precompile", || recipes(&plan.entrants, releases, limits))?;
    let variants = material.variants(supplies.catalog, plan)?;
    let mut candidates = Vec::new();
    for (release, recipe) in &recipes {
        let candidate = |&(variant, name)| Candidate {
            cell: cells::on_variant(release, name),
            recipe: recipe.as_ref(),
            variant,
            subject: None,
        };
        candidates.extend(variants.iter().map(candidate));
    }
    let needed = |candidates: &[Candidate]| -> Vec<Target> {
        let used = |variant: &Variant| {
            every_variant || candidates.iter().any(|it| it.cell.problem.is_none() && it.variant == variant)
        };
        let used: Vec<Target> = variants.iter().map(|it| it.0).filter(|variant| used(variant)).map(Some).collect();
        if used.is_empty() { used } else { [vec![None], used].concat() }
    };

    let mut subjects = Vec::new();
    if !needed(&candidates).is_empty() {
        let trial = watch.time("build", || Trial::new(supplies, &builder, &needed(&candidates), limits));
        let trial = trial.context(CannotMeasure)?;
        watch.time("precompile", || probe(&mut candidates, &trial))?;
        let build = |target| Ok((target, material.modules(&builder, target, &manifest)?));
        let built = watch.time("build", || parallel::map(needed(&candidates), build))?;
        watch.time("precompile", || compile(&mut candidates, &built, &trial, manifest.plan.method))?;
        if candidates.iter().any(|candidate| candidate.subject.is_some()) {
            (manifest.cells, subjects) = natives(&built, &trial.native_idle()?).into_iter().unzip();
        }
    }
    for Candidate { cell, subject, .. } in candidates {
        subjects.extend(subject.filter(|_| cell.problem.is_none() && cell.same_as.is_none()));
        manifest.cells.push(cell);
    }
    manifest.stage_seconds = watch.0;
    Ok(Prepared { manifest, subjects, material })
}

/// Native and the control, if there is a native build.
fn natives(built: &Built, idle: &Launch) -> Vec<(Cell, Subject)> {
    let programs = built.iter().find(|(target, _)| target.is_none()).map_or(&[][..], |(_, programs)| programs);
    let launches: Vec<Launch> = programs.iter().map(|program| Launch::native(&program.path)).collect();
    let clocks = Clocks { cpu_visible: true, step: Duration::ZERO };
    let with_subject = |cell: Cell| {
        let subject =
            Subject { id: cell.id.clone(), launches: launches.clone(), idle: Some(idle.clone()), jit: false, clocks };
        (cell, subject)
    };
    programs.first().into_iter().flat_map(cells::natives).map(with_subject).collect()
}

/// Each entrant as a cell without a variant, and its recipe unless that cell has a problem.
fn recipes<'a>(
    entrants: &'a [Entrant<'a>],
    releases: Vec<Result<Equipped<'a>, String>>,
    limits: Limits<'a>,
) -> Result<Vec<(Cell, Option<Recipe<'a>>)>> {
    let mut named: Vec<(Cell, &Entrant, Result<Equipped, String>)> = Vec::new();
    for (entrant, release) in entrants.iter().zip(releases) {
        let earlier: Vec<&Cell> = named.iter().map(|it| &it.0).collect();
        let cell = cells::release(entrant, release.as_ref().ok().map(|it| &it.located), &earlier);
        named.extend(cell.map(|cell| (cell, entrant, release)));
    }
    parallel::map(named, |(cell, entrant, release)| {
        let recipe =
            release.map_err(|why| cells::problem(Status::Unavailable, &why)).and_then(|Equipped { located, tools }| {
                Recipe::new(entrant, located, &tools, limits.cache, COMPILE_ALLOWANCE * limits.timeout)
                    .map_err(|error| cells::problem(Status::Failed, &format!("{error:#}")))
            });
        Ok(match recipe {
            Ok(recipe) => (cell, Some(recipe)),
            Err(problem) => (Cell { problem: Some(problem), ..cell }, None),
        })
    })
}

fn probe(candidates: &mut [Candidate], trial: &Trial) -> Result<()> {
    let probe_one = |candidate: &mut Candidate| {
        let Some(recipe) = candidate.recipe else { return Ok(()) };
        match trial.probe(recipe, candidate.variant)? {
            Ok(Tried { launch, clocks }) => {
                let (id, jit) = (candidate.cell.id.clone(), recipe.entrant.mode.jit);
                candidate.subject = Some(Subject { id, launches: Vec::new(), idle: Some(launch), jit, clocks });
            }
            Err(problem) => candidate.cell.problem = Some(problem),
        }
        Ok(())
    };
    parallel::map(candidates, probe_one).map(drop)
}

/// Compiles each distinct module once for each release; a cell whose module is another's shares its result.
fn compile(candidates: &mut [Candidate], built: &Built, trial: &Trial, method: Method) -> Result<()> {
    let modules_of = |variant: &Variant| built.iter().find(|(target, _)| *target == Some(variant)).map(|it| &it.1[..]);
    let mut jobs: Vec<(&mut Candidate, &Recipe, &[Module])> = Vec::new();
    for candidate in candidates.iter_mut().filter(|candidate| candidate.subject.is_some()) {
        let (Some(recipe), Some(modules)) = (candidate.recipe, modules_of(candidate.variant)) else { continue };
        let cell = &mut candidate.cell;
        cell.module_digest = match modules {
            [module] => module.digest.clone(),
            several => digest::of_parts(several.iter().map(|module| &module.digest)),
        };
        cell.features = modules
            .iter()
            .flat_map(|it| it.features.clone())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        cell.commands = recipe.commands(&cell.features).iter().map(|command| scrub::paths(command)).collect();
        let twin = jobs
            .iter()
            .find(|(other, its, _)| std::ptr::eq(*its, recipe) && other.cell.module_digest == cell.module_digest);
        match twin {
            Some((twin, ..)) => cell.same_as = Some(twin.cell.id.clone()),
            None => jobs.push((candidate, recipe, modules)),
        }
    }
    let compile_one = |(Candidate { cell, subject, .. }, recipe, modules): (&mut Candidate, &Recipe, &[Module])| {
        match trial.compile(recipe, modules, &cell.variant, method == Method::Lockstep)? {
            Ok(compiled) => {
                cell.compile_nanos = compiled.iter().map(|it| it.nanos).sum();
                cell.compiled_bytes = compiled.iter().map(|it| it.bytes).sum();
                subject.iter_mut().for_each(|it| it.launches = compiled.iter().map(|it| it.launch.clone()).collect());
            }
            Err(problem) => (cell.problem, *subject) = (Some(problem), None),
        }
        Ok(())
    };
    parallel::map(jobs, compile_one).map(drop)
}
