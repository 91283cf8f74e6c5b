//! The workloads that are built from a suite's sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::{self, Role, Test};

use super::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::build::sources::SuiteSources;
use crate::build::{Builder, wasm_opt};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting::BuildCounts;
use crate::measure::samplers::benchmark_mode::BenchmarkModeSampler;
use crate::measure::samplers::lockstep::{LockstepSampler, SelectedTest};
use crate::module::Module;
use crate::pipeline::counter::{Counter, CountingCopy};
use crate::pipeline::resources::Resources;
use crate::plan::suite::{PlannedSuite, PlannedVariant, TestChoice};
use crate::plan::versions::Skipped;
use crate::precompile::Launch;
use crate::rewrite::outline::Outline;
use crate::rewrite::{Addition, Entry, Purpose};
use crate::support::fault::CannotMeasure;
use crate::support::{digest, escape, parallel};

/// A suite's sources.
struct FetchedSuite<'a> {
    planned: &'a PlannedSuite<'a>,
    sources: SuiteSources,
}

/// Versions of a suite, with our driver linked in. Slowdowns are against the first one's native build.
pub struct Driven<'a> {
    versions: Vec<FetchedSuite<'a>>,
    /// The selected ones among those that every version has.
    tests: Vec<Test>,
    unshared_tests: Vec<String>,
    /// That of each version, which shows what its tests must print.
    natives: OnceLock<Vec<Module>>,
    skipped: Skipped,
    resources: Resources<'a>,
    builder: Builder<'a>,
}

/// A suite in its own benchmark mode.
pub struct BenchmarkMode<'a> {
    suite: FetchedSuite<'a>,
    tests: Vec<Test>,
    iterations: u32,
    builder: Builder<'a>,
}

impl<'a> FetchedSuite<'a> {
    fn new(resources: Resources, planned: &'a PlannedSuite<'a>) -> Result<Self> {
        let (definition, own_copy) = (&planned.definition, planned.source.as_deref());
        let sources = SuiteSources::gather(definition, own_copy, resources.fetcher, resources.cache);
        let downloads = definition.keys.download.is_some() && own_copy.is_none();
        Ok(Self { planned, sources: if downloads { sources.context(CannotMeasure) } else { sources }? })
    }

    /// A history must know which commits build before it has cells. The cache keeps what is built here.
    fn tried_for_history(self, resources: Resources, builder: &Builder) -> Result<Self> {
        if self.planned.version.is_in_history() {
            builder.build(&self.sources, None)?;
            self.planned.variants.iter().try_for_each(|variant| self.build(resources, builder, variant).map(drop))?;
        }
        Ok(self)
    }

    fn build(&self, resources: Resources, builder: &Builder, variant: &PlannedVariant) -> Result<Module> {
        let mut changes = variant.changes.clone();
        if let Some(level) = variant.wasm_opt {
            changes.after.push(wasm_opt::command_of_suite(&wasm_opt::program(resources)?.to_string_lossy(), level));
        }
        builder.build_with(&self.sources, Some(variant.shipped), &changes)
    }

    fn variants(&self) -> impl Iterator<Item = CellVariant<'_>> {
        self.planned.variants.iter().map(|it| CellVariant {
            name: &it.name,
            labelled: it.labelled.as_ref(),
            built_as: it.shipped,
            features: &[],
        })
    }

    fn variant(&self, name: &str) -> Option<&PlannedVariant<'_>> {
        self.planned.variants.iter().find(|variant| variant.name == name)
    }

    fn describe(&self, measured: &[Test]) -> run::Suite {
        let is_unselected = |name: &String| measured.iter().all(|test| test.name != *name);
        run::Suite {
            name: self.sources.suite.keys.name.clone(),
            version: self.sources.suite.keys.version.clone(),
            digest: self.sources.digest.clone(),
            total_tests: self.sources.tests.len(),
            unselected_tests: self.sources.names().into_iter().filter(is_unselected).collect(),
            quick: matches!(self.planned.tests, TestChoice::Quick),
            compares_builds: self.planned.variants.iter().any(|variant| !variant.changes.name.is_empty()),
            ..run::Suite::default()
        }
    }

    fn for_lockstep(&self, tests: &[Test]) -> Vec<SelectedTest> {
        let with_file = |test: &Test| SelectedTest {
            test: test.clone(),
            word: escape::word(&test.name),
            expected: self
                .sources
                .tests
                .iter()
                .find(|file| file.name == test.name)
                .and_then(|file| file.expected.clone()),
            is_listed_as_long: self.sources.suite.keys.long.contains(&test.name),
            ..SelectedTest::default()
        };
        tests.iter().map(with_file).collect()
    }
}

impl<'a> Driven<'a> {
    pub fn new(resources: Resources<'a>, planned: &'a [PlannedSuite<'a>], builder: Builder<'a>) -> Result<Self> {
        let (mut versions, mut skipped) = (Vec::new(), Skipped::default());
        let fetch = |suite: &'a PlannedSuite| {
            FetchedSuite::new(resources, suite).and_then(|it| it.tried_for_history(resources, &builder))
        };
        for (suite, fetched) in planned.iter().zip(parallel::map(planned, |suite| Ok(fetch(suite)))?) {
            versions.extend(skipped.unless_broken(&suite.version, fetched)?);
        }
        ensure!(!versions.is_empty(), "no commit of the range builds");
        let names: Vec<Vec<String>> = versions.iter().map(|version| version.sources.names()).collect();
        let is_shared = |name: &String| names.iter().all(|its| its.contains(name));
        let mut tests = versions[0].planned.pick(&names[0])?;
        tests.retain(|test| is_shared(&test.name));
        ensure!(!tests.is_empty(), "the suites have no test in common among those that are selected");
        let unshared = names.concat().into_iter().filter(|name| !is_shared(name));
        let unshared_tests = Vec::from_iter(unshared.collect::<BTreeSet<_>>());
        Ok(Self { tests, versions, unshared_tests, natives: OnceLock::new(), skipped, resources, builder })
    }

    fn describe(&self) -> run::Suite {
        let first = self.versions[0].describe(&self.tests);
        let digests = || digest::of_parts(self.versions.iter().map(|version| &version.sources.digest));
        if self.versions.len() == 1 { first } else { run::Suite { digest: digests(), compares_builds: true, ..first } }
    }
}

impl ModuleWorkload for Driven<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.versions.iter().flat_map(FetchedSuite::variants).collect()
    }

    fn native(&self) -> Result<Vec<Module>> {
        let natives = self.versions.iter().map(|it| self.builder.build(&it.sources, None)).collect::<Result<_>>()?;
        Ok(self.natives.get_or_init(|| natives)[..1].to_vec())
    }

    fn build(&self, CellVariant { name, .. }: CellVariant, counter: &Counter) -> Result<Build> {
        let found = self.versions.iter().find_map(|version| Some((version, version.variant(name)?)));
        let (version, variant) = found.context("each variant is that of a version")?;
        let module = version.build(self.resources, &self.builder, variant)?;
        let bytes = std::fs::read(&module.path)?;
        let addition = Addition::new(&Outline::read(&bytes)?, Entry::Unchanged, &BTreeMap::new(), Purpose::Counting)?;
        let copy = CountingCopy::new(&module, addition);
        let counts = counter.tests(&copy, &version.for_lockstep(&self.tests)).context(CannotMeasure)?;
        Ok(Build { modules: vec![module], counts })
    }

    fn portable(&self) -> Result<Option<Module>> {
        self.builder.build_portable(&self.versions[0].sources).map(Some)
    }

    fn has_driver(&self) -> bool {
        true
    }
}

impl Workload for Driven<'_> {
    fn builder(&self) -> Option<&Builder<'_>> {
        Some(&self.builder)
    }

    fn native_sources(&self) -> Option<&SuiteSources> {
        Some(&self.versions[0].sources)
    }

    fn skipped(&self) -> Skipped {
        self.skipped.clone()
    }

    fn selected_tests(&self, cell: &ReadyCell) -> Vec<String> {
        let version = self.versions.iter().find(|it| it.variant(&cell.variant).is_some());
        let names = version.into_iter().flat_map(|version| version.sources.names());
        names.filter(|name| self.versions[0].planned.selects(name)).collect()
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let natives = self.natives.get().context("native is built first")?;
        let mut by_version = self.versions.iter().zip(natives).map(|(version, native)| {
            let native = ReadyCell {
                id: Role::Native.to_string(),
                role: Role::Native,
                launches: vec![Launch::native(&native.path)],
                ..ReadyCell::default()
            };
            let its_own = cells.iter().filter(|cell| version.variant(&cell.variant).is_some()).cloned();
            let its_cells: Vec<ReadyCell> = (!cells.is_empty()).then_some(native).into_iter().chain(its_own).collect();
            (version.for_lockstep(&self.tests), its_cells)
        });
        let (tests, its_cells) = by_version.next().context("there is a first version")?;
        let mut sampler = LockstepSampler::new(tests, &its_cells, batch, limits).context(CannotMeasure)?;
        by_version.try_for_each(|(tests, its_cells)| sampler.add_version(&tests, &its_cells)).context(CannotMeasure)?;
        let unshared = (!self.unshared_tests.is_empty())
            .then(|| Warning::NotInEveryVersion { tests: self.unshared_tests.clone() });
        Ok(ReadySampler { sampler: Box::new(sampler), suite: self.describe(), warnings: Vec::from_iter(unshared) })
    }
}

impl<'a> BenchmarkMode<'a> {
    pub fn new(
        resources: Resources,
        planned: &'a PlannedSuite<'a>,
        iterations: u32,
        builder: Builder<'a>,
    ) -> Result<Self> {
        let suite = FetchedSuite::new(resources, planned)?;
        Ok(Self { tests: planned.pick(&suite.sources.names())?, suite, iterations, builder })
    }
}

impl ModuleWorkload for BenchmarkMode<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.suite.variants().collect()
    }

    fn native(&self) -> Result<Vec<Module>> {
        self.builder.upstream(&self.suite.sources, None, self.iterations, &self.tests)
    }

    /// The study counted nothing.
    fn build(&self, variant: CellVariant, _counter: &Counter) -> Result<Build> {
        let modules =
            self.builder.upstream(&self.suite.sources, Some(variant.built_as), self.iterations, &self.tests)?;
        Ok(Build { modules, counts: BuildCounts::default() })
    }
}

impl Workload for BenchmarkMode<'_> {
    fn builder(&self) -> Option<&Builder<'_>> {
        Some(&self.builder)
    }

    fn sampler<'s>(
        &'s self,
        _cells: &'s [ReadyCell],
        _batch: Duration,
        limits: Limits<'s>,
    ) -> Result<ReadySampler<'s>> {
        let units_per_nano = self.suite.sources.suite.keys.upstream.as_ref().map_or(1, |it| it.units_per_nano);
        let (tests, iterations) = (self.tests.clone(), u64::from(self.iterations));
        let sampler = BenchmarkModeSampler { tests, iterations, units_per_nano, limits };
        Ok(ReadySampler { sampler: Box::new(sampler), suite: self.suite.describe(&self.tests), warnings: Vec::new() })
    }
}
