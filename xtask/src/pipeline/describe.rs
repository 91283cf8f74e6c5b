//! Assembles a run's manifest from what the stages have returned.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::Result;
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::{self, Answers, Cell, Host, Manifest, Parameters};

use super::now;
use super::prepare::PreparedCells;
use super::workload::{ReadySampler, Workload};
use crate::measure::cell::ReadyCell;
use crate::measure::sampler::{Placement, Sampler};
use crate::measure::schedule;
use crate::plan::PlannedRun;
use crate::platform;
use crate::support::{machine, progress};

/// The manifest of a run of `plan`, on as many of the `physical_cores` as `jobs` and the machine allow.
pub fn manifest(
    planned: &PlannedRun,
    plan: run::Plan,
    prepared: &PreparedCells,
    ReadySampler { sampler, suite, warnings }: &ReadySampler,
    physical_cores: usize,
    jobs: Option<NonZeroUsize>,
) -> Result<Manifest> {
    let placement = sampler.placement();
    let groups = match suite.is_javascript {
        true => schedule::groups_of_releases(&prepared.cells, planned.sampling.shard),
        false => schedule::groups(&prepared.cells, planned.sampling.shard, placement, !suite.commits.is_empty()),
    };
    let cold_test = sampler.cold().filter(|_| planned.takes_cold_starts()).and_then(|it| it.test());
    let plan = run::Plan { groups, cold_test: cold_test.map(|test| sampler.tests()[test].name.clone()), ..plan };
    let (mut tests, parameters) = (sampler.tests().to_vec(), Parameters::default());
    schedule::assign_rounds(&mut tests, plan.rounds, parameters.long_test);

    let mut warnings = [prepared.warnings.clone(), warnings.clone(), sampler.warnings()].concat();
    warnings.extend((!platform::CAN_PIN).then_some(Warning::CannotPin));
    warnings.extend(plan.max_memory_mib.map(|mib| Warning::MemoryCapped { mib }));
    let host = Host {
        cpu: machine::CPU.model.clone(),
        cpu_id: machine::CPU.id.clone(),
        os: platform::os(),
        arch: std::env::consts::ARCH.to_owned(),
        cores: cores_at_once(&plan, placement, physical_cores, jobs) as u32,
        pinned: platform::CAN_PIN && placement != Placement::Unpinned,
    };
    let mut manifest = Manifest {
        wasmgauge: env!("CARGO_PKG_VERSION").to_owned(),
        started: now(),
        host,
        suite: suite.clone(),
        toolchains: prepared.toolchains.clone(),
        plan,
        parameters,
        timing: sampler.timing(),
        tests,
        cells: prepared.cells.clone(),
        warnings,
        ..Manifest::default()
    };
    prepared.layouts.allot(&manifest.plan, &mut manifest.cells);
    planned.settings.store_in(&mut manifest)?;
    Ok(manifest)
}

/// What a run of these `cells` is to decide.
pub fn question(planned: &PlannedRun, cells: &[run::Cell]) -> Result<Option<run::Question>> {
    Ok(match &planned.gate {
        Some(gate) => Some(run::Question::Gate { sides: gate.sides_among(cells)?, options: gate.options.clone() }),
        None => planned.tuned_from.clone().map(|base| run::Question::Tune { base }),
    })
}

/// What each variant that is measured must answer.
pub fn answers_by_variant(
    workload: &dyn Workload,
    sampler: &dyn Sampler,
    prepared: &PreparedCells,
) -> BTreeMap<String, Answers> {
    let is_left_out = |name: &String| sampler.tests().iter().all(|test| test.name != *name);
    let of_cell = |cell: &Cell| {
        let ready = prepared.ready.iter().find(|it| it.id == *cell.same_as.as_ref().unwrap_or(&cell.id))?;
        let mut answers = sampler.answers(&ready.id)?;
        // A twin has the other's modules, but can have other tests besides those that are measured.
        let own = ReadyCell { variant: cell.variant.clone(), ..ready.clone() };
        answers.extend(workload.selected_tests(&own).into_iter().filter(is_left_out).map(|test| (test, None)));
        Some((cell.variant.clone(), answers))
    };
    prepared.cells.iter().filter(|cell| cell.is_runtime()).filter_map(of_cell).collect()
}

fn cores_at_once(plan: &run::Plan, placement: Placement, physical: usize, jobs: Option<NonZeroUsize>) -> usize {
    let Placement::Groups { bytes_each } = placement else { return 1 };
    let largest_group = 1 + plan.groups.values().map(Vec::len).max().unwrap_or(0) as u64;
    let carried = machine::jobs(jobs, largest_group * bytes_each).min(physical);
    if let Some(jobs) = jobs.filter(|jobs| jobs.get() > carried) {
        progress::warn(&format!("--jobs {jobs} is more than the physical cores, the CPU quota or the memory allow"));
    }
    carried.min(schedule::most_at_once(plan.groups.len(), plan.rounds))
}
