//! Reads commits from a user's repository, and writes nothing into it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output_tail::quote;

/// With any of these, Git would leave files out of a copy, or write into the repository.
const SETTINGS: [&str; 3] = ["core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"];
const MODE_OF_SUBMODULE: &str = "160000 commit ";

pub struct Repository {
    /// The top of its working tree.
    pub root: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub short_id: String,
    pub subject: String,
}

/// Runs Git in `folder`, with `index` in the place of the repository's own.
fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String> {
    let words = SETTINGS.iter().flat_map(|setting| ["-c", setting]).chain(arguments.iter().copied());
    let command = duct::cmd("git", words).dir(folder).stdin_null().stdout_capture().stderr_capture().unchecked();
    let done = index.into_iter().fold(command, |command, index| command.env("GIT_INDEX_FILE", index)).run();
    let done = done.context("cannot start `git`; install it and put it on the PATH")?;
    ensure!(done.status.success(), "`git {}` failed{}", arguments[0], quote(&String::from_utf8_lossy(&done.stderr)));
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

impl Repository {
    /// The one that holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        let root = git(folder, None, &["rev-parse", "--show-toplevel"]);
        let root = root.with_context(|| format!("{} is in no Git repository", folder.display()))?;
        Ok(Self { root: Path::new(root.trim_end_matches('\n')).canonicalize()? })
    }

    /// Oldest first.
    fn log(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let start = ["rev-list", "--no-commit-header", "--reverse", "--format=%H %h %s"];
        let commit = |line: &str| {
            let mut parts = line.splitn(3, ' ').map(str::to_owned);
            Some(Commit { id: parts.next()?, short_id: parts.next()?, subject: parts.next().unwrap_or_default() })
        };
        Ok(git(&self.root, None, &[&start, selection, &["--"]].concat())?.lines().filter_map(commit).collect())
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let id =
            git(&self.root, None, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
        let id = id.ok().with_context(|| {
            let ask = |question: &[&str]| git(&self.root, None, question).unwrap_or_default();
            let hint = match ask(&["rev-parse", "--is-shallow-repository"]).trim() {
                "true" => "It is a shallow clone, so fetch that first".to_owned(),
                _ => {
                    format!("The number of commits up to its HEAD is {}", ask(&["rev-list", "--count", "HEAD"]).trim())
                }
            };
            format!("the repository at {} has no revision `{revision}`. {hint}", self.root.display())
        })?;
        self.log(&["--max-count=1", id.trim()])?.pop().context("a commit has itself in its log")
    }

    /// `first`, and at most `most` commits after it up to `last`. A merge stands for the commits that it brought in.
    pub fn line(&self, first: &Commit, last: &Commit, most: usize) -> Result<Vec<Commit>> {
        let is_ancestor = git(&self.root, None, &["merge-base", "--is-ancestor", &first.id, &last.id]).is_ok();
        ensure!(is_ancestor, "{} is no ancestor of {}: name the older commit first", first.short_id, last.short_id);
        let range = format!("{}..{}", first.id, last.id);
        let mut later = self.log(&["--first-parent", &format!("--max-count={most}"), &range])?;
        // If `first` came in with a merge, the commits before that merge do not have it.
        let descendants = git(&self.root, None, &["rev-list", "--ancestry-path", &range, "--"])?;
        later.retain(|commit| descendants.contains(&commit.id));
        Ok([vec![first.clone()], later].concat())
    }

    /// Writes the files of the commit `id` into `target`, with those of each submodule that the working tree has.
    pub fn export(&self, id: &str, target: &Path) -> Result<()> {
        let beside = tempfile::tempdir()?;
        let index = beside.path().join("index");
        git(&self.root, Some(&index), &["read-tree", id])?;
        git(&self.root, Some(&index), &["checkout-index", "--all", &format!("--prefix={}/", target.display())])?;
        for entry in git(&self.root, None, &["ls-tree", "-r", "-z", id])?.split('\0') {
            let Some((id, path)) = entry.strip_prefix(MODE_OF_SUBMODULE).and_then(|it| it.split_once('\t')) else {
                continue;
            };
            if self.root.join(path).join(".git").exists() {
                let exported = Self { root: self.root.join(path) }.export(id, &target.join(path));
                exported.with_context(|| format!("the submodule {path} lacks its commit {id:.12}: fetch it there"))?;
            }
        }
        Ok(())
    }
}
