//! Reduces a run to results by cell and test. Every table is made from those results.
//!
//! A *slowdown* is a cell's time over that of the *reference*: native, or else the fastest cell. In a JavaScript
//! benchmark, each release has its first variant as its reference, or *baseline*. A sample is *quiet* if
//! it had its physical core to itself (see `crate::probe`). Its *yardstick* is the time of a fixed loop, and dividing by
//! it cancels the CPU's frequency.
//!
//! The steps, each with its file:
//!
//! 1. `timed_samples` gathers each test's timed samples, and gives each sample its yardstick.
//! 2. `round_values` reduces them to one value for each cell, test and round. It does so twice: from all samples, and
//!    from the quiet ones. The outcome is a [`TestResult`].
//! 3. `cell_result` chooses between those two, and averages over the tests. The outcome is a [`CellResult`].
//! 4. `change`, `releases` and `best_build` set cells against each other.
//!
//! `layouts` allows for the placement of code, `measures` and `measure_change` give the figures that are no slowdowns, `break_even`
//! weighs a cold start against warm speed, `crossover` finds the size from which a variant wins, and `warnings` finds what is suspect.
//!
//! A test is named by its *index* in [`Analysis::tests`] throughout.

mod best_build;
mod break_even;
mod cell_result;
mod change;
mod core_state;
mod crossover;
mod layouts;
mod measure_change;
mod measures;
mod reason;
mod releases;
mod round_values;
mod test_result;
mod timed_samples;
mod warnings;

use std::collections::{HashMap, HashSet};

use anyhow::Result;

pub(crate) use best_build::{Best, Choice};
pub(crate) use break_even::CallCosts;
pub use cell_result::CellResult;
pub(crate) use change::{Basis, DEFAULT_MARGIN, Verdict};
pub(crate) use core_state::CoreState;
pub(crate) use crossover::{Crossover, Wins};
pub(crate) use measure_change::Circumstances;
pub(crate) use measures::MeasureResult;
pub(crate) use reason::Reason;
pub(crate) use releases::{RankedRelease, Ranks, ReleaseResults};
pub(crate) use test_result::TestResult;

use crate::quantity::{Estimate, Ratio};
use crate::run::{Cell, Manifest, Role, Run, Status, Test};
use crate::selection::Selection;
use crate::words::group_by;
use round_values::MeasuredCells;

/// The results of the selected cells on the selected tests.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub(crate) manifest: Manifest,
    pub(crate) selection: Selection,
    /// The selected tests.
    pub(crate) tests: Vec<Test>,
    pub(crate) native: Option<CellResult>,
    cells: Vec<CellResult>,
    /// The cells that outliers are set against, if they are more than the selected ones.
    field: Option<Vec<CellResult>>,
}

/// A runtime's slowdown as the product of two factors.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    /// What WebAssembly lacks: the slowdown of the portable native build.
    pub lacks: Estimate,
    /// What the runtime loses: its time over that of the portable native build.
    pub loses: Estimate,
}

impl Analysis {
    /// Analyses what `selection` keeps of `run`. The native programs are always kept.
    pub fn new(run: &Run, selection: &Selection) -> Result<Self> {
        // Without native, the reference is first chosen by all samples. The quiet ones may show another cell to be faster.
        let first = Self::with_reference(run, selection, None)?;
        match first.faster_than_reference() {
            Some(faster) => Self::with_reference(run, selection, Some(faster)),
            None => Ok(first),
        }
    }

    /// In a run without a native build, the fastest cell that beats the reference and has as many tests.
    fn faster_than_reference(&self) -> Option<&Cell> {
        let reference = self.fastest_as_reference()?;
        let rivals = self.cells.iter().filter(|it| it.counted() >= reference.counted());
        let (slowdown, fastest) =
            rivals.filter_map(|it| Some((it.slowdown?.value, &it.cell))).min_by_key(|&(slowdown, _)| slowdown)?;
        (slowdown < Ratio::ONE).then_some(fastest)
    }

    /// In a run without a native build, times are divided by `reference`, or else by the fastest selected cell.
    fn with_reference(run: &Run, selection: &Selection, reference: Option<&Cell>) -> Result<Self> {
        let manifest = &run.manifest;
        let tests = selection.tests(&manifest.tests)?;
        let selected = selection.cells(&manifest.runtime_cells().collect::<Vec<_>>())?;
        let selected: HashSet<&str> = selected.iter().map(|cell| &*cell.id).collect();
        let kept: Vec<&Cell> =
            manifest.cells.iter().filter(|cell| !cell.is_runtime() || selected.contains(&*cell.id)).collect();

        let measured = MeasuredCells::new(run, &tests, if reference.is_some() { reference.as_slice() } else { &kept });
        let module_samples: HashMap<_, _> = group_by(&run.module_samples, |it| &*it.sample.cell).into_iter().collect();
        let result = |&cell: &&Cell| {
            let own = measured.of(cell);
            let samples = module_samples.get(&*own.cell.id).map_or(&[][..], |samples| samples);
            CellResult::new(cell, own, measured.reference_of(cell), samples, &tests, manifest)
        };
        let (mut native, mut cells): (Vec<_>, Vec<_>) =
            kept.iter().map(result).partition(|it| it.cell.role == Role::Native);
        if manifest.plan.layouts.is_some() {
            CellResult::allow_for_layouts(&mut cells, manifest);
        }
        cells.iter_mut().chain(&mut native).for_each(|cell| cell.slowdown = cell.slowdown_on(0..tests.len()));
        CellResult::drop_slowdowns_of_start_ups(&mut cells, manifest);
        Ok(Self {
            manifest: manifest.clone(),
            selection: selection.clone(),
            tests,
            native: native.pop(),
            cells,
            field: None,
        })
    }

    /// Sets outliers against every runtime of `run`, also those that the selection leaves out.
    pub fn with_whole_field(self, run: &Run) -> Result<Self> {
        let field = Self::new(run, &Selection { runtimes: Vec::new(), ..self.selection.clone() })?.cells;
        Ok(Self { field: Some(field), ..self })
    }

    /// The cells that outliers are set against.
    pub(crate) fn field(&self) -> impl Iterator<Item = &CellResult> {
        self.field.as_ref().unwrap_or(&self.cells).iter().filter(|result| result.cell.is_runtime())
    }

    /// The selected cells, the control and the portable build, in the manifest's order. Native is not among them.
    pub fn cells(&self) -> &[CellResult] {
        &self.cells
    }

    /// The slowdown of each test that counts, in each of [`Self::cells`].
    pub fn test_slowdowns(&self) -> impl Iterator<Item = (&Cell, &Test, Estimate)> {
        self.cells.iter().flat_map(|result| {
            let of_test = move |(index, test)| Some((&result.cell, test, result.slowdown_on([index])?));
            self.tests.iter().enumerate().filter_map(of_test)
        })
    }

    /// Whether any runtime's cell has a test that counts.
    pub fn measured_any(&self) -> bool {
        self.runtime_cells().any(CellResult::is_measured)
    }

    /// Whether any cell is failed, suspect or partial, or has failed a cold start.
    pub fn any_failed(&self) -> bool {
        let has_failed = |cell: &CellResult| matches!(cell.status, Status::Failed | Status::Suspect | Status::Partial);
        self.cells.iter().any(|cell| has_failed(cell) || cell.has_failed_cold)
    }

    /// The cells that run WebAssembly.
    pub(crate) fn runtime_cells(&self) -> impl Iterator<Item = &CellResult> {
        self.cells.iter().filter(|result| result.cell.is_runtime())
    }

    /// Native, if there is one, and then the other cells.
    pub(crate) fn with_native(&self) -> impl Iterator<Item = &CellResult> {
        self.native.iter().chain(&self.cells)
    }

    /// In a run without a native build, the fastest cell, which the others are then divided by.
    pub(crate) fn fastest_as_reference(&self) -> Option<&CellResult> {
        self.cells.iter().find(|result| result.is_reference && !self.has_baselines())
    }

    /// Whether each release is divided by a baseline of its own, so that the slowdowns of two releases do not compare.
    pub(crate) fn has_baselines(&self) -> bool {
        self.manifest.suite.is_javascript
    }

    /// Whether slowdowns are against anything but native.
    pub(crate) fn lacks_native(&self) -> bool {
        self.has_baselines() || self.fastest_as_reference().is_some()
    }

    pub(crate) fn portable(&self) -> Option<&CellResult> {
        self.cells.iter().find(|result| result.cell.role == Role::Portable)
    }

    /// The two factors of a runtime's slowdown on some tests, if the portable build has a result for each of them.
    pub(crate) fn split(&self, result: &CellResult, tests: impl IntoIterator<Item = usize>) -> Option<Split> {
        let portable = self.portable().filter(|_| result.cell.is_runtime())?;
        let counted: Vec<usize> = tests.into_iter().filter(|&test| result.tests[test].counts()).collect();
        if !counted.iter().all(|&test| portable.tests[test].counts()) {
            return None;
        }
        let loses = result.difference_on(portable, counted.iter().map(|&test| (test, test)), Basis::OneRun)?;
        Some(Split { lacks: portable.slowdown_on(counted)?, loses: loses.estimate() })
    }

    /// Whether the probe was read, so that times can be given in units of its yardstick.
    pub(crate) fn has_readings(&self) -> bool {
        self.cells.iter().any(|cell| cell.core.is_some())
    }
}
