//! Lockstep for a JavaScript benchmark. Each variant has a preflight of its own, since one may be a hundred times as slow as
//! another, and all are held to the result of the first.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::parts::Samples;
use wasmgauge_harness::run::{FailureKind, Test};
use wasmgauge_harness::stats::median;
use wasmgauge_harness::words::group_by;

use super::selected::SelectedTest;
use super::test::KnownTest;
use super::warm_up::WarmUpPlan;
use super::{LaterVersion, LockstepSampler, preflight};
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::measure::{expected, screen};
use crate::precompile::Launch;
use crate::support::escape;
use crate::support::fault::Fault;

/// The time that each guest gets at a short test in a round, and the fewest turns that it is spread over.
const TIME_PER_ROUND: Duration = Duration::from_millis(70);
const LEAST_TURNS: u64 = 4;
/// A profile samples for this long, and then the test runs unsampled for this many batches.
const TIME_OF_PROFILE: Duration = Duration::from_secs(2);
const UNSAMPLED_BATCHES: usize = 25;

/// The variants and tests that a guest finds in its benchmark, as JSON.
pub fn description(launch: &Launch, limits: Limits) -> Result<Vec<u8>> {
    Connection::start(launch, limits)?.query("describe", "-", 0)
}

/// Shows that a guest can load its variant, and returns the step of its clock.
pub fn trial(launch: &Launch, limits: Limits) -> Result<Duration> {
    screen::checked_clock_step(&mut Connection::start(launch, limits)?)
}

/// Fails if a result is not the `right` one, which `variant` gave.
pub(super) fn verify(result: &[u8], right: &[u8], variant: &str) -> Result<()> {
    let Some(expected::Difference { got, wanted, .. }) = expected::difference(result, right) else { return Ok(()) };
    let why = format!(
        "wrong result: it is {got}, and {variant} gave {wanted} on the first runtime that ran it. If they may differ, give the \
         test a `result` function that returns what must be equal, or pass --no-verify"
    );
    bail!(Fault::new(FailureKind::Output, why))
}

impl<'a> LockstepSampler<'a> {
    /// Runs the preflight of `tests` in each of `variants`, on the first of its `cells` in which they work.
    pub fn of_variants(
        tests: &[Test],
        (variants, cells): (&[String], &[ReadyCell]),
        verify: bool,
        batch: Duration,
        limits: Limits<'a>,
    ) -> Result<Self> {
        let select = |test: &Test| SelectedTest {
            test: test.clone(),
            word: escape::word(&test.name),
            is_unchecked: !verify,
            ..SelectedTest::default()
        };
        let mut selected: Vec<SelectedTest> = tests.iter().map(select).collect();
        let mut by_variant = group_by(cells.iter().cloned(), |cell| cell.variant.clone());
        by_variant.sort_by_key(|(variant, _)| variants.iter().position(|it| it == variant));
        let mut versions = Vec::new();
        for (variant, its_cells) in by_variant {
            selected.iter_mut().filter(|it| it.expected.is_none()).for_each(|it| it.result_of = Some(variant.clone()));
            let mut known = preflight::run(&its_cells, &selected, limits)?;
            for (test, known) in selected.iter_mut().zip(&mut known) {
                // A variant whose work drifts costs no other its figure.
                known.inherited_failure = known.reason_to_exclude.take();
                test.expected = test.expected.take().or_else(|| known.expected_out.clone());
            }
            versions.push(LaterVersion { cells: its_cells.into_iter().map(|cell| cell.id).collect(), known });
        }
        if versions.is_empty() {
            versions.push(LaterVersion { cells: Vec::new(), known: selected.iter().map(KnownTest::new).collect() });
        }

        let mut tests = tests.to_vec();
        for (place, (test, inputs)) in tests.iter_mut().zip(digests_of_inputs(&selected, cells, limits)?).enumerate() {
            let longest = versions.iter().map(|version| version.known[place].time).max().unwrap_or_default();
            (test.planned, test.inputs) = (longest.to_duration(), inputs);
        }
        Ok(Self {
            tests,
            known: versions.remove(0).known,
            later_versions: versions,
            can_cross_check: cells.len() != 1,
            uncounted: Vec::new(),
            batch,
            most_turns: (TIME_PER_ROUND.div_duration_f64(batch) as u64).max(LEAST_TURNS),
            limits,
        })
    }

    /// Checks a test, warms it up and samples it. Returns its time in a process that is left as it is, and the samples.
    pub fn profile_variant(&self, cell: &ReadyCell, test: usize) -> Result<(Nanos, Vec<Samples>)> {
        let known = &self.known_to(&cell.id)[test];
        if let Some(fault) = &known.inherited_failure {
            bail!(fault.clone());
        }
        let (warm_up, probe) = (WarmUpPlan::new(known, cell.jit, self.batch), &mut ProbeLog::off());
        let mut guest = Connection::start(&cell.launches[0], self.limits)?;
        guest.query("prepare-profile", "-", 0)?;
        let (_, warm) = warm_up.run(&mut guest, probe)?;
        let samples = guest.query("profile", known.word(), warm.iterations_in(TIME_OF_PROFILE))?;

        guest = Connection::start(&cell.launches[0], self.limits)?;
        let (_, warm) = warm_up.run(&mut guest, probe)?;
        let batches = UNSAMPLED_BATCHES.min(warm.iterations_in(TIME_OF_PROFILE) as usize);
        let unsampled = |_| Ok(guest.run(known.word(), warm.iterations_in(self.batch), probe)?.per_iteration());
        let times: Vec<Nanos> = (0..batches).map(unsampled).collect::<Result<_>>()?;
        Ok((median(times).context("there is a batch")?, serde_json::from_slice(&samples)?))
    }
}

/// For each test, a digest of the input that it makes, if it can make one in the first of `cells`.
fn digests_of_inputs(tests: &[SelectedTest], cells: &[ReadyCell], limits: Limits) -> Result<Vec<Option<String>>> {
    let Some(cell) = cells.first() else { return Ok(vec![None; tests.len()]) };
    let (mut digests, mut guest) = (Vec::new(), None);
    for test in tests {
        // A guest that has failed answers nothing more, so the next test gets a new one.
        let mut ask = || {
            let mut running = guest.take().map_or_else(|| Connection::start(&cell.launches[0], limits), Ok)?;
            let digest = String::from_utf8(running.query("input", &test.word, 1)?)?;
            guest = Some(running);
            Ok(digest)
        };
        digests.push(Fault::catch(ask())?.ok());
    }
    Ok(digests)
}
