//! Finds a stored run, and opens the part of it that the selection flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use wasmgauge_harness::run::{MANIFEST_FILE, Run};
use wasmgauge_harness::{Analysis, Format, Measure, Selection, Spec, View};

use super::Common;
use crate::catalog::Catalog;
use crate::catalog::suite::SuiteDefinition;
use crate::pipeline::RUNS;
use crate::support::{digest, progress};

/// A folder in the cache. For each working folder, it has a file with the path of the run that was last written from there.
const LATEST: &str = "latest-runs";

/// The selection flags, as filters on a stored run.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Filter {
    /// Only NAME[@VERSION][:MODE]; repeats
    #[arg(long, value_name = "SPEC")]
    runtime: Vec<Spec>,
    /// Only the releases of this year; repeats
    #[arg(long)]
    year: Vec<u16>,
    /// Only this variant; repeats
    #[arg(long)]
    variant: Vec<String>,
    /// Only these tests; repeats
    #[arg(long, value_name = "GLOB")]
    test: Vec<Pattern>,
    /// Only what this preset selects; each flag above replaces one axis of it
    #[arg(long)]
    preset: Option<String>,
    /// Fail unless the run is of this suite
    #[arg(long, value_name = "NAME|DIR")]
    suite: Option<String>,
}

impl Filter {
    pub fn selection(&self, run: &Run) -> Result<Selection> {
        let (cells, suite) = (&run.manifest.cells, &run.manifest.suite.name);
        if let Some(wanted) = self.suite.as_ref().filter(|wanted| *wanted != suite) {
            ensure!(
                SuiteDefinition::load(wanted)?.keys.name == *suite,
                "this run is of the suite {suite}, not {wanted}"
            );
        }
        let (runtimes, years, variants, tests) =
            (self.runtime.clone(), self.year.clone(), self.variant.clone(), self.test.clone());
        let mut selection = Selection { runtimes, years, variants, tests };
        let Some(name) = &self.preset else { return Ok(selection) };
        let catalog = Catalog::load(&[])?;
        let preset = catalog.preset(Some(name))?;
        // A preset may name more than the run holds; a flag may not.
        if selection.runtimes.is_empty() && !preset.own_runtimes {
            let held = preset.runtimes.iter().filter(|name| cells.iter().any(|cell| cell.runtime == **name));
            selection.runtimes = held.map(|name| name.parse()).collect::<Result<_>>()?;
        }
        if selection.years.is_empty() && !preset.all_years {
            selection.years.extend(cells.iter().filter_map(|cell| cell.year).max());
        }
        if selection.variants.is_empty() {
            selection.variants = preset
                .variants
                .iter()
                .filter(|name| cells.iter().any(|cell| cell.variant == **name))
                .cloned()
                .collect();
        }
        if selection.tests.is_empty() && preset.quick_tests && SuiteDefinition::shipped().contains(suite) {
            let quick = SuiteDefinition::load(suite)?.keys.quick;
            let held = quick.iter().filter(|name| run.manifest.tests.iter().any(|test| test.name == **name));
            selection.tests = held.map(|name| Pattern::new(name)).collect::<Result<_, _>>()?;
        }
        Ok(selection)
    }

    /// Analyses the run in `folder`, or the latest one, and prints its warnings. With `has_outliers`, it also analyses the
    /// runtimes that --runtime leaves out, since they are the field.
    pub fn analyse(
        &self,
        common: &Common,
        folder: Option<&Path>,
        format: Format,
        has_outliers: bool,
    ) -> Result<Analysis> {
        let run = Run::open(&folder.map_or_else(|| latest(common), |folder| Ok(folder.to_owned()))?)?;
        let analysis = analyse(&run, &self.selection(&run)?, format)?;
        if has_outliers && !self.runtime.is_empty() { analysis.with_whole_field(&run) } else { Ok(analysis) }
    }
}

fn analyse(run: &Run, selection: &Selection, format: Format) -> Result<Analysis> {
    let analysis = Analysis::new(run, selection)?;
    // A table for the terminal has the run's own warnings among its notes.
    let warnings = if format == Format::Text { analysis.warnings_of_results() } else { analysis.warnings() };
    warnings.iter().for_each(|warning| progress::warn(&warning.to_string()));
    Ok(analysis)
}

fn note_of_latest(common: &Common) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    Ok(common.cache_dir()?.join(LATEST).join(digest::of_parts([here.as_os_str().as_encoded_bytes()])))
}

/// The newest run that was made from the working folder, or that lies in its folder of runs. Another project's is none.
pub fn latest(common: &Common) -> Result<PathBuf> {
    let noted = std::fs::read_to_string(note_of_latest(common)?).map(PathBuf::from);
    let here = std::fs::read_dir(RUNS).into_iter().flatten().flatten().map(|entry| entry.path());
    let dated = here
        .chain(noted)
        .filter_map(|folder| Some((folder.join(MANIFEST_FILE).metadata().ok()?.modified().ok()?, folder)));
    let (_, folder) =
        dated.max().context("there is no run yet in this folder: make one with `bench`, or name a run folder")?;
    progress::say(&format!("reading {}", folder.display()));
    Ok(folder)
}

/// Makes the run that was just written the latest one, and says where it is.
pub fn make_latest(common: &Common, folder: &Path) -> Result<()> {
    // A cache that cannot be written to must not hide a finished run.
    xshell::Shell::new()?
        .write_file(note_of_latest(common)?, folder.canonicalize()?.as_os_str().as_encoded_bytes())
        .ok();
    progress::say(&format!("the run is in {}", folder.display()));
    Ok(())
}

/// Makes the run that was just written the latest one, analyses it, and prints its warnings.
pub fn open_as_latest(common: &Common, folder: &Path, format: Format) -> Result<Analysis> {
    make_latest(common, folder)?;
    analyse(&Run::open(folder)?, &Selection::default(), format)
}

/// The same, and prints a table of it.
pub fn present(common: &Common, folder: &Path, view: View, measures: &[Measure], format: Format) -> Result<Analysis> {
    let analysis = open_as_latest(common, folder, format)?;
    super::print(&analysis.table_of_measures(view, measures, false)?.render(format))?;
    Ok(analysis)
}
