//! Asks a runtime's sources which releases there are.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wasmgauge_harness::version_order;

use super::{Fetcher, Sources, packages};
use crate::catalog::runtime::Runtime;
use crate::catalog::source::{Listing, Source, SourceKind};
use crate::support::progress;
use crate::support::template::Values;

/// With a hundred releases a page, far more than any runtime has.
const MAX_PAGES: usize = 30;

impl Fetcher<'_> {
    /// Every final release that an allowed source lists, oldest first.
    pub fn discover(&self, runtime: &Runtime) -> Result<Vec<String>> {
        ensure!(self.sources != Sources::None, "releases cannot be discovered with --sources none");
        let _step = progress::step(&format!("listing the releases of {}", runtime.name));
        let whole = runtime.version_regex()?;
        // A tag such as `bun-v1.3.14` is a prefix and a version. One with a suffix is a pre-release.
        let version_in = |tag: &String| {
            let starts = (0..tag.len()).filter(|&at| at == 0 || matches!(tag.as_bytes()[at - 1], b'v' | b'-'));
            starts.map(|at| &tag[at..]).find(|rest| whole.is_match(rest)).map(str::to_owned)
        };
        let mut versions = Vec::new();
        for source in runtime.sources.iter().filter(|source| self.sources.allow(source)) {
            match self.list(source) {
                Ok(tags) => versions.extend(tags.iter().filter_map(version_in)),
                Err(error) => progress::warn(&format!("cannot list releases from {}: {error:#}", source.label())),
            }
        }
        versions.retain(|it| runtime.sources.iter().any(|source| source.covers(it) && self.sources.allow(source)));
        versions.sort_by(|a, b| version_order(a, b));
        versions.dedup();
        ensure!(!versions.is_empty(), "no source lists a release of {}", runtime.name);
        Ok(versions)
    }

    fn list(&self, source: &Source) -> Result<Vec<String>> {
        match &source.kind {
            SourceKind::Archive(archive) => archive.listing.as_ref().map_or(Ok(Vec::new()), |it| self.pages(it)),
            SourceKind::Pypi(package) => packages::wheel_versions(package),
            SourceKind::Npm(names) => packages::tarball_versions(names),
            SourceKind::Conda(package) => packages::conda_versions(self.cache, package),
            // A suite holds one version, which the definition names.
            SourceKind::Debian(_) | SourceKind::Crate(_) => Ok(source
                .versions
                .iter()
                .filter_map(|range| Some(range.to_string().strip_prefix('=')?.to_owned()))
                .collect()),
        }
    }

    fn pages(&self, Listing { url, field }: &Listing) -> Result<Vec<String>> {
        let mut tags = Vec::new();
        for page in 1..=if url.contains("{page}") { MAX_PAGES } else { 1 } {
            let body = self.downloader.get(&Values::default().text("page", &page.to_string()).fill(url))?.into_body();
            let bytes = body.into_with_config().limit(256 << 20).read_to_vec()?;
            let releases: Vec<Value> = serde_json::from_slice(&bytes).context("the listing is not a JSON array")?;
            if releases.is_empty() {
                break;
            }
            tags.extend(releases.iter().filter_map(|release| Some(release[field].as_str()?.to_owned())));
        }
        Ok(tags)
    }
}
