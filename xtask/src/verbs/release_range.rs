//! What `history` and `bisect` share: the releases of one runtime, and the settings that measure some of them.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use wasmgauge_harness::{Measure, Spec, version_order};

use crate::pipeline::Resources;
use crate::plan::PlannedRun;
use crate::plan::settings::{RuntimeChoice, Settings};

/// The measure whose steps are sought.
pub fn only_measure(settings: &Settings) -> Result<Measure> {
    let measures = &settings.sampling.measure;
    ensure!(measures.len() <= 1, "releases are set against each other in one --measure at a time");
    Ok(measures.first().copied().unwrap_or_default())
}

/// The releases of one runtime in one mode, on one variant.
pub struct ReleaseRange {
    spec: Spec,
    settings: Settings,
}

impl ReleaseRange {
    /// Finds every mistake in the command line before a source is asked.
    pub fn new(resources: Resources, spec: Spec, mut settings: Settings) -> Result<Self> {
        let select = &mut settings.select;
        ensure!(spec.version.is_none(), "name the runtime without a version, as {}", spec.runtime);
        ensure!(
            select.runtime.is_empty() && select.year.is_empty(),
            "the range selects the releases, so leave out --runtime and --year"
        );
        ensure!(
            select.rev.is_empty() && select.revs.is_none(),
            "releases are measured on one version, so leave out any revision"
        );
        if select.variant.is_empty() && !settings.own.is_given() {
            select.variant.push(resources.catalog.preset(select.preset.as_deref())?.variants[0].clone());
        }
        // One made-up release stands for those that are not known yet, and cannot fill several shards.
        let mut dry_run = settings.clone();
        let made_up = RuntimeChoice { spec: spec.clone(), path: Some(".".to_owned()) };
        (dry_run.select.runtime, dry_run.sampling.shard) = (vec![made_up], None);
        PlannedRun::new(resources.catalog, resources.cache, &dry_run)?;
        Ok(Self { spec, settings })
    }

    pub fn name(&self) -> &str {
        &self.spec.runtime
    }

    /// The releases from `from` to `to`, oldest first. A bound such as `34` takes in every 34.x.y.
    pub fn between(&self, resources: Resources, from: Option<&str>, to: Option<&str>) -> Result<Vec<String>> {
        let all = resources.fetcher.discover(resources.catalog.runtime(self.name())?)?;
        let within = |version: &str, bound: Option<&str>, beyond: Ordering| {
            bound.map(|bound| bound.trim_start_matches('v')).is_none_or(|bound| {
                version.starts_with(&format!("{bound}.")) || version_order(version, bound) != beyond
            })
        };
        let found: Vec<String> = all
            .iter()
            .filter(|it| within(it, from, Ordering::Less) && within(it, to, Ordering::Greater))
            .cloned()
            .collect();
        ensure!(
            !found.is_empty(),
            "no release of {} is in that range; its sources have {}",
            self.name(),
            all.join(", ")
        );
        Ok(found)
    }

    /// The settings that measure `versions` in one run.
    pub fn of(&self, versions: &[&String]) -> Settings {
        let mut settings = self.settings.clone();
        let spec = |version: &&String| Spec { version: Some((*version).clone()), ..self.spec.clone() }.into();
        settings.select.runtime = versions.iter().map(spec).collect();
        settings
    }
}
