//! What can be measured: runtimes, variants, presets, suites and tools, read from TOML.
//! It touches neither the network nor the cache.

pub mod runtime;
pub mod source;
pub mod suite;
pub mod tuning;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wasmgauge_harness::unknown;

use crate::support::assets;
use runtime::Runtime;
use source::Pin;

/// The largest definition: over a hundred times the largest that ships.
const MAX_TOML_BYTES: u64 = 1 << 20;

/// Everything that ships, with the user's own runtime definitions.
pub struct Catalog {
    pub runtimes: Vec<Runtime>,
    /// The names of those that the user has defined.
    pub own_runtimes: Vec<String>,
    pub variants: Vec<Variant>,
    pub presets: Vec<Preset>,
    pub tools: BTreeMap<String, Pin>,
    pub tuning: tuning::Tuning,
}

/// One WebAssembly build of a suite.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    pub name: String,
    pub cpu: Option<String>,
    /// The files of `wasm-modules/trial` that use its features.
    pub trial: Vec<String>,
    #[serde(default)]
    pub universal: bool,
}

/// A named selection.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub runtimes: Vec<String>,
    /// Whether the runtimes of the user's definitions join them.
    #[serde(default)]
    pub own_runtimes: bool,
    /// The runtimes of a JavaScript benchmark. The first can read and bundle one for browsers.
    pub javascript: Vec<String>,
    pub variants: Vec<String>,
    pub suite: String,
    /// The most seconds to wait for a quiet core.
    pub wait: u64,
    /// Of lockstep, if not the usual number.
    pub rounds: Option<u32>,
    #[serde(default)]
    pub all_years: bool,
    #[serde(default)]
    pub quick_tests: bool,
}

impl Catalog {
    /// A definition in `files` replaces a shipped one of the same name.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let mut catalog = Self {
            runtimes: Vec::new(),
            own_runtimes: Vec::new(),
            variants: shipped_list("variants.toml")?,
            presets: shipped_list("presets.toml")?,
            tools: shipped("toolchain.toml")?,
            tuning: shipped("tune.toml")?,
        };
        for name in assets::names("runtimes") {
            catalog.add(shipped(&format!("runtimes/{name}"))?, &name)?;
        }
        for path in files {
            let name = path.display().to_string();
            let runtime: Runtime = parse(&read_toml(path)?, &name)?;
            catalog.own_runtimes.push(runtime.name.clone());
            catalog.add(runtime, &name)?;
        }
        Ok(catalog)
    }

    fn add(&mut self, runtime: Runtime, file: &str) -> Result<()> {
        runtime.check(&self.tools).with_context(|| format!("{file} is not a valid runtime definition"))?;
        self.runtimes.retain(|known| known.name != runtime.name);
        self.runtimes.push(runtime);
        Ok(())
    }

    pub fn runtime(&self, name: &str) -> Result<&Runtime> {
        named("runtime", name, &self.runtimes, |runtime| &runtime.name)
    }

    pub fn variant(&self, name: &str) -> Result<&Variant> {
        named("variant", name, &self.variants, |variant| &variant.name)
    }

    /// The preset of this name, or the default one.
    pub fn preset(&self, name: Option<&str>) -> Result<&Preset> {
        named("preset", name.unwrap_or(&self.presets[0].name), &self.presets, |preset| &preset.name)
    }

    /// The variant that every runtime must be able to run.
    pub fn universal_variant(&self) -> Result<&Variant> {
        self.variants.iter().find(|variant| variant.universal).context("no variant is marked as universal")
    }

    /// The first variant that switches on each optional feature among `features`.
    pub fn variant_with(&self, features: &[String]) -> Result<&Variant> {
        let has = |variant: &Variant, feature: &String| variant.trial.contains(feature);
        let optional: Vec<_> =
            features.iter().filter(|it| self.variants.iter().any(|variant| has(variant, it))).collect();
        let fitting = self.variants.iter().find(|variant| optional.iter().all(|feature| has(variant, feature)));
        fitting.filter(|_| !optional.is_empty()).map_or_else(|| self.universal_variant(), Ok)
    }
}

fn named<'a, T>(kind: &str, name: &str, items: &'a [T], name_of: impl Fn(&T) -> &String) -> Result<&'a T> {
    let found = items.iter().find(|item| name_of(item).eq_ignore_ascii_case(name));
    found.ok_or_else(|| unknown(kind, name, items.iter().map(name_of)))
}

fn read_toml(path: &Path) -> Result<String> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_TOML_BYTES + 1).read_to_string(&mut text))
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    ensure!(text.len() as u64 <= MAX_TOML_BYTES, "{} is over the limit of 1 MiB", path.display());
    Ok(text)
}

fn parse<T: DeserializeOwned>(text: &str, file: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| anyhow!("{file}: {}", error.to_string().trim_end()))
}

fn shipped<T: DeserializeOwned>(file: &str) -> Result<T> {
    parse(assets::text(file).with_context(|| format!("{file} is not embedded"))?, file)
}

/// The entries of a shipped file that is one array of tables.
pub fn shipped_list<T: DeserializeOwned>(file: &str) -> Result<Vec<T>> {
    Ok(shipped::<BTreeMap<String, Vec<T>>>(file)?.into_values().flatten().collect())
}
