//! Builds a suite with Zig, natively and as WebAssembly, with all its tests and our driver in one module.

pub mod module;
pub mod sources;
mod upstream;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::catalog::Variant;
use crate::fetch::Tool;
use crate::platform;
use crate::support::cache::{Cache, Entry};
use crate::support::{assets, client, parallel, progress};
use module::Module;
use sources::{SuiteSources, TestFile, word};

const DRIVER: &str = "wasm-modules/driver";
/// The usual native stack, so that a test which runs natively has room as WebAssembly too.
const STACK: &str = "-Wl,-z,stack-size=8388608";

/// What a suite is built for: a variant, or with `None` this machine.
pub type Target<'a> = Option<&'a Variant>;

pub struct Builder<'a> {
    pub cache: &'a Cache,
    pub zig: Tool,
    pub max_memory_mib: Option<u64>,
}

fn name(target: Target<'_>) -> &str {
    target.map_or("native", |variant| &variant.name)
}

/// How `zig build` spells the options for the target and the CPU. These are the study's.
const FOR_BUILD: [&str; 2] = ["-Dtarget", "-Dcpu"];
const FOR_CC: [&str; 2] = ["--target", "-mcpu"];

/// The options that select `target`, in one of those spellings.
fn target_options(target: Target, [system, cpu]: [&str; 2]) -> Vec<String> {
    let Some(variant) = target else { return vec![format!("{cpu}=native")] };
    [format!("{system}=wasm32-wasi")].into_iter().chain(variant.cpu.iter().map(|it| format!("{cpu}={it}"))).collect()
}

impl Builder<'_> {
    /// The program or module that holds every test of the suite.
    pub fn build(&self, sources: &SuiteSources, target: Target) -> Result<Module> {
        let file = if target.is_some() { "module.wasm" } else { "program" };
        let recipe = [assets::digest(DRIVER)?, format!("{STACK} {:?}", target.and(self.max_memory_mib))];
        let entry = self.cached(sources, target, &recipe, |dir| self.link(sources, target, &dir.join(file)))?;
        Module::open(&entry.dir.join(file), target)
    }

    fn cached(
        &self,
        sources: &SuiteSources,
        target: Target,
        recipe: &[String],
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Entry<()>> {
        let (suite, options) = (&sources.suite.manifest.name, target_options(target, FOR_CC).concat());
        let cpu = if target.is_none() { &platform::CPU.id } else { "" };
        let key = [&sources.digest, &self.zig.digest, &options, cpu, &recipe.join("\n"), env!("CARGO_PKG_VERSION")];
        // A user's C files can include any file, so there only Zig's own cache knows what is stale.
        let slot = self.cache.slot_if(sources.is_pinned, "builds", &format!("{suite}-{}", name(target)), &key)?;
        slot.get_or_fill(|dir| {
            let _step = progress::step(&format!("building {suite} ({})", name(target)));
            make(dir).with_context(|| format!("cannot build {suite} for {}", name(target)))
        })
    }

    fn zig(&self, dir: &Path, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
        let (shell, zig, cache) = (Shell::new()?, &self.zig.path, self.cache.client_dir("zig")?);
        shell.change_dir(dir);
        let command = cmd!(shell, "{zig}").args(words).env_clear();
        // Unoptimized, Zig's build runner compiles in seconds instead of minutes. What it builds is the same.
        let command = command.env("ZIG_DEBUG_CMD", "1").env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", &cache);
        client::compile(command.env("ZIG_GLOBAL_CACHE_DIR", &cache).env("ZIG_LOCAL_CACHE_DIR", &cache)).map(drop)
    }

    fn zig_build(&self, sources: &SuiteSources, target: Target, options: &[String], prefix: &Path) -> Result<()> {
        let start = ["build".to_owned(), "--prefix".to_owned(), prefix.to_string_lossy().into_owned()];
        self.zig(&sources.build_root(self.cache)?, [&start, options, &target_options(target, FOR_BUILD)].concat())
    }

    fn link(&self, sources: &SuiteSources, target: Target, output: &Path) -> Result<()> {
        let (manifest, scratch) = (&sources.suite.manifest, self.cache.scratch()?);
        let (work, driver) = (scratch.path(), assets::on_disk(self.cache, DRIVER)?);
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let mut includes = vec![text(driver.clone()), ".".to_owned()];
        includes.extend_from_slice(&manifest.include);
        let mut libraries = Vec::new();
        if let Some(library) = &manifest.library {
            self.zig_build(sources, target, &library.zig_build, work)?;
            includes.extend(library.include.iter().map(|path| text(work.join(path))));
            libraries.extend(library.link.iter().map(|path| text(work.join(path))));
        }
        let table = work.join("tests.c");
        std::fs::write(&table, test_table(sources))?;

        let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let cc = [words(&["cc", "-O2", "-g0"]), target_options(target, FOR_CC)].concat();
        let of_suite = [&words(&["-include", &text(driver.join("wasmgauge.h"))]), &manifest.flags[..]].concat();
        let prelude: Vec<String> =
            manifest.prelude.iter().flat_map(|it| ["-include".to_owned(), text(sources.home.join(it))]).collect();
        let mut units: Vec<Vec<String>> = Vec::new();
        for (number, test) in sources.tests.iter().enumerate() {
            // A renamed `main` no longer returns 0 by itself.
            let entry = [
                "-Werror=return-type",
                &format!("-DWG_TEST={number}"),
                &format!("-DWG_SOURCE=\"{}\"", test.file),
                &text(driver.join("entry.c")),
            ];
            units.push([&of_suite[..], &prelude, &words(&entry)].concat());
        }
        let shared = sources
            .shared
            .iter()
            .map(|file| format!("./{file}"))
            .chain(manifest.hooks.iter().map(|it| text(sources.home.join(it))));
        units.extend(shared.map(|file| [&of_suite[..], &[file]].concat()));
        units.extend(["main.c", "output.c", "calibration.c"].map(|file| vec![text(driver.join(file))]));
        units.push(vec![text(table)]);

        let includes: Vec<String> = includes.iter().map(|folder| format!("-I{folder}")).collect();
        let objects = parallel::map(units.into_iter().enumerate(), |(number, unit)| {
            let object = text(work.join(format!("{number}.o")));
            self.zig(&sources.root, [&cc[..], &includes, &unit, &words(&["-c", "-o", &object])].concat())
                .map(|()| object)
        })?;
        let mut options = words(&["-s", "-lm", "-o", &output.to_string_lossy()]);
        if target.is_some() {
            options.push(STACK.to_owned());
            options.extend(self.max_memory_mib.map(|mib| format!("-Wl,--max-memory={}", mib << 20)));
        }
        self.zig(&sources.root, [cc, objects, libraries, options].concat())
    }
}

/// The C file that tells the driver each test's name and entry.
fn test_table(sources: &SuiteSources) -> String {
    let declarations: String =
        (0..sources.tests.len()).map(|number| format!("int wg_entry{number}(void);\n")).collect();
    let row = |(number, test): (usize, &TestFile)| format!("    {{\"{}\", wg_entry{number}}},\n", word(&test.name));
    let rows: String = sources.tests.iter().enumerate().map(row).collect();
    format!("#include \"driver.h\"\n{declarations}const struct wg_test wg_tests[] = {{\n{rows}    {{NULL, NULL}}}};\n")
}
