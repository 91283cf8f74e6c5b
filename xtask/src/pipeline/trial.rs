//! Decides whether a release can be measured on a variant, and if not, whether it is `unsupported`,
//! `failed` or `suspect`. A small module that uses each feature of the variant shows that within seconds.

use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::Ratio;
use wasmgauge_harness::run::{Problem, Status};

use super::cells::problem;
use super::feature_trial;
use super::resources::Resources;
use super::workload::CellVariant;
use crate::build::sources::{SuiteSources, TestFile};
use crate::build::{Builder, Target};
use crate::catalog::Variant;
use crate::catalog::runtime::ModuleTraits;
use crate::catalog::suite::SuiteDefinition;
use crate::measure::cell::Limits;
use crate::measure::screen::{self, Calibration, Screening};
use crate::module::Module;
use crate::precompile::{CompiledModule, Launch, ReadyRelease};
use crate::support::fault::Fault;
use crate::support::{parallel, progress};

const TRIAL_SUITE: &str = "wasm-modules/trial";

pub struct Trial<'a> {
    builder: &'a Builder<'a>,
    sources: SuiteSources,
    universal: &'a Variant,
    native: Launch,
    native_calibration: Calibration,
    limits: Limits<'a>,
}

/// What a trial has shown of a release that works.
pub struct PassedTrial {
    /// Runs the trial's module, which ends at once when it has no input.
    pub launch: Launch,
    pub clock_step: Duration,
}

impl<'a> Trial<'a> {
    /// Builds the trial's module for `targets`, and times the native one.
    pub fn new(
        resources: Resources<'a>,
        builder: &'a Builder<'a>,
        targets: &[Target],
        limits: Limits<'a>,
    ) -> Result<Self> {
        let Resources { catalog, cache, fetcher } = resources;
        let sources = SuiteSources::gather(&SuiteDefinition::embedded(TRIAL_SUITE)?, None, fetcher, cache)?;
        parallel::map(targets, |&target| builder.build(&sources, target))?;
        let native = Launch::native(&builder.build(&sources, None)?.path);
        let native_calibration = Calibration::of_native(&native, limits)?;
        Ok(Self { builder, sources, universal: catalog.universal_variant()?, native, native_calibration, limits })
    }

    /// A native program that ends at once when it has no input.
    pub fn empty_native(&self) -> &Launch {
        &self.native
    }

    /// Tries a release on each of `variants`. One whose module it rejects has a feature that it lacks only if the release
    /// runs something else: another of them, or else the universal variant.
    pub fn try_variants(
        &self,
        release: &ReadyRelease,
        variants: &[CellVariant],
    ) -> Result<Vec<Result<PassedTrial, Problem>>> {
        let mut tried = Vec::new();
        for variant in variants {
            let module = self.builder.build(&self.sources, Some(variant.built_as))?;
            tried.push(match release.unsupported(ModuleTraits::with(&[&module.features, variant.features].concat())) {
                Some(reason) => Err(reason),
                None => Ok(self.try_module(release, &module)?),
            });
        }
        let screenings = || tried.iter().flatten().map(|(_, screening)| screening);
        let rejects_any = screenings().any(|screening| matches!(screening, Screening::Rejected(_)));
        let runs_something = screenings().any(Screening::has_run) || (rejects_any && self.runs_universal(release)?);

        let outcome = |(variant, tried): (&CellVariant, Result<(Launch, Screening), String>)| {
            let passed = match tried {
                Err(reason) => Err(problem(Status::Unsupported, &reason)),
                Ok((_, Screening::Rejected(words))) if runs_something && !variant.built_as.universal => {
                    Err(problem(Status::Unsupported, &format!("{}{words}", feature_trial::suspects(variant))))
                }
                Ok((launch, screening)) => {
                    judge(release, screening).map(|clock_step| PassedTrial { launch, clock_step })
                }
            };
            let lacking = passed.is_ok().then(|| feature_trial::lacking(release, variant.features, self.limits));
            Ok(lacking.transpose()?.flatten().map_or(passed, |reason| Err(problem(Status::Unsupported, &reason))))
        };
        variants.iter().zip(tried).map(outcome).collect()
    }

    /// Only asked when nothing else ran, since Zig takes half a minute to build the C library for one more variant.
    fn runs_universal(&self, release: &ReadyRelease) -> Result<bool> {
        let module = self.builder.build(&self.sources, Some(self.universal))?;
        Ok(self.try_module(release, &module)?.1.has_run())
    }

    fn try_module(&self, release: &ReadyRelease, module: &Module) -> Result<(Launch, Screening)> {
        match Fault::catch(release.compile(module, ""))? {
            Ok(CompiledModule { launch, .. }) => {
                self.screen(release, &launch, &self.sources.tests).map(|screening| (launch, screening))
            }
            Err(fault) => Ok((Launch::default(), Screening::Rejected(fault.message))),
        }
    }

    fn screen(&self, release: &ReadyRelease, launch: &Launch, tests: &[TestFile]) -> Result<Screening> {
        screen::screen(launch, tests, self.native_calibration, release.installed.planned.mode.interpreter, self.limits)
    }

    /// Compiles the modules to be measured. Those with our driver are screened too:
    /// a runtime can compile a small module and still give up on a larger one.
    pub fn compile(
        &self,
        release: &ReadyRelease,
        modules: &[Module],
        variant: &str,
        have_driver: bool,
    ) -> Result<Result<Vec<CompiledModule>, Problem>> {
        let one_step_for_all =
            (modules.len() > 1).then(|| progress::step(&format!("precompiling {variant} with {}", release.name())));
        let label = if one_step_for_all.is_some() { "" } else { variant };
        let compiled = match Fault::catch(parallel::map(modules, |module| release.compile(module, label)))? {
            Ok(compiled) => compiled,
            Err(fault) => return Ok(Err(problem(Status::Failed, &format!("{}: {fault}", release.name())))),
        };
        if have_driver && let Err(problem) = judge(release, self.screen(release, &compiled[0].launch, &[])?) {
            return Ok(Err(problem));
        }
        Ok(Ok(compiled))
    }
}

/// The step of the guest's clock, if the guest is fit to be measured.
fn judge(release: &ReadyRelease, screening: Screening) -> Result<Duration, Problem> {
    match screening {
        Screening::Passed { clock_step } => Ok(clock_step),
        Screening::Rejected(why) | Screening::Failed(why) => {
            Err(problem(Status::Failed, &format!("{}: {why}", release.name())))
        }
        Screening::Suspect(Ratio(slowdown)) => {
            let general = "check its flags, or choose a mode that is marked as an interpreter";
            let hint = release.installed.planned.runtime.suspect_hint.as_deref().unwrap_or(general);
            let reason = format!(
                "simple loops run {slowdown:.0} times slower than native, so it is probably interpreting: {hint}"
            );
            Err(problem(Status::Suspect, &reason))
        }
    }
}
