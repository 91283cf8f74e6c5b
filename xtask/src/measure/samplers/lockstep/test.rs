//! A test as lockstep knows it after its preflight, and the checks that each guest's run of it must pass.

use anyhow::{Result, ensure};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::run::{FailureKind, NO_RESULT};

use super::javascript;
use super::selected::SelectedTest;
use crate::measure::batch::Batch;
use crate::measure::cell::ReadyCell;
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::{Connection, Printed};
use crate::measure::{counting, expected};
use crate::precompile::Launch;
use crate::support::fault::Fault;

/// A runtime's compiler has removed a test's work if an iteration takes less than this many times the time of an empty
/// native one, and also less than a tenth of the test's own native time. This is higher than the preflight's
/// `LEAST_EMPTY_CALLS`, because calls cost more in a runtime.
const LEAST_EMPTY_CALLS_IN_RUNTIME: f64 = 20.0;
/// A test that a guest has called less often is long, and one more call would cost much. Counting has seen that many.
const LEAST_CALLS_TO_RECHECK: u64 = 4;

/// What the preflight has found out about a test.
#[derive(Default)]
pub struct KnownTest {
    pub selected: SelectedTest,

    /// The time of one iteration in the preflight's cell, which is native if there is one.
    pub time: Nanos,
    /// The time of an iteration that does nothing in that cell. It is zero if the guest has no such test.
    pub time_of_empty_call: Nanos,
    pub peak_bytes: u64,
    /// The right standard output. `None` if the suite states none, and the test failed in the preflight.
    pub expected_out: Option<Vec<u8>>,
    /// The right standard error. It is only checked for a test that prints nothing else.
    pub expected_err: Option<Vec<u8>>,

    /// Whether it prints nothing, and the suite does not say that this is right.
    pub is_silent: bool,
    /// Whether the guest times each call by itself, to renew its input between them.
    pub is_stepwise: bool,
    /// Whether other tests change its work in some module, so that every cell gives it a process of its own.
    pub needs_own_process: bool,
    /// Whether it is so short that the cost of calling it matters.
    pub is_mostly_call: bool,

    /// How it failed in the preflight. It fails again when it is measured, and is recorded then.
    pub failure: Option<Fault>,
    /// The failure of a native build that is not measured. The cells of that version of the suite report it.
    pub inherited_failure: Option<Fault>,
    /// Why it must not be measured in any cell.
    pub reason_to_exclude: Option<Fault>,
}

impl KnownTest {
    /// A test of which nothing has been found out yet.
    pub fn new(test: &SelectedTest) -> Self {
        Self { selected: test.clone(), expected_out: test.expected.clone(), ..Self::default() }
    }

    pub fn word(&self) -> &str {
        &self.selected.word
    }

    /// The command that starts its program in `cell`.
    pub fn launch_in<'c>(&self, cell: &'c ReadyCell) -> &'c Launch {
        &cell.launches[self.selected.program]
    }

    /// Whether the preflight found nothing wrong with it.
    pub fn works(&self) -> bool {
        self.failure.is_none() && self.inherited_failure.is_none() && self.reason_to_exclude.is_none()
    }

    /// A digest of what [`Self::verify`] holds it to, unless it is unchecked.
    pub fn digest_of_result(&self) -> Option<String> {
        let mut streams = self.expected_out.iter().chain(&self.expected_err);
        let result = streams.find(|printed| !printed.is_empty());
        (!self.selected.is_unchecked).then(|| result.map_or(NO_RESULT.to_owned(), |it| expected::digest_of(it)))
    }

    /// Times one call, and returns what it printed.
    pub fn check(&self, guest: &mut Connection, probe: &mut ProbeLog) -> Result<(Batch, Printed)> {
        guest.check(self.word(), probe).map(|(batch, printed)| (batch, self.selected.in_words(printed)))
    }

    /// Fails if an iteration printed the wrong thing.
    pub fn verify(&self, printed: &Printed) -> Result<()> {
        if self.selected.is_unchecked {
            return Ok(());
        }
        if let Some((right, variant)) = self.expected_out.as_ref().zip(self.selected.result_of.as_ref()) {
            return javascript::verify(&printed.out, right, variant);
        }
        if let Some(right) = &self.expected_out {
            let what = match (self.selected.is_export(), self.selected.expected.is_some()) {
                (true, _) => "result (if it may differ, pass --no-verify)",
                (false, true) => "output",
                (false, false) => {
                    "output (it must equal native's, though pointers and `long` have 32 bits in WebAssembly)"
                }
            };
            expected::verify(what, &printed.out, right)?;
        }
        if let Some(right) = &self.expected_err {
            expected::verify("standard error", &printed.err, right)?;
        }
        Ok(())
    }

    /// Fails if the test, after its turns in `guest`, has leaked or gives another output than it did at first. Counting
    /// may have stopped before that, and saw none of the code that a JIT has optimized since.
    pub fn verify_after_turns(&self, guest: &mut Connection, counted_memory_bytes: u64) -> Result<()> {
        let usage = guest.usage_of(self.word());
        let mut fault = counting::leak_in_timed_guest(&self.selected, usage, counted_memory_bytes);
        let first =
            self.expected_out.as_ref().filter(|_| usage.calls >= LEAST_CALLS_TO_RECHECK && !self.selected.is_unchecked);
        if let (None, Some(first)) = (&fault, first) {
            let (_, printed) = self.check(guest, &mut ProbeLog::off())?;
            fault = counting::changed_output(&self.selected, first, usage.calls + 1, &printed.out);
            if fault.is_none() {
                self.verify(&printed)?;
            }
        }
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Fails if a warm batch lacks the work that the test does natively, as when only one compiler removes it.
    pub fn check_does_work(&self, batch: Batch) -> Result<()> {
        let least = Nanos((LEAST_EMPTY_CALLS_IN_RUNTIME * self.time_of_empty_call.0).min(self.time.0 / 10.0));
        // A batch of no time at all is a fault of the clock, and is reported as that in its first turn.
        let is_gone = batch.per_iteration() < least && !batch.span.elapsed.is_zero();
        ensure!(!is_gone || self.selected.is_export(), no_work(batch.per_iteration()));
        Ok(())
    }
}

/// The fault of a test whose iteration takes only `time`.
pub fn no_work(time: Nanos) -> Fault {
    let why = format!(
        "it does no measurable work: an iteration takes {:.0} ns, about as long as an empty one. Make each call \
         do the work anew, on input that the compiler cannot know, and print the result",
        time.0
    );
    Fault::new(FailureKind::NoWork, why)
}
