//! Decides whether a release can be measured on a variant, and if not, whether it is `unsupported`,
//! `failed` or `suspect`. A small module that uses each feature of the variant shows that within seconds.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::Ratio;
use wasmgauge_harness::run::{Problem, Status};

use super::cells::problem;
use super::feature_trial;
use super::workload::CellVariant;
use crate::catalog::runtime::ModuleTraits;
use crate::catalog::{Catalog, Variant};
use crate::measure::cell::Limits;
use crate::measure::screen::{self, Calibration, ScreenedTests, Screening};
use crate::module::{Module, ValidModule};
use crate::plan::calls::{Call, Calls};
use crate::precompile::{CompiledModule, Launch, ReadyRelease};
use crate::rewrite::calls::BoundCalls;
use crate::rewrite::outline::Outline;
use crate::rewrite::{Addition, Entry, Purpose};
use crate::support::cache::Cache;
use crate::support::fault::Fault;
use crate::support::{assets, parallel, progress};

/// The exports of `wasm-modules/trial/loops.wat`.
const LOOPS: [&str; 3] = ["mix", "count", "scan"];

pub struct Trial<'a> {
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
    /// Times the calibration loops natively.
    pub fn new(catalog: &'a Catalog, limits: Limits<'a>) -> Result<Self> {
        let native = Launch::native(&assets::prebuilt(limits.cache)?.dir.join("calibration"));
        let native_calibration = Calibration::of_native(&native, limits)?;
        Ok(Self { universal: catalog.universal_variant()?, native, native_calibration, limits })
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
        let _step = progress::step(&format!("checking {}", release.name()));
        let mut tried = Vec::new();
        for variant in variants {
            let module = module_of(variant.built_as, self.limits.cache)?;
            tried.push(match release.unsupported(ModuleTraits::with(&[&module.features, variant.features].concat())) {
                Some(reason) => Err(reason),
                None => Ok(self.try_module(release, variant.built_as, &module)?),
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

    fn runs_universal(&self, release: &ReadyRelease) -> Result<bool> {
        Ok(self.try_module(release, self.universal, &module_of(self.universal, self.limits.cache)?)?.1.has_run())
    }

    fn try_module(&self, release: &ReadyRelease, variant: &Variant, module: &Module) -> Result<(Launch, Screening)> {
        let launch = match Fault::catch(release.compile(module, ""))? {
            Ok(CompiledModule { launch, .. }) => launch,
            Err(fault) => return Ok((Launch::default(), Screening::Rejected(fault.message))),
        };
        // The injected driver knows a test by its number.
        let mut words = (1..).map(|number: usize| number.to_string());
        let loops = LOOPS.map(|_| words.next().unwrap_or_default());
        let tests = ScreenedTests { loops, checks: variant.trial.iter().cloned().zip(words).collect() };
        self.screen(release, &launch, &tests).map(|screening| (launch, screening))
    }

    fn screen(&self, release: &ReadyRelease, launch: &Launch, tests: &ScreenedTests) -> Result<Screening> {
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
        if have_driver
            && let Err(problem) =
                judge(release, self.screen(release, &compiled[0].launch, &ScreenedTests::of_c_driver())?)
        {
            return Ok(Err(problem));
        }
        Ok(Ok(compiled))
    }
}

/// A guest with the calibration loops as its first tests, and then a test for each feature of `variant`.
fn module_of(variant: &Variant, cache: &Cache) -> Result<Module> {
    let features = variant.trial.iter().map(String::as_str);
    let read = |name| assets::text(&format!("wasm-modules/trial/{name}.wat")).context("a trial is not embedded");
    let fields = ["loops"].into_iter().chain(features.clone()).map(read).collect::<Result<String>>()?;
    let library = ValidModule::new(format!("(module {fields})").into())?;
    let outline = Outline::read(&library.bytes)?;
    let calls = Calls { tests: LOOPS.into_iter().chain(features).map(Call::bare).collect(), ..Calls::default() };
    let calls = &BoundCalls::new(&outline, &calls, &BTreeMap::new())?;
    let driver = Addition::new(&outline, Entry::Driver { calls, puts_back: false }, &BTreeMap::new(), Purpose::Timing)?;
    driver.apply(&library.as_file(None, cache)?, cache)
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
