//! Turns a wasmgauge run folder into statistics, tables and charts.
//! It starts no process and knows no runtime.

#![deny(missing_docs)]

mod analysis;
pub mod compare;
pub mod conditions;
mod labels;
pub mod listing;
mod measure;
pub mod merge;
mod note;
pub mod parts;
pub mod probe;
pub mod profile;
mod quantity;
pub mod report;
pub mod run;
mod selection;
pub mod stats;
mod store;
mod table;
pub mod trackers;
pub mod tuning;
mod views;
mod warning;
pub mod words;

pub use analysis::{Analysis, CellResult};
pub use measure::Measure;
pub use quantity::{Amount, Estimate, Nanos, Ratio};
pub use selection::{Selection, Spec, unknown, version_order};
pub use table::{Format, Table};
pub use views::View;
pub use warning::Warning;
