//! The run folder: a manifest and append-only CSV files, from which every table is derived.

mod manifest;
mod read;
mod rows;
mod write;

pub use manifest::{
    CONTROL, Cell, FORMAT, Host, Manifest, Method, NATIVE, Origin, Plan, Problem, Shard, Status, Suite, Test,
};
pub use read::Run;
pub use rows::{Cost, Failure, FailureKind, Phase, Sample};
pub use write::Writer;

/// The file whose presence makes a folder a run.
pub const MANIFEST_FILE: &str = "manifest.json";
const SAMPLES_FILE: &str = "samples.csv";
const FAILURES_FILE: &str = "failures.csv";
const COSTS_FILE: &str = "costs.csv";
