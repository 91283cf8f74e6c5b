//! An experiment whose files are at hand. Each kind says what its variants, modules and sampler are.

mod benches;
mod own;
mod suite;

use std::time::Duration;

use anyhow::{Result, bail};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run;

use super::counter::Counter;
use super::resources::Resources;
use crate::build::Builder;
use crate::build::sources::SuiteSources;
use crate::catalog::Variant;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting::BuildCounts;
use crate::measure::sampler::Sampler;
use crate::module::Module;
use crate::plan::PlannedRun;
use crate::plan::experiment::Experiment;
use crate::plan::versions::Skipped;
use crate::precompile::Launch;

/// What measuring needs of an experiment.
pub trait Workload: Send + Sync {
    /// Adds to the command of a cell on `variant` what each of its guests is given. `program` is its place among the cell's.
    fn provide(&self, _variant: &str, _program: usize, _launch: &mut Launch) {}

    /// The commits of a history that turned out not to build.
    fn skipped(&self) -> Skipped {
        Skipped::default()
    }

    /// What compiles its C. A workload that has none needs no Zig.
    fn builder(&self) -> Option<&Builder<'_>> {
        None
    }

    /// The sources of the native programs, if we have linked those ourselves and can do so again.
    fn native_sources(&self) -> Option<&SuiteSources> {
        None
    }

    /// Whether its modules can be given other layouts.
    fn can_be_padded(&self) -> bool {
        true
    }

    /// The selected tests that the build of `cell` has, whether or not another build lacks them.
    fn selected_tests(&self, cell: &ReadyCell) -> Vec<String> {
        cell.counts.0.keys().cloned().collect()
    }

    /// The sampler for `cells`, of which native is the first, and the workload as the manifest describes it.
    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>>;
}

/// A workload whose variants are WebAssembly modules, which `prepare` builds, counts and compiles.
pub trait ModuleWorkload: Workload {
    /// Each release has a cell on each of these.
    fn variants(&self) -> Vec<CellVariant<'_>>;

    /// One program for all tests, or several; none if the user gave no native program.
    fn native(&self) -> Result<Vec<Module>>;

    /// Makes the modules of a variant, and counts their work.
    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build>;

    /// The files that the user would ship of a variant with these `modules`.
    fn shipped(&self, _variant: CellVariant, modules: &[Module]) -> Result<Vec<Module>> {
        Ok(modules.to_vec())
    }

    /// A digest of the files that a variant's guests can read, if those may differ between variants.
    fn digest_of_files(&self, _variant: CellVariant) -> Option<&str> {
        None
    }

    /// The names and versions of what built its modules and programs.
    fn toolchains(&self) -> Vec<(String, String)> {
        self.builder().map(Builder::toolchain).into_iter().collect()
    }

    /// The program of `native:portable`, which only a suite has.
    fn portable(&self) -> Result<Option<Module>> {
        Ok(None)
    }

    /// Whether the modules hold our driver, and with it the loops that catch a silent interpreter.
    fn has_driver(&self) -> bool {
        false
    }
}

/// A variant as it is timed.
pub struct Build {
    /// One module for all tests, or several.
    pub modules: Vec<Module>,
    pub counts: BuildCounts,
}

/// A sampler whose preflight has run.
pub struct ReadySampler<'s> {
    pub sampler: Box<dyn Sampler + 's>,
    pub suite: run::Suite,
    /// Besides the sampler's own.
    pub warnings: Vec<Warning>,
}

/// What a cell's `variant` column stands for.
#[derive(Clone, Copy, PartialEq)]
pub struct CellVariant<'a> {
    pub name: &'a str,
    pub labelled: Option<&'a run::LabelledVariant>,
    /// The variant that it is built as, or for a user's module the nearest one. A release must pass its trial.
    pub built_as: &'a Variant,
    /// Those of a user's module, which a release must have too.
    pub features: &'a [String],
}

/// Fetches and reads what a run's experiment needs. A crate is built too, since only that shows its tests.
pub fn fetch<'a>(resources: Resources<'a>, planned: &'a PlannedRun<'a>) -> Result<Box<dyn ModuleWorkload + 'a>> {
    let builder = Builder::new(resources.catalog, resources.cache, resources.fetcher, planned.sampling.max_memory_mib);
    Ok(match &planned.experiment {
        Experiment::Cargo(project) => {
            Box::new(benches::Benches::new(resources, project, super::prepare::limits(resources, planned))?)
        }
        Experiment::Suite(versions) => Box::new(suite::Driven::new(resources, versions, builder)?),
        Experiment::BenchmarkMode { suite, iterations } => {
            Box::new(suite::BenchmarkMode::new(resources, suite, *iterations, builder)?)
        }
        Experiment::OwnGuest { files, tests } => Box::new(own::Guest::new(resources, files, tests)?),
        Experiment::Exports { files, calls } => Box::new(own::Exports::new(resources, files, calls, builder)?),
        Experiment::Command { files, invocation } => Box::new(own::Command::new(resources, files, invocation)?),
        Experiment::JavaScript(_) => bail!("a JavaScript benchmark has no module of its own"),
    })
}
