//! Starts Zig for one suite and one target.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Build, Builder};
use crate::support::{client, digest, parallel};

/// How `zig build` spells the options for the target and the CPU. These are the study's.
const FOR_BUILD: [&str; 2] = ["-Dtarget", "-Dcpu"];
pub const FOR_CC: [&str; 2] = ["--target", "-mcpu"];
/// Zig knows only fast, small and none, and would take these for `-O2` or for `-Os`.
const LEVELS_BEYOND_ZIG: [&str; 3] = ["-O1", "-O3", "-Oz"];

/// The scalar instructions that runtimes use too, and vectors of 128 bits. It has no AES, SHA or wider vectors.
const PORTABLE_CPU: &str = if cfg!(target_arch = "x86_64") { "x86_64_v2+bmi+bmi2+lzcnt+movbe" } else { "generic" };

/// The options that select a build's target, in one of those spellings.
pub(super) fn target_options(build: Build, [system, cpu]: [&str; 2]) -> Vec<String> {
    let Some(variant) = build.target else {
        return vec![format!("{cpu}={}", if build.changes.portable.is_some() { PORTABLE_CPU } else { "native" })];
    };
    [format!("{system}=wasm32-wasi")].into_iter().chain(variant.cpu.iter().map(|it| format!("{cpu}={it}"))).collect()
}

/// Zig's first arguments as a compiler of C or of C++.
pub(super) fn compiler(is_cxx: bool, build: Build) -> Vec<String> {
    // Zig would add its sanitizer to a suite that asks for `-O0`.
    let start = [if is_cxx { "c++" } else { "cc" }, "-O2", "-g0", "-fno-sanitize=undefined"].map(String::from);
    let mut words = [&start[..], &target_options(build, FOR_CC)].concat();
    if is_cxx && build.target.is_some() {
        // This makes the headers declare what `streams.cpp` of the driver defines.
        words.extend(["-U_LIBCPP_HAS_FILESYSTEM", "-D_LIBCPP_HAS_FILESYSTEM=1"].map(String::from));
    }
    words
}

pub struct Zig<'a> {
    build: Build<'a>,
    local_cache: PathBuf,
}

impl<'a> Zig<'a> {
    /// Zig keys its cache by the command, whose relative paths are the same for two suites with files of one name.
    /// So each folder, in each state of its sources, has a cache of its own, and only files outside it are left to Zig.
    pub(super) fn new(build: Build<'a>) -> Result<Self> {
        let state = digest::of_parts([&*build.sources.root.to_string_lossy(), &build.sources.digest]);
        Ok(Self { build, local_cache: build.builder.cache.client_dir(&format!("zig-suites/{state:.20}"))? })
    }

    /// Runs the suite's `build.zig`, and installs into `prefix`.
    pub fn build(&self, options: &[String], prefix: &Path) -> Result<()> {
        let Build { builder, sources, changes, .. } = self.build;
        let start = ["build", &format!("-j{}", parallel::processors()), "--prefix", &prefix.to_string_lossy()];
        let words = [&start.map(String::from)[..], options, &target_options(self.build, FOR_BUILD)].concat();
        run(builder, &sources.build_root(builder.cache, changes.portable.as_ref())?, &self.local_cache, words)
    }

    /// Has Zig build its C library for the target now, which it would otherwise do at the first link.
    pub fn build_c_library(&self) -> Result<()> {
        let scratch = self.build.builder.cache.scratch()?;
        std::fs::write(scratch.path().join("empty.c"), "int main(void) { return 0; }\n")?;
        let words = [compiler(false, self.build), ["empty.c", "-o", "empty"].map(String::from).into()].concat();
        run(self.build.builder, scratch.path(), scratch.path(), words)
    }

    /// Compiles or links, in the suite's root.
    pub fn cc(&self, is_cxx: bool, words: &[String]) -> Result<()> {
        let level =
            words.iter().rfind(|word| word.starts_with("-O")).filter(|it| LEVELS_BEYOND_ZIG.contains(&it.as_str()));
        let exact = level.map(|level| vec!["-Xclang".to_owned(), level.clone()]).unwrap_or_default();
        let words = [&compiler(is_cxx, self.build), words, &exact].concat();
        run(self.build.builder, &self.build.sources.root, &self.local_cache, words)
    }
}

/// Compiles C that belongs to no suite, for this machine and in `dir`.
pub fn compile_here(builder: &Builder, dir: &Path, words: &[&str]) -> Result<()> {
    run(builder, dir, builder.cache.scratch()?.path(), ["cc"].iter().chain(words).map(|&word| word.into()).collect())
}

/// The whole environment of a build: none of the user's variables, and those that Zig needs if it is started.
pub fn clean_environment(builder: &Builder, local_cache: &Path) -> Result<BTreeMap<&'static str, OsString>> {
    // For Zig's own C libraries, which all builds share.
    let global_cache = builder.cache.client_dir("zig")?;
    Ok(BTreeMap::from([
        ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
        ("HOME", global_cache.clone().into()),
        ("ZIG_GLOBAL_CACHE_DIR", global_cache.into()),
        ("ZIG_LOCAL_CACHE_DIR", local_cache.into()),
        // Unoptimized, Zig's build runner compiles in seconds instead of minutes. What it builds is the same.
        ("ZIG_DEBUG_CMD", "1".into()),
    ]))
}

pub(super) fn run(builder: &Builder, dir: &Path, local_cache: &Path, arguments: Vec<String>) -> Result<()> {
    let words = [vec![builder.zig()?.path.to_string_lossy().into_owned()], arguments].concat();
    client::build_step(&words, dir, clean_environment(builder, local_cache)?, builder.cache)
}
