//! What a run found, in sentences whose verbs the statistics choose.

use crate::analysis::{MARGIN, Verdict};
use crate::run::Status;
use crate::table::ratio;
use crate::views::study::effects;
use crate::words::{count, group_by, list, percent};
use crate::{Analysis, CellResult, Estimate};

const NOT_THE_MAKERS: &str = "In builds that are not the maker's (†), a change may come from the build, such as its \
                              LLVM, and is no trend of the runtime. As measured:";

pub(super) fn findings(analysis: &Analysis) -> Vec<String> {
    [Vec::from_iter(fastest(analysis)), trends(analysis), features(analysis), troubles(analysis)].concat()
}

fn fastest(analysis: &Analysis) -> Option<String> {
    let ranking = analysis.ranking();
    let leaders: Vec<&CellResult> =
        ranking.iter().filter(|row| row.1.is_some_and(|rank| rank.0 == 1)).map(|row| &row.0.result).collect();
    let slowdown = leaders.first()?.slowdown?;
    let interval = slowdown.interval.map(|(low, high)| format!(" ({} to {})", ratio(low), ratio(high)));
    let build = leaders[0].variant();
    let build = if analysis.subjects().any(|cell| cell.variant() != build) { " with its best build" } else { "" };
    let figure = format!(
        "{} times the time of {}{}{build}",
        ratio(slowdown.value),
        analysis.reference(),
        interval.unwrap_or_default()
    );
    let names = list(leaders.iter().map(|cell| cell.marked_release()));
    Some(match (leaders.len(), ranking.iter().filter(|row| row.1.is_some()).count()) {
        (_, 1) => format!("{names} takes {figure}."),
        (1, _) if analysis.fastest.is_some() => format!("{names} is the fastest."),
        (1, _) => format!("{names} is the fastest: it takes {figure}."),
        _ => format!("{names} tie for fastest. The first takes {figure}."),
    })
}

/// Each runtime's oldest and newest release on the first variant that both ran.
fn trends(analysis: &Analysis) -> Vec<String> {
    let measured = analysis.releases().into_iter().filter(|release| release.plain().is_some());
    let of_line = |(_, releases): (_, Vec<crate::analysis::Release>)| {
        let [oldest, .., newest] = &releases[..] else { return None };
        let (old, new, change) = oldest.cells.iter().find_map(|old| {
            let new = newest.cells.iter().find(|new| new.cell.variant == old.cell.variant)?;
            Some((old, new, new.change_from(old)?))
        })?;
        let span = format!("from {}{} to {}{}", old.cell.version, old.marks(), new.cell.version, new.marks());
        let name = if old.cell.other_mode {
            format!("{} ({})", old.cell.runtime, old.cell.mode)
        } else {
            old.cell.runtime.clone()
        };
        let claim = match Verdict::of(change, MARGIN) {
            Verdict::Faster => format!("{name} got faster"),
            Verdict::Slower => format!("{name} got slower"),
            Verdict::Same => format!("{name} shows no change"),
            Verdict::Unsure => format!("It is unsure whether {name} changed"),
        };
        Some(format!("{claim} {span}: {} in time.", change.as_change()))
    };
    let lines = group_by(measured, |release| (&release.first().cell.runtime, &release.first().cell.mode));
    let (doubtful, mut trends): (Vec<String>, _) =
        lines.into_iter().filter_map(of_line).partition(|it| it.contains('†'));
    if !doubtful.is_empty() {
        trends.push(format!("{NOT_THE_MAKERS} {}", doubtful.join(" ")));
    }
    trends
}

fn features(analysis: &Analysis) -> Vec<String> {
    let effects = effects(analysis);
    let of_variant = |((variant, plain), effects): ((&str, &str), Vec<&crate::views::study::Effect>)| {
        let clause = |verdict: Verdict, words: &str| {
            let name = |cell: &CellResult, change: Estimate| match verdict.is_step() {
                true => format!("{} ({})", cell.release(), percent(change.value)),
                false => cell.release(),
            };
            let named: Vec<String> = effects
                .iter()
                .filter(|it| Verdict::of(it.change, MARGIN) == verdict)
                .map(|it| name(it.cell, it.change))
                .collect();
            (!named.is_empty()).then(|| format!("{words} on {}", list(named)))
        };
        let clauses = [
            (Verdict::Faster, "faster"),
            (Verdict::Slower, "slower"),
            (Verdict::Same, "no change"),
            (Verdict::Unsure, "unsure"),
        ];
        let clauses: Vec<String> = clauses.into_iter().filter_map(|(verdict, words)| clause(verdict, words)).collect();
        format!("The build {variant}, against {plain}: {}.", clauses.join("; "))
    };
    group_by(&effects, |it| (it.cell.variant(), it.plain.variant())).into_iter().map(of_variant).collect()
}

fn troubles(analysis: &Analysis) -> Vec<String> {
    let kinds = [
        (Status::Suspect, "probably interpreted, and not ranked"),
        (Status::Failed, "failed"),
        (Status::Partial, "lacking some tests"),
        (Status::Unavailable, "could not be had"),
    ];
    let of_kind = |(status, words): (Status, &str)| {
        let cells: Vec<&CellResult> = analysis.subjects().filter(|cell| cell.status == status).collect();
        let releases = group_by(&cells, |cell| cell.release()).into_iter().map(|group| group.0);
        (!cells.is_empty()).then(|| format!("{} {words}: {}.", count(cells.len(), "cell"), list(releases)))
    };
    kinds.into_iter().filter_map(of_kind).collect()
}
