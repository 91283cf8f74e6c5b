//! Reads the flags about what the user has built, and what a command is run with.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use wasmgauge_harness::run::{LabelledVariant, ONLY_VARIANT};

use super::paths;
use super::settings::OwnModule;
use crate::support::progress;

const MAX_MODULES: usize = 64;
const MAX_ENVIRONMENT_BYTES: usize = 64 << 10;

/// What the user has built, and what each of the modules is given.
pub struct OwnFiles {
    pub modules: Vec<LabelledFile>,
    pub native: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub stub_imports: bool,
    pub verify: bool,
}

pub struct LabelledFile {
    /// The name of its variant.
    pub label: String,
    /// The two parts of a label that the user has written as `VERSION/BUILD`, or that is made of a folder and a name.
    pub labelled: Option<LabelledVariant>,
    pub path: PathBuf,
}

/// What a command is run with.
#[derive(Default)]
pub struct Invocation {
    /// Each folder of the host, with its absolute name in the guest.
    pub dirs: Vec<(PathBuf, String)>,
    pub stdin: Option<PathBuf>,
    pub args: Vec<String>,
    pub reported: Option<Reported>,
}

/// How to find the figure that a command prints of itself.
pub struct Reported {
    pub pattern: Regex,
    pub is_rate: bool,
}

impl OwnFiles {
    pub(super) fn new(own: &OwnModule) -> Result<Self> {
        Ok(Self {
            modules: labelled(&own.wasm)?,
            native: own.native.as_deref().map(|path| paths::file("--native", path)).transpose()?,
            environment: environment(&own.guest_env)?,
            stub_imports: own.stub_imports,
            verify: !own.no_verify,
        })
    }
}

impl LabelledFile {
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

fn labelled(texts: &[String]) -> Result<Vec<LabelledFile>> {
    ensure!(texts.len() <= MAX_MODULES, "--wasm is given more than the limit of {MAX_MODULES} times");
    let mut files: Vec<LabelledFile> = Vec::new();
    for text in texts {
        // A file may have `=` in its name.
        let (label, path) = match text.split_once('=').filter(|_| !Path::new(text).is_file()) {
            Some((label, path)) => (label.trim().to_owned(), Path::new(path)),
            None if texts.len() == 1 => (ONLY_VARIANT.to_owned(), Path::new(text)),
            None => (label_from_name(Path::new(text), texts), Path::new(text)),
        };
        let path = paths::readable("--wasm", path)?;
        ensure!(!label.is_empty() && !label.contains(char::is_control), "--wasm {text}: write it as LABEL=FILE");
        ensure!(
            files.iter().all(|other| !other.label.eq_ignore_ascii_case(&label)),
            "two modules would be named {label}: label them, as in --wasm old=FILE --wasm new=FILE"
        );
        let parts = label.split_once('/');
        let labelled = parts.map(|(label, build)| LabelledVariant { label: label.into(), build: build.into() });
        files.push(LabelledFile { label, labelled, path });
    }
    Ok(files)
}

/// The file's name without its extension, after that of its folder if `all` hold it more than once.
fn label_from_name(path: &Path, all: &[String]) -> String {
    let stem = path.file_stem().unwrap_or_default();
    let is_shared = all.iter().filter(|other| Path::new(other).file_stem() == Some(stem)).count() > 1;
    let folder = path.parent().and_then(Path::file_name).filter(|_| is_shared).unwrap_or_default();
    Path::new(folder).join(stem).to_string_lossy().into_owned()
}

fn environment(texts: &[String]) -> Result<BTreeMap<String, String>> {
    ensure!(texts.concat().len() <= MAX_ENVIRONMENT_BYTES, "--guest-env is over the limit of 64 KiB in all");
    let variable = |text: &String| {
        let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, value) = parts.context("--guest-env takes NAME=VALUE")?;
        Ok((name.to_owned(), value.to_owned()))
    };
    texts.iter().map(variable).collect()
}

impl Invocation {
    pub(super) fn new(own: &OwnModule) -> Result<Self> {
        let time = own.reported_time.as_deref().map(|text| Reported::new("--reported-time", text, false));
        let rate = own.reported_rate.as_deref().map(|text| Reported::new("--reported-rate", text, true));
        Ok(Self {
            dirs: own.dir.iter().map(|text| mount(text)).collect::<Result<_>>()?,
            stdin: own.stdin.as_deref().map(|path| paths::readable("--stdin", path)).transpose()?,
            args: own.args.clone(),
            reported: time.or(rate).transpose()?,
        })
    }
}

impl Reported {
    pub fn new(flag: &str, text: &str, is_rate: bool) -> Result<Self> {
        let pattern = Regex::new(text).with_context(|| format!("{flag} is not a regular expression"))?;
        ensure!(pattern.captures_len() > 1, "{flag} needs a group around the figure, as in 'Score: ([0-9.]+)'");
        Ok(Self { pattern, is_rate })
    }
}

/// A guest starts in `/`, so a relative name there finds the same file as it does natively.
fn mount(text: &str) -> Result<(PathBuf, String)> {
    let (host, guest) = text.split_once("::").unwrap_or((text, text));
    let guest: PathBuf = Path::new("/").join(guest).components().collect();
    ensure!(
        guest.components().all(|part| part != Component::ParentDir),
        "--dir {text}: a guest has nothing above its root; name the folder for it, as in --dir {host}::/data"
    );
    let host = paths::folder("--dir", Path::new(host))?;
    ensure!(
        !guest.to_string_lossy().contains(':'),
        "--dir {text}: runtimes read `:` as a separator, so the guest's name for it must not hold one"
    );
    let leads_out = |entry: &walkdir::DirEntry| {
        entry.path_is_symlink() && entry.path().canonicalize().is_ok_and(|end| !end.starts_with(&host))
    };
    if let Some(link) = walkdir::WalkDir::new(&host).into_iter().flatten().find(leads_out) {
        progress::warn(&format!(
            "{} links out of its folder, and some runtimes let the guest follow it",
            link.path().display()
        ));
    }
    Ok((host, guest.to_string_lossy().into_owned()))
}
