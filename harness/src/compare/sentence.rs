//! The gate's sentence, which may be the only line that anybody reads.

use super::Comparison;
use super::findings::subject_of;
use super::gate::{Gate, PairOutcome};
use super::judged::against;
use super::pair::Pair;
use crate::analysis::Basis;
use crate::measure::Measure;
use crate::quantity::Ratio;
use crate::table::Value;
use crate::words::{count, distinct, group_by, list};

impl Comparison<'_> {
    /// The gate's state, its causes, and all that it did not judge.
    pub fn gate_sentence(&self) -> Option<String> {
        let gate = self.gate()?;
        let pairs_in = |state: Option<Gate>| {
            let outcomes = self.pairs.iter().flat_map(|pair| self.outcomes(pair).into_iter().map(move |it| (pair, it)));
            outcomes.filter(move |(_, outcome)| outcome.state() == state)
        };
        let causes = worst_of_each_kind(pairs_in(Some(gate))).join("; ");
        let outcome = match gate {
            Gate::Passed => {
                // For each limit, the pair that came nearest to it.
                let by_measure = group_by(pairs_in(Some(gate)), |(_, outcome)| outcome.change().map(|it| it.0));
                let nearest =
                    by_measure.into_iter().filter_map(|(_, all)| all.into_iter().max_by_key(|(_, it)| it.change()));
                let even = if self.pairs.len() > 1 { "even " } else { "" };
                format!("passed: {}", Vec::from_iter(nearest.map(|it| format!("{even}{}", clause(it)))).join("; "))
            }
            Gate::Tripped => format!("tripped: {causes}"),
            Gate::Undecided => {
                let advice = self.flags_to_raise().map(|flags| format!(", so raise {flags}"));
                let causes = if causes.is_empty() { "there is nothing that it can judge".to_owned() } else { causes };
                format!("is undecided: {causes}{}", advice.unwrap_or_default())
            }
        };
        let unjudged = [self.omissions(), worst_of_each_kind(pairs_in(None))].concat();
        let rest = if unjudged.is_empty() { String::new() } else { format!(" (not judged: {})", unjudged.join("; ")) };
        let caveat = self.unchecked_work().map(|words| format!(", but {words}")).unwrap_or_default();
        Some(format!(
            "The gate at {} {outcome}{rest}{caveat}{}.",
            self.limits(),
            self.growth().map(|it| format!("; {it}")).unwrap_or_default()
        ))
    }

    /// The same for a page, which has a table of the figures: the state, what that rests on most, and each caveat.
    pub(crate) fn gate_at_a_glance(&self) -> Option<Vec<String>> {
        let (gate, findings) = (self.gate()?, self.findings());
        let state = if gate == Gate::Undecided { "is undecided".to_owned() } else { gate.to_string() };
        let mut sentences = vec![format!("The gate at {} {state}.", self.limits())];
        let deciding: Vec<_> = findings.iter().filter(|it| it.state == Some(gate)).collect();
        let nearest = if gate == Gate::Passed && deciding.len() > 1 { "Even " } else { "" };
        sentences.extend(deciding.first().map(|it| format!("{nearest}{} {}.", it.head.label(), it.words)));
        if deciding.len() > 1 && gate != Gate::Passed {
            sentences.push(format!("The table has {} of that kind.", count(deciding.len() - 1, "more finding")));
        }
        sentences.extend(
            self.flags_to_raise().filter(|_| gate == Gate::Undecided).map(|it| format!("To decide it, raise {it}.")),
        );
        sentences.extend(self.omissions().into_iter().map(|what| format!("Not judged: {what}.")));
        sentences.extend(
            self.unchecked_work().into_iter().chain(self.growth()).map(|words| words.replacen("the", "The", 1) + "."),
        );
        Some(sentences)
    }

    fn limits(&self) -> String {
        let percent = |limit: f64| format!("{:+.1}%", 100.0 * limit);
        let others =
            self.options.other_limits.iter().map(|&(measure, limit)| format!("{} in {measure}", percent(limit)));
        list(self.options.fail_over.map(percent).into_iter().chain(others))
    }

    fn unchecked_work(&self) -> Option<String> {
        let tests = distinct(self.pairs.iter().flat_map(|pair| &pair.answers.unchecked));
        (!tests.is_empty())
            .then(|| format!("the work of {} is unchecked, for want of a result to compare", list(tests)))
    }

    /// The flags that would narrow the intervals which straddle a limit.
    fn flags_to_raise(&self) -> Option<String> {
        let is_close = |outcome: &PairOutcome| outcome.state() == Some(Gate::Undecided) && outcome.change().is_some();
        let close = self.pairs.iter().filter(|pair| self.outcomes(pair).iter().any(is_close));
        let flags = distinct(close.map(|pair| self.flag_to_raise(pair)));
        (!flags.is_empty()).then(|| list(flags))
    }

    /// The change in what each head ships, with its words. That is `size-brotli`, or `size` where a run lacks it.
    pub(super) fn size_changes(&self) -> Vec<(Ratio, String)> {
        let of_pair = |pair: &Pair| {
            let sizes = [Measure::SizeBrotli, Measure::Size].into_iter().flat_map(|it| self.changes_in(it, pair));
            let size = sizes.into_iter().find(|it| it.change.is_some())?;
            let [before, after] = [size.before?, size.after?].map(|it| Value::of(size.measure, it).for_people());
            let (measure, change, build) = (size.measure, size.change?.value, pair.head.variant());
            Some((change, format!("the {measure} of {build} went from {before} to {after} ({})", change.as_change())))
        };
        let of_other_modules = self.pairs.iter().filter(|it| it.base.cell.module_digest != it.head.cell.module_digest);
        let mut changes: Vec<_> = of_other_modules.filter_map(of_pair).collect();
        changes.sort();
        changes.dedup();
        changes
    }

    /// The largest growth in size, if it is beyond the margin and no limit is set on a size.
    fn growth(&self) -> Option<String> {
        let is_gated = self
            .options
            .other_limits
            .iter()
            .any(|(it, _)| matches!(it, Measure::Size | Measure::SizeGzip | Measure::SizeBrotli));
        let (change, words) = self.size_changes().pop().filter(|_| !is_gated)?;
        (change > Ratio(1.0 + self.options.margin)).then_some(words)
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

/// A clause for each finding. Where several cells have one of the same kind, only the one that changed most is named.
fn worst_of_each_kind<'p>(findings: impl Iterator<Item = (&'p Pair<'p>, PairOutcome<'p>)>) -> Vec<String> {
    let kind = |&(_, outcome): &(_, PairOutcome)| match subject_of(outcome) {
        (subject, Some(_)) => subject,
        (_, None) => outcome.to_string(),
    };
    let in_words = |(_, alike): (String, Vec<(&Pair, PairOutcome)>)| {
        let others = (alike.len() > 1).then(|| format!(", and likewise {}", count(alike.len() - 1, "other cell")));
        let worst = alike.into_iter().rev().max_by_key(|(_, outcome)| outcome.change())?;
        Some(clause(worst) + &others.unwrap_or_default())
    };
    group_by(findings, kind).into_iter().filter_map(in_words).collect()
}

/// Names the head and says what was found. A change in time is followed by the base, and by the change in instructions.
fn clause((pair, outcome): (&Pair, PairOutcome)) -> String {
    let instructions = match outcome {
        PairOutcome::Below(_) | PairOutcome::Slower(_) | PairOutcome::Straddles(_) => pair.instructions,
        PairOutcome::SlowerTest(test, _) | PairOutcome::TestStraddles(test, _) => {
            pair.instructions_by_test.get(test).copied()
        }
        PairOutcome::OfMeasure(measure, _) if measure.change.is_some() => None,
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
