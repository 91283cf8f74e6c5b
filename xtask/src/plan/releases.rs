//! Reads `--runtime`, `--year` and the flags that add to a runtime's commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wasmgauge_harness::{Spec, unknown};

use super::settings::{ForRuntime, RuntimeChoice, Select};
use crate::catalog::runtime::{CatalogRelease, Mode, Runtime, check_name};
use crate::catalog::source::begins_with;
use crate::catalog::{Catalog, Preset};
use crate::support::scrub;

/// One release in one mode, as the user asked for it.
#[derive(Clone)]
pub struct PlannedRelease<'a> {
    pub runtime: &'a Runtime,
    /// The definition's mode, which a mode of the user's starts from.
    pub mode: &'a Mode,
    /// For the `mode` column: that mode's name, or the user's `LABEL` or `MODE+LABEL`.
    pub mode_name: String,
    /// Of a local install, `version` is the user's label and may be empty.
    pub wanted: CatalogRelease,
    /// The program or folder that `=PATH` names.
    pub local: Option<PathBuf>,
    pub extras: Extras,
    pub note: Option<String>,
}

/// What the user adds to a definition's commands.
#[derive(Clone, Default)]
pub struct Extras {
    pub compile_flags: Vec<String>,
    pub run_flags: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub stack_mib: Option<u64>,
    /// Whether the guest is to be shown any folder.
    pub has_folders: bool,
    /// Whether a flag or a variable was given for its mode by name.
    is_for_mode: bool,
}

impl Extras {
    /// As the tables show them.
    pub fn words(&self) -> Vec<String> {
        let env = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let stack = self.stack_mib.map(|mib| format!("--stack {mib}"));
        let only_to_run = self.run_flags.strip_prefix(&self.compile_flags[..]).unwrap_or(&self.run_flags);
        self.compile_flags.iter().chain(only_to_run).cloned().chain(env).chain(stack).collect()
    }
}

impl PlannedRelease<'_> {
    fn spec(&self) -> Spec {
        let version = Some(self.wanted.version.clone()).filter(|version| !version.is_empty());
        Spec { runtime: self.runtime.name.clone(), version, mode: Some(self.mode_name.clone()) }
    }

    /// Of a mode of the user's.
    fn label(&self) -> Option<&str> {
        self.mode_name.rsplit('+').next().filter(|_| self.mode_name != self.mode.name)
    }

    fn answers_to(&self, spec: &Spec) -> bool {
        let names = [Some(&self.wanted.version), self.wanted.stand_in.as_ref()];
        let named = |v: &String| names.iter().flatten().any(|name| begins_with(name, v));
        spec.runtime == self.runtime.name
            && spec.version.as_ref().is_none_or(named)
            && spec.mode.as_deref().is_none_or(|mode| mode == self.mode_name || Some(mode) == self.label())
    }
}

/// The selected releases, those of one runtime together and in the order of years.
pub fn select<'a>(catalog: &'a Catalog, preset: &Preset, select: &Select) -> Result<Vec<PlannedRelease<'a>>> {
    let known: Vec<u16> = catalog.runtimes.iter().flat_map(|it| &it.releases).filter_map(|it| it.year).collect();
    if let Some(year) = select.year.iter().find(|year| !known.contains(year)) {
        return Err(unknown("year", &year.to_string(), known.iter().map(u16::to_string)));
    }
    let own = catalog.own_runtimes.iter().filter(|_| preset.own_runtimes);
    let implied: Vec<RuntimeChoice> = preset.runtimes.iter().chain(own).map(|it| it.parse()).collect::<Result<_>>()?;
    let mut planned: Vec<PlannedRelease> = Vec::new();
    for choice in if select.runtime.is_empty() { &implied } else { &select.runtime } {
        let named = read(catalog, choice, preset, &select.year)?;
        ensure!(
            !named.is_empty() || select.runtime.is_empty(),
            "{choice} has no release in the selected years: see `list`, or name a version or a path"
        );
        named.into_iter().try_for_each(|release| add(&mut planned, release))?;
    }
    ensure!(!planned.is_empty(), "no runtime of this preset has a release in the selected years");
    let order: Vec<&str> = planned.iter().map(|release| release.runtime.name.as_str()).collect();
    planned.sort_by_key(|it| (order.iter().position(|name| *name == it.runtime.name), it.wanted.year));
    add_extras(&mut planned, select)?;
    planned.iter().try_for_each(check_label)?;
    Ok(planned)
}

fn read<'a>(
    catalog: &'a Catalog,
    choice: &RuntimeChoice,
    preset: &Preset,
    years: &[u16],
) -> Result<Vec<PlannedRelease<'a>>> {
    let (spec, path) = (choice.spec.clone(), choice.path.as_deref());
    let runtime = catalog.runtime(&spec.runtime)?;
    let mode = starting_mode(runtime, spec.mode.as_deref())?;
    let mode_name = spec.mode.unwrap_or_else(|| mode.name.clone());
    let releases = match (path, spec.version) {
        (Some(_), label) => {
            let version = label.unwrap_or_default();
            vec![CatalogRelease { year: runtime.year_of(&version), version, ..CatalogRelease::default() }]
        }
        (None, Some(version)) => vec![runtime.release(&version)?],
        (None, None) => {
            let newest = runtime.releases.iter().map(|release| release.year).max().flatten();
            let wanted = |release: &&CatalogRelease| match years {
                [] => preset.all_years || release.year == newest,
                _ => release.year.is_some_and(|year| years.contains(&year)),
            };
            runtime.releases.iter().filter(wanted).cloned().collect()
        }
    };
    let local = path.map(|path| locate(path).with_context(|| format!("--runtime {choice}"))).transpose()?;
    let plan = |wanted| PlannedRelease {
        runtime,
        mode,
        mode_name: mode_name.clone(),
        wanted,
        local: local.clone(),
        extras: Extras::default(),
        note: None,
    };
    Ok(releases.into_iter().map(plan).collect())
}

/// The mode that `MODE`, `LABEL` or `MODE+LABEL` is, or starts from.
fn starting_mode<'a>(runtime: &'a Runtime, name: Option<&str>) -> Result<&'a Mode> {
    let Some((mode, label)) = name.and_then(|name| name.split_once('+')) else {
        return runtime.mode(name).or_else(|_| runtime.mode(None));
    };
    ensure!(runtime.mode(Some(label)).is_err(), "`{label}` is a mode of {}, so choose another label", runtime.name);
    runtime.mode(Some(mode))
}

/// A label that nothing is given for is a typing mistake, and would measure another mode under its name.
fn check_label(release: &PlannedRelease) -> Result<()> {
    let Some(label) = release.label() else { return Ok(()) };
    if !release.extras.is_for_mode {
        let spec = format!("{}:{}", release.runtime.name, release.mode_name);
        let advice =
            |error| anyhow!("{error}. For a mode of your own, add --flags {spec}=FLAGS, or --run-flags or --env");
        release.runtime.mode(Some(label)).map_err(advice)?;
    }
    check_name(label)
}

fn locate(path: &str) -> Result<PathBuf> {
    // A shell leaves the tilde alone after `=`.
    let path = path.strip_prefix("~/").zip(dirs::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest));
    let found = if Path::exists(&path) { Some(std::path::absolute(&path)?) } else { which::which(&path).ok() };
    found.with_context(|| format!("{} is neither a program nor a folder", path.display()))
}

/// A local install that is labelled as a release of the catalog takes that release's place.
fn add<'a>(planned: &mut Vec<PlannedRelease<'a>>, new: PlannedRelease<'a>) -> Result<()> {
    match planned.iter_mut().find(|old| old.spec() == new.spec()) {
        None => planned.push(new),
        Some(old) if old.local.is_none() => *old = new,
        Some(old) => ensure!(
            new.local.is_none() || new.local == old.local,
            "two local installs are both called {}: give each a label of its own, as in {}@patched=PATH",
            new.spec(),
            new.runtime.name
        ),
    }
    Ok(())
}

fn add_extras(planned: &mut [PlannedRelease], select: &Select) -> Result<()> {
    let mut apply = |flag: &str, values: &[ForRuntime], add: fn(&mut PlannedRelease, &str) -> Result<()>| {
        values.iter().try_for_each(|given @ ForRuntime { spec, value }| {
            let mut work = || {
                let selected = planned.iter().map(|release| release.spec().to_string());
                ensure!(
                    planned.iter().any(|it| it.answers_to(spec)),
                    unknown("selected runtime", &spec.to_string(), selected)
                );
                planned.iter_mut().filter(|it| it.answers_to(spec)).try_for_each(|release| {
                    release.extras.is_for_mode |= spec.mode.is_some() && flag != "note" && !value.trim().is_empty();
                    add(release, value)
                })
            };
            work().with_context(|| scrub::without_secrets(&format!("--{flag} {given}")))
        })
    };
    fn words(text: &str) -> Result<Vec<String>> {
        shlex::split(text).context("a quote is not closed")
    }
    apply("flags", &select.flags, |it, text| {
        it.extras.compile_flags.extend(words(text)?);
        words(text).map(|words| it.extras.run_flags.extend(words))
    })?;
    apply("compile-flags", &select.compile_flags, |it, text| words(text).map(|w| it.extras.compile_flags.extend(w)))?;
    apply("run-flags", &select.run_flags, |it, text| words(text).map(|w| it.extras.run_flags.extend(w)))?;
    apply("env", &select.env, |it, text| {
        let (name, value) = text.split_once('=').context("it must have the form SPEC=NAME=VALUE")?;
        it.extras.env.insert(name.to_owned(), value.to_owned());
        Ok(())
    })?;
    apply("note", &select.note, |it, text| {
        it.note = Some(text.to_owned());
        Ok(())
    })
}
