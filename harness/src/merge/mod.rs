//! Joins runs that measured different cells of one experiment. Each group keeps its own native,
//! so no time of one machine is ever divided by a time of another.

mod check;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use crate::run::{Manifest, Role, Run};
use crate::warning::Warning;
use crate::words::distinct;
use check::Part;

/// What to put up with. Each becomes a warning of the merged run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Join parts from different CPUs, whose cells do not compare.
    pub allow_mixed_cpus: bool,
    /// Join the parts though shards are missing or unfinished.
    pub allow_missing: bool,
}

/// Joins `parts`, each of which has a name for messages. Parts of different experiments or builds are refused.
/// The merged run has no settings: only the caller knows which would repeat it.
pub fn runs(mut parts: Vec<(String, Run)>, options: Options) -> Result<Run> {
    ensure!(!parts.is_empty(), "there is no run to merge");
    parts.sort_by_key(|(_, run)| run.manifest.plan.shard.map(|shard| shard.index));
    check::one_experiment(&parts)?;
    let warnings = tolerated(&parts, options)?;
    let mut merged = Run { manifest: empty_manifest(&parts, warnings), ..Run::default() };
    let on_one_cpu = check::mixed_cpus(&parts).is_none();
    for (name, run) in parts {
        absorb(&mut merged, run).with_context(|| format!("cannot merge {name}"))?;
    }
    if on_one_cpu {
        share_lowest_idle_value(&mut merged);
    }
    Ok(merged)
}

/// A part that never saw a quiet core can have taken a very steady neighbour for an idle one. It then gets the lowest
/// idle value that any part has for its kind of core. A value within the tolerance of that one stays, and so do its figures.
fn share_lowest_idle_value(Run { manifest, blocks, .. }: &mut Run) {
    let known = Vec::from_iter(blocks.iter().filter_map(|block| block.idle_value).collect::<BTreeSet<_>>());
    for value in blocks.iter_mut().filter_map(|block| block.idle_value.as_mut()) {
        let lowest = manifest.parameters.idle_value(&known, value.yardstick);
        *value = lowest.filter(|it| !manifest.parameters.is_idle(value.ratio, it.ratio)).unwrap_or(*value);
    }
}

/// The flaws of `parts` as warnings, or an error for the first that `options` do not allow.
fn tolerated(parts: &[Part], options: Options) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for gap in check::unfinished(parts).into_iter().chain(check::missing_shards(parts)?) {
        ensure!(options.allow_missing, "{gap}; pass --allow-missing to merge all the same");
        warnings.push(gap);
    }
    if let Some(mixed) = check::mixed_cpus(parts) {
        ensure!(options.allow_mixed_cpus, "{mixed}; pass --allow-mixed-cpus to merge all the same");
        warnings.push(mixed);
    }
    Ok(warnings)
}

/// The merged run's manifest, before any part's cells are in it.
fn empty_manifest(parts: &[Part], mut warnings: Vec<Warning>) -> Manifest {
    let manifests: Vec<&Manifest> = parts.iter().map(|(_, run)| &run.manifest).collect();
    for inherited in manifests.iter().flat_map(|part| &part.warnings) {
        if !warnings.contains(inherited) {
            warnings.push(inherited.clone());
        }
    }
    let mut manifest = Manifest {
        finished: true,
        settings: serde_json::Map::new(),
        arguments: Vec::new(),
        question: None,
        cells: Vec::new(),
        stage_seconds: BTreeMap::new(),
        warnings,
        ..manifests[0].clone()
    };
    manifest.host.cpu = distinct(manifests.iter().map(|part| &*part.host.cpu)).join(" and ");
    manifest.suite.compares_builds = manifests.iter().any(|part| part.suite.compares_builds);
    manifest.plan.shard = None;
    manifest.plan.groups.clear();
    manifest
}

/// Adds a part, with its groups numbered anew and its controls kept apart from the others.
fn absorb(merged: &mut Run, part: Run) -> Result<()> {
    let manifest = &mut merged.manifest;
    let groups: BTreeMap<u32, u32> =
        part.manifest.plan.groups.keys().copied().zip(manifest.plan.groups.len() as u32 + 1..).collect();
    let known_controls = manifest.cells.iter().filter(|cell| cell.role == Role::Control).count();
    let controls = part.manifest.cells.iter().filter(|cell| cell.role == Role::Control);
    let names: BTreeMap<String, String> =
        controls.zip(known_controls + 1..).map(|(cell, n)| (cell.id.clone(), format!("{} {n}", cell.role))).collect();
    let rename = |id: &mut String| names.get(id).into_iter().for_each(|name| name.clone_into(id));
    let regroup =
        |group: &mut u32| groups.get(group).map(|new| *group = *new).context("a row names a group that its plan lacks");
    for mut cell in part.manifest.cells {
        rename(&mut cell.id);
        match manifest.cell(&cell.id) {
            None => manifest.cells.push(cell),
            Some(_) => ensure!(cell.role == Role::Native, "duplicate cell: an earlier run holds {} too", cell.id),
        }
    }
    for (group, mut ids) in part.manifest.plan.groups {
        ids.iter_mut().for_each(rename);
        manifest.plan.groups.insert(groups[&group], ids);
    }
    manifest.answers.extend(part.manifest.answers);
    for (test, theirs) in manifest.tests.iter_mut().zip(part.manifest.tests) {
        test.rounds = distinct([&test.rounds[..], &theirs.rounds].concat());
        test.rounds.sort_unstable();
    }
    part.manifest
        .stage_seconds
        .into_iter()
        .for_each(|(stage, seconds)| *manifest.stage_seconds.entry(stage).or_default() += seconds);
    for mut block in part.blocks {
        block.samples.iter_mut().for_each(|sample| rename(&mut sample.cell));
        regroup(&mut block.group)?;
        merged.blocks.push(block);
    }
    for mut row in part.failures {
        rename(&mut row.cell);
        regroup(&mut row.group)?;
        merged.failures.push(row);
    }
    // Only runtimes' cells have counts, and those keep their names.
    merged.counts.extend(part.counts);
    for mut of_module in part.module_samples {
        rename(&mut of_module.sample.cell);
        merged.module_samples.push(of_module);
    }
    Ok(())
}
