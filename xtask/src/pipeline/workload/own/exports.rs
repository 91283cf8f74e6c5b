//! The exports of a user's module, called by an injected driver, and the same functions of a native library.

use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::Test;
use wasmparser::ValType;

use super::{Components, OwnBuilds};
use crate::build::Builder;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::samplers::lockstep::{LockstepSampler, SelectedTest};
use crate::module::Module;
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{CellVariant, ReadySampler, Workload};
use crate::plan::calls::{Call, Calls};
use crate::plan::own::OwnFiles;
use crate::precompile::Launch;
use crate::rewrite::calls::BoundCalls;
use crate::rewrite::{self, Addition, Entry};
use crate::support::fault::CannotMeasure;
use crate::support::{digest, progress};

pub struct Exports<'a> {
    builds: OwnBuilds<'a>,
    calls: &'a Calls,
    /// To the first module, whose types the native library is taken to have.
    bound: BoundCalls,
}

impl<'a> Exports<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, calls: &'a Calls) -> Result<Self> {
        let mut first = None;
        let builds = OwnBuilds::new(resources, files, Components::Refuse, |module| {
            let bound = BoundCalls::new(module, calls)?;
            let stubs = rewrite::stubs(module, Entry::Driver(&bound), files.stub_imports)?;
            let addition = Addition::new(module, Entry::Driver(&bound), &files.environment)?;
            first.get_or_insert(bound);
            Ok((addition, stubs))
        })?;
        Ok(Self { builds, calls, bound: first.context("there is no module")? })
    }

    /// The driver knows a test by its number.
    fn tests(&self) -> Vec<SelectedTest> {
        let test = |(call, number): (&Call, usize)| SelectedTest {
            test: Test { name: call.text.clone(), ..Test::default() },
            word: number.to_string(),
            is_one_call: true,
            is_unchecked: !self.builds.files.verify,
            ..SelectedTest::default()
        };
        self.calls.tests.iter().zip(1..).map(test).collect()
    }

    /// Tells the user what each call returns, and finds those that change their input.
    fn read_results(&self, sampler: &LockstepSampler) -> Option<Warning> {
        let mut in_place = Vec::new();
        for (place, (call, bound)) in self.calls.tests.iter().zip(&self.bound.tests).enumerate() {
            let printed = String::from_utf8_lossy(sampler.expected_output(place).unwrap_or_default());
            let (lines, types): (Vec<&str>, _) = (printed.lines().collect(), bound.signature.results());
            let results: Vec<String> = lines.iter().zip(types).map(|(line, ty)| in_words(line, *ty)).collect();
            if !results.is_empty() {
                progress::say(&format!("{} returns {}", call.text, results.join(", ")));
            }
            if lines.len() > types.len() {
                in_place.push(call.text.clone());
            }
        }
        (!in_place.is_empty()).then_some(Warning::ChangesInput { tests: in_place })
    }
}

/// The driver prints a float as the bits of an `f64`.
fn in_words(line: &str, ty: ValType) -> String {
    match (ty, line.parse::<i64>().map(|bits| f64::from_bits(bits as u64))) {
        (ValType::F32, Ok(number)) => format!("{:?}", number as f32),
        (ValType::F64, Ok(number)) => format!("{number:?}"),
        _ => line.to_owned(),
    }
}

impl Workload for Exports<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn modules(&self, builder: &Builder, variant: Option<CellVariant>) -> Result<Vec<Module>> {
        match (variant, &self.builds.native) {
            (None, Some(library)) => Ok(vec![builder.library_guest(library, &self.bound)?]),
            _ => Ok(self.builds.modules(variant)),
        }
    }

    fn size(&self, variant: CellVariant, _modules: &[Module]) -> Result<u64> {
        self.builds.size(variant)
    }

    fn provide(&self, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
        launch.inputs = self.bound.inputs.iter().map(|input| input.path.clone()).collect();
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let sampler = LockstepSampler::new(self.tests(), cells, batch, limits).context(CannotMeasure)?;
        let mut warnings = self.builds.warnings();
        warnings.extend(self.read_results(&sampler));

        let mut inputs: Vec<String> =
            self.calls.setup.iter().chain(&self.calls.alloc).map(|it| it.text.clone()).collect();
        for input in &self.bound.inputs {
            inputs.push(digest::of_file(&input.path)?);
        }
        Ok(ReadySampler {
            sampler: Box::new(sampler),
            suite: self.builds.describe(inputs, self.calls.tests.len()),
            warnings,
        })
    }
}
