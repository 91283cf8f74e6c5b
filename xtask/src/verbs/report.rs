//! `report`: writes a stored run as one HTML page, and its charts as SVG files.

use std::path::PathBuf;

use anyhow::Result;
use wasmgauge_harness::{Format, report};

use super::stored::Filter;
use super::{Common, Outcome, save, save_page};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder [default: the latest]
    run: Option<PathBuf>,
    /// The page to write
    #[arg(long, value_name = "FILE.html", required_unless_present = "svg")]
    out: Option<PathBuf>,
    /// A folder to write each chart into
    #[arg(long, value_name = "DIR")]
    svg: Option<PathBuf>,
    /// Set the study's own figures beside ours
    #[arg(long)]
    published: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    let analysis = args.filter.analyse(common, args.run.as_deref(), Format::Markdown, true)?;
    if let Some(page) = &args.out {
        save_page(page, &report::html(&analysis, args.published)?)?;
    }
    if let Some(folder) = &args.svg {
        report::charts(&analysis)?
            .iter()
            .try_for_each(|chart| save(&folder.join(format!("{}.svg", chart.name)), &chart.svg))?;
    }
    Ok(Outcome::Done)
}
