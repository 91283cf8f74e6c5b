//! What changed: from release to release, from build to build, or between the sides of a comparison.

use crate::analysis::{Analysis, Verdict};
use crate::compare::Comparison;
use crate::quantity::Estimate;
use crate::views::history::Step;
use crate::views::study::{Effect, effects};
use crate::views::trends::Trend;
use crate::words::{group_by, list};

pub(crate) fn of_trends(trends: &[Trend]) -> Vec<String> {
    let (doubtful, sound): (Vec<&Trend>, Vec<&Trend>) = trends.iter().partition(|trend| trend.is_doubtful);
    let mut sentences: Vec<String> = sound.into_iter().map(of_trend).collect();
    if !doubtful.is_empty() {
        let names: Vec<String> = doubtful.iter().map(|trend| trend.new.line_name()).collect();
        sentences.push(format!(
            "This run cannot tell for {}. Those builds are not all the maker's (†), so a change may come from the \
             build, such as its LLVM. The charts and the table show them as measured.",
            names.join(", ")
        ));
    }
    sentences
}

fn of_trend(trend: &Trend) -> String {
    let Trend { old, new, change, .. } = trend;
    let name = new.line_name();
    let outcome = match trend.verdict {
        Verdict::Faster => format!("{name} got faster"),
        Verdict::Slower => format!("{name} got slower"),
        Verdict::Same => format!("{name} shows no change"),
        Verdict::Unsure => format!("It is unsure whether {name} changed"),
    };
    let [from, to] = [old, new].map(|it| format!("{}{}", it.cell.version, it.marks()));
    let build = if new.variant().is_empty() { String::new() } else { format!(", on the build {}", new.variant()) };
    let step = largest_step(&trend.steps).unwrap_or_default();
    format!("{outcome} from {from} to {to}: {} in time{build}.{step}", change.as_change())
}

fn largest_step(steps: &[Step]) -> Option<String> {
    let real = steps[1..].iter().filter(|step| !step.is_doubtful && step.verdict.is_some_and(Verdict::is_change));
    let changes = real.filter_map(|step| Some((&step.cell.cell.version, step.change?.value)));
    let (version, change) = changes.max_by_key(|(_, change)| change.distance_from_one())?;
    (steps.len() > 2).then(|| format!(" Its largest step came with {version} ({}).", change.as_change()))
}

/// What each variant changes against a plainer one, in each release.
pub(crate) fn of_builds(analysis: &Analysis) -> Vec<String> {
    let sentence = |((variant, plain), effects): ((&str, &str), Vec<Effect>)| {
        let changes = effects
            .iter()
            .map(|it| (on_part(it.cell.marked_release(), it.cell.shortfall_with(it.plain)), it.change, it.verdict));
        format!("The build {variant}, against {plain}: {}.", by_verdict(&changes.collect::<Vec<_>>()))
    };
    group_by(effects(analysis), |it| (it.cell.variant(), it.plain.variant())).into_iter().map(sentence).collect()
}

pub(crate) fn of_comparison(comparison: &Comparison) -> Vec<String> {
    let judged = comparison.judged().into_iter();
    let changes: Vec<_> = judged.map(|it| (on_part(it.head.marked_label(), it.part), it.change, it.verdict)).collect();
    let outcome = match changes.is_empty() {
        true => "No change is known.".to_owned(),
        false => format!("Against the base: {}.", by_verdict(&changes)),
    };
    [vec![outcome], comparison.losses_and_omissions()].concat()
}

fn on_part(name: String, part: Option<String>) -> String {
    part.map_or(name.clone(), |part| format!("{name}, only {part}"))
}

/// As in `faster on a 1 (-9.0%); no change on b 2`.
fn by_verdict(changes: &[(String, Estimate, Verdict)]) -> String {
    let clause = |verdict: Verdict| {
        let with_size = |(name, change, _): &(String, Estimate, Verdict)| match verdict.is_change() {
            true => format!("{name} ({})", change.value.as_change()),
            false => name.clone(),
        };
        let named: Vec<String> = changes.iter().filter(|it| it.2 == verdict).map(with_size).collect();
        let words = if verdict == Verdict::Same { "no change".to_owned() } else { verdict.to_string() };
        (!named.is_empty()).then(|| format!("{words} on {}", list(named)))
    };
    let verdicts = [Verdict::Faster, Verdict::Slower, Verdict::Same, Verdict::Unsure];
    verdicts.into_iter().filter_map(clause).collect::<Vec<_>>().join("; ")
}
