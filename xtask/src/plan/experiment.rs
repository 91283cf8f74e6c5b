//! The kind of experiment: what the runtimes are given to run, and how its samples are taken.

use anyhow::{Result, ensure};
use glob::Pattern;
use wasmgauge_harness::run::Method;

use super::calls::Calls;
use super::cargo::PlannedCrate;
use super::javascript::PlannedBenchmark;
use super::own::{Invocation, OwnFiles};
use super::settings::{MethodChoice, OwnModule, Sampling, Select, Settings};
use super::suite::{PlannedSuite, patterns};
use super::versions::{Skipped, Version};
use crate::catalog::{Catalog, Preset};

/// As many as the study ran.
const STUDY_ITERATIONS: u32 = 3;

/// The kind is decided here and nowhere else.
pub enum Experiment<'a> {
    /// One or more versions of a suite with our driver linked in, as live guests in lockstep.
    Suite(Vec<PlannedSuite<'a>>),
    /// A suite's own benchmark mode: a process a sample, which prints its time.
    BenchmarkMode { suite: PlannedSuite<'a>, iterations: u32 },
    /// A user's module that speaks the protocol itself, as live guests in lockstep.
    OwnGuest { files: OwnFiles, tests: Vec<Pattern> },
    /// The exports of a user's module, with a driver injected, as live guests in lockstep.
    Exports { files: OwnFiles, calls: Calls },
    /// A user's WASI command: a process a sample, timed from outside.
    Command { files: OwnFiles, invocation: Invocation },
    /// The variants of a JavaScript benchmark, as live guests in lockstep.
    JavaScript(Box<PlannedBenchmark<'a>>),
    /// One or more versions of a crate's criterion benches, as live guests in lockstep.
    Cargo(Box<PlannedCrate<'a>>),
}

impl<'a> Experiment<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        preset: &Preset,
        Settings { select, sampling, own }: &Settings,
        versions: &[Version],
        skipped: &mut Skipped,
    ) -> Result<Self> {
        ensure!(
            sampling.method == Some(MethodChoice::Upstream) || sampling.iterations.is_none(),
            "--iterations needs --method upstream; lockstep chooses its own"
        );
        if let Some(file) = &own.js {
            return Ok(Self::JavaScript(Box::new(PlannedBenchmark::new(
                catalog, preset, file, select, sampling, own,
            )?)));
        }
        if !own.project.cargo.is_empty() {
            return Ok(Self::Cargo(Box::new(PlannedCrate::new(catalog, versions.to_vec(), select, own)?)));
        }
        ensure!(own.project == Default::default(), "--bench, --package, --features and --target need --cargo");
        if !own.wasm.is_empty() {
            return Self::of_own_modules(select, sampling, own);
        }
        let mut versions = PlannedSuite::versions(catalog, preset, select, versions, skipped)?;
        if sampling.method != Some(MethodChoice::Upstream) {
            return Ok(Self::Suite(versions));
        }
        let suite = versions.remove(0);
        ensure!(
            versions.is_empty() && suite.variants.iter().all(|variant| variant.changes.name.is_empty()),
            "--method upstream takes one suite, and only the shipped variants"
        );
        let keys = &suite.definition.keys;
        ensure!(keys.upstream.is_some(), "the suite {} has no benchmark mode for --method upstream", keys.name);
        Ok(Self::BenchmarkMode { suite, iterations: sampling.iterations.unwrap_or(STUDY_ITERATIONS) })
    }

    fn of_own_modules(select: &Select, sampling: &Sampling, own: &OwnModule) -> Result<Self> {
        ensure!(sampling.method != Some(MethodChoice::Upstream), "--method upstream is for a suite, not for --wasm");
        if !own.invoke.is_empty() {
            ensure!(select.test.is_empty(), "each --invoke is a test, so --test does not apply");
            Ok(Self::Exports { files: OwnFiles::new(own)?, calls: Calls::new(own)? })
        } else if sampling.method == Some(MethodChoice::Lockstep) {
            let is_reported = own.reported_time.is_some() || own.reported_rate.is_some();
            ensure!(
                own.dir.is_empty() && own.stdin.is_none() && own.args.is_empty() && !own.no_verify && !is_reported,
                "a guest in lockstep takes no --dir, --stdin, --no-verify or arguments, and reports its times itself"
            );
            Ok(Self::OwnGuest { files: OwnFiles::new(own)?, tests: patterns(&select.test)? })
        } else {
            ensure!(
                select.test.is_empty() && sampling.batch_ms.is_none(),
                "--wasm times whole processes, so --test and --batch-ms do not apply"
            );
            Ok(Self::Command { files: OwnFiles::new(own)?, invocation: Invocation::new(own)? })
        }
    }

    /// The two variants that the user means to compare, if two modules or two versions of a suite are given.
    pub fn rivals(&self) -> Vec<String> {
        let names: Vec<String> = match self {
            Self::Suite(versions) => versions.iter().map(|version| version.variants[0].name.clone()).collect(),
            Self::Cargo(it) => it.versions.iter().map(|version| version.variant(&it.builds[0].name).0).collect(),
            Self::BenchmarkMode { .. } | Self::JavaScript(_) => Vec::new(),
            Self::OwnGuest { files, .. } | Self::Exports { files, .. } | Self::Command { files, .. } => {
                files.modules.iter().map(|module| module.label.clone()).collect()
            }
        };
        if names.len() > 1 { names } else { Vec::new() }
    }

    /// How a run names this kind, and the iterations of a benchmark mode.
    pub(super) fn method(&self) -> (Method, Option<u32>) {
        match self {
            Self::Suite(_) | Self::OwnGuest { .. } | Self::Exports { .. } | Self::JavaScript(_) | Self::Cargo(_) => {
                (Method::Lockstep, None)
            }
            Self::BenchmarkMode { iterations, .. } => (Method::Upstream, Some(*iterations)),
            Self::Command { .. } => (Method::Process, None),
        }
    }
}
