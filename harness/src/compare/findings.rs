//! What a gate found, one row for each pair of cells and each limit. A page shows these in place of the gate's long sentence.

use super::Comparison;
use super::gate::{Gate, PairOutcome};
use super::judged::against;
use crate::analysis::CellResult;
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};
use crate::table::{Builder, Table, Value};

/// What one limit found for one pair.
pub(crate) struct Finding<'a> {
    pub base: &'a CellResult,
    pub head: &'a CellResult,
    /// `None` if it does not hold up the gate, though nothing was judged.
    pub state: Option<Gate>,
    /// What was judged, such as `time` or `time in sort`.
    pub subject: String,
    /// The change and its limit, if the finding rests on a figure.
    pub figure: Option<(Estimate, Ratio)>,
    /// What was found, as words that follow the head's name.
    pub words: String,
}

impl Comparison<'_> {
    /// Those that trip the gate come first, then the undecided ones, and of each kind those furthest past their limit.
    pub(crate) fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        for pair in &self.pairs {
            for outcome in self.outcomes(pair) {
                let (subject, judged) = subject_of(outcome);
                let figure = judged.and_then(|(measure, change)| Some((change, self.limit_on(measure)?)));
                let (base, head) = (pair.base, pair.head);
                findings.push(Finding {
                    base,
                    head,
                    state: outcome.state(),
                    subject,
                    figure,
                    words: outcome.to_string(),
                });
            }
        }
        let urgency = |state| [Gate::Passed, Gate::Undecided, Gate::Tripped].iter().position(|it| state == Some(*it));
        findings.sort_by_key(|it| {
            std::cmp::Reverse((urgency(it.state), it.figure.map(|(change, limit)| change.value / limit)))
        });
        findings
    }

    fn limit_on(&self, measure: Measure) -> Option<Ratio> {
        let of_other = self.options.other_limits.iter().find(|(its, _)| *its == measure).map(|&(_, limit)| limit);
        of_other.or(self.options.fail_over).map(|limit| Ratio(1.0 + limit))
    }

    pub(crate) fn table_of_findings(&self) -> Table {
        let findings = self.findings();
        Builder::new("What the gate found".to_owned(), &findings)
            .cell(|it| it.head)
            .shown("measure", |it| &*it.subject)
            .shown("gate", |it| it.state.map_or("not judged".to_owned(), |state| state.to_string()))
            .change(|it| Some(it.figure?.0))
            .shown("limit", |it| Some(Value::change(it.figure?.1)))
            .shown("against", |it| against(it.base, it.head))
            .shown("reason", |it| it.figure.is_none().then(|| format!("It {}.", it.words)))
            .finish()
    }
}

/// What an outcome is about, and the change that it rests on.
pub(super) fn subject_of(outcome: PairOutcome) -> (String, Option<(Measure, Estimate)>) {
    let in_test = |what: &str, test: &str| if test.is_empty() { what.to_owned() } else { format!("{what} in {test}") };
    match outcome {
        PairOutcome::Below(change) | PairOutcome::Slower(change) | PairOutcome::Straddles(change) => {
            (Measure::Time.to_string(), Some((Measure::Time, change)))
        }
        PairOutcome::SlowerTest(test, change) | PairOutcome::TestStraddles(test, change) => {
            (in_test("time", test), Some((Measure::Time, change)))
        }
        PairOutcome::HeavierFirstCall(test, value) => {
            (in_test("the first call's instructions", test), Some((Measure::Time, Estimate { value, interval: None })))
        }
        PairOutcome::OfMeasure(it, _) => {
            (in_test(&it.measure.to_string(), it.test), it.change.map(|change| (it.measure, change)))
        }
        PairOutcome::Lost(_) => ("results".to_owned(), None),
        _ => (Measure::Time.to_string(), None),
    }
}
