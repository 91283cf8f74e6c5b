//! Each commit of a project against the one before it.

use std::cmp::Reverse;

use super::history::{Step, steps_of};
use crate::analysis::{Analysis, Basis, CellResult, DEFAULT_MARGIN, Verdict};
use crate::measure::Measure;
use crate::quantity::Ratio;
use crate::run::Commit;
use crate::table::{Builder, Table, Value};
use crate::words::{group_by, list, shortened};

const MOST_LETTERS_OF_SUBJECT: usize = 40;
const SKIPPED: &str = "skipped";
const MEANING: &str = "Change is against the commit before. `faster` and `slower` mark real steps: they are over 2% in the mean or in one test, and allow \
                       for the number of commits. `instructions` is the exact change in work.";

/// A commit on one release, in one build.
struct Row<'a> {
    commit: &'a Commit,
    /// Any cell of that release and build.
    line: &'a CellResult,
    /// `None` if the commit was skipped.
    step: Option<&'a Step<'a>>,
}

impl Analysis {
    /// Whether the run is a history of commits, and not only two that are set against each other.
    pub(crate) fn is_of_many_commits(&self) -> bool {
        self.manifest.suite.commits.len() > 2
    }

    /// The commit that `cell` was built from, if the run has commits.
    pub(crate) fn commit_of(&self, cell: &CellResult) -> Option<&Commit> {
        let label = &cell.cell.labelled.as_ref()?.label;
        self.manifest.suite.commits.iter().find(|commit| commit.label == *label)
    }
}

fn build_of(cell: &CellResult) -> &str {
    cell.cell.labelled.as_ref().map_or("", |labelled| &labelled.build)
}

/// The commits on each release and in each build, from old to new.
pub(crate) fn lines(analysis: &Analysis, measure: Measure) -> Vec<Vec<Step<'_>>> {
    let cells = analysis.runtime_cells().filter(|cell| analysis.commit_of(cell).is_some());
    let by_line = group_by(cells, |&cell| (cell.release(), build_of(cell)));
    let mut lines: Vec<Vec<Step>> = by_line.into_iter().map(|(_, cells)| steps_of(analysis, measure, &cells)).collect();
    for steps in lines.iter_mut().filter(|_| measure.stands_for_time()) {
        let comparisons = analysis.tests.len() * (steps.len() - 1);
        steps.iter_mut().for_each(|step| judge(analysis, step, comparisons));
    }
    lines
}

/// A commit often changes one test of many, which hardly moves their mean. And any commit can move a time by a little, through
/// what no layout varies. So it is marked if the mean has moved by over the margin, or one test surely has.
fn judge<'a>(analysis: &'a Analysis, step: &mut Step<'a>, comparisons: usize) {
    let moved = analysis.tests.iter().enumerate().filter_map(|(place, test)| {
        let change =
            step.cell.difference_on(step.before?, [(place, place)], Basis::OneRun)?.estimate_among(comparisons);
        let is_sure = change.is_above(Ratio(1.0 + DEFAULT_MARGIN)) || change.is_below(Ratio(1.0 - DEFAULT_MARGIN));
        is_sure.then_some((test.name.as_str(), change.value))
    });
    step.largest = moved.max_by_key(|(_, change)| change.distance_from_one());
    let is_small = step.change.is_some_and(|change| change.value.is_within(DEFAULT_MARGIN));
    step.verdict = step.verdict.map(|verdict| match step.largest {
        _ if verdict.is_change() && !is_small => verdict,
        Some((_, change)) if change > Ratio::ONE => Verdict::Slower,
        Some(_) => Verdict::Faster,
        None if verdict.is_change() => Verdict::Unsure,
        None => verdict,
    });
}

pub(super) fn table(analysis: &Analysis, measure: Measure) -> Table {
    let (lines, commits) = (lines(analysis, measure), &analysis.manifest.suite.commits);
    let mut rows = Vec::new();
    for steps in &lines {
        for commit in commits {
            let step = steps.iter().find(|step| analysis.commit_of(step.cell) == Some(commit));
            rows.extend((step.is_some() || commit.skipped.is_some()).then_some(Row {
                commit,
                line: steps[0].cell,
                step,
            }));
        }
    }
    let cells: Vec<&CellResult> = lines.iter().flatten().map(|step| step.cell).collect();
    let is_time = measure.stands_for_time();
    let title = if is_time {
        analysis.title("Slowdown by commit")
    } else {
        format!("{measure} by commit (lower is better): {}", analysis.workload())
    };
    let figure = |row: &Row| Some(Value::of(measure, row.step?.cell.overall(measure, Measure::Time)?.value));
    let instructions = |row: &Row| Some(row.step?.cell.change_in(Measure::Instructions, row.step?.before?, 1)?.value);
    let reason = |row: &Row| row.commit.skipped.clone().or_else(|| Some(row.step?.cell.reason.as_ref()?.to_string()));
    let skips = commits.iter().filter_map(|it| Some(format!("{} was skipped: {}", it.label, it.skipped.as_ref()?)));
    Builder::new(title, &rows)
        .release(|row| row.step.map_or(row.line, |step| step.cell))
        .shown("build", |row| build_of(row.line))
        .data("variant", |row| format!("{}/{}", row.commit.label, build_of(row.line)))
        .shown("commit", |row| &*row.commit.label)
        .shown("subject", |row| shortened(&row.commit.subject, MOST_LETTERS_OF_SUBJECT))
        .when(is_time, |table| table.compact_slowdown(|row| row.step?.cell.slowdown))
        .when(!is_time, |table| {
            table.shown(&measure.to_string(), figure).data("measure", |_| measure.to_string()).data("value", figure)
        })
        .change(|row| row.step?.change)
        .both("step", |row| Some(row.step?.verdict?.in_words(measure)))
        .shown("instructions", |row| instructions(row).map(Value::change))
        .shown("largest test step", |row| {
            row.step?.largest.map(|(test, change)| format!("{test} {}", change.as_change()))
        })
        .data("step_test", |row| Some(row.step?.largest?.0))
        .data("step_test_change", |row| Some(row.step?.largest?.1))
        .data("tests", |row| Some(row.step?.cell.counted()))
        .both("status", |row| row.step.map_or(SKIPPED.to_owned(), |step| step.cell.status.to_string()))
        .data("reason", reason)
        .data("core", |row| Some(row.step?.cell.core?.to_string()))
        .data("commit", |row| &*row.commit.id)
        .data("subject", |row| &*row.commit.subject)
        .data("instructions", instructions)
        .notes([MEANING.to_owned()])
        .notes(skips)
        .notes(analysis.notes(&cells))
        .finish()
}

/// A sentence for each commit that changed the time: first those that slowed it, and of those the worst.
pub(crate) fn findings(analysis: &Analysis) -> Vec<String> {
    let lines = lines(analysis, Measure::Time);
    let mut real: Vec<&Step> =
        lines.iter().flatten().filter(|step| step.verdict.is_some_and(Verdict::is_change)).collect();
    real.sort_by_key(|step| {
        Reverse((step.verdict == Some(Verdict::Slower), step.change.map(|it| it.value.distance_from_one())))
    });
    let has_builds = lines.iter().any(|steps| build_of(steps[0].cell) != build_of(lines[0][0].cell));
    let on_line = |step: &&Step| {
        let build = if has_builds { format!(" in the build {}", build_of(step.cell)) } else { String::new() };
        let of_test =
            step.largest.filter(|_| analysis.tests.len() > 1).map(|(test, it)| format!(" ({test} {})", it.as_change()));
        Some(format!(
            "{} on {}{build}{}",
            step.change?.value.as_change(),
            step.cell.release(),
            of_test.unwrap_or_default()
        ))
    };
    let mut sentences = Vec::new();
    if !real.iter().any(|step| step.verdict == Some(Verdict::Slower)) {
        sentences.push("No commit surely made it slower.".to_owned());
    }
    for ((_, is_slower), steps) in group_by(real, |step| {
        (analysis.commit_of(step.cell).map(|it| &it.label), step.verdict == Some(Verdict::Slower))
    }) {
        let Some(Commit { label, subject, .. }) = analysis.commit_of(steps[0].cell) else { continue };
        let effect = if is_slower { Verdict::Slower } else { Verdict::Faster };
        sentences.push(format!(
            "The commit {label}, “{subject}”, made it {effect}: {}.",
            list(steps.iter().filter_map(on_line))
        ));
    }
    sentences
}
