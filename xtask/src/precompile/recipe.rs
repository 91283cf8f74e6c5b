//! The commands that take a module from its bytes to a running guest, with nothing from the cache.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Launch, compiler_command};
use crate::build::relink::padding_source;
use crate::support::cache::Cache;
use crate::support::process::CommandLine;

/// A variable that tells the relay of a browser that this is a cold start.
pub const COLD_START: &str = "WASMGAUGE_COLD_START";

#[derive(Clone)]
pub struct Recipe {
    pub(super) compile: Vec<Launch>,
    pub(super) link: Vec<Launch>,
    pub run: Launch,
    /// The time limit of one step.
    pub timeout: Duration,
}

impl Recipe {
    /// That of a guest which needs no compiler.
    pub fn only_running(run: Launch, timeout: Duration) -> Self {
        Self { compile: Vec::new(), link: Vec::new(), run, timeout }
    }

    /// The steps that compile the module into the empty `folder`, if the runtime has any, and the command that runs it then.
    pub fn in_folder(&self, folder: &Path, cache: &Cache) -> Result<(Vec<CommandLine>, Launch)> {
        let [scratch, compiled, linked] = ["scratch", "compiled", "linked"].map(|name| folder.join(name));
        [&scratch, &compiled, &linked].into_iter().try_for_each(std::fs::create_dir)?;
        let padding = folder.join("padding.c");
        std::fs::write(&padding, padding_source(0))?;

        let compile = self.compile.iter().map(|step| step.with_path("out", &compiled));
        let link = (self.link.iter())
            .map(|step| step.with_path("compiled", &compiled).with_path("padding", &padding).with_path("out", &linked));
        let steps = compile.chain(link).map(|step| compiler_command(&step, &scratch, cache)).collect::<Result<_>>()?;
        let mut run = self.run.with_path("out", if self.link.is_empty() { &compiled } else { &linked });
        run.env.insert(COLD_START.to_owned(), "1".to_owned());
        Ok((steps, run))
    }
}
