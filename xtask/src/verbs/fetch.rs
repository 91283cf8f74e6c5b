//! `fetch`: downloads what a selection needs, and says what the cache now holds.

use anyhow::Result;
use wasmgauge_harness::{Format, Table};

use super::{Common, Outcome, newest, print};
use crate::fetch::install::InstalledRelease;
use crate::pipeline;
use crate::plan::settings::{Select, Settings};
use crate::plan::{PlannedRelease, PlannedRun};

pub fn run(common: &Common, select: Select) -> Result<Outcome> {
    let settings = Settings { select, ..Settings::default() };
    common.with_resources(&settings.select.definition, |resources| {
        let planned =
            PlannedRun::new(resources.catalog, resources.cache, &newest::pinned(resources, settings.clone())?)?;
        let installed = pipeline::fetch(resources, &planned)?;
        let rows = planned.releases.iter().zip(&installed).map(|(release, installed)| row(release, installed));
        print(&Table::of_text("Fetched", ["runtime", "version", "source", "note"], rows).render(Format::Text))?;
        Ok(Outcome::unless(installed.iter().all(Result::is_err)))
    })
}

fn row(release: &PlannedRelease, installed: &Result<InstalledRelease, String>) -> [String; 4] {
    let runtime = release.runtime.name.clone();
    match installed {
        Ok(InstalledRelease { version, origin, passed_over, .. }) => {
            let note = origin.stands_in_for.as_ref().map(|wanted| format!("stands in for {wanted}"));
            let reasons = passed_over.iter().map(|source| format!("passed over {}", source.why));
            let notes: Vec<String> = note.into_iter().chain(reasons).collect();
            [runtime, version.clone(), origin.source.clone(), notes.join("; ")]
        }
        Err(why) => [runtime, release.wanted.version.clone(), "unavailable".to_owned(), why.clone()],
    }
}
