//! A comparison of any measures, with a row for each pair of cells and each measure.

use super::Comparison;
use super::matching::Matching;
use super::pair::Pair;
use super::tables::names;
use crate::analysis::{CallCosts, CellResult, Circumstances, MeasureResult, Verdict};
use crate::measure::{Measure, Unit};
use crate::quantity::{Amount, Estimate};
use crate::run::{Manifest, Method};
use crate::table::{Builder, Table, Value};
use crate::words::{distinct, thousands};

/// How one measure differs between the two cells of a pair.
pub(super) struct MeasureChange<'a> {
    pub measure: Measure,
    /// Empty for a measure of the whole module, and for the time of all tests.
    pub test: &'a str,
    pub before: Option<Amount>,
    pub after: Option<Amount>,
    pub change: Option<Estimate>,
    /// Why a side has no figure.
    pub why_missing: Option<String>,
}

impl<'a> MeasureChange<'a> {
    /// One for a measure of the whole module, and else one for each test that has the measure on either side.
    pub fn all(measure: Measure, base: &CellResult, head: &CellResult, matching: &Matching<'a>) -> Vec<Self> {
        let (old, new) = (&matching.base_run.manifest, &matching.head_run.manifest);
        let obstacle = obstacle(measure, old, new);
        let of = |test, results: [Option<&MeasureResult>; 2], comparisons| {
            let circumstances = Circumstances { is_one_run: matching.is_one_run, look: matching.look(), comparisons };
            let why_missing = match results {
                [None, _] => Some(base.why_missing(measure, old)),
                [_, None] => Some(head.why_missing(measure, new)),
                _ => obstacle.map(str::to_owned),
            };
            let both = results[0].zip(results[1]).filter(|_| obstacle.is_none());
            let change = both.and_then(|(before, after)| head.change_of(base, [before, after], circumstances));
            let [before, after] = [0, 1].map(|side| Some(results[side]?.value_beside(results[1 - side])));
            Self { measure, test, before, after, change, why_missing }
        };
        let of_tests = matching.tests.iter().filter_map(|test| {
            let sides = [&base.tests[test.in_base], &head.tests[test.in_head]];
            let [before, after] = sides.map(|result| result.of_measure(measure, new.timing.measure));
            let is_compared = (before.is_some() && after.is_some()) || sides.iter().all(|result| result.counts());
            let comparisons = matching.tests.len() * matching.cells.len();
            (is_compared && (before.is_some() || after.is_some()))
                .then(|| of(test.name, [before.as_ref(), after.as_ref()], comparisons))
        });
        let changes: Vec<Self> = of_tests.collect();
        if changes.is_empty() { vec![of("", [base, head].map(|it| it.of_module.get(&measure)), 1)] } else { changes }
    }

    /// A change in time is one of slowdowns, so it has no amounts.
    fn of_times(pair: &Pair<'a>, by_test: bool) -> Vec<Self> {
        let of =
            |test, change| Self { measure: Measure::Time, test, before: None, after: None, change, why_missing: None };
        match by_test {
            true => pair.tests.iter().map(|&(test, change)| of(test, Some(change))).collect(),
            false => vec![of("", pair.change)],
        }
    }
}

/// Why two runs' figures for `measure` do not compare, if they do not.
fn obstacle(measure: Measure, old: &Manifest, new: &Manifest) -> Option<&'static str> {
    // A command's only test is named after its file, which may be called anything.
    let has_other_test = old.plan.method != Method::Process && old.plan.cold_test != new.plan.cold_test;
    if measure.unit() == Unit::Nanoseconds && old.host.cpu != new.host.cpu {
        Some("the runs are from different CPUs")
    } else {
        (measure.is_of_cold_start() && has_other_test).then_some("the runs' cold starts end with different tests")
    }
}

impl<'a> Comparison<'a> {
    /// The change in each of `measures`, or with none in those that the gate has limits on. With the time alone, this is
    /// [`Self::cells`] or [`Self::tests`].
    pub fn of_measures(&self, measures: &[Measure], by_test: bool) -> Table {
        let gated = self.options.other_limits.iter().map(|&(measure, _)| measure);
        let asked =
            if measures.is_empty() { [Measure::Time].into_iter().chain(gated).collect() } else { measures.to_vec() };
        let measures = distinct(asked.into_iter().map(|it| if it.stands_for_time() { Measure::Time } else { it }));
        if measures == [Measure::Time] {
            return if by_test { self.tests() } else { self.cells() };
        }
        let mut rows = Vec::new();
        for pair in &self.pairs {
            for &measure in &measures {
                let changes = match measure {
                    Measure::Time => MeasureChange::of_times(pair, by_test),
                    _ => self.changes_in(measure, pair),
                };
                rows.extend(changes.into_iter().map(|change| (pair, change)));
            }
        }
        let meaning = "A change of +10% means a tenth more.";
        let missing = rows.iter().filter_map(|(pair, it)| {
            Some(format!("There is no {} for {}: {}.", it.measure, pair.head.release(), it.why_missing.as_ref()?))
        });
        let missing = distinct(missing);
        names(Builder::new(format!("Change by measure (lower is better): {}", self.workload()), &rows), |(pair, _)| {
            pair
        })
        .both("test", |(_, it)| it.test)
        .both("measure", |(_, it)| it.measure.to_string())
        .both("before", |(_, it)| Some(Value::of(it.measure, it.before?)))
        .both("after", |(_, it)| Some(Value::of(it.measure, it.after?)))
        .change(|(_, it)| it.change)
        .both("verdict", |(pair, it)| self.verdict_in_words(pair, it))
        .data("base_variant", |(pair, _)| &*pair.base.cell.variant)
        .data("reason", |(_, it)| it.why_missing.clone())
        .meaning(self.gate_sentence().unwrap_or_else(|| meaning.to_owned()))
        .notes(missing)
        .notes(if measures.contains(&Measure::Cold) { self.break_evens() } else { Vec::new() })
        .notes(self.notes())
        .finish()
    }

    pub(super) fn changes_in(&self, measure: Measure, pair: &Pair) -> Vec<MeasureChange<'a>> {
        MeasureChange::all(measure, pair.base, pair.head, &self.matching)
    }

    /// For a page: the changes in the gated measures, and in the costs that both sides have.
    pub(crate) fn other_measures(&self) -> Option<Table> {
        let is_known =
            |measure: &Measure| self.pairs.iter().any(|pair| self.changes_in(*measure, pair)[0].change.is_some());
        let costs = [Measure::Cold, Measure::Compile, Measure::Memory, Measure::Size, Measure::SizeBrotli];
        let gated = self.options.other_limits.iter().map(|&(measure, _)| measure);
        let measures: Vec<Measure> = gated.chain(costs.into_iter().filter(is_known)).collect();
        let mut table = (!measures.is_empty()).then(|| self.of_measures(&measures, false))?;
        table.notes.clear();
        Some(table)
    }

    /// For each pair whose slower starter is faster warm, after how many calls that one is ahead.
    pub(crate) fn break_evens(&self) -> Vec<String> {
        let of_pair = |pair: &Pair| {
            self.changes_in(Measure::Cold, pair)[0].change?;
            let (base, head) =
                (self.matching.base_run.call_costs(pair.base)?, self.matching.head_run.call_costs(pair.head)?);
            let sides = [(head, base, "head"), (base, head, "base")];
            let ahead = |(late, early, side): (CallCosts, _, &'static str)| {
                Some((late.cell.label(), side, late.ahead_after(&early, self.basis?)?))
            };
            let (cell, side, calls) = sides.into_iter().find_map(ahead)?;
            Some(format!("The {side}, {cell}, starts slower, and is ahead after about {} calls.", thousands(calls)))
        };
        self.pairs.iter().filter_map(of_pair).collect()
    }

    fn verdict_in_words(&self, pair: &Pair, row: &MeasureChange) -> String {
        match row.change {
            Some(change) => self.verdict(change).in_words(row.measure),
            None if row.measure == Measure::Time => self.verdict_or_status(pair),
            None if row.why_missing.is_some() => "missing".to_owned(),
            None => Verdict::Unsure.to_string(),
        }
    }
}
