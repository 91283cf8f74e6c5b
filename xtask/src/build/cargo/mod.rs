//! Builds a crate's criterion benches unchanged, against `wasm-modules/criterion`: each version in each way as WebAssembly,
//! and the first version natively.
//!
//! `mirror` copies a version, `workspace` finds its benches, `manifests` puts our crate in criterion's place, and `project`
//! has Cargo build them.

mod command;
mod manifests;
mod mirror;
mod project;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use wasmgauge_harness::run::LabelledVariant;
use wasmgauge_harness::words::distinct;

use super::wasm_opt;
use crate::catalog::Variant;
use crate::catalog::tuning::wasm_opt_level;
use crate::module::{self, ValidModule};
use crate::pipeline::Resources;
use crate::plan::cargo::{CrateBuild, PlannedCrate};
use crate::plan::versions::{Skipped, Version};
use crate::precompile::Mount;
use crate::rewrite::outline::Outline;
use crate::rewrite::{self, Entry};
use crate::support::cache::Cache;
use mirror::Mirror;
use project::{Outcomes, Program, Project, Source};

/// Programs by the names of their bench targets.
type Programs = BTreeMap<String, Program>;

pub struct BuiltCrate<'a> {
    /// Those of its first package with a bench, in the first version.
    pub name: String,
    pub version: String,
    /// The release of Rust, and the target.
    pub toolchain: String,
    pub native: Programs,
    /// Those of the first version come first.
    pub variants: Vec<BuiltVariant<'a>>,
    /// The bench targets that some build lacks, each with the reason.
    pub left_out: BTreeMap<String, String>,
    pub skipped: Skipped,
    /// They hold the files that guests read.
    _mirrors: Vec<Mirror>,
}

/// One version, built in one way.
pub struct BuiltVariant<'a> {
    pub name: String,
    pub labelled: Option<LabelledVariant>,
    pub programs: Programs,
    pub features: Vec<String>,
    pub nearest: &'a Variant,
    /// The imports that do nothing.
    pub stubs: Vec<String>,
    /// Of the files that its benches could read.
    pub digest_of_files: String,
    /// Where the mirror is, and where this version's files are once another has taken its place there.
    mirror: PathBuf,
    own_files: Option<Arc<tempfile::TempDir>>,
}

/// What is known of one version so far.
struct BuiltVersion<'a> {
    version: &'a Version,
    source: Source,
    mirror: usize,
    variants: Vec<BuiltVariant<'a>>,
    left_out: BTreeMap<String, String>,
}

struct CrateBuilder<'a> {
    resources: Resources<'a>,
    planned: &'a PlannedCrate<'a>,
    mirrors: Vec<Mirror>,
    /// The target that the first build chose. All others must have it too.
    target: Option<String>,
}

impl BuiltVariant<'_> {
    /// A guest sees its version's files where they were when it was built, and starts in its package's folder.
    pub fn mount_for(&self, program: &Program) -> Mount {
        let host = self.own_files.as_ref().map_or(&*self.mirror, |folder| folder.path()).to_owned();
        let [guest, start] = [&self.mirror, &program.folder].map(|path| path.to_string_lossy().into_owned());
        Mount { host, guest, start, digest: self.digest_of_files.clone() }
    }
}

impl<'a> BuiltCrate<'a> {
    pub fn new(resources: Resources<'a>, planned: &'a PlannedCrate<'a>) -> Result<Self> {
        let mut builder = CrateBuilder { resources, planned, mirrors: Vec::new(), target: None };
        let (mut skipped, mut versions) = (Skipped::default(), Vec::new());
        // The first version comes last, since it stays in the mirror for native to read.
        for version in planned.versions.iter().rev() {
            versions.extend(skipped.unless_broken(version, builder.webassembly(version))?);
        }
        // A commit that breaks one bench target must not take that from all others.
        let working: BTreeSet<String> =
            versions.iter().flat_map(|it| it.variants[0].programs.keys().cloned()).collect();
        for built in std::mem::take(&mut versions) {
            let broken =
                built.left_out.iter().find(|(name, _)| built.version.is_in_history() && working.contains(*name));
            let verdict = broken.map_or(Ok(()), |(name, why)| Err(anyhow!("cannot use the bench {name}: {why}")));
            versions.extend(skipped.unless_broken(built.version, verdict)?.map(|()| built));
        }
        while let Some(mut first) = versions.pop() {
            let Some((native, [name, version, rust])) =
                skipped.unless_broken(first.version, builder.native(&mut first))?
            else {
                continue;
            };
            first.variants.iter_mut().for_each(|variant| variant.own_files = None);
            versions.push(first);
            let left_out = versions.iter().flat_map(|built| built.left_out.clone()).collect();
            let variants = versions.into_iter().rev().flat_map(|built| built.variants).collect();
            let CrateBuilder { mirrors, target, .. } = builder;
            let toolchain = format!("{rust} for {}", target.unwrap_or_default());
            return Ok(Self { name, version, toolchain, native, variants, left_out, skipped, _mirrors: mirrors });
        }
        bail!("no commit of the range builds")
    }
}

impl<'a> CrateBuilder<'a> {
    fn open<'p>(&'p self, version: &'p Version, source: &Source, mirror: usize) -> Result<Project<'p>> {
        Project::open(&self.mirrors[mirror], source, &version.label, self.planned, self.resources.cache)
    }

    fn webassembly(&mut self, version: &'a Version) -> Result<BuiltVersion<'a>> {
        let (cache, source) = (self.resources.cache, Source::of(version, self.resources.cache)?);
        if self.mirrors.iter().all(|mirror| mirror.original != source.original) {
            self.mirrors.push(Mirror::of(&source.original, cache)?);
        }
        let mirror =
            self.mirrors.iter().position(|mirror| mirror.original == source.original).context("it was just added")?;
        let project = self.open(version, &source, mirror)?;
        let target = self.target.clone().map_or_else(|| project.target(), Ok)?;

        let own_files = (self.planned.versions.len() > 1).then(|| cache.scratch().map(Arc::new)).transpose()?;
        own_files.iter().try_for_each(|folder| source.tree.copy_to(folder.path()))?;
        let (digest_of_files, mut left_out, mut variants) = (source.digest_of_data()?, BTreeMap::new(), Vec::new());
        for build in &self.planned.builds {
            let (name, labelled) = version.variant(&build.name);
            let (mut stubs, outcomes) = (Vec::new(), project.webassembly(build, &target)?.into_iter());
            let finished =
                outcomes.map(|(name, program)| (name, program.and_then(|it| self.finish(it, build, &mut stubs))));
            let programs = working(finished.collect(), &mut left_out)?;
            let features = distinct(programs.values().flat_map(|program| program.module.features.clone()));
            let nearest = self.resources.catalog.variant_with(&features)?;
            let (digest_of_files, mirror, own_files) =
                (digest_of_files.clone(), self.mirrors[mirror].root.clone(), own_files.clone());
            variants.push(BuiltVariant {
                name,
                labelled,
                programs,
                features,
                nearest,
                stubs,
                digest_of_files,
                mirror,
                own_files,
            });
        }
        self.target = Some(target);
        Ok(BuiltVersion { version, source, mirror, variants, left_out })
    }

    /// Checks a module's imports, and runs wasm-opt if `build` has that.
    fn finish(&self, program: Program, build: &CrateBuild, stubs: &mut Vec<String>) -> Result<Program> {
        let bytes = std::fs::read(&program.module.path)?;
        stubs.extend(rewrite::stubs(&Outline::read(&bytes)?, Entry::Unchanged, self.planned.stub_imports)?);
        let Some(level) = wasm_opt_level(&build.settings) else { return Ok(program) };
        // wasm-opt optimizes less where it has source lines to keep.
        let named = ValidModule::new(module::without_custom_sections(&bytes, &["name"])?.finish())?;
        let module = wasm_opt::apply(self.resources, &named.as_file(None, self.resources.cache)?, level, true)?;
        Ok(Program { module, shipped: wasm_opt::apply(self.resources, &program.shipped, level, false)?, ..program })
    }

    /// The native programs, with the crate's name, its version and that of Rust.
    fn native(&self, built: &mut BuiltVersion) -> Result<(Programs, [String; 3])> {
        let project = self.open(built.version, &built.source, built.mirror)?;
        let ((name, version), rust) = (project.name_and_version()?, project.rust_version()?);
        let outcomes = project.native(|bench| built.variants[0].programs.contains_key(bench))?;
        Ok((working(outcomes, &mut built.left_out)?, [name, version, rust]))
    }
}

/// The flags that a crate's own settings and the user's variables give to rustc, when it is built for WebAssembly.
pub fn own_rustflags(planned: &PlannedCrate, cache: &Cache) -> Result<Vec<String>> {
    let cargo = command::Cargo::in_users(Path::new(&planned.versions[0].place), cache);
    cargo.rustflags(&cargo.target(planned.choices.target.as_deref())?, cache.scratch()?.path())
}

/// The programs that were built, of which there must be one. The others are noted in `left_out`.
fn working(outcomes: Outcomes, left_out: &mut BTreeMap<String, String>) -> Result<Programs> {
    let has_any = outcomes.values().any(Result::is_ok);
    let mut programs = Programs::new();
    for (name, outcome) in outcomes {
        match outcome {
            Ok(program) => drop(programs.insert(name, program)),
            Err(error) if has_any => drop(left_out.insert(name, format!("{error:#}"))),
            Err(error) => return Err(error.context(format!("cannot use the bench {name}"))),
        }
    }
    Ok(programs)
}
