//! Reads `--js`, and the flags that go with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use glob::Pattern;

use super::releases::{self, PlannedRelease};
use super::settings::{OwnModule, RuntimeChoice, Sampling, Select};
use super::{paths, suite};
use crate::catalog::{Catalog, Preset};

/// A batch must be long enough to hold its share of garbage collection, or the median of batches would leave that out.
pub const BATCH: Duration = Duration::from_millis(10);

/// A JavaScript benchmark, and what is selected of it. Its variants and tests are known only once an engine has read it.
pub struct PlannedBenchmark<'a> {
    pub file: PathBuf,
    /// All of them, if there is none.
    pub variants: Vec<String>,
    pub tests: Vec<Pattern>,
    pub verify: bool,
    /// The release that reads and bundles the benchmark if only browsers are measured.
    pub spare_reader: Vec<PlannedRelease<'a>>,
}

impl<'a> PlannedBenchmark<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        preset: &Preset,
        file: &Path,
        select: &Select,
        sampling: &Sampling,
        own: &OwnModule,
    ) -> Result<Self> {
        ensure!(
            *own == OwnModule { js: own.js.clone(), no_verify: own.no_verify, ..OwnModule::default() },
            "of the flags for your own module, --js takes only --no-verify: the benchmark itself makes its inputs and calls"
        );
        ensure!(
            sampling.layouts.is_none_or(|layouts| layouts == 1),
            "a package is measured as it ships, so --js takes no --layouts"
        );
        let first = Select { runtime: default_runtimes(preset)?[..1].to_vec(), ..Select::default() };
        Ok(Self {
            file: paths::file("--js", file)?,
            variants: select.variant.clone(),
            tests: suite::patterns(&select.test)?,
            verify: !own.no_verify,
            spare_reader: releases::select(catalog, catalog.preset(None)?, &first)?,
        })
    }
}

pub(super) fn default_runtimes(preset: &Preset) -> Result<Vec<RuntimeChoice>> {
    preset.javascript.iter().map(|name| name.parse()).collect()
}

/// Fails unless each of `releases` can run JavaScript.
pub(super) fn check_engines(catalog: &Catalog, releases: &[PlannedRelease]) -> Result<()> {
    let Some(other) = releases.iter().find(|it| !it.runtime.runs_javascript()) else { return Ok(()) };
    let engines: Vec<&str> = catalog.runtimes.iter().filter(|it| it.runs_javascript()).map(|it| &*it.name).collect();
    bail!("{} runs no JavaScript: with --js, choose among {}", other.runtime.name, engines.join(", "))
}
