//! Reads `--suite`, and the flags that select a suite's variants and tests.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use wasmgauge_harness::run::{LabelledVariant, Test};
use wasmgauge_harness::{Selection, unknown};

use super::paths;
use super::settings::Select;
use crate::catalog::suite::{SuiteDefinition, SuiteVariant};
use crate::catalog::{Catalog, Preset, Variant};

const MAX_VERSIONS: usize = 16;
/// The base of a suite's variant that names none.
const USUAL_BASE: &str = "lime1";

/// A suite, and what is selected of it.
pub struct PlannedSuite<'a> {
    /// Empty if it is alone and was given none.
    pub label: String,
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
}

/// Which of a suite's tests to measure.
pub enum TestChoice {
    Quick,
    /// All of them, if there is no pattern.
    Matching(Vec<Pattern>),
}

impl<'a> PlannedSuite<'a> {
    /// At least one.
    pub(super) fn versions(catalog: &'a Catalog, preset: &Preset, select: &Select) -> Result<Vec<Self>> {
        let texts = if select.suite.is_empty() { std::slice::from_ref(&preset.suite) } else { &select.suite };
        ensure!(texts.len() <= MAX_VERSIONS, "--suite is given more than the limit of {MAX_VERSIONS} times");
        ensure!(texts.len() == 1 || select.suite_source.is_none(), "--suite-source is for a single --suite");
        let mut versions: Vec<Self> = Vec::new();
        for text in texts {
            // A folder may have `=` in its name.
            let (label, place) = match text.split_once('=').filter(|_| !Path::new(text).exists()) {
                Some((label, place)) => (label.trim(), place),
                None if texts.len() == 1 => ("", text.as_str()),
                None => (Path::new(text).file_name().and_then(|name| name.to_str()).unwrap_or_default(), text.as_str()),
            };
            let is_taken = versions.iter().any(|other| other.label.eq_ignore_ascii_case(label));
            ensure!(
                !(label.contains('/') || is_taken || (label.is_empty() && texts.len() > 1)),
                "--suite {text} needs a label of its own, with no / in it, as in --suite old=DIR --suite new=DIR"
            );
            versions.push(Self::new(catalog, preset, select, label, SuiteDefinition::load(place)?)?);
        }
        Ok(versions)
    }

    fn new(
        catalog: &'a Catalog,
        preset: &Preset,
        select: &Select,
        label: &str,
        definition: SuiteDefinition,
    ) -> Result<Self> {
        let variants = variants(catalog, preset, select, label, &definition)?;
        let tests = match &select.test[..] {
            [] if preset.quick_tests && !definition.keys.quick.is_empty() => TestChoice::Quick,
            texts => TestChoice::Matching(patterns(texts)?),
        };
        let source = select.suite_source.as_deref().map(|path| paths::folder("--suite-source", path)).transpose()?;
        let suite = Self { label: label.to_owned(), definition: Box::new(definition), source, tests, variants };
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
    label: &str,
    definition: &SuiteDefinition,
) -> Result<Vec<PlannedVariant<'a>>> {
    let own = &definition.keys.variants;
    if let Some(clash) = own.iter().find(|variant| catalog.variant(&variant.name).is_ok()) {
        bail!("the suite's variant {} has the name of a shipped one: give it another", clash.name);
    }
    let own_names: Vec<String> = own.iter().map(|variant| variant.name.clone()).collect();
    let names = [&select.variant, &own_names].into_iter().find(|names| !names.is_empty()).unwrap_or(&preset.variants);
    let mut variants = Vec::new();
    // A label before a name, as the tables show it, selects the variant in every version.
    for name in names.iter().map(|name| name.rsplit('/').next().unwrap_or(name).trim()) {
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
        let name = changes.as_ref().map_or(&shipped.name, |own| &own.name);
        let labelled = (!label.is_empty()).then(|| LabelledVariant { label: label.to_owned(), build: name.clone() });
        let name = if label.is_empty() { name.clone() } else { format!("{label}/{name}") };
        let variant = PlannedVariant { name, labelled, shipped, changes: changes.unwrap_or_default() };
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    Ok(variants)
}
