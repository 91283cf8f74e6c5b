//! One module a verb, and the options that they share.

pub mod bench;
pub mod bisect;
mod bug_report;
pub mod build;
pub mod clean;
pub mod compare;
pub mod doctor;
pub mod explain;
pub mod fetch;
mod gate;
pub mod history;
pub mod import;
pub mod init;
pub mod list;
pub mod merge;
mod newest;
pub mod relay;
mod release_range;
pub mod report;
mod stored;
pub mod table;
pub mod tune;
mod tuned;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::{Format, Table};

use crate::catalog::Catalog;
use crate::fetch::{Fetcher, Sources};
use crate::pipeline::Resources;
use crate::support::cache::Cache;

/// How a verb that ran to its end came out.
pub enum Outcome {
    Done,
    /// Nothing could be measured, a gate tripped, or a cell failed under `--strict`.
    Failed,
    /// The exit status of a guest that ran in a browser.
    OfGuest(u8),
}

impl Outcome {
    fn unless(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Downloads and messages")]
pub struct Common {
    /// Where downloads and builds are kept [default: the user's cache folder]
    #[arg(long, global = true, value_name = "DIR", env = "WASMGAUGE_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    /// Where downloads may come from
    #[arg(long, global = true, env = "WASMGAUGE_SOURCES", default_value = "all", ignore_case = true)]
    sources: Sources,
    /// Print a line for each step, in place of the one line of progress
    #[arg(long, short, global = true, env = "WASMGAUGE_VERBOSE", value_parser = clap::builder::FalseyValueParser::new())]
    pub verbose: bool,
}

impl Common {
    fn cache_dir(&self) -> Result<PathBuf> {
        let default = || Some(dirs::cache_dir()?.join("wasmgauge"));
        self.cache_dir.clone().or_else(default).context("this user has no cache folder; name one with --cache-dir")
    }

    /// Runs `work` with the catalog, the user's `definitions` included, and the cache.
    fn with_resources<T>(&self, definitions: &[PathBuf], work: impl FnOnce(Resources) -> Result<T>) -> Result<T> {
        let (catalog, cache) = (Catalog::load(definitions)?, Cache::open(&self.cache_dir()?)?);
        work(Resources { catalog: &catalog, cache: &cache, fetcher: &Fetcher::new(&cache, self.sources)? })
    }
}

/// How a stored run's table is printed.
#[derive(clap::Args)]
struct Printing {
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Put the rows in the rising order of this column, or in the falling order of -COLUMN
    #[arg(long, value_name = "COLUMN", allow_hyphen_values = true)]
    sort: Option<String>,
}

impl Printing {
    fn print(&self, mut table: Table) -> Result<()> {
        if let Some(column) = &self.sort {
            table = table.sorted(column, self.format)?;
        }
        print(&table.render(self.format))
    }
}

/// Writes a result to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    crate::support::progress::end_line();
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a file for the user, with any folders that it needs.
fn save(path: &Path, text: &str) -> Result<()> {
    xshell::Shell::new()?.write_file(path, text)?;
    crate::support::progress::say(&format!("wrote {}", path.display()));
    Ok(())
}

/// The same for a page, which must not take the place of a file of another kind.
fn save_page(path: &Path, html: &str) -> Result<()> {
    let is_page = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
    ensure!(is_page || !path.is_file(), "{} exists and is no HTML page: choose another name", path.display());
    save(path, html)
}
