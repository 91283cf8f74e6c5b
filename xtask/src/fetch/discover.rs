//! Asks a runtime's sources which releases there are.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use wasmgauge_harness::version_order;

use super::{Fetcher, Receipt, Sources, packages, web};
use crate::catalog::runtime::Runtime;
use crate::catalog::source::{Listing, Source, SourceKind};
use crate::support::progress;
use crate::support::template::Values;

/// With a hundred releases a page, far more than any runtime has.
const MAX_PAGES: usize = 30;
const MAX_LISTING_BYTES: u64 = 256 << 20;

/// The final releases of a runtime that can be had now, oldest first.
pub struct KnownReleases {
    pub versions: Vec<String>,
    /// No source was asked, or none answered, so they are those in the cache.
    pub is_offline: bool,
}

impl Fetcher<'_> {
    /// Every final release that an allowed source lists, oldest first.
    pub fn discover(&self, runtime: &Runtime) -> Result<Vec<String>> {
        ensure!(self.sources != Sources::None, "releases cannot be discovered with --sources none");
        let versions = self.listed(runtime)?.versions;
        ensure!(!versions.is_empty(), "no source lists a release of {}", runtime.name);
        Ok(versions)
    }

    /// Those that the sources list, or else those in the cache.
    pub fn known_releases(&self, runtime: &Runtime) -> Result<KnownReleases> {
        let listed = (self.sources != Sources::None).then(|| self.listed(runtime)).transpose()?;
        if let Some(listed) = listed.filter(|listed| !listed.is_offline) {
            return Ok(listed);
        }
        let receipts = self.cache.facts_of_all::<Receipt>("runtimes", &runtime.name);
        let mut versions: Vec<String> = receipts.into_iter().map(|receipt| receipt.version).collect();
        versions.retain(|it| runtime.release(it).is_ok_and(|release| self.in_cache(runtime, &release).is_some()));
        Ok(KnownReleases { versions: in_order(versions), is_offline: true })
    }

    fn listed(&self, runtime: &Runtime) -> Result<KnownReleases> {
        let _step = progress::step(&format!("listing the releases of {}", runtime.name));
        let whole = runtime.version_regex()?;
        // A tag such as `bun-v1.3.14` is a prefix and a version. One with a suffix is a pre-release.
        let version_in = |tag: &String| {
            let starts = (0..tag.len()).filter(|&at| at == 0 || matches!(tag.as_bytes()[at - 1], b'v' | b'-'));
            starts.map(|at| &tag[at..]).find(|rest| whole.is_match(rest)).map(str::to_owned)
        };
        let (mut versions, mut any_answered, mut any_failed) = (Vec::new(), false, false);
        for source in runtime.sources.iter().filter(|source| self.sources.allow(source)) {
            match self.ask(source) {
                None => versions.extend(named_by_definition(runtime, source)),
                Some(Ok(tags)) => {
                    any_answered = true;
                    versions.extend(tags.iter().filter_map(version_in));
                }
                Some(Err(error)) => {
                    any_failed = true;
                    progress::warn(&format!("cannot list releases from {}: {error:#}", source.label()));
                }
            }
        }
        versions.retain(|it| runtime.sources.iter().any(|source| source.covers(it) && self.sources.allow(source)));
        Ok(KnownReleases { versions: in_order(versions), is_offline: any_failed && !any_answered })
    }

    /// `None` for a source that has no list to ask for.
    fn ask(&self, source: &Source) -> Option<Result<Vec<String>>> {
        Some(match &source.kind {
            SourceKind::Archive(archive) => self.pages(archive.listing.as_ref()?),
            SourceKind::Pypi(package) => packages::wheel_versions(package),
            SourceKind::Npm(names) => packages::tarball_versions(names),
            SourceKind::Conda(conda) => packages::conda_versions(self.cache, &conda.package),
            SourceKind::Cargo(cargo) => {
                self.cache.scratch().and_then(|scratch| packages::crate_versions(&cargo.package, scratch.path()))
            }
            SourceKind::Debian(_) | SourceKind::Crate(_) => return None,
        })
    }

    fn pages(&self, Listing { url, within, field, prereleases }: &Listing) -> Result<Vec<String>> {
        let read = |body: ureq::Body| body.into_with_config().limit(MAX_LISTING_BYTES).read_to_vec();
        let mut tags = Vec::new();
        for page in 1..=if url.contains("{page}") { MAX_PAGES } else { 1 } {
            let url = Values::default().text("page", &page.to_string()).fill(url);
            let bytes = self.downloader.web.read(&url, web::TRIES, |body| read(body).map_err(ureq::Error::into_io))?;
            let document: Value = serde_json::from_slice(&bytes).context("the listing is not JSON")?;
            let releases = match document.pointer(within) {
                Some(Value::Array(releases)) => &releases[..],
                Some(release) if release.get(field).is_some() => std::slice::from_ref(release),
                _ => bail!("the listing has neither an array of releases nor the key {field}"),
            };
            if releases.is_empty() {
                break;
            }
            let finals = releases.iter().filter(|it| it["draft"] != true && (*prereleases || it["prerelease"] != true));
            tags.extend(finals.filter_map(|release| Some(release[field].as_str()?.to_owned())));
        }
        Ok(tags)
    }
}

/// A suite of Debian holds one version, which the source names, whole or as the start of a release of the catalog.
fn named_by_definition(runtime: &Runtime, source: &Source) -> Option<String> {
    let range = source.versions.as_ref().filter(|_| !source.is_archive())?.to_string();
    Some(runtime.release(range.strip_prefix('=')?).ok()?.version)
}

fn in_order(mut versions: Vec<String>) -> Vec<String> {
    versions.sort_by(|a, b| version_order(a, b));
    versions.dedup();
    versions
}
