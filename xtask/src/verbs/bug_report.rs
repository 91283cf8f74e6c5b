//! What `bisect` ends with: text that a runtime's maintainers can act on.

use std::path::Path;

use anyhow::{Context, Result, bail};
use glob::Pattern;
use wasmgauge_harness::run::{Cell, Run, Test};
use wasmgauge_harness::{Analysis, Estimate, Selection, version_order};

use super::explain;
use super::release_range::ReleaseRange;
use crate::pipeline::{Explanation, Resources};
use crate::profile::Function;

/// Markdown on the two releases of the run in `folder`. With `explains`, they are profiled on the test that changed most.
pub fn of(resources: Resources, range: &ReleaseRange, folder: &Path, verdict: &str, explains: bool) -> Result<String> {
    let run = Run::open(folder)?;
    let mut cells: Vec<&Cell> = run.manifest.runtime_cells().collect();
    cells.sort_by(|a, b| version_order(&a.version, &b.version));
    let [old, new] = cells[..] else { bail!("the last step has more than two cells") };

    let (manifest, host) = (&run.manifest, &run.manifest.host);
    let release =
        |cell: &Cell| format!("{} {} ({}, from {})", cell.runtime, cell.version, cell.mode, cell.origin.source);
    let arguments = shlex::try_join(manifest.arguments.iter().map(String::as_str))?;
    let mut facts = vec![
        format!("Releases: {} and {}", release(old), release(new)),
        format!("Machine: {}, {}, {}", host.cpu, host.os, host.arch),
        format!("Workload: {} {}, built as `{}`", manifest.suite.name, manifest.suite.version, new.variant)
            .replace(" ,", ","),
        format!("Command, with wasmgauge {}: `wasmgauge bench {arguments}`", manifest.wasmgauge),
    ];
    if explains {
        let explained = test_that_changed(&run, [old, new]).and_then(|(test, change)| {
            facts.push(format!("The test that changed most: {test}, by {}", change.as_change()));
            let mut settings = range.of(&[&old.version, &new.version]);
            (settings.select.variant, settings.select.test) = (Vec::new(), Vec::new());
            explain::explain(resources, settings, vec![new.variant.clone()], Some(test), Some(Function::MostChanged))
        });
        match explained {
            Ok(Explanation { gap, listings, .. }) => {
                facts.extend([gap.summary()].into_iter().chain(listings.and_then(|it| it.difference())))
            }
            Err(error) => facts.push(format!("No function is named, since {error:#}.")),
        }
    }
    Ok(format!(
        "\nFor a bug report:\n\n**{verdict}**\n\n{}",
        facts.iter().map(|fact| format!("- {fact}\n")).collect::<String>()
    ))
}

/// The test that changed most in the direction of the whole.
fn test_that_changed(run: &Run, cells: [&Cell; 2]) -> Result<(String, Estimate)> {
    let change = |test: &Test| {
        let tests = vec![Pattern::new(&Pattern::escape(&test.name)).ok()?];
        let analysis = Analysis::new(run, &Selection { tests, ..Selection::default() }).ok()?;
        let [old, new] = cells.map(|cell| analysis.cells().iter().find(|it| it.cell.id == cell.id));
        Some((test.name.clone(), new?.change_from(old?)?))
    };
    let changes: Vec<(String, Estimate)> = run.manifest.tests.iter().filter_map(change).collect();
    let direction = changes.iter().map(|(_, change)| change.value.0.ln()).sum::<f64>().signum();
    let size = |change: &Estimate| direction * change.value.0.ln();
    changes.into_iter().max_by(|a, b| size(&a.1).total_cmp(&size(&b.1))).context("no test counts")
}
