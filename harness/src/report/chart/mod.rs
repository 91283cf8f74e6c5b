//! Which charts a run gets, and what each one plots.

mod drawing;
mod measures;
mod scale;
mod sizes;

use anyhow::Result;

pub use drawing::Chart;
use drawing::{Emphasis, FEW, Frame, Point};
pub(super) use measures::tradeoffs;
pub(super) use sizes::crossovers;

use crate::analysis::{Analysis, CellResult, RankedRelease, Verdict};
use crate::compare::{Comparison, Finding, Gate};
use crate::measure::Measure;
use crate::note::{Note, Sign};
use crate::quantity::{Estimate, Ratio};
use crate::views::commits;
use crate::views::history::{self, Step};
use crate::views::study::effects;
use crate::views::trends::{Trend, trends};
use crate::words::{distinct, group_by};

/// The ranking, each runtime's trend, the effect of each variant and of each size, and the cost of a cold start, as far as the
/// run has them.
pub fn charts(analysis: &Analysis) -> Result<Vec<Chart>> {
    let mut charts = crossovers(analysis)?;
    // Slowdowns against different baselines do not belong on one axis.
    if !analysis.has_baselines() {
        charts.extend(ranking(analysis)?);
        for it in trends(analysis) {
            charts.extend(trend(analysis, &it)?);
        }
    }
    charts.extend(if analysis.is_of_many_commits() {
        history_chart(analysis, Measure::Time)?
    } else {
        features(analysis)?
    });
    charts.extend(tradeoffs(analysis)?);
    Ok(charts)
}

/// The first runtime's releases in order, with the real steps in `measure` marked.
pub fn history_chart(analysis: &Analysis, measure: Measure) -> Result<Option<Chart>> {
    let has_commits = !analysis.manifest.suite.commits.is_empty();
    match if has_commits { commits::lines(analysis, measure) } else { history::lines(analysis, measure) }.first() {
        Some(steps) if measure.stands_for_time() && !analysis.has_baselines() => releases(analysis, "history", steps),
        Some(steps) => measures::history(analysis, measure, steps),
        None => Ok(None),
    }
}

/// Where and when a run was measured.
fn place(run: &Analysis) -> String {
    let (cpu, day) = (&run.manifest.host.cpu, run.manifest.started.split('T').next().unwrap_or_default());
    if cpu.is_empty() { "CPU not recorded.".to_owned() } else { format!("{cpu}, {day}.") }
}

/// What each run measured, where and when. Whatever leaves the page carries this.
pub(super) fn sources(runs: &[&Analysis]) -> Vec<String> {
    distinct(runs.iter().map(|run| format!("{}. {}", run.workload(), place(run))))
}

/// What a chart of `cells` must say to be understood away from its page.
fn caption(runs: &[&Analysis], cells: &[&CellResult]) -> Vec<String> {
    let mut sentences = sources(runs);
    if cells.iter().any(|cell| cell.slowdown.is_some_and(|it| it.interval.is_some())) {
        sentences.push("Whiskers are 95% intervals.".to_owned());
    }
    sentences.extend(CellResult::mark_notes(cells).into_iter().filter_map(|note| match note {
        Note::Sign(Sign::Twin | Sign::UsersNote, _) => None,
        Note::Sign(sign, _) => Some(format!("{sign}.")),
        _ => None,
    }));
    sentences
}

fn slowdowns(analysis: &Analysis, name: &str, title: String, cells: &[&CellResult]) -> Frame {
    let subtitles = vec![format!("Times the time of {}; lower is better", analysis.reference())];
    let tick_text = |tick: f64| ((tick * 1000.0).round() / 1000.0).to_string();
    Frame { name: name.to_owned(), title, subtitles, caption: caption(&[analysis], cells), tick_text }
}

fn changes(name: &str, title: &str, caption: Vec<String>) -> Frame {
    let subtitles = vec!["Lower is better. Orange is a change beyond noise".to_owned()];
    let tick_text = |tick: f64| Ratio(tick).as_change().replace(".0%", "%").replace("+0%", "0").replace("-0%", "0");
    Frame { name: name.to_owned(), title: title.to_owned(), subtitles, caption, tick_text }
}

fn change(label: String, detail: String, change: Estimate, verdict: Verdict) -> Point {
    let emphasis = if verdict.is_change() { Emphasis::Strong } else { Emphasis::Plain };
    Point { label, detail, figure: change.value.as_change(), estimate: Some(change), emphasis, limit: None }
}

pub(super) fn ranking(analysis: &Analysis) -> Result<Option<Chart>> {
    let mut ranking = analysis.ranking();
    ranking.retain(|it| it.best.result.slowdown.is_some());
    let has_ranked = ranking.iter().any(|it| it.ranks.is_some());
    let points = ranking.iter().map(|RankedRelease { best, ranks }| {
        let (name, estimate) = (best.result.marked_release(), best.result.slowdown);
        let figure = estimate.map(|it| it.value.to_string()).unwrap_or_default();
        match ranks {
            Some(ranks) => Point {
                label: format!("{}. {name}", ranks.label()),
                detail: best.build(),
                figure,
                estimate,
                ..Point::default()
            },
            // Its figure is of other tests, so it gets no bar beside theirs.
            None => Point {
                label: name,
                detail: "partial, not ranked".to_owned(),
                figure,
                estimate: estimate.filter(|_| !has_ranked),
                ..Point::default()
            },
        }
    });
    let cells: Vec<&CellResult> = ranking.iter().map(|it| &it.best.result).collect();
    let is_every_cell = analysis.runtime_cells().count() == cells.len();
    let title = match (analysis.releases().len() > ranking.len(), is_every_cell) {
        (true, _) => "Slowdown of the newest releases, by best build",
        (false, false) => "Slowdown by best build",
        (false, true) => "Slowdown",
    };
    let frame = slowdowns(analysis, "ranking", title.to_owned(), &cells);
    drawing::rows(&frame, &points.collect::<Vec<_>>())
}

/// A chart of one row, which the page's script copies for each cell that a reader selects.
pub(super) fn pattern(analysis: &Analysis) -> Result<Option<Chart>> {
    let cells: Vec<&CellResult> = analysis.cells().iter().filter(|cell| cell.slowdown.is_some()).collect();
    let widest = cells.iter().max_by_key(|cell| cell.label().len()).map(|cell| Point {
        label: cell.marked_release(),
        detail: cell.marked_variant(),
        figure: Ratio::ONE.to_string(),
        estimate: Some(Estimate { value: Ratio::ONE, interval: None }),
        ..Point::default()
    });
    let mut frame = slowdowns(analysis, "selection", "Slowdown (lower is better)".to_owned(), &cells);
    frame.subtitles = ["base", "tests"].map(String::from).into();
    // The reader chooses the tests, and the script counts them in a subtitle.
    frame.caption[0] = format!("{}. {}", analysis.subject(), place(analysis));
    frame.caption.extend(cells.iter().any(|cell| cell.twin.is_some()).then(|| format!("{}.", Sign::Twin)));
    drawing::rows(&frame, widest.as_slice())
}

pub(super) fn features(analysis: &Analysis) -> Result<Option<Chart>> {
    let mut effects = effects(analysis);
    effects.sort_by_key(|effect| effect.change.value);
    let plain = distinct(effects.iter().map(|effect| effect.plain.variant()));
    let points = group_by(&effects, |it| it.cell.variant()).into_iter().flat_map(|group| group.1).map(|it| {
        let against = if plain.len() > 1 { format!(" against {}", it.plain.variant()) } else { String::new() };
        let part = it.cell.shortfall_with(it.plain).map(|part| format!(", {part}")).unwrap_or_default();
        change(it.cell.marked_release(), format!("{}{against}{part}", it.cell.variant()), it.change, it.verdict)
    });
    let title = match plain[..] {
        [only] => format!("Change in time against the build {only}"),
        _ => "Change in time from one build to another".to_owned(),
    };
    let cells: Vec<&CellResult> = effects.iter().map(|effect| effect.cell).collect();
    drawing::rows(&changes("features", &title, caption(&[analysis], &cells)), &points.collect::<Vec<_>>())
}

pub(super) fn comparison(comparison: &Comparison) -> Result<Option<Chart>> {
    let judged = comparison.judged();
    let points = judged.iter().map(|it| change(it.head.marked_release(), it.detail(), it.change, it.verdict));
    let cells: Vec<&CellResult> = judged.iter().flat_map(|it| [it.base, it.head]).collect();
    let frame = changes("comparison", comparison.subject(), caption(&comparison.runs, &cells));
    drawing::rows(&frame, &points.collect::<Vec<_>>())
}

/// Each change that a gate judged, with its limit.
pub(super) fn gate(comparison: &Comparison) -> Result<Option<Chart>> {
    let findings = comparison.findings();
    let point = |it: &Finding| Point {
        label: it.head.marked_label(),
        detail: it.subject.clone(),
        figure: it.figure.map_or("no figure".to_owned(), |(change, _)| change.value.as_change()),
        estimate: it.figure.map(|(change, _)| change),
        emphasis: match it.state {
            Some(Gate::Tripped) => Emphasis::Strong,
            Some(Gate::Passed) => Emphasis::Plain,
            _ => Emphasis::Doubtful,
        },
        limit: it.figure.map(|(_, limit)| limit),
    };
    let cells: Vec<&CellResult> = findings.iter().flat_map(|it| [it.base, it.head]).collect();
    let mut frame = changes("gate", "Change against the gate's limit", caption(&comparison.runs, &cells));
    frame.subtitles = vec!["The dashed line is the limit. Orange trips the gate, and grey is undecided".to_owned()];
    drawing::rows(&frame, &findings.iter().map(point).collect::<Vec<_>>())
}

pub(super) fn trend(analysis: &Analysis, trend: &Trend) -> Result<Option<Chart>> {
    let cell = &trend.new.cell;
    let name = if cell.other_mode { format!("{}-{}", cell.runtime, cell.mode) } else { cell.runtime.clone() };
    releases(analysis, &format!("trend-{}", fit_for_a_file(&name)), &trend.steps)
}

fn fit_for_a_file(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-")
}

fn releases(analysis: &Analysis, name: &str, steps: &[Step]) -> Result<Option<Chart>> {
    let measured: Vec<&Step> = steps.iter().filter(|step| step.cell.is_complete()).collect();
    let points: Vec<Point> = measured.iter().map(|step| release(analysis, step, measured.len() <= FEW)).collect();
    let cells: Vec<&CellResult> = measured.iter().map(|step| step.cell).collect();
    let first = steps[0].cell;
    let build = if first.variant().is_empty() { String::new() } else { format!(", on {}", first.variant()) };
    let title = match analysis.commit_of(first) {
        Some(_) => format!("Slowdown by commit, on {}", first.release()),
        None => format!("{} by release{build}", first.line_name()),
    };
    let mut frame = slowdowns(analysis, name, title, &cells);
    let legend = [
        (Emphasis::Strong, "Orange is a step beyond noise."),
        (Emphasis::Doubtful, "A dashed step may come from the build, and is no trend of the runtime."),
    ];
    let used = legend.into_iter().filter(|(emphasis, _)| points.iter().any(|point| point.emphasis == *emphasis));
    frame.caption.extend(used.map(|(_, words)| words.to_owned()));
    drawing::line(&frame, &points)
}

fn release(analysis: &Analysis, step: &Step, is_among_few: bool) -> Point {
    let emphasis = match step.verdict {
        _ if step.is_doubtful => Emphasis::Doubtful,
        Some(verdict) if verdict.is_change() => Emphasis::Strong,
        _ => Emphasis::Plain,
    };
    let figure = match step.change {
        _ if is_among_few => step.cell.slowdown.map(|it| it.value.to_string()),
        change => change.filter(|_| emphasis == Emphasis::Strong).map(|it| it.value.as_change()),
    };
    let (cell, commit) = (step.cell, analysis.commit_of(step.cell));
    Point {
        label: commit.map_or_else(|| format!("{}{}", cell.cell.version, cell.marks()), |commit| commit.label.clone()),
        detail: cell.released().filter(|_| commit.is_none()).unwrap_or_default(),
        figure: figure.unwrap_or_default(),
        estimate: step.cell.slowdown,
        emphasis,
        limit: None,
    }
}
