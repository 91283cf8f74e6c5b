//! A user's module that speaks the protocol itself.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use wasmgauge_harness::Selection;
use wasmgauge_harness::run::Test;

use super::{Components, OwnBuilds, require_start};
use crate::build::Builder;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::samplers::lockstep::{LockstepSampler, listed_tests};
use crate::module::Module;
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{CellVariant, ReadySampler, Workload};
use crate::plan::own::OwnFiles;
use crate::precompile::Launch;
use crate::rewrite::{self, Addition, Entry};
use crate::support::fault::CannotMeasure;

pub struct Guest<'a> {
    builds: OwnBuilds<'a>,
    /// Of the tests to measure.
    patterns: &'a [Pattern],
}

impl<'a> Guest<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, patterns: &'a [Pattern]) -> Result<Self> {
        let builds = OwnBuilds::new(resources, files, Components::Run, |module| {
            require_start(module)?;
            let stubs = rewrite::stubs(module, Entry::Unchanged, files.stub_imports)?;
            Ok((Addition::new(module, Entry::Unchanged, &files.environment)?, stubs))
        })?;
        Ok(Self { builds, patterns })
    }
}

impl Workload for Guest<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn modules(&self, _builder: &Builder, variant: Option<CellVariant>) -> Result<Vec<Module>> {
        Ok(self.builds.modules(variant))
    }

    fn size(&self, variant: CellVariant, _modules: &[Module]) -> Result<u64> {
        self.builds.size(variant)
    }

    fn provide(&self, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let Self { builds, patterns } = self;
        let listed = cells.first().map(|cell| listed_tests(cell, limits)).transpose();
        let mut tests =
            listed.context("with --method lockstep, a program must speak the protocol")?.unwrap_or_default();
        let suite = builds.describe(Vec::new(), tests.len());
        if !cells.is_empty() {
            ensure!(!tests.is_empty(), "{} lists no test", builds.name());
            let all: Vec<Test> = tests.iter().map(|it| it.test.clone()).collect();
            let chosen = Selection { tests: patterns.to_vec(), ..Selection::default() }.tests(&all)?;
            tests.retain(|it| chosen.contains(&it.test));
        }
        let sampler = LockstepSampler::new(tests, cells, batch, limits).context(CannotMeasure)?;
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings: builds.warnings() })
    }
}
