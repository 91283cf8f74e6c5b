//! A user's WASI command, and what it is run with.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{Components, OwnBuilds, OwnVariant, require_start};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting::{BuildCounts, TestCount};
use crate::measure::samplers::command::{CommandSampler, Program, Surroundings};
use crate::module::Module;
use crate::pipeline::counter::Counter;
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::plan::own::{Invocation, OwnFiles};
use crate::precompile::Launch;
use crate::rewrite::outline::WASI;
use crate::rewrite::{self, Entry, MARKERS, Purpose};
use crate::support::fault::{CannotMeasure, Fault};

pub struct Command<'a> {
    builds: OwnBuilds<'a>,
    program: Program<'a>,
}

impl<'a> Command<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, invocation: &'a Invocation) -> Result<Self> {
        let mut environment = files.environment.clone();
        // Without it, Go takes the first folder that it is shown for the working one.
        if !invocation.dirs.is_empty() {
            environment.entry("PWD".to_owned()).or_insert_with(|| "/".to_owned());
        }
        let (mut markers, mut reads_clock) = (None, false);
        let builds = OwnBuilds::new(resources, files, environment, Components::Run, |module| {
            require_start(module)?;
            let has_markers = rewrite::has_markers(module);
            ensure!(
                *markers.get_or_insert(has_markers) == has_markers,
                "only some of the modules import the markers {}, so their times would not compare",
                MARKERS.join(" and ")
            );
            reads_clock |= module.imports_function(&format!("{WASI}.clock_time_get"));
            rewrite::stubs(module, Entry::Timed, files.stub_imports)
        })?;
        let has_markers = markers == Some(true);
        ensure!(
            !(has_markers && builds.has_component()),
            "a component has no markers, so its time would not compare with that of a module which has"
        );
        // Nearly every component imports the clocks.
        reads_clock |= builds.has_component();
        // Linking finds the last mistakes in a module, and should do so before anything large is fetched.
        builds.variants.iter().try_for_each(|variant| builds.timed_copy(variant, Entry::Timed).map(drop))?;
        let surroundings = Surroundings::new(invocation, resources.cache)?;
        let inputs = builds.digest_of_inputs(surroundings.identity.clone());
        let program =
            Program { name: builds.name(), surroundings, inputs, verify: files.verify, has_markers, reads_clock };
        Ok(Self { builds, program })
    }

    /// Counts one process, and a second with a faster clock if the first read the clock often.
    fn count(&self, variant: &OwnVariant, counter: &Counter) -> Result<Result<TestCount, Fault>> {
        let count =
            |purpose| counter.command(&self.builds.counting_copy(variant, Entry::Timed, purpose)?, &self.program);
        let plain = match count(Purpose::Counting)? {
            Ok(plain) => plain,
            Err(fault) => return Ok(Err(fault)),
        };
        let with_fast_clock = plain.may_stop_by_clock().then(|| count(Purpose::CountingWithFastClock)).transpose()?;
        Ok(Ok(plain.to_count(with_fast_clock.and_then(Result::ok).as_ref(), &self.program)))
    }
}

impl ModuleWorkload for Command<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn native(&self) -> Result<Vec<Module>> {
        Ok(self.builds.native())
    }

    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build> {
        let (_, variant) = self.builds.find(variant.name)?;
        let count =
            (!variant.is_component()).then(|| self.count(variant, counter)).transpose().context(CannotMeasure)?;
        let counts = BuildCounts(count.map(|count| (self.program.name.clone(), count)).into_iter().collect());
        Ok(Build { modules: vec![self.builds.timed_copy(variant, Entry::Timed)?], counts })
    }

    fn shipped(&self, variant: CellVariant, _modules: &[Module]) -> Result<Vec<Module>> {
        self.builds.shipped(variant)
    }
}

impl Workload for Command<'_> {
    fn can_be_padded(&self) -> bool {
        !self.builds.has_component()
    }

    fn provide(&self, _variant: &str, _program: usize, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], _batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let Self { builds, program } = self;
        let sampler = CommandSampler::new(program, cells, limits).context(CannotMeasure)?;
        let Surroundings { identity, invocation, .. } = &program.surroundings;
        let pattern = invocation.reported.iter().map(|it| format!("\0reported {}", it.pattern));
        let suite = builds.describe(identity.iter().cloned().chain(pattern).collect(), 1);
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings: builds.warnings(cells) })
    }
}
