//! Reads `--cargo`, and the flags that go with it.

use std::path::Path;

use anyhow::{Result, ensure};
use glob::Pattern;
use wasmgauge_harness::words::distinct;

use super::settings::{CargoProject, OwnModule, Select};
use super::suite::patterns;
use super::versions::Version;
use crate::catalog::tuning::{Setting, Subject};
use crate::catalog::{Catalog, Variant};

/// The variant that is built with the crate's own settings and no others.
pub const AS_IT_IS: &str = "baseline";
pub const TARGETS: [&str; 2] = ["wasm32-wasip1", "wasm32-unknown-unknown"];

/// A crate or a workspace, and what is selected of it. Its benches are known only once it is built.
pub struct PlannedCrate<'a> {
    pub versions: Vec<Version>,
    /// Each version has a variant for each of these.
    pub builds: Vec<CrateBuild<'a>>,
    pub tests: Vec<Pattern>,
    pub choices: CargoProject,
    pub stub_imports: bool,
    /// Whether it is built with source lines, for `explain`. They would add to a cold start.
    pub has_lines: bool,
}

/// One way of building a crate for WebAssembly.
pub struct CrateBuild<'a> {
    pub name: String,
    pub base: &'a Variant,
    pub settings: Vec<&'a Setting>,
}

impl<'a> PlannedCrate<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        mut versions: Vec<Version>,
        select: &Select,
        own: &OwnModule,
    ) -> Result<Self> {
        let (project, stub_imports, no_verify) = (own.project.clone(), own.stub_imports, own.no_verify);
        ensure!(
            *own == OwnModule { project, stub_imports, no_verify, ..OwnModule::default() },
            "of the flags for your own module, --cargo takes only --stub-imports: the benches make their own inputs and calls"
        );
        for version in versions.iter_mut().filter(|version| version.revision.is_none()) {
            let folder = version
                .place
                .strip_suffix("Cargo.toml")
                .map_or(&*version.place, |it| if it.is_empty() { "." } else { it });
            version.place = super::paths::folder("--cargo", Path::new(folder))?.to_string_lossy().into_owned();
        }
        // A label before a name, as the tables show it, selects the build in every version.
        let names = distinct(select.variant.iter().map(|name| name.rsplit('/').next().unwrap_or(name).trim()));
        let names = if names.is_empty() { vec![AS_IT_IS] } else { names };
        let builds = names.into_iter().map(|name| CrateBuild::named(catalog, name)).collect::<Result<_>>()?;
        Ok(Self {
            versions,
            builds,
            tests: patterns(&select.test)?,
            choices: own.project.clone(),
            stub_imports,
            has_lines: false,
        })
    }
}

impl<'a> CrateBuild<'a> {
    pub fn named(catalog: &'a Catalog, name: &str) -> Result<Self> {
        let (base, settings) = catalog.tuning.split(name, Subject::Crate)?;
        let base = catalog.variant(base.unwrap_or(AS_IT_IS))?;
        Ok(Self { name: if settings.is_empty() { base.name.clone() } else { name.to_owned() }, base, settings })
    }

    /// The lines of its profile that differ from the crate's own.
    pub fn profile(&self) -> Vec<&'a str> {
        self.settings.iter().filter_map(|setting| setting.profile.as_deref()).collect()
    }

    /// The flags that rustc gets after the crate's own.
    pub fn rustflags(&self) -> Vec<String> {
        let mut parts = self.base.cpu.iter().flat_map(|cpu| cpu.split('+'));
        let cpu = parts.next().map(|cpu| format!("-Ctarget-cpu={cpu}"));
        let of_base = parts.map(|feature| format!("+{}", feature.replace('_', "-")));
        let features = of_base.chain(self.settings.iter().filter_map(|setting| setting.target_feature.clone()));
        cpu.into_iter().chain(features.map(|feature| format!("-Ctarget-feature={feature}"))).collect()
    }
}
