//! The build settings of `data/tune.toml`, and the names of variants that are made of them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use wasmgauge_harness::unknown;

use super::runtime::Words;

/// Stands between the parts of a name such as `lime1,opt-level=s,simd128`.
pub const SEPARATOR: &str = ",";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    settings: BTreeMap<String, Setting>,
    pub stages: Vec<Stage>,
    wasm_opt_features: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Setting {
    pub profile: Option<String>,
    pub target_feature: Option<String>,
    pub flags: Words,
    pub wasm_opt: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: String,
    /// Each is one setting or several.
    pub choices: Vec<String>,
}

/// What is tuned.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Crate,
    Suite,
    Module,
}

impl Setting {
    fn applies_to(&self, subject: Subject) -> bool {
        self.wasm_opt.is_some()
            || match subject {
                Subject::Crate => self.profile.is_some() || self.target_feature.is_some(),
                Subject::Suite => !self.flags.is_empty(),
                Subject::Module => false,
            }
    }
}

impl Tuning {
    fn setting(&self, name: &str, subject: Subject) -> Result<&Setting> {
        let mut usable = self.settings.iter().filter(|(_, setting)| setting.applies_to(subject));
        let known = usable.clone().map(|(name, _)| name);
        let found = usable.find(|(its, _)| its.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, setting)| setting).ok_or_else(|| unknown("build setting", name, known))
    }

    /// The settings that `names` has, with separators between them.
    pub fn settings(&self, names: &str, subject: Subject) -> Result<Vec<&Setting>> {
        names.split(SEPARATOR).map(|name| self.setting(name, subject)).collect()
    }

    /// The base that a variant's name starts with, unless it is all settings, and its settings.
    pub fn split<'n>(&self, name: &'n str, subject: Subject) -> Result<(Option<&'n str>, Vec<&Setting>)> {
        let (first, others) = name.split_once(SEPARATOR).map_or((name, None), |(first, others)| (first, Some(others)));
        match self.setting(first, subject) {
            Ok(_) => Ok((None, self.settings(name, subject)?)),
            Err(_) => Ok((Some(first.trim()), others.map_or(Ok(Vec::new()), |it| self.settings(it, subject))?)),
        }
    }

    /// The arguments of wasm-opt for a `level`, on a module with these features.
    pub fn wasm_opt_arguments(&self, level: &str, features: &[String]) -> Words {
        let enabled = features.iter().filter_map(|feature| self.wasm_opt_features.get(feature).cloned());
        [level.to_owned()].into_iter().chain(enabled).collect()
    }
}

/// The level of wasm-opt among `settings`, if there is one.
pub fn wasm_opt_level<'a>(settings: &[&'a Setting]) -> Option<&'a str> {
    settings.iter().rev().find_map(|setting| setting.wasm_opt.as_deref())
}
