//! What makes two runs the same experiment. Comparing and merging need the conditions that change figures to be the
//! same, and resuming needs all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::run::{Cell, Manifest};
use crate::words::list;

/// Something that a run's samples depend on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the name of each is below")]
pub enum Condition {
    Cpu,
    Suite,
    Toolchains,
    Method,
    Timing,
    Parameters,
    MemoryCap,
    UseOfLayouts,
    InstructionSets,
    Rounds,
    Layouts,
    ColdStarts,
    Timeout,
    Batch,
    Shard,
    Seed,
    Test(String),
    Cell(String),
    CommandsOfCell(String),
}

/// A condition in which two runs differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// What differs.
    pub condition: Condition,
    old: String,
    new: String,
}

/// Every condition in which two runs differ.
pub fn differences(old: &Manifest, new: &Manifest) -> Vec<Difference> {
    let (old, new) = (conditions(old), conditions(new));
    let changed: BTreeSet<&Condition> = old.keys().chain(new.keys()).filter(|it| old.get(it) != new.get(it)).collect();
    let show = |value: Option<&String>| value.map_or("not selected".to_owned(), String::clone);
    let describe =
        |it: &Condition| Difference { condition: it.clone(), old: show(old.get(it)), new: show(new.get(it)) };
    changed.into_iter().map(describe).collect()
}

fn conditions(manifest: &Manifest) -> BTreeMap<Condition, String> {
    let Manifest { host, suite, toolchains, plan, .. } = manifest;
    let or_none = |value: Option<String>| value.unwrap_or_else(|| "none".to_owned());
    let iterations = plan.iterations.map(|count| format!(" × {count}")).unwrap_or_default();
    let parameters = serde_json::to_vec(&manifest.parameters).expect("every key is a string");
    let mut checksum = flate2::Crc::new();
    checksum.update(&parameters);
    let mut all = BTreeMap::from([
        (Condition::Cpu, host.cpu.clone()),
        (Condition::Suite, format!("{} [{:.12}]", format!("{} {}", suite.name, suite.version).trim(), suite.digest)),
        (Condition::Toolchains, list(toolchains.iter().map(|(name, version)| format!("{name} {version}")))),
        (Condition::Method, format!("{:?}{iterations}", plan.method).to_lowercase()),
        (Condition::Timing, manifest.timing.to_string()),
        (Condition::Parameters, format!("[{:08x}]", checksum.sum())),
        (Condition::MemoryCap, or_none(plan.max_memory_mib.map(|mib| format!("{mib} MiB")))),
        (Condition::InstructionSets, format!("[{}]", host.cpu_id)),
        (Condition::UseOfLayouts, plan.layouts.map_or("one layout", |_| "several layouts").to_owned()),
        (Condition::Rounds, if plan.looks.is_empty() { plan.rounds.to_string() } else { "left to a gate".to_owned() }),
        (Condition::Layouts, or_none(plan.layouts.and_then(|it| it.asked).map(|count| count.to_string()))),
        (Condition::ColdStarts, or_none(plan.cold_test.clone())),
        (Condition::Timeout, plan.timeout.as_secs().to_string()),
        (Condition::Batch, plan.batch.as_millis().to_string()),
        (Condition::Shard, or_none(plan.shard.map(|shard| shard.to_string()))),
        (Condition::Seed, plan.seed.to_string()),
    ]);
    all.extend(manifest.tests.iter().map(|test| (Condition::Test(test.name.clone()), "selected".to_owned())));
    for cell in &manifest.cells {
        all.insert(Condition::Cell(cell.id.clone()), state_of(cell));
        if !cell.commands.is_empty() {
            all.insert(Condition::CommandsOfCell(cell.id.clone()), cell.commands.join("; "));
        }
    }
    all
}

fn state_of(Cell { problem, origin, module_digest, extras, .. }: &Cell) -> String {
    let built = || format!("build [{:.12}] of module [{module_digest:.12}] {}", origin.digest, extras.join(" "));
    problem.as_ref().map_or_else(built, |problem| problem.status.to_string()).trim_end().to_owned()
}

impl Condition {
    /// Whether a cell's figures depend on it. The other conditions only decide which samples are taken.
    pub fn changes_figures(&self) -> bool {
        use Condition::{Cpu, MemoryCap, Method, Parameters, Suite, Timing, Toolchains, UseOfLayouts};
        matches!(self, Cpu | Suite | Toolchains | Method | Timing | Parameters | MemoryCap | UseOfLayouts)
    }

    /// The name that a user knows it by: of one run's, and of two runs'.
    fn names(&self) -> (String, &'static str) {
        let (one, two) = match self {
            Self::Cpu => ("the CPU", "CPUs"),
            Self::Suite => ("the suite, or the modules with all that they are given and checked by,", "suites"),
            Self::Toolchains => ("the toolchain", "toolchains"),
            Self::Method => ("--method", "methods"),
            Self::Timing => ("the timing", "timings"),
            Self::Parameters => ("the set of the method's parameters", "parameters of the method"),
            Self::MemoryCap => ("--max-memory", "memory caps"),
            Self::InstructionSets => ("the CPU's list of instruction sets", "instruction sets"),
            Self::Rounds => ("--rounds", "numbers of rounds"),
            Self::UseOfLayouts => ("the placement of the code", "placements of the code"),
            Self::Layouts => ("--layouts", "numbers of layouts"),
            Self::ColdStarts => ("the test of --measure cold", "tests for a cold start"),
            Self::Timeout => ("--timeout", "time limits"),
            Self::Batch => ("--batch-ms", "batches"),
            Self::Shard => ("--shard", "shards"),
            Self::Seed => ("--seed", "seeds"),
            Self::Test(name) => return (format!("the test {name}"), "tests"),
            Self::Cell(id) => return (format!("the cell {id}"), "cells"),
            Self::CommandsOfCell(id) => return (format!("the command of {id}"), "commands"),
        };
        (one.to_owned(), two)
    }
}

impl Difference {
    /// As a change within one run, such as `--rounds was 6, and is now 8`.
    pub fn as_change(&self) -> String {
        format!("{} was {}, and is now {}", self.condition.names().0, self.old, self.new)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the runs have different {}: {} and {}", self.condition.names().1, self.old, self.new)
    }
}
