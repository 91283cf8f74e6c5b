//! A release on disk, fetched or the user's own, and where its programs are.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use glob::Pattern;
use regex::Regex;
use wasmgauge_harness::run::Origin;

use super::{PassedOver, Tool};
use crate::catalog::runtime::{InstallLayout, Runtime};
use crate::catalog::source::Libraries;
use crate::plan::PlannedRelease;
use crate::platform;
use crate::support::cache::Cache;
use crate::support::process::{CommandLine, RunOptions};
use crate::support::template::{self, Values};
use crate::support::{digest, scrub};

/// Where conda-forge and Debian put shared libraries.
const LIBRARY_FOLDERS: [&str; 4] = ["lib", "lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/pulseaudio"];

/// A folder or a program that holds a release.
#[derive(Clone)]
pub(super) struct Install {
    path: PathBuf,
    /// Empty for a local install without a label.
    version: String,
    origin: Origin,
    libraries: Libraries,
}

/// A release on disk, whose parts for one mode have been found.
#[derive(Clone)]
pub struct InstalledRelease<'a> {
    pub planned: &'a PlannedRelease<'a>,
    /// The pinned tools that its commands name.
    pub tools: BTreeMap<&'a str, Tool>,
    pub layout: &'a InstallLayout,
    /// The layout's programs and files.
    pub values: Values,
    /// For the `version` column.
    pub version: String,
    /// The version whose commands apply.
    pub acts_as: String,
    pub origin: Origin,
    /// False for a script, whose digest says nothing of the program that it starts.
    pub digest_is_complete: bool,
    /// Why its program failed when it was asked for its version.
    pub(super) cannot_start: Option<String>,
    /// The sources that were tried in vain.
    pub passed_over: Vec<PassedOver>,
}

type Parts = BTreeMap<String, PathBuf>;

/// The first path under `root` that one of `patterns` matches.
pub fn find(root: &Path, patterns: &[String], fits: fn(&Path) -> bool) -> Option<PathBuf> {
    patterns.iter().flat_map(|pattern| matches(root, pattern)).find(|path| fits(path))
}

/// The paths under `root` that `pattern` matches, in order.
pub fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&Pattern::escape(&root.to_string_lossy())).join(pattern);
    glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect()
}

impl Install {
    pub(super) fn fetched(path: PathBuf, version: String, origin: Origin, libraries: Libraries) -> Self {
        Self { path, version, origin, libraries }
    }

    pub fn local(path: &Path, label: &str) -> Self {
        let origin = Origin { source: Origin::LOCAL.to_owned(), third_party: true, ..Origin::default() };
        Self { path: path.to_owned(), version: label.to_owned(), origin, libraries: Libraries::Found }
    }

    /// Fails if the planned mode has layouts, and this install lacks a part of each.
    pub(super) fn check_parts(&self, planned: &PlannedRelease) -> Result<()> {
        let (runtime, mode) = (planned.runtime, &*planned.mode.name);
        let has_layout = runtime.layouts.iter().any(|layout| layout.when.allows_install(mode, &self.version));
        if has_layout { self.layout(runtime, mode, &self.version).map(drop) } else { Ok(()) }
    }

    /// Finds the first layout of the planned mode that this install has, and asks the program for its version.
    pub fn locate<'a>(
        &self,
        planned: &'a PlannedRelease<'a>,
        cache: &Cache,
        tools_of: impl FnOnce(&InstallLayout) -> Result<BTreeMap<&'a str, Tool>>,
    ) -> Result<InstalledRelease<'a>> {
        let (runtime, mode) = (planned.runtime, &*planned.mode.name);
        let (layout, parts) = self.layout(runtime, mode, &self.version)?;
        let mut origin = Origin { note: planned.note.clone(), ..self.origin.clone() };
        let asking = layout.version.as_ref().map(|words| self.values(layout, &parts).fill_words(words));
        let answer = asking.map(|words| reported(words, cache)).transpose();
        let cannot_start = answer.as_ref().err().map(|error| format!("{error:#}{}", advice_to_start()));
        origin.reported_version = answer.ok().flatten().flatten();

        let (number, starts_as_version) = (Regex::new(r"\d+\.\d+\.\d+")?, Regex::new(r"^\d+\.\d+")?);
        let reported = origin.reported_version.as_deref().and_then(|text| number.find(text)).map(|it| it.as_str());
        let reported = origin.reported_version.as_deref().and_then(|text| runtime.own_version_in(text)).or(reported);
        // Development builds call themselves 0.0.0.
        let reported = reported.filter(|version| *version != "0.0.0");
        let labelled = Some(self.version.trim_start_matches('v')).filter(|label| starts_as_version.is_match(label));
        let acts_as = labelled.or(reported).unwrap_or("newest").to_owned();
        let version = if self.version.is_empty() { reported.unwrap_or("local") } else { &self.version }.to_owned();

        // Again, since only now is the version of a local install known.
        let (layout, parts) = self.layout(runtime, mode, &acts_as)?;
        if planned.local.is_some() {
            origin.digest = local_digest(&parts)?;
        }
        let digest_is_complete = planned.local.is_none() || !parts.values().any(|path| is_script(path));
        let (tools, values) = (tools_of(layout)?, self.values(layout, &parts));
        Ok(InstalledRelease {
            planned,
            tools,
            layout,
            values,
            version,
            acts_as,
            origin,
            digest_is_complete,
            cannot_start,
            passed_over: Vec::new(),
        })
    }

    fn values(&self, layout: &InstallLayout, parts: &Parts) -> Values {
        parts.iter().fold(Values::default(), |values, (name, path)| {
            let loader = if layout.programs.contains_key(name) { self.loader() } else { Vec::new() };
            values.list(name, [loader, vec![path.to_string_lossy().into_owned()]].concat())
        })
    }

    /// The words to put before a program.
    fn loader(&self) -> Vec<String> {
        match self.libraries {
            Libraries::Found => Vec::new(),
            Libraries::WithLoader => platform::loader_in(&self.path),
            Libraries::Beside => {
                let folders = LIBRARY_FOLDERS.iter().flat_map(|pattern| matches(&self.path, pattern));
                let folders: Vec<String> = folders.map(|folder| folder.to_string_lossy().into_owned()).collect();
                vec!["/usr/bin/env".to_owned(), format!("LD_LIBRARY_PATH={}", folders.join(":"))]
            }
        }
    }

    fn layout<'a>(&self, runtime: &'a Runtime, mode: &str, version: &str) -> Result<(&'a InstallLayout, Parts)> {
        let layouts: Vec<&InstallLayout> =
            runtime.layouts.iter().filter(|it| it.when.allows_install(mode, version)).collect();
        // A file stands for the part that it is named like, and failing that for the layout's main program.
        let attempts = layouts
            .iter()
            .map(|&it| (it, self.named_part(it)))
            .filter(|(_, part)| part.is_some() || self.path.is_dir());
        let renamed = layouts.iter().filter(|_| self.path.is_file()).map(|&layout| (layout, main_program(layout)));
        let mut missing = None;
        for (layout, given) in attempts.chain(renamed) {
            match self.parts(layout, given) {
                Ok(parts) => return Ok((layout, parts)),
                Err(error) => missing = missing.or(Some(error)),
            }
        }
        Err(missing.with_context(|| format!("{} has no layout for the mode {mode} in this version", runtime.name))?)
    }

    fn named_part<'a>(&self, layout: &'a InstallLayout) -> Option<&'a str> {
        let name = self.path.file_name().filter(|_| self.path.is_file())?.to_str()?;
        let named = |pattern: &String| {
            Pattern::new(pattern.rsplit('/').next().unwrap_or_default()).is_ok_and(|it| it.matches(name))
        };
        layout.parts().find(|(_, patterns)| patterns.iter().any(named)).map(|(part, _)| part.as_str())
    }

    fn parts(&self, layout: &InstallLayout, given: Option<&str>) -> Result<Parts> {
        let real = self.path.canonicalize()?;
        let roots: Vec<&Path> = match self.path.is_dir() {
            true => vec![&self.path],
            false => [&self.path, &real].into_iter().flat_map(|path| path.ancestors().skip(1).take(2)).collect(),
        };
        let locate = |(name, patterns): (&String, &Vec<String>)| {
            let fits = if layout.programs.contains_key(name) { Path::is_file } else { Path::exists };
            let found = (given == Some(name)).then(|| self.path.clone());
            let found = found.or_else(|| roots.iter().find_map(|root| find(root, patterns, fits)));
            let lacking = || format!("found no {name} at {}; looked for {}", self.path.display(), patterns.join(", "));
            Ok((name.clone(), found.with_context(lacking)?))
        };
        layout.parts().map(locate).collect()
    }
}

fn main_program(layout: &InstallLayout) -> Option<&str> {
    let mut used = layout.run.iter().chain(layout.words()).flat_map(|word| template::names(word));
    used.find(|name| layout.programs.contains_key(*name)).or(layout.files.keys().next().map(String::as_str))
}

/// The first line that a command prints.
fn reported(words: Vec<String>, cache: &Cache) -> Result<Option<String>> {
    let home = cache.scratch()?;
    let conditions = RunOptions::new(Duration::from_secs(30), home.path());
    let said = CommandLine::isolated(words, home.path()).run(conditions)?.output_tail();
    Ok(said.lines().map(str::trim).find(|line| !line.is_empty()).map(|line| format!("{:.200}", scrub::for_run(line))))
}

fn advice_to_start() -> &'static str {
    if platform::has_only_musl() { ". It is built for glibc, and this system has musl: use one with glibc" } else { "" }
}

/// Covers the parts, and the shared libraries near them, where a rebuilt runtime's real change may be.
fn local_digest(parts: &Parts) -> Result<String> {
    let mut marks = Vec::new();
    for path in parts.values() {
        let path = path.canonicalize()?;
        let files = if path.is_dir() { matches(&path, "*") } else { vec![path.clone()] };
        marks.extend(files.iter().filter(|it| it.is_file()).map(|it| digest::of_file(it)).collect::<Result<Vec<_>>>()?);
        let near = ["lib*.so*", "../lib*/lib*.so*", "../lib*/*.dylib", "../../lib/*/lib*.so*"];
        let libraries = near.iter().flat_map(|pattern| matches(&path.with_file_name(""), pattern));
        marks.extend(libraries.filter_map(|it| it.metadata().ok()).map(|it| format!("{} {}", it.len(), it.mtime())));
    }
    Ok(digest::of_parts(marks))
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
