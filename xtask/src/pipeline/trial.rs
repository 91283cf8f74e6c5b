//! Decides whether a release can be measured on a variant, and if not, whether it is `unsupported`,
//! `failed` or `suspect`.

use anyhow::Result;
use wasmgauge_harness::run::{Problem, Status};

use super::Supplies;
use super::cells::problem;
use crate::build::module::Module;
use crate::build::sources::{SuiteSources, TestFile};
use crate::build::{Builder, Target};
use crate::catalog::Variant;
use crate::catalog::suite::Suite;
use crate::measure::screen::{Verdict, Yardstick};
use crate::measure::{Clocks, Limits};
use crate::precompile::{Compiled, Launch, Recipe};
use crate::support::{parallel, progress};

const PROBE: &str = "wasm-modules/probe";

pub struct Trial<'a> {
    builder: &'a Builder<'a>,
    probe: SuiteSources,
    universal: &'a Variant,
    yardstick: Yardstick,
    limits: Limits<'a>,
}

/// A probe that worked.
pub struct Tried {
    pub launch: Launch,
    pub clocks: Clocks,
}

impl<'a> Trial<'a> {
    /// Builds the probes for `targets`, and times native's.
    pub fn new(
        supplies: Supplies<'a>,
        builder: &'a Builder<'a>,
        targets: &[Target],
        limits: Limits<'a>,
    ) -> Result<Self> {
        let probe = SuiteSources::gather(&Suite::embedded(PROBE)?, None, supplies.fetcher, supplies.cache)?;
        parallel::map(targets, |&target| builder.build(&probe, target))?;
        let yardstick = Yardstick::measure(&Launch::native(&builder.build(&probe, None)?.path), limits)?;
        Ok(Self { builder, probe, universal: supplies.catalog.universal_variant()?, yardstick, limits })
    }

    /// A native program that ends at once when it has no input.
    pub fn native_idle(&self) -> Result<Launch> {
        Ok(Launch::native(&self.builder.build(&self.probe, None)?.path))
    }

    /// A release that rejects a variant's probe lacks a feature only if it runs the universal one.
    pub fn probe(&self, recipe: &Recipe, variant: &Variant) -> Result<Result<Tried, Problem>> {
        let module = self.builder.build(&self.probe, Some(variant))?;
        if let Some(reason) = recipe.unsupported(&module.features) {
            return Ok(Err(problem(Status::Unsupported, &reason)));
        }
        let (launch, verdict) = self.try_probe(recipe, &module)?;
        if let (Verdict::Rejected(words), false) = (&verdict, variant.universal) {
            let plainest = self.builder.build(&self.probe, Some(self.universal))?;
            if matches!(self.try_probe(recipe, &plainest)?.1, Verdict::Sound(_) | Verdict::Suspect(_)) {
                return Ok(Err(problem(Status::Unsupported, words)));
            }
        }
        Ok(judge(recipe, verdict).map(|clocks| Tried { launch, clocks }))
    }

    fn try_probe(&self, recipe: &Recipe, module: &Module) -> Result<(Launch, Verdict)> {
        match recipe.compile(module, "") {
            Ok(Compiled { launch, .. }) => {
                self.screen(recipe, &launch, &self.probe.tests).map(|verdict| (launch, verdict))
            }
            Err(error) => Ok((Launch::default(), Verdict::Rejected(format!("{error:#}")))),
        }
    }

    fn screen(&self, recipe: &Recipe, launch: &Launch, probes: &[TestFile]) -> Result<Verdict> {
        self.yardstick.screen(launch, probes, recipe.entrant.mode.interpreter, self.limits)
    }

    /// Compiles the modules to be measured. Those with our driver are screened too:
    /// a runtime can compile a probe and still give up on something larger.
    pub fn compile(
        &self,
        recipe: &Recipe,
        modules: &[Module],
        variant: &str,
        driven: bool,
    ) -> Result<Result<Vec<Compiled>, Problem>> {
        let several =
            (modules.len() > 1).then(|| progress::step(&format!("precompiling {variant} with {}", recipe.name())));
        let compiled =
            match parallel::map(modules, |module| recipe.compile(module, if several.is_some() { "" } else { variant }))
            {
                Ok(compiled) => compiled,
                Err(error) => return Ok(Err(problem(Status::Failed, &format!("{}: {error:#}", recipe.name())))),
            };
        let verdict =
            if driven { self.screen(recipe, &compiled[0].launch, &[])? } else { Verdict::Sound(Clocks::default()) };
        Ok(judge(recipe, verdict).map(|_| compiled))
    }
}

/// The guest's clocks, if it is fit to be measured.
fn judge(recipe: &Recipe, verdict: Verdict) -> Result<Clocks, Problem> {
    match verdict {
        Verdict::Sound(clocks) => Ok(clocks),
        Verdict::Rejected(why) | Verdict::Failed(why) => {
            Err(problem(Status::Failed, &format!("{}: {why}", recipe.name())))
        }
        Verdict::Suspect(slowdown) => {
            let general = "check its flags, or choose a mode that is marked as an interpreter";
            let hint = recipe.entrant.runtime.suspect_hint.as_deref().unwrap_or(general);
            let reason = format!(
                "simple loops run {slowdown:.0} times slower than native, so it is probably interpreting: {hint}"
            );
            Err(problem(Status::Suspect, &reason))
        }
    }
}
