//! The names that tables, charts and sentences give to results.

use crate::analysis::{Analysis, Best, CellResult, Choice, Ranks, Verdict};
use crate::measure::Measure;
use crate::run::{Cell, ONLY_VARIANT, Role};
use crate::words::{count, distinct, list};

impl Analysis {
    /// What a slowdown of 1 means.
    pub(crate) fn reference(&self) -> String {
        if self.has_baselines() {
            return match distinct(self.runtime_cells().filter_map(|it| Some(&it.baseline.as_ref()?.variant)))[..] {
                [baseline] => baseline.clone(),
                _ => "the baseline".to_owned(),
            };
        }
        let is_one = |of: fn(&CellResult) -> String| distinct(self.runtime_cells().map(of)).len() == 1;
        match self.fastest_as_reference() {
            None if self.native.is_some() => "native".to_owned(),
            _ if is_one(|it| it.variant().to_owned()) => "the fastest runtime".to_owned(),
            _ if is_one(CellResult::release) => "the fastest build".to_owned(),
            _ => "the fastest runtime and build".to_owned(),
        }
    }

    /// The sentence that says how to read a slowdown.
    pub(crate) fn meaning_of_slowdown(&self) -> String {
        let place = if self.has_baselines() { " on the same runtime" } else { "" };
        format!("A slowdown of 2 means twice the time of {}{place}.", self.reference())
    }

    /// The suite and how much of it was measured, as in `libsodium 1.0.22, 78 of 93 tests`.
    pub(crate) fn workload(&self) -> String {
        format!("{}, {}", self.subject(), self.extent())
    }

    /// The suite and its version, or the user's modules.
    pub(crate) fn subject(&self) -> String {
        let suite = &self.manifest.suite;
        self.modules_of_several_names()
            .map_or_else(|| format!("{} {}", suite.name, suite.version).trim().to_owned(), list)
    }

    /// A run of a user's modules has the name of the first. If the others have names of their own, these are all of them.
    pub(crate) fn modules_of_several_names(&self) -> Option<Vec<&str>> {
        let cells = self.manifest.runtime_cells();
        let names = distinct(cells.map(|cell| cell.labelled.as_ref().map_or(&*cell.variant, |it| &it.build)));
        (names.len() > 1 && names[0] == self.manifest.suite.name).then_some(names)
    }

    /// How much of the suite was measured, as in `78 of 93 tests`.
    pub(crate) fn extent(&self) -> String {
        let part = if self.is_subset() { format!("{} of ", self.tests.len()) } else { String::new() };
        let state = if self.manifest.finished { "" } else { ", unfinished" };
        format!("{part}{}{state}", count(self.total_tests(), "test"))
    }

    fn total_tests(&self) -> usize {
        self.manifest.suite.total_tests.max(self.manifest.tests.len())
    }

    /// Whether the suite has more tests than are selected.
    pub(crate) fn is_subset(&self) -> bool {
        self.tests.len() < self.total_tests()
    }
}

impl CellResult {
    /// The runtime and its version, with the mode unless that is the default and goes without saying.
    pub(crate) fn release(&self) -> String {
        let Cell { id, role, runtime, version, mode, other_mode, has_back_ends, .. } = &self.cell;
        if self.is_control() {
            return format!("{runtime} ({id})");
        }
        let version = if version.is_empty() || *role == Role::Native { String::new() } else { format!(" {version}") };
        let mode = if *other_mode || *has_back_ends { format!(" ({mode})") } else { String::new() };
        format!("{runtime}{version}{mode}")
    }

    /// The runtime, with the mode unless that is the default.
    pub(crate) fn line_name(&self) -> String {
        let Cell { runtime, mode, other_mode, .. } = &self.cell;
        if *other_mode { format!("{runtime} ({mode})") } else { runtime.clone() }
    }

    /// The variant, which a native program has none of.
    pub(crate) fn variant(&self) -> &str {
        if self.cell.is_runtime() { &self.cell.variant } else { "" }
    }

    /// The variant of its baseline, if it has one.
    pub(crate) fn baseline_variant(&self) -> &str {
        self.baseline.as_ref().map_or("", |baseline| &baseline.variant)
    }

    /// The cell's name in a sentence.
    pub(crate) fn label(&self) -> String {
        self.on_variant(self.release())
    }

    pub(crate) fn marked_label(&self) -> String {
        self.on_variant(self.marked_release())
    }

    fn on_variant(&self, release: String) -> String {
        if ["", ONLY_VARIANT].contains(&self.variant()) { release } else { format!("{release} on {}", self.variant()) }
    }

    /// The release's signs, which a table's notes explain.
    pub(crate) fn marks(&self) -> String {
        let Cell { origin, extras, .. } = &self.cell;
        let marks = [
            (origin.stands_in_for.is_some(), "*"),
            (origin.third_party, "†"),
            (!extras.is_empty(), "‡"),
            (self.is_shared(), "≈"),
        ];
        marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect()
    }

    pub(crate) fn marked_release(&self) -> String {
        self.release() + &self.marks()
    }

    /// The variant, with a sign if it shares another's measurement.
    pub(crate) fn marked_variant(&self) -> String {
        format!("{}{}", self.variant(), if self.twin.is_some() { "°" } else { "" })
    }

    /// What the signs say, for formats that have no notes.
    pub(crate) fn caveats(&self) -> String {
        let Cell { origin, extras, .. } = &self.cell;
        let caveats = [
            origin.stands_in_for.as_ref().map(|version| format!("stands in for {version}")),
            origin.third_party.then(|| format!("not the maker's build ({})", origin.source)),
            (!extras.is_empty()).then(|| format!("run with {}", extras.join(" "))),
            self.twin.as_ref().map(|variant| format!("same module as {variant}")),
            self.is_shared().then(|| "on a shared core".to_owned()),
            origin.note.clone(),
        ];
        caveats.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    /// As in `on 3 of 8 tests`, if a change from `base` does not cover them all.
    pub(crate) fn shortfall_with(&self, base: &Self) -> Option<String> {
        let both = self.tests.iter().zip(&base.tests).filter(|(own, its)| own.counts() && its.counts()).count();
        (both < self.tests.len()).then(|| format!("on {both} of {}", count(self.tests.len(), "test")))
    }
}

impl Best {
    /// The winner, or the builds that tie.
    pub(crate) fn build(&self) -> String {
        let builds = self.builds.join(", ");
        match self.choice {
            Some(Choice::Tie) => format!("tie: {builds}"),
            Some(Choice::Unsure) => format!("{builds} (unsure)"),
            Some(Choice::Sure) | None => builds,
        }
    }
}

impl Choice {
    /// The word in the column `choice`.
    pub(crate) fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Ranks {
    /// `3`, or `2–4` in a tie.
    pub(crate) fn label(self) -> String {
        if self.first == self.last { self.first.to_string() } else { format!("{}–{}", self.first, self.last) }
    }
}

impl Verdict {
    /// The word, with the sign of a build that is not the maker's if the change may come from that.
    pub(crate) fn marked(self, measure: Measure, is_doubtful: bool) -> String {
        format!("{}{}", self.in_words(measure), if is_doubtful && self.is_change() { "†" } else { "" })
    }
}
