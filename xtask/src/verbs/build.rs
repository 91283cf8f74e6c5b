//! `build`: fetches, builds and precompiles a selection, and says which cells are ready.

use anyhow::Result;
use wasmgauge_harness::run::Cell;
use wasmgauge_harness::{Format, Table};

use super::{Common, Outcome, newest, print};
use crate::pipeline;
use crate::plan::PlannedRun;
use crate::plan::settings::Settings;

pub fn run(common: &Common, settings: &Settings) -> Result<Outcome> {
    let (cells, stage_seconds) = common.with_resources(&settings.select.definition, |resources| {
        pipeline::build(
            resources,
            &PlannedRun::new(resources.catalog, resources.cache, &newest::pinned(resources, settings.clone())?)?,
        )
    })?;
    let stages: Vec<String> = stage_seconds.iter().map(|(stage, seconds)| format!("{stage} {seconds:.1} s")).collect();
    let title = format!("Built ({})", stages.join(", "));
    let rows = cells.iter().filter(|cell| cell.is_runtime()).map(row);
    print(&Table::of_text(&title, ["cell", "status", "note"], rows).render(Format::Text)).map(|()| Outcome::Done)
}

fn row(cell: &Cell) -> [String; 3] {
    match &cell.problem {
        Some(problem) => [cell.id.clone(), problem.status.to_string(), problem.reason.clone()],
        None => {
            let module = format!("module {:.8} uses: {}", cell.module_digest, cell.features.join(" "));
            [cell.id.clone(), "ready".to_owned(), module]
        }
    }
}
