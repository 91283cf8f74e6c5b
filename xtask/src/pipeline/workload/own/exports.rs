//! The exports of a user's module, called by an injected driver, and the same functions of a native library.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::Test;

use super::{Components, OwnBuilds};
use crate::build::Builder;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::samplers::lockstep::{LockstepSampler, SelectedTest, output_of_setup, results_in_words};
use crate::module::Module;
use crate::pipeline::counter::{Counter, CountingCopy};
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::plan::calls::{Call, Calls, Free};
use crate::plan::own::OwnFiles;
use crate::precompile::Launch;
use crate::rewrite::calls::{BoundCall, BoundCalls, Copies, Input};
use crate::rewrite::{self, Entry, Purpose};
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::progress;
use crate::support::snapshot::Snapshot;

pub struct Exports<'a> {
    builds: OwnBuilds<'a>,
    calls: &'a Calls,
    /// To each module. The native library is taken to have the types of the first.
    bound: Vec<BoundCalls>,
    /// Builds the caller of the native library, if there is one.
    builder: Builder<'a>,
}

impl<'a> Exports<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, calls: &'a Calls, builder: Builder<'a>) -> Result<Self> {
        let snapshot = |path: &std::path::Path| Ok((path.to_owned(), Snapshot::take(path, resources.cache)?));
        let (snapshots, mut bound): (BTreeMap<_, _>, _) =
            (calls.files().map(snapshot).collect::<Result<_>>()?, Vec::new());
        let builds = OwnBuilds::new(resources, files, files.environment.clone(), Components::Refuse, |module| {
            let calls = BoundCalls::new(module, calls, &snapshots)?;
            let stubs = rewrite::stubs(module, Entry::Driver { calls: &calls, puts_back: false }, files.stub_imports);
            bound.push(calls);
            stubs
        })?;
        Ok(Self { builds, calls, bound, builder })
    }

    /// The driver knows a test by its number.
    fn tests(&self, bound: &BoundCalls) -> Vec<SelectedTest> {
        let setup = self.calls.setup.iter().map(|it| it.call.text.clone());
        let inputs_of = |call: &BoundCall| {
            let files = bound.setup.iter().chain([call]).flat_map(BoundCall::inputs);
            let digests = files.map(|input| bound.inputs[input].file.digest.clone());
            self.builds.digest_of_inputs(setup.clone().chain(digests).collect())
        };
        let test = |((call, bound), number): ((&Call, &BoundCall), usize)| SelectedTest {
            test: Test { name: call.text.clone(), inputs: Some(inputs_of(bound)), ..Test::default() },
            word: number.to_string(),
            result_types: Some(bound.signature.results().to_vec()),
            takes_file: bound.inputs().next().is_some(),
            is_unchecked: !self.builds.files.verify,
            ..SelectedTest::default()
        };
        self.calls.tests.iter().zip(&bound.tests).zip(1..).map(test).collect()
    }

    /// Tells the user what each set-up returns in the first module, and what each test returns.
    fn show_results(&self, sampler: &LockstepSampler, cells: &[ReadyCell], limits: Limits) -> Result<()> {
        let say = |call: &Call, results: &str| {
            if !results.is_empty() {
                progress::say(&format!("{} returns {results}", call.text));
            }
        };
        let setup = &self.bound[0].setup;
        let types: Vec<_> = setup.iter().flat_map(|call| call.signature.results()).copied().collect();
        let first_module = cells.iter().find(|cell| cell.variant == self.builds.files.modules[0].label);
        if let Some(cell) = first_module.filter(|_| !types.is_empty()) {
            // A set-up that fails is reported by the tests.
            let printed = Fault::catch(output_of_setup(&cell.launches[0], limits))?.unwrap_or_default();
            let mut results = results_in_words(&printed, &types).into_iter();
            for (given, bound) in self.calls.setup.iter().zip(setup) {
                say(
                    &given.call,
                    &results.by_ref().take(bound.signature.results().len()).collect::<Vec<_>>().join(", "),
                );
            }
        }
        for (place, call) in self.calls.tests.iter().enumerate() {
            say(call, &String::from_utf8_lossy(sampler.expected_output(place).unwrap_or_default()));
        }
        Ok(())
    }

    /// All but the modules and the tests that decides what the calls do.
    fn identity(&self) -> Vec<String> {
        let Calls { setup, alloc, free, .. } = self.calls;
        let setup =
            setup.iter().map(|it| it.variable.iter().chain([&it.call.text]).cloned().collect::<Vec<_>>().join("="));
        let free =
            free.iter().map(|it| if let Free::Export(call) = it { call.text.clone() } else { "callee".to_owned() });
        let files = self.bound[0].inputs.iter().map(|input| input.file.digest.clone());
        setup.chain(alloc.iter().map(|it| it.text.clone())).chain(free).chain(files).collect()
    }
}

/// The files that a module reads from standard input. It holds those itself of which each call gets a new copy.
fn files_with_one_copy(bound: &BoundCalls) -> Vec<Snapshot> {
    let has_one_copy = |input: &&Input| matches!(input.copies, Copies::One);
    bound.inputs.iter().filter(has_one_copy).map(|input| input.file.clone()).collect()
}

impl ModuleWorkload for Exports<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn native(&self) -> Result<Vec<Module>> {
        self.builds.native.iter().map(|library| self.builder.library_guest(library, &self.bound[0])).collect()
    }

    /// A module that puts a file back must hold it, which makes it slower to compile. So that is only done if need be.
    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build> {
        let (place, variant) = self.builds.find(variant.name)?;
        let (calls, tests) = (&self.bound[place], self.tests(&self.bound[place]));
        let counting_copy = |puts_back| {
            let copy = self.builds.counting_copy(variant, Entry::Driver { calls, puts_back }, Purpose::Counting)?;
            anyhow::Ok(CountingCopy { inputs: files_with_one_copy(calls), ..copy })
        };
        let mut copy = counting_copy(false)?;
        let keeps_copies =
            calls.tests.iter().flat_map(BoundCall::inputs).any(|it| matches!(calls.inputs[it].copies, Copies::One));
        let puts_back = keeps_copies && counter.changes_input(&copy, &tests)?;
        if puts_back {
            copy = counting_copy(true)?;
        }
        let module = self.builds.timed_copy(variant, Entry::Driver { calls, puts_back })?;
        Ok(Build { modules: vec![module], counts: counter.tests(&copy, &tests).context(CannotMeasure)? })
    }

    fn shipped(&self, variant: CellVariant, _modules: &[Module]) -> Result<Vec<Module>> {
        self.builds.shipped(variant)
    }
}

impl Workload for Exports<'_> {
    fn builder(&self) -> Option<&Builder<'_>> {
        self.builds.native.as_ref().map(|_| &self.builder)
    }

    fn provide(&self, variant: &str, _program: usize, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
        launch.inputs = match self.builds.find(variant) {
            Ok((place, _)) if !launch.is_native => files_with_one_copy(&self.bound[place]),
            _ => self.bound[0].inputs.iter().map(|input| input.file.clone()).collect(),
        };
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let sampler = LockstepSampler::new(self.tests(&self.bound[0]), cells, batch, limits).context(CannotMeasure)?;
        self.show_results(&sampler, cells, limits).context(CannotMeasure)?;
        let suite = self.builds.describe(self.identity(), self.calls.tests.len());
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings: self.builds.warnings(cells) })
    }
}
