//! Takes a JavaScript benchmark to cells that are ready. Nothing is compiled here: one engine reads the benchmark, esbuild
//! bundles it, and each cell shows that it can load its variant.

mod bundle;
mod description;
mod explain;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use wasmgauge_harness::run::{self, Cell, Problem, Status, Test};
use wasmgauge_harness::{Amount, Measure, Warning};

pub use explain::explain;

use super::prepare::{self, NamedRelease, PreparedCells};
use super::resources::Resources;
use super::stopwatch::Stopwatch;
use super::workload::{ReadySampler, Workload};
use super::{cells, sizes};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::cold::ColdStart;
use crate::measure::samplers::lockstep::{LockstepSampler, javascript};
use crate::module::Module;
use crate::plan::javascript::PlannedBenchmark;
use crate::plan::{PlannedRelease, PlannedRun};
use crate::precompile::{ReadyRelease, Recipe};
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::watched::WatchedFiles;
use crate::support::{digest, parallel, progress, scrub};
use bundle::Bundle;
use description::{Description, Jobs};

const LOADED_EARLY: &str = "the benchmark imports at its top level, before a cold start begins, and this variant's function \
                            imports nothing. Write its `import()` inside that function";

/// A benchmark that has been read.
pub struct Benchmark {
    /// The selected ones, with the baseline first.
    variants: Vec<String>,
    tests: Vec<Test>,
    suite: run::Suite,
    verify: bool,
    /// Holds the guests' jobs and the bundles.
    _folder: tempfile::TempDir,
}

/// What the cells of one variant have in common.
struct PreparedVariant {
    name: String,
    job: PathBuf,
    sizes: Vec<(Measure, Amount)>,
    is_loaded_early: bool,
    errors_of_bundler: Vec<String>,
}

/// What the cells of all variants have in common.
struct Common<'a> {
    planned: &'a PlannedRun<'a>,
    bundle: &'a Result<Bundle, String>,
    watched: WatchedFiles,
    digest: String,
    limits: Limits<'a>,
}

pub fn prepare<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun<'a>,
    benchmark: &'a PlannedBenchmark<'a>,
    stopwatch: &Stopwatch,
) -> Result<(Benchmark, PreparedCells<'a>)> {
    let (limits, folder) = (prepare::limits(resources, planned), resources.cache.scratch()?);
    let (releases, esbuild) = stopwatch.time("fetch", || {
        parallel::beside(|| install(resources, &planned.releases, limits), || bundle::fetch(resources))
    });
    let (releases, mut warnings) = releases?;
    let spare = match readers(&releases).is_empty() {
        true => stopwatch.time("fetch", || install(resources, &benchmark.spare_reader, limits))?.0,
        false => Vec::new(),
    };
    let readers = [readers(&releases), readers(&spare)].concat();
    if readers.is_empty() {
        let why: String = spare.iter().filter_map(|it| Some(it.ready.as_ref().err()?.reason.as_str())).collect();
        return Err(anyhow!("no runtime could be had that reads the benchmark: {why}").context(CannotMeasure));
    }

    let jobs = Jobs::new(benchmark, folder.path(), limits)?;
    let needs_site = releases.iter().any(|it| it.ready.as_ref().is_ok_and(|release| !release.runs_scripts()));
    let bundling = |variants: &[_]| bundle::make(readers[0], &esbuild, &jobs, variants, needs_site, limits);
    let description = match stopwatch.time("build", || Description::read(&readers, &jobs, limits))? {
        Ok(description) => description,
        Err(fault) => {
            let why =
                bundle::with_place(&fault.message, &bundling(&[])?.map(|bundle| bundle.errors).unwrap_or_default());
            return Err(anyhow!("cannot use {}: {why}", jobs.shown_file()));
        }
    };
    let (variants, tests) = description.select(benchmark)?;
    let bundle = stopwatch.time("build", || bundling(&description.variants))?;
    warnings.extend(bundle.as_ref().err().map(|why| Warning::NotBundled { why: scrub::for_run(why) }));

    let files = bundle.as_ref().map_or(std::slice::from_ref(&benchmark.file), |bundle| &bundle.files);
    let common =
        Common { planned, bundle: &bundle, watched: WatchedFiles::new(files), digest: digest_of(files)?, limits };
    let prepare_variant = |&place: &usize| common.variant(&description.variants[place].name, place, &jobs);
    let prepared = stopwatch.time("build", || parallel::map(&variants, prepare_variant)).context(CannotMeasure)?;
    let pairs = releases.iter().flat_map(|release| prepared.iter().map(move |variant| (release, variant)));
    let try_all = || parallel::map(pairs, |(release, variant)| common.try_cell(release, variant));
    let (mut cells, mut ready) = (Vec::new(), Vec::new());
    for (cell, its_guest) in stopwatch.time("precompile", try_all).context(CannotMeasure)? {
        if its_guest.as_ref().is_some_and(|(_, guest)| planned.takes_cold_starts() && guest.cold_start.is_none()) {
            warnings.push(Warning::ColdStartFailed { cell: cell.id.clone(), why: LOADED_EARLY.to_owned() });
        }
        cells.push(cell);
        ready.extend(its_guest);
    }
    // The preflight starts many processes of the first cell that works, and a browser takes seconds to start.
    ready.sort_by_key(|&(is_browser, _)| is_browser);

    let suite = description.suite(&benchmark.file, &tests, &common.digest, benchmark.verify);
    let variants = prepared.into_iter().map(|variant| variant.name).collect();
    let toolchains = esbuild.iter().map(|it| ("esbuild".to_owned(), it.version().to_owned())).collect();
    let ready = ready.into_iter().map(|(_, cell)| cell).collect();
    Ok((
        Benchmark { variants, tests, suite, verify: benchmark.verify, _folder: folder },
        PreparedCells { cells, ready, layouts: Default::default(), toolchains, warnings },
    ))
}

fn install<'a>(
    resources: Resources<'a>,
    releases: &'a [PlannedRelease<'a>],
    limits: Limits<'a>,
) -> Result<(Vec<NamedRelease<'a>>, Vec<Warning>)> {
    let installed = resources.fetcher.install_all(resources.catalog, releases).context(CannotMeasure)?;
    let warnings = installed.iter().flatten().flat_map(prepare::archives_passed_over).collect();
    Ok((prepare::set_up(releases, installed, limits).context(CannotMeasure)?, warnings))
}

/// The releases that can read a benchmark from the disk.
fn readers<'r, 'a>(releases: &'r [NamedRelease<'a>]) -> Vec<&'r ReadyRelease<'a>> {
    let ready = releases.iter().filter_map(|release| release.ready.as_ref().ok());
    ready.filter(|release| release.runs_scripts() && release.obstacle_to_javascript().is_none()).collect()
}

/// Of their contents alone, so that it is the same wherever the project lies.
fn digest_of(files: &[PathBuf]) -> Result<String> {
    Ok(digest::of_parts(files.iter().map(|file| digest::of_file(file)).collect::<Result<Vec<_>>>()?))
}

impl Common<'_> {
    /// `place` is among all variants of the benchmark.
    fn variant(&self, name: &str, place: usize, jobs: &Jobs) -> Result<PreparedVariant> {
        let bundled = self.bundle.as_ref().ok().map(|bundle| &bundle.variants[place]);
        let shipped = bundled.iter().flat_map(|it| &it.shipped).map(|file| Module::native(file));
        let sizes = match &shipped.collect::<Result<Vec<_>>>()?[..] {
            [] => Vec::new(),
            files => sizes::of(files, prepare::sizes_wanted(self.planned), self.limits.cache)?,
        };
        let is_loaded_early = bundled.is_some_and(|it| it.is_loaded_early);
        let errors_of_bundler = bundled.map(|it| it.errors.clone()).unwrap_or_default();
        Ok(PreparedVariant {
            name: name.to_owned(),
            job: jobs.of_guest(Some(name))?,
            sizes,
            is_loaded_early,
            errors_of_bundler,
        })
    }

    /// The cell as the manifest describes it. If it can load its variant, also whether it is a browser's, and how to run it.
    fn try_cell(&self, release: &NamedRelease, variant: &PreparedVariant) -> Result<(Cell, Option<(bool, ReadyCell)>)> {
        let mut cell = cells::on_variant(&release.names, &variant.name);
        let outcome = match &release.ready {
            Ok(release) => {
                cell.module_digest = digest::of_parts([&self.digest, &variant.name]);
                cell.commands = vec![scrub::for_run(&release.command_for_javascript())];
                self.try_release(release, &cell, variant)?.map(|ready| (!release.runs_scripts(), ready))
            }
            Err(problem) => Err(problem.clone()),
        };
        Ok((Cell { problem: outcome.as_ref().err().cloned(), ..cell }, outcome.ok()))
    }

    fn try_release(
        &self,
        release: &ReadyRelease,
        cell: &Cell,
        variant: &PreparedVariant,
    ) -> Result<Result<ReadyCell, Problem>> {
        if let Some(reason) = release.obstacle_to_javascript() {
            return Ok(Err(cells::problem(Status::Unsupported, &reason)));
        }
        let _step = progress::step(&format!("checking {} with {}", variant.name, release.name()));
        let mut launch = match self.bundle {
            _ if release.runs_scripts() => release.guest_in_process(&variant.job),
            Ok(bundle) => release.guest_in_page(&variant.job, &bundle.site),
            Err(why) => return Ok(Err(cells::problem(Status::Failed, why))),
        };
        launch.watched = self.watched.clone();
        let clock_step = match Fault::catch(javascript::trial(&launch, self.limits))? {
            Ok(step) => step,
            Err(fault) => {
                return Ok(Err(cells::problem(
                    Status::Failed,
                    &bundle::with_place(&fault.message, &variant.errors_of_bundler),
                )));
            }
        };
        let cold_start = (self.planned.takes_cold_starts() && !variant.is_loaded_early).then(|| {
            let of_module = Recipe::only_running(launch.clone(), self.limits.timeout);
            Arc::new(ColdStart { of_module, of_empty: None, compile_time: Duration::ZERO })
        });
        Ok(Ok(ReadyCell {
            id: cell.id.clone(),
            runtime: cell.runtime.clone(),
            variant: cell.variant.clone(),
            figures: variant.sizes.clone(),
            launches: vec![launch],
            cold_start,
            // JavaScript is compiled in tiers, whatever the mode does with WebAssembly.
            jit: true,
            clock_step,
            ..ReadyCell::default()
        }))
    }
}

impl Benchmark {
    fn lockstep<'s>(&self, cells: &[ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<LockstepSampler<'s>> {
        LockstepSampler::of_variants(&self.tests, (&self.variants, cells), self.verify, batch, limits)
            .context(CannotMeasure)
    }
}

impl Workload for Benchmark {
    fn can_be_padded(&self) -> bool {
        false
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let sampler = Box::new(self.lockstep(cells, batch, limits)?);
        Ok(ReadySampler { sampler, suite: self.suite.clone(), warnings: Vec::new() })
    }
}
