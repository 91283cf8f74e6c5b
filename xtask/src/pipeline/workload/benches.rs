//! A crate's criterion benches, in one or more versions. Each bench target is a program, and a cell has all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wasmgauge_harness::run::{self, Test};
use wasmgauge_harness::words::distinct;
use wasmgauge_harness::{Selection, Warning};

use super::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::build::cargo::{BuiltCrate, BuiltVariant};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting::BuildCounts;
use crate::measure::samplers::lockstep::{LockstepSampler, SelectedTest, criterion};
use crate::module::Module;
use crate::pipeline::counter::{Counter, CountingCopy};
use crate::pipeline::resources::Resources;
use crate::plan::cargo::PlannedCrate;
use crate::plan::versions::Skipped;
use crate::precompile::Launch;
use crate::rewrite::outline::Outline;
use crate::rewrite::{Addition, Entry, Purpose};
use crate::support::cache::Cache;
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::{digest, scrub};

pub struct Benches<'a> {
    built: BuiltCrate<'a>,
    /// Every bench of the native build, with `program` as a place among `native_programs`.
    all_tests: Vec<SelectedTest>,
    selection: Selection,
    native_programs: Vec<String>,
    /// The names of the programs that every build has, and that have a selected test. A cell's modules are in this order.
    programs: Vec<String>,
    /// For each variant that has been counted, its selected tests.
    tests_of_variant: Mutex<BTreeMap<String, Vec<String>>>,
    /// Programs that some build lacks or cannot start, each with the reason.
    left_out: Mutex<BTreeMap<String, String>>,
    cache: &'a Cache,
}

impl<'a> Benches<'a> {
    /// Builds everything, and has the native programs say what their benches are.
    pub fn new(resources: Resources<'a>, planned: &'a PlannedCrate<'a>, limits: Limits) -> Result<Self> {
        let built = BuiltCrate::new(resources, planned)?;
        let (mut left_out, mut native_programs, mut described) = (built.left_out.clone(), Vec::new(), Vec::new());
        for (name, program) in &built.native {
            let mut launch = Launch::native(&program.module.path);
            launch.mount = Some(Arc::new(built.variants[0].mount_for(program)));
            match Fault::catch(criterion::describe(&launch, limits))? {
                Ok(benches) => described.push((name.as_str(), benches)),
                Err(fault) => drop(left_out.entry(name.clone()).or_insert(format!("natively, {fault}"))),
            }
        }
        native_programs.extend(described.iter().map(|(name, _)| (*name).to_owned()));
        let all_tests = criterion::tests_of(&described);
        ensure!(!all_tests.is_empty(), nothing_runs(&left_out));

        let selection = Selection { tests: planned.tests.clone(), ..Selection::default() };
        selection.tests(&all_tests.iter().map(|it| it.test.clone()).collect::<Vec<Test>>())?;
        let selected = all_tests.iter().filter(|it| selection.keeps_test(&it.test.name));
        let mut programs = distinct(selected.map(|test| native_programs[test.program].clone()));
        programs.retain(|name| built.variants.iter().all(|variant| variant.programs.contains_key(name)));
        ensure!(!programs.is_empty(), nothing_runs(&left_out));
        let left_out = Mutex::new(left_out);
        Ok(Self {
            built,
            all_tests,
            selection,
            native_programs,
            programs,
            tests_of_variant: Mutex::default(),
            left_out,
            cache: resources.cache,
        })
    }

    fn variant(&self, name: &str) -> &BuiltVariant<'a> {
        self.built.variants.iter().find(|variant| variant.name == name).unwrap_or(&self.built.variants[0])
    }

    /// The selected tests of a program, as the cells have them.
    fn tests_in(&self, program: &str) -> Vec<SelectedTest> {
        let is_its = |test: &&SelectedTest| {
            self.native_programs[test.program] == program && self.selection.keeps_test(&test.test.name)
        };
        let program = self.programs.iter().position(|name| name == program).unwrap_or_default();
        self.all_tests.iter().filter(is_its).map(|test| SelectedTest { program, ..test.clone() }).collect()
    }

    /// Those of a program's selected tests that its counting `copy` has too. Benches can differ by target.
    fn tests_in_module(
        &self,
        variant: &str,
        program: &str,
        copy: &CountingCopy,
        counter: &Counter,
    ) -> Result<Vec<SelectedTest>> {
        let mut tests = self.tests_in(program);
        match counter.criterion_benches(copy)? {
            Ok(benches) => tests.retain(|test| benches.iter().any(|bench| bench.word == test.word)),
            Err(fault) => {
                let why = format!("in {variant}, {fault}");
                self.left_out.lock().expect("nothing panics under this lock").insert(program.to_owned(), why);
                tests.clear();
            }
        }
        Ok(tests)
    }

    fn describe(&self, measured: &[SelectedTest]) -> run::Suite {
        let unselected = self.all_tests.iter().filter(|test| measured.iter().all(|it| it.test.name != test.test.name));
        let programs = self.built.variants.iter().flat_map(|variant| variant.programs.values());
        run::Suite {
            name: self.built.name.clone(),
            version: self.built.version.clone(),
            digest: digest::of_parts(programs.map(|program| &program.module.digest)),
            total_tests: self.all_tests.len(),
            unselected_tests: unselected.map(|test| test.test.name.clone()).collect(),
            compares_builds: self.built.variants.len() > 1,
            ..run::Suite::default()
        }
    }
}

fn nothing_runs(left_out: &BTreeMap<String, String>) -> anyhow::Error {
    match left_out.iter().next() {
        Some((program, why)) => anyhow!("cannot run the bench {program}: {why}"),
        None => anyhow!("no selected bench is registered both natively and in every WebAssembly build"),
    }
}

impl ModuleWorkload for Benches<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        let variants = self.built.variants.iter();
        variants
            .map(|it| CellVariant {
                name: &it.name,
                labelled: it.labelled.as_ref(),
                built_as: it.nearest,
                features: &it.features,
            })
            .collect()
    }

    fn native(&self) -> Result<Vec<Module>> {
        Ok(self.programs.iter().map(|name| self.built.native[name].module.clone()).collect())
    }

    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build> {
        let (variant, mut modules, mut counts, mut names) =
            (self.variant(variant.name), BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (name, program) in variant.programs.iter().filter(|(name, _)| !self.tests_in(name).is_empty()) {
            let bytes = std::fs::read(&program.module.path)?;
            let addition =
                |purpose| Addition::new(&Outline::read(&bytes)?, Entry::Unchanged, &BTreeMap::new(), purpose);
            let mount = Some(Arc::new(variant.mount_for(program)));
            let copy = CountingCopy { mount, ..CountingCopy::new(&program.module, addition(Purpose::Counting)?) };
            let tests = self.tests_in_module(&variant.name, name, &copy, counter).context(CannotMeasure)?;
            if self.programs.contains(name) {
                counts.extend(counter.tests(&copy, &tests).context(CannotMeasure)?.0);
                modules.insert(name, addition(Purpose::Timing)?.apply(&program.module, self.cache)?);
            }
            names.extend(tests.into_iter().map(|test| test.test.name));
        }
        self.tests_of_variant.lock().expect("nothing panics under this lock").insert(variant.name.clone(), names);
        Ok(Build {
            modules: self.programs.iter().map(|name| modules[name].clone()).collect(),
            counts: BuildCounts(counts),
        })
    }

    /// A package's `cdylib`, or else its benches, which hold the parts of it that they use.
    fn shipped(&self, variant: CellVariant, _modules: &[Module]) -> Result<Vec<Module>> {
        let programs = self.programs.iter().map(|name| &self.variant(variant.name).programs[name]);
        let by_digest: BTreeMap<_, _> = programs.map(|it| (&it.shipped.digest, it.shipped.clone())).collect();
        Ok(by_digest.into_values().collect())
    }

    fn digest_of_files(&self, variant: CellVariant) -> Option<&str> {
        Some(&self.variant(variant.name).digest_of_files)
    }

    fn toolchains(&self) -> Vec<(String, String)> {
        vec![("rust".to_owned(), self.built.toolchain.clone())]
    }
}

impl Workload for Benches<'_> {
    /// Native's files are those of the first variant.
    fn provide(&self, variant: &str, program: usize, launch: &mut Launch) {
        let variant = self.variant(variant);
        launch.mount = Some(Arc::new(variant.mount_for(&variant.programs[&self.programs[program]])));
    }

    fn selected_tests(&self, cell: &ReadyCell) -> Vec<String> {
        self.tests_of_variant
            .lock()
            .expect("nothing panics under this lock")
            .get(&cell.variant)
            .cloned()
            .unwrap_or_default()
    }

    fn skipped(&self) -> Skipped {
        self.built.skipped.clone()
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let of_variants = self.tests_of_variant.lock().expect("nothing panics under this lock").clone();
        let left_out = self.left_out.lock().expect("nothing panics under this lock").clone();
        let selected =
            self.programs.iter().filter(|name| !left_out.contains_key(*name)).flat_map(|name| self.tests_in(name));
        let (tests, others): (Vec<_>, Vec<_>) =
            selected.partition(|it| of_variants.values().all(|names| names.contains(&it.test.name)));
        ensure!(!tests.is_empty(), nothing_runs(&left_out).context(CannotMeasure));

        let mut warnings: Vec<Warning> = (left_out.into_iter())
            .map(|(bench, why)| Warning::BenchLeftOut {
                bench,
                why: scrub::for_run(&why.lines().take(2).collect::<Vec<_>>().join(" ")),
            })
            .collect();
        let others: Vec<String> = others.into_iter().map(|test| test.test.name).collect();
        warnings.extend((!others.is_empty()).then_some(Warning::NotInEveryBuild { tests: others }));
        let imports: BTreeSet<String> = self.built.variants.iter().flat_map(|it| it.stubs.clone()).collect();
        warnings.extend(
            (!imports.is_empty()).then(|| Warning::StubbedImports { imports: Vec::from_iter(imports), called: None }),
        );

        let suite = self.describe(&tests);
        let sampler = LockstepSampler::new(tests, cells, batch, limits).context(CannotMeasure)?;
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings })
    }
}
