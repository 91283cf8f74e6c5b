//! A runtime as data: its releases, where they come from, and the commands that compile and run a module.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use semver::VersionReq;
use serde::Deserialize;
use wasmgauge_harness::run::Role;
use wasmgauge_harness::unknown;

use super::source::{Digests, Pin, Source, begins_with, in_range};
use crate::support::template;

/// The names that a rule's `feature` can have, and that a cell's module is described by.
pub const FEATURES: [&str; 18] = [
    "sign_extension",
    "saturating_float_to_int",
    "multi_value",
    "bulk_memory",
    "reference_types",
    "extended_const",
    "simd128",
    "relaxed_simd",
    "wide_arithmetic",
    "tail_call",
    "threads",
    "exceptions",
    "gc",
    "legacy_exceptions",
    "function_references",
    "memory64",
    "multi_memory",
    COMPONENT,
];

/// The feature of a file that is a component, and no core module.
pub const COMPONENT: &str = "component";

/// The placeholders that wasmgauge fills in a layout's commands, besides tools and the layout's own names.
const PLACEHOLDERS: [&str; 16] = [
    "script",
    "job",
    "module",
    "out",
    "setup",
    "compiled",
    "padding",
    "scratch",
    "hosts",
    "prebuilt",
    "wasmgauge",
    "mode",
    "dylib",
    "flags",
    "dirs",
    "args",
];

/// A program and its arguments, with placeholders.
pub type Words = Vec<String>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    pub name: String,
    /// Whether it has several compilers, so that tables name even the default one.
    #[serde(default)]
    pub has_back_ends: bool,
    /// What a version outside the catalog must look like, if not `X.Y.Z`.
    version_pattern: Option<String>,
    /// The likely cause when a compiling mode runs as slowly as an interpreter.
    pub suspect_hint: Option<String>,
    /// The first is the default.
    #[serde(rename = "mode")]
    pub modes: Vec<Mode>,
    #[serde(rename = "release", default)]
    pub releases: Vec<CatalogRelease>,
    #[serde(rename = "source", default)]
    pub sources: Vec<Source>,
    #[serde(rename = "layout")]
    pub layouts: Vec<InstallLayout>,
    #[serde(rename = "rule", default)]
    pub rules: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    pub name: String,
    /// Compiles in tiers while it runs, and so needs a long warm-up.
    #[serde(default)]
    pub jit: bool,
    #[serde(default)]
    pub interpreter: bool,
    /// Gets even a large module running within seconds, and so is preferred for the counting copy.
    #[serde(default)]
    pub compiles_quickly: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogRelease {
    pub version: String,
    pub year: Option<u16>,
    /// The version to take when this one cannot be had.
    pub stand_in: Option<String>,
    #[serde(default)]
    pub sha256: Digests,
}

/// One shape of an install, and its commands. The first whose parts are all found is used.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallLayout {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub when: When,
    /// Where each program may be in the install, by placeholder.
    #[serde(default)]
    pub programs: BTreeMap<String, Vec<String>>,
    /// The same for libraries, folders and other files.
    #[serde(default)]
    pub files: BTreeMap<String, Vec<String>>,
    pub version: Option<Words>,
    /// Steps that run once for all modules; their `{out}` is `{setup}` afterwards.
    #[serde(default)]
    pub setup: Vec<Words>,
    #[serde(default)]
    pub compile: Vec<Words>,
    /// Steps that make a program of what `compile` left in `{compiled}`. They run for each layout of the code, and
    /// link the C file `{padding}` first.
    #[serde(default)]
    pub link: Vec<Words>,
    pub run: Words,
    /// `None` unless it runs JavaScript benchmarks.
    pub javascript: Option<JavaScript>,
}

/// How an install runs a JavaScript benchmark.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JavaScript {
    /// Runs `{script}` with the argument `{job}`. A browser has none: its `run` opens a page with the bundled benchmark.
    pub run: Option<Words>,
    /// Whether its `node:inspector` has V8's profiler.
    #[serde(default)]
    pub profiles: bool,
}

/// What applies under a condition. All rules that match add up.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    pub when: When,
    /// For `{flags}` in both compiling and running.
    #[serde(default)]
    pub flags: Words,
    #[serde(default)]
    pub compile_flags: Words,
    #[serde(default)]
    pub run_flags: Words,
    /// Words for placeholders of the definition's own, which are empty where no rule adds any.
    #[serde(default)]
    pub words: BTreeMap<String, Words>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// For `{dirs}`: the words that show the folder `{host}` to the guest as `{guest}`.
    #[serde(default)]
    pub dir: Words,
    /// Instead of `dir`, for a runtime that takes one folder, `{host}`, as the guest's root.
    #[serde(default)]
    pub root: Words,
    /// Why a cell cannot exist.
    pub unsupported: Option<String>,
}

/// A condition; every key that is given must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct When {
    version: Option<VersionReq>,
    mode: Option<String>,
    layout: Option<String>,
    feature: Option<String>,
    platform: Option<String>,
    /// Whether `--stack` is given.
    stack: Option<bool>,
    /// Whether `--dir` is given.
    folders: Option<bool>,
    /// Whether wasmgauge runs as root.
    superuser: Option<bool>,
    /// Whether any program may make a user namespace, on which a browser's sandbox is built.
    user_namespaces: Option<bool>,
    /// Whether `explain` profiles the module.
    profile: Option<bool>,
}

/// What a condition is held against.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub version: &'a str,
    pub mode: &'a str,
    pub layout: &'a str,
    pub module: ModuleTraits<'a>,
    pub has_stack: bool,
    pub has_folders: bool,
}

/// What rules ask of the module that is to be run.
#[derive(Clone, Copy, Default)]
pub struct ModuleTraits<'a> {
    pub features: &'a [String],
    pub is_profiled: bool,
}

impl<'a> ModuleTraits<'a> {
    /// Those of a module that is measured, and has these features.
    pub fn with(features: &'a [String]) -> Self {
        Self { features, is_profiled: false }
    }
}

impl When {
    pub fn holds(&self, now: Situation) -> bool {
        self.version.as_ref().is_none_or(|range| in_range(range, now.version))
            && self.allows_mode(now.mode)
            && self.layout.as_ref().is_none_or(|layout| layout == now.layout)
            && self.feature.as_ref().is_none_or(|feature| now.module.features.contains(feature))
            && self.stack.is_none_or(|stack| stack == now.has_stack)
            && self.folders.is_none_or(|folders| folders == now.has_folders)
            && self.superuser.is_none_or(|superuser| superuser == crate::platform::is_superuser())
            && self.user_namespaces.is_none_or(|allowed| allowed == crate::platform::allows_user_namespaces())
            && self.profile.is_none_or(|profile| profile == now.module.is_profiled)
            && self.platform.as_ref().is_none_or(|platform| crate::platform::key().starts_with(platform))
    }

    /// Whether a layout with this condition is worth looking for in an install.
    pub fn allows_install(&self, mode: &str, version: &str) -> bool {
        self.holds(Situation {
            version,
            mode,
            layout: "",
            module: ModuleTraits::default(),
            has_stack: false,
            has_folders: false,
        })
    }

    fn allows_mode(&self, mode: &str) -> bool {
        self.mode.as_ref().is_none_or(|wanted| wanted == mode)
    }
}

impl InstallLayout {
    /// Every word of every command.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.commands().flatten()
    }

    fn commands(&self) -> impl Iterator<Item = &Words> {
        let of_modules =
            self.version.iter().chain(&self.setup).chain(&self.compile).chain(&self.link).chain([&self.run]);
        of_modules.chain(self.javascript.iter().flat_map(|it| &it.run))
    }

    /// Programs, then files.
    pub fn parts(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.programs.iter().chain(&self.files)
    }
}

impl Runtime {
    /// The mode of this name, or the default one.
    pub fn mode(&self, name: Option<&str>) -> Result<&Mode> {
        let name = name.unwrap_or(&self.modes[0].name);
        super::named(&format!("{} mode", self.name), name, &self.modes, |mode| &mode.name)
    }

    pub fn runs_javascript(&self) -> bool {
        self.layouts.iter().any(|layout| layout.javascript.is_some())
    }

    /// Whether some rule makes this mode tell the names of a module's functions.
    pub fn can_be_profiled(&self, mode: &Mode) -> bool {
        !mode.interpreter
            && self.rules.iter().any(|rule| rule.when.profile == Some(true) && rule.when.allows_mode(&mode.name))
    }

    /// The release that a user means by `version`: one of the catalog, its stand-in, or any well-formed other.
    pub fn release(&self, version: &str) -> Result<CatalogRelease> {
        let version = version.strip_prefix('v').unwrap_or(version);
        let named = |release: &&CatalogRelease| begins_with(&release.version, version);
        if let [release] = self.releases.iter().filter(named).collect::<Vec<_>>()[..] {
            return Ok(release.clone());
        }
        if self.version_regex()?.is_match(version) {
            return Ok(CatalogRelease {
                version: version.to_owned(),
                year: self.year_of(version),
                ..CatalogRelease::default()
            });
        }
        let known = self.releases.iter().map(|release| &release.version);
        Err(unknown(&format!("{} version", self.name), version, known))
    }

    /// The year whose slot `version` fills, as itself or as the stand-in.
    pub fn year_of(&self, version: &str) -> Option<u16> {
        let fills =
            |release: &&CatalogRelease| release.version == version || release.stand_in.as_deref() == Some(version);
        self.releases.iter().find(fills)?.year
    }

    /// The word of `text` that is a version, for a runtime whose versions are not `X.Y.Z`.
    pub fn own_version_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        let whole = self.version_pattern.as_ref().and(self.version_regex().ok())?;
        text.split_whitespace().find(|word| whole.is_match(word))
    }

    /// Matches a whole version of this runtime.
    pub fn version_regex(&self) -> Result<Regex> {
        let pattern = self.version_pattern.as_deref().unwrap_or(r"\d+\.\d+\.\d+");
        Regex::new(&format!("^(?:{pattern})$")).context("version_pattern is not a regular expression")
    }

    /// Finds what the types cannot: a slip here would otherwise measure the wrong thing without a word.
    pub(super) fn check(&self, tools: &BTreeMap<String, Pin>) -> Result<()> {
        self.modes.iter().map(|mode| &mode.name).chain([&self.name]).try_for_each(|name| check_name(name))?;
        ensure!(self.name != Role::Native.to_string(), "the name `{}` is taken", self.name);
        ensure!(!self.modes.is_empty(), "it needs a [[mode]]");
        self.version_regex()?;
        for mode in &self.modes {
            ensure!(
                self.layouts.iter().any(|l| l.when.allows_mode(&mode.name)),
                "no [[layout]] serves the mode `{}`",
                mode.name
            );
        }
        for when in self.rules.iter().map(|rule| &rule.when).chain(self.layouts.iter().map(|layout| &layout.when)) {
            one_of("mode", when.mode.as_deref(), self.modes.iter().map(|mode| mode.name.as_str()))?;
            one_of("layout", when.layout.as_deref(), self.layouts.iter().map(|layout| layout.name.as_str()))?;
            one_of("feature", when.feature.as_deref(), FEATURES)?;
            let platforms = ["linux", "macos", "linux-x86_64", "linux-aarch64", "macos-aarch64", "macos-x86_64"];
            one_of("platform", when.platform.as_deref(), platforms)?;
        }
        for layout in &self.layouts {
            ensure!(layout.parts().next().is_some(), "a [[layout]] needs `programs` or `files`");
            ensure!(layout.link.is_empty() || !layout.compile.is_empty(), "a [[layout]] with `link` needs `compile`");
            ensure!(layout.commands().all(|words| !words.is_empty()), "a command is empty");
            ensure!(
                layout.run.iter().any(|word| word.contains("{module}") || word.contains("{out}")),
                "`run` names neither {{module}} nor {{out}}"
            );
            let own = layout
                .parts()
                .map(|(name, _)| name)
                .chain(tools.keys())
                .chain(self.rules.iter().flat_map(|rule| rule.words.keys()))
                .map(String::as_str);
            let valid: Vec<&str> = own.chain(PLACEHOLDERS).collect();
            for name in layout.words().flat_map(|word| template::names(word)) {
                one_of("placeholder", Some(name), valid.iter().copied())?;
            }
        }
        Ok(())
    }
}

/// Fails unless `name` can name a runtime or a mode.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = !name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
    ensure!(is_plain, "the name `{name}` may only hold lower-case letters, digits, - and _");
    Ok(())
}

pub(super) fn one_of<'a>(kind: &str, given: Option<&str>, valid: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let valid: Vec<&str> = valid.into_iter().collect();
    given.filter(|given| !valid.contains(given)).map_or(Ok(()), |given| Err(unknown(kind, given, valid)))
}
