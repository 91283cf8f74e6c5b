//! Reads `--suite`, and the flags that select a suite's variants and tests.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use wasmgauge_harness::run::{LabelledVariant, Test};
use wasmgauge_harness::{Selection, unknown};

use super::paths;
use super::settings::Select;
use super::versions::{Skipped, Version};
use crate::catalog::suite::{SuiteDefinition, SuiteVariant};
use crate::catalog::tuning::{Subject, wasm_opt_level};
use crate::catalog::{Catalog, Preset, Variant};

/// The base of a suite's variant that names none.
const USUAL_BASE: &str = "lime1";

/// A suite, and what is selected of it.
pub struct PlannedSuite<'a> {
    pub version: Version,
    pub definition: Box<SuiteDefinition>,
    /// A folder that takes the place of its download.
    pub source: Option<PathBuf>,
    pub tests: TestChoice,
    pub variants: Vec<PlannedVariant<'a>>,
}

#[derive(PartialEq)]
pub struct PlannedVariant<'a> {
    /// After the suite's label, if that has one.
    pub name: String,
    pub labelled: Option<LabelledVariant>,
    pub shipped: &'a Variant,
    /// Empty for a shipped variant.
    pub changes: SuiteVariant,
    /// The level of wasm-opt that comes after those, if its settings have one.
    pub wasm_opt: Option<&'a str>,
}

/// Which of a suite's tests to measure.
pub enum TestChoice {
    Quick,
    /// All of them, if there is no pattern.
    Matching(Vec<Pattern>),
}

impl<'a> PlannedSuite<'a> {
    /// At least one.
    pub(super) fn versions(
        catalog: &'a Catalog,
        preset: &Preset,
        select: &Select,
        versions: &[Version],
        skipped: &mut Skipped,
    ) -> Result<Vec<Self>> {
        ensure!(versions.len() == 1 || select.suite_source.is_none(), "--suite-source is for a single --suite");
        let mut suites = Vec::new();
        for version in versions {
            let suite =
                SuiteDefinition::load(&version.place).and_then(|it| Self::new(catalog, preset, select, version, it));
            suites.extend(skipped.unless_broken(version, suite)?);
        }
        ensure!(!suites.is_empty(), "no commit of the range has a suite that can be read");
        Ok(suites)
    }

    fn new(
        catalog: &'a Catalog,
        preset: &Preset,
        select: &Select,
        version: &Version,
        definition: SuiteDefinition,
    ) -> Result<Self> {
        let variants = variants(catalog, preset, select, version, &definition)?;
        let tests = match &select.test[..] {
            [] if preset.quick_tests && !definition.keys.quick.is_empty() => TestChoice::Quick,
            texts => TestChoice::Matching(patterns(texts)?),
        };
        let source = select.suite_source.as_deref().map(|path| paths::folder("--suite-source", path)).transpose()?;
        let suite = Self { version: version.clone(), definition: Box::new(definition), source, tests, variants };
        let keys = &suite.definition.keys;
        if keys.download.is_some() && suite.source.is_none() && !keys.long.is_empty() {
            // The definition names its tests, so a typing mistake is found before the download.
            suite.pick(&[&keys.quick[..], &keys.long].concat())?;
        }
        Ok(suite)
    }

    fn patterns(&self) -> Result<Vec<Pattern>> {
        match &self.tests {
            TestChoice::Quick => patterns(&self.definition.keys.quick),
            TestChoice::Matching(patterns) => Ok(patterns.clone()),
        }
    }

    /// Whether a test of this name is chosen, in any version of the suite that has one.
    pub fn selects(&self, name: &str) -> bool {
        self.patterns().is_ok_and(|tests| Selection { tests, ..Selection::default() }.keeps_test(name))
    }

    /// The chosen ones among the suite's tests, `names`.
    pub fn pick(&self, names: &[String]) -> Result<Vec<Test>> {
        let keys = &self.definition.keys;
        let patterns = self.patterns()?;
        if let Some((name, why)) = patterns.iter().find_map(|pattern| keys.exclude.get_key_value(pattern.as_str())) {
            bail!("the suite leaves out the test {name}: it {why}");
        }
        let test = |name: &String| Test {
            name: name.clone(),
            family: self.definition.family(name),
            beats_native: keys.beats_native.get(name).cloned(),
            ..Test::default()
        };
        Selection { tests: patterns, ..Selection::default() }.tests(&names.iter().map(test).collect::<Vec<_>>())
    }
}

pub(super) fn patterns(texts: &[String]) -> Result<Vec<Pattern>> {
    let pattern =
        |text: &String| Pattern::new(text.trim()).with_context(|| format!("--test {text} is not a valid pattern"));
    texts.iter().map(pattern).collect()
}

/// Those that the user names, or else the suite's own, or else the preset's.
fn variants<'a>(
    catalog: &'a Catalog,
    preset: &Preset,
    select: &Select,
    version: &Version,
    definition: &SuiteDefinition,
) -> Result<Vec<PlannedVariant<'a>>> {
    let own = &definition.keys.variants;
    if let Some(clash) = own.iter().find(|variant| catalog.variant(&variant.name).is_ok()) {
        bail!("the suite's variant {} has the name of a shipped one: give it another", clash.name);
    }
    let own_names: Vec<String> = own.iter().map(|variant| variant.name.clone()).collect();
    let names = [&select.variant, &own_names].into_iter().find(|names| !names.is_empty()).unwrap_or(&preset.variants);
    // A history has many versions, and so takes only one build unasked.
    let names = if version.is_in_history() && select.variant.is_empty() { &names[..1] } else { names };
    let mut variants = Vec::new();
    // A label before a name, as the tables show it, selects the variant in every version.
    for whole_name in names.iter().map(|name| name.rsplit('/').next().unwrap_or(name).trim()) {
        let is_own = own.iter().any(|variant| variant.name.eq_ignore_ascii_case(whole_name));
        let (name, settings) =
            if is_own { (Some(whole_name), Vec::new()) } else { catalog.tuning.split(whole_name, Subject::Suite)? };
        let name = name.unwrap_or(USUAL_BASE);
        let changes = own.iter().find(|variant| variant.name.eq_ignore_ascii_case(name)).cloned();
        let shipped = match &changes {
            Some(own) => {
                catalog.variant(own.base.as_deref().unwrap_or(USUAL_BASE)).context(format!("the base of {name}"))?
            }
            None => {
                let known = catalog.variants.iter().map(|it| &it.name).chain(&own_names);
                catalog.variant(name).map_err(|_| unknown("variant", name, known))?
            }
        };
        let mut changes = changes.unwrap_or_default();
        if !settings.is_empty() {
            whole_name.clone_into(&mut changes.name);
            changes.flags.extend(settings.iter().flat_map(|setting| setting.flags.clone()));
        }
        let (name, labelled) = version.variant(if changes.name.is_empty() { &shipped.name } else { &changes.name });
        let variant = PlannedVariant { name, labelled, shipped, changes, wasm_opt: wasm_opt_level(&settings) };
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    Ok(variants)
}
