//! A workload whose files are at hand: how the manifest describes it, and its modules.

use anyhow::{Context, Result};
use wasmgauge_harness::run::{self, Manifest, Test};

use super::{CannotMeasure, Supplies};
use crate::build::module::Module;
use crate::build::sources::SuiteSources;
use crate::build::{Builder, Target};
use crate::catalog::{Catalog, Variant};
use crate::plan::{Plan, Program, TestChoice, Workload};
use crate::support::digest;

/// What the `variant` column says of a module that the user built.
const OWN_VARIANT: &str = "own";

pub enum Material {
    Suite { sources: Box<SuiteSources>, tests: Vec<Test>, quick: bool },
    Program { program: Program, module: Module },
}

impl Material {
    pub(super) fn gather(supplies: Supplies, workload: &Workload) -> Result<Self> {
        match workload {
            Workload::Program(program) => {
                Ok(Self::Program { program: program.clone(), module: Module::wasi_command(&program.module)? })
            }
            Workload::Suite { suite, source, tests } => {
                let sources = SuiteSources::gather(suite, source.as_deref(), supplies.fetcher, supplies.cache);
                let downloads = suite.manifest.download.is_some() && source.is_none();
                let sources = Box::new(if downloads { sources.context(CannotMeasure) } else { sources }?);
                let quick = matches!(tests, TestChoice::Quick);
                Ok(Self::Suite { tests: tests.pick(suite, &sources.names())?, sources, quick })
            }
        }
    }

    pub(super) fn describe(&self) -> Result<(run::Suite, Vec<Test>)> {
        match self {
            Self::Suite { sources, tests, quick } => {
                let (name, version) = (sources.suite.manifest.name.clone(), sources.suite.manifest.version.clone());
                let (digest, total_tests) = (sources.digest.clone(), sources.tests.len());
                Ok((run::Suite { name, version, digest, total_tests, quick: *quick }, tests.clone()))
            }
            Self::Program { program, module } => {
                let name = module.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let input = program.stdin.as_deref().map(digest::of_file).transpose()?.unwrap_or_default();
                let digest = digest::of_parts([&module.digest, &input].into_iter().chain(&program.args));
                let suite = run::Suite { name: name.clone(), digest, total_tests: 1, ..run::Suite::default() };
                Ok((suite, vec![Test { name, ..Test::default() }]))
            }
        }
    }

    /// Each variant whose probe a release must pass, with the name that its cell gets.
    pub(super) fn variants<'a>(&self, catalog: &'a Catalog, plan: &Plan<'a>) -> Result<Vec<(&'a Variant, &'a str)>> {
        match self {
            Self::Suite { .. } => Ok(plan.variants.iter().map(|&variant| (variant, &*variant.name)).collect()),
            Self::Program { module, .. } => Ok(vec![(catalog.variant_with(&module.features)?, OWN_VARIANT)]),
        }
    }

    /// One module for all tests or one for each; none if the user gave no native program.
    pub(super) fn modules(&self, builder: &Builder, target: Target, manifest: &Manifest) -> Result<Vec<Module>> {
        match (self, manifest.plan.iterations) {
            (Self::Suite { sources, .. }, None) => Ok(vec![builder.build(sources, target)?]),
            (Self::Suite { sources, tests, .. }, Some(iterations)) => {
                builder.upstream(sources, target, iterations, tests)
            }
            (Self::Program { module, .. }, _) if target.is_some() => Ok(vec![module.clone()]),
            (Self::Program { program, .. }, _) => program.native.iter().map(|path| Module::native(path)).collect(),
        }
    }
}
