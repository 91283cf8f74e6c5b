//! `fetch` and `build`: fill the cache for a selection, and say what it now holds.

use anyhow::Result;
use wasmgauge_harness::run::NATIVE;
use wasmgauge_harness::{Format, Table};

use super::{Common, Outcome, print};
use crate::pipeline;
use crate::plan::Plan;
use crate::plan::settings::{Select, Settings};

pub fn fetch(common: &Common, select: Select) -> Result<Outcome> {
    let settings = Settings { select, ..Settings::default() };
    common.supply(&settings.select.definition, |supplies| {
        let plan = Plan::new(supplies.catalog, &settings)?;
        let releases = pipeline::gather(supplies, &plan)?.releases;
        let rows = plan.entrants.iter().zip(&releases).map(|(entrant, release)| {
            let (version, source, note) = match release.as_ref().map(|release| &release.located) {
                Ok(it) => (
                    &it.version,
                    &*it.origin.source,
                    it.origin.stands_in_for.as_ref().map(|it| format!("stands in for {it}")),
                ),
                Err(why) => (&entrant.release.version, "unavailable", Some(why.clone())),
            };
            [entrant.runtime.name.clone(), version.clone(), source.to_owned(), note.unwrap_or_default()]
        });
        print(&Table::of_text("Fetched", ["runtime", "version", "source", "note"], rows).render(Format::Text))?;
        Ok(Outcome::unless(releases.iter().all(Result::is_err)))
    })
}

pub fn build(common: &Common, settings: &Settings) -> Result<Outcome> {
    common.supply(&settings.select.definition, |supplies| {
        let manifest = pipeline::prepare(supplies, settings, &Plan::new(supplies.catalog, settings)?, true)?.manifest;
        let rows = manifest.cells.iter().filter(|cell| cell.runtime != NATIVE).map(|cell| match &cell.problem {
            Some(problem) => [cell.id.clone(), problem.status.to_string(), problem.reason.clone()],
            None => [
                cell.id.clone(),
                "ready".to_owned(),
                format!("module {:.8} uses: {}", cell.module_digest, cell.features.join(" ")),
            ],
        });
        let stages: Vec<String> =
            manifest.stage_seconds.iter().map(|(stage, seconds)| format!("{stage} {seconds:.1} s")).collect();
        let title = format!("Built ({})", stages.join(", "));
        print(&Table::of_text(&title, ["cell", "status", "note"], rows).render(Format::Text)).map(|()| Outcome::Done)
    })
}
