//! Has an engine read a benchmark, and selects among the variants and tests that it finds.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use glob::Pattern;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmgauge_harness::run::{self, Test};
use wasmgauge_harness::words::distinct;
use wasmgauge_harness::{Selection, unknown};

use crate::measure::cell::Limits;
use crate::measure::samplers::lockstep::javascript;
use crate::plan::javascript::PlannedBenchmark;
use crate::precompile::ReadyRelease;
use crate::support::digest;
use crate::support::fault::Fault;

/// A promise may be pending for this share of the time limit. The guest then still has the time to say which one it is.
const PARTS_OF_TIMEOUT: u32 = 10;

/// Writes the files that tell our scripts what to do.
pub struct Jobs<'a> {
    file: &'a Path,
    verifies: bool,
    /// The one that the user ran wasmgauge in. A benchmark's relative paths start there.
    users_folder: PathBuf,
    pub scratch: &'a Path,
    patience: Duration,
}

#[derive(Deserialize)]
pub struct Description {
    pub variants: Vec<Variant>,
    tests: Vec<DescribedTest>,
}

#[derive(Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// The source of its function.
    text: String,
}

#[derive(Deserialize)]
struct DescribedTest {
    name: String,
    family: String,
    size: Option<u64>,
    unit: Option<String>,
}

impl<'a> Jobs<'a> {
    pub fn new(benchmark: &'a PlannedBenchmark, scratch: &'a Path, limits: Limits) -> Result<Self> {
        Ok(Self {
            file: &benchmark.file,
            verifies: benchmark.verify,
            users_folder: std::env::current_dir()?,
            scratch,
            patience: limits.timeout / PARTS_OF_TIMEOUT,
        })
    }

    /// The benchmark's path, for a message.
    pub fn shown_file(&self) -> String {
        self.file.strip_prefix(&self.users_folder).unwrap_or(self.file).display().to_string()
    }

    /// A job with these `keys`, besides those that every job has.
    pub fn write(&self, mut keys: Value) -> Result<PathBuf> {
        keys["file"] = serde_json::to_value(self.file).context("JavaScript takes only paths that are UTF-8")?;
        keys["folder"] =
            serde_json::to_value(&self.users_folder).context("JavaScript takes only paths that are UTF-8")?;
        let text = keys.to_string();
        let path = self.scratch.join(format!("job-{:.12}.json", digest::of_parts([&text])));
        std::fs::write(&path, text)?;
        Ok(path)
    }

    /// The job of a guest that loads `variant`, or only reads the benchmark.
    pub fn of_guest(&self, variant: Option<&str>) -> Result<PathBuf> {
        self.write(json!({ "variant": variant, "verifies": self.verifies, "patience": self.patience.as_secs_f64() }))
    }
}

impl Description {
    /// What the first of `readers` finds that can import the benchmark, or else the fault of the very first.
    pub fn read(readers: &[&ReadyRelease], jobs: &Jobs, limits: Limits) -> Result<Result<Self, Fault>> {
        let (job, mut first_fault) = (jobs.of_guest(None)?, None);
        for reader in readers {
            match Fault::catch(javascript::description(&reader.guest_in_process(&job), limits))? {
                Ok(json) => return Ok(Ok(serde_json::from_slice(&json)?)),
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        first_fault.map(Err).context("there is a reader")
    }

    /// The places of the selected variants, in the user's order, and the selected tests.
    pub fn select(&self, planned: &PlannedBenchmark) -> Result<(Vec<usize>, Vec<Test>)> {
        let names = || self.variants.iter().map(|variant| &variant.name);
        let place = |wanted: &String| {
            let found = names().position(|name| name.eq_ignore_ascii_case(wanted.trim()));
            found.ok_or_else(|| unknown("variant", wanted, names()))
        };
        let variants = match &planned.variants[..] {
            [] => (0..self.variants.len()).collect(),
            wanted => distinct(wanted.iter().map(place).collect::<Result<Vec<_>>>()?),
        };
        // The name of a test that has sizes stands for all of them.
        let with_sizes = |pattern: &Pattern| {
            let is_family =
                |test: &DescribedTest| test.size.is_some() && test.family.eq_ignore_ascii_case(pattern.as_str());
            if self.tests.iter().any(is_family) { Pattern::new(&format!("{pattern}/*")) } else { Ok(pattern.clone()) }
        };
        let tests = planned.tests.iter().map(with_sizes).collect::<Result<_, _>>()?;
        let all: Vec<Test> = self.tests.iter().map(DescribedTest::to_test).collect();
        Ok((variants, Selection { tests, ..Selection::default() }.tests(&all)?))
    }

    /// The benchmark in `file` as the manifest describes it. `digest` is that of all its files.
    pub fn suite(&self, file: &Path, selected: &[Test], digest: &str, verify: bool) -> run::Suite {
        let unselected = self.tests.iter().filter(|test| selected.iter().all(|it| it.name != test.name));
        run::Suite {
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            digest: digest::of_parts([digest, if verify { "" } else { "unverified" }]),
            total_tests: self.tests.len(),
            unselected_tests: unselected.map(|test| test.name.clone()).collect(),
            compares_builds: true,
            is_javascript: true,
            ..run::Suite::default()
        }
    }
}

impl DescribedTest {
    fn to_test(&self) -> Test {
        let Self { name, family, size, unit } = self;
        Test { name: name.clone(), family: family.clone(), size: *size, unit: unit.clone(), ..Test::default() }
    }
}
