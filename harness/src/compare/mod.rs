//! Verdicts on two runs, or on two selections within one run, and a gate on them.

mod answers;
mod basis;
mod findings;
mod gate;
mod judged;
mod loss;
mod matching;
mod measures;
mod pair;
mod sentence;
mod tables;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub(crate) use findings::Finding;
pub use gate::Gate;

use crate::analysis::{Analysis, Basis, CellResult};
use crate::conditions::differences;
use crate::measure::Measure;
use crate::run::TimeSource;
use crate::selection::Spec;
use crate::warning::{Side, Warning};
use crate::words::{distinct, list};
use matching::Matching;
use pair::Pair;

/// What changes are judged by. All limits are fractions: 0.05 is 5%.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// A change whose whole interval lies within this is `same`.
    pub margin: f64,
    /// The limit of the [`Gate`] on time.
    pub fail_over: Option<f64>,
    /// Its limits on other measures. Without any limit there is no gate.
    pub other_limits: Vec<(Measure, f64)>,
    /// Whether the head may have other inputs and results than the base.
    pub allow_different_results: bool,
}

impl Options {
    /// Whether any limit is set.
    pub fn has_gate(&self) -> bool {
        self.fail_over.is_some() || !self.other_limits.is_empty()
    }
}

/// The base and the head of a gate within one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sides {
    /// Two builds of the workload, by their labels or variants, on each release.
    Builds([String; 2]),
    /// Two releases or modes of one runtime, on each variant.
    Releases([Spec; 2]),
}

impl Sides {
    /// Sets the head against the base.
    pub fn compare<'a>(&self, analysis: &'a Analysis, options: Options) -> Result<Comparison<'a>> {
        match self {
            Self::Builds([base, head]) => variants(analysis, base, head, options),
            Self::Releases([base, head]) => within(analysis, base, head, options),
        }
    }
}

/// Matched cells, and how each pair differs.
pub struct Comparison<'a> {
    pairs: Vec<Pair<'a>>,
    matching: Matching<'a>,
    /// `None` if the two sides have no common yardstick, so that no change is known.
    basis: Option<Basis>,
    /// The names of the base's cells and tests that the head did not select.
    unselected_cells: Vec<String>,
    unselected_tests: Vec<&'a str>,
    options: Options,
    /// The old run and the new one, or the only one.
    pub(crate) runs: Vec<&'a Analysis>,
    warnings: Vec<Warning>,
}

/// Matches cells by runtime, mode and variant, and by version too where that is ambiguous.
pub fn runs<'a>(old: &'a Analysis, new: &'a Analysis, options: Options) -> Result<Comparison<'a>> {
    // A slowdown has no unit, so runs that timed all of the work natively too compare whatever their units are.
    let has_slowdowns = |run: &Analysis| run.manifest.timing.source == TimeSource::Clock && run.native.is_some();
    ensure!(
        old.manifest.timing.compares_with(&new.manifest.timing) || (has_slowdowns(old) && has_slowdowns(new)),
        "nothing to compare: the runs are timed differently, or their programs report in different units"
    );
    let matching = Matching::of_runs(old, new);
    let differing = differences(&old.manifest, &new.manifest).into_iter().filter(|it| it.condition.changes_figures());
    let mut warnings: Vec<Warning> = differing.map(|difference| Warning::RunsDiffer { difference }).collect();
    for (side, analysis, alone) in [(Side::OldRun, old, &matching.only_base), (Side::NewRun, new, &matching.only_head)]
    {
        // A lone cell is checked against the other run, and the gate's sentence says where it is not.
        let still_hold = analysis.warnings().into_iter().filter(|it| *it != Warning::NothingToCheckAgainst);
        warnings.extend(still_hold.map(|it| Warning::InRun { side, warning: Box::new(it) }));
        warnings.extend(unmatched(side, alone));
    }
    let tests = matching.tests_with_other_inputs();
    if !tests.is_empty() {
        ensure!(
            options.allow_different_results,
            "nothing to compare: the runs gave other files, arguments or variables to {}. Measure both with the same ones, \
             or pass --allow-different-results",
            list(&tests)
        );
        warnings.push(Warning::OtherInputs { tests });
    }
    let (basis, caveat) = basis::between(old, new);
    warnings.extend(caveat);
    Comparison::new(&matching, basis, options, warnings)
}

/// Sets each cell of `head` against the cell of `base` on the same variant.
pub fn within<'a>(analysis: &'a Analysis, base: &Spec, head: &Spec, options: Options) -> Result<Comparison<'a>> {
    of_one_run(analysis, &Matching::within(analysis, base, head)?, options)
}

/// Sets each cell on the variant `head` against the same release's cell on the variant `base`.
/// A label stands for each variant `LABEL/NAME`, and pairs those of one name.
pub fn variants<'a>(analysis: &'a Analysis, base: &str, head: &str, options: Options) -> Result<Comparison<'a>> {
    of_one_run(analysis, &Matching::of_variants(analysis, base, head)?, options)
}

fn of_one_run<'a>(analysis: &'a Analysis, matching: &Matching<'a>, options: Options) -> Result<Comparison<'a>> {
    let mut warnings = analysis.warnings();
    warnings.extend(unmatched(Side::Base, &matching.only_base));
    warnings.extend(unmatched(Side::Head, &matching.only_head));
    Comparison::new(matching, Some(Basis::OneRun), options, warnings)
}

fn unmatched(side: Side, cells: &[&CellResult]) -> Option<Warning> {
    (!cells.is_empty()).then(|| Warning::Unmatched { side, cells: cells.iter().map(|cell| cell.label()).collect() })
}

impl<'a> Comparison<'a> {
    fn new(
        matching: &Matching<'a>,
        basis: Option<Basis>,
        options: Options,
        mut warnings: Vec<Warning>,
    ) -> Result<Self> {
        ensure!(!matching.tests.is_empty(), "nothing to compare: the runs share no test");
        ensure!(
            !matching.cells.is_empty(),
            "nothing to compare: no two cells match in runtime, mode, variant and, where there are several, version"
        );
        let pairs: Vec<Pair> =
            matching.cells.iter().map(|&(base, head)| Pair::new(base, head, matching, basis, &options)).collect();
        // A lost result is a finding in itself, even where nothing else is left to compare.
        if pairs.iter().all(|pair| pair.loss.is_none()) {
            let measured = pairs.iter().any(|pair| pair.tests_in_both > 0);
            ensure!(measured, "nothing to compare: no cell was measured on both sides{}", first_reason(&pairs));
            let mut changes = pairs.iter().filter_map(|pair| pair.change).peekable();
            ensure!(
                options.fail_over.is_none() || changes.peek().is_none() || changes.any(|it| it.interval.is_some()),
                "a gate needs intervals, and so runs of at least 2 rounds"
            );
        }
        if matching.tests.len() < matching.base_run.tests.len().max(matching.head_run.tests.len()) {
            warnings.push(Warning::FewerTests { shared: matching.tests.len() });
        }
        // Within one run, measuring has warned of this already.
        let tests = distinct(pairs.iter().flat_map(|pair| &pair.answers.different).map(|&test| test.to_owned()));
        if !tests.is_empty() && !matching.is_one_run {
            warnings.push(Warning::VersionsDiffer { tests });
        }
        let newcomers = pairs.iter().filter(|pair| !pair.base.is_measured() && pair.head.is_measured());
        warnings.extend(newcomers.map(|pair| Warning::NoBase { cell: pair.head.label() }));
        Ok(Self {
            pairs,
            matching: matching.clone(),
            basis,
            unselected_cells: matching.only_base.iter().map(|cell| cell.label()).collect(),
            unselected_tests: matching.tests_only_base.clone(),
            options,
            runs: [matching.base_run].into_iter().chain((!matching.is_one_run).then_some(matching.head_run)).collect(),
            warnings,
        })
    }

    /// Reasons to distrust the verdicts. The tables repeat them.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Whether the new run selected every cell and test of the old one. Within one run: whether the head has every
    /// variant of the base. The gate judges only what both have.
    pub fn is_complete(&self) -> bool {
        self.unselected_cells.is_empty() && self.unselected_tests.is_empty()
    }
}

/// Why the first of these cells that has a reason was not measured, as a sentence to append.
fn first_reason(pairs: &[Pair]) -> String {
    let explain =
        |cell: &CellResult| Some(format!(". {} is `{}`: {}", cell.label(), cell.status, cell.reason.as_ref()?));
    pairs.iter().flat_map(|pair| [pair.base, pair.head]).find_map(explain).unwrap_or_default()
}
