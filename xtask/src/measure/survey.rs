//! One native pass before a run: how long each test takes, and what it prints.

use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::Test;

use super::guest::Guest;
use super::{Fault, Limits};
use crate::build::sources::{SuiteSources, word};
use crate::precompile::Launch;

/// Tests up to this length are run a second time.
const SHORT: Duration = Duration::from_millis(25);

/// What lockstep must know of a test.
#[derive(Clone, Default)]
pub struct Surveyed {
    /// The test's name in the driver's protocol.
    pub word: String,
    pub nanos: u64,
    /// Unknown if the suite gives none and native failed.
    pub expected: Option<Vec<u8>>,
    /// Whether a later iteration prints the same as the first.
    pub repeats: bool,
    /// Whether it sleeps or blocks, so that CPU time says nothing of its length.
    pub waits: bool,
}

/// A test that fails here fails again when it is measured, and is recorded then.
pub fn survey(native: &Launch, sources: &SuiteSources, tests: &[Test], limits: Limits) -> Result<Vec<Surveyed>> {
    let mut guest = None;
    let mut one = |test: &Test| {
        let expected = sources.tests.iter().find(|file| file.name == test.name).and_then(|file| file.expected.clone());
        let mut found = Surveyed { word: word(&test.name), expected, ..Surveyed::default() };
        let mut live = guest.take().map_or_else(|| Guest::start(native, limits), Ok)?;
        if Fault::catch(observe(&mut live, &mut found))?.is_ok() {
            guest = Some(live);
        }
        Ok(found)
    };
    tests.iter().map(&mut one).collect()
}

fn observe(guest: &mut Guest, found: &mut Surveyed) -> Result<()> {
    let queued = guest.queued_nanos();
    let (first, output) = guest.check(&found.word)?;
    let busy = first.cpu_nanos.zip(guest.queued_nanos().zip(queued)).map(|(cpu, (after, before))| cpu + after - before);
    found.waits = busy.is_some_and(|busy| 2 * busy < first.nanos);
    found.nanos = if found.waits { first.nanos } else { first.each() as u64 };
    if u128::from(found.nanos) < SHORT.as_nanos() {
        let (second, again) = guest.check(&found.word)?;
        found.repeats = again == output;
        found.nanos = if found.waits { second.nanos } else { guest.run(&found.word, 1)?.each() as u64 };
    }
    found.expected.get_or_insert(output);
    Ok(())
}
