//! Components, which are run as they are.

use anyhow::{Result, ensure};
use wasmgauge_harness::words::list;
use wasmparser::{Parser, Payload};

use crate::module::{Module, ValidModule};
use crate::support::cache::Cache;

const RUN: &str = "wasi:cli/run@0.2.";
const FILE: &str = "component.wasm";

/// A WASI 0.2 command as a binary file in the cache.
pub fn command(component: &ValidModule, cache: &Cache) -> Result<Module> {
    let exports = exports(&component.bytes)?;
    ensure!(
        exports.iter().any(|name| name.starts_with(RUN)),
        "it is a component that does not export {RUN}x, so it is no WASI 0.2 command. Its exports: {}",
        if exports.is_empty() { "none".to_owned() } else { list(&exports) }
    );
    let slot = cache.slot("builds", "component", &[&component.digest]);
    let entry = slot.get_or_fill(|dir| Ok(std::fs::write(dir.join(FILE), &component.bytes)?))?;
    Ok(Module {
        path: entry.dir.join(FILE),
        digest: component.digest.clone(),
        features: component.features.clone(),
        is_profiled: false,
        rewritten_from: None,
    })
}

/// Those of the outermost component.
fn exports(bytes: &[u8]) -> Result<Vec<String>> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    names.push(export?.name.name.to_owned());
                }
            }
            _ => {}
        }
    }
    Ok(names)
}
