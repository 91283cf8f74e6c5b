//! A user's module that speaks the protocol itself.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use wasmgauge_harness::Selection;
use wasmgauge_harness::run::Test;

use super::{Components, OwnBuilds, OwnVariant, require_start};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting::BuildCounts;
use crate::measure::samplers::lockstep::{LockstepSampler, SelectedTest, listed_words};
use crate::module::Module;
use crate::pipeline::counter::Counter;
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::plan::own::OwnFiles;
use crate::precompile::Launch;
use crate::rewrite::{self, Entry, Purpose};
use crate::support::escape;
use crate::support::fault::CannotMeasure;

pub struct Guest<'a> {
    builds: OwnBuilds<'a>,
    /// Of the tests to measure.
    patterns: &'a [Pattern],
}

impl<'a> Guest<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, patterns: &'a [Pattern]) -> Result<Self> {
        let builds = OwnBuilds::new(resources, files, files.environment.clone(), Components::Run, |module| {
            require_start(module)?;
            rewrite::stubs(module, Entry::Unchanged, files.stub_imports)
        })?;
        Ok(Self { builds, patterns })
    }

    /// The selected tests among those that a guest has listed by their `words`.
    fn select(&self, words: Vec<String>) -> Result<Vec<SelectedTest>> {
        ensure!(!words.is_empty(), "{} lists no test", self.builds.name());
        let inputs = Some(self.builds.digest_of_inputs(Vec::new()));
        let test = |word: &String| Test { name: escape::name(word), inputs: inputs.clone(), ..Test::default() };
        let all: Vec<Test> = words.iter().map(test).collect();
        let chosen = Selection { tests: self.patterns.to_vec(), ..Selection::default() }.tests(&all)?;
        let tests = all.into_iter().zip(words).filter(|(test, _)| chosen.contains(test));
        Ok(tests.map(|(test, word)| SelectedTest { test, word, ..SelectedTest::default() }).collect())
    }

    /// A guest that lists no selected test gets no counts. The sampler then says what is wrong with it.
    fn count(&self, variant: &OwnVariant, counter: &Counter) -> Result<BuildCounts> {
        let copy = self.builds.counting_copy(variant, Entry::Unchanged, Purpose::Counting)?;
        counter.tests(&copy, &self.select(counter.listed_words(&copy)?).unwrap_or_default())
    }
}

impl ModuleWorkload for Guest<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn native(&self) -> Result<Vec<Module>> {
        Ok(self.builds.native())
    }

    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build> {
        let (_, variant) = self.builds.find(variant.name)?;
        let modules = vec![self.builds.timed_copy(variant, Entry::Unchanged)?];
        let counts =
            (!variant.is_component()).then(|| self.count(variant, counter)).transpose().context(CannotMeasure)?;
        Ok(Build { modules, counts: counts.unwrap_or_default() })
    }

    fn shipped(&self, variant: CellVariant, _modules: &[Module]) -> Result<Vec<Module>> {
        self.builds.shipped(variant)
    }
}

impl Workload for Guest<'_> {
    fn can_be_padded(&self) -> bool {
        !self.builds.has_component()
    }

    fn provide(&self, _variant: &str, _program: usize, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let listed = cells.first().map(|cell| listed_words(&cell.launches[0], limits)).transpose();
        let listed = listed.context("with --method lockstep, a program must speak the protocol")?;
        let tests = listed.clone().map(|words| self.select(words)).transpose()?.unwrap_or_default();
        let mut suite = self.builds.describe(Vec::new(), listed.as_ref().map_or(0, Vec::len));
        let unselected = listed.iter().flatten().filter(|&word| tests.iter().all(|test| test.word != *word));
        suite.unselected_tests = unselected.map(|word| escape::name(word)).collect();
        let sampler = LockstepSampler::new(tests, cells, batch, limits).context(CannotMeasure)?;
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings: self.builds.warnings(cells) })
    }
}
