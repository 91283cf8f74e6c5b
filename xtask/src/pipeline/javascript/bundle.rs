//! Runs `native/bundler` on a benchmark. A run goes on without it, but then has no sizes and no browsers.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::description::{Jobs, Variant};
use crate::fetch::Tool;
use crate::measure::cell::Limits;
use crate::pipeline::resources::Resources;
use crate::precompile::ReadyRelease;
use crate::support::fault::Fault;
use crate::support::process::RunOptions;

pub struct Esbuild {
    program: Tool,
    library: Tool,
}

/// What the bundler has found and made.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    /// The benchmark, and every file that it imports or asks for.
    pub files: Vec<PathBuf>,
    /// Why some files cannot be bundled, each with `(FILE:LINE)` at its end.
    pub errors: Vec<String>,
    pub variants: Vec<BundledVariant>,
    /// The folder that a browser is served.
    #[serde(skip)]
    pub site: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BundledVariant {
    /// Its minified bundle and the files that this fetches. There are none if it is not known what it imports.
    pub shipped: Vec<PathBuf>,
    /// Whether its code is imported by the top level of the benchmark, and so before a cold start begins.
    pub is_loaded_early: bool,
    /// Those of the bundle's errors that are in its own files.
    pub errors: Vec<String>,
}

impl Esbuild {
    pub fn version(&self) -> &str {
        &self.program.version
    }
}

pub fn fetch(Resources { catalog, fetcher, .. }: Resources) -> Result<Esbuild, String> {
    let pinned = |name: &str| fetcher.pinned(name, &catalog.tools[name], "").map_err(|error| format!("{error:#}"));
    Ok(Esbuild { program: pinned("esbuild")?, library: pinned("esbuild_library")? })
}

/// The bundle of a benchmark with these `variants`, or why there is none.
pub fn make(
    release: &ReadyRelease,
    esbuild: &Result<Esbuild, String>,
    jobs: &Jobs,
    variants: &[Variant],
    needs_site: bool,
    limits: Limits,
) -> Result<Result<Bundle, String>> {
    let Esbuild { program, library } = match esbuild {
        Ok(esbuild) => esbuild,
        Err(why) => return Ok(Err(why.clone())),
    };
    let out = tempfile::tempdir_in(jobs.scratch)?.keep();
    let job = jobs.write(json!({
        "variants": variants,
        "program": program.path.to_string_lossy(),
        "library": library.path.to_string_lossy(),
        "out": out.to_string_lossy(),
        "needsSite": needs_site,
    }))?;
    let ran = release.bundler(&job).command(&out)?.run(RunOptions::new(limits.timeout, &out));
    if let Err(fault) = Fault::catch(ran)? {
        return Ok(Err(fault.of("the bundler").message));
    }
    let found: Bundle = serde_json::from_slice(&std::fs::read(out.join("findings.json"))?)?;
    Ok(Ok(Bundle { site: out.join("site"), ..found }))
}

/// A guest's `message`. Node does not tell a script where a syntax error is, so that comes from the bundler's `errors`.
pub fn with_place(message: &str, errors: &[String]) -> String {
    let is_placed =
        |error: &&String| error.rsplit_once(" (").is_some_and(|(_, it)| message.contains(it.trim_end_matches(')')));
    match errors.first().filter(|error| message.starts_with("SyntaxError") && !is_placed(error)) {
        Some(error) => format!("{message}. The bundler finds: {error}"),
        None => message.to_owned(),
    }
}
