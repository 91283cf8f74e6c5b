//! Finds which feature of a user's module a release lacks, where no variant's trial shows that.
//! Each module in `wasm-modules/features` uses one feature and nothing else.

use std::collections::BTreeMap;

use anyhow::Result;

use super::workload::CellVariant;
use crate::measure::cell::Limits;
use crate::module::ValidModule;
use crate::precompile::ReadyRelease;
use crate::rewrite::outline::Outline;
use crate::rewrite::{Addition, Entry, Purpose, component};
use crate::support::assets;
use crate::support::fault::Fault;
use crate::support::process::RunOptions;

/// Why `release` cannot run a module with these features, if it cannot.
pub fn lacking(release: &ReadyRelease, features: &[String], limits: Limits) -> Result<Option<String>> {
    let is_legacy = features.iter().any(|feature| feature == "legacy_exceptions");
    // A module with the old form of exceptions has the feature `exceptions` too, and that one's trial uses the new.
    for feature in features.iter().filter(|feature| !(is_legacy && *feature == "exceptions")) {
        let Some(text) = assets::text(&format!("wasm-modules/features/{feature}.wat")) else { continue };
        if let Err(fault) = Fault::catch(run(release, text, limits))? {
            return Ok(Some(format!("it lacks the feature {feature}, which the module uses: {fault}")));
        }
    }
    Ok(None)
}

fn run(release: &ReadyRelease, text: &str, limits: Limits) -> Result<()> {
    let valid = ValidModule::new(text.into())?;
    let module = if valid.is_component() {
        component::command(&valid, limits.cache)?
    } else {
        let addition = Addition::new(&Outline::read(&valid.bytes)?, Entry::Timed, &BTreeMap::new(), Purpose::Timing)?;
        addition.apply(&valid.as_file(None, limits.cache)?, limits.cache)?
    };
    let (launch, home) = (release.compile(&module, "")?.launch, limits.cache.scratch()?);
    launch.command(home.path())?.run(RunOptions::new(limits.timeout, home.path())).map(drop)
}

/// Words that name the features of a user's module for which a variant's trial was chosen, and then rejected.
pub fn suspects(variant: &CellVariant) -> String {
    let used: Vec<&str> =
        variant.built_as.trial.iter().filter(|name| variant.features.contains(name)).map(String::as_str).collect();
    if used.is_empty() {
        String::new()
    } else {
        format!("it lacks the feature {}, which the module uses: ", used.join(" or "))
    }
}
