//! What a run's layouts show: how much luck a cell with too few of them may have had, and which tests have two speeds.

use super::cell_result::CellResult;
use super::core_state::CoreState;
use super::test_result::TestResult;
use crate::measure::Measure;
use crate::quantity::Ratio;
use crate::run::{Cell, Manifest};
use crate::stats::{RoundLog, median, variance_between_rounds};

/// This many layouts show how much they differ.
const ENOUGH_LAYOUTS: u32 = 4;
/// A test has two speeds if at least two rounds lie on each side of a gap of this ratio, and neither side is as wide.
const LEAST_GAP: Ratio = Ratio(1.1);

/// The variances that the luck of placement adds to the logarithm of a time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LayoutLuck {
    of_test: f64,
    /// Tests share code, so this much is left in the mean of any number of them.
    of_mean: f64,
}

impl LayoutLuck {
    /// The standard deviation that it adds to the mean of this many `tests`.
    pub fn deviation(self, tests: usize) -> f64 {
        self.of_mean.max(self.of_test / tests.max(1) as f64).sqrt()
    }

    /// That of one layout: as the `cells` with enough of them show it, or else as the run's parameters state it.
    ///
    /// Only code that is compiled ahead of time can show it. A JIT aligns its functions to cache lines, and so gains
    /// and loses less.
    fn of_one_layout(cells: &[CellResult], manifest: &Manifest) -> Self {
        let can_show = |it: &&CellResult| {
            it.layouts >= Some(ENOUGH_LAYOUTS) && !it.is_reference && it.of_module.contains_key(&Measure::CodeSize)
        };
        let shown: Vec<Self> = cells.iter().filter(can_show).filter_map(Self::shown_by).collect();
        let mean = |of: fn(&Self) -> f64| shown.iter().map(of).sum::<f64>() / shown.len() as f64;
        let stated = manifest.parameters.layout;
        match shown.is_empty() {
            true => Self { of_test: stated.deviation_of_test.powi(2), of_mean: stated.deviation_of_mean.powi(2) },
            false => Self { of_test: mean(|it| it.of_test), of_mean: mean(|it| it.of_mean) },
        }
    }

    /// How much the tests of `cell` that have every round differ between those.
    fn shown_by(cell: &CellResult) -> Option<Self> {
        let rounds = cell.tests.iter().map(|it| it.all.ratios.len()).max().filter(|&it| it as u32 >= ENOUGH_LAYOUTS)?;
        let tests: Vec<_> = cell.tests.iter().map(|it| &it.all.ratios).filter(|it| it.len() == rounds).collect();
        let mean_in = |round: usize| RoundLog {
            log: (tests.iter().map(|it| it[round].log.0).sum::<f64>() / tests.len() as f64).into(),
            ..tests[0][round]
        };
        Some(Self {
            of_test: tests.iter().map(|it| variance_between_rounds(it)).sum::<f64>() / tests.len() as f64,
            of_mean: variance_between_rounds(&Vec::from_iter((0..rounds).map(mean_in))),
        })
    }

    /// The part that `rounds` do not show, if they take turns at only so many `layouts`.
    ///
    /// The mean of L layouts has 1/L of the variance. The spread of R rounds shows (L − 1) / (R − 1) of that.
    fn hidden(self, layouts: u32, rounds: u32) -> Self {
        let share = f64::from(rounds.saturating_sub(layouts)) / f64::from(layouts * (rounds - 1).max(1));
        Self { of_test: share * self.of_test, of_mean: share * self.of_mean }
    }
}

impl CellResult {
    /// Gives the `cells` of a run with layouts the allowances that depend on its other cells.
    pub(super) fn allow_for_layouts(cells: &mut [Self], manifest: &Manifest) {
        let of_one = LayoutLuck::of_one_layout(cells, manifest);
        let hidden = |cell: &Self| match cell.layouts {
            Some(layouts) if cell.cell.is_runtime() => of_one.hidden(layouts, cell.rounds),
            _ => LayoutLuck::default(),
        };
        let of_reference = cells.iter().find(|cell| cell.is_reference).map(hidden).unwrap_or_default();
        // The control runs native's layouts, so it alone shows what else differs between rounds.
        let of_machine = cells.iter().find(|cell| cell.is_control()).and_then(|it| it.variance_of_machine);
        for cell in cells {
            (cell.layout_luck, cell.layout_luck_of_reference) = (hidden(cell), of_reference);
            cell.variance_of_machine = of_machine;
        }
    }

    /// The standard deviation that their too few layouts add to the change from `base`, over this many `tests`. There is
    /// none if both ran the very same machine code at the same addresses.
    pub(crate) fn layout_allowance(&self, base: &Self, tests: usize) -> f64 {
        let has_same_layouts =
            self.has_code_of(base) && (self.layouts, self.layout_seed) == (base.layouts, base.layout_seed);
        if has_same_layouts { 0.0 } else { self.layout_luck.deviation(tests).hypot(base.layout_luck.deviation(tests)) }
    }

    /// Whether one release compiled one module in the same way for both.
    pub(super) fn has_code_of(&self, other: &Self) -> bool {
        let [own, its] = [self, other].map(|it| {
            let Cell { module_digest, origin, commands, extras, .. } = &it.cell;
            (it.measured_as(), module_digest, &origin.digest, commands, extras)
        });
        own == its
    }

    /// The slower speed over the faster, if the test at this index has one in some layouts and the other in the rest.
    pub(crate) fn two_speeds(&self, test: usize) -> Option<Ratio> {
        let result: &TestResult = &self.tests[test];
        if self.layouts < Some(ENOUGH_LAYOUTS) || result.core != Some(CoreState::Quiet) {
            return None;
        }
        let mut logs: Vec<f64> = result.values().times_in_yardsticks.iter().map(|it| it.log.0).collect();
        logs.sort_unstable_by(f64::total_cmp);
        let width = |side: &[f64]| side[side.len() - 1] - side[0];
        let mut splits = (2..logs.len().saturating_sub(1)).map(|middle| logs.split_at(middle));
        let (fast, slow) = splits
            .find(|(fast, slow)| slow[0] - fast[fast.len() - 1] > LEAST_GAP.ln().0.max(width(fast)).max(width(slow)))?;
        Some(Ratio((median(slow.iter().copied())? - median(fast.iter().copied())?).exp()))
    }
}
