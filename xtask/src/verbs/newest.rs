//! Puts exact versions in the place of `NAME@latest` and `NAME@PREFIX`, so that a run records and repeats those.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use wasmgauge_harness::Spec;

use crate::catalog::runtime::Runtime;
use crate::catalog::source::begins_with;
use crate::pipeline::Resources;
use crate::plan::settings::{RuntimeChoice, Settings};
use crate::support::progress;

const LATEST: &str = "latest";

/// `settings` with exact versions, also in the flags that name a runtime.
pub fn pinned(resources: Resources, mut settings: Settings) -> Result<Settings> {
    let select = &mut settings.select;
    let mut exact = BTreeMap::new();
    // With a path, the version is a label. An unknown runtime is left for the plan to explain.
    for RuntimeChoice { spec, .. } in select.runtime.iter_mut().filter(|choice| choice.path.is_none()) {
        let (Ok(runtime), Some(version)) = (resources.catalog.runtime(&spec.runtime), &spec.version) else { continue };
        let key = (spec.runtime.clone(), version.to_lowercase());
        if let Some(prefix) = prefix_in(runtime, &key.1).filter(|_| !exact.contains_key(&key)) {
            exact.insert(key.clone(), newest(resources, runtime, prefix, version)?);
        }
        pin(spec, &exact);
    }
    select.for_runtimes().into_iter().flatten().for_each(|value| pin(&mut value.spec, &exact));
    Ok(settings)
}

/// `exact` has the true version for each runtime and version as it was typed.
fn pin(spec: &mut Spec, exact: &BTreeMap<(String, String), String>) {
    let key = (spec.runtime.clone(), spec.version.clone().unwrap_or_default().to_lowercase());
    spec.version = exact.get(&key).cloned().or(spec.version.take());
}

/// The numbers that the release must start with, which are none for `latest`. `None` if `version` names one release.
fn prefix_in<'v>(runtime: &Runtime, version: &'v str) -> Option<&'v str> {
    let version = version.strip_prefix('v').unwrap_or(version);
    let numbers = version.strip_suffix(".x").unwrap_or(version);
    let is_prefix = numbers.split('.').all(|part| part.parse::<u32>().is_ok()) && runtime.release(version).is_err();
    (version == LATEST).then_some("").or(is_prefix.then_some(numbers))
}

fn newest(resources: Resources, runtime: &Runtime, prefix: &str, typed: &str) -> Result<String> {
    let (name, known) = (&runtime.name, resources.fetcher.known_releases(runtime)?);
    let found = known.versions.iter().rfind(|version| prefix.is_empty() || begins_with(version, prefix));
    let place = if known.is_offline { "in the cache, since no source was reached" } else { "that its sources list" };
    let found = found.with_context(|| {
        let newest = known.versions.last().map(|version| format!("; the newest is {version}")).unwrap_or_default();
        format!("unknown {name} version `{typed}`: it is none of the releases {place}{newest}")
    })?;
    let words = format!("{name}@{typed} is {found}, the newest {place}");
    if known.is_offline {
        progress::warn(&words)
    } else {
        progress::say(&words)
    }
    Ok(found.clone())
}
