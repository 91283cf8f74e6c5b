//! A cell, as the manifest describes it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The variant of a module that is alone and has no label, so that two runs match whatever their files are called.
pub const ONLY_VARIANT: &str = "own";

/// One release of a runtime in one mode on one variant, or one native program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cell {
    /// The key of this cell's rows in the CSV files.
    pub id: String,
    /// Whether it is a runtime's cell, or one of the native programs.
    pub role: Role,
    /// The runtime's name. Every native program has `native` here.
    pub runtime: String,
    /// The true version of what ran, or the user's label of a local install.
    pub version: String,
    /// How the runtime executes, such as `cranelift` or `llvm`.
    pub mode: String,
    /// The WebAssembly build of the suite, such as `lime1+simd128`.
    pub variant: String,
    /// The two parts of the variant's name, if the run sets several versions of the workload side by side.
    pub labelled: Option<LabelledVariant>,
    /// The year whose slot in the study this release fills.
    pub year: Option<u16>,
    /// False for the runtime's default mode, which is the study's.
    pub other_mode: bool,
    /// Whether its runtime has several compilers, so that its mode is named even if it is the default.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_back_ends: bool,
    /// Whether the mode interprets by design, so that a high slowdown is not suspect.
    pub interpreter: bool,
    /// Where the release came from.
    pub origin: Origin,
    /// Flags and variables that the user added.
    pub extras: Vec<String>,
    /// A digest of the module, or of the native program. Empty if the cell got none.
    pub module_digest: String,
    /// The WebAssembly features that the module really uses.
    pub features: Vec<String>,
    /// How many placements of its code the rounds take turns at, if the plan has layouts and its code can be moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layouts: Option<u32>,
    /// The id of the cell that ran an identical module in this one's place.
    pub same_as: Option<String>,
    /// The compile steps and the run command, with placeholders for paths.
    pub commands: Vec<String>,
    /// Why the cell was not measured at all.
    pub problem: Option<Problem>,
}

impl Cell {
    /// Whether it runs WebAssembly, and is no native program.
    pub fn is_runtime(&self) -> bool {
        self.role == Role::Runtime
    }

    /// Whether both are of one release in one mode, and so differ only in their variant.
    pub fn has_release_of(&self, other: &Self) -> bool {
        (&self.runtime, &self.version, &self.mode) == (&other.runtime, &other.version, &other.mode)
    }
}

/// The part that a cell plays in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A runtime that runs a module.
    #[default]
    Runtime,
    /// The native build that all other cells are divided by. It joins every group.
    Native,
    /// A native build without the instructions and the assembly that WebAssembly lacks.
    Portable,
    /// A second process of the native build. Its true slowdown is 1, so it shows the error of the method.
    Control,
}

/// The name that tables and the command line give it.
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The variant `old/lime1` is the build `lime1` of the version that the user has labelled `old`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelledVariant {
    /// The version's label.
    pub label: String,
    /// The build's name.
    pub build: String,
}

/// Where a release came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// For example `archive`, `pypi`, `debian sid` or `local`; empty if the release could not be had.
    pub source: String,
    /// Built by a distribution or a user, perhaps with another compiler back end than the maker's.
    pub third_party: bool,
    /// The catalog's release that this one replaces.
    pub stands_in_for: Option<String>,
    /// What the program says of itself, which can be wrong.
    pub reported_version: Option<String>,
    /// A digest that tells this build of the release from others.
    pub digest: String,
    /// What the user says of a local build, such as its commit.
    pub note: Option<String>,
}

impl Origin {
    /// The `source` of a build that the user named by its path.
    pub const LOCAL: &str = "local";

    /// Whether the user named this build by its path.
    pub fn is_local(&self) -> bool {
        self.source == Self::LOCAL
    }
}

/// A status that keeps a cell from being measured, and its cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// The status that the cell is shown with.
    pub status: Status,
    /// The cause, often in the runtime's own words.
    pub reason: String,
}

/// The state of a cell or test. The first that applies is the one shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// No allowed source has the release.
    Unavailable,
    /// The release rejects a feature that the variant needs.
    Unsupported,
    /// It should have worked, and no test counts.
    Failed,
    /// A compiling mode is so slow that it is probably interpreting. It is not measured.
    Suspect,
    /// Some tests count and some do not.
    Partial,
    /// Every selected test counts.
    Ok,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
