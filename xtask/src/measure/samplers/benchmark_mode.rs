//! A suite's own benchmark mode, as the published study ran it. Each sample is one process, which prints its own time.
//!
//! It adds nothing to the timed code. It cannot see a wrong output, a neighbour, or time that other processes took.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::FailureKind::Output;
use wasmgauge_harness::run::{Span, Test};

use crate::measure::batch::{Batch, check_clock};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::sampler::{Guest, Placement, Sampler, Turn};
use crate::support::deadline::until_unsuspended;
use crate::support::fault::Fault;
use crate::support::output_tail;
use crate::support::process::RunOptions;

pub struct BenchmarkModeSampler<'a> {
    pub tests: Vec<Test>,
    pub iterations: u64,
    /// How many of the units that a program prints its time in make a nanosecond.
    pub units_per_nano: u64,
    pub limits: Limits<'a>,
}

/// One cell's programs: one for each test.
struct Programs<'a> {
    sampler: &'a BenchmarkModeSampler<'a>,
    cell: &'a ReadyCell,
}

impl Sampler for BenchmarkModeSampler<'_> {
    fn tests(&self) -> &[Test] {
        &self.tests
    }

    /// The tables say by themselves that this method checks nothing.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    fn placement(&self) -> Placement {
        Placement::Unpinned
    }

    fn turns_per_round(&self, _test: usize) -> u64 {
        1
    }

    /// About what a whole process takes. An iteration of one of libsodium's tests takes about 50 ms on average, and the
    /// time of one more stands for the rest of the process.
    fn expected_time(&self, _cell: &ReadyCell, _test: usize) -> Duration {
        Duration::from_millis(50 * (1 + self.iterations))
    }

    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>> {
        Ok(Box::new(Programs { sampler: self, cell }))
    }
}

impl Guest for Programs<'_> {
    fn turn(&mut self, test: usize, _probe: &mut ProbeLog) -> Result<Turn> {
        let &BenchmarkModeSampler { iterations, units_per_nano, limits, .. } = self.sampler;
        let home = limits.cache.scratch()?;
        let command = self.cell.launches[test].command(home.path())?;
        page_in(&command.words);
        let run = || command.run(RunOptions::new(limits.timeout, home.path()));
        let finished = until_unsuspended(run, |finished| finished.was_suspended)?;
        let printed = io::read_to_string(finished.stdout()?).unwrap_or_default();
        let Some(each) = printed.lines().rev().find_map(|line| line.trim().parse::<u64>().ok()) else {
            bail!(Fault::new(Output, format!("printed no time{}", output_tail::quote(&printed))));
        };
        let elapsed = Duration::from_nanos(each.saturating_mul(iterations) / units_per_nano);
        check_clock(elapsed, finished.wall)?;
        Ok(Batch::new(iterations, Span { elapsed, withheld: None }, finished.wall).into())
    }
}

/// Reads the files that a command names, and returns how many bytes that was.
///
/// This method has no warm-up, so a program that has left the page cache would time its own reads from the disk, which
/// can be forty times a short test. A file that cannot be read is left for the command to complain about.
fn page_in(words: &[String]) -> u64 {
    let files = words.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file());
    files.filter_map(|path| io::copy(&mut File::open(path).ok()?, &mut io::sink()).ok()).sum()
}

#[cfg(test)]
mod tests {
    use super::page_in;

    #[test]
    fn the_program_and_its_module_are_read_whole_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_string_lossy().into_owned();
        std::fs::write(path("runtime"), [0; 70_000]).unwrap();
        std::fs::write(path("module"), [0; 300]).unwrap();
        let words =
            [path("runtime"), "Cargo.toml".into(), path(""), path("missing"), "/dev/zero".into(), path("module")];
        assert_eq!(page_in(&words), 70_300);
    }
}
