//! What the runtimes are given to run: tests of a suite, or a user's own module.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use wasmgauge_harness::Selection;
use wasmgauge_harness::run::Test;

use super::settings::{MethodChoice, OwnModule, Settings};
use crate::catalog::Preset;
use crate::catalog::suite::Suite;
use crate::support::progress;

pub enum Workload {
    Suite { suite: Box<Suite>, source: Option<PathBuf>, tests: TestChoice },
    Program(Program),
}

/// Which of a suite's tests to measure.
pub enum TestChoice {
    Quick,
    /// All of them, if there is no pattern.
    Matching(Vec<Pattern>),
}

/// A WASI command and what it is run with.
#[derive(Clone, Default)]
pub struct Program {
    pub module: PathBuf,
    pub native: Option<PathBuf>,
    /// Each folder of the host, with its absolute name in the guest.
    pub dirs: Vec<(PathBuf, String)>,
    pub stdin: Option<PathBuf>,
    pub args: Vec<String>,
    pub verify: bool,
}

impl Workload {
    pub(super) fn new(settings: &Settings, preset: &Preset) -> Result<Self> {
        let Settings { select, sampling, own } = settings;
        let upstream = sampling.method == Some(MethodChoice::Upstream);
        ensure!(
            upstream || sampling.iterations.is_none(),
            "--iterations needs --method upstream; lockstep chooses its own"
        );
        if let Some(module) = &own.wasm {
            return Program::new(module, own).map(Self::Program);
        }
        let suite = Suite::load(select.suite.as_deref().unwrap_or(&Suite::shipped()[0]))?;
        let manifest = &suite.manifest;
        ensure!(
            !upstream || manifest.upstream.is_some(),
            "the suite {} has no benchmark mode for --method upstream",
            manifest.name
        );
        let pattern =
            |text: &String| Pattern::new(text.trim()).with_context(|| format!("--test {text} is not a valid pattern"));
        let tests = match &select.test[..] {
            [] if preset.quick_tests && !manifest.quick.is_empty() => TestChoice::Quick,
            patterns => TestChoice::Matching(patterns.iter().map(pattern).collect::<Result<_>>()?),
        };
        let source =
            select.suite_source.as_deref().map(|path| existing("--suite-source", path, Path::is_dir)).transpose()?;
        if manifest.download.is_some() && source.is_none() && !manifest.long.is_empty() {
            tests.pick(&suite, &[&manifest.quick[..], &manifest.long].concat())?;
        }
        Ok(Self::Suite { suite: Box::new(suite), source, tests })
    }
}

impl TestChoice {
    /// The chosen ones among the suite's tests, `names`.
    pub fn pick(&self, suite: &Suite, names: &[String]) -> Result<Vec<Test>> {
        let manifest = &suite.manifest;
        let patterns = match self {
            Self::Quick => manifest.quick.iter().map(|name| Pattern::new(name)).collect::<Result<_, _>>()?,
            Self::Matching(patterns) => patterns.clone(),
        };
        if let Some((name, why)) = patterns.iter().find_map(|pattern| manifest.exclude.get_key_value(pattern.as_str()))
        {
            anyhow::bail!("the suite leaves out the test {name}: it {why}");
        }
        let test = |name: &String| Test {
            name: name.clone(),
            family: suite.family(name),
            beats_native: manifest.beats_native.get(name).cloned(),
            ..Test::default()
        };
        Selection { tests: patterns, ..Selection::default() }.tests(&names.iter().map(test).collect::<Vec<_>>())
    }
}

impl Program {
    fn new(module: &Path, own: &OwnModule) -> Result<Self> {
        let file =
            |flag, path: &Option<PathBuf>| path.as_deref().map(|it| existing(flag, it, Path::is_file)).transpose();
        Ok(Self {
            module: existing("--wasm", module, Path::is_file)?,
            native: file("--native", &own.native)?,
            dirs: own.dir.iter().map(|text| mount(text)).collect::<Result<_>>()?,
            stdin: file("--stdin", &own.stdin)?,
            args: own.args.clone(),
            verify: !own.no_verify,
        })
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
    let host = existing("--dir", Path::new(host), Path::is_dir)?;
    ensure!(
        ![&host, &guest].iter().any(|path| path.to_string_lossy().contains(':')),
        "--dir {text}: runtimes read `:` as a separator, so the folder's path must not hold one"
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

fn existing(flag: &str, path: &Path, fits: fn(&Path) -> bool) -> Result<PathBuf> {
    let found = path.canonicalize().with_context(|| format!("{flag}: cannot open {}", path.display()))?;
    ensure!(fits(&found), "{flag}: {} is {}a folder", path.display(), if found.is_dir() { "" } else { "not " });
    Ok(found)
}
