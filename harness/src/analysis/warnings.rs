//! Finds what is suspect in a run's results.

use super::Analysis;
use super::cell_result::CellResult;
use super::core_state::CoreState;
use crate::quantity::Ratio;
use crate::run::{FailureKind, Test};
use crate::warning::Warning;
use crate::words::{distinct, group_by};

/// The control may be off by this fraction without a warning.
const CONTROL_TOLERANCE: f64 = 0.01;
/// A test is said to beat native if its slowdown is under this, and surely under 1.
const BEATS_NATIVE: Ratio = Ratio(0.95);
/// With fewer layouts than this, a cell's allowance for them is a large part of its interval.
const USUAL_LAYOUTS: u32 = 8;
/// A command is mostly loading if this share of its time is outside its `_start`.
const MOSTLY_LOADING: Ratio = Ratio(0.5);

impl Analysis {
    /// Every reason to distrust the figures: those that the run holds, and those that its results show.
    pub fn warnings(&self) -> Vec<Warning> {
        [self.manifest.warnings.clone(), self.warnings_of_results()].concat()
    }

    /// The warnings that the run does not hold, because they follow from the results of the selected cells and tests.
    pub fn warnings_of_results(&self) -> Vec<Warning> {
        let mut warnings = Vec::from_iter((!self.manifest.finished).then_some(Warning::Unfinished));
        for control in self.cells.iter().filter(|cell| cell.is_control()) {
            if let Some(slowdown) = control.slowdown.filter(|slowdown| slowdown.differs(CONTROL_TOLERANCE)) {
                warnings.push(Warning::ControlOff { control: control.release(), slowdown: slowdown.value });
            }
        }
        let shared = distinct(self.runtime_cells().filter(|cell| cell.is_shared()).map(CellResult::release));
        if !shared.is_empty() {
            let beside_quiet = self.runtime_cells().any(|cell| cell.core == Some(CoreState::Quiet));
            warnings.push(Warning::SharedCore { releases: shared, beside_quiet });
        }
        // No warning is needed where the suite explains why the test beats native.
        for (test, slowdowns) in self.tests_that_beat_native().filter(|(test, _)| test.beats_native.is_none()) {
            warnings.push(Warning::BeatsNative { test: test.name.clone(), slowdowns });
        }
        warnings.extend(self.few_layouts());
        warnings.extend(self.of_start_ups());
        warnings.extend(self.heavy_first_calls());
        warnings.extend(self.lost_rounds());
        let unsettled = self.with_native().filter(|cell| cell.twin.is_none() && !self.unsettled(cell).is_empty());
        for (_, cells) in group_by(unsettled, |result| &result.cell.runtime) {
            warnings.push(Warning::NeverSettled {
                releases: distinct(
                    cells.iter().map(|cell| if self.has_baselines() { cell.label() } else { cell.release() }),
                ),
                tests: distinct(cells.iter().flat_map(|cell| self.unsettled(cell)).map(str::to_owned)),
            });
        }
        warnings
    }

    /// Names the cells that compiling left with fewer layouts than a run usually has, unless the user asked for that.
    fn few_layouts(&self) -> Option<Warning> {
        let with_few = |cell: &CellResult| {
            Some((cell.label(), cell.layouts.filter(|&count| count < cell.rounds.min(USUAL_LAYOUTS))?))
        };
        let cells: Vec<_> = self.runtime_cells().filter(|cell| cell.twin.is_none()).filter_map(with_few).collect();
        (self.manifest.plan.layouts?.asked.is_none() && !cells.is_empty()).then_some(Warning::FewLayouts { cells })
    }

    /// Names the cells of a command that have no slowdown, and those whose slowdown is mostly that of loading.
    fn of_start_ups(&self) -> impl Iterator<Item = Warning> {
        let (lost, others): (Vec<_>, Vec<_>) = self.runtime_cells().partition(|cell| cell.is_lost_in_start_up);
        let loading = |cell: &&CellResult| Some((cell.label(), Ratio(1.0 - cell.run_share(&self.manifest)?.0)));
        let lost: Vec<_> = lost.iter().filter_map(loading).collect();
        let mostly: Vec<_> = others.iter().filter_map(loading).filter(|&(_, share)| share > MOSTLY_LOADING).collect();
        let lost = (!lost.is_empty()).then_some(Warning::LostInStartUp { shares: lost });
        lost.into_iter().chain((!mostly.is_empty()).then_some(Warning::MostlyLoading { shares: mostly }))
    }

    /// One warning for each test whose first call is heavy in some build. All cells of a build have the same counts.
    fn heavy_first_calls(&self) -> impl Iterator<Item = Warning> {
        self.tests.iter().enumerate().filter_map(|(index, test)| {
            let of_build = |cell: &CellResult| {
                let (first, warm) = cell.tests[index].heavy_first_call()?;
                Some((cell.variant().to_owned(), first.0.round() as u64, warm.0.round() as u64))
            };
            let builds = distinct(self.runtime_cells().filter_map(of_build));
            (!builds.is_empty()).then(|| Warning::HeavyFirstCall { test: test.name.clone(), builds })
        })
    }

    /// One warning for each cell that lost a round of some tests.
    fn lost_rounds(&self) -> impl Iterator<Item = Warning> {
        self.with_native().filter(|cell| cell.twin.is_none()).filter_map(|cell| {
            let lost: Vec<_> = cell.tests.iter().filter_map(|test| test.lost_round.as_ref()).collect();
            let cause = lost.iter().min_by_key(|it| it.kind == FailureKind::NotTried)?.message.clone();
            Some(Warning::LostRound {
                cell: cell.label(),
                tests: lost.iter().map(|it| it.test.clone()).collect(),
                cause,
            })
        })
    }

    /// The names of the tests whose warm-up reached its limit in `cell`.
    pub(crate) fn unsettled(&self, cell: &CellResult) -> Vec<&str> {
        let tests = self.tests.iter().zip(&cell.tests);
        tests.filter(|(_, result)| result.unsettled && result.counts()).map(|(test, _)| test.name.as_str()).collect()
    }

    /// Each test that clearly beats native somewhere, with the names of those cells and its slowdown in each.
    pub(crate) fn tests_that_beat_native(&self) -> impl Iterator<Item = (&Test, Vec<(String, Ratio)>)> {
        let has_native = !self.lacks_native();
        self.tests.iter().enumerate().filter(move |_| has_native).filter_map(|(index, test)| {
            // Most tests were never faster in any round, and that is quicker to see than their interval.
            let ever_won =
                |cell: &&CellResult| cell.tests[index].values().ratios.iter().any(|it| it.log < Ratio::ONE.ln());
            let slowdowns: Vec<_> = (self.runtime_cells().filter(|cell| cell.twin.is_none()).filter(ever_won))
                .filter_map(|cell| Some((cell, cell.slowdown_on([index])?)))
                .filter(|(_, slowdown)| slowdown.is_below(Ratio::ONE) && slowdown.value < BEATS_NATIVE)
                .map(|(cell, slowdown)| (cell.label(), slowdown.value))
                .collect();
            (!slowdowns.is_empty()).then_some((test, slowdowns))
        })
    }
}
