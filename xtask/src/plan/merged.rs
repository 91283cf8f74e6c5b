//! Finds the settings of the one `bench` command that repeats a merged run.

use anyhow::{Result, ensure};
use wasmgauge_harness::Spec;
use wasmgauge_harness::run::{Cell, Manifest, Method, Role};
use wasmgauge_harness::words::distinct;

use super::settings::{ForRuntime, RuntimeChoice, Settings};

pub struct MergedSettings {
    pub settings: Settings,
    /// False if they select more cells than the parts hold, or give some cells the flags of others.
    pub is_exact: bool,
}

/// One of the runs that are merged.
struct Part<'a> {
    manifest: &'a Manifest,
    /// Its settings, without those that may differ between the shards of one command.
    settings: Settings,
}

/// The settings for the cells of all `parts`, each of which has a name for messages. What a command can have only once,
/// such as `--rounds`, is as in the first. Fails for shards of different commands.
pub fn settings(parts: &[(&str, &Manifest)]) -> Result<MergedSettings> {
    let (first_name, first) = parts[0];
    let mut read: Vec<Part> = Vec::new();
    for &(name, manifest) in parts {
        let mut settings = Settings::of_run(manifest)?;
        (settings.sampling.shard, settings.sampling.seed, settings.sampling.wait) = (None, None, None);
        ensure!(
            first.plan.shard.is_none() || read.first().is_none_or(|first| first.settings == settings),
            "{first_name} and {name} are not shards of one command: {} and {}",
            first.arguments.join(" "),
            manifest.arguments.join(" ")
        );
        read.push(Part { manifest, settings });
    }
    let has_all_shards = first.plan.shard.map_or(1, |shard| shard.count as usize) == parts.len();
    if has_all_shards || first.plan.method == Method::Imported {
        return Ok(MergedSettings { settings: read.swap_remove(0).settings, is_exact: true });
    }
    Ok(spelled_out(read))
}

/// Names each release and variant, because the parts' presets and years would select other cells if put together.
fn spelled_out(mut parts: Vec<Part>) -> MergedSettings {
    let cells: Vec<&Cell> = parts.iter().flat_map(|part| part.manifest.runtime_cells()).collect();
    // The parts select the same tests, so the first one's `--preset` and `--test` hold for all.
    let mut settings = parts[0].settings.clone();
    let select = &mut settings.select;
    select.year.clear();
    select.definition = distinct(parts.iter().flat_map(|part| part.settings.select.definition.clone()));
    select.runtime = distinct(parts.iter().flat_map(|part| part.manifest.runtime_cells().map(|it| part.choice_of(it))));
    select.variant = distinct(cells.iter().map(|cell| cell.variant.clone()));
    let mut is_exact = select.runtime.len() * select.variant.len() == cells.len();
    let has_portable = parts.iter().flat_map(|part| &part.manifest.cells).any(|cell| cell.role == Role::Portable);
    select.runtime.extend(has_portable.then(RuntimeChoice::portable));

    // Notes aside, a value that one part had must not reach a cell of a part that lacked it.
    for part in &parts {
        let reaches_others = |value: &ForRuntime| {
            let mut others = parts.iter().filter(|other| !other.extras().any(|its| its == value));
            others.any(|other| other.manifest.runtime_cells().any(|cell| applies(value, cell)))
        };
        is_exact &= !part.extras().any(reaches_others);
    }
    for (flag, values) in select.for_runtimes().into_iter().enumerate() {
        *values = distinct(parts.iter_mut().flat_map(|part| part.settings.select.for_runtimes()[flag].clone()));
        // `bench` refuses a value for a runtime that is not selected, as one of a missing shard would be.
        values.retain(|value| cells.iter().any(|cell| applies(value, cell)));
    }
    if !settings.own.wasm.is_empty() {
        settings.select.variant.clear();
    }
    MergedSettings { settings, is_exact }
}

fn applies(value: &ForRuntime, cell: &Cell) -> bool {
    value.spec.find(&[cell]).is_ok()
}

impl Part<'_> {
    /// The values that change how its runtimes run.
    fn extras(&self) -> impl Iterator<Item = &ForRuntime> {
        let select = &self.settings.select;
        [&select.flags, &select.compile_flags, &select.run_flags, &select.env].into_iter().flatten()
    }

    /// The `--runtime` that selects the release of `cell`. For a local install, that is the one that gave its path.
    fn choice_of(&self, cell: &Cell) -> RuntimeChoice {
        let installs_cell = |RuntimeChoice { spec, path }: &&RuntimeChoice| {
            // An install without a label has the version that it reports, or none if it did not start.
            let is_unlabelled = cell.version.is_empty() || cell.origin.is_local();
            let same_version = spec.version.as_ref().map_or(is_unlabelled, |label| *label == cell.version);
            let same_mode = spec.mode.as_ref().map_or(!cell.other_mode, |mode| *mode == cell.mode);
            path.is_some() && spec.runtime == cell.runtime && same_version && same_mode
        };
        let local =
            self.settings.select.runtime.iter().filter(installs_cell).max_by_key(|it| it.spec.version.is_some());
        local.cloned().unwrap_or_else(|| {
            let version = Some(cell.origin.stands_in_for.as_ref().unwrap_or(&cell.version)).filter(|it| !it.is_empty());
            let mode = cell.other_mode.then(|| cell.mode.clone());
            Spec { runtime: cell.runtime.clone(), version: version.cloned(), mode }.into()
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use wasmgauge_harness::run::{Origin, Shard};

    use super::*;

    /// A run of one cell, given as `runtime version variant`.
    fn part(cell: &str, arguments: &str) -> Manifest {
        let [runtime, version, variant] = [0, 1, 2].map(|word| cell.split(' ').nth(word).unwrap().to_owned());
        let origin = Origin { source: if version == "mine" { "local" } else { "" }.into(), ..Origin::default() };
        let mut manifest = Manifest::default();
        manifest.cells.push(Cell { runtime, version, variant, origin, ..Cell::default() });
        let settings = Settings::parse_from(arguments.split_whitespace());
        manifest.plan.shard = settings.sampling.shard;
        settings.store_in(&mut manifest).unwrap();
        manifest
    }

    /// The merged run's arguments, and whether they select exactly its cells.
    fn command(parts: &[Manifest]) -> Result<(String, bool)> {
        let merged = settings(&parts.iter().map(|part| ("part", part)).collect::<Vec<_>>())?;
        let mut manifest = Manifest::default();
        merged.settings.store_in(&mut manifest)?;
        Ok((manifest.arguments.join(" "), merged.is_exact))
    }

    #[test]
    fn the_command_has_each_single_flag_once_and_names_the_merged_cells() {
        let local = part("b mine v", "--preset=latest --rounds=4 --runtime=b@mine=/opt/x/b --year=2025");
        assert_eq!(
            command(&[part("a 1 v", "--preset=quick --rounds=6 --seed=1 --test=t*"), local]).unwrap(),
            ("--preset=quick --rounds=6 --runtime=a@1 --runtime=b@mine=<path>/b --test=t* --variant=v".into(), true)
        );
    }

    #[test]
    fn a_command_that_would_select_other_cells_is_inexact() {
        let is_exact = |parts: [Manifest; 2]| command(&parts).unwrap().1;
        assert!(!is_exact([part("a 1 v", "--variant=v"), part("b 1 w", "--variant=w")]));
        assert!(!is_exact([part("a 1 v", "--run-flags=a=-O"), part("a 2 v", "--runtime=a@2")]));
        assert!(is_exact([part("a 1 v", "--run-flags=a@1=-O"), part("a 2 v", "--runtime=a@2")]));
    }

    #[test]
    fn shards_keep_their_command_unless_one_is_missing() {
        let shard = |index, cell| part(cell, &format!("--note=b=patched --preset=latest --shard={index}/2"));
        assert_eq!(shard(2, "b 1 v").plan.shard, Some(Shard { index: 2, count: 2 }));
        assert_eq!(command(&[shard(1, "a 1 v"), shard(2, "b 1 v")]).unwrap().0, "--note=b=patched --preset=latest");
        assert_eq!(command(&[shard(1, "a 1 v")]).unwrap().0, "--preset=latest --runtime=a@1 --variant=v");
        let refusal = command(&[shard(1, "a 1 v"), part("b 1 v", "--shard=2/2")]).unwrap_err();
        assert!(refusal.to_string().contains("not shards of one command"));
    }
}
