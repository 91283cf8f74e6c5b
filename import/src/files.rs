//! Finds the files to read, and holds them to the limits before any is read.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::words::list;

use crate::names::NATIVE;

const MAX_FILES: usize = 1000;
/// There is a log for each runtime and test, so they have a limit of their own.
const MAX_LOGS: usize = 20_000;
/// Sightglass's JSON for a hundred programs on two engines has about 10 MiB.
const MAX_FILE_MIB: u64 = 64;
const MAX_TOTAL_MIB: u64 = 512;

const TABLES: [&str; 3] = ["csv", "tsv", "txt"];
const WORKBOOKS: [&str; 4] = ["xlsx", "xls", "ods", "numbers"];
const NOT_RESULTS: [&str; 3] = ["readme", "license", "licence"];
/// What Automake and Autoconf write beside the tests' logs.
const NOT_TESTS: [&str; 2] = ["test-suite", "config"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A sheet, or an export as CSV.
    Table,
    Json,
    Log,
}

pub(crate) struct Input {
    pub path: PathBuf,
    pub kind: Kind,
    /// Whether the user named this very file, which then must not be passed over.
    pub is_named: bool,
}

pub(crate) fn find(paths: &[&Path]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for &path in paths {
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        if metadata.is_dir() {
            inputs.extend(in_folder(path)?);
        } else {
            ensure!(metadata.is_file(), "{} is neither a file nor a folder: save it as a file", path.display());
            ensure!(!is_workbook(path), "{} is a workbook: save it as CSV", path.display());
            inputs.push(Input { path: path.to_owned(), kind: kind(path).unwrap_or(Kind::Table), is_named: true });
        }
        check_counts(&inputs)?;
    }
    // A file that is named twice is no repeat.
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert(input.path.clone()));
    check_sizes(&inputs)?;
    Ok(inputs)
}

fn in_folder(folder: &Path) -> Result<Vec<Input>> {
    let (folders, files): (Vec<_>, Vec<_>) = entries(folder)?.into_iter().partition(|path| path.is_dir());
    let saved_as_text = |path: &Path| TABLES.iter().any(|text| path.with_extension(text).exists());
    if let Some(workbook) = files.iter().find(|path| is_workbook(path) && !saved_as_text(path)) {
        bail!("{} is a workbook: save it as CSV", workbook.display());
    }
    let mut inputs = of_kind(&files, Kind::Table);
    // Beside a sheet for native, logs and exports are what the sheets were made from.
    if inputs.iter().any(|input| stem(&input.path) == NATIVE) {
        return Ok(inputs);
    }
    inputs.extend(of_kind(&files, Kind::Json));

    let mut logs = Vec::new();
    for runtime in folders {
        logs.extend(of_kind(&entries(&runtime)?, Kind::Log));
        check_counts(&logs)?;
    }
    let is_text = |input: &Input| lower(input.path.extension()) == "txt";
    if logs.is_empty() && inputs.iter().all(is_text) {
        logs = of_kind(&files, Kind::Log);
    }
    if !logs.is_empty() {
        // Beside logs, a text file holds notes.
        inputs.retain(|input| !is_text(input));
    }
    inputs.extend(logs);
    ensure!(
        !inputs.is_empty(),
        "{} holds no .csv, .tsv, .txt or .json file of results, and no .log file in it or one folder down",
        folder.display()
    );
    Ok(inputs)
}

/// The files and folders in `folder` that may hold results, sorted.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = || format!("cannot read the folder {}", folder.display());
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder).with_context(unreadable)? {
        let path = entry.with_context(unreadable)?.path();
        let name = stem(&path);
        if !name.starts_with(['.', '~']) && !NOT_RESULTS.contains(&&*name) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

fn of_kind(paths: &[PathBuf], wanted: Kind) -> Vec<Input> {
    let is_summary = |path: &Path| wanted == Kind::Log && NOT_TESTS.contains(&&*stem(path));
    let kept = paths.iter().filter(|path| kind(path) == Some(wanted) && path.is_file() && !is_summary(path));
    kept.map(|path| Input { path: path.clone(), kind: wanted, is_named: false }).collect()
}

fn kind(path: &Path) -> Option<Kind> {
    match &*lower(path.extension()) {
        "json" => Some(Kind::Json),
        "log" => Some(Kind::Log),
        other => TABLES.contains(&other).then_some(Kind::Table),
    }
}

fn is_workbook(path: &Path) -> bool {
    WORKBOOKS.contains(&&*lower(path.extension()))
}

fn check_counts(inputs: &[Input]) -> Result<()> {
    let logs = inputs.iter().filter(|input| input.kind == Kind::Log).count();
    ensure!(logs <= MAX_LOGS, "the input is over the limit of {MAX_LOGS} logs: import it in parts");
    ensure!(
        inputs.len() - logs <= MAX_FILES,
        "the input is over the limit of {MAX_FILES} result files: import it in parts"
    );
    Ok(())
}

fn check_sizes(inputs: &[Input]) -> Result<()> {
    let mut total = 0;
    for Input { path, .. } in inputs {
        let bytes = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.len();
        ensure!(bytes <= MAX_FILE_MIB << 20, "{} is over the limit of {MAX_FILE_MIB} MiB: split it", path.display());
        total += bytes;
    }
    ensure!(total <= MAX_TOTAL_MIB << 20, "the input is over the limit of {MAX_TOTAL_MIB} MiB: import it in parts");
    Ok(())
}

pub(crate) fn text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}

/// A file's name without its ending, in lower case.
pub(crate) fn stem(path: &Path) -> String {
    lower(path.file_stem())
}

/// The name of the folder that holds a file, in lower case.
pub(crate) fn folder_name(file: &Path) -> Result<String> {
    let folder = file.parent().unwrap_or(file);
    // A link keeps its own name; only `.` and `..` have to be looked up.
    match folder.file_name() {
        Some(name) => Ok(lower(Some(name))),
        None => Ok(lower(Path::new(".").join(folder).canonicalize()?.file_name())),
    }
}

/// What the tables call the input.
pub(crate) fn suite_name(paths: &[&Path]) -> Result<String> {
    let mut names = Vec::new();
    for path in paths {
        let path = path.canonicalize()?;
        let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
        names.push(name.unwrap_or_default().to_string_lossy().into_owned());
    }
    Ok(list(names))
}

fn lower(part: Option<&OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().trim().to_lowercase()
}
