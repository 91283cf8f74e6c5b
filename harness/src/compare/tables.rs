//! A comparison as tables, by cell and by test.

use super::Comparison;
use super::gate::Gate;
use super::judged::against;
use super::pair::Pair;
use crate::analysis::{Basis, CellResult, Verdict};
use crate::measure::Measure;
use crate::note::Note;
use crate::quantity::Estimate;
use crate::table::{Builder, Format, Table, Value, markdown, one_line};
use crate::words::{count, distinct, list};

const MEANING: &str = "A change of +10% means a tenth more time.";

impl Comparison<'_> {
    /// A row for each pair of cells.
    pub fn cells(&self) -> Table {
        // Slowdowns against different native builds are not set side by side, where they would read as a change.
        let basis = self.basis.filter(|basis| *basis != Basis::TimesInYardsticks);
        let slowdown = |pair: &Pair, slowdown: Option<Estimate>| {
            basis.and(slowdown).filter(|_| pair.head.has_reference_of(pair.base)).map(|it| it.value)
        };
        let state = |pair: &Pair| self.outcome(pair)?.state();
        names(Builder::new(self.title(""), &self.pairs), |pair| pair)
            .both("before", |pair| slowdown(pair, pair.before))
            .both("after", |pair| slowdown(pair, pair.after))
            .change(|pair| pair.change)
            .both("verdict", |pair| self.verdict_or_status(pair))
            .when(self.shows_instructions(), |table| {
                table.shown("instructions", |pair| pair.instructions.map(Value::change))
            })
            .both("tests", |pair| pair.tests_in_both)
            .data("status", |pair| pair.head.status.to_string())
            .data("gate", |pair| Some(self.outcome(pair).filter(|it| it.state() == Some(Gate::Tripped))?.to_string()))
            .data("gate_state", |pair| Some(state(pair)?.to_string()))
            .data("basis", |pair| self.basis_in_words(pair))
            .both("core", |pair| Some(pair.head.core_with(pair.base)?.to_string()))
            .data("base_variant", |pair| &*pair.base.cell.variant)
            .data("measure", |_| Measure::Time.to_string())
            .data("instructions", |pair| pair.instructions)
            .meaning(self.gate_sentence().unwrap_or_else(|| MEANING.to_owned()))
            .notes(self.notes())
            .notes(self.pairs.iter().filter_map(|pair| self.moved_tests(pair)))
            .finish()
    }

    /// One of its tables as text or as Markdown, below the gate's sentence on a line of its own.
    pub fn with_sentence_first(&self, mut table: Table, format: Format) -> String {
        let Some(sentence) = self.gate_sentence() else { return table.render(format) };
        table.notes.retain(|note| !matches!(note, Note::Gate(_)));
        table.meaning = None;
        let line = if format == Format::Markdown { markdown(&sentence) } else { one_line(&sentence) };
        format!("{line}\n\n{}", table.render(format))
    }

    /// A row for each test of each pair.
    pub fn tests(&self) -> Table {
        let rows: Vec<_> = self.pairs.iter().flat_map(|pair| pair.tests.iter().map(move |test| (pair, test))).collect();
        names(Builder::new(self.title(" by test"), &rows), |(pair, _)| pair)
            .both("test", |(_, (test, _))| *test)
            .facet("test", |(_, (test, _))| *test)
            .change(|(_, (_, change))| Some(*change))
            .both("verdict", |(_, (_, change))| self.verdict(*change).to_string())
            .data("basis", |(pair, _)| self.basis_in_words(pair))
            .data("base_variant", |(pair, _)| &*pair.base.cell.variant)
            .data("measure", |_| Measure::Time.to_string())
            .data("instructions", |(pair, (test, _))| pair.instructions_by_test.get(test).copied())
            .meaning(self.gate_sentence().unwrap_or_else(|| MEANING.to_owned()))
            .notes(self.notes())
            .notes([format!("Intervals are widened to allow for {}.", count(rows.len(), "comparison"))])
            .finish()
    }

    /// Two runtimes on one module execute the same instructions, which is not worth a column.
    fn shows_instructions(&self) -> bool {
        let has_other_module = |pair: &Pair| pair.base.cell.module_digest != pair.head.cell.module_digest;
        self.pairs.iter().any(|pair| pair.instructions.is_some() && has_other_module(pair))
    }

    /// A change in a heavy first call, which no warm time shows.
    fn changed_first_calls(&self) -> Vec<String> {
        let changes = self.pairs.iter().flat_map(|pair| pair.first_calls.iter().map(move |it| (pair.head, it)));
        distinct(changes.filter(|(_, (_, change))| !change.is_within(self.options.margin)).map(
            |(head, (test, change))| {
                format!("The first call of {test} executes {change} times as many instructions in {}.", head.variant())
            },
        ))
    }

    fn title(&self, by: &str) -> String {
        let subject = match self.basis {
            Some(Basis::OneRun | Basis::Times) => format!("Change in time{by} (lower is better)"),
            Some(Basis::TimesInYardsticks) => {
                format!("Change in time{by} by the yardstick, for want of one native build (lower is better)")
            }
            Some(Basis::Slowdowns) => format!("Change in slowdown against native{by} (lower is better)"),
            None => format!("Slowdowns{by} against different native builds, which do not compare"),
        };
        format!("{subject}: {}", self.workload())
    }

    fn basis_in_words(&self, pair: &Pair) -> Option<&'static str> {
        let is_of_slowdowns = matches!(self.basis?, Basis::OneRun | Basis::Slowdowns);
        Some(if is_of_slowdowns && pair.head.has_reference_of(pair.base) { "slowdown" } else { "time" })
    }

    pub(super) fn verdict_or_status(&self, pair: &Pair) -> String {
        match pair.change {
            Some(change) => self.verdict(change).to_string(),
            None if pair.head.is_measured() => Verdict::Unsure.to_string(),
            None => pair.head.status.to_string(),
        }
    }

    fn moved_tests(&self, pair: &Pair) -> Option<String> {
        let mut moved: Vec<_> = pair.tests.iter().filter(|(_, change)| self.verdict(*change).is_change()).collect();
        moved.sort_by_key(|(_, change)| std::cmp::Reverse(change.value.distance_from_one()));
        let named = moved.iter().map(|(test, change)| format!("{test} {}", change.value.as_change()));
        (!moved.is_empty() && pair.tests.len() > 1)
            .then(|| format!("Tests that changed in {}: {}.", pair.head.label(), list(named)))
    }

    pub(super) fn notes(&self) -> Vec<Note> {
        let mut notes = match self.gate_sentence() {
            Some(sentence) => vec![Note::Gate(sentence)],
            None => distinct(self.losses_and_omissions()).into_iter().map(Note::Loss).collect(),
        };
        notes.extend(self.changed_first_calls().into_iter().map(Note::Loss));
        let sizes = self.size_changes().into_iter().filter(|_| self.options.has_gate());
        notes.extend(sizes.map(|(_, words)| Note::Own(words.replacen("the", "The", 1) + ".")));
        notes.extend(self.warnings.iter().cloned().map(Note::Warning));
        let margin = 100.0 * self.options.margin;
        notes.push(Note::Own(format!(
            "`same` means that the whole 95% interval lies within ±{margin:.1}%. \
             Otherwise a change is `unsure` if its interval includes zero."
        )));
        let cells: Vec<&CellResult> = self.pairs.iter().flat_map(|pair| [pair.base, pair.head]).collect();
        [notes, CellResult::mark_notes(&cells)].concat()
    }
}

/// The columns that name the head and the base of a pair.
pub(super) fn names<'a, 'p: 'a, Item>(
    table: Builder<'a, Item>,
    pair: impl Fn(&'a Item) -> &'a Pair<'p>,
) -> Builder<'a, Item> {
    table
        .cell(|item| pair(item).head)
        .shown("against", |item| against(pair(item).base, pair(item).head))
        .data("base_runtime", |item| &*pair(item).base.cell.runtime)
        .data("base_version", |item| &*pair(item).base.cell.version)
        .data("base_mode", |item| &*pair(item).base.cell.mode)
}
