//! The flags that decide what a run measures and how. A run stores them, so that it can be repeated.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Parser, ValueEnum, value_parser};
use serde::{Deserialize, Serialize};
use wasmgauge_harness::run::{MAX_SHARDS, Role, Shard};
use wasmgauge_harness::{Measure, Spec};

const COMMITS: &str = "Compare commits";
const RUNTIME_FLAGS: &str = "Change how a runtime runs";

/// What the user chose. `repeat` stores it in a run.
#[derive(Clone, Debug, Default, PartialEq, Parser, Serialize, Deserialize)]
#[command(no_binary_name = true, about = None)]
pub struct Settings {
    #[command(flatten)]
    #[serde(flatten)]
    pub select: Select,
    #[command(flatten)]
    #[serde(flatten)]
    pub own: OwnModule,
    #[command(flatten)]
    #[serde(flatten)]
    pub sampling: Sampling,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Compare runtimes")]
#[serde(default, rename_all = "kebab-case")]
pub struct Select {
    /// quick (the default), latest or study; each flag below replaces one axis of it
    #[arg(long)]
    pub preset: Option<String>,
    /// NAME[@VERSION|@latest][:MODE|:LABEL], with =PATH for a local install, or native:portable; repeats
    #[arg(long, value_name = "SPEC[=PATH]")]
    pub runtime: Vec<RuntimeChoice>,
    /// The year whose releases a runtime without a version stands for; repeats
    #[arg(long)]
    pub year: Vec<u16>,
    /// A WebAssembly build, shipped or the suite's own, with any settings after commas; or a variant of --js; repeats
    #[arg(long)]
    pub variant: Vec<String>,
    /// Tests by name; repeats
    #[arg(long, value_name = "GLOB")]
    pub test: Vec<String>,
    /// A shipped suite, or a folder with a suite.toml; repeats, for versions of one suite [default: libsodium]
    #[arg(long, value_name = "[LABEL=]NAME|DIR")]
    pub suite: Vec<String>,
    /// A version of the --cargo or --suite folder from Git; `.` is the working tree, which a single one is set against; repeats
    #[arg(long, value_name = "REV", help_heading = COMMITS)]
    pub rev: Vec<String>,
    /// The same for A and each commit after it up to B
    #[arg(long, value_name = "A..B", conflicts_with = "rev", help_heading = COMMITS)]
    pub revs: Option<String>,
    /// A folder of sources to use in place of the suite's download
    #[arg(long, value_name = "DIR")]
    pub suite_source: Option<PathBuf>,
    /// A runtime definition of your own; repeats
    #[arg(long, value_name = "FILE.toml", help_heading = RUNTIME_FLAGS)]
    pub definition: Vec<PathBuf>,
    /// Extra flags for both compiling and running; repeats
    #[arg(long, value_name = "SPEC=FLAGS", help_heading = RUNTIME_FLAGS)]
    pub flags: Vec<ForRuntime>,
    /// Extra flags for a runtime's compiler; repeats
    #[arg(long, value_name = "SPEC=FLAGS", help_heading = RUNTIME_FLAGS)]
    pub compile_flags: Vec<ForRuntime>,
    /// Extra flags for running a module; repeats
    #[arg(long, value_name = "SPEC=FLAGS", help_heading = RUNTIME_FLAGS)]
    pub run_flags: Vec<ForRuntime>,
    /// A variable for the runtime itself; for one of the guest, use --guest-env; repeats
    #[arg(long, value_name = "SPEC=NAME=VALUE", help_heading = RUNTIME_FLAGS)]
    pub env: Vec<ForRuntime>,
    /// Words to show with the tables, such as a local build's commit; repeats
    #[arg(long, value_name = "SPEC=TEXT", help_heading = RUNTIME_FLAGS)]
    pub note: Vec<ForRuntime>,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[command(next_help_heading = "How to measure")]
#[serde(default, rename_all = "kebab-case")]
pub struct Sampling {
    /// Take this measure, and show it beside the slowdown; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub measure: Vec<Measure>,
    /// Rounds of new processes; more give narrower intervals [default: 8; 10 for study; 1 with --method upstream]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub rounds: Option<u32>,
    /// Placements of the code to measure in; 1 is the module as given [default: one a round, if they compile in time]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub layouts: Option<u32>,
    /// How long a runtime may take over one step; a compiler gets ten times as long [default: 120]
    #[arg(long, value_name = "SECS", value_parser = value_parser!(u64).range(1..=1_000_000))]
    pub timeout: Option<u64>,
    /// The most time to spend waiting for a quiet core, and making up skipped rounds; 0 never waits [default: 45, or 300 for latest and 1800 for study]
    #[arg(long, value_name = "SECS", env = "WASMGAUGE_WAIT", value_parser = value_parser!(u64).range(0..=1_000_000))]
    pub wait: Option<u64>,
    /// The length of a timed batch [default: 1, or 10 with --js]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(1..=1000))]
    pub batch_ms: Option<u64>,
    /// How samples are taken [default: lockstep, or whole processes for a command]
    #[arg(long)]
    pub method: Option<MethodChoice>,
    /// Iterations a test with --method upstream [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub iterations: Option<u32>,
    /// Cap the modules' memory, which can change the work that tests do
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u64).range(16..=4096))]
    pub max_memory: Option<u64>,
    /// Give every guest this much stack, for deep recursion [default: each runtime's own]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u64).range(1..=1024))]
    pub stack: Option<u64>,
    /// The seed of the shuffled orders and of the layouts [default: random orders, and fixed layouts]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Measure only part I of N; `merge` joins the parts
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MethodChoice {
    /// Live guests take turns on one core; a module given with --wasm must speak the protocol
    Lockstep,
    /// The suite's own benchmark mode, as the study ran it
    Upstream,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Measure a module", group = ArgGroup::new("own_code").args(["wasm", "js", "cargo"]))]
#[serde(default, rename_all = "kebab-case")]
pub struct OwnModule {
    /// A module (.wasm or .wat) to measure in place of a suite; each one given is a variant
    #[arg(long, value_name = "[LABEL=]FILE", conflicts_with_all = ["suite", "suite_source", "variant", "max_memory"])]
    pub wasm: Vec<String>,
    /// A JavaScript benchmark to measure in place of a suite, on Node and Bun unless --runtime names others
    #[arg(long, value_name = "FILE", conflicts_with_all = ["suite", "suite_source", "max_memory", "method"])]
    #[arg(help_heading = "Measure an npm package")]
    pub js: Option<PathBuf>,
    /// The same program built natively, or with --invoke a shared library with the same functions
    #[arg(long, value_name = "FILE", requires = "wasm")]
    pub native: Option<PathBuf>,
    /// A test that calls an export; @FILE stands for a pointer to that file's bytes and their length; repeats
    #[arg(long, value_name = "NAME(ARGS)", requires = "wasm")]
    #[arg(conflicts_with_all = ["dir", "stdin", "args", "reported_time", "reported_rate"])]
    pub invoke: Vec<String>,
    /// An export to call once before the tests; VAR stands for its result in later arguments; repeats
    #[arg(long, value_name = "[VAR=]NAME(ARGS)", requires = "invoke")]
    pub setup: Vec<String>,
    /// The export that takes a length and returns room for an @FILE [default: a known allocator, such as malloc]
    #[arg(long, value_name = "NAME", requires = "invoke")]
    pub alloc: Option<String>,
    /// Give each call a new copy of an @FILE, which this export releases, or the call itself
    #[arg(long, value_name = "NAME|callee", requires = "invoke")]
    pub free: Option<String>,
    /// Let imported functions that no host has do nothing and return zeros
    #[arg(long, requires = "own_code")]
    pub stub_imports: bool,
    /// A variable for the guest and for the native program; repeats
    #[arg(long, value_name = "NAME=VALUE", requires = "wasm")]
    pub guest_env: Vec<String>,
    /// Use the time that the command prints, which is this pattern's first group, instead of the clock
    #[arg(long, value_name = "REGEX", requires = "wasm", conflicts_with = "reported_rate")]
    pub reported_time: Option<String>,
    /// The same for a rate or a score, where higher is better
    #[arg(long, value_name = "REGEX", requires = "wasm")]
    pub reported_rate: Option<String>,
    /// A folder of which each process gets a fresh copy, under the same name or as GUEST; repeats
    #[arg(long, value_name = "DIR[::GUEST]", requires = "wasm")]
    pub dir: Vec<String>,
    /// A file for the guest's standard input
    #[arg(long, value_name = "FILE", requires = "wasm")]
    pub stdin: Option<PathBuf>,
    /// Let outputs and results differ between cells
    #[arg(long, requires = "own_code")]
    pub no_verify: bool,
    /// The guest's arguments
    #[arg(last = true, requires = "wasm")]
    pub args: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub project: CargoProject,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[command(next_help_heading = "Measure a Rust crate")]
#[serde(default, rename_all = "kebab-case")]
pub struct CargoProject {
    /// A crate or a workspace, whose criterion benches are measured in place of a suite; repeats, for versions of one
    #[arg(long, value_name = "[LABEL=]DIR", conflicts_with_all = ["suite", "suite_source", "max_memory", "method"])]
    pub cargo: Vec<String>,
    /// Only this bench target; repeats
    #[arg(long, value_name = "NAME", requires = "cargo")]
    pub bench: Vec<String>,
    /// Only this package of the workspace; repeats
    #[arg(long, value_name = "NAME", requires = "cargo")]
    pub package: Vec<String>,
    /// Features to turn on, with commas or spaces between them; repeats
    #[arg(long, value_name = "LIST", requires = "cargo")]
    pub features: Vec<String>,
    /// The WebAssembly target [default: the first of these that is installed]
    #[arg(long, value_name = "TRIPLE", requires = "cargo", value_parser = super::cargo::TARGETS)]
    pub target: Option<String>,
}

/// A value of `--runtime`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuntimeChoice {
    pub spec: Spec,
    /// The program or the folder of a local install. The spec's version is then only a label.
    pub path: Option<String>,
}

/// A value that applies to the releases that `spec` names, as in `--run-flags wasmtime=-O`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ForRuntime {
    pub spec: Spec,
    pub value: String,
}

impl RuntimeChoice {
    /// Whether it names the portable native build.
    pub fn is_portable(&self) -> bool {
        self.path.is_none() && self.spec == Self::portable().spec
    }

    pub fn portable() -> Self {
        Spec { runtime: Role::Native.to_string(), version: None, mode: Some(Role::Portable.to_string()) }.into()
    }
}

impl From<Spec> for RuntimeChoice {
    fn from(spec: Spec) -> Self {
        Self { spec, path: None }
    }
}

impl FromStr for RuntimeChoice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (spec, path) = text.split_once('=').map_or((text, None), |(spec, path)| (spec, Some(path.to_owned())));
        Ok(Self { spec: spec.parse()?, path })
    }
}

impl FromStr for ForRuntime {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (spec, value) = text.split_once('=').context("it must start with a runtime's SPEC and =")?;
        Ok(Self { spec: spec.parse()?, value: value.to_owned() })
    }
}

impl fmt::Display for RuntimeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)?;
        self.path.iter().try_for_each(|path| write!(f, "={path}"))
    }
}

impl fmt::Display for ForRuntime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.spec, self.value)
    }
}

impl OwnModule {
    /// Whether it takes the place of a suite.
    pub fn is_given(&self) -> bool {
        !self.wasm.is_empty() || self.js.is_some() || !self.project.cargo.is_empty()
    }
}

impl CargoProject {
    pub fn all_features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty())
    }
}

impl Settings {
    /// Selects the preset's first runtime unless the user has named any. A verb that makes many builds does this.
    pub fn default_to_one_runtime(&mut self, catalog: &crate::catalog::Catalog) -> Result<()> {
        if self.select.runtime.is_empty() && self.select.preset.is_none() {
            self.select.runtime.push(catalog.preset(None)?.runtimes[0].parse()?);
        }
        Ok(())
    }
}

impl Select {
    /// The values of each flag that applies to some of the runtimes.
    pub fn for_runtimes(&mut self) -> [&mut Vec<ForRuntime>; 5] {
        [&mut self.flags, &mut self.compile_flags, &mut self.run_flags, &mut self.env, &mut self.note]
    }
}

fn parse_shard(text: &str) -> Result<Shard> {
    let parse = || {
        let (index, count) = text.split_once('/')?;
        Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
    };
    let shard = parse()
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .context("it takes I/N with I from 1 to N, such as 1/4")?;
    ensure!(shard.count <= MAX_SHARDS, "it is over the limit of {MAX_SHARDS} shards");
    Ok(shard)
}
