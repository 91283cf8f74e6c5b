//! A suite as data: its sources, how its library is built, and its tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use serde::Deserialize;
use wasmgauge_harness::unknown;

use super::runtime::{Words, one_of};
use super::source::Pin;
use crate::support::{assets, template};

/// The file that defines a suite, in its folder.
pub const SUITE_FILE: &str = "suite.toml";
const SHIPPED: &str = "wasm-modules/suites";
/// The placeholders of a library's commands.
pub const TOOLS: [&str; 6] = ["cc", "cxx", "ar", "ranlib", "toolchain", "out"];

/// What a suite's file says, and where the suite's own files are.
#[derive(Clone, Debug)]
pub struct SuiteDefinition {
    pub keys: SuiteKeys,
    pub home: Home,
    /// The keys as they are written, with those of the base.
    written: toml::Table,
}

#[derive(Clone, Debug)]
pub enum Home {
    Embedded(String),
    Folder(PathBuf),
}

/// Paths are relative to the download if there is one, else to the suite's folder;
/// `prelude` and `hooks` are always in the suite's folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SuiteKeys {
    /// A shipped suite whose files, and whose keys not given here, apply.
    base: Option<String>,
    pub name: String,
    pub version: String,
    /// Patterns of C or C++ files, each with a `main`. A test is named after its file.
    pub tests: Vec<String>,
    /// The file that holds the output of `{test}`. Without it, the native output counts as right.
    pub expected: Option<String>,
    /// Patterns of files that the tests share.
    pub sources: Vec<String>,
    pub include: Vec<String>,
    pub flags: Vec<String>,
    /// For the files of one language only.
    pub c_flags: Vec<String>,
    pub cxx_flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// Patterns of files that are built into the module, for `wg_input`.
    pub inputs: Vec<String>,
    /// A header that is force-included into each test.
    pub prelude: Option<String>,
    /// C files that define `wg_setup` and `wg_reset`.
    pub hooks: Vec<String>,
    /// The tests of the `quick` preset; all, if empty.
    pub quick: Vec<String>,
    /// The other tests of a download. Naming them lets a mistyped `--test` be caught before it is fetched.
    pub long: Vec<String>,
    /// Reasons by test.
    pub exclude: BTreeMap<String, String>,
    /// Patterns of test names by family.
    pub families: BTreeMap<String, Vec<String>>,
    /// Explanations by test.
    pub beats_native: BTreeMap<String, String>,
    pub download: Option<Pin>,
    /// New text by old text, for a `build.zig` that was written for another Zig. The file itself is left as it is.
    pub build_edits: BTreeMap<String, String>,
    pub library: Option<Library>,
    pub upstream: Option<Upstream>,
    #[serde(rename = "variant")]
    pub variants: Vec<SuiteVariant>,
    #[serde(rename = "dependency")]
    pub dependencies: Vec<Dependency>,
    pub portable: Option<Portable>,
}

/// What else it takes to build natively without the instructions and the assembly that WebAssembly lacks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Portable {
    pub flags: Words,
    /// Besides the suite's own.
    pub build_edits: BTreeMap<String, String>,
}

/// A shipped variant, with the suite's changes to how it is built. Native has none of them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SuiteVariant {
    pub name: String,
    pub base: Option<String>,
    /// They come last, for the suite's files and for those of its library.
    pub flags: Words,
    /// In place of the library's own.
    pub zig_build: Option<Words>,
    /// Commands that change `{module}` once it is linked.
    pub after: Vec<Words>,
    /// Only of `native:portable`, which is built as a variant of native.
    #[serde(skip)]
    pub portable: Option<Portable>,
}

/// Pinned sources that are compiled as they are. Its paths are relative to its download.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    pub name: String,
    pub download: Pin,
    pub sources: Vec<String>,
    /// Patterns of files among `sources` that are left out.
    #[serde(default)]
    pub skip: Vec<String>,
    /// The suite's files get these too.
    #[serde(default)]
    pub include: Vec<String>,
    #[serde(default)]
    pub flags: Words,
}

/// A library with a build of its own: `commands`, or else `zig build`. Its paths are relative to what that made.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    #[serde(default)]
    pub zig_build: Vec<String>,
    /// They run in a copy of `source`, which is the root unless it is given.
    #[serde(default)]
    pub commands: Vec<Words>,
    pub source: Option<PathBuf>,
    pub link: Vec<String>,
    #[serde(default)]
    pub include: Vec<String>,
}

/// The suite's own benchmark mode: one program a test, which prints the time of an iteration last.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub zig_build: Vec<String>,
    /// The option that caps memory at `{bytes}`.
    pub max_memory: Option<String>,
    /// Where `{test}` is in the install prefix, without `.wasm`.
    pub program: String,
    pub units_per_nano: u64,
}

impl SuiteKeys {
    /// Whether `zig build` makes the library.
    pub fn has_zig_library(&self) -> bool {
        self.library.as_ref().is_some_and(|library| library.commands.is_empty())
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.name.is_empty(), "the key `name` is missing");
        ensure!(!self.tests.is_empty(), "the key `tests` is missing; it lists C or C++ files, such as [\"*.c\"]");
        ensure!(self.upstream.as_ref().is_none_or(|u| u.units_per_nano > 0), "`units_per_nano` is 0");
        let of_dependencies = self.dependencies.iter().flat_map(|it| it.sources.iter().chain(&it.skip));
        let own = self.families.values().flatten().chain(&self.tests).chain(&self.sources).chain(&self.inputs);
        for pattern in own.chain(of_dependencies) {
            Pattern::new(pattern).with_context(|| format!("`{pattern}` is not a valid pattern"))?;
        }
        if let Some(library) = &self.library {
            ensure!(
                library.commands.is_empty() || library.zig_build.is_empty(),
                "[library] takes `commands` or `zig_build`, not both"
            );
            ensure!(
                library.source.is_none() || !library.commands.is_empty(),
                "in [library], `source` is for `commands`"
            );
            check_commands(&library.commands, &TOOLS).context("in [library]")?;
        }
        for (place, variant) in self.variants.iter().enumerate() {
            let name = &variant.name;
            ensure!(!name.is_empty() && !name.contains('/'), "each [[variant]] needs a `name`, with no / in it");
            ensure!(
                self.variants[..place].iter().all(|it| !it.name.eq_ignore_ascii_case(name)),
                "two variants are called {name}"
            );
            check_commands(&variant.after, &["module"]).with_context(|| format!("in the variant {name}"))?;
            let names_module = |word: &String| word.contains("{module}");
            ensure!(
                variant.after.is_empty() || variant.after.iter().flatten().any(names_module),
                "no command of the variant {name} names {{module}}"
            );
            ensure!(
                !self.has_zig_library() || variant.flags.is_empty() || variant.zig_build.is_some(),
                "the flags of the variant {name} cannot reach a library that `zig build` makes: give it `zig_build` too"
            );
        }
        Ok(())
    }
}

fn check_commands(commands: &[Words], placeholders: &[&str]) -> Result<()> {
    ensure!(commands.iter().all(|words| !words.is_empty()), "a command is empty");
    let mut named = commands.iter().flatten().flat_map(|word| template::names(word));
    named.try_for_each(|name| one_of("placeholder", Some(name), placeholders.iter().copied()))
}

impl SuiteDefinition {
    /// The names of the suites that ship.
    pub fn shipped() -> Vec<String> {
        assets::names(SHIPPED)
    }

    /// A shipped suite by name, or a user's by folder.
    pub fn load(name_or_folder: &str) -> Result<Self> {
        let shipped = Self::shipped();
        if let Some(name) = shipped.iter().find(|name| name.eq_ignore_ascii_case(name_or_folder)) {
            return Self::embedded(&format!("{SHIPPED}/{name}"));
        }
        let path = Path::new(name_or_folder);
        if !path.exists() {
            return Err(unknown("suite", name_or_folder, &shipped).context("--suite takes a suite's name or folder"));
        }
        let file = if path.is_dir() { path.join(SUITE_FILE) } else { path.to_owned() };
        ensure!(file.is_file(), "{name_or_folder} has no {SUITE_FILE}; `wasmgauge init DIR` writes an example");
        let folder = file.canonicalize()?.parent().context("a file has a folder")?.to_owned();
        Self::parse(&super::read_toml(&file)?, &file.display().to_string(), Home::Folder(folder))
    }

    /// The suite in an embedded folder.
    fn embedded(folder: &str) -> Result<Self> {
        let file = format!("{folder}/{SUITE_FILE}");
        let text = assets::text(&file).with_context(|| format!("{file} is not embedded"))?;
        Self::parse(text, &file, Home::Embedded(folder.to_owned()))
    }

    fn parse(text: &str, file: &str, home: Home) -> Result<Self> {
        let mut suite = Self { keys: super::parse(text, file)?, home, written: super::parse(text, file)? };
        if let Some(name) = &suite.keys.base {
            ensure!(Self::shipped().contains(name), unknown("base suite", name, Self::shipped()));
            let Self { mut written, home, .. } = Self::load(name)?;
            written.extend(suite.written);
            suite = Self { keys: written.clone().try_into()?, home, written };
        }
        suite.keys.check().with_context(|| file.to_owned())?;
        Ok(suite)
    }

    /// The keys that decide what is built, but for variants. Comments, and keys that only describe tests, leave a suite the same.
    pub fn identity(&self) -> Result<String> {
        let describes = |key: &str| ["quick", "long", "families", "beats_native", "variant", "portable"].contains(&key);
        Ok(serde_json::to_string(&self.written.iter().filter(|(key, _)| !describes(key)).collect::<BTreeMap<_, _>>())?)
    }

    /// The first family with a pattern that matches `test`.
    pub fn family(&self, test: &str) -> String {
        let has = |patterns: &[String]| patterns.iter().any(|p| Pattern::new(p).is_ok_and(|p| p.matches(test)));
        self.keys.families.iter().find(|(_, patterns)| has(patterns)).map_or("other", |(name, _)| name).to_owned()
    }
}
