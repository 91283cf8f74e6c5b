//! Weighs a cold start against warm speed: which cell is done first with some number of calls.

use super::Analysis;
use super::cell_result::CellResult;
use super::change::Basis;
use crate::measure::Measure;
use crate::quantity::{Amount, Estimate, Ratio};
use crate::run::{Method, TimeSource};

/// What the first call of a test costs in a cell, and each later one.
#[derive(Clone, Copy)]
pub(crate) struct CallCosts<'a> {
    pub cell: &'a CellResult,
    test: usize,
    first: Estimate<Amount>,
    warm: Estimate<Amount>,
}

impl Analysis {
    /// The costs of the test that ends a cold start, in `cell`.
    pub(crate) fn call_costs<'a>(&self, cell: &'a CellResult) -> Option<CallCosts<'a>> {
        let cold_test = self.manifest.plan.cold_test.as_ref()?;
        self.call_costs_of(cell, self.tests.iter().position(|test| test.name == *cold_test)?)
    }

    /// The cold start of `cell` with the warm time of `test`. Both must be plain times.
    pub(crate) fn call_costs_of<'a>(&self, cell: &'a CellResult, test: usize) -> Option<CallCosts<'a>> {
        let manifest = Some(&self.manifest).filter(|it| it.timing.source == TimeSource::Clock)?;
        let cold = cell.of_module.get(&Measure::Cold)?.estimate();
        // Each call of a command is a process, so its first pays for the runtime's start too.
        let is_command = manifest.plan.method == Method::Process;
        let start = cell.of_module.get(&Measure::EmptyStart).filter(|_| is_command).map_or(0.0, |it| it.value.0);
        let first = mapped(cold, |time| time + start);
        Some(CallCosts {
            cell,
            test,
            first,
            warm: cell.tests[test].of_measure(Measure::Time, Measure::Time)?.estimate(),
        })
    }

    /// The costs of every cell that has them, and that a user could take in place of `cell`. The user of a JavaScript
    /// package chooses among its variants, and not among runtimes.
    pub(crate) fn call_costs_beside(&self, cell: &CellResult) -> Vec<CallCosts<'_>> {
        let rivals = self.runtime_cells().filter(|it| it.twin.is_none() && it.has_reference_of(cell));
        rivals.filter_map(|it| self.call_costs(it)).collect()
    }
}

impl CallCosts<'_> {
    /// The time until this many `calls` are done.
    pub fn total(&self, calls: u64) -> Estimate<Amount> {
        let sum = |first: Amount, warm: Amount| Amount(first.0 + (calls - 1) as f64 * warm.0);
        let ends = self.first.interval.zip(self.warm.interval);
        Estimate {
            value: sum(self.first.value, self.warm.value),
            interval: ends.map(|(first, warm)| (sum(first.0, warm.0), sum(first.1, warm.1))),
        }
    }

    /// The number of calls from which it is ahead of `other`, to two digits, if it starts slower and is surely faster warm.
    pub fn ahead_after(&self, other: &Self, basis: Basis) -> Option<u64> {
        let change: Estimate = self.cell.difference_on(other.cell, [(other.test, self.test)], basis)?.estimate();
        let (deficit, gain) = (self.first.value.0 - other.first.value.0, other.warm.value.0 - self.warm.value.0);
        let calls =
            (deficit > 0.0 && gain > 0.0 && change.is_below(Ratio::ONE)).then(|| 1.0 + (deficit / gain).ceil())?;
        let step = 10_f64.powf((calls.log10().floor() - 1.0).max(0.0));
        Some(((calls / step).round() * step) as u64)
    }
}

fn mapped(Estimate { value, interval }: Estimate<Amount>, change: impl Fn(f64) -> f64) -> Estimate<Amount> {
    let apply = |amount: Amount| Amount(change(amount.0));
    Estimate { value: apply(value), interval: interval.map(|(low, high)| (apply(low), apply(high))) }
}
