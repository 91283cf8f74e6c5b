//! The machine, the tools and the commands of a run.

use serde::Serialize;

use crate::analysis::Analysis;
use crate::run::Method;
use crate::words::{distinct, group_by, shell_word};

#[derive(Serialize)]
pub(super) struct Facts {
    /// Which run this is, on a page of two.
    side: Option<&'static str>,
    items: Vec<(&'static str, String)>,
    repeat: Option<String>,
    /// Releases, and the commands that they share.
    commands: Vec<(String, String)>,
}

impl Facts {
    pub fn of(analysis: &Analysis, side: Option<&'static str>) -> Self {
        let (manifest, host) = (&analysis.manifest, &analysis.manifest.host);
        let pinning = if host.pinned { "pinned" } else { "not pinned" };
        let tools: Vec<String> =
            manifest.toolchains.iter().map(|(name, version)| format!("{name} {version}")).collect();
        let items = [
            ("Workload", analysis.workload()),
            ("CPU", host.cpu.clone()),
            ("System", format!("{} {}", host.os, host.arch)),
            ("Cores", if host.cores > 0 { format!("{}, {pinning}", host.cores) } else { String::new() }),
            ("Started", manifest.started.clone()),
            ("Toolchain", tools.join(", ")),
            ("wasmgauge", manifest.wasmgauge.clone()),
        ];
        let words = manifest.arguments.iter().map(|word| shell_word(word));
        let repeat = ["wasmgauge bench".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ");

        let cells = analysis.runtime_cells().filter(|it| !it.cell.commands.is_empty());
        let commands = group_by(cells, |it| it.cell.commands.join("\n")).into_iter().map(|(commands, cells)| {
            let releases = group_by(cells, |cell| cell.release()).into_iter().map(|(release, cells)| {
                let is_every_variant = analysis
                    .runtime_cells()
                    .filter(|it| it.release() == release)
                    .all(|it| it.cell.commands.is_empty() || it.cell.commands == cells[0].cell.commands);
                let variants = distinct(cells.iter().map(|cell| cell.variant())).join(", ");
                if is_every_variant { release } else { format!("{release} on {variants}") }
            });
            (releases.collect::<Vec<_>>().join("; "), commands)
        });
        Self {
            side,
            items: items.into_iter().filter(|item| !item.1.trim().is_empty()).collect(),
            repeat: (manifest.plan.method != Method::Imported).then_some(repeat),
            commands: commands.collect(),
        }
    }
}
