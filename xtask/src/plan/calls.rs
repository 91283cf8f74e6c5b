//! Reads `--invoke`, `--setup`, `--alloc` and `--free`. Only a module can tell what type a number has, so here it stays text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::paths;
use super::settings::OwnModule;
use crate::support::scrub;

/// As many as a suite may have.
const MAX_TESTS: usize = 1000;

/// The exports to call.
#[derive(Default)]
pub struct Calls {
    pub setup: Vec<Setup>,
    pub tests: Vec<Call>,
    pub alloc: Option<Call>,
    pub free: Option<Free>,
}

pub struct Setup {
    /// The name by which later arguments know its result.
    pub variable: Option<String>,
    pub call: Call,
}

/// Who releases the copy of a file that each call gets.
pub enum Free {
    Callee,
    Export(Call),
}

#[derive(Clone)]
pub struct Call {
    /// As typed, but with no path of this machine. It names the test.
    pub text: String,
    pub export: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub enum Argument {
    /// A number, or the variable of a set-up.
    Word(String),
    File(PathBuf),
}

impl Calls {
    pub(super) fn new(own: &OwnModule) -> Result<Self> {
        fn read<T>(flag: &str, text: &str, parse: fn(&str) -> Result<T>) -> Result<T> {
            parse(text).with_context(|| format!("{flag} {text}"))
        }
        ensure!(own.invoke.len() <= MAX_TESTS, "--invoke is given more than the limit of {MAX_TESTS} times");
        let calls = Self {
            setup: own.setup.iter().map(|text| read("--setup", text, Setup::parse)).collect::<Result<_>>()?,
            tests: own.invoke.iter().map(|text| read("--invoke", text, Call::parse)).collect::<Result<_>>()?,
            alloc: own.alloc.as_ref().map(|text| read("--alloc", text, Call::parse_without_files)).transpose()?,
            free: own.free.as_ref().map(|text| read("--free", text, Free::parse)).transpose()?,
        };
        for (place, test) in calls.tests.iter().enumerate() {
            let is_new = calls.tests[..place].iter().all(|other| other.text != test.text);
            ensure!(is_new, "two tests would be named {}: give each call once, and files by relative paths", test.text);
        }
        let has_file = calls.tests.iter().any(|call| call.files().next().is_some());
        ensure!(calls.free.is_none() || has_file, "--free releases the copy of an @FILE, and no --invoke has one");
        Ok(calls)
    }

    /// The files of the set-ups and of the tests.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.setup.iter().map(|setup| &setup.call).chain(&self.tests).flat_map(Call::files)
    }
}

impl Setup {
    /// Reads a call, perhaps after `VAR=`.
    fn parse(text: &str) -> Result<Self> {
        let Some((variable, call)) = text.split_once('=').filter(|(before, _)| !before.contains('(')) else {
            return Ok(Self { variable: None, call: Call::parse(text)? });
        };
        let variable = variable.trim();
        let is_name = variable.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && variable.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        ensure!(is_name, "a variable's name has letters, digits and `_`, and does not start with a digit");
        Ok(Self { variable: Some(variable.to_owned()), call: Call::parse(call)? })
    }
}

impl Free {
    fn parse(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("callee") {
            Ok(Self::Callee)
        } else {
            Call::parse_without_files(text).map(Self::Export)
        }
    }
}

impl Call {
    /// The call of an export with no arguments.
    pub fn bare(export: &str) -> Self {
        Self { text: export.to_owned(), export: export.to_owned(), arguments: Vec::new() }
    }

    /// Reads `NAME(ARGS)`, or `NAME` alone.
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let (export, rest) = text.split_once('(').unwrap_or((text, ")"));
        let list = rest.strip_suffix(')').filter(|_| !export.is_empty()).context("write a call as NAME(ARGS)")?;
        let words = list.split(',').map(str::trim).filter(|_| !list.trim().is_empty());
        let arguments = words.map(Argument::parse).collect::<Result<_>>()?;
        Ok(Self { text: scrub::for_run(text), export: export.trim().to_owned(), arguments })
    }

    fn parse_without_files(text: &str) -> Result<Self> {
        Some(Self::parse(text)?).filter(|call| call.files().next().is_none()).context("it cannot take a file")
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        self.arguments.iter().filter_map(|it| if let Argument::File(path) = it { Some(&**path) } else { None })
    }
}

impl Argument {
    fn parse(word: &str) -> Result<Self> {
        match word.strip_prefix('@') {
            Some(name) => paths::readable(word, Path::new(name)).map(Self::File),
            None => Ok(Self::Word(word.to_owned())),
        }
    }
}
