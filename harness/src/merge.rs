//! Joins runs that measured different cells of one experiment. Each group keeps its own native,
//! so no time of one machine is ever divided by a time of another.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use crate::compare::mismatches;
use crate::run::{CONTROL, Manifest, NATIVE, Run};
use crate::words::{distinct, list};

/// What to put up with. Each becomes a warning of the merged run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub allow_mixed_cpus: bool,
    pub allow_missing: bool,
}

/// Joins `parts`, each of which has a name for messages.
pub fn runs(mut parts: Vec<(String, Run)>, options: Options) -> Result<Run> {
    parts.sort_by_key(|(_, run)| run.manifest.plan.shard.map(|shard| shard.index));
    let mut manifest = parts.first().context("there is no run to merge")?.1.manifest.clone();
    let mut warnings = check(&parts, options)?;
    warnings.extend(parts.iter().flat_map(|(_, run)| run.manifest.warnings.clone()));
    manifest.warnings = distinct(warnings);
    manifest.arguments = distinct(parts.iter().flat_map(|(_, run)| flags(&run.manifest)).cloned());
    manifest.arguments.extend(parts[0].1.manifest.arguments.iter().skip_while(|word| *word != "--").cloned());
    manifest.host.cpu = distinct(parts.iter().map(|(_, run)| &*run.manifest.host.cpu)).join(" and ");
    (manifest.plan.shard, manifest.finished) = (None, true);
    (manifest.cells, manifest.plan.groups, manifest.stage_seconds) = Default::default();
    let mut merged = Run { manifest, ..Run::default() };
    for (name, run) in parts {
        absorb(&mut merged, run).with_context(|| format!("cannot merge {name}"))?;
    }
    Ok(merged)
}

/// The flags of a run, without those that differ between its shards.
fn flags(manifest: &Manifest) -> impl Iterator<Item = &String> {
    manifest
        .arguments
        .iter()
        .take_while(|word| *word != "--")
        .filter(|word| !word.starts_with("--shard=") && !word.starts_with("--seed="))
}

/// Refuses what must not be joined, and returns the warnings for what the options allow.
fn check(parts: &[(String, Run)], options: Options) -> Result<Vec<String>> {
    let (first_name, first) = (&parts[0].0, &parts[0].1.manifest);
    let mut warnings = Vec::new();
    let mut tolerate = |allowed: bool, flag: &str, what: String| {
        ensure!(allowed, "{what}; pass {flag} to merge all the same");
        warnings.push(what);
        Ok(())
    };
    let mut shards: BTreeMap<u32, &str> = BTreeMap::new();
    for (name, Run { manifest, samples, .. }) in parts {
        let on_one_cpu = Manifest { host: first.host.clone(), ..manifest.clone() };
        if let Some(mismatch) = mismatches(first, &on_one_cpu).first() {
            bail!("cannot merge {first_name} and {name}: {mismatch}");
        }
        let tests = |manifest: &Manifest| manifest.tests.iter().map(|test| test.name.clone()).collect::<Vec<_>>();
        ensure!(tests(first) == tests(manifest), "cannot merge {first_name} and {name}: they select different tests");
        ensure!(
            samples.is_empty() || manifest.cell(NATIVE).is_some(),
            "cannot merge {name}: it has no native build to compare by"
        );
        let count = |manifest: &Manifest| manifest.plan.shard.map(|shard| shard.count);
        let siblings = count(first) == count(manifest) && (count(first).is_none() || flags(first).eq(flags(manifest)));
        ensure!(
            siblings,
            "{first_name} and {name} are not shards of one command: {} and {}",
            first.arguments.join(" "),
            manifest.arguments.join(" ")
        );
        if let Some((shard, other)) =
            manifest.plan.shard.and_then(|shard| Some((shard, shards.insert(shard.index, name)?)))
        {
            bail!("duplicate shard: {other} and {name} are both {}/{}", shard.index, shard.count);
        }
        if !manifest.finished {
            tolerate(
                options.allow_missing,
                "--allow-missing",
                format!("the run of {} is unfinished", list(distinct(manifest.cells.iter().map(|cell| &cell.runtime)))),
            )?;
        }
    }
    let count = first.plan.shard.map_or(0, |shard| shard.count);
    let missing: Vec<String> =
        (1..=count).filter(|index| !shards.contains_key(index)).map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        tolerate(options.allow_missing, "--allow-missing", format!("missing shards: {}", list(missing)))?;
    }
    let cpus = distinct(parts.iter().map(|(_, run)| &run.manifest.host.cpu));
    if cpus.len() > 1 {
        let what = format!("the parts were measured on different CPUs, so their cells do not compare: {}", list(cpus));
        tolerate(options.allow_mixed_cpus, "--allow-mixed-cpus", what)?;
    }
    Ok(warnings)
}

/// Adds a part, with its groups numbered anew and its controls kept apart from the others.
fn absorb(merged: &mut Run, part: Run) -> Result<()> {
    let manifest = &mut merged.manifest;
    let groups: BTreeMap<u32, u32> =
        part.manifest.plan.groups.keys().copied().zip(manifest.plan.groups.len() as u32 + 1..).collect();
    let known_controls = manifest.cells.iter().filter(|cell| cell.runtime == NATIVE && cell.mode == CONTROL).count();
    let controls = part.manifest.cells.iter().filter(|cell| cell.runtime == NATIVE && cell.mode == CONTROL);
    let names: BTreeMap<String, String> =
        controls.zip(known_controls + 1..).map(|(cell, n)| (cell.id.clone(), format!("{CONTROL} {n}"))).collect();
    let rename = |id: &mut String| names.get(id).into_iter().for_each(|name| name.clone_into(id));
    let regroup =
        |group: &mut u32| groups.get(group).map(|new| *group = *new).context("a row names a group that its plan lacks");
    for mut cell in part.manifest.cells {
        rename(&mut cell.id);
        match manifest.cell(&cell.id) {
            None => manifest.cells.push(cell),
            Some(_) => ensure!(cell.id == NATIVE, "duplicate cell: an earlier run holds {} too", cell.id),
        }
    }
    for (group, mut ids) in part.manifest.plan.groups {
        ids.iter_mut().for_each(rename);
        manifest.plan.groups.insert(groups[&group], ids);
    }
    for (test, theirs) in manifest.tests.iter_mut().zip(part.manifest.tests) {
        test.rounds = distinct([&test.rounds[..], &theirs.rounds].concat());
        test.rounds.sort_unstable();
    }
    part.manifest
        .stage_seconds
        .into_iter()
        .for_each(|(stage, seconds)| *manifest.stage_seconds.entry(stage).or_default() += seconds);
    for mut row in part.samples {
        rename(&mut row.cell);
        regroup(&mut row.group)?;
        merged.samples.push(row);
    }
    for mut row in part.failures {
        rename(&mut row.cell);
        regroup(&mut row.group)?;
        merged.failures.push(row);
    }
    for mut row in part.costs {
        rename(&mut row.cell);
        merged.costs.push(row);
    }
    Ok(())
}
