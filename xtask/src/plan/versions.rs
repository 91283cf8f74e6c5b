//! The versions of a suite or a crate that a run sets side by side: several folders, or one folder at several commits.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::run;
use wasmgauge_harness::words::shell_word;

use super::paths;
use super::settings::{Select, Settings};
use crate::catalog::Preset;
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::git::{Commit, Repository};
use crate::support::{progress, scrub};

const MAX_FOLDERS: usize = 16;
const MAX_COMMITS: usize = 64;
/// What `--rev` calls the working tree, and what the tables do.
const HERE: &str = ".";
const WORKING_TREE: &str = "working-tree";

#[derive(Clone)]
pub struct Version {
    /// Empty if it is alone and was given none.
    pub label: String,
    /// The folder that holds it, or a shipped suite's name.
    pub place: String,
    /// `None` unless revisions were asked for.
    pub revision: Option<Revision>,
}

/// A version from a Git repository.
#[derive(Clone)]
pub struct Revision {
    /// The top of the user's working tree.
    pub repository: PathBuf,
    /// The top of this version's files: that same folder, or a copy of the commit's.
    pub tree: PathBuf,
    /// `None` for the working tree.
    commit: Option<Commit>,
    /// Whether it is one of a history, which goes on without those that do not build.
    pub is_in_history: bool,
}

impl Version {
    /// Those of the crate or the suite. Any other workload has none.
    pub(super) fn of_workload(
        Settings { select, own, .. }: &Settings,
        preset: &Preset,
        cache: &Cache,
    ) -> Result<Vec<Self>> {
        if !own.project.cargo.is_empty() {
            return Self::all("--cargo", &own.project.cargo, select, cache);
        }
        let has_revisions = !select.rev.is_empty() || select.revs.is_some();
        ensure!(
            !has_revisions || !select.suite.is_empty(),
            "a revision is of a folder: name that with --cargo or --suite"
        );
        match &select.suite[..] {
            _ if own.is_given() => Ok(Vec::new()),
            [] => Self::of_folders("--suite", std::slice::from_ref(&preset.suite)),
            texts => Self::all("--suite", texts, select, cache),
        }
    }

    /// The versions that `flag` has named with `texts`. There is at least one.
    fn all(flag: &str, texts: &[String], select: &Select, cache: &Cache) -> Result<Vec<Self>> {
        let folders = Self::of_folders(flag, texts)?;
        if select.rev.is_empty() && select.revs.is_none() {
            return Ok(folders);
        }
        ensure!(
            folders.len() == 1 && folders[0].label.is_empty(),
            "revisions are versions of one folder, so give {flag} once and with no label"
        );
        let folder = paths::folder(&format!("{flag} with a revision"), Path::new(&folders[0].place))?;
        let repository = Repository::around(&folder)?;
        let wanted = match &select.revs {
            Some(range) => in_range(&repository, range)?,
            None => named(&repository, &select.rev)?,
        };
        let _step = progress::step("copying the commits");
        let version = |(label, commit): (String, Option<Commit>)| {
            let export = |it: &Commit| {
                let slot = cache.slot_if(false, "scratch", "commit", &[&it.id])?;
                anyhow::Ok(slot.get_or_fill(|dir| repository.export(&it.id, &dir.join("tree")))?.dir.join("tree"))
            };
            let tree = commit.as_ref().map_or(Ok(repository.root.clone()), export)?;
            let place = tree.join(folder.strip_prefix(&repository.root)?).to_string_lossy().into_owned();
            let is_in_history = select.revs.is_some();
            Ok(Self {
                label,
                place,
                revision: Some(Revision { repository: repository.root.clone(), tree, commit, is_in_history }),
            })
        };
        wanted.into_iter().map(version).collect()
    }

    fn of_folders(flag: &str, texts: &[String]) -> Result<Vec<Self>> {
        ensure!(texts.len() <= MAX_FOLDERS, "{flag} is given more than the limit of {MAX_FOLDERS} times");
        let mut versions: Vec<Self> = Vec::new();
        for text in texts {
            // A folder may have `=` in its name.
            let (label, place) = match text.split_once('=').filter(|_| !Path::new(text).exists()) {
                Some((label, place)) => (label.trim(), place),
                None if texts.len() == 1 => ("", text.as_str()),
                None => (Path::new(text).file_name().and_then(|name| name.to_str()).unwrap_or_default(), text.as_str()),
            };
            let is_taken = versions.iter().any(|other| other.label.eq_ignore_ascii_case(label));
            ensure!(
                !(label.contains('/') || is_taken || (label.is_empty() && texts.len() > 1)),
                "{flag} {text} needs a label of its own, with no / in it, as in {flag} old=DIR {flag} new=DIR"
            );
            versions.push(Self { label: label.to_owned(), place: place.to_owned(), revision: None });
        }
        Ok(versions)
    }

    pub fn is_in_history(&self) -> bool {
        self.revision.as_ref().is_some_and(|revision| revision.is_in_history)
    }

    /// What is wrong with it, with its label if it has one.
    pub fn blamed(&self, error: anyhow::Error) -> anyhow::Error {
        if self.label.is_empty() { error } else { error.context(format!("in {}", self.label)) }
    }

    /// The name of its variant of a build, and the two parts of that if it has a label.
    pub fn variant(&self, build: &str) -> (String, Option<run::LabelledVariant>) {
        match self.label.clone() {
            label if label.is_empty() => (build.to_owned(), None),
            label => (format!("{label}/{build}"), Some(run::LabelledVariant { label, build: build.to_owned() })),
        }
    }

    /// How the manifest describes it, if it comes from Git.
    pub fn described(&self) -> Option<run::Commit> {
        let commit = self.revision.as_ref()?.commit.as_ref();
        let (id, subject) = commit.map(|it| (it.id.clone(), scrub::for_run(&it.subject))).unwrap_or_default();
        Some(run::Commit { label: self.label.clone(), id, subject, skipped: None })
    }
}

/// The commits of `--rev`, with their labels. A single one is set against the working tree.
fn named(repository: &Repository, revisions: &[String]) -> Result<Vec<(String, Option<Commit>)>> {
    ensure!(revisions.len() <= MAX_FOLDERS, "--rev is given more than the limit of {MAX_FOLDERS} times");
    let revisions: Vec<&str> = revisions.iter().map(|revision| revision.trim()).collect();
    let implied = matches!(revisions[..], [only] if only != HERE).then_some(HERE);
    let mut all: Vec<(String, Option<Commit>)> = Vec::new();
    for revision in revisions.into_iter().chain(implied) {
        ensure!(
            !revision.contains(".."),
            "--rev takes one revision: for a range, use `history --revs {}`",
            shell_word(revision)
        );
        let label = if revision == HERE { WORKING_TREE.to_owned() } else { revision.replace('/', "-") };
        ensure!(all.iter().all(|(other, _)| !other.eq_ignore_ascii_case(&label)), "--rev {revision} is given twice");
        all.push((label, (revision != HERE).then(|| repository.commit(revision)).transpose()?));
    }
    Ok(all)
}

/// The commits of `A..B`, with `A`, so that the first after it has something to be set against.
fn in_range(repository: &Repository, range: &str) -> Result<Vec<(String, Option<Commit>)>> {
    let ends = range.split_once("..").filter(|(first, last)| !first.trim().is_empty() && !last.starts_with('.'));
    let (first, last) = ends.context("--revs takes a range with two dots, such as v1.0..main or HEAD~10..")?;
    let last = Some(last.trim()).filter(|last| !last.is_empty()).unwrap_or("HEAD");
    let commits = repository.line(&repository.commit(first.trim())?, &repository.commit(last)?, MAX_COMMITS)?;
    ensure!(commits.len() > 1, "--revs {range} holds only one commit");
    ensure!(
        commits.len() <= MAX_COMMITS,
        "--revs {range} is over the limit of {MAX_COMMITS} commits: take it in parts"
    );
    Ok(commits.into_iter().map(|commit| (commit.short_id.clone(), Some(commit))).collect())
}

/// Commits of a history that were left out, each with its label and the reason.
#[derive(Clone, Default)]
pub struct Skipped(pub Vec<(String, String)>);

impl Skipped {
    pub fn marked_in(&self, mut commits: Vec<run::Commit>) -> Vec<run::Commit> {
        for (label, why) in &self.0 {
            commits.iter_mut().filter(|commit| commit.label == *label).for_each(|it| it.skipped = Some(why.clone()));
        }
        commits
    }

    /// What was made of `version`. If that has failed, a history notes it and goes on, and any other run ends.
    pub fn unless_broken<T>(&mut self, version: &Version, made: Result<T>) -> Result<Option<T>> {
        match made {
            Err(error) if version.is_in_history() && !error.is::<CannotMeasure>() => {
                progress::warn(&format!("skipping {}: {error:#}", version.label));
                let first_lines: Vec<String> = format!("{error:#}").lines().take(2).map(scrub::for_run).collect();
                self.0.push((version.label.clone(), first_lines.join(" ")));
                Ok(None)
            }
            made => made.map(Some).map_err(|error| version.blamed(error)),
        }
    }
}
