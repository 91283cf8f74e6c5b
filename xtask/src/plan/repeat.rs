//! Stores a run's settings in its manifest, and takes them out again to repeat it.

use anyhow::{Context, Result, bail};
use clap::Parser;
use serde_json::{Map, Value};
use wasmgauge_harness::run::{Manifest, Shard};

use super::settings::{ForRuntime, RuntimeChoice, Settings};
use crate::support::scrub;

impl Settings {
    /// The settings that a run was made with.
    pub fn of_run(manifest: &Manifest) -> Result<Self> {
        serde_json::from_value(Value::Object(manifest.settings.clone())).context("the run's settings are damaged")
    }

    /// Puts them into `manifest`, without any local path or secret.
    pub fn store_in(&self, manifest: &mut Manifest) -> Result<()> {
        manifest.settings = self.without_secrets_in_flags().given()?;
        manifest.settings.values_mut().for_each(scrub_all);
        manifest.arguments = Self::of_run(manifest)?.arguments()?;
        Ok(())
    }

    /// The `stored` settings of a run, with each one that is given here in place of the stored one.
    pub fn over(&self, stored: &Self) -> Result<Self> {
        let mut both = stored.given()?;
        both.extend(self.given()?);
        let arguments = serde_json::from_value::<Self>(Value::Object(both))?.arguments()?;
        if let Some(lost) = arguments.iter().find(|word| scrub::has_gap(word)) {
            bail!(
                "a run stores no local path and no secret, so give `{lost}` again, with all other values of that flag. \
                 It was run with: {}",
                stored.arguments()?.join(" ")
            );
        }
        // The flags' ranges, and the rules on which go together, are declared for the command line. They apply here too.
        Ok(Self::try_parse_from(arguments)?)
    }

    /// Each setting that is not at its default, under the name of its flag.
    fn given(&self) -> Result<Map<String, Value>> {
        let mut all: Map<String, Value> = serde_json::from_value(serde_json::to_value(self)?)?;
        all.retain(|_, value| !(value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty)));
        Ok(all)
    }

    /// These settings as the arguments of `bench`.
    fn arguments(&self) -> Result<Vec<String>> {
        let (mut flags, mut words) = (self.given()?, Vec::new());
        flags.remove("args");
        for (name, value) in flags {
            let values = value.as_array().cloned().unwrap_or_else(|| vec![value]);
            words.extend(values.into_iter().map(|value| as_flag(&name, value)).collect::<Result<Vec<_>>>()?);
        }
        words.extend((!self.own.args.is_empty()).then(|| "--".to_owned()));
        Ok([words, self.own.args.clone()].concat())
    }
}

fn as_flag(name: &str, value: Value) -> Result<String> {
    let text = match (name, value) {
        (_, Value::Bool(_)) => return Ok(format!("--{name}")),
        (_, Value::String(text)) => text,
        ("runtime", value) => serde_json::from_value::<RuntimeChoice>(value)?.to_string(),
        ("shard", value) => serde_json::from_value::<Shard>(value)?.to_string(),
        (_, value @ Value::Object(_)) => serde_json::from_value::<ForRuntime>(value)?.to_string(),
        (_, number) => number.to_string(),
    };
    Ok(format!("--{name}={text}"))
}

fn scrub_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = scrub::for_run(text),
        Value::Array(values) => values.iter_mut().for_each(scrub_all),
        Value::Object(fields) => fields.values_mut().for_each(scrub_all),
        _ => {}
    }
}
