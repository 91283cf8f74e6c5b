//! Builds a suite with Zig, natively and as WebAssembly, with all its tests and our driver in one module.

mod after;
pub mod cargo;
mod library;
mod link;
mod project;
pub mod relink;
mod reuse;
pub mod sources;
mod tables;
mod upstream;
pub mod wasm_opt;
mod zig;

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use wasmgauge_harness::run::Role;

use crate::catalog::source::Pin;
use crate::catalog::suite::SuiteVariant;
use crate::catalog::{Catalog, Variant};
use crate::fetch::{Fetcher, Tool};
use crate::module::Module;
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::{assets, digest, machine, progress};
use sources::SuiteSources;

const ZIG: &str = "zig";
const DRIVER: &str = "wasm-modules/driver";
/// Part of every key. Raise it when the way of building changes, or when entries made before cannot be trusted.
const RECIPE_VERSION: &str = "7";

/// What a suite is built for: a variant, or with `None` this machine.
pub type Target<'a> = Option<&'a Variant>;

pub struct Builder<'a> {
    pub cache: &'a Cache,
    max_memory_mib: Option<u64>,
    fetcher: &'a Fetcher<'a>,
    pin: &'a Pin,
    zig: Mutex<Option<Tool>>,
}

/// One suite for one target.
#[derive(Clone, Copy)]
struct Build<'a> {
    builder: &'a Builder<'a>,
    sources: &'a SuiteSources,
    target: Target<'a>,
    /// What the suite changes in the target.
    changes: &'a SuiteVariant,
}

impl<'a> Builder<'a> {
    pub fn new(catalog: &'a Catalog, cache: &'a Cache, fetcher: &'a Fetcher, max_memory_mib: Option<u64>) -> Self {
        Self { cache, max_memory_mib, fetcher, pin: &catalog.tools[ZIG], zig: Mutex::default() }
    }

    /// The compiler. It is fetched on first use, so that the runtimes are fetched meanwhile.
    pub fn zig(&self) -> Result<Tool> {
        let mut zig = self.zig.lock().expect("nothing panics under this lock");
        let tool = zig.take().map_or_else(|| self.fetcher.pinned(ZIG, self.pin, "").context(CannotMeasure), Ok)?;
        Ok(zig.insert(tool).clone())
    }

    /// The compiler's name and version, for a run's manifest.
    pub fn toolchain(&self) -> (String, String) {
        (ZIG.to_owned(), self.pin.version.clone().unwrap_or_default())
    }

    /// The program or module that holds every test of the suite.
    pub fn build(&self, sources: &SuiteSources, target: Target) -> Result<Module> {
        self.build_with(sources, target, &SuiteVariant::default())
    }

    /// The native program without the instructions and the assembly that WebAssembly lacks.
    pub fn build_portable(&self, sources: &SuiteSources) -> Result<Module> {
        let keys = &sources.suite.keys;
        let portable = keys.portable.clone().with_context(|| format!("the suite {} has no [portable]", keys.name))?;
        let (name, flags) = (Role::Portable.to_string(), portable.flags.clone());
        self.build_with(
            sources,
            None,
            &SuiteVariant { name, flags, portable: Some(portable), ..SuiteVariant::default() },
        )
    }

    /// The module of a variant of the suite's own, whose base is `target`.
    pub fn build_with(&self, sources: &SuiteSources, target: Target, changes: &SuiteVariant) -> Result<Module> {
        let build = Build { builder: self, sources, target, changes };
        let file = if target.is_some() { "module.wasm" } else { "program" };
        let key = build.key(&[vec![sources.digest.clone(), assets::digest(DRIVER)?], link::options(build)].concat())?;
        let make = |dir: &Path| build.announced(dir, || link::suite(build, &dir.join(file)));
        let dir = if sources.is_pinned || sources.suite.keys.has_zig_library() {
            // A user's `build.zig` can read any file, so there only Zig's own cache knows what is stale.
            let slot = self.cache.slot_if(sources.is_pinned, "builds", &build.label(), &[&key])?;
            slot.get_or_fill(|dir| make(dir).map(drop))?.dir
        } else {
            reuse::get_or_make(build, &key, make)?
        };
        build.open(&after::apply(build, &dir.join(file))?)
    }
}

impl Build<'_> {
    /// What it has made at `path`.
    fn open(&self, path: &Path) -> Result<Module> {
        if self.target.is_some() { Module::open(path) } else { Module::native_with_lines(path) }
    }

    fn variant_name(&self) -> &str {
        let shipped = self.target.map_or("native", |variant| &variant.name);
        if self.changes.name.is_empty() { shipped } else { &self.changes.name }
    }

    /// For a cache entry. Variants that differ only in name share theirs.
    fn label(&self) -> String {
        format!("{}-{}", self.sources.suite.keys.name, self.target.map_or("native", |variant| &variant.name))
    }

    /// A digest of the compiler, the target and `inputs`.
    fn key(&self, inputs: &[String]) -> Result<String> {
        let options = zig::target_options(*self, zig::FOR_CC).concat();
        let cpu = if self.target.is_none() { &machine::CPU.id } else { "" };
        let changes = format!("{:?}", (&self.changes.flags, &self.changes.zig_build, &self.changes.portable));
        Ok(digest::of_parts([
            &self.builder.zig()?.digest,
            &options,
            cpu,
            &changes,
            &digest::of_parts(inputs),
            RECIPE_VERSION,
        ]))
    }

    /// Shows that `make` is at work in `dir`, and names the build if it fails.
    fn announced<T>(&self, dir: &Path, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let (suite, variant) = (&self.sources.suite.keys.name, self.variant_name());
        let _step = progress::step(&format!("building {suite} ({variant})"));
        let made = make();
        if made.is_err() {
            machine::check_shortage(dir).context(CannotMeasure)?;
        }
        made.with_context(|| format!("cannot build {suite} for {variant}"))
    }
}
