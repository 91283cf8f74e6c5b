//! Builds a suite's own benchmark mode, one program a test, as the study did.

use anyhow::{Context, Result};
use wasmgauge_harness::run::Test;

use super::sources::SuiteSources;
use super::zig::Zig;
use super::{Build, Builder, Target};
use crate::catalog::suite::SuiteVariant;
use crate::module::Module;
use crate::support::template::Values;

impl Builder<'_> {
    /// The program or module of each of `tests`.
    pub fn upstream(
        &self,
        sources: &SuiteSources,
        target: Target,
        iterations: u32,
        tests: &[Test],
    ) -> Result<Vec<Module>> {
        let upstream = sources.suite.keys.upstream.as_ref().context("the suite has no benchmark mode")?;
        let mut options = Values::default().text("iterations", &iterations.to_string()).fill_words(&upstream.zig_build);
        if let Some(mib) = target.and(self.max_memory_mib) {
            let option = upstream.max_memory.as_ref().context("this suite's benchmark mode cannot cap memory")?;
            options.push(Values::default().text("bytes", &(mib << 20).to_string()).fill(option));
        }
        let build = Build { builder: self, sources, target, changes: &SuiteVariant::default() };
        let key = build.key(&[std::slice::from_ref(&sources.digest), &options].concat())?;
        let slot = self.cache.slot_if(sources.is_pinned, "builds", &build.label(), &[&key])?;
        let entry = slot.get_or_fill(|dir| build.announced(dir, || Zig::new(build)?.build(&options, dir)))?;
        let extension = if target.is_some() { ".wasm" } else { "" };
        let file = |test: &Test| Values::default().text("test", &test.name).fill(&upstream.program) + extension;
        tests.iter().map(|test| build.open(&entry.dir.join(file(test)))).collect()
    }
}
