//! A test as lockstep knows it before its preflight and after, and the checks that each guest's run of it must pass.

use anyhow::{Result, ensure};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::run::{FailureKind, Test};

use crate::measure::batch::Batch;
use crate::measure::expected;
use crate::measure::protocol::Printed;
use crate::support::fault::Fault;

/// A runtime's compiler has removed a test's work if an iteration takes less than this many times the time of an empty
/// native one, and also less than a tenth of the test's own native time. This is higher than the preflight's
/// `LEAST_EMPTY_CALLS`, because calls cost more in a runtime.
const LEAST_EMPTY_CALLS_IN_RUNTIME: f64 = 20.0;

/// A test that the user has selected.
#[derive(Default)]
pub struct SelectedTest {
    pub test: Test,
    /// Its name in the protocol, which is one word.
    pub word: String,
    /// Its output, if the suite states that.
    pub expected: Option<Vec<u8>>,
    /// Whether the suite lists it as long. The preflight then runs it only once.
    pub is_listed_as_long: bool,
    /// Whether it is one call of a user's export. No compiler can remove that, so its time is true however short it is.
    pub is_one_call: bool,
    /// Whether its output may differ between cells.
    pub is_unchecked: bool,
}

/// What the preflight has found out about a test.
#[derive(Default)]
pub struct KnownTest {
    /// These three are as in [`SelectedTest`].
    pub word: String,
    pub is_one_call: bool,
    pub is_unchecked: bool,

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
    /// Whether it is short, and a later iteration prints the same as the first. Its output can then be checked again.
    pub repeats_its_output: bool,
    /// Whether its first iteration took far longer than later ones, which may then skip work.
    pub first_was_far_longer: bool,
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
        let SelectedTest { is_one_call, is_unchecked, .. } = *test;
        let (word, expected_out) = (test.word.clone(), test.expected.clone());
        Self { word, expected_out, is_one_call, is_unchecked, ..Self::default() }
    }

    /// Fails if an iteration printed the wrong thing.
    pub fn verify(&self, printed: &Printed) -> Result<()> {
        if self.is_unchecked {
            return Ok(());
        }
        if let Some(right) = &self.expected_out {
            let what = if self.is_one_call { "result (if it may differ, pass --no-verify)" } else { "output" };
            expected::verify(what, &printed.out, right)?;
        }
        if let Some(right) = &self.expected_err {
            expected::verify("standard error", &printed.err, right)?;
        }
        Ok(())
    }

    /// Fails if a warm batch lacks the work that the test does natively, as when only one compiler removes it.
    pub fn check_does_work(&self, batch: Batch) -> Result<()> {
        let least = Nanos((LEAST_EMPTY_CALLS_IN_RUNTIME * self.time_of_empty_call.0).min(self.time.0 / 10.0));
        // A batch of no time at all is a fault of the clock, and is reported as that in its first turn.
        let is_gone = batch.per_iteration() < least && !batch.span.elapsed.is_zero();
        ensure!(!is_gone || self.is_one_call, no_work(batch.per_iteration()));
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
