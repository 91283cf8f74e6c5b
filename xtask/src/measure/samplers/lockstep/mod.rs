//! Lockstep: guests stay alive for a round, and take turns at short batches of warm code.
//!
//! What it adds to the timed code: the driver's loop, which calls the test through a pointer and resets its state, and
//! two readings of the guest's clock for each batch. Native has the same driver.
//!
//! What it cannot see: the time of a first call, because only warm code is timed. A cold start shows that.

mod compilers;
pub mod criterion;
mod drift;
pub mod javascript;
mod live_guest;
mod preflight;
mod selected;
mod test;
mod warm_up;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::{Answers, Span, Test};

pub use preflight::{EMPTY_TEST, listed_words, output_of_setup};
pub use selected::{SelectedTest, results_in_words};

use crate::measure::batch;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::measure::sampler::{ColdSampler, FirstResult, Guest, Placement, Sampler};
use crate::precompile::Launch;
use crate::support::fault::Fault;
use live_guest::LiveGuest;
use test::KnownTest;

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
    /// A run can set several versions of a suite, or JavaScript variants, side by side. These are the second and later ones.
    later_versions: Vec<LaterVersion>,
    /// Whether outputs can be checked against native's, or against another cell's.
    can_cross_check: bool,
    /// Of the tests that work, and that some module has no count of.
    uncounted: Vec<Warning>,
    /// The length of a timed batch.
    batch: Duration,
    /// The most turns of a guest at one test in a round, however short that is.
    most_turns: u64,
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
        let uncounted = Vec::from_iter(preflight::warning_of_uncounted(cells, &known, limits));
        Ok(Self {
            tests,
            known,
            later_versions: Vec::new(),
            can_cross_check,
            uncounted,
            batch,
            most_turns: u64::MAX,
            limits,
        })
    }

    /// Runs the preflight of the same tests in a later version of the suite, whose native build is the first of `cells`.
    pub fn add_version(&mut self, tests: &[SelectedTest], cells: &[ReadyCell]) -> Result<()> {
        let mut known = preflight::run(cells, tests, self.limits)?;
        self.uncounted.extend(preflight::warning_of_uncounted(cells, &known, self.limits));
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

    /// The tests as the version of the cell with this id has them.
    fn known_to(&self, cell: &str) -> &[KnownTest] {
        let version = self.later_versions.iter().find(|version| version.cells.iter().any(|id| id == cell));
        version.map_or(&self.known, |version| &version.known)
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
        let unchecked = match self.tests_where(|_, known| known.selected.is_unchecked) {
            Some(_) if self.known[0].selected.is_criterions => Some(Warning::BenchesUnchecked),
            Some(_) => Some(Warning::NotVerified),
            None => (!self.can_cross_check).then_some(Warning::NothingToCheckAgainst),
        };
        let differs_from_first_version = |test: usize, known: &KnownTest| {
            let is_own = known.inherited_failure.is_none() && !known.selected.is_javascript();
            is_own && known.expected_out != self.known[test].expected_out
        };
        let warnings = [
            self.tests_where(|_, known| known.is_silent).map(|tests| Warning::PrintsNothing { tests }),
            self.tests_where(|_, known| known.is_mostly_call).map(|tests| Warning::MostlyCall { tests }),
            unchecked,
            self.tests_where(differs_from_first_version).map(|tests| Warning::VersionsDiffer { tests }),
        ];
        warnings.into_iter().flatten().chain(self.uncounted.clone()).collect()
    }

    fn answers(&self, cell: &str) -> Option<Answers> {
        let working = self.known_to(cell).iter().filter(|known| known.works());
        Some(working.map(|known| (known.selected.test.name.clone(), known.digest_of_result())).collect())
    }

    fn placement(&self) -> Placement {
        let bytes_of_tests = self.known.iter().map(|known| known.peak_bytes).max().unwrap_or(0);
        Placement::Groups { bytes_each: RUNTIME_BYTES + bytes_of_tests }
    }

    fn turns_per_round(&self, test: usize) -> u64 {
        let boost = (ENOUGH_TESTS / self.tests.len() as u64).clamp(1, MOST_BOOST);
        let fitting = (boost as u32 * TIME_PER_ROUND).div_duration_f64(self.tests[test].planned).ceil();
        (fitting as u64).min(boost * MOST_TURNS).min(self.most_turns)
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

    fn cold(&self) -> Option<&dyn ColdSampler> {
        Some(self)
    }

    fn is_warm(&self) -> bool {
        true
    }

    /// The command runs the test for about a second natively.
    fn shell_command(&self, cell: &ReadyCell, test: usize) -> Result<String> {
        let (launch, known) = (self.known[test].launch_in(cell), &self.known[test]);
        let run = format!("echo run {} {}", known.word(), batch::iterations_in(Duration::from_secs(1), known.time));
        let files = shlex::try_join(launch.inputs.iter().filter_map(|file| file.original.to_str()))?;
        let input = if files.is_empty() { run } else { format!("(cat {files}; {run})") };
        Ok(format!("{input} | {}", launch.for_shell(&[], &[])?))
    }

    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>> {
        let batch = self.batch.max(LEAST_CLOCK_STEPS * cell.clock_step);
        Ok(Box::new(LiveGuest::start(cell, self.known_to(&cell.id), batch, self.limits)?))
    }
}

impl ColdSampler for LockstepSampler<'_> {
    /// The first of the tests that work in the most versions. A cold start is of a cell's first program.
    fn test(&self) -> Option<usize> {
        let working = |test: usize| self.in_each_version(test).filter(|known| known.works()).count();
        let usable = (0..self.tests.len()).filter(|&test| {
            working(test) > 0 && self.known[test].selected.program == 0 && self.reason_to_exclude(test).is_none()
        });
        usable.min_by_key(|&test| std::cmp::Reverse(working(test)))
    }

    fn limits(&self) -> Limits<'_> {
        self.limits
    }

    fn first_result(
        &self,
        cell: &ReadyCell,
        launch: &Launch,
        limits: Limits,
        probe: &mut ProbeLog,
    ) -> Result<FirstResult> {
        let test = &self.known_to(&cell.id)[self.test().context("a run with cold starts has a test for them")?];
        if let Some(fault) = &test.inherited_failure {
            bail!(fault.clone());
        }
        let mut guest = Connection::start_probed(launch, limits, probe)?;
        let (call, printed) = test.check(&mut guest, probe)?;
        test.verify(&printed)?;
        let (process, call) = (guest.startup + call.span, Some(call.span));
        Ok(FirstResult { process, settling: guest.settling, call, has_set_up: true, standard_error: guest.end()? })
    }

    fn empty_start(&self, launch: &Launch, limits: Limits, probe: &mut ProbeLog) -> Result<Span> {
        Ok(Connection::start_probed(launch, limits, probe)?.startup)
    }
}
