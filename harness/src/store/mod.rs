//! The run folder: a manifest, append-only CSV files and a seal. `docs/run-format.md` describes them.

mod csv_file;
mod json_file;
mod legacy;
mod read;
mod rows;
mod seal;
mod write;

pub use write::Writer;

/// The file whose presence makes a folder a run.
pub const MANIFEST_FILE: &str = "manifest.json";
/// The version of the folder's format that this release writes.
const FORMAT: u64 = 3;
