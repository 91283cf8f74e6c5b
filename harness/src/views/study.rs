//! The study's tables: releases by year, by best build and by variant.

use super::published::Published;
use crate::analysis::{Analysis, Best, CellResult, Choice, ReleaseResults, Verdict};
use crate::quantity::Estimate;
use crate::run::Status;
use crate::table::{Builder, Table, Value};
use crate::words::{distinct, group_by};

const BASELINE: &str = "baseline";
const PLUS_MINUS: &str = "± gives the 95% interval.";
const TIES: &str = "A build is named only if it beats the others beyond noise. In a tie, each half of the rounds is taken \
                    from the build that won the other half, so that picking does not flatter the figure.";
const NO_RANKS: &str = "Each runtime is set against its own baseline, so none is ranked. `compare --base --head` sets the \
                        times of two against each other.";
const UNSURE: &str = "A build marked unsure had the lowest figure, but with one round there is no telling whether by \
                      chance. Measure with at least 2 rounds.";

/// A cell in a grid: its figure, or its status.
fn entry(cell: &CellResult, marks: &str) -> Value {
    let Some(slowdown) = cell.slowdown else { return cell.status.to_string().into() };
    let state = if cell.status == Status::Ok { String::new() } else { format!(" {}", cell.status) };
    Value::Figure(format!("{}{marks}{state}", slowdown.with_reach()), slowdown.value.0)
}

/// A row for each runtime and mode and a column for each year. A release with no year to itself gets a row of its own.
fn by_year<'a>(
    title: String,
    cells: &[&'a CellResult],
    show: impl Fn(&CellResult) -> Value,
    study: impl Fn(&CellResult) -> Option<Value>,
) -> Table {
    let slot = |it: &CellResult| (it.cell.runtime.clone(), it.cell.mode.clone(), it.cell.year);
    let first_of_slot: std::collections::HashMap<_, _> = cells.iter().rev().map(|it| (slot(it), &it.cell.id)).collect();
    let name = |it: &&&'a CellResult| match it.cell.year.is_some() && *first_of_slot[&slot(it)] == it.cell.id {
        true => it.line_name(),
        false => it.release(),
    };
    let rows = group_by(cells, name);
    let mut years = distinct(cells.iter().map(|it| it.cell.year));
    years.sort_by_key(|year| year.unwrap_or(u16::MAX));
    let mut table =
        Builder::new(title, &rows).shown("runtime", |row| &*row.0).facet("runtime", |row| &*row.1[0].cell.runtime);
    for year in years {
        let at = |row: &(String, Vec<&&'a CellResult>)| row.1.iter().map(|it| **it).find(|it| it.cell.year == year);
        let name = year.map_or("no year".to_owned(), |year| year.to_string());
        table = table.shown(&name, |row| at(row).map(&show)).shown(&format!("{name} published"), |row| study(at(row)?));
    }
    table.finish()
}

pub(super) fn versions(analysis: &Analysis, published: bool) -> Table {
    let cells: Vec<&CellResult> = analysis.releases().iter().map(ReleaseResults::first).collect();
    let theirs = |cell: &CellResult| analysis.published_release(cell).next().map(|row| row.version.as_str());
    let show = |it: &CellResult| {
        let absent = if it.status == Status::Unavailable { " unavailable" } else { "" };
        format!("{}{}{absent}", it.cell.version, it.marks()).into()
    };
    let records = Builder::new(String::new(), &cells)
        .release(|cell| cell)
        .data("year", |it| it.cell.year.map(usize::from))
        .data("source", |it| &*it.cell.origin.source)
        .data("stands_in_for", |it| it.cell.origin.stands_in_for.clone())
        .data("reported_version", |it| it.cell.origin.reported_version.clone())
        .when(published, |table| table.data("published_version", |it| theirs(it)))
        .data("note", |it| it.caveats());
    let study = |cell: &CellResult| theirs(cell).filter(|_| published).map(Value::from);
    by_year("Releases by year".to_owned(), &cells, show, study)
        .with_records_of(records.finish())
        .with_typed_notes(CellResult::mark_notes(&cells))
}

/// One plain record for each of `cells`.
fn records<'a>(analysis: &'a Analysis, cells: &'a [&'a CellResult], published: bool) -> Builder<'a, &'a CellResult> {
    Builder::new(String::new(), cells)
        .cell(|cell| cell)
        .slowdown(|cell| cell.slowdown)
        .data("tests", |cell| cell.counted())
        .data("status", |cell| cell.status.to_string())
        .when(published, |table| table.published(|cell| analysis.published(cell)))
        .remarks(|cell| cell)
}

pub(super) fn baseline(analysis: &Analysis, published: bool) -> Table {
    let cells: Vec<&CellResult> =
        analysis.releases().into_iter().flat_map(|it| it.cells).filter(|it| it.cell.variant == BASELINE).collect();
    let study = |cell: &CellResult| analysis.published(cell).filter(|_| published).map(Published::figure);
    let lead = if cells.is_empty() {
        "This run has no `baseline` variant; `--view best` shows the others by year."
    } else {
        PLUS_MINUS
    };
    by_year(analysis.title("Baseline slowdown by year"), &cells, |it| entry(it, &it.marks()), study)
        .with_records_of(records(analysis, &cells, published).finish())
        .with_notes([lead.to_owned()])
        .with_typed_notes(analysis.brief_notes(&cells))
}

fn best_columns<'a, Item>(
    table: Builder<'a, Item>,
    analysis: &Analysis,
    published: bool,
    best: impl Fn(&'a Item) -> &'a Best,
    items: &'a [Item],
) -> Table {
    let cells: Vec<&CellResult> = items.iter().map(|item| &best(item).result).collect();
    let any_choice = |choice: Choice| items.iter().any(|item| best(item).choice == Some(choice));
    table
        .release(|item| &best(item).result)
        .shown("year", |item| best(item).result.cell.year.map(usize::from))
        .slowdown(|item| best(item).result.slowdown)
        .shown("best build", |item| best(item).build())
        .data("variant", |item| {
            Some(best(item)).filter(|best| best.builds.len() == 1).map(|best| &*best.result.cell.variant)
        })
        .data("builds", |item| best(item).builds.join(", "))
        .data("tests", |item| best(item).result.counted())
        .both("status", |item| best(item).result.status.to_string())
        .when(published, |table| table.published(|item| analysis.published_best(&best(item).result)))
        .remarks(|item| &best(item).result)
        .data("choice", |item| best(item).choice.map(Choice::word))
        .notes(any_choice(Choice::Tie).then(|| TIES.to_owned()))
        .notes(any_choice(Choice::Unsure).then(|| UNSURE.to_owned()))
        .notes(analysis.brief_notes(&cells))
        .finish()
}

pub(super) fn best(analysis: &Analysis, published: bool) -> Table {
    let bests: Vec<Best> = analysis.releases().iter().map(ReleaseResults::best).collect();
    best_columns(Builder::new(analysis.title("Best build by year"), &bests), analysis, published, |best| best, &bests)
}

pub(super) fn ranking(analysis: &Analysis, published: bool) -> Table {
    let rows = analysis.ranking();
    let tied = rows.iter().any(|row| row.ranks.is_some_and(|ranks| ranks.first != ranks.last));
    let table = Builder::new(analysis.title("Ranking by best build"), &rows)
        .shown("rank", |row| row.ranks.map(|ranks| Value::Figure(ranks.label(), ranks.first as f64)))
        .data("rank", |row| row.ranks.map(|ranks| ranks.first))
        .data("last_rank", |row| row.ranks.map(|ranks| ranks.last))
        .notes(analysis.has_baselines().then(|| NO_RANKS.to_owned()))
        .notes(tied.then(|| "A range of ranks is a tie: those releases cannot be told apart.".to_owned()));
    best_columns(table, analysis, published, |row| &row.best, &rows)
}

/// A build against the plainest one of its release.
pub(crate) struct Effect<'a> {
    pub cell: &'a CellResult,
    pub plain: &'a CellResult,
    pub change: Estimate,
    /// As strict as the choice of a best build, so that the two never disagree.
    pub verdict: Verdict,
}

/// The effect of each build of the newest releases that has a module of its own.
pub(crate) fn effects(analysis: &Analysis) -> Vec<Effect<'_>> {
    let mut effects = Vec::new();
    for release in analysis.newest() {
        let Some(first) = release.plainest() else { continue };
        let modules =
            distinct(release.cells.iter().filter(|it| it.slowdown.is_some()).map(|it| it.measured_as())).len();
        for &cell in release.cells.iter().filter(|cell| cell.twin.is_none() && cell.cell.id != first.cell.id) {
            let plain = in_first_version(&release, cell).unwrap_or(first);
            effects.extend(cell.difference(plain).map(|difference| Effect {
                cell,
                plain,
                change: difference.estimate(),
                verdict: Verdict::among(difference, modules - 1),
            }));
        }
    }
    effects
}

/// For a variant `new/V`, the cell on `old/V`.
fn in_first_version<'a>(release: &ReleaseResults<'a>, cell: &CellResult) -> Option<&'a CellResult> {
    let build = &cell.cell.labelled.as_ref()?.build;
    let has_build = |other: &CellResult| other.cell.labelled.as_ref().is_some_and(|its| its.build == *build);
    let first = release.cells.iter().find(|other| other.slowdown.is_some() && has_build(other));
    first.copied().filter(|first| first.cell.id != cell.cell.id)
}

pub(crate) fn effects_table(analysis: &Analysis) -> Table {
    let effects = effects(analysis);
    Builder::new("Each build against a plainer or an earlier one".to_owned(), &effects)
        .cell(|effect| effect.cell)
        .change(|effect| Some(effect.change))
        .shown("verdict", |effect| effect.verdict.to_string())
        .shown("against", |effect| effect.plain.variant())
        .shown("only", |effect| effect.cell.shortfall_with(effect.plain))
        .notes(["A verdict allows for the number of builds, so it can be unsure where its interval alone is not."
            .to_owned()])
        .finish()
}

pub(super) fn features(analysis: &Analysis, published: bool) -> Table {
    let (releases, effects) = (analysis.newest(), effects(analysis));
    let cells: Vec<&CellResult> = releases.iter().flat_map(|release| release.cells.clone()).collect();
    let mut grid = Builder::new(analysis.title("Newest releases by variant"), &releases).release(ReleaseResults::first);
    for variant in distinct(cells.iter().map(|cell| &cell.cell.variant)) {
        let at = |release: &ReleaseResults<'_>| release.cells.iter().position(|it| it.cell.variant == *variant);
        let ours = |cell: &CellResult| entry(cell, if cell.twin.is_some() { "°" } else { "" });
        grid = grid.shown(if variant.is_empty() { "slowdown" } else { variant }, |release| {
            Some(ours(release.cells[at(release)?]))
        });
        grid = grid.when(published, |grid| {
            grid.shown("published", |release| Some(analysis.published(release.cells[at(release)?])?.figure()))
        });
    }
    let effect = |cell: &CellResult| effects.iter().find(|effect| effect.cell.cell.id == cell.cell.id);
    let records = records(analysis, &cells, published)
        .data("against", |cell| Some(&*effect(cell)?.plain.cell.variant))
        .change(|cell| Some(effect(cell)?.change))
        .data("verdict", |cell| Some(effect(cell)?.verdict.to_string()));
    grid.notes([PLUS_MINUS.to_owned()]).notes(analysis.brief_notes(&cells)).finish().with_records_of(records.finish())
}
