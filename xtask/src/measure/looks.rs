//! Measures until a gate is decided. After each batch of rounds the gate takes a *look* at the run, and the plan grows
//! by more rounds of the tests that are still open.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::{Manifest, Run, Test};
use wasmgauge_harness::{Analysis, Selection};

use super::schedule;
use crate::plan::gate::PlannedGate;

/// The default budget is this, plus [`FIRST_LOOKS_IN_BUDGET`] times as long as the first look is expected to take.
const LEAST_BUDGET: Duration = Duration::from_secs(30);
const FIRST_LOOKS_IN_BUDGET: u32 = 5;
/// Each look makes the later ones' intervals wider, which fewer rounds than this would not repay.
const LEAST_ROUNDS_OF_LOOK: u32 = 2;

/// The budget of a gate whose first look is expected to take this long.
pub fn default_budget(first_look: Duration) -> Duration {
    LEAST_BUDGET + FIRST_LOOKS_IN_BUDGET * first_look
}

/// As many of `rounds` as fit into `budget`, if all of them are `expected` to take this long. An interval needs two.
pub fn rounds_of_first_look(rounds: u32, expected: Duration, budget: Duration) -> u32 {
    ((f64::from(rounds) * budget.div_duration_f64(expected)) as u32).clamp(LEAST_ROUNDS_OF_LOOK, rounds)
}

/// The run in `folder` as it is now, and the tests of which `gate` needs more rounds.
pub fn look(gate: &PlannedGate, folder: &Path) -> Result<(Run, Vec<String>)> {
    let run = Run::open(folder)?;
    let analysis = Analysis::new(&run, &Selection::default())?;
    // More rounds cannot mend a run that has nothing to compare. The verb says why once the run is stored.
    let open = gate.comparison(&analysis).map(|it| it.open_tests().into_iter().map(str::to_owned).collect());
    Ok((run, open.unwrap_or_default()))
}

/// Adds a look to the plan, at up to `affordable` more rounds of the `open` tests. Returns whether that is worthwhile.
///
/// Each look doubles the rounds, so that there are few looks, and at most twice the rounds that were needed.
pub fn plan_next_look(manifest: &mut Manifest, open: &[String], affordable: u32) -> bool {
    let Manifest { plan, tests, parameters, .. } = manifest;
    let added = plan.rounds.min(affordable).min(schedule::MOST_ROUNDS - plan.rounds);
    if open.is_empty() || added < LEAST_ROUNDS_OF_LOOK {
        return false;
    }
    let mut open_tests: Vec<&mut Test> = tests.iter_mut().filter(|test| open.contains(&test.name)).collect();
    let mut in_next_look: Vec<Test> = open_tests.iter().map(|test| (*test).clone()).collect();
    schedule::assign_rounds(&mut in_next_look, added, parameters.long_test);
    for (test, next) in open_tests.iter_mut().zip(in_next_look) {
        test.rounds.extend(next.rounds.iter().map(|round| plan.rounds + round));
    }
    plan.rounds += added;
    plan.looks.push(plan.rounds);
    true
}
