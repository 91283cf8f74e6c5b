//! Finds the notes that a table of some results needs.

use super::{Note, Score, Sign};
use crate::analysis::{Analysis, CellResult};
use crate::run::{Method, Status, TimeSource};
use crate::words::{distinct, group_by};

impl Analysis {
    /// Notes on what the run's slowdowns mean.
    pub(crate) fn score_notes(&self) -> Vec<Note> {
        let (manifest, mut notes) = (&self.manifest, Vec::new());
        if !manifest.finished {
            notes.push(Score::Unfinished);
        }
        if self.is_subset() {
            let quick = manifest.suite.quick && self.tests.len() == manifest.tests.len();
            notes.push(if quick { Score::QuickTests } else { Score::Subset });
        }
        notes.extend(self.fastest_as_reference().map(|cell| Score::NoNative { fastest: cell.label() }));
        notes.extend(self.other_baselines());
        let single = |cell: &CellResult| !cell.is_reference && cell.slowdown.is_some_and(|it| it.interval.is_none());
        if manifest.plan.method == Method::Imported {
            notes.push(Score::Imported {
                timing: manifest.timing.clone(),
                any_repeated: manifest.tests.iter().any(|test| test.rounds.len() > 1),
                any_single: manifest.tests.iter().any(|test| test.rounds.len() < 2),
            });
        } else if self.runtime_cells().any(single) {
            notes.push(Score::OneRound);
        }
        if manifest.plan.method == Method::Upstream {
            notes.push(Score::Upstream);
        }
        match manifest.timing.source {
            TimeSource::Clock => {}
            TimeSource::Markers => notes.push(Score::Markers),
            TimeSource::Reported => notes.push(Score::Reported(manifest.timing.measure)),
        }
        let beating = self.tests_that_beat_native();
        let explained = beating.filter_map(|(test, _)| Some((test.beats_native.as_ref()?, &test.name)));
        for (why, tests) in group_by(explained, |(why, _)| *why) {
            let tests = tests.into_iter().map(|(_, name)| name.clone()).collect();
            notes.push(Score::BeatsNative { tests, why: why.clone() });
        }
        notes.extend(self.tests_with_two_speeds());
        notes.into_iter().map(Note::Score).collect()
    }

    fn other_baselines(&self) -> Option<Score> {
        let first = &self.manifest.runtime_cells().next()?.variant;
        let cases =
            self.runtime_cells().filter_map(|cell| Some((cell.release(), cell.baseline.as_ref()?.variant.clone())));
        let cases = distinct(cases.filter(|(_, baseline)| baseline != first));
        (!cases.is_empty()).then_some(Score::OtherBaselines(cases))
    }

    fn tests_with_two_speeds(&self) -> Option<Score> {
        let of_cell = |cell: &CellResult| {
            let tests =
                self.tests.iter().zip(0..).filter_map(|(test, it)| Some((test.name.clone(), cell.two_speeds(it)?)));
            Some((cell.label(), tests.collect::<Vec<_>>())).filter(|(_, tests)| !tests.is_empty())
        };
        let cells: Vec<_> = self.with_native().filter(|cell| cell.twin.is_none()).filter_map(of_cell).collect();
        (!cells.is_empty()).then_some(Score::TwoSpeeds(cells))
    }
}

impl CellResult {
    /// Notes that explain the signs on `cells`.
    pub(crate) fn mark_notes(cells: &[&Self]) -> Vec<Note> {
        let note = |sign: Sign| {
            let cases = distinct(cells.iter().filter_map(|cell| cell.case_of(sign)));
            (!cases.is_empty()).then_some(Note::Sign(sign, cases))
        };
        [Sign::StandIn, Sign::ThirdParty, Sign::Extras, Sign::SharedCore, Sign::Twin, Sign::UsersNote]
            .into_iter()
            .filter_map(note)
            .collect()
    }

    /// How `sign` applies to this cell, if it does.
    fn case_of(&self, sign: Sign) -> Option<String> {
        let (release, origin, extras) = (self.release(), &self.cell.origin, &self.cell.extras);
        match sign {
            Sign::StandIn => Some(format!("{release} for {}", origin.stands_in_for.as_ref()?)),
            Sign::ThirdParty => origin.third_party.then(|| format!("{release} ({})", origin.source)),
            Sign::Extras => (!extras.is_empty()).then(|| format!("{release} with {}", extras.join(" "))),
            Sign::SharedCore => self.is_shared().then_some(release),
            Sign::Twin => Some(format!("{} is the same as {}", self.variant(), self.twin.as_ref()?)),
            Sign::UsersNote => Some(format!("{release} is {}", origin.note.as_ref()?)),
        }
    }

    /// Notes that give the reason for each of `cells` that is not `ok`.
    pub(crate) fn status_notes(cells: &[&Self]) -> Vec<Note> {
        let troubled = cells.iter().filter(|cell| cell.status != Status::Ok);
        let mut notes = Vec::new();
        for ((status, reason), alike) in group_by(troubled, |it| (it.status, it.reason.clone().unwrap_or_default())) {
            let releases = group_by(alike, |cell| cell.release()).into_iter();
            let cells = releases.map(|(name, cells)| (name, cells.iter().map(|it| it.variant().to_owned()).collect()));
            notes.push(Note::Reason { status, cells: cells.collect(), reason });
        }
        if cells.iter().any(|cell| cell.status == Status::Partial) {
            notes.push(Note::PartialCell);
        }
        notes
    }
}
