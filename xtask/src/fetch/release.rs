//! Chooses where a runtime's release comes from: the first source whose program starts, and else its stand-in.

use std::path::Path;

use anyhow::{Result, anyhow};
use wasmgauge_harness::run::Origin;

use super::install::{Install, InstalledRelease};
use super::{Fetcher, Found, PassedOver, Wanted};
use crate::catalog::Catalog;
use crate::catalog::runtime::{CatalogRelease, InstallLayout, Runtime};
use crate::catalog::source::{Digests, Source};
use crate::plan::PlannedRelease;
use crate::support::{machine, parallel, template};

/// Downloads wait for the network more than for the processor.
const AT_ONCE: usize = 4;

static NO_DIGESTS: Digests = Digests::new();

impl Fetcher<'_> {
    /// Each planned release with the tools that its commands name, or why it cannot be had.
    pub fn install_all<'p>(
        &self,
        catalog: &'p Catalog,
        releases: &'p [PlannedRelease<'p>],
    ) -> Result<Vec<Result<InstalledRelease<'p>, String>>> {
        parallel::map_on(AT_ONCE, releases, |_, planned| {
            let installed = match &planned.local {
                Some(path) => self.locate(catalog, planned, &Install::local(path, &planned.wanted.version)),
                None => self.install(catalog, planned),
            };
            let installed = installed.map_err(|error| format!("{error:#}"));
            if installed.is_err() {
                machine::check_shortage(self.cache.root())?;
            }
            Ok(installed)
        })
    }

    /// If no program starts, the first that arrived is taken, so that its trial shows what it says.
    fn install<'p>(&self, catalog: &'p Catalog, planned: &'p PlannedRelease<'p>) -> Result<InstalledRelease<'p>> {
        let (exact, stand_in) = wanted(planned.runtime, &planned.wanted);
        let (mut passed_over, mut broken) = (Vec::new(), None);
        for (wanted, source) in self.candidates(exact, stand_in) {
            let has_all_parts = |dir: &Path| Install::local(dir, wanted.version).check_parts(planned);
            let Some(entry) = self.get(wanted, source, has_all_parts, &mut passed_over) else { continue };
            let earlier = entry.facts.passed_over.clone();
            let mut installed = self.locate(catalog, planned, &fetched((source, entry), &planned.wanted))?;
            match &installed.cannot_start {
                Some(why) => passed_over.push(PassedOver::new(wanted, source, &format!("it cannot start: {why}"))),
                None => {
                    installed.passed_over = if passed_over.is_empty() { earlier } else { passed_over };
                    return Ok(installed);
                }
            }
            broken.get_or_insert(installed);
        }
        let (name, version) = (&planned.runtime.name, &planned.wanted.version);
        let why = self.explain(exact, &passed_over);
        let broken = broken.map(|installed| InstalledRelease { passed_over, ..installed });
        broken.ok_or_else(|| anyhow!("{why}. To measure a build of your own, pass --runtime {name}@{version}=PATH"))
    }

    /// The sources in the order to try them.
    fn candidates<'w>(&self, exact: Wanted<'w>, stand_in: Option<Wanted<'w>>) -> Vec<(Wanted<'w>, &'w Source)> {
        let cached_first =
            |wanted| Vec::from_iter(self.cached_first(wanted).into_iter().map(|source| (wanted, source)));
        let (mut first, spare) = (cached_first(exact), stand_in.map(cached_first).unwrap_or_default());
        if spare.first().is_some_and(|&(wanted, source)| !source.is_archive() && self.is_cached(wanted, source)) {
            // Packages were tried when the stand-in was fetched, and asking them again takes seconds.
            first.retain(|&(wanted, source)| source.is_archive() || self.is_cached(wanted, source));
        }
        [first, spare].concat()
    }

    fn locate<'p>(
        &self,
        catalog: &'p Catalog,
        planned: &'p PlannedRelease<'p>,
        install: &Install,
    ) -> Result<InstalledRelease<'p>> {
        install.locate(planned, self.cache, |layout: &InstallLayout| {
            let is_named = |name: &str| layout.words().any(|word| template::names(word).any(|it| it == name));
            let is_part = |name: &str| layout.parts().any(|(part, _)| part == name);
            let needed = catalog.tools.iter().filter(|(name, _)| is_named(name) && !is_part(name));
            needed.map(|(name, pin)| Ok((name.as_str(), self.pinned(name, pin, "")?))).collect()
        })
    }

    /// The version and the source of what the cache holds for a release.
    pub fn in_cache(&self, runtime: &Runtime, release: &CatalogRelease) -> Option<(String, String)> {
        let (exact, stand_in) = wanted(runtime, release);
        let (source, entry) = self.cached(exact).or_else(|| self.cached(stand_in?))?;
        Some((entry.facts.version, source.label()))
    }
}

/// A release and its stand-in.
fn wanted<'a>(runtime: &'a Runtime, release: &'a CatalogRelease) -> (Wanted<'a>, Option<Wanted<'a>>) {
    let (name, version, sources) = (&*runtime.name, &*release.version, &runtime.sources[..]);
    let exact = Wanted { area: "runtimes", name, version, digests: &release.sha256, sources };
    (exact, release.stand_in.as_deref().map(|version| Wanted { version, digests: &NO_DIGESTS, ..exact }))
}

fn fetched((source, entry): Found, release: &CatalogRelease) -> Install {
    let version = entry.facts.version;
    let origin = Origin {
        source: source.label(),
        third_party: source.third_party(),
        stands_in_for: (version != release.version).then(|| release.version.clone()),
        digest: entry.digest,
        ..Origin::default()
    };
    Install::fetched(entry.dir, version, origin, source.libraries())
}
