//! `table`: prints one view of a stored run.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use wasmgauge_harness::{Format, Measure, View, trackers};

use super::stored::Filter;
use super::{Common, Outcome, Printing, print};

/// A table's formats, and those of two trackers.
#[derive(Clone, Copy)]
enum Form {
    Table(Format),
    Bencher,
    GithubActionBenchmark,
}

impl ValueEnum for Form {
    fn value_variants<'a>() -> &'a [Self] {
        use Format::{Csv, Json, Markdown, Text};
        &[
            Self::Table(Text),
            Self::Table(Markdown),
            Self::Table(Csv),
            Self::Table(Json),
            Self::Bencher,
            Self::GithubActionBenchmark,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Table(format) => format.to_possible_value(),
            Self::Bencher => Some(PossibleValue::new("bencher").help("For Bencher's adapter `json`")),
            Self::GithubActionBenchmark => {
                Some(PossibleValue::new("github-action-benchmark").help("For its tool `customSmallerIsBetter`"))
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// A run folder [default: the latest]
    run: Option<PathBuf>,
    /// Which table to print
    #[arg(long, default_value = "cells", ignore_case = true)]
    view: View,
    /// Show this measure, in the views cells, tests, measures and history; repeats
    #[arg(long, value_name = "NAME", ignore_case = true)]
    measure: Vec<Measure>,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Form,
    /// Put the rows in the rising order of this column, or in the falling order of -COLUMN
    #[arg(long, value_name = "COLUMN", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Set the study's own figures beside ours
    #[arg(long)]
    published: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(common: &Common, args: &Args) -> Result<Outcome> {
    let analyse = |format| args.filter.analyse(common, args.run.as_deref(), format, args.view == View::Outliers);
    let for_tracker = match args.format {
        Form::Table(format) => {
            let table = analyse(format)?.table_of_measures(args.view, &args.measure, args.published)?;
            return Printing { format, sort: args.sort.clone() }.print(table).map(|()| Outcome::Done);
        }
        Form::Bencher => trackers::bencher,
        Form::GithubActionBenchmark => trackers::github_action_benchmark,
    };
    ensure!(
        matches!(args.view, View::Cells | View::Tests | View::Measures) && args.sort.is_none() && !args.published,
        "a tracker gets each test's figures, so its format takes no other --view, no --sort and no --published"
    );
    print(&for_tracker(&analyse(Format::Json)?, &args.measure)).map(|()| Outcome::Done)
}
