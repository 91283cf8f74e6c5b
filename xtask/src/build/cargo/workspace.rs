//! What Cargo says of a project, and which of its benches are criterion's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use walkdir::WalkDir;
use wasmgauge_harness::unknown;
use wasmgauge_harness::words::list;

use super::command::Cargo;
use crate::plan::settings::CargoProject;

/// The packages that have criterion's interface.
const HARNESSES: [&str; 2] = ["criterion", "codspeed-criterion-compat"];

#[derive(Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
    pub targets: Vec<Target>,
    pub features: BTreeMap<String, Vec<String>>,
    /// The manifest as its author wrote it.
    #[serde(skip)]
    pub manifest: toml::Table,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    rename: Option<String>,
    pub req: semver::VersionReq,
    /// `dev`, `build`, or none for a normal one.
    pub kind: Option<String>,
    pub optional: bool,
    pub features: Vec<String>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

/// A bench target: one program, which has any number of criterion's benches.
#[derive(Clone)]
pub struct Bench<'w> {
    pub package: &'w Package,
    pub target: &'w Target,
    /// Every word of its sources, and so the name of each crate that it uses.
    pub words: BTreeSet<String>,
}

impl Dependency {
    /// Its key in the manifest.
    pub fn key(&self) -> &str {
        self.rename.as_deref().unwrap_or(&self.name)
    }

    pub fn is_harness(&self) -> bool {
        HARNESSES.contains(&self.name.as_str())
    }

    pub fn is_for_development(&self) -> bool {
        self.kind.as_deref() == Some("dev")
    }

    pub fn is_among(&self, words: &BTreeSet<String>) -> bool {
        words.contains(&self.key().replace('-', "_"))
    }
}

impl Target {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|its| its == kind)
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }

    /// Whether Rust's own harness is turned off for `target`, as criterion needs.
    fn has_own_main(&self, target: &Target) -> bool {
        let tables = self.manifest.get("bench").and_then(toml::Value::as_array).into_iter().flatten();
        let mut its = tables.filter(|table| table.get("name").and_then(toml::Value::as_str) == Some(&target.name));
        its.any(|table| table.get("harness").and_then(toml::Value::as_bool) == Some(false))
    }

    /// The words of a target's file, and of the files beside and below it that are no target's own.
    fn words_of(&self, target: &Target) -> BTreeSet<String> {
        let is_its = |file: &Path| {
            let is_other = self.targets.iter().any(|other| other.src_path == file && file != target.src_path);
            file.extension().is_some_and(|it| it == "rs") && !is_other
        };
        let files =
            WalkDir::new(target.src_path.with_file_name("")).into_iter().flatten().filter(|it| is_its(it.path()));
        let text: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(str::to_owned).collect()
    }

    fn benches(&self) -> impl Iterator<Item = Bench<'_>> {
        let targets = self.targets.iter().filter(|target| target.is("bench") && self.has_own_main(target));
        let benches = targets.map(|target| Bench { package: self, target, words: self.words_of(target) });
        benches.filter(|bench| self.dependencies.iter().any(|it| it.is_harness() && it.is_among(&bench.words)))
    }
}

impl Bench<'_> {
    /// Names it among all of a workspace, and in every version.
    pub fn name(&self) -> String {
        format!("{}/{}", self.package.name, self.target.name)
    }
}

impl Workspace {
    /// The top folder of the workspace that `cargo`'s folder is in.
    pub fn root_around(cargo: Cargo) -> Result<PathBuf> {
        let manifest = cargo.read(&["cargo", "locate-project", "--workspace", "--message-format=plain"])?;
        Ok(Path::new(&manifest).with_file_name("").canonicalize()?)
    }

    /// Reading it resolves no dependency, and writes nothing.
    pub fn read(cargo: Cargo) -> Result<Self> {
        let json = cargo.read(&["cargo", "metadata", "--no-deps", "--format-version=1"])?;
        let mut workspace: Self = serde_json::from_str(&json).context("cannot read what `cargo metadata` prints")?;
        for package in &mut workspace.packages {
            package.manifest = std::fs::read_to_string(&package.manifest_path)?.parse()?;
        }
        Ok(workspace)
    }

    /// The chosen benches of the package in `folder`, or of all packages if that is the top of the workspace.
    pub fn benches(&self, folder: &Path, choices: &CargoProject) -> Result<Vec<Bench<'_>>> {
        let is_named = |name: &str, names: &[String]| names.iter().any(|it| it.trim().eq_ignore_ascii_case(name));
        let check = |kind: &str, wanted: &[String], known: Vec<&String>| {
            let is_unknown = |name: &&String| !known.iter().any(|it| is_named(it, std::slice::from_ref(name)));
            wanted.iter().find(is_unknown).map_or(Ok(()), |name| Err(unknown(kind, name, &known)))
        };
        check("package", &choices.package, self.packages.iter().map(|package| &package.name).collect())?;
        let is_chosen = |package: &&Package| match &choices.package[..] {
            [] => folder == self.workspace_root || folder == package.folder(),
            names => is_named(&package.name, names),
        };
        let packages: Vec<&Package> = self.packages.iter().filter(is_chosen).collect();
        let mut benches: Vec<Bench> = packages.iter().flat_map(|package| package.benches()).collect();
        if benches.is_empty() {
            bail!("{} has no criterion bench: {}", list(packages.iter().map(|it| &it.name)), why_none(&packages));
        }
        check("criterion bench", &choices.bench, benches.iter().map(|bench| &bench.target.name).collect())?;
        benches.retain(|bench| choices.bench.is_empty() || is_named(&bench.target.name, &choices.bench));
        Ok(benches)
    }
}

fn why_none(packages: &[&Package]) -> &'static str {
    if !packages.iter().flat_map(|package| &package.targets).any(|target| target.is("bench")) {
        "it has no bench target. Add one, or measure its exports with --wasm and --invoke"
    } else if !packages.iter().flat_map(|package| &package.dependencies).any(Dependency::is_harness) {
        "criterion is not among its dependencies, and no other harness is supported"
    } else {
        "a bench must use criterion, and have `harness = false` in its [[bench]] table"
    }
}
