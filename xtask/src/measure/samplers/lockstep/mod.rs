//! Lockstep: guests stay alive for a round, and take turns at short batches of warm code.
//!
//! What it adds to the timed code: the driver's loop, which calls the test through a pointer and resets its state, and
//! two readings of the guest's clock for each batch. Native has the same driver.
//!
//! What it cannot see: the cost of a first call, because only warm code is timed.

mod compilers;
mod drift;
mod preflight;
mod test;
mod warm_up;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail};
use wasmgauge_harness::run::Test;
use wasmgauge_harness::{Amount, Measure, Warning};

pub use preflight::listed_tests;
pub use test::SelectedTest;

use crate::measure::batch::{self, Batch};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::measure::sampler::{Guest, Placement, Sampler, Turn, WarmUp};
use crate::platform;
use crate::support::fault::Fault;
use test::KnownTest;
use warm_up::WarmUpPlan;

/// The native time that a test gets in a round, and the most turns that it is spread over.
const TIME_PER_ROUND: Duration = Duration::from_millis(8);
const MOST_TURNS: u64 = 4;
/// A mean over few tests averages out less noise. So a run of fewer tests than this gives each of them more time and
/// turns in proportion, up to [`MOST_BOOST`] times as many.
const ENOUGH_TESTS: u64 = 32;
const MOST_BOOST: u64 = 8;
/// A batch lasts at least this many steps of the guest's clock, so that reading the clock stays a small part of it.
const LEAST_CLOCK_STEPS: u32 = 500;
/// The memory of a runtime itself, on average.
const RUNTIME_BYTES: u64 = 128 << 20;

/// For the progress bar only: the slowdown of a compiler and of an interpreter, and the warm-up of a test in a JIT.
const TYPICAL_SLOWDOWN: f64 = 2.4;
const TYPICAL_SLOWDOWN_OF_INTERPRETER: f64 = 80.0;
const TYPICAL_WARM_UP_OF_JIT: Duration = Duration::from_millis(110);

pub struct LockstepSampler<'a> {
    tests: Vec<Test>,
    /// What the preflight found of each, in the same order.
    known: Vec<KnownTest>,
    /// A run can set several versions of a suite side by side. These are the second and later ones.
    later_versions: Vec<LaterVersion>,
    /// Whether outputs can be checked against native's, or against another cell's.
    can_cross_check: bool,
    /// The length of a timed batch.
    batch: Duration,
    limits: Limits<'a>,
}

struct LaterVersion {
    /// The ids of its cells.
    cells: Vec<String>,
    known: Vec<KnownTest>,
}

impl<'a> LockstepSampler<'a> {
    /// Runs the preflight of `tests`. Native is the first of `cells`, if there is one.
    pub fn new(tests: Vec<SelectedTest>, cells: &[ReadyCell], batch: Duration, limits: Limits<'a>) -> Result<Self> {
        let known = preflight::run(cells, &tests, limits)?;
        let with_time = |(it, known): (SelectedTest, &KnownTest)| Test { planned: known.time.to_duration(), ..it.test };
        let tests = tests.into_iter().zip(&known).map(with_time).collect();
        let can_cross_check = cells.len() != 1 || cells[0].is_native();
        Ok(Self { tests, known, later_versions: Vec::new(), can_cross_check, batch, limits })
    }

    /// Runs the preflight of the same tests in a later version of the suite, whose native build is the first of `cells`.
    pub fn add_version(&mut self, tests: &[SelectedTest], cells: &[ReadyCell]) -> Result<()> {
        let mut known = preflight::run(cells, tests, self.limits)?;
        // Only the first version's native build takes turns. If this one fails a test, its cells must say so instead.
        for test in &mut known {
            test.inherited_failure = test.failure.take().map(|fault| fault.of("its own native build"));
        }
        let cells = cells.iter().filter(|cell| !cell.is_native()).map(|cell| cell.id.clone()).collect();
        self.later_versions.push(LaterVersion { cells, known });
        Ok(())
    }

    /// A test's right output: what the suite states, or else what its first call printed in the preflight.
    pub fn expected_output(&self, test: usize) -> Option<&[u8]> {
        self.known[test].expected_out.as_deref()
    }

    fn in_each_version(&self, test: usize) -> impl Iterator<Item = &KnownTest> {
        [&self.known].into_iter().chain(self.later_versions.iter().map(|it| &it.known)).map(move |all| &all[test])
    }

    /// The names of the measured tests for which `applies` holds in any version. `None` if there is no such test.
    fn tests_where(&self, applies: impl Fn(usize, &KnownTest) -> bool) -> Option<Vec<String>> {
        let measured = (0..self.tests.len()).filter(|&test| self.reason_to_exclude(test).is_none());
        let chosen = measured.filter(|&test| self.in_each_version(test).any(|known| applies(test, known)));
        Some(chosen.map(|test| self.tests[test].name.clone()).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    }
}

impl Sampler for LockstepSampler<'_> {
    fn tests(&self) -> &[Test] {
        &self.tests
    }

    fn warnings(&self) -> Vec<Warning> {
        let unchecked = match self.tests_where(|_, known| known.is_unchecked) {
            Some(_) => Some(Warning::NotVerified),
            None => (!self.can_cross_check).then_some(Warning::NothingToCheckAgainst),
        };
        let differs_from_first_version = |test: usize, known: &KnownTest| {
            known.inherited_failure.is_none() && known.expected_out != self.known[test].expected_out
        };
        let warnings = [
            self.tests_where(|_, known| known.is_silent).map(|tests| Warning::PrintsNothing { tests }),
            self.tests_where(|_, known| known.first_was_far_longer).map(|tests| Warning::FirstRunLonger { tests }),
            self.tests_where(|_, known| known.is_mostly_call).map(|tests| Warning::MostlyCall { tests }),
            unchecked,
            self.tests_where(differs_from_first_version).map(|tests| Warning::VersionsDiffer { tests }),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn placement(&self) -> Placement {
        let bytes_of_tests = self.known.iter().map(|known| known.peak_bytes).max().unwrap_or(0);
        Placement::Groups { bytes_each: RUNTIME_BYTES + bytes_of_tests }
    }

    fn turns_per_round(&self, test: usize) -> u64 {
        let boost = (ENOUGH_TESTS / self.tests.len() as u64).clamp(1, MOST_BOOST);
        let fitting = (boost as u32 * TIME_PER_ROUND).div_duration_f64(self.tests[test].planned).ceil();
        (fitting as u64).min(boost * MOST_TURNS)
    }

    fn expected_time(&self, cell: &ReadyCell, test: usize) -> Duration {
        let slowdown = if cell.interpreter { TYPICAL_SLOWDOWN_OF_INTERPRETER } else { TYPICAL_SLOWDOWN };
        let iteration = self.tests[test].planned.mul_f64(slowdown);
        let warm_up = if cell.jit { TYPICAL_WARM_UP_OF_JIT + iteration } else { 3 * self.batch + iteration / 4 };
        warm_up + self.turns_per_round(test) as u32 * iteration.max(self.batch)
    }

    fn reason_to_exclude(&self, test: usize) -> Option<Fault> {
        self.in_each_version(test).find_map(|known| known.reason_to_exclude.clone())
    }

    fn is_warm(&self) -> bool {
        true
    }

    /// The command runs the test for about a second natively.
    fn shell_command(&self, cell: &ReadyCell, test: usize) -> Result<String> {
        let (launch, known) = (&cell.launches[0], &self.known[test]);
        let run = format!("echo run {} {}", known.word, batch::iterations_in(Duration::from_secs(1), known.time));
        let files = shlex::try_join(launch.inputs.iter().filter_map(|file| file.to_str()))?;
        let input = if files.is_empty() { run } else { format!("(cat {files}; {run})") };
        Ok(format!("{input} | {}", launch.for_shell(&[], &[])?))
    }

    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>> {
        let version = self.later_versions.iter().find(|version| version.cells.contains(&cell.id));
        Ok(Box::new(LiveGuest {
            connection: Connection::start(&cell.launches[0], self.limits)?,
            cell,
            tests: version.map_or(&self.known, |version| &version.known),
            batch: self.batch.max(LEAST_CLOCK_STEPS * cell.clock_step),
            batch_sizes: HashMap::new(),
            last_test: None,
        }))
    }
}

/// A process that speaks the protocol, and lives for a round.
struct LiveGuest<'a> {
    connection: Connection,
    cell: &'a ReadyCell,
    tests: &'a [KnownTest],
    /// The length of a timed batch.
    batch: Duration,
    /// For each test that is warm, how many iterations a batch has.
    batch_sizes: HashMap<usize, u64>,
    /// The test that ran last, whose code and data are the ones in the CPU's caches.
    last_test: Option<usize>,
}

impl<'a> LiveGuest<'a> {
    fn plan(&self, test: usize) -> WarmUpPlan<'a> {
        WarmUpPlan::new(&self.tests[test], self.cell.jit, self.batch)
    }

    /// Warms a test up. Returns what was discarded, and the last batch.
    fn warm_up(&mut self, test: usize, probe: &mut ProbeLog) -> Result<(WarmUp, Batch)> {
        if let Some(fault) = &self.tests[test].inherited_failure {
            bail!(fault.clone());
        }
        let (warm_up, last) = self.plan(test).run(&mut self.connection, probe)?;
        if warm_up.settled {
            self.tests[test].check_does_work(last)?;
        }
        self.batch_sizes.insert(test, last.grown_towards(self.batch));
        self.last_test = Some(test);
        Ok((warm_up, last))
    }
}

impl Guest for LiveGuest<'_> {
    /// A long test waits for its first turn, so that the last iteration of its warm-up can be its first sample.
    fn prepare(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Option<WarmUp>> {
        if self.plan(test).keeps_last_iteration { Ok(None) } else { Ok(Some(self.warm_up(test, probe)?.0)) }
    }

    fn turn(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Turn> {
        let (keeps_last_iteration, mut warm_up) = (self.plan(test).keeps_last_iteration, None);
        // A short test is cold here only if its guest was started anew, after a fault in another test.
        if !self.batch_sizes.contains_key(&test) {
            let (discarded, last) = self.warm_up(test, probe)?;
            warm_up = Some(discarded);
            if keeps_last_iteration {
                return Ok(Turn { warm_up, ..last.into() });
            }
        }
        let (word, iterations) = (&self.tests[test].word, self.batch_sizes[&test]);
        // The next test may have been warmed up while the core was busy. One untimed batch refills the caches.
        if self.last_test.replace(test) != Some(test) && !keeps_last_iteration {
            self.connection.run(word, iterations, probe)?;
        }
        Ok(Turn { warm_up, ..self.connection.run(word, iterations, probe)?.into() })
    }

    /// The output was checked in the first iteration, before a JIT had made the optimized code that was then timed.
    fn recheck(&mut self, test: usize) -> Result<()> {
        let test = &self.tests[test];
        if self.cell.jit && test.repeats_its_output {
            test.verify(&self.connection.check(&test.word, &mut ProbeLog::off())?.1)?;
        }
        Ok(())
    }

    fn move_to(&self, core: usize) {
        self.connection.move_to(core);
    }

    fn end_round(&mut self) -> Result<Vec<(Measure, Amount)>> {
        let memory = platform::peak_bytes_of_all(self.connection.pids()).map(|it| (Measure::Memory, Amount(it as f64)));
        Ok([(Measure::Startup, self.connection.startup.into())].into_iter().chain(memory).collect())
    }
}
