//! What a run set out to measure, with what, and where.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cell::{Cell, Role};
use super::durations;
use super::parameters::Parameters;
use super::question::Question;
use super::timing::Timing;
use crate::warning::Warning;

/// The most shards that a run can be split into.
pub const MAX_SHARDS: u32 = 1000;

/// The description of a run. It holds no home path, user name or host name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The wasmgauge version that wrote the run.
    pub wasmgauge: String,
    /// RFC 3339, in UTC.
    pub started: String,
    /// Whether every planned row is stored. It is the last thing that a writer sets.
    pub finished: bool,
    /// What the user chose, with local paths replaced. `bench --repeat` reads it, and this crate does not look inside.
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// The same as arguments of `bench`, for people to copy. Nothing reads them back.
    pub arguments: Vec<String>,
    /// The machine that measured.
    pub host: Host,
    /// The workload.
    pub suite: Suite,
    /// Versions by tool name.
    pub toolchains: BTreeMap<String, String>,
    /// How the samples were to be taken.
    pub plan: Plan,
    /// What the run is to decide, if it is that of a gate or of `tune`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// The constants of the method.
    pub parameters: Parameters,
    /// What slowdowns are ratios of.
    pub timing: Timing,
    /// The selected tests.
    pub tests: Vec<Test>,
    /// Every selected cell, measured or not, with native and the control if there is a native build.
    pub cells: Vec<Cell>,
    /// What each variant answers, by its name. It is empty where nothing was found out, as in an imported run.
    pub answers: BTreeMap<String, Answers>,
    /// Wall time by stage: `fetch`, `build`, `precompile`, `measure`, and `wait` for a quiet core.
    pub stage_seconds: BTreeMap<String, f64>,
    /// What a reader of any table of this run must know.
    pub warnings: Vec<Warning>,
}

/// The selected tests that work in a variant, each with the digest of its right result, or `None` if that may be anything.
/// A test that the run left out because another variant lacks it is among them.
pub type Answers = BTreeMap<String, Option<String>>;

/// Stands for the digest in [`Answers`] where a test prints and returns nothing.
pub const NO_RESULT: &str = "";

/// The machine that measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// The CPU's model. In a run merged from several, their names joined by `and`.
    pub cpu: String,
    /// A digest of the CPU's model and instruction sets.
    pub cpu_id: String,
    /// The operating system and its version.
    pub os: String,
    /// The architecture, such as `x86_64`.
    pub arch: String,
    /// How many cores measured at once.
    pub cores: u32,
    /// Whether each group was held on one core.
    pub pinned: bool,
}

/// The workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    /// The suite's name, or that of a user's module or an imported folder.
    pub name: String,
    /// The version of the suite's sources; it may be empty.
    pub version: String,
    /// A digest of the sources and of how they are built.
    pub digest: String,
    /// How many tests the whole suite has. A run of fewer is a score of its own.
    pub total_tests: usize,
    /// The names of the suite's other tests. They tell a test that was not selected from one that is gone.
    pub unselected_tests: Vec<String>,
    /// Whether the run's tests are the suite's fixed `quick` list.
    pub quick: bool,
    /// Whether the variants are builds of the user's own that are set side by side.
    pub compares_builds: bool,
    /// Whether it is a JavaScript benchmark. Each release then has a *baseline* of its own: its first variant that works.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_javascript: bool,
    /// If its versions come from Git, those, from the first to the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<Commit>,
}

/// A version of the workload that comes from Git.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commit {
    /// The label of its variants.
    pub label: String,
    /// Its whole hash. The working tree has none.
    pub id: String,
    /// The first line of its message.
    pub subject: String,
    /// Why it has no cells, if it does not build.
    pub skipped: Option<String>,
}

/// How the samples were taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Live guests take turns on one core.
    #[default]
    Lockstep,
    /// The suite's own benchmark mode, one process a test.
    Upstream,
    /// Whole processes of a user's module, timed from outside.
    Process,
    /// Somebody else's results: repeats that were not measured side by side, perhaps in an unknown unit.
    Imported,
}

/// The sampling plan. It is fixed before the first sample, except that a gate adds rounds until it is decided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// How a sample is taken.
    pub method: Method,
    /// How many times the guests are started anew. Rounds are the unit of replication.
    pub rounds: u32,
    /// If a gate decided when to stop, the last round before each of its *looks* at the samples.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub looks: Vec<u32>,
    /// The seed of the shuffled orders.
    pub seed: u64,
    /// `None` if every round runs the code as it was given.
    pub layouts: Option<Layouts>,
    /// If each round begins with cold starts, the test whose first result ends them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cold_test: Option<String>,
    /// The length that a timed batch aims at.
    #[serde(rename = "batch_micros", with = "durations::micros")]
    pub batch: Duration,
    /// How long a runtime may take over one step.
    #[serde(rename = "timeout_seconds", with = "durations::seconds")]
    pub timeout: Duration,
    /// The iterations of [`Method::Upstream`].
    pub iterations: Option<u32>,
    /// The cap on the modules' memory, if there is one.
    pub max_memory_mib: Option<u64>,
    /// The ids of the cells that are measured together, by group number.
    /// Native joins every group and is not listed.
    pub groups: BTreeMap<u32, Vec<String>>,
    /// The part that this run is of a larger one.
    pub shard: Option<Shard>,
}

/// How the placements of the code are drawn. [`Cell::layouts`] says how many each cell has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layouts {
    /// How many the user asked for. Otherwise each round has its own, as far as a budget for compiling allows.
    pub asked: Option<u32>,
    /// They follow from this, the cell and its module.
    pub seed: u64,
}

/// One part of a run that several machines share; `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part this is, from 1 to `count`.
    pub index: u32,
    /// How many parts there are; at most [`MAX_SHARDS`].
    pub count: u32,
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// One test of the suite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Test {
    /// The key of this test's rows in the CSV files.
    pub name: String,
    /// The kind of work that it does, such as `aead`; it may be empty.
    pub family: String,
    /// The rounds that are planned to measure it, counting from 1. Long tests skip some.
    pub rounds: Vec<u32>,
    /// A rough native time for one iteration, from before the rounds.
    #[serde(rename = "planned_nanos", with = "durations::nanos")]
    pub planned: Duration,
    /// The suite's explanation of why this test can run faster than native.
    pub beats_native: Option<String>,
    /// A digest of what it is given besides its code: files, arguments, variables and set-up calls. A suite's test has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// How much an iteration works on, if the workload says so. The tests of one family then differ only in that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// What the size counts, such as `rows`, unless that is bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

impl Manifest {
    /// The share of a test's rounds that its figures leave out at each end. Only a run with layouts has one.
    pub(crate) fn trimmed_share(&self) -> Option<f64> {
        self.plan.layouts.map(|_| self.parameters.layout.trimmed_share)
    }

    /// The cell with this id.
    pub fn cell(&self, id: &str) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.id == id)
    }

    /// The native build that slowdowns are against, if the run has one.
    pub fn native(&self) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.role == Role::Native)
    }

    /// Whether the workload is known to have no test of this name, selected or not.
    pub fn lacks_test(&self, name: &str) -> bool {
        let mut names = self.tests.iter().map(|test| &test.name).chain(&self.suite.unselected_tests);
        self.tests.len() + self.suite.unselected_tests.len() == self.suite.total_tests && names.all(|it| it != name)
    }

    /// The cells that run WebAssembly.
    pub fn runtime_cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| cell.is_runtime())
    }
}
