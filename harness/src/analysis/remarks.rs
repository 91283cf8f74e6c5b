//! What a reader must be told besides the numbers: warnings, and the notes under a table.

use super::{Analysis, CellResult};
use crate::run::{Method, Status, Test};
use crate::words::{count, distinct, group_by, list};

/// How far the control may be off before that is worth a warning.
const CONTROL_TOLERANCE: f64 = 0.01;
/// The slowdown under which a test is said to beat native.
const BEATS_NATIVE: f64 = 0.95;

impl Analysis {
    /// Reasons to distrust the figures, each with what to do about it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.manifest.warnings.clone();
        if !self.manifest.finished {
            warnings.push("the run is unfinished: repeat its `bench` command to go on with it".to_owned());
        }
        for control in self.cells.iter().filter(|cell| cell.is_control()) {
            if let Some(slowdown) = control.slowdown.filter(|slowdown| slowdown.differs(CONTROL_TOLERANCE)) {
                warnings.push(format!(
                    "{} is {:+.1}% off, though it runs the same code as native: \
                     other figures may be off by as much; measure again on a quieter machine",
                    control.release(),
                    (slowdown.value - 1.0) * 100.0
                ));
            }
        }
        for (test, winners) in self.beating_native().filter(|(test, _)| test.beats_native.is_none()) {
            warnings.push(format!(
                "{} runs faster than native in {winners}: check that both builds do the same work",
                test.name
            ));
        }
        let restless = self.with_native().filter(|cell| cell.twin.is_none() && !self.unsettled(cell).is_empty());
        for (_, cells) in group_by(restless, |cell| &cell.cell.runtime) {
            warnings.push(format!(
                "{} never settled in {}: it may be faster in steady state; see the view `warmup`",
                list(distinct(cells.iter().map(|cell| cell.release()))),
                list(distinct(cells.iter().flat_map(|cell| self.unsettled(cell))))
            ));
        }
        warnings
    }

    /// The tests whose warm-up reached its limit in `cell`.
    pub(crate) fn unsettled(&self, cell: &CellResult) -> Vec<&str> {
        let tests = self.tests.iter().zip(&cell.tests);
        tests.filter(|(_, result)| result.unsettled && result.counts()).map(|(test, _)| test.name.as_str()).collect()
    }

    /// Each test that clearly beats native somewhere, and where.
    fn beating_native(&self) -> impl Iterator<Item = (&Test, String)> {
        self.tests.iter().enumerate().filter(|_| self.fastest.is_none()).filter_map(|(place, test)| {
            let winners: Vec<String> = (self.subjects().filter(|cell| cell.twin.is_none()))
                .filter(|cell| cell.tests[place].ratios.iter().any(|point| point.1 < 0.0))
                .filter_map(|cell| Some((cell, cell.tests[place].slowdown()?)))
                .filter(|(_, slowdown)| slowdown.below(1.0) && slowdown.value < BEATS_NATIVE)
                .map(|(cell, slowdown)| format!("{} ({:.2})", cell.label(), slowdown.value))
                .collect();
            (!winners.is_empty()).then(|| (test, list(winners)))
        })
    }

    /// The suite and how much of it was measured, as in `libsodium 1.0.22, 78 of 93 tests`.
    pub(crate) fn workload(&self) -> String {
        let suite = &self.manifest.suite;
        let name = format!("{} {}", suite.name, suite.version);
        let part = if self.is_subset() { format!("{} of ", self.tests.len()) } else { String::new() };
        let state = if self.manifest.finished { "" } else { ", unfinished" };
        format!("{}, {part}{}{state}", name.trim(), count(self.total_tests(), "test"))
    }

    fn total_tests(&self) -> usize {
        self.manifest.suite.total_tests.max(self.manifest.tests.len())
    }

    fn is_subset(&self) -> bool {
        self.tests.len() < self.total_tests()
    }

    /// Notes on what the run's slowdowns mean.
    pub(crate) fn score_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.manifest.finished {
            notes.push("The run is unfinished, so its figures will still change.".to_owned());
        }
        if self.is_subset() {
            let quick = self.manifest.suite.quick && self.tests.len() == self.manifest.tests.len();
            let what = if quick { "The quick tests give" } else { "This subset of the tests gives" };
            notes.push(format!("{what} a score of its own: do not quote it as the whole suite's."));
        }
        if let Some(fastest) = &self.fastest {
            notes.push(format!("There is no native build, so ratios are to the fastest cell, {fastest}."));
        }
        let single = |cell: &CellResult| !cell.is_reference && cell.slowdown.is_some_and(|it| it.interval.is_none());
        if self.manifest.plan.method == Method::Imported {
            notes
                .push("Imported results have one value a test, in the files' own unit, and so no interval.".to_owned());
        } else if self.subjects().any(single) {
            notes.push("A figure has no interval when one of its tests has only one round.".to_owned());
        }
        if self.manifest.plan.method == Method::Upstream {
            notes.push("Timed by the suite's own benchmark mode, with no warm-up and no check of outputs.".to_owned());
        }
        let explained = self.beating_native().filter_map(|(test, _)| Some((test.beats_native.as_ref()?, &test.name)));
        for (why, tests) in group_by(explained, |(why, _)| *why) {
            notes.push(format!("Some cells beat native in {}: {why}", list(tests.iter().map(|test| test.1))));
        }
        notes
    }
}

impl CellResult {
    /// Notes that explain the signs on `cells`.
    pub(crate) fn mark_notes(cells: &[&Self]) -> Vec<String> {
        let note = |lead: &str, describe: fn(&Self) -> Option<String>| {
            let items = distinct(cells.iter().filter_map(|cell| describe(cell)));
            (!items.is_empty()).then(|| format!("{lead}: {}.", items.join("; ")))
        };
        let notes = [
            note("* Stands in for a release that could not be had", |it| {
                Some(format!("{} for {}", it.release(), it.cell.origin.stands_in_for.as_ref()?))
            }),
            note("† Not the maker's build, so its speed may differ", |it| {
                it.cell.origin.third_party.then(|| format!("{} ({})", it.release(), it.cell.origin.source))
            }),
            note("‡ Run with extras", |it| {
                (!it.cell.extras.is_empty()).then(|| format!("{} with {}", it.release(), it.cell.extras.join(" ")))
            }),
            note("° Identical modules are measured once", |it| {
                Some(format!("{} is the same as {}", it.variant(), it.twin.as_ref()?))
            }),
            note("Builds", |it| Some(format!("{} is {}", it.release(), it.cell.origin.note.as_ref()?))),
        ];
        notes.into_iter().flatten().collect()
    }

    /// Notes that give the reason for each of `cells` that is not `ok`.
    pub(crate) fn status_notes(cells: &[&Self]) -> Vec<String> {
        let troubled = cells.iter().filter(|cell| cell.status != Status::Ok);
        let groups = group_by(troubled, |cell| (cell.status.to_string(), cell.reason.clone().unwrap_or_default()));
        let mut notes: Vec<String> = (groups.iter())
            .map(|((status, reason), cells)| {
                let releases = group_by(cells, |cell| cell.release()).into_iter().map(|(release, cells)| {
                    let variants = cells.iter().map(|cell| cell.variant()).collect::<Vec<_>>().join(", ");
                    if variants.is_empty() { release } else { format!("{release} on {variants}") }
                });
                format!("{status}: {}: {reason}", releases.collect::<Vec<_>>().join("; "))
            })
            .collect();
        if cells.iter().any(|cell| cell.status == Status::Partial) {
            notes
                .push("A partial cell's figure covers fewer tests, so it does not compare with the others.".to_owned());
        }
        notes
    }
}
