//! Calls one test again and again in a new process of the counting copy, and records what each batch of calls did.
//!
//! The calls go in stages, each of which doubles their number, until [`super::rules`] has seen enough. The first 64 warm
//! calls are counted one by one, and later ones in batches. After each stage, one more call shows the result.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wasmgauge_harness::run::FailureKind;

use super::{HostCalls, TestCount, rules};
use crate::measure::cell::Limits;
use crate::measure::protocol::{Connection, Printed};
use crate::measure::samplers::lockstep::{EMPTY_TEST, SelectedTest};
use crate::precompile::Launch;
use crate::support::digest;
use crate::support::fault::Fault;

/// A batch has this share of all calls up to the end of its stage.
const BATCHES: u64 = 64;

/// Some calls in a row.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CountedBatch {
    pub calls: u64,
    pub instructions: u64,
    /// The size of the module's memory after them, or zero if the guest does not report it.
    pub memory_bytes: u64,
}

impl CountedBatch {
    pub fn per_call(&self) -> f64 {
        self.instructions as f64 / self.calls as f64
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct CallHistory {
    /// The instructions of the first call.
    pub(super) first: u64,
    /// The warm calls.
    pub(super) batches: Vec<CountedBatch>,
    /// The digest of the first result that was looked at.
    pub(super) result: Option<String>,
    /// The words for the first result that differed from it.
    pub(super) changed_result: Option<String>,
    /// The words for the failure of a call other than the first.
    pub(super) breakdown: Option<String>,
    host_calls: HostCalls,
}

/// A process of the counting copy.
pub(super) struct CountingGuest {
    connection: Connection,
    /// The instructions that each batch has besides its calls, since the guest reads its own clock around them.
    overhead: u64,
}

impl CountingGuest {
    pub fn start(launch: &Launch, limits: Limits) -> Result<Self> {
        let mut guest = Self { connection: Connection::start(launch, limits)?, overhead: 0 };
        if guest.connection.list()?.iter().any(|word| word == EMPTY_TEST) {
            let [_warm_up, one, two] = [1, 1, 2].map(|calls| guest.connection.count(EMPTY_TEST, calls, false));
            guest.overhead = one?.0.saturating_mul(2).saturating_sub(two?.0);
        }
        Ok(guest)
    }

    pub fn run(&mut self, test: &SelectedTest, calls: u64) -> Result<CountedBatch> {
        let instructions = self.connection.count(&test.word, calls, false)?.0.saturating_sub(self.overhead);
        Ok(CountedBatch { calls, instructions, memory_bytes: self.connection.memory_bytes })
    }

    /// One call, with its result if that costs no instructions, as it does not for an export. A suite's test would
    /// format what it prints.
    pub fn call(&mut self, test: &SelectedTest) -> Result<(u64, Option<Printed>)> {
        let (instructions, printed) = self.connection.count(&test.word, 1, test.is_export())?;
        let result = (test.is_export() && !test.is_unchecked).then(|| test.in_words(printed));
        Ok((instructions.saturating_sub(self.overhead), result))
    }
}

pub(super) fn digest_of(result: &Printed) -> String {
    digest::of_parts([&result.out])
}

/// Whether the first call of an export changes the bytes of a file, or finds another file's in their place.
pub fn changes_input(launch: &Launch, test: &SelectedTest, limits: Limits) -> Result<bool> {
    Ok(test.has_changed_input(&Connection::start(launch, limits)?.count(&test.word, 1, true)?.1))
}

/// One test's process while its history is recorded.
struct Recorder<'a> {
    guest: CountingGuest,
    test: &'a SelectedTest,
    history: CallHistory,
    /// The first result that was looked at, with the number of its call.
    first_result: Option<(u64, Printed)>,
}

impl CallHistory {
    /// It is a [`Fault`] if the guest does not start, or fails its first call.
    pub fn record(launch: &Launch, test: &SelectedTest, limits: Limits) -> Result<Self> {
        let mut guest = CountingGuest::start(launch, limits)?;
        let (first, result) = guest.call(test)?;
        let history = Self { first, ..Self::default() };
        let mut recorder = Recorder { guest, test, history, first_result: result.map(|it| (1, it)) };
        let ending = Fault::catch(recorder.make_warm_calls())?;

        let Recorder { guest, mut history, first_result, .. } = recorder;
        let sound_calls = guest.connection.usage_of(&test.word).calls;
        match ending {
            Err(fault) if fault.kind == FailureKind::Timeout => return Err(fault.into()),
            Err(fault) => {
                history.breakdown = Some(format!("it worked up to call {sound_calls}, and then {fault}"));
            }
            Ok(()) => {}
        }
        history.result = first_result.map(|(_, result)| digest_of(&result));
        history.host_calls = HostCalls::read(&guest.connection.standard_error()?, sound_calls);
        Ok(history)
    }

    /// Whether any runtime would give this history. A call that broke down may be the fault of this one, or of the machine.
    pub fn is_certain(&self) -> bool {
        self.breakdown.is_none()
    }

    pub fn to_count(&self, test: &SelectedTest) -> TestCount {
        TestCount {
            first: Some(self.first),
            batches: self.batches.clone(),
            host_calls: self.host_calls.clone(),
            refusal: rules::refusal(self, test),
            needs_own_process: false,
        }
    }

    pub(super) fn calls(&self) -> u64 {
        self.batches.iter().map(|batch| batch.calls).sum()
    }

    pub(super) fn instructions(&self) -> u64 {
        self.batches.iter().map(|batch| batch.instructions).sum()
    }
}

impl Recorder<'_> {
    fn make_warm_calls(&mut self) -> Result<()> {
        let (mut started, mut calls_by_end_of_stage) = (Instant::now(), 2);
        loop {
            while self.history.calls() < calls_by_end_of_stage {
                self.history.batches.push(self.guest.run(self.test, calls_by_end_of_stage.div_ceil(BATCHES))?);
                // A suspension must not cut the history short.
                if self.guest.connection.was_suspended() {
                    started = Instant::now();
                }
                if rules::has_leaked_enough(&self.history) {
                    return Ok(());
                }
            }
            // A long test of a suite is spared a fourth call.
            if self.test.is_export() || calls_by_end_of_stage > 2 {
                self.look_at_result()?;
            }
            if rules::has_seen_enough(&self.history, started.elapsed()) {
                return Ok(());
            }
            calls_by_end_of_stage *= 2;
        }
    }

    fn look_at_result(&mut self) -> Result<()> {
        let Self { guest: CountingGuest { connection, .. }, test, history, first_result } = self;
        if test.is_unchecked || history.changed_result.is_some() {
            return Ok(());
        }
        let result = test.in_words(connection.count(&test.word, 1, true)?.1);
        let call = connection.usage_of(&test.word).calls;
        let (first_call, first) = first_result.get_or_insert_with(|| (call, result.clone()));
        history.changed_result = rules::change_in_words(test, (*first_call, &first.out), (call, &result.out));
        Ok(())
    }
}
