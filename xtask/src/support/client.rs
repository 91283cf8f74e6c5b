//! Runs package clients through `xshell`, and build tools through `duct`. Runtimes are started by `process`.

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;

use super::cache::Cache;
use super::digest;
use super::output_tail::quote;

/// How many lines of a failed build a message shows.
const SHOWN_LINES: usize = 12;

/// The start of an error of a compiler, a linker, Cargo, CMake, Binaryen or Make.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[ :])error(\[E\d+\])?:|^CMake Error|^\[\S+ error|^\S+:\d+: \*\*\*")
        .expect("the pattern is a constant")
});
/// Cargo says this last, far from the error itself.
static CRATE_THAT_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"error: (?:could not compile|failed to run custom build command for) `([^` ]+)")
        .expect("the pattern is a constant")
});

/// Runs a package client, and returns its standard output. A failure quotes its last lines.
pub fn output(command: xshell::Cmd) -> Result<String> {
    let program = command.to_string().split(' ').next().unwrap_or_default().to_owned();
    let done = command.ignore_status().output().with_context(|| cannot_start(&program))?;
    let words = if done.stderr.is_empty() { &done.stdout } else { &done.stderr };
    ensure!(done.status.success(), "`{program}` failed{}", quote(&String::from_utf8_lossy(words)));
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

/// Runs a step of a build in `dir`, with exactly this `environment`. A failure shows its first error, and where in
/// `cache` all that it printed is.
pub fn build_step(
    words: &[String],
    dir: &Path,
    environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    cache: &Cache,
) -> Result<()> {
    let program = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
    let step = duct::cmd(&words[0], &words[1..]).dir(dir).full_env(environment).stdin_null();
    let done = step.stderr_to_stdout().stdout_capture().unchecked().run().with_context(|| cannot_start(&program))?;
    ensure!(done.status.success(), failure(words, &String::from_utf8_lossy(&done.stdout), cache));
    Ok(())
}

/// The error of a build tool that was run with `words`, and has `printed` this.
pub fn failure(words: &[String], printed: &str, cache: &Cache) -> anyhow::Error {
    let program = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
    let log = format!("{}\n{printed}", words.join(" "));
    let path = cache.client_dir("logs").map(|logs| logs.join(format!("{:.12}.log", digest::of_parts([&log]))));
    // A full disk may be the very cause.
    let whole = path
        .ok()
        .filter(|path| std::fs::write(path, log).is_ok())
        .map(|it| format!("\nThe whole log is {}", it.display()));
    let of_cargo =
        CRATE_THAT_FAILED.captures(printed).map(|found| format!(" on the crate {}", &found[1])).unwrap_or_default();
    anyhow!("`{program}` failed{of_cargo}:\n{}{}", first_error(printed), whole.unwrap_or_default())
}

pub fn cannot_start(program: &str) -> String {
    format!("cannot start `{program}`; install it and put it on the PATH")
}

/// The lines from the first error on, or else the last ones.
fn first_error(printed: &str) -> String {
    let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    let first = lines.iter().position(|line| ERROR.is_match(line)).unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
    lines[first..].iter().take(SHOWN_LINES).map(|line| format!("{line:.400}")).collect::<Vec<_>>().join("\n")
}
