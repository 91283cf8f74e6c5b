//! Which runtime is the fastest, and how sure that is.

use crate::analysis::{Analysis, Best, CellResult, Choice};
use crate::run::Status;
use crate::words::list;

pub(crate) fn leaders(analysis: &Analysis) -> Vec<String> {
    let ranking = analysis.ranking();
    let ranked: Vec<&Best> = ranking.iter().filter(|it| it.ranks.is_some()).map(|it| &it.best).collect();
    let Some(&first) = ranked.first() else {
        return vec!["No runtime has a result for every test, so none is ranked.".to_owned()];
    };
    let rivals: Vec<&Best> =
        [first].into_iter().chain(ranked[1..].iter().copied().filter(|it| !first.is_ahead_of(it))).collect();
    let (name, figure) = (first.result.marked_release(), figure(analysis, first));
    let has_intervals = ranked.iter().all(|best| best.result.has_interval());
    let mut sentences = match ranked.get(1) {
        None => vec![format!("{name} {figure}.")],
        Some(_) if !has_intervals => vec![
            format!("{name} has the lowest figure: it {figure}."),
            "Without repeats, there is no telling whether that is by chance.".to_owned(),
        ],
        Some(_) if rivals.len() > 1 => vec![
            format!("{} are too close to call.", list(rivals.iter().map(|best| best.result.marked_release()))),
            format!("Of those, {name} {figure}."),
        ],
        Some(next) => vec![
            format!("{name} is the fastest: it {figure}."),
            format!(
                "The next figure is that of {}. {}",
                named_with_figure(&next.result),
                lead(&first.result, &next.result)
            ),
        ],
    };
    sentences.extend(on_common_build(analysis, first));
    if analysis.releases().len() > ranking.len() {
        sentences.push("Only each runtime's newest release is ranked.".to_owned());
    }
    let unranked: Vec<String> = ranking[ranked.len()..].iter().map(|it| it.best.result.release()).collect();
    if !unranked.is_empty() {
        sentences.push(format!("Not ranked, for want of a result in every test: {}.", list(unranked)));
    }
    sentences
}

fn lead(first: &CellResult, next: &CellResult) -> &'static str {
    let intervals = first.slowdown.zip(next.slowdown).and_then(|(first, next)| first.interval.zip(next.interval));
    match intervals {
        Some(((_, high), (low, _))) if low <= high => "Their intervals overlap, but their difference is beyond noise.",
        _ => "The lead is beyond noise.",
    }
}

fn named_with_figure(cell: &CellResult) -> String {
    format!("{} ({})", cell.marked_release(), cell.slowdown.map(|it| it.value.to_string()).unwrap_or_default())
}

/// Words that follow a release's name, such as `takes 2.03 times the time of native (1.99 to 2.07) on the build lime1`.
fn figure(analysis: &Analysis, best: &Best) -> String {
    let build = match best.choice {
        Some(Choice::Tie) => format!(" on the builds {}, which tie", list(&best.builds)),
        _ if best.builds.concat().is_empty() => String::new(),
        _ => format!(" on the build {}", best.builds.concat()),
    };
    let Some(slowdown) = best.result.slowdown.filter(|_| !best.result.is_reference) else {
        return format!("is the reference{build}, since the run has no native build");
    };
    let interval = slowdown.interval.map(|(low, high)| format!(" ({low} to {high})"));
    format!(
        "takes {} times the time of {}{}{build}",
        slowdown.value,
        analysis.reference(),
        interval.unwrap_or_default()
    )
}

/// A module that must run everywhere cannot use the leader's build if other runtimes refuse that.
fn on_common_build(analysis: &Analysis, leader: &Best) -> Option<String> {
    let mut releases = analysis.newest();
    releases.retain(|release| release.cells.iter().any(|cell| cell.status == Status::Ok));
    let on = |variant: &str| -> Vec<&CellResult> {
        let cells = releases.iter().flat_map(|release| release.cells.iter().copied());
        cells.filter(|cell| cell.variant() == variant && cell.status == Status::Ok).collect()
    };
    let running = on(leader.result.variant()).len();
    if running == releases.len() || leader.choice != Some(Choice::Sure) {
        return None;
    }
    let variants = releases.first()?.cells.iter().map(|cell| on(cell.variant()));
    let mut cells = variants.into_iter().find(|cells| cells.len() == releases.len())?;
    cells.sort_by_key(|cell| cell.slowdown.map(|it| it.value));
    let lowest = cells[0].slowdown.filter(|it| it.interval.is_some())?;
    cells.retain(|cell| !cell.slowdown.is_some_and(|it| it.is_apart_from(&lowest)));
    let outcome = match cells[..] {
        [only] => format!("{} leads", named_with_figure(only)),
        _ => format!("the intervals of {} overlap at the top", list(cells.iter().map(|cell| named_with_figure(cell)))),
    };
    let (all, common) = (releases.len(), cells[0].variant());
    let rare = leader.result.variant();
    Some(format!("Only {running} of the {all} releases ran {rare}. On {common}, which all ran, {outcome}."))
}
