//! The gate's sentence, which may be the only line that anybody reads.

use super::Comparison;
use super::gate::{Gate, PairOutcome};
use super::judged::against;
use super::pair::Pair;
use crate::analysis::Basis;
use crate::quantity::Ratio;
use crate::words::{distinct, list};

impl Comparison<'_> {
    /// The gate's state, its causes, and all that it did not judge.
    pub fn gate_sentence(&self) -> Option<String> {
        let (gate, limit) = (self.gate()?, Ratio(1.0 + self.options.fail_over?).as_change());
        let pairs_in = |state: Option<Gate>| {
            let outcomes = self.pairs.iter().filter_map(|pair| Some((pair, self.outcome(pair)?)));
            outcomes.filter(move |(_, outcome)| outcome.state() == state)
        };
        let causes = Vec::from_iter(pairs_in(Some(gate)).map(clause)).join("; ");
        let outcome = match gate {
            Gate::Passed => {
                let worst = pairs_in(Some(gate)).max_by_key(|(pair, _)| pair.change.map(|it| it.value))?;
                format!("passed: {}{}", if self.pairs.len() > 1 { "even " } else { "" }, clause(worst))
            }
            Gate::Tripped => format!("tripped: {causes}"),
            Gate::Undecided => {
                let close = pairs_in(Some(gate))
                    .filter(|(_, it)| matches!(it, PairOutcome::Straddles(_) | PairOutcome::TestStraddles(..)));
                let flags = distinct(close.map(|(pair, _)| self.flag_to_raise(pair)));
                let advice = (!flags.is_empty()).then(|| format!(", so raise {}", list(flags)));
                format!("is undecided: {causes}{}", advice.unwrap_or_default())
            }
        };
        let unjudged = [self.omissions(), pairs_in(None).map(clause).collect()].concat();
        let rest = if unjudged.is_empty() { String::new() } else { format!(" (not judged: {})", unjudged.join("; ")) };
        let unchecked = distinct(self.pairs.iter().flat_map(|pair| &pair.answers.unchecked));
        let caveat = match unchecked.is_empty() {
            true => String::new(),
            false => format!(", but the work of {} is unchecked, for want of a result to compare", list(unchecked)),
        };
        Some(format!("The gate at {limit} {outcome}{rest}{caveat}."))
    }

    /// The flag that would narrow the interval of `pair`.
    fn flag_to_raise(&self, pair: &Pair) -> &'static str {
        if self.options.fail_over.is_some_and(|limit| pair.needs_layouts(limit)) {
            "--layouts"
        } else if self.runs[0].manifest.plan.looks.is_empty() {
            "--rounds"
        } else {
            "--budget"
        }
    }

    /// What the gate's sentence would tell, where there is no gate.
    pub(crate) fn losses_and_omissions(&self) -> Vec<String> {
        let loss = |pair: &Pair| Some(format!("{} {}.", pair.head.label(), pair.loss.as_ref()?));
        let omissions = self.omissions().into_iter().map(|what| format!("Not compared: {what}."));
        self.pairs.iter().filter_map(loss).chain(omissions).collect()
    }

    /// The cells and tests of the base that no change covers, though the head has not lost them.
    fn omissions(&self) -> Vec<String> {
        let head = if self.basis == Some(Basis::OneRun) { "the head" } else { "the new run" };
        let measured = self.pairs.iter().filter(|pair| pair.tests_in_both > 0);
        let without_base = distinct(measured.flat_map(|pair| &pair.without_base));
        let mut omissions = Vec::new();
        if !self.unselected_cells.is_empty() {
            omissions.push(format!("{}, which {head} did not select", list(&self.unselected_cells)));
        }
        if !self.unselected_tests.is_empty() {
            omissions.push(format!("{}, which {head} did not select", list(&self.unselected_tests)));
        }
        if !without_base.is_empty() {
            omissions.push(format!("{}, where there is no result to compare against", list(without_base)));
        }
        omissions
    }
}

/// Names the head and says what was found. A change in time is followed by the base, and by the change in instructions.
fn clause((pair, outcome): (&Pair, PairOutcome)) -> String {
    let instructions = match outcome {
        PairOutcome::Below(_) | PairOutcome::Slower(_) | PairOutcome::Straddles(_) => pair.instructions,
        PairOutcome::SlowerTest(test, _) | PairOutcome::TestStraddles(test, _) => {
            pair.instructions_by_test.get(test).copied()
        }
        _ => return format!("{} {outcome}", pair.head.label()),
    };
    let base = against(pair.base, pair.head).map(|base| format!(" against {base}")).unwrap_or_default();
    let work = match instructions.filter(|_| pair.base.cell.module_digest != pair.head.cell.module_digest) {
        None => String::new(),
        Some(change) if change == Ratio::ONE => ", with the same instructions".to_owned(),
        Some(change) => format!(", with {} instructions", change.as_change()),
    };
    format!("{} {outcome}{base}{work}", pair.head.label())
}
