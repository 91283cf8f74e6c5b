//! A comparison of any measures, with a row for each pair of cells and each measure.

use super::Comparison;
use super::pair::Pair;
use super::tables::names;
use crate::analysis::{Basis, MeasureResult, Verdict};
use crate::measure::{Measure, Unit};
use crate::quantity::Estimate;
use crate::table::{Builder, Table, Value};
use crate::words::distinct;

struct Row<'p> {
    pair: &'p Pair<'p>,
    /// Empty for a measure of the whole module, and for the time of all tests.
    test: &'p str,
    measure: Measure,
    before: Option<Value>,
    after: Option<Value>,
    change: Option<Estimate>,
}

impl Comparison<'_> {
    /// The change in each of `measures`. With none, or with the time alone, this is [`Self::cells`] or [`Self::tests`].
    pub fn of_measures(&self, measures: &[Measure], by_test: bool) -> Table {
        let measures = distinct(measures.iter().map(|&it| if it.stands_for_time() { Measure::Time } else { it }));
        if measures.iter().all(|measure| *measure == Measure::Time) {
            return if by_test { self.tests() } else { self.cells() };
        }
        let mut rows = Vec::new();
        for pair in &self.pairs {
            for &measure in &measures {
                rows.extend(if measure == Measure::Time { time_rows(pair, by_test) } else { self.rows(pair, measure) });
            }
        }
        let meaning = "A change of +10% means a tenth more.";
        names(Builder::new(format!("Change by measure (lower is better): {}", self.workload()), &rows), |row| row.pair)
            .both("test", |row| row.test)
            .both("measure", |row| row.measure.to_string())
            .both("before", |row| row.before.clone())
            .both("after", |row| row.after.clone())
            .change(|row| row.change)
            .both("verdict", |row| self.verdict_in_words(row))
            .data("base_variant", |row| &*row.pair.base.cell.variant)
            .meaning(self.gate_sentence().unwrap_or_else(|| meaning.to_owned()))
            .notes(self.notes())
            .finish()
    }

    /// One row for a measure of the whole module, and else one for each test that has the measure on both sides.
    fn rows<'p>(&'p self, pair: &'p Pair<'p>, measure: Measure) -> Vec<Row<'p>> {
        let head_run = &self.runs[self.runs.len() - 1].manifest;
        let between_runs = (self.basis != Some(Basis::OneRun)).then_some(&head_run.parameters);
        let row = |test, [base, head]: [Option<&MeasureResult>; 2], comparisons| Row {
            pair,
            test,
            measure,
            before: base.map(|result| Value::of(measure, result.value)),
            after: head.map(|result| Value::of(measure, result.value)),
            change: head.zip(base).and_then(|(head, base)| head.change_from(base, comparisons, between_runs)),
        };
        let of_tests = self.tests.iter().filter_map(|test| {
            let base = pair.base.tests[test.in_base].of_measure(measure, head_run.timing.measure)?;
            let head = pair.head.tests[test.in_head].of_measure(measure, head_run.timing.measure)?;
            Some(row(test.name, [Some(&base), Some(&head)], self.tests.len() * self.pairs.len()))
        });
        let rows: Vec<Row> = of_tests.collect();
        if rows.is_empty() {
            vec![row("", [pair.base, pair.head].map(|it| it.of_module.get(&measure)), 1)]
        } else {
            rows
        }
    }

    fn verdict_in_words(&self, row: &Row) -> String {
        match (row.change.map(|change| self.verdict(change)), row.measure.unit()) {
            (None, _) if row.measure == Measure::Time => self.verdict_or_status(row.pair),
            (None, _) => Verdict::Unsure.to_string(),
            (Some(Verdict::Faster), Unit::Bytes) => "smaller".to_owned(),
            (Some(Verdict::Slower), Unit::Bytes) => "larger".to_owned(),
            (Some(Verdict::Faster), Unit::Count) => "fewer".to_owned(),
            (Some(Verdict::Slower), Unit::Count) => "more".to_owned(),
            (Some(verdict), _) => verdict.to_string(),
        }
    }
}

/// `before` and `after` are amounts in this table, and a change in time is one of slowdowns, so these rows have neither.
fn time_rows<'p>(pair: &'p Pair<'p>, by_test: bool) -> Vec<Row<'p>> {
    let row = |test, change| Row { pair, test, measure: Measure::Time, before: None, after: None, change };
    match by_test {
        true => pair.tests.iter().map(|&(test, change)| row(test, Some(change))).collect(),
        false => vec![row("", pair.change)],
    }
}
