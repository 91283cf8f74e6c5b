//! Reads other people's results as a run: sheets, logs, and the exports of hyperfine and Sightglass.
//!
//! `files` finds the inputs, one reader for each format adds to the same `Results`, and `assemble` makes the run.

#![deny(missing_docs)]

mod assemble;
mod files;
mod header;
mod hyperfine;
mod logs;
mod names;
mod numbers;
mod records;
mod results;
mod sheet;
mod sheets;
mod sightglass;
mod units;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::run::Run;

use files::{Input, Kind};
use records::Records;
use results::Results;
pub use units::{is_rate, time_in};

/// Imports files and folders as one run.
///
/// Each may be or hold sheets with one file for each runtime, logs with one folder for each runtime, or the JSON or CSV
/// that hyperfine or Sightglass exports. Units are converted, rates are inverted, and repeats become rounds. Ratios are
/// to the cell called `native`, or else to the fastest. Input that could be read in two ways is an error.
pub fn paths(paths: &[impl AsRef<Path>]) -> Result<Run> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    ensure!(!paths.is_empty(), "there is nothing to import: name a file or a folder");
    let mut found = Found::default();
    for input in files::find(&paths)? {
        found.read(&input).with_context(|| input.path.display().to_string())?;
    }
    assemble::run(files::suite_name(&paths)?, found.into_results()?)
}

/// The files of each format. They are added together, since names and notations depend on the other files.
#[derive(Default)]
struct Found {
    sheets: Vec<sheet::Sheet>,
    logs: Vec<logs::Log>,
    hyperfine: Vec<hyperfine::Export>,
    sightglass: Vec<sightglass::Export>,
}

impl Found {
    fn read(&mut self, input: &Input) -> Result<()> {
        let text = files::text(&input.path)?;
        match input.kind {
            Kind::Log => self.logs.push(logs::read(&input.path, &text)?),
            Kind::Json => self.read_json(input, &text)?,
            Kind::Table => self.read_table(&input.path, &text)?,
        }
        Ok(())
    }

    fn read_json(&mut self, Input { path, is_named, .. }: &Input, text: &str) -> Result<()> {
        if hyperfine::is_json(text) {
            self.hyperfine.push(hyperfine::read_json(path, text)?);
        } else if sightglass::is_json(text) {
            self.sightglass.push(sightglass::read_json(path, text)?);
        } else if *is_named || text.trim().is_empty() {
            bail!("it is neither what hyperfine writes with --export-json nor what Sightglass writes with --raw");
        }
        Ok(())
    }

    fn read_table(&mut self, path: &Path, text: &str) -> Result<()> {
        if let Some(records) = Records::under_header(text, hyperfine::is_header)? {
            self.hyperfine.push(hyperfine::read_csv(path, &records)?);
        } else if let Some(records) = sightglass::records(text)? {
            self.sightglass.push(sightglass::read_csv(path, &records)?);
        } else {
            self.sheets.push(sheet::read(path, text)?);
        }
        Ok(())
    }

    fn into_results(self) -> Result<Results> {
        let mut results = Results::default();
        sheets::add(&self.sheets, &mut results)?;
        logs::add(&self.logs, &mut results)?;
        hyperfine::add(&self.hyperfine, &mut results)?;
        sightglass::add(&self.sightglass, &mut results)?;
        Ok(results)
    }
}
