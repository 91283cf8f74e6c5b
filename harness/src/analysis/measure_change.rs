//! A cell's figure for a measure other than its slowdown: why it may be missing, and how it differs from another cell's.

use super::cell_result::CellResult;
use super::core_state::CoreState;
use super::measures::MeasureResult;
use crate::measure::{Measure, Unit};
use crate::quantity::Estimate;
use crate::run::Manifest;
use crate::stats::{Averaging, LogMean};

/// What a change's interval depends on, besides the two figures.
#[derive(Clone, Copy)]
pub(crate) struct Circumstances {
    pub is_one_run: bool,
    /// The number of the look that a gate is taking, if it decides when to stop.
    pub look: Option<usize>,
    /// How many changes are judged together.
    pub comparisons: usize,
}

impl CellResult {
    /// The result of its whole module, or else the mean over its tests. `timing` is its run's measure of time.
    pub(crate) fn overall(&self, measure: Measure, timing: Measure) -> Option<MeasureResult> {
        let of_tests = || Vec::from_iter(self.tests.iter().filter_map(|test| test.of_measure(measure, timing)));
        self.of_module.get(&measure).cloned().or_else(|| MeasureResult::mean_of(&of_tests()))
    }

    /// Its figure for `measure` over that of `base`, a cell of the same analysis, with an interval so wide that this many
    /// `comparisons` all hold in 95% of runs.
    pub fn change_in(&self, measure: Measure, base: &Self, comparisons: usize) -> Option<Estimate> {
        if measure.stands_for_time() {
            return self.change_among(base, comparisons);
        }
        let [before, after] = [base, self].map(|cell| cell.overall(measure, Measure::Time));
        self.change_of(base, [&before?, &after?], Circumstances { is_one_run: true, look: None, comparisons })
    }

    /// The change from a result of `base` to one of this cell.
    pub(crate) fn change_of(
        &self,
        base: &Self,
        results: [&MeasureResult; 2],
        given: Circumstances,
    ) -> Option<Estimate> {
        let [before, after] = results;
        let value = Some(after.value / before.value).filter(|ratio| ratio.0.is_normal())?;
        if after.range.is_some() {
            return Some(Estimate { value, interval: Some((value, value)) });
        }
        // Quiet samples are only compared with quiet ones.
        let is_mixed = before.core != after.core;
        let [old, new] = results.map(|it| &it.rounds_of_all.as_ref().filter(|_| is_mixed).unwrap_or(&it.rounds)[..]);
        let took_turns = given.is_one_run && self.group.is_some() && self.group == base.group;
        let has_same_rounds = old.iter().map(|it| it.round).eq(new.iter().map(|it| it.round));
        let difference = match took_turns && has_same_rounds {
            true => Averaging::default().paired([old], [new]),
            false => LogMean::of([old]).zip(LogMean::of([new])).map(|(old, new)| LogMean::unpaired(old, new)),
        };
        let Some(difference) = difference else { return Some(Estimate { value, interval: None }) };

        // Without the probe, nothing shows that there was no neighbour.
        let state = after.core.filter(|_| !is_mixed).unwrap_or(CoreState::Shared);
        let allowance = match after.measure.unit() {
            Unit::Nanoseconds if !given.is_one_run => state.time_allowance(&self.parameters),
            // A neighbour does about the same to two builds or modes of one runtime that took turns beside it.
            _ if after.core.is_none() || (took_turns && self.cell.runtime == base.cell.runtime) => 0.0,
            _ => state.slowdown_allowance(&self.parameters, None),
        };
        let of_layouts = if self.has_code_of(base) { 0.0 } else { self.luck_in(after).hypot(base.luck_in(before)) };
        let change = difference.widened(allowance).widened(of_layouts).estimate_at_look(given.look, given.comparisons);
        Some(if is_mixed { change } else { change.around(value) })
    }

    /// The standard deviation that the luck of placement adds to one of its results. A cold start has one layout, which
    /// matters to the share that is its first call. In a JIT, that call is mostly compiling.
    fn luck_in(&self, result: &MeasureResult) -> f64 {
        let includes_call = matches!(result.measure, Measure::Cold | Measure::Start | Measure::FirstCall);
        let is_placed = includes_call && self.layouts.is_some() && self.of_module.contains_key(&Measure::CodeSize);
        let share = self.of_module.get(&Measure::FirstCall).filter(|_| is_placed).map(|call| call.value / result.value);
        self.parameters.layout.deviation_of_test * share.map_or(0.0, |share| share.0.min(1.0))
    }

    /// Why it has no figure for `measure`, in words that follow a colon.
    pub(crate) fn why_missing(&self, measure: Measure, manifest: &Manifest) -> String {
        let was_asked_for = match measure {
            Measure::SizeGzip | Measure::SizeBrotli => false,
            _ => !measure.is_of_cold_start() || manifest.plan.cold_test.is_some(),
        };
        match measure {
            _ if !self.cell.is_runtime() => "a native program has none".to_owned(),
            _ if !self.is_measured() => format!("the cell is {}", self.status),
            Measure::Size | Measure::SizeGzip | Measure::SizeBrotli
                if manifest.suite.is_javascript && !self.of_module.contains_key(&Measure::Size) =>
            {
                "a variant has a size only if its own function holds its `import()`, and that can be bundled".to_owned()
            }
            _ if !was_asked_for => format!("it is taken only with `bench --measure {measure}`"),
            _ if self.lost_measures.contains(&measure) => {
                "it is lost in the noise of the runtime's own start".to_owned()
            }
            _ if measure.is_of_cold_start() && self.has_failed_cold => "its cold start failed".to_owned(),
            Measure::Start | Measure::CodeSize => "the runtime has no precompiled file".to_owned(),
            Measure::Compile | Measure::Instantiate | Measure::FirstCall => {
                "the runtime does not tell that part apart".to_owned()
            }
            _ => "this run has no sample of it".to_owned(),
        }
    }
}
