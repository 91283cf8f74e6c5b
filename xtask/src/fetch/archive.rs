//! Downloads the makers' archives, and holds each to its digest.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::unpack;
use super::web::{self, Web, file_name};
use crate::catalog::source::Archive;
use crate::platform;
use crate::support::template::Values;
use crate::support::{digest, progress};

/// Ten times the largest archive of the catalog.
const MAX_DOWNLOAD_BYTES: u64 = 4 << 30;
/// How many mirrors get a try before the maker's own site does.
const MOST_MIRRORS: usize = 3;

/// Marks an error about a file that arrived and must not be used.
#[derive(Debug)]
pub struct Refused;

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the download was refused")
    }
}

pub struct Downloader {
    pub web: Web,
    /// The folder of the digests first seen, by address.
    pub first_digests: PathBuf,
}

impl Downloader {
    /// Unpacks each file of `archive` into `dir`.
    pub fn fetch(
        &self,
        archive: &Archive,
        version: &str,
        digests: &[String],
        scratch: &Path,
        dir: &Path,
    ) -> Result<()> {
        let target = archive.targets.get(&platform::key());
        ensure!(target.is_some() || archive.targets.is_empty(), "the maker has no build for {}", platform::key());
        let values = Values::default().text("version", version).text("version_dashed", &version.replace('/', "-"));
        let values = values.clone().text("target", &values.fill(target.map_or("", |target| target)));
        for (place, template) in archive.urls.iter().enumerate() {
            let url = values.fill(template);
            let name = file_name(&url);
            let file = scratch.join(name);
            let mirrors = archive.mirrors.iter().map(|mirror| values.fill(mirror)).collect();
            if !digests.get(place).is_some_and(|pinned| self.save_from_mirror(mirrors, pinned, &file)) {
                self.save(&url, web::TRIES, &file)?;
            }
            let record = self.first_digests.join(digest::of_parts([&url]));
            let first = fs::read_to_string(&record).ok();
            match (digests.get(place), &first) {
                (Some(pinned), _) => verify(&file, pinned)?,
                (None, Some(first)) => verify(&file, first).with_context(|| {
                    format!("it differs from its first download; if the maker replaced it, delete {}", record.display())
                })?,
                (None, None) => {}
            }
            unpack::into(&file, dir).context(Refused)?;
            // Only now, so that an error page is never remembered as the release.
            if digests.get(place).is_none() && first.is_none() {
                let seen = digest::of_file(&file)?;
                xshell::Shell::new()?.write_file(&record, &seen)?;
                progress::detail(&format!(
                    "no digest is known for {name}; later downloads must match this first one, {seen}"
                ));
            }
        }
        Ok(())
    }

    /// Whether one of them had the right file. Their order is random, to spread the load.
    fn save_from_mirror(&self, mut urls: Vec<String>, pinned: &str, file: &Path) -> bool {
        fastrand::shuffle(&mut urls);
        urls.iter().take(MOST_MIRRORS).any(|url| {
            let saved = self.save(url, 1, file).and_then(|()| verify(file, pinned));
            saved.inspect_err(|error| progress::detail(&format!("a mirror is passed over: {error:#}"))).is_ok()
        })
    }

    fn save(&self, url: &str, tries: u32, file: &Path) -> Result<()> {
        self.web.read(url, tries, |body| {
            let bytes = body.content_length();
            let reader = body.into_with_config().limit(MAX_DOWNLOAD_BYTES).reader();
            std::io::copy(&mut progress::Download::new(file_name(url), bytes, reader), &mut File::create(file)?)
                .map(drop)
        })
    }
}

/// Fails unless `file` has the SHA-256 digest `expected`.
pub fn verify(file: &Path, expected: &str) -> Result<()> {
    let found = digest::of_file(file)?;
    if found.eq_ignore_ascii_case(expected.trim()) {
        return Ok(());
    }
    let name = file.file_name().unwrap_or_default().display();
    Err(anyhow!("{name} has the SHA-256 digest {found}, not {expected}; fetch again to retry").context(Refused))
}
