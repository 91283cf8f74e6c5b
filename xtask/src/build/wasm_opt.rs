//! Runs Binaryen's wasm-opt for the settings that name it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::module::Module;
use crate::pipeline::Resources;
use crate::support::fault::CannotMeasure;
use crate::support::{client, digest, progress};

const FILE: &str = "module.wasm";

/// The user's own, which is the one that they would ship with, or else the pinned one.
pub fn program(Resources { catalog, fetcher, .. }: Resources) -> Result<PathBuf> {
    let pinned = || Ok(fetcher.pinned("binaryen", &catalog.tools["binaryen"], "").context(CannotMeasure)?.path);
    which::which("wasm-opt").or_else(|_| pinned())
}

/// `module` after wasm-opt at `level`. The names of its functions stay, if it has any and `keeps_names`.
pub fn apply(resources: Resources, module: &Module, level: &str, keeps_names: bool) -> Result<Module> {
    let (program, cache) = (program(resources)?, resources.cache);
    let mut arguments = resources.catalog.tuning.wasm_opt_arguments(level, &module.features);
    arguments.extend(keeps_names.then(|| "--debuginfo".to_owned()));
    let key = [module.digest.clone(), arguments.join(" "), digest::of_file(&program)?];
    let entry = cache.slot("builds", "wasm-opt", &key.each_ref().map(String::as_str)).get_or_fill(|dir| {
        let (_step, text) =
            (progress::step(&format!("running wasm-opt {level}")), |it: &Path| it.display().to_string());
        let files = vec![text(&module.path), "-o".to_owned(), text(&dir.join(FILE))];
        client::build_step(&[vec![text(&program)], arguments, files].concat(), dir, std::env::vars_os(), cache)
    })?;
    Module::open(&entry.dir.join(FILE))
}

/// The command among a suite's `after`. There, a module still has the section that tells wasm-opt its features.
pub fn command_of_suite(program: &str, level: &str) -> Vec<String> {
    [program, level, "{module}", "-o", "{module}"].map(String::from).into()
}
