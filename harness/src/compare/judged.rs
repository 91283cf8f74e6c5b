//! A comparison's verdicts as values, for the sentences and the chart of its page.

use super::Comparison;
use super::pair::Pair;
use crate::analysis::{Basis, CellResult, Verdict};
use crate::quantity::Estimate;
use crate::words::distinct;

/// A pair whose change is known.
pub(crate) struct Judged<'a> {
    pub base: &'a CellResult,
    pub head: &'a CellResult,
    pub change: Estimate,
    pub verdict: Verdict,
    /// As in `on 3 of 8 tests`, if the change does not cover all of the head's.
    pub part: Option<String>,
}

impl Judged<'_> {
    /// The head's variant, and what sets the base apart.
    pub fn detail(&self) -> String {
        let against = against(self.base, self.head).map(|base| format!(" against {base}"));
        let part = self.part.as_ref().map(|part| format!(", {part}"));
        format!("{}{}{}", self.head.variant(), against.unwrap_or_default(), part.unwrap_or_default())
    }
}

/// The base's variant or release, if that is not the head's.
pub(super) fn against(base: &CellResult, head: &CellResult) -> Option<String> {
    let differing = |of: fn(&CellResult) -> String| Some(of(base)).filter(|own| *own != of(head));
    differing(|cell| cell.cell.variant.clone()).or_else(|| differing(CellResult::marked_release))
}

impl<'a> Comparison<'a> {
    pub(crate) fn judged(&self) -> Vec<Judged<'a>> {
        let judge = |pair: &Pair<'a>| {
            let (change, all) = (pair.change?, pair.head.tests.len());
            let part = (pair.tests_in_both < all).then(|| format!("on {} of {all} tests", pair.tests_in_both));
            Some(Judged { base: pair.base, head: pair.head, change, verdict: self.verdict(change), part })
        };
        self.pairs.iter().filter_map(judge).collect()
    }

    pub(super) fn verdict(&self, change: Estimate) -> Verdict {
        Verdict::of(change, self.options.margin)
    }

    pub(crate) fn heads(&self) -> Vec<&'a CellResult> {
        self.pairs.iter().map(|pair| pair.head).collect()
    }

    /// What was measured. Where that is two builds in one run, it begins as in `new against old`.
    pub(crate) fn workload(&self) -> String {
        let run = self.runs[self.runs.len() - 1];
        let version = |cell: &'a CellResult| cell.cell.labelled.as_ref().map_or(cell.variant(), |it| &it.label);
        let sides = |of: &dyn Fn(&'a CellResult) -> &'a str| match distinct(
            self.pairs.iter().map(|it| (of(it.head), of(it.base))),
        )[..]
        {
            [(head, base)] if head != base => Some(format!("{head} against {base}")),
            _ => None,
        };
        match sides(&version).or_else(|| sides(&CellResult::variant)) {
            Some(sides) if run.modules_of_several_names().is_some() => format!("{sides}, {}", run.extent()),
            Some(sides) => format!("{sides}, on {}", run.workload()),
            None => run.workload(),
        }
    }

    /// What the changes are changes of.
    pub(crate) fn subject(&self) -> &'static str {
        if self.basis == Some(Basis::Slowdowns) { "Change in slowdown against native" } else { "Change in time" }
    }
}
