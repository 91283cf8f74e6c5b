//! Builds a suite's library with its own commands, such as CMake's or Make's, which are given a toolchain for the target.
//! They run in a copy of its source, so that the key covers all that they see, and the user's folder stays clean.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Build, reuse, zig};
use crate::catalog::suite::Library;
use crate::support::template::Values;
use crate::support::tree::Tree;
use crate::support::{assets, client, digest, parallel};

const TOOLCHAIN: &str = "native/toolchain";
/// Each tool's placeholder, and the variable that names it too.
const VARIABLES: [(&str, &str); 5] =
    [("cc", "CC"), ("cxx", "CXX"), ("ar", "AR"), ("ranlib", "RANLIB"), ("toolchain", "CMAKE_TOOLCHAIN_FILE")];

/// A library that has been built.
pub(super) struct BuiltLibrary {
    /// The folder in which its commands ran.
    pub folder: PathBuf,
    /// The files outside its source that the compiler read, such as a header that is included by its absolute path.
    pub outside_files: Vec<PathBuf>,
}

/// `digest` is that of `source`.
pub(super) fn build(build: Build, library: &Library, source: &Tree, digest: &str) -> Result<BuiltLibrary> {
    let make = |out: &Path| {
        source.copy_to(out)?;
        ensure!(
            source.digest_in(out)? == digest,
            "{} was edited meanwhile: run the command again",
            source.root.display()
        );
        // The copy is gone by the time that the user reads of an error in it.
        let in_source =
            |error| anyhow!(format!("{error:#}").replace(&*out.to_string_lossy(), &source.root.to_string_lossy()));
        let (started, outside_files) = (SystemTime::now(), run_commands(build, library, out).map_err(in_source)?);
        let is_edited = |file: &&PathBuf| {
            file.metadata().and_then(|it| it.modified()).is_ok_and(|time| (started..SystemTime::now()).contains(&time))
        };
        if let Some(file) = outside_files.iter().find(is_edited) {
            bail!("{} was edited meanwhile: run the command again", file.display());
        }
        Ok((reuse::digest_of_files(&outside_files), outside_files))
    };
    // Only a build can tell which outside files it reads. If those have changed since, their new state extends the key.
    let mut key = build.key(&[digest.to_owned(), format!("{:?}", library.commands), assets::digest(TOOLCHAIN)?])?;
    let entry = loop {
        let entry =
            build.builder.cache.slot("builds", &format!("{}-library", build.label()), &[&key]).get_or_fill(make)?;
        let (then, outside_files) = &entry.facts;
        let now = reuse::digest_of_files(outside_files);
        if now == *then {
            break entry;
        }
        key = digest::of_parts([key, now]);
    };
    for path in library.link.iter().chain(&library.include) {
        ensure!(
            entry.dir.join(path).exists(),
            "the library's commands made no {path}: see what is in {}",
            entry.dir.display()
        );
    }
    Ok(BuiltLibrary { folder: entry.dir, outside_files: entry.facts.1 })
}

/// Returns the files outside the cache that the compiler read.
fn run_commands(build: Build, library: &Library, out: &Path) -> Result<Vec<PathBuf>> {
    let scratch = build.builder.cache.scratch()?;
    let values = write_tools(build, scratch.path(), out)?.path("out", out);
    let jobs = parallel::processors().to_string();
    let mut environment = zig::clean_environment(build.builder, scratch.path())?;
    environment.extend(std::env::var_os("PATH").map(|path| ("PATH", path)));
    environment.extend(VARIABLES.map(|(name, variable)| (variable, values.fill(&format!("{{{name}}}")).into())));
    environment.insert("CMAKE_BUILD_TYPE", "Release".into());
    environment.extend([("MAKEFLAGS", format!("-j{jobs}").into()), ("CMAKE_BUILD_PARALLEL_LEVEL", jobs.into())]);
    // Clang adds each header to this file, and `native/toolchain/compile` each file that its arguments name.
    let read = scratch.path().join("read");
    environment.extend([("CC_PRINT_HEADERS", "1".into()), ("CC_PRINT_HEADERS_FILE", read.clone().into())]);
    std::fs::write(&read, "")?;
    for mut words in library.commands.iter().map(|words| values.fill_words(words)) {
        if words[0].contains('/') {
            words[0] = out.join(&words[0]).to_string_lossy().into_owned();
        }
        client::build_step(&words, out, environment.clone(), build.builder.cache)?;
    }
    let read = std::fs::read(&read)?;
    let named: BTreeSet<&Path> =
        read.split(|&byte| byte == b'\n').map(|line| Path::new(OsStr::from_bytes(line))).collect();
    let is_outside =
        |file: &&Path| file.is_absolute() && !file.starts_with(build.builder.cache.root()) && file.is_file();
    Ok(named.into_iter().filter(is_outside).map(Path::to_owned).collect())
}

/// Build systems want each tool to be one program, so each is a script in `dir` that starts Zig.
fn write_tools(build: Build, dir: &Path, out: &Path) -> Result<Values> {
    let fixed = assets::on_disk(build.builder.cache, TOOLCHAIN)?;
    let zig = build.builder.zig()?.path.to_string_lossy().into_owned();
    let through = ["/bin/sh".to_owned(), fixed.join("compile").to_string_lossy().into_owned(), zig.clone()];
    let compiler = |is_cxx| [&through[..], &zig::compiler(is_cxx, build)].concat();
    let flags = [
        &[format!("-ffile-prefix-map={}=.", out.display()), "-gline-tables-only".to_owned()],
        &build.changes.flags[..],
    ]
    .concat();
    let tools = [
        ("cc", compiler(false), &flags[..]),
        ("cxx", compiler(true), &flags),
        ("ar", vec![zig.clone(), "ar".into()], &[]),
        ("ranlib", vec![zig.clone(), "ranlib".into()], &[]),
    ];
    let quoted =
        |words: &[String]| shlex::try_join(words.iter().map(String::as_str)).context("a flag holds a zero byte");
    let mut values = Values::default();
    for (name, before, after) in tools {
        let path = dir.join(name);
        write_program(&path, &format!("#!/bin/sh\nexec {} \"$@\" {}\n", quoted(&before)?, quoted(after)?))?;
        values = values.path(name, &path);
    }
    let system = if build.target.is_some() { "wasm.cmake" } else { "common.cmake" };
    for file in ["common.cmake", "wasm.cmake"] {
        std::fs::copy(fixed.join(file), dir.join(file))?;
    }
    Ok(values.path("toolchain", &dir.join(system)))
}

fn write_program(path: &Path, text: &str) -> std::io::Result<()> {
    std::fs::write(path, text)?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))
}
