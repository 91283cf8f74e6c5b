//! Brings tools, suites and runtime releases into the cache, from the first source that works.

mod archive;
mod debian;
mod discover;
pub mod install;
mod packages;
mod release;
mod unpack;
mod web;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::catalog::source::{Digests, Pin, Source, SourceKind};
use crate::platform;
use crate::support::cache::{Cache, Entry, Slot};
use crate::support::progress;
use crate::support::tree::Tree;
use archive::Downloader;

/// Which kinds of source may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Sources {
    /// The makers' archives, then package managers
    All,
    /// The makers' archives only
    Archives,
    /// Package managers only
    Packages,
    /// Offline: only what the cache holds
    None,
}

pub struct Fetcher<'a> {
    cache: &'a Cache,
    sources: Sources,
    downloader: Downloader,
}

/// A pinned tool or source tree in the cache.
#[derive(Clone, Debug)]
pub struct Tool {
    pub path: PathBuf,
    pub version: String,
    pub digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Receipt {
    /// The version that arrived. A distribution can have moved on from the one that was asked for.
    version: String,
    /// The sources that were tried before this one.
    #[serde(default)]
    passed_over: Vec<PassedOver>,
}

/// A source that did not give what was wanted.
#[derive(Clone, Serialize, Deserialize)]
pub struct PassedOver {
    pub is_archive: bool,
    /// With the version and the source.
    pub why: String,
}

/// One version of one thing.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    area: &'a str,
    name: &'a str,
    version: &'a str,
    digests: &'a Digests,
    sources: &'a [Source],
}

type Found<'a> = (&'a Source, Entry<Receipt>);

impl Sources {
    fn allow(self, source: &Source) -> bool {
        match (self, &source.kind) {
            // A crate holds an archive that has no lasting address of its own.
            (Self::All | Self::None, _) | (_, SourceKind::Crate(_)) => true,
            (_, SourceKind::Archive(_)) => self == Self::Archives,
            _ => self == Self::Packages,
        }
    }
}

impl PassedOver {
    fn new(wanted: Wanted, source: &Source, why: &str) -> Self {
        Self { is_archive: source.is_archive(), why: format!("{} from {}: {why}", wanted.version, source.label()) }
    }
}

impl Wanted<'_> {
    fn digests(&self) -> &[String] {
        self.digests.get(&platform::key()).or(self.digests.get("any")).map_or(&[], |digests| digests)
    }
}

impl<'a> Fetcher<'a> {
    pub fn new(cache: &'a Cache, sources: Sources) -> Result<Self> {
        let downloader = Downloader { web: web::Web::new()?, first_digests: cache.root().join("first-digests") };
        Ok(Self { cache, sources, downloader })
    }

    /// A tool or a suite's sources; `version` applies if the pin has none.
    pub fn pinned(&self, name: &str, pin: &Pin, version: &str) -> Result<Tool> {
        let version = pin.version.as_deref().unwrap_or(version);
        let wanted = Wanted { area: "tools", name, version, digests: &pin.sha256, sources: &pin.sources };
        let mut passed_over = Vec::new();
        let locate = |dir: &Path| {
            install::find(dir, &pin.find, Path::exists).with_context(|| format!("found no {}", pin.find.join(" or ")))
        };
        let has_it = |dir: &Path| locate(dir).map(drop);
        let entry = self.cached_first(wanted).into_iter().find_map(|it| self.get(wanted, it, has_it, &mut passed_over));
        let entry =
            entry.ok_or_else(|| anyhow!("cannot get {name} {version}: {}", self.explain(wanted, &passed_over)))?;
        Ok(Tool { path: locate(&entry.dir)?, version: version.to_owned(), digest: entry.digest })
    }

    /// The usable sources in the order to try them.
    fn cached_first<'w>(&self, wanted: Wanted<'w>) -> Vec<&'w Source> {
        let mut sources: Vec<_> = self.usable(wanted).collect();
        sources.sort_by_cached_key(|source| !self.is_cached(wanted, source));
        sources
    }

    fn usable<'w>(&self, wanted: Wanted<'w>) -> impl Iterator<Item = &'w Source> {
        wanted.sources.iter().filter(move |source| source.covers(wanted.version) && self.sources.allow(source))
    }

    fn slot(&self, wanted: Wanted, source: &Source) -> Slot {
        let label = format!("{}-{}", wanted.name, wanted.version);
        let pinned = if source.is_pinned() { wanted.digests().concat() } else { String::new() };
        self.cache.slot(wanted.area, &label, &[&label, &source.identity(), &pinned, &platform::key()])
    }

    fn cached<'w>(&self, wanted: Wanted<'w>) -> Option<Found<'w>> {
        self.usable(wanted).find_map(|source| Some((source, self.slot(wanted, source).get()?)))
    }

    fn is_cached(&self, wanted: Wanted, source: &Source) -> bool {
        self.slot(wanted, source).get::<Receipt>().is_some()
    }

    /// What `source` has, from the cache if it is there. A failure is added to `passed_over`.
    /// What fails `has_all_parts` does not enter the cache, so that the next run asks for it again.
    fn get(
        &self,
        wanted: Wanted,
        source: &Source,
        has_all_parts: impl Fn(&Path) -> Result<()>,
        passed_over: &mut Vec<PassedOver>,
    ) -> Option<Entry<Receipt>> {
        let (name, version, slot) = (wanted.name, wanted.version, self.slot(wanted, source));
        if self.sources == Sources::None {
            return slot.get();
        }
        let check = |dir: &Path| has_all_parts(dir).context("it arrived incomplete");
        let entry = slot.get_or_fill(|dir| {
            let _step = progress::step(&format!("fetching {name} {version} ({})", source.label()));
            let version = self.fill(wanted, source, dir)?;
            check(dir).map(|()| Receipt { version, passed_over: passed_over.clone() })
        });
        // An entry that another mode of the runtime put there may lack the parts of this one.
        let entry = entry.and_then(|entry| check(&entry.dir).map(|()| entry));
        if let Some(refused) = entry.as_ref().err().filter(|error| error.is::<archive::Refused>()) {
            progress::warn(&format!("{name} {version}: {refused:#}"));
        }
        entry.map_err(|error| passed_over.push(PassedOver::new(wanted, source, &format!("{error:#}")))).ok()
    }

    /// Returns the version that arrived.
    fn fill(&self, wanted: Wanted, source: &Source, dir: &Path) -> Result<String> {
        let (scratch, version) = (self.cache.scratch()?, wanted.version);
        let scratch = scratch.path();
        match &source.kind {
            SourceKind::Archive(archive) => self.downloader.fetch(archive, version, wanted.digests(), scratch, dir)?,
            SourceKind::Pypi(package) => unpack::into(&packages::wheel(package, version, scratch)?, dir)?,
            SourceKind::Npm(names) => unpack::into(&packages::tarball(names, version, scratch)?, dir)?,
            SourceKind::Conda(package) => packages::conda(self.cache, package, version, dir)?,
            SourceKind::Crate(krate) => {
                let file = packages::crate_file(krate, scratch)?;
                if file.is_dir() {
                    let folder = Tree::list(&file)?;
                    let found = folder.digest()?;
                    let is_pinned = wanted.digests().iter().all(|digest| *digest == found);
                    ensure!(
                        is_pinned,
                        "the files of its folder {} have the digest {found}, not the pinned one",
                        krate.file
                    );
                    folder.copy_to(dir)?;
                } else {
                    wanted.digests().iter().try_for_each(|digest| archive::verify(&file, digest))?;
                    unpack::into(&file, dir)?;
                }
            }
            SourceKind::Cargo(krate) => packages::build(krate, version, scratch, dir)?,
            SourceKind::Debian(package) => return debian::unpack(self.cache, package, scratch, dir),
        }
        Ok(version.to_owned())
    }

    fn explain(&self, wanted: Wanted, passed_over: &[PassedOver]) -> String {
        let tried: Vec<&str> = passed_over.iter().map(|it| it.why.as_str()).collect();
        let left_out = wanted.sources.iter().any(|source| source.covers(wanted.version) && !self.sources.allow(source));
        let hint = if left_out { " (--sources all would try another source)" } else { "" };
        match (self.sources, tried.is_empty()) {
            (Sources::None, _) => "it is not in the cache, and --sources none allows no download".to_owned(),
            (Sources::Packages, true) => format!("no package holds it{hint}"),
            (_, true) => format!("no source holds it{hint}"),
            (_, false) => tried.join("; ") + hint,
        }
    }
}
