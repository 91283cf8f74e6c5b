//! `history`: measures every release of a runtime in a range, or every commit of a project, and marks the real steps.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::{Spec, View, report};

use super::bench::Output;
use super::release_range::{ReleaseRange, only_measure};
use super::{Common, Outcome, newest, save, stored};
use crate::pipeline::{self, Destination, Resources};
use crate::plan::PlannedRun;
use crate::plan::settings::Settings;
use crate::support::progress;

/// What one release of Wasmtime takes to fetch, precompile and measure on the quick tests, and in the cache.
pub(super) const USUAL_SECONDS: usize = 15;
const USUAL_MEGABYTES: usize = 75;

#[derive(clap::Args)]
pub struct Args {
    /// The runtime whose releases are measured, as NAME or NAME:MODE
    #[arg(required_unless_present = "revs", conflicts_with = "revs")]
    name: Option<Spec>,
    /// The oldest release [default: the oldest of the catalog]
    #[arg(long, value_name = "VERSION", conflicts_with = "revs")]
    from: Option<String>,
    /// The newest release [default: the newest there is]
    #[arg(long, value_name = "VERSION", conflicts_with = "revs")]
    to: Option<String>,
    /// Take only the last release of each major version
    #[arg(long, conflicts_with = "revs")]
    majors: bool,
    /// The chart to write [default: history.svg in the run folder]
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(common: &Common, args: Args) -> Result<Outcome> {
    let measure = only_measure(&args.settings)?;
    let folder = common.with_resources(&args.settings.select.definition.clone(), |resources| {
        let settings = match &args.name {
            Some(runtime) => of_releases(resources, runtime, &args)?,
            None => of_commits(resources, args.settings.clone())?,
        };
        let planned = PlannedRun::new(resources.catalog, resources.cache, &settings)?;
        pipeline::bench(resources, &planned, Destination(args.output.out.clone()), args.output.jobs)
    })?;
    let analysis = stored::present(common, &folder, View::History, &[measure], args.output.format)?;
    if let Some(chart) = report::history_chart(&analysis, measure)? {
        save(&args.chart.unwrap_or_else(|| folder.join("history.svg")), &chart.svg)?;
    }
    Ok(Outcome::unless(!analysis.measured_any()))
}

fn of_releases(resources: Resources, runtime: &Spec, args: &Args) -> Result<Settings> {
    let range = ReleaseRange::new(resources, runtime.clone(), args.settings.clone())?;
    let oldest = resources.catalog.runtime(range.name())?.releases.first().map(|release| &*release.version);
    let versions = range.between(resources, args.from.as_deref().or(oldest), args.to.as_deref())?;
    let same_row = |a: &String, b: &String| args.majors && a.split('.').next() == b.split('.').next();
    let versions: Vec<&String> = versions.chunk_by(same_row).filter_map(<[_]>::last).collect();
    progress::say(&estimate(&versions, args.majors));
    Ok(range.of(&versions))
}

fn of_commits(resources: Resources, mut settings: Settings) -> Result<Settings> {
    settings.default_to_one_runtime(resources.catalog)?;
    newest::pinned(resources, settings)
}

/// Said before anything is fetched, while there is still time to choose fewer.
fn estimate(versions: &[&String], majors: bool) -> String {
    let (count, first, last) = (versions.len(), versions[0], versions[versions.len() - 1]);
    let (minutes, megabytes) = ((count * USUAL_SECONDS).div_ceil(60), count * USUAL_MEGABYTES);
    let fewer = if majors { "--from and --to" } else { "--majors, --from and --to" };
    format!(
        "{count} releases, from {first} to {last}. With a shipped suite and an empty cache, expect roughly {minutes} min \
         and {megabytes} MB of disk; {fewer} choose fewer"
    )
}
