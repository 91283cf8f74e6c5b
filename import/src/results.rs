//! What every reader comes to: the times of each cell and test, in one unit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::Warning;
use wasmgauge_harness::run::{FailureKind, Timing};

use crate::units::InputUnit;

const MAX_CELLS: usize = 1000;
/// The test of a file that is imported alone. With its file's name, `before.json` would not compare with `after.json`.
pub(crate) const ONLY_TEST: &str = "command";

/// What a file says of one test in one cell.
#[derive(Clone)]
pub(crate) enum Outcome {
    /// One value for each independent repeat, in the order of measuring.
    Values(Vec<f64>),
    Failed(FailureKind, String),
}

struct Entry {
    file: PathBuf,
    /// Its values are times above zero, in the base unit.
    outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Results {
    /// By cell, then by test.
    entries: BTreeMap<String, BTreeMap<String, Entry>>,
    /// The unit that all others must convert to, and the file that set it.
    first_unit: Option<(InputUnit, PathBuf)>,
    /// Each cell and test that lost repeats, in words.
    failed_runs: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// Whose values these are, and where they come from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub file: &'a Path,
    pub cell: &'a str,
    pub test: &'a str,
}

impl Results {
    /// Adds `values` as the file has them, in `unit`.
    pub fn add_values(&mut self, source: Source, values: &[f64], unit: &InputUnit) -> Result<()> {
        self.check_unit(unit, source.file)?;
        if values.contains(&0.0) {
            let message = format!("the file gives a {} of zero", if unit.is_rate { "rate" } else { "time" });
            return self.add(source, Outcome::Failed(FailureKind::Clock, message));
        }
        let times: Vec<f64> = values.iter().map(|&value| unit.to_base(value)).collect();
        ensure!(
            times.iter().all(|time| (1e-12..1e18).contains(time)),
            "{}: a time of {} is outside the limits of 1e-12 to 1e18",
            source.file.display(),
            source.test
        );
        self.add(source, Outcome::Values(times))
    }

    /// Adds the `values` of the repeats that succeeded. `failures` has the words for each of the others.
    pub fn add_repeats(&mut self, source: Source, values: &[f64], unit: &InputUnit, failures: &[String]) -> Result<()> {
        if let Some(failure) = failures.first() {
            if values.is_empty() {
                return self.add(source, Outcome::Failed(FailureKind::Crash, failure.clone()));
            }
            let (failed, all) = (failures.len(), failures.len() + values.len());
            self.failed_runs.push(format!("{failed} of {all} of {} in {}", source.cell, source.test));
        }
        self.add_values(source, values, unit)
    }

    pub fn add(&mut self, Source { file, cell, test }: Source, outcome: Outcome) -> Result<()> {
        ensure!(!cell.contains(char::is_control), "{:?} has a control character in the name {cell:?}", file.display());
        ensure!(!cell.is_empty() && !test.is_empty(), "{} has a result without a name", file.display());
        let tests = self.entries.entry(cell.to_owned()).or_default();
        // They may be copies, repeats, or the times before and after a change, and nothing shows which.
        if let Some(earlier) = tests.insert(test.to_owned(), Entry { file: file.to_owned(), outcome }) {
            bail!(
                "{} and {} both hold {test} for {cell}: keep one, or import each as a run of its own and compare those",
                earlier.file.display(),
                file.display()
            );
        }
        ensure!(
            self.entries.len() <= MAX_CELLS,
            "the input is over the limit of {MAX_CELLS} cells: import it in parts"
        );
        Ok(())
    }

    fn check_unit(&mut self, unit: &InputUnit, file: &Path) -> Result<()> {
        let (first, first_file) = self.first_unit.get_or_insert_with(|| (unit.clone(), file.to_owned()));
        ensure!(
            first.base == unit.base,
            "{} has {first} and {} has {unit}, which do not convert: state the unit of each, as in the header \
             `test,time (ms)`, or import them apart",
            first_file.display(),
            file.display()
        );
        Ok(())
    }

    /// The measure and the unit of all values.
    pub fn timing(&self) -> Timing {
        self.first_unit.as_ref().map_or(&InputUnit::UNSTATED, |(unit, _)| unit).timing()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Each outcome, with its cell and test.
    pub fn outcomes(&self) -> impl Iterator<Item = (&str, &str, &Outcome)> {
        let of_cells = self.entries.iter();
        of_cells.flat_map(|(cell, tests)| tests.iter().map(move |(test, entry)| (&**cell, &**test, &entry.outcome)))
    }

    pub fn all_warnings(&self) -> Vec<Warning> {
        let failed = (!self.failed_runs.is_empty()).then(|| Warning::FailedRepeats { cases: self.failed_runs.clone() });
        self.warnings.iter().cloned().chain(failed).collect()
    }
}
