//! One version of a project in its mirror, and the calls of Cargo that build its benches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmgauge_harness::unknown;
use wasmgauge_harness::words::group_by;

use super::command::{Cargo, Message};
use super::manifests::{self, Purpose};
use super::mirror::{LOCK_FILE, Mirror, write_if_changed};
use super::workspace::{Bench, Package, Workspace};
use crate::module::{self, Module, ValidModule};
use crate::plan::cargo::{CrateBuild, PlannedCrate, TARGETS};
use crate::plan::settings::CargoProject;
use crate::plan::versions::Version;
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::tree::Tree;
use crate::support::{digest, machine, progress};

/// Makes getrandom 0.3 and later take the back end that our crate has.
const CUSTOM_GETRANDOM: &str = r#"--cfg=getrandom_backend="custom""#;

/// Where one version of a project lies.
pub struct Source {
    /// The top folder of the user's own project.
    pub original: PathBuf,
    /// That of this version's files, which for a commit is another.
    pub tree: Tree,
    /// From there to the folder that `--cargo` names.
    inner: PathBuf,
}

/// One version, while it is in the mirror.
pub struct Project<'a> {
    mirror: &'a Mirror,
    cache: &'a Cache,
    choices: &'a CargoProject,
    has_lines: bool,
    label: &'a str,
    folder: PathBuf,
    workspace: Workspace,
    /// The lock file as it came. Cargo takes out of it whatever one build does not need.
    lock: Option<Vec<u8>>,
}

/// What one way of building has made of each bench target, by its name.
pub type Outcomes = BTreeMap<String, Result<Program>>;

#[derive(Clone)]
pub struct Program {
    pub module: Module,
    /// Its package's folder in the mirror.
    pub folder: PathBuf,
    /// Its package's `cdylib` if that has one, or else itself. A module has no custom sections here.
    pub shipped: Module,
}

/// What rustc is asked for.
struct Flavour<'a> {
    target: String,
    profile: Vec<&'a str>,
    /// All of them, or none to leave the user's as they are.
    rustflags: Vec<String>,
}

impl Source {
    pub fn of(version: &Version, cache: &Cache) -> Result<Self> {
        let folder = Path::new(&version.place);
        ensure!(folder.join("Cargo.toml").is_file(), "the folder that --cargo names has no Cargo.toml");
        let (original, root) = match &version.revision {
            Some(revision) => (revision.repository.clone(), revision.tree.clone()),
            None => Workspace::root_around(Cargo::in_users(folder, cache)).map(|root| (root.clone(), root))?,
        };
        let inner = folder.strip_prefix(&root).context("its workspace's top folder is not above it")?.to_owned();
        Ok(Self { original, tree: Tree::list_for_cargo(&root)?, inner })
    }

    /// A digest of the files that a bench could read. Even Rust's sources are among them, since parsers take those as input.
    pub fn digest_of_data(&self) -> Result<String> {
        let is_code = |path: &Path| path.ends_with("Cargo.toml") || path.iter().any(|part| part == ".cargo");
        let of_file = |path: &Path| Ok(format!("{} {}", path.display(), digest::of_file(&self.tree.root.join(path))?));
        Ok(digest::of_parts(self.tree.paths().filter(|path| !is_code(path)).map(of_file).collect::<Result<Vec<_>>>()?))
    }
}

impl<'a> Project<'a> {
    /// Puts `source` into `mirror`, in the place of any other version.
    pub fn open(
        mirror: &'a Mirror,
        source: &Source,
        label: &'a str,
        PlannedCrate { choices, has_lines, .. }: &'a PlannedCrate,
        cache: &'a Cache,
    ) -> Result<Self> {
        mirror.take(&source.tree).context(CannotMeasure)?;
        let folder: PathBuf = mirror.root.join(&source.inner).components().collect();
        manifests::stand_alone(&folder, &mirror.root)?;
        let workspace = Workspace::read(mirror.cargo(&folder, cache))?;
        // A path that leaves the mirror leads through a link to the user's own files.
        let is_outside =
            |it: &&Package| !it.manifest_path.canonicalize().is_ok_and(|path| path.starts_with(&mirror.root));
        if let Some(Package { name, .. }) = workspace.packages.iter().find(is_outside) {
            bail!(
                "its member {name} lies outside the workspace's folder: pass --rev . to build in a copy of the whole repository"
            );
        }
        let lock = std::fs::read(workspace.workspace_root.join(LOCK_FILE)).ok();
        Ok(Self { mirror, cache, choices, has_lines: *has_lines, label, folder, workspace, lock })
    }

    fn cargo(&self) -> Cargo<'_> {
        self.mirror.cargo(&self.folder, self.cache)
    }

    fn benches(&self) -> Result<Vec<Bench<'_>>> {
        let benches = self.workspace.benches(&self.folder, self.choices)?;
        let known: BTreeSet<&String> = benches.iter().flat_map(|bench| bench.package.features.keys()).collect();
        match self.choices.all_features().find(|name| !name.contains('/') && !known.iter().any(|it| it == name)) {
            Some(name) => Err(unknown("feature", name, known)),
            None => Ok(benches),
        }
    }

    /// The name and the version of the first package that has a chosen bench.
    pub fn name_and_version(&self) -> Result<(String, String)> {
        let package = self.benches()?[0].package;
        Ok((package.name.clone(), package.version.clone()))
    }

    pub fn rust_version(&self) -> Result<String> {
        Ok(self.cargo().version_and_host()?.0)
    }

    /// The target for WebAssembly.
    pub fn target(&self) -> Result<String> {
        self.cargo().target(self.choices.target.as_deref())
    }

    /// Builds the benches whose names are wanted, as `cargo bench` would.
    pub fn native(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Outcomes> {
        let flavour =
            Flavour { target: self.cargo().version_and_host()?.1, profile: Vec::new(), rustflags: Vec::new() };
        let benches: Vec<Bench> = self.benches()?.into_iter().filter(|bench| is_wanted(&bench.name())).collect();
        self.programs(&benches, &flavour, "native")
    }

    pub fn webassembly(&self, build: &CrateBuild, target: &str) -> Result<Outcomes> {
        let mut added = build.rustflags();
        added.extend((target == TARGETS[1]).then(|| CUSTOM_GETRANDOM.to_owned()));
        let own =
            (!added.is_empty()).then(|| self.cargo().rustflags(target, &self.mirror.home.join("flags"))).transpose()?;
        let rustflags = [own.unwrap_or_default(), added].concat();
        self.programs(
            &self.benches()?,
            &Flavour { target: target.to_owned(), profile: build.profile(), rustflags },
            &build.name,
        )
    }

    /// Benches are built together, as `cargo bench` builds them. One that fails may have failed for what only another needs, or
    /// for a dependency that we took for unused. So it is tried alone, and then with every dependency.
    fn programs(&self, benches: &[Bench], flavour: &Flavour, name: &str) -> Result<Outcomes> {
        let version = if self.label.is_empty() { String::new() } else { format!(" of {}", self.label) };
        let _step = progress::step(&format!("building the benches{version} with Cargo ({name})"));
        let mut programs = Outcomes::new();
        for (_, together) in group_by(benches, |bench| (&bench.package.name, &bench.target.required_features)) {
            let words = together.iter().flat_map(|bench| bench.words.clone()).collect();
            let mut made = self.attempt(&together, Some(&words), flavour)?;
            for &bench in &together {
                let alone = (together.len() > 1).then_some(Some(&bench.words));
                let has_others =
                    bench.package.dependencies.iter().any(|it| it.is_for_development() && !it.is_among(&bench.words));
                let mut outcome = made.remove(&bench.name()).context("each bench has an outcome")?;
                for words in alone.into_iter().chain(has_others.then_some(None)) {
                    if outcome.is_err() {
                        let again = self.attempt(&[bench], words, flavour)?.into_values().next();
                        outcome = again.filter(|again| again.is_ok() || words.is_some()).unwrap_or(outcome);
                    }
                }
                programs.insert(bench.name(), outcome);
            }
        }
        Ok(programs)
    }

    /// One build of some benches of one package, with only the development dependencies that `words` name.
    fn attempt(&self, benches: &[&Bench], words: Option<&BTreeSet<String>>, flavour: &Flavour) -> Result<Outcomes> {
        let (package, cargo) = (benches[0].package, self.mirror.cargo(benches[0].package.folder(), self.cache));
        let asked =
            self.choices.all_features().filter(|name| name.contains('/') || package.features.contains_key(*name));
        let features: Vec<&str> = asked.chain(benches[0].target.required_features.iter().map(String::as_str)).collect();
        let selection = [format!("--target={}", flavour.target), format!("--features={}", features.join(","))];

        if let Some(lock) = &self.lock {
            write_if_changed(&self.workspace.workspace_root.join(LOCK_FILE), lock)?;
        }
        let mut purpose = Purpose { package, words, supplies_getrandom: false };
        manifests::write(&self.workspace, &purpose, &self.mirror.home)?;
        if flavour.target == TARGETS[1] {
            let tree = cargo.run(&["cargo", "tree", "--prefix=none", &selection[0], &selection[1]], &[])?.text;
            purpose.supplies_getrandom = tree.lines().any(|line| line.starts_with("getrandom v0.2."));
            manifests::write(&self.workspace, &purpose, &self.mirror.home)?;
        }

        let start = ["cargo", "build", "--profile=bench", "--keep-going", "--message-format=json-render-diagnostics"];
        let mut command: Vec<String> = start.map(String::from).into_iter().chain(selection).collect();
        command.push(format!("--target-dir={}", self.mirror.home.join("target").display()));
        command.extend(benches.iter().map(|bench| format!("--bench={}", bench.target.name)));
        // The names of functions stay, for `explain`.
        let for_explain = if self.has_lines {
            &["strip = false", "debug = 'line-tables-only'"][..]
        } else {
            &["strip = 'debuginfo'"]
        };
        for line in flavour.profile.iter().chain(for_explain) {
            command.extend(["release", "bench"].map(|profile| format!("--config=profile.{profile}.{line}")));
        }
        let output = cargo.run(&command, &flavour.rustflags)?;
        if output.failure.is_some() {
            machine::check_shortage(&self.mirror.home).context(CannotMeasure)?;
        }
        let (executables, library) = made_for(package, output.messages());
        let outcome = |bench: &&Bench| {
            let Some(path) = executables.get(&bench.target.name) else {
                let why = output.failure.as_ref().map(ToString::to_string).unwrap_or_default();
                let why = why.replace(&format!("{}/", self.mirror.root.display()), "");
                return Ok((bench.name(), Err(anyhow!("it does not build for {}: {why}", flavour.target))));
            };
            let (module, shipped) = match flavour.target.starts_with("wasm") {
                true => (self.module(path, &["name", ".debug_"])?, self.module(library.as_ref().unwrap_or(path), &[])?),
                false => self.native_copy(path).map(|copy| (copy.clone(), copy))?,
            };
            Ok((bench.name(), Ok(Program { module, folder: package.folder().to_owned(), shipped })))
        };
        benches.iter().map(outcome).collect()
    }

    /// A copy that outlasts Cargo's next build, with no custom section but `kept`.
    fn module(&self, path: &Path, kept: &[&str]) -> Result<Module> {
        ValidModule::new(module::without_custom_sections(&std::fs::read(path)?, kept)?.finish())?
            .as_file(None, self.cache)
    }

    fn native_copy(&self, path: &Path) -> Result<Module> {
        let slot = self.cache.slot_if(false, "scratch", "bench", &[&digest::of_file(path)?])?;
        Module::native(&slot.get_or_fill(|dir| Ok(std::fs::copy(path, dir.join("bench"))?))?.dir.join("bench"))
    }
}

/// The programs of a package's benches by their names, and its module if it is a `cdylib`.
fn made_for(
    package: &Package,
    messages: impl Iterator<Item = Message>,
) -> (BTreeMap<String, PathBuf>, Option<PathBuf>) {
    let (mut executables, mut library) = (BTreeMap::new(), None);
    for message in messages {
        let Message::CompilerArtifact { manifest_path, target, filenames, executable } = message else { continue };
        if manifest_path == package.manifest_path && target.is("cdylib") {
            library = filenames.into_iter().find(|file| file.extension().is_some_and(|it| it == "wasm"));
        } else if manifest_path == package.manifest_path && target.is("bench") {
            executables.extend(executable.map(|path| (target.name, path)));
        }
    }
    (executables, library)
}
