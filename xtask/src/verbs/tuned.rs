//! What `tune` does differently for a crate, a suite and a finished module: how it selects a build, and what a user pastes to
//! get it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::Analysis;

use crate::build::{cargo, wasm_opt};
use crate::catalog::tuning::{Subject, wasm_opt_level};
use crate::module::{Module, ValidModule};
use crate::pipeline::Resources;
use crate::plan::PlannedRun;
use crate::plan::cargo::CrateBuild;
use crate::plan::experiment::Experiment;
use crate::plan::settings::Settings;
use crate::support::snapshot::Snapshot;

pub struct Tuned {
    pub subject: Subject,
    /// The variant as it is given. Every other is named by this and its settings.
    pub base: String,
    /// A finished module, in the binary format.
    module: Option<Module>,
    /// A crate's own. Cargo takes only one list of them, so the one to paste must have these too.
    rustflags: Vec<String>,
}

impl Tuned {
    pub fn new(resources: Resources, settings: &Settings) -> Result<Self> {
        let (select, own, cache) = (&settings.select, &settings.own, resources.cache);
        let versions = select.suite.len() + own.project.cargo.len() + own.wasm.len();
        ensure!(versions == 1, "tune takes one workload: give --cargo, --suite or --wasm once");
        ensure!(select.rev.is_empty() && select.revs.is_none(), "tune takes the working tree, and no revision");
        ensure!(select.variant.len() <= 1, "tune starts from one --variant");
        let planned = PlannedRun::new(resources.catalog, cache, &super::newest::pinned(resources, settings.clone())?)?;
        let (subject, base, file) = match &planned.experiment {
            Experiment::Cargo(planned) if planned.versions[0].label.is_empty() => {
                (Subject::Crate, &planned.builds[0].name, None)
            }
            Experiment::Suite(versions) if versions[0].version.label.is_empty() => {
                (Subject::Suite, &versions[0].variants[0].name, None)
            }
            Experiment::OwnGuest { files, .. }
            | Experiment::Exports { files, .. }
            | Experiment::Command { files, .. } => {
                (Subject::Module, &files.modules[0].label, Some(&files.modules[0].path))
            }
            _ => bail!("tune takes no label before its workload, and no --method upstream"),
        };
        let read = |path: &Path| {
            let snapshot = Snapshot::take(path, cache)?;
            let valid = ValidModule::read(&snapshot.path)?;
            ensure!(!valid.is_component(), "it is a component, and wasm-opt takes only core modules");
            valid.as_file(Some(&snapshot), cache)
        };
        let module =
            file.map(|path| read(path).with_context(|| format!("cannot use {}", path.display()))).transpose()?;
        let rustflags = match &planned.experiment {
            Experiment::Cargo(planned) => cargo::own_rustflags(planned, cache)?,
            _ => Vec::new(),
        };
        Ok(Self { subject, base: base.clone(), module, rustflags })
    }

    /// Makes `settings` select these variants.
    pub fn select(&self, resources: Resources, variants: &[String], settings: &mut Settings) -> Result<()> {
        let Some(module) = &self.module else {
            settings.select.variant = variants.to_vec();
            return Ok(());
        };
        let given = settings.own.wasm[0].clone();
        let labelled = |variant: &String| match self.level_of(resources, variant)? {
            Some(level) => {
                Ok(format!("{variant}={}", wasm_opt::apply(resources, module, level, false)?.path.display()))
            }
            // The user's own path comes first, since it names the run.
            None if given.starts_with(&format!("{variant}=")) => Ok(given.clone()),
            None => anyhow::Ok(format!(
                "{variant}={}",
                if Path::new(&given).is_file() { Path::new(&given) } else { &module.path }.display()
            )),
        };
        settings.own.wasm = variants.iter().map(labelled).collect::<Result<_>>()?;
        Ok(())
    }

    fn level_of<'a>(&self, resources: Resources<'a>, variant: &str) -> Result<Option<&'a str>> {
        Ok(wasm_opt_level(&resources.catalog.tuning.split(variant, self.subject)?.1))
    }

    /// What gives the build `variant`, which the run in `analysis` has.
    pub fn lines_to_paste(&self, resources: Resources, variant: &str, analysis: &Analysis) -> Result<String> {
        let (catalog, level) = (resources.catalog, self.level_of(resources, variant)?);
        // wasm-opt is told the features of what it reads, which is the build without it.
        let cells = analysis.cells().iter().filter(|it| [variant, &self.base].contains(&&*it.cell.variant));
        let features = wasmgauge_harness::words::distinct(cells.flat_map(|it| it.cell.features.clone()));
        let command = level.map(|level| {
            format!(
                "# After each build:\nwasm-opt {} module.wasm -o module.wasm\n",
                catalog.tuning.wasm_opt_arguments(level, &features).join(" ")
            )
        });
        let parts = match self.subject {
            Subject::Module => vec![command],
            Subject::Crate => {
                let build = CrateBuild::named(catalog, variant)?;
                let (profile, rustflags) = (build.profile(), build.rustflags());
                let for_rustc = || {
                    format!(
                        "# In .cargo/config.toml:\n[target.'cfg(target_family = \"wasm\")']\nrustflags = {:?}\n",
                        [&self.rustflags[..], &rustflags].concat()
                    )
                };
                let for_cargo = || {
                    format!(
                        "# In Cargo.toml, in the place of any such keys of this profile and of `bench`:\n[profile.release]\n{}\n",
                        profile.join("\n")
                    )
                };
                vec![(!profile.is_empty()).then(for_cargo), (!rustflags.is_empty()).then(for_rustc), command]
            }
            Subject::Suite => {
                let (base, settings) = catalog.tuning.split(variant, Subject::Suite)?;
                let flags: Vec<&String> = settings.iter().flat_map(|setting| &setting.flags).collect();
                let start = match base.filter(|base| catalog.variant(base).is_err()) {
                    Some(own) => format!("# In suite.toml, add to the variant {own}:\n"),
                    None => start_of_variant(base),
                };
                vec![Some(start + &keys_of_variant(&flags, level))]
            }
        };
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}

fn start_of_variant(base: Option<&str>) -> String {
    let base = base.map(|it| format!("base = {it:?}\n")).unwrap_or_default();
    format!("# In suite.toml:\n[[variant]]\nname = \"tuned\"\n{base}")
}

fn keys_of_variant(flags: &[&String], wasm_opt_level: Option<&str>) -> String {
    let after = wasm_opt_level.map(|level| format!("after = [{:?}]\n", wasm_opt::command_of_suite("wasm-opt", level)));
    format!("flags = {flags:?}\n{}", after.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::suite::SuiteKeys;

    #[test]
    fn the_lines_for_a_suite_are_a_variant_of_it() {
        let lines = start_of_variant(Some("lime1")) + &keys_of_variant(&[&"-Os".to_owned()], Some("-O3"));
        let keys: SuiteKeys = toml::from_str(&format!("name = 's'\ntests = ['*.c']\n{lines}")).unwrap();
        let variant = &keys.variants[0];
        assert_eq!((&*variant.name, &*variant.flags[0], &*variant.after[0][1]), ("tuned", "-Os", "-O3"));
    }
}
