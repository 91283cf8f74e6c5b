//! A run or a comparison as one HTML page that needs no network, and a run's charts as SVG.

mod chart;
mod controls;
mod facts;
mod findings;
mod flame;
mod grid;
mod heat;
mod of_comparison;
mod of_run;
mod page;
mod template;
mod terms;

use anyhow::Result;

pub use chart::{Chart, charts, history_chart};
pub use flame::flame_graph;

use crate::analysis::Analysis;
use crate::compare::Comparison;

/// The page of a run, with the study's own figures beside ours if `published`.
pub fn html(analysis: &Analysis, published: bool) -> Result<String> {
    of_run::page(analysis, published)?.html()
}

/// The page of a comparison.
pub fn comparison_html(comparison: &Comparison) -> Result<String> {
    of_comparison::page(comparison)?.html()
}
