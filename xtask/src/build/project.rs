//! Builds a suite's library with its own commands, such as CMake's or Make's, which are given a toolchain for the target.
//! They run in a copy of its source, so that the key covers all that they see, and the user's folder stays clean.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::{Build, zig};
use crate::catalog::suite::Library;
use crate::support::template::Values;
use crate::support::tree::Tree;
use crate::support::{assets, client, parallel};

const TOOLCHAIN: &str = "native/toolchain";
/// Each tool's placeholder, and the variable that names it too.
const VARIABLES: [(&str, &str); 5] =
    [("cc", "CC"), ("cxx", "CXX"), ("ar", "AR"), ("ranlib", "RANLIB"), ("toolchain", "CMAKE_TOOLCHAIN_FILE")];

/// Returns the folder in which the commands ran. `digest` is that of `source`.
pub(super) fn build(build: Build, library: &Library, source: &Tree, digest: &str) -> Result<PathBuf> {
    let key = build.key(&[digest.to_owned(), format!("{:?}", library.commands), assets::digest(TOOLCHAIN)?]);
    let slot = build.builder.cache.slot("builds", &format!("{}-library", build.label()), &[&key]);
    let entry = slot.get_or_fill(|out| {
        source.copy_to(out)?;
        ensure!(
            source.digest_in(out)? == digest,
            "{} was edited meanwhile: run the command again",
            source.root.display()
        );
        // The copy is gone by the time that the user reads of an error in it.
        let in_source =
            |error| anyhow!(format!("{error:#}").replace(&*out.to_string_lossy(), &source.root.to_string_lossy()));
        run_commands(build, library, out).map_err(in_source)
    })?;
    for path in library.link.iter().chain(&library.include) {
        ensure!(
            entry.dir.join(path).exists(),
            "the library's commands made no {path}: see what is in {}",
            entry.dir.display()
        );
    }
    Ok(entry.dir)
}

fn run_commands(build: Build, library: &Library, out: &Path) -> Result<()> {
    let scratch = build.builder.cache.scratch()?;
    let values = write_tools(build, scratch.path(), out)?.path("out", out);
    let jobs = parallel::processors().to_string();
    let mut environment = zig::clean_environment(build.builder, scratch.path())?;
    environment.extend(std::env::var_os("PATH").map(|path| ("PATH", path)));
    environment.extend(VARIABLES.map(|(name, variable)| (variable, values.fill(&format!("{{{name}}}")).into())));
    environment.insert("CMAKE_BUILD_TYPE", "Release".into());
    environment.extend([("MAKEFLAGS", format!("-j{jobs}").into()), ("CMAKE_BUILD_PARALLEL_LEVEL", jobs.into())]);
    for mut words in library.commands.iter().map(|words| values.fill_words(words)) {
        if words[0].contains('/') {
            words[0] = out.join(&words[0]).to_string_lossy().into_owned();
        }
        client::build_step(&words, out, environment.clone(), build.builder.cache)?;
    }
    Ok(())
}

/// Build systems want each tool to be one program, so each is a script in `dir` that starts Zig.
fn write_tools(build: Build, dir: &Path, out: &Path) -> Result<Values> {
    let fixed = assets::on_disk(build.builder.cache, TOOLCHAIN)?;
    let zig = build.builder.zig.path.to_string_lossy().into_owned();
    let through = ["/bin/sh".to_owned(), fixed.join("compile").to_string_lossy().into_owned(), zig.clone()];
    let compiler = |is_cxx| [&through[..], &zig::compiler(is_cxx, build)].concat();
    let flags = [&[format!("-ffile-prefix-map={}=.", out.display())], &build.changes.flags[..]].concat();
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
