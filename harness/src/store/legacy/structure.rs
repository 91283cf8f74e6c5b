//! Finds damage in a run that has no seal, by what must hold of any rows that wasmgauge wrote.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use anyhow::{Result, ensure};

use super::rows::{CostRow, FailureRow, Phase, READING, SampleRow};
use crate::run::{Manifest, Method, Role};

/// The ids that `bench` gave to native and to its one control. `merge` numbered the controls of its parts.
const NATIVE: &str = "native";
const CONTROL: &str = "control";
/// In lockstep, native takes a turn after at most this many others.
const TURNS_BETWEEN_NATIVES: usize = 3;

/// One test in one group in one round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BlockKey<'a> {
    round: u32,
    group: u32,
    test: &'a str,
}

impl fmt::Display for BlockKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in round {} of group {}", self.test, self.round, self.group)
    }
}

/// One attempt at a block.
#[derive(Default)]
struct Attempt<'a> {
    /// The cell of each timed batch, in the file's order.
    turns: Vec<&'a str>,
    closed: bool,
}

/// The turns of each block that a `done` row closes.
type Closed<'a> = BTreeMap<BlockKey<'a>, Vec<&'a str>>;

/// Rows may still be missing, but those that are there must be in order.
pub(super) fn check_unfinished(samples: &[SampleRow]) -> Result<()> {
    attempts(samples).map(drop)
}

/// Every planned block must be there, whole and in order.
pub(super) fn check_finished(
    manifest: &Manifest,
    samples: &[SampleRow],
    failures: &[FailureRow],
    costs: &[CostRow],
) -> Result<()> {
    let mut closed = Closed::new();
    let mut interrupted = Vec::new();
    for ((block, _), attempt) in attempts(samples)? {
        if attempt.closed {
            closed.insert(block, attempt.turns);
        } else {
            interrupted.push(block);
        }
    }
    // `merge --allow-missing` takes in unfinished runs, and always leaves a warning.
    if !may_be_merged(manifest) || manifest.warnings.is_empty() {
        interrupted.into_iter().try_for_each(|block| require(&closed, block))?;
        check_plan(manifest, &closed, costs)?;
    }
    // Where the probe was read, it decided who took which turns. Such a run was sealed when it was written.
    if samples.iter().any(|row| row.cell == READING) {
        return Ok(());
    }
    let failed: HashSet<(&str, &str)> = failures.iter().map(|row| (&*row.cell, &*row.test)).collect();
    // Once native has failed a test, nobody takes another turn at it.
    for (block, turns) in closed.iter().filter(|(block, _)| !failed.contains(&(NATIVE, block.test))) {
        // An imported file may simply lack a test.
        if manifest.plan.method != Method::Imported {
            check_members(manifest, block, turns, &failed)?;
        }
        if manifest.plan.method == Method::Lockstep {
            check_turns(block, turns)?;
        }
    }
    Ok(())
}

fn attempts(samples: &[SampleRow]) -> Result<BTreeMap<(BlockKey<'_>, u32), Attempt<'_>>> {
    fn key(row: &SampleRow) -> (BlockKey<'_>, u32) {
        (BlockKey { round: row.round, group: row.group, test: &row.test }, row.attempt)
    }
    let mut attempts = BTreeMap::<_, Attempt>::new();
    for rows in samples.chunk_by(|a, b| key(a) == key(b)) {
        let (block, number) = key(&rows[0]);
        let attempt = attempts.entry((block, number)).or_default();
        for row in rows {
            ensure!(!attempt.closed, "samples.csv was sorted or repeats itself: a row follows the `done` of {block}");
            match row.phase {
                Phase::Measure => attempt.turns.push(&row.cell),
                Phase::Done => attempt.closed = true,
                Phase::Warmup | Phase::Unsettled => {}
            }
        }
    }
    Ok(attempts)
}

fn may_be_merged(manifest: &Manifest) -> bool {
    let has_control = manifest.cells.iter().any(|cell| cell.role == Role::Control);
    manifest.cell(CONTROL).is_none() && (has_control || manifest.plan.groups.len() > 1)
}

fn require(closed: &Closed, block: BlockKey) -> Result<()> {
    ensure!(closed.contains_key(&block), "samples.csv has lost rows: no `done` row closes {block}");
    Ok(())
}

fn check_plan(manifest: &Manifest, closed: &Closed, costs: &[CostRow]) -> Result<()> {
    let merged = may_be_merged(manifest);
    for (&group, members) in &manifest.plan.groups {
        if merged {
            let mut rounds: BTreeSet<u32> = closed.keys().filter(|it| it.group == group).map(|it| it.round).collect();
            rounds.extend(costs.iter().filter(|cost| members.contains(&cost.cell)).map(|cost| cost.round));
            check_merged_group(manifest, closed, group, &rounds)?;
        } else {
            for test in &manifest.tests {
                test.rounds
                    .iter()
                    .try_for_each(|&round| require(closed, BlockKey { round, group, test: &test.name }))?;
            }
        }
    }
    Ok(())
}

/// A merged manifest gives a test the rounds of all parts together, so a group need not have each of them.
/// But it has a block in each of the `rounds` that it started, and every test in two of them.
fn check_merged_group(manifest: &Manifest, closed: &Closed, group: u32, rounds: &BTreeSet<u32>) -> Result<()> {
    for &round in rounds {
        let any = closed.keys().any(|block| (block.group, block.round) == (group, round));
        ensure!(any, "samples.csv has lost rows: costs.csv has round {round} of group {group}, and it has not");
    }
    for test in &manifest.tests {
        let found = rounds.iter().filter(|&&round| closed.contains_key(&BlockKey { round, group, test: &test.name }));
        let least = rounds.len().clamp(1, 2).min(test.rounds.len());
        ensure!(found.count() >= least, "samples.csv has lost rows: group {group} lacks rounds of {}", test.name);
    }
    Ok(())
}

fn check_members(manifest: &Manifest, block: &BlockKey, turns: &[&str], failed: &HashSet<(&str, &str)>) -> Result<()> {
    let Some(members) = manifest.plan.groups.get(&block.group) else { return Ok(()) };
    for id in members.iter().map(String::as_str).chain([NATIVE]).filter(|id| !turns.contains(id)) {
        let was_to_run = manifest.cell(id).is_some_and(|cell| cell.problem.is_none() && cell.same_as.is_none());
        ensure!(
            !was_to_run || failed.contains(&(id, block.test)),
            "samples.csv or failures.csv has lost rows: {id} has neither a sample nor a failure for {block}"
        );
    }
    Ok(())
}

/// Native's turns stand between those of the others. Sorting, by cell or by time, gathers them.
fn check_turns(block: &BlockKey, turns: &[&str]) -> Result<()> {
    let stretches: Vec<&[&str]> = turns.split(|&cell| cell == NATIVE).collect();
    let [before, between @ .., after] = &stretches[..] else { return Ok(()) };
    let gathered = !between.is_empty() && between.iter().all(|it| it.is_empty()) && before.len() + after.len() > 1;
    let repeats_a_cell = |stretch: &[&str]| stretch.iter().collect::<HashSet<_>>().len() < stretch.len();
    let far_apart = stretches.iter().any(|it| it.len() > TURNS_BETWEEN_NATIVES && repeats_a_cell(it));
    ensure!(!gathered && !far_apart, "samples.csv was sorted: native and the others do not take turns at {block}");
    Ok(())
}
