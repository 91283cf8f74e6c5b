//! Compiles a suite's files and our driver, and links them into one module or program.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::project::BuiltLibrary;
use super::sources::is_cxx;
use super::zig::{self, Zig};
use super::{Build, DRIVER, project, relink, reuse, tables};
use crate::catalog::runtime::Words;
use crate::module;
use crate::support::{assets, parallel};

const DRIVER_FILES: [&str; 5] = ["main.c", "input.c", "output.c", "files.c", "calibration.c"];
/// What C++ needs there besides Zig's library.
const CXX_FOR_WASI: [&str; 2] = ["throw.c", "streams.cpp"];
/// The usual native stack, so that a test which runs natively has room as WebAssembly too.
const STACK: &str = "-Wl,-z,stack-size=8388608";

/// One run of the compiler.
struct Unit {
    flags: Words,
    file: PathBuf,
}

fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

/// The linker's options that depend on the target.
pub(super) fn options(build: Build) -> Words {
    let cap = build.builder.max_memory_mib.map(|mib| format!("-Wl,--max-memory={}", mib << 20));
    if build.target.is_some() { [STACK.to_owned()].into_iter().chain(cap).collect() } else { Vec::new() }
}

/// Writes the whole suite to `output`. Returns the files that the compiler read.
pub(super) fn suite(build: Build, output: &Path) -> Result<Vec<PathBuf>> {
    let Build { builder, sources, .. } = build;
    let (zig, scratch) = (Zig::new(build)?, builder.cache.scratch()?);
    let (keys, work, driver) = (&sources.suite.keys, scratch.path(), assets::on_disk(builder.cache, DRIVER)?);

    let BuiltLibrary { folder: library_folder, outside_files } = library(build, &zig, work)?;
    let mut archives = Vec::new();
    let mut includes: Vec<PathBuf> = vec![driver.clone(), ".".into()];
    includes.extend(keys.include.iter().map(PathBuf::from));
    if let Some(library) = &keys.library {
        includes.extend(library.include.iter().map(|path| library_folder.join(path)));
        archives.extend(library.link.iter().map(|path| text(library_folder.join(path))));
    }
    includes.extend((0..keys.dependencies.len()).flat_map(|place| includes_of_dependency(build, place)));

    let of_driver = |file: &str| Unit { flags: Vec::new(), file: driver.join(file) };
    // The driver goes first, so that the linker has its `read` and `write` before a test asks the C library for them.
    let mut units: Vec<Unit> = DRIVER_FILES.map(of_driver).into();
    units.extend(units_of_suite(build, &driver));
    units.push(Unit { flags: Vec::new(), file: tables::write(sources, work)? });
    // A library's language is unknown, and the linker takes only what is used.
    let has_cxx = sources.project.as_ref().is_some_and(|(tree, _)| tree.files().any(is_cxx))
        || units.iter().any(|unit| is_cxx(&text(&unit.file)))
        || sources.dependencies.iter().flat_map(|it| &it.files).any(|file| is_cxx(file));
    if has_cxx && build.target.is_some() {
        units.extend(CXX_FOR_WASI.map(of_driver));
    }
    units.iter_mut().for_each(|unit| drop(unit.flags.splice(..0, search_path(&includes))));
    units.extend(units_of_dependencies(build));

    // `assert` stores its file's name. Without these, a module would depend on where it was built.
    let roots = sources.dependencies.iter().map(|it| &*it.root);
    let folders = [work, &driver, &sources.home, &library_folder].into_iter().chain(roots);
    let unnamed: Words = folders.map(|folder| format!("-fmacro-prefix-map={}=.", text(folder))).collect();
    let (objects, read) = compile(&zig, build, &units, &unnamed, work)?;
    let (files, flags) =
        ([objects, archives].concat(), [keys.link_flags.clone(), options(build), vec!["-lm".to_owned()]]);
    // A program keeps its names and lines for `explain`, and a module has them in a copy beside it.
    let (flags, linked) =
        (flags.concat(), if build.target.is_some() { module::named_copy(output) } else { output.to_owned() });
    zig.cc(has_cxx, &[&files[..], &flags, &["-o".to_owned(), text(&linked)]].concat())?;
    match build.target {
        Some(_) => std::fs::write(output, module::without_custom_sections(&std::fs::read(linked)?, &[])?.finish())?,
        None => relink::keep_parts(output, zig::compiler(has_cxx, build), &files, flags)?,
    }
    Ok([read, outside_files].concat())
}

/// Builds the suite's library.
fn library(build: Build, zig: &Zig, work: &Path) -> Result<BuiltLibrary> {
    let in_work = BuiltLibrary { folder: work.to_owned(), outside_files: Vec::new() };
    let Some(library) = &build.sources.suite.keys.library else { return Ok(in_work) };
    if let Some((tree, digest)) = &build.sources.project {
        return project::build(build, library, tree, digest);
    }
    // The first `zig build` compiles Zig's build runner on one core, and the others wait for that. So a variant does this first.
    if build.target.is_some() {
        zig.build_c_library()?;
    }
    zig.build(build.changes.zig_build.as_ref().unwrap_or(&library.zig_build), work)?;
    ensure!(library.link.iter().all(|path| work.join(path).is_file()), "`zig build` did not install all of `link`");
    Ok(in_work)
}

fn search_path(folders: &[PathBuf]) -> Words {
    folders.iter().map(|folder| format!("-I{}", text(folder))).collect()
}

fn includes_of_dependency(build: Build, place: usize) -> Vec<PathBuf> {
    let (keys, root) = (&build.sources.suite.keys.dependencies[place], &build.sources.dependencies[place].root);
    keys.include.iter().map(|folder| root.join(folder)).collect()
}

/// The suite's flags for `file`, then `more`, and last those of the variant.
fn flags_for(build: Build, file: &str, more: &[String]) -> Words {
    let keys = &build.sources.suite.keys;
    [&keys.flags, if is_cxx(file) { &keys.cxx_flags } else { &keys.c_flags }, more, &build.changes.flags].concat()
}

/// Each test, shared file and hook.
fn units_of_suite(build: Build, driver: &Path) -> Vec<Unit> {
    let (sources, keys) = (build.sources, &build.sources.suite.keys);
    let include = |header: PathBuf| vec!["-include".to_owned(), text(header)];
    let ours = include(driver.join("wasmgauge.h"));
    let prelude = keys.prelude.as_ref().map(|header| include(sources.home.join(header))).unwrap_or_default();
    let mut units = Vec::new();
    for (number, test) in sources.tests.iter().enumerate() {
        let names = vec![format!("-DWG_TEST={number}"), format!("-DWG_SOURCE=\"{}\"", test.file)];
        let flags = [ours.clone(), flags_for(build, &test.file, &prelude), names].concat();
        units.push(Unit { flags, file: driver.join(if is_cxx(&test.file) { "entry.cpp" } else { "entry.c" }) });
    }
    let shared = sources.shared.iter().map(|file| Path::new(".").join(file));
    for file in shared.chain(keys.hooks.iter().map(|file| sources.home.join(file))) {
        units.push(Unit { flags: [ours.clone(), flags_for(build, &text(&file), &[])].concat(), file });
    }
    units
}

/// They do not get our header, and so are compiled as their makers meant.
fn units_of_dependencies(build: Build) -> Vec<Unit> {
    let mut units = Vec::new();
    for (place, (keys, its)) in
        build.sources.suite.keys.dependencies.iter().zip(&build.sources.dependencies).enumerate()
    {
        let own = [search_path(&includes_of_dependency(build, place)), keys.flags.clone()].concat();
        units.extend(
            its.files.iter().map(|file| Unit { flags: flags_for(build, file, &own), file: its.root.join(file) }),
        );
    }
    units
}

/// Returns an object for each unit, and the files that were read. The largest go first, so that all end about together.
fn compile(zig: &Zig, build: Build, units: &[Unit], common: &[String], work: &Path) -> Result<(Words, Vec<PathBuf>)> {
    let root = &build.sources.root;
    let named = |number: usize, extension: &str| text(work.join(format!("{number}.{extension}")));
    let mut largest_first: Vec<(usize, &Unit)> = units.iter().enumerate().collect();
    largest_first
        .sort_by_cached_key(|(_, unit)| std::cmp::Reverse(root.join(&unit.file).metadata().map_or(0, |it| it.len())));
    let read = parallel::map(largest_first, |(number, Unit { flags, file })| {
        let ending =
            [&text(file), "-gline-tables-only", "-c", "-o", &named(number, "o"), "-MD", "-MF", &named(number, "d")]
                .map(String::from);
        zig.cc(is_cxx(&text(file)), &[common, flags, &ending].concat())?;
        // Plain assembly includes nothing, and gets no such file.
        let rule = std::fs::read_to_string(named(number, "d")).unwrap_or_default();
        Ok(reuse::prerequisites(&rule).map(|file| root.join(file)).collect::<Vec<_>>())
    })?;
    Ok(((0..units.len()).map(|number| named(number, "o")).collect(), read.concat()))
}
