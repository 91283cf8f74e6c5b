//! Parses the command line, and hands each verb to its module.

mod build;
mod catalog;
mod fetch;
mod help;
mod measure;
mod module;
mod pipeline;
mod plan;
mod platform;
mod precompile;
mod profile;
mod rewrite;
mod support;
mod verbs;

use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use verbs::{Common, Outcome};

/// Measures how close to native WebAssembly runtimes are, with honest error bars.
#[derive(Parser)]
#[command(name = "wasmgauge", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Verb {
    /// Measure runtimes, a module, a package or a crate; gate a change
    Bench(verbs::bench::Args),
    /// Download what a selection needs into the cache
    Fetch(plan::settings::Select),
    /// Fetch, build and precompile a selection without measuring it
    Build(plan::settings::Settings),
    /// Print a table of a run
    Table(verbs::table::Args),
    /// Write a run as one HTML page that works offline
    Report(verbs::report::Args),
    /// Say what got faster or slower, between two runs or within one
    Compare(verbs::compare::Args),
    /// Show which functions, lines and instructions make a test slow
    Explain(verbs::explain::Args),
    /// Turn other tools' results into a run
    Import(verbs::import::Args),
    /// Join the shards of a run
    Merge(verbs::merge::Args),
    /// Measure a range of a runtime's releases or a project's commits
    History(verbs::history::Args),
    /// Search build settings for speed, size and cold start
    Tune(verbs::tune::Args),
    /// Find the release in which a runtime's speed changed
    Bisect(verbs::bisect::Args),
    /// Write an example suite or JavaScript benchmark to start from
    Init(verbs::init::Args),
    /// Show the catalog, and what the cache holds
    List(verbs::list::Args),
    /// Check how fit this machine is for measuring
    Doctor,
    /// Free the disk space that the cache takes; runs are kept
    Clean(verbs::clean::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Relay(verbs::relay::Args),
}

/// Exits after printing help, or a mistake in the command line.
fn parse() -> Cli {
    let parsed = help::full(Cli::command()).try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        let wants_short_help = error.kind() == ErrorKind::DisplayHelp && std::env::args_os().any(|word| word == "-h");
        let short_help = wants_short_help.then(|| help::short(Cli::command()).try_get_matches().err());
        short_help.flatten().unwrap_or(error).exit()
    })
}

fn run(Cli { verb, common }: Cli) -> Result<Outcome> {
    support::process::end_children_on_interrupt()?;
    if common.verbose {
        support::progress::set_verbose();
    }
    match verb {
        Verb::Bench(args) => verbs::bench::run(&common, args),
        Verb::Fetch(select) => verbs::fetch::run(&common, select),
        Verb::Build(settings) => verbs::build::run(&common, &settings),
        Verb::Table(args) => verbs::table::run(&common, &args),
        Verb::Report(args) => verbs::report::run(&common, &args),
        Verb::Compare(args) => verbs::compare::run(&args),
        Verb::Explain(args) => verbs::explain::run(&common, args),
        Verb::Import(args) => verbs::import::run(&common, &args),
        Verb::Merge(args) => verbs::merge::run(&common, &args),
        Verb::History(args) => verbs::history::run(&common, args),
        Verb::Tune(args) => verbs::tune::run(&common, args),
        Verb::Bisect(args) => verbs::bisect::run(&common, args),
        Verb::Init(args) => verbs::init::run(&args),
        Verb::List(args) => verbs::list::run(&common, &args),
        Verb::Doctor => verbs::doctor::run(&common),
        Verb::Clean(args) => verbs::clean::run(&common, &args),
        Verb::Relay(args) => verbs::relay::run(args).map(Outcome::OfGuest),
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wasmgauge", &mut script);
            verbs::print(&String::from_utf8(script)?).map(|()| Outcome::Done)
        }
    }
}

fn main() -> ExitCode {
    let outcome = run(parse());
    support::progress::end_line();
    match outcome {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::from(1),
        Ok(Outcome::OfGuest(status)) => ExitCode::from(status),
        Err(error) => {
            support::progress::say(&format!("error: {error:#}"));
            ExitCode::from(if error.is::<support::fault::CannotMeasure>() { 1 } else { 2 })
        }
    }
}
