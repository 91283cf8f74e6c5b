//! Reads logs such as `make check` leaves: a folder for each runtime, and in it a `.log` for each test.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::run::FailureKind;
use wasmgauge_harness::words::group_by;

use crate::files;
use crate::numbers::{Notation, looks_numeric};
use crate::results::{Outcome, Results, Source};
use crate::units::InputUnit;

/// The first words of the line with which Automake's test driver ends a log.
const PASSED: [&str; 2] = ["PASS", "XPASS"];
const FAILED: [&str; 3] = ["FAIL", "XFAIL", "ERROR"];
const SKIPPED: &str = "SKIP";

pub(crate) struct Log {
    path: PathBuf,
    runtime: String,
    /// One for each repeat that did not fail.
    times: Vec<Time>,
    /// The status line of each repeat that did.
    failures: Vec<String>,
    is_skipped: bool,
    last_line: String,
}

struct Time {
    line: usize,
    /// As it is written.
    number: String,
    unit: InputUnit,
}

enum Status {
    Passed,
    Failed,
    Skipped,
}

pub(crate) fn read(path: &Path, text: &str) -> Result<Log> {
    let mut log = Log {
        path: path.to_owned(),
        runtime: files::folder_name(path)?,
        times: Vec::new(),
        failures: Vec::new(),
        is_skipped: false,
        last_line: String::new(),
    };
    // The times since the last status line, which ends a repeat.
    let mut open = Vec::new();
    // How many of the log's times come from processes that have ended well. A test may print `PASS`, and then crash.
    let mut confirmed = 0;
    let lines = text.lines().zip(1..).flat_map(|(line, number)| line.split('\r').map(move |part| (part, number)));
    for (line, number) in lines {
        let line = line.trim_start_matches('\u{feff}').trim();
        match status(line) {
            Some(Status::Passed) => log.times.extend(only_time(std::mem::take(&mut open))?),
            Some(Status::Failed) => {
                open.clear();
                log.failures.push(format!("{line:.200}"));
            }
            Some(Status::Skipped) => {
                open.clear();
                log.is_skipped = true;
            }
            None if line.is_empty() => {}
            None => {
                open.extend(time(line, number));
                log.last_line = format!("{line:.200}");
            }
        }
        match exit_code(line) {
            Some(0) => confirmed = log.times.len(),
            Some(_) => log.times.truncate(confirmed),
            None => {}
        }
    }
    // A repeat that ends without a status, where the others have one, was cut short.
    if log.times.is_empty() && log.failures.is_empty() {
        log.times.extend(only_time(open)?);
    } else if let Some(stray) = open.first() {
        bail!("line {} has a time after the last status line: remove it, or end it with a status line", stray.line);
    }
    Ok(log)
}

fn status(line: &str) -> Option<Status> {
    let word = line.split([' ', ':', '\t']).next()?;
    let code = exit_code(line);
    match code {
        _ if word == SKIPPED => Some(Status::Skipped),
        // Without a code, `ERROR` may start any line of a runtime that goes on all the same.
        _ if FAILED.contains(&word) && (code.is_some() || word != "ERROR") => Some(Status::Failed),
        Some(0) => Some(Status::Passed),
        Some(_) => Some(Status::Failed),
        None => PASSED.contains(&word).then_some(Status::Passed),
    }
}

fn exit_code(line: &str) -> Option<i64> {
    let line = line.to_lowercase();
    let (_, code) = line.split_once("exit status").or_else(|| line.split_once("exit code"))?;
    code.trim_matches([':', ' ', ')', '.']).parse().ok()
}

/// A line that holds only a number, or a number and a unit.
fn time(text: &str, line: usize) -> Option<Time> {
    if looks_numeric(text) {
        return Some(Time { line, number: text.to_owned(), unit: InputUnit::UNSTATED });
    }
    let (number, unit) = text.split_at(text.rfind(|letter: char| letter.is_ascii_digit())? + 1);
    let unit = InputUnit::parse(unit.trim()).filter(|_| looks_numeric(number))?;
    Some(Time { line, number: number.to_owned(), unit })
}

/// Several numbers may be repeats, or the test's own output, and nothing shows which.
fn only_time(mut times: Vec<Time>) -> Result<Option<Time>> {
    if let [first, second, ..] = &times[..] {
        bail!(
            "lines {} and {} could both be the time: keep one or, if they are repeats, put a line `PASS` after each",
            first.line,
            second.line
        );
    }
    Ok(times.pop())
}

pub(crate) fn add(logs: &[Log], results: &mut Results) -> Result<()> {
    let everywhere = Notation::of(logs.iter().flat_map(Log::numbers));
    for (_, logs) in group_by(logs, |log| log.runtime.clone()) {
        let notation = Notation::of(logs.iter().flat_map(|log| log.numbers())).or(everywhere);
        logs.iter().try_for_each(|log| log.add_to(results, notation))?;
    }
    Ok(())
}

impl Log {
    fn numbers(&self) -> impl Iterator<Item = &str> + Clone {
        self.times.iter().map(|time| &*time.number)
    }

    fn add_to(&self, results: &mut Results, notation: Notation) -> Result<()> {
        let source = Source { file: &self.path, cell: &self.runtime, test: &files::stem(&self.path) };
        if self.times.is_empty() && self.failures.is_empty() {
            let message = match &*self.last_line {
                _ if self.is_skipped => return Ok(()),
                "" => "the log has no line with only a time".to_owned(),
                line => format!("the log has no line with only a time; it ends with `{line}`"),
            };
            return results.add(source, Outcome::Failed(FailureKind::Output, message));
        }
        let unit = self.times.first().map_or(InputUnit::UNSTATED, |time| time.unit.clone());
        let mut values = Vec::new();
        for time in &self.times {
            let place = || format!("{}, line {}", self.path.display(), time.line);
            ensure!(time.unit == unit, "{}: the unit is not that of the first repeat; use one unit", place());
            values.push(notation.read(&time.number).with_context(place)?);
        }
        results.add_repeats(source, &values, &unit, &self.failures)
    }
}
