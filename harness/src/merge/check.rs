//! Refuses parts that are not of one experiment, and finds what only the user may allow.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};

use crate::conditions::{Condition, Difference, differences};
use crate::run::{MAX_SHARDS, Manifest, Run};
use crate::warning::Warning;
use crate::words::distinct;

/// A run, and its name for messages.
pub(super) type Part = (String, Run);

/// Fails unless `parts` measured the same thing in the same way.
pub(super) fn one_experiment(parts: &[Part]) -> Result<()> {
    let (first_name, Run { manifest: first, .. }) = &parts[0];
    let tests = |manifest: &Manifest| manifest.tests.iter().map(|test| test.name.clone()).collect::<Vec<_>>();
    let shards = |manifest: &Manifest| manifest.plan.shard.map(|shard| shard.count);
    // The user may allow different CPUs.
    let rules_out_merging = |it: &Difference| it.condition.changes_figures() && it.condition != Condition::Cpu;
    for (name, Run { manifest, blocks, .. }) in parts {
        if let Some(difference) = differences(first, manifest).into_iter().find(rules_out_merging) {
            bail!("cannot merge {first_name} and {name}: {difference}");
        }
        ensure!(
            manifest.plan.looks.is_empty(),
            "cannot merge {name}: a gate decided its rounds, so its intervals are its own"
        );
        ensure!(tests(first) == tests(manifest), "cannot merge {first_name} and {name}: they select different tests");
        ensure!(
            blocks.is_empty() || manifest.native().is_some() || manifest.suite.is_javascript,
            "cannot merge {name}: it has no native build to compare by"
        );
        ensure!(
            first.plan.cold_test == manifest.plan.cold_test,
            "cannot merge {first_name} and {name}: they were not both measured with --measure cold on one test"
        );
        ensure!(shards(first) == shards(manifest), "{first_name} and {name} are not shards of one command");
    }
    same_builds(parts)?;
    parts.iter().skip(1).filter(|_| first.suite.is_javascript).try_for_each(|part| same_variants(&parts[0], part))
}

/// Each release of a JavaScript benchmark must have taken turns with its baseline, and all must have given one result.
fn same_variants((first_name, first): &Part, (name, run): &Part) -> Result<()> {
    let variants = |run: &Run| distinct(run.manifest.cells.iter().map(|cell| cell.variant.clone()));
    ensure!(
        variants(first) == variants(run),
        "cannot merge {first_name} and {name}: each part needs the same variants in the same order, since a variant is \
         measured beside its baseline"
    );
    let of_first = |variant: &String, test: &String| first.manifest.answers.get(variant)?.get(test);
    for (variant, answers) in &run.manifest.answers {
        if let Some((test, _)) = answers.iter().find(|&(test, own)| of_first(variant, test).is_some_and(|it| it != own))
        {
            bail!("cannot merge {first_name} and {name}: {variant} gives different results for {test} in them");
        }
    }
    Ok(())
}

/// The suite's digest may agree while an input outside it differs, so the builds themselves are compared.
fn same_builds(parts: &[Part]) -> Result<()> {
    const WAY_OUT: &str = "so they measured different code; measure all parts from the same sources";
    let mut modules = HashMap::new();
    // Native is built for its CPU, so only parts from one kind of CPU must agree on it.
    let mut natives = HashMap::new();
    for (name, Run { manifest, .. }) in parts {
        for cell in manifest.runtime_cells().filter(|cell| !cell.module_digest.is_empty()) {
            let (other, digest) = *modules.entry(&cell.variant).or_insert((name, &cell.module_digest));
            ensure!(
                *digest == cell.module_digest,
                "cannot merge {other} and {name}: they have different builds of the module for {}, {WAY_OUT}",
                cell.variant
            );
        }
        if let Some(native) = manifest.native().map(|cell| &cell.module_digest).filter(|digest| !digest.is_empty()) {
            let (other, digest) = *natives.entry(&manifest.host.cpu_id).or_insert((name, native));
            ensure!(
                digest == native,
                "cannot merge {other} and {name}: they have different native builds for the same CPU, {WAY_OUT}"
            );
        }
    }
    Ok(())
}

/// A warning for each part that is unfinished.
pub(super) fn unfinished(parts: &[Part]) -> Vec<Warning> {
    let runtimes = |run: &Run| distinct(run.manifest.cells.iter().map(|cell| cell.runtime.clone()));
    let unfinished = parts.iter().filter(|(_, run)| !run.manifest.finished);
    unfinished.map(|(_, run)| Warning::UnfinishedPart { runtimes: runtimes(run) }).collect()
}

/// A warning if shards are missing. Fails on a shard that cannot be, or that is there twice.
pub(super) fn missing_shards(parts: &[Part]) -> Result<Option<Warning>> {
    let mut present = BTreeMap::new();
    let mut count = 0;
    for (name, run) in parts {
        let Some(shard) = run.manifest.plan.shard else { continue };
        let index = shard.index;
        count = shard.count;
        ensure!(count <= MAX_SHARDS, "cannot merge {name}: its {count} shards are over the limit of {MAX_SHARDS}");
        ensure!((1..=count).contains(&index), "cannot merge {name}: there is no shard {index}/{count}");
        if let Some(other) = present.insert(index, name) {
            bail!("duplicate shard: {other} and {name} are both {index}/{count}");
        }
    }
    let indices: Vec<u32> = (1..=count).filter(|index| !present.contains_key(index)).collect();
    Ok((!indices.is_empty()).then_some(Warning::MissingShards { indices, count }))
}

/// A warning if the parts come from different CPUs.
pub(super) fn mixed_cpus(parts: &[Part]) -> Option<Warning> {
    let cpus = distinct(parts.iter().map(|(_, run)| run.manifest.host.cpu.clone()));
    (cpus.len() > 1).then_some(Warning::MixedCpus { cpus })
}
