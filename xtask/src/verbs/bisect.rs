//! `bisect`: finds the release in which a runtime's speed changed.

use std::cell::Cell;
use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wasmgauge_harness::run::{Run, Status, Writer};
use wasmgauge_harness::{Analysis, Estimate, Measure, Ratio, Selection, Spec, version_order};

use super::release_range::{ReleaseRange, only_measure};
use super::{Common, Outcome, bug_report, print};
use crate::measure::schedule::MOST_ROUNDS;
use crate::pipeline::{self, Destination, Resources};
use crate::plan::settings::Settings;
use crate::plan::{self, PlannedRun};
use crate::support::fault::CannotMeasure;
use crate::support::progress;

/// When a step is unsure, it is measured anew with these multiples of the rounds. Each is another chance for noise to
/// look like a change, so all intervals allow for their number.
const EFFORTS: [u32; 3] = [1, 2, 4];
/// A difference under this fraction is not worth a search.
const LEAST_CHANGE: f64 = 0.01;

#[derive(clap::Args)]
pub struct Args {
    /// The runtime, as NAME or NAME:MODE
    name: Option<Spec>,
    /// A release on one side of the change
    #[arg(long, value_name = "VERSION")]
    good: String,
    /// A release on the other side; it may be the older or the faster one
    #[arg(long, value_name = "VERSION")]
    bad: String,
    /// The folder that keeps the run of each step [default: a new one in ./runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

/// The change from each of some releases to the next, or the first of them that does not run.
type Steps = Result<Vec<Estimate>, Broken>;

#[derive(Default)]
struct Broken {
    release: String,
    why: String,
}

impl Broken {
    /// The error for a release that the search cannot do without.
    fn into_error(self) -> anyhow::Error {
        anyhow!("{} does not run: {}", self.release, self.why).context(CannotMeasure)
    }
}

pub fn run(common: &Common, Args { name, good, bad, out, settings }: Args) -> Result<Outcome> {
    let name = name.context(
        "name the runtime whose releases to search. To find one of your own commits, use `history --revs GOOD..BAD` \
         with --cargo or --suite",
    )?;
    let is_javascript = settings.own.js.is_some();
    ensure!((usize::from(is_javascript)..=1).contains(&settings.select.variant.len()), "bisect takes one --variant");
    ensure!(settings.sampling.shard.is_none(), "each step of bisect needs the one before, so it takes no --shard");
    out.iter().try_for_each(|folder| Writer::check_free(folder))?;
    let subject = only_measure(&settings)?;
    common.with_resources(&settings.select.definition.clone(), |resources| {
        let range = ReleaseRange::new(resources, name, settings)?;
        let (from, to) = if version_order(&good, &bad) == Ordering::Greater { (&bad, &good) } else { (&good, &bad) };
        let versions = range.between(resources, Some(from), Some(to))?;
        ensure!(versions.len() > 1, "--good and --bad take in only {}: widen the range", versions[0]);
        for (asked, found) in [(from, &versions[0]), (to, &versions[versions.len() - 1])] {
            if !found.starts_with(asked.trim_start_matches('v')) {
                progress::warn(&format!("no source lists {asked}; using {found}"));
            }
        }
        progress::say(&estimate(versions.len()));
        let (evidence, steps) = (out.map_or_else(|| pipeline::new_folder(&pipeline::now()), Ok)?, Cell::new(0));
        let last_step = || evidence.join(format!("step-{}", steps.get()));
        let (finding, outcome) = search(range.name(), subject, &versions, |releases, effort| {
            steps.set(steps.get() + 1);
            measure(resources, &range, releases, effort, steps.get(), &last_step())
        })?;
        print(&finding)?;
        progress::say(&format!("the run of each step is in {}", evidence.display()));
        if matches!(outcome, Outcome::Done) {
            let (verdict, explains) =
                (finding.lines().next().unwrap_or_default(), subject.stands_for_time() && !is_javascript);
            print(&bug_report::of(resources, &range, &last_step(), verdict, explains)?)?;
        }
        Ok(outcome)
    })
}

fn measure(
    resources: Resources,
    range: &ReleaseRange,
    releases: &[&String],
    effort: u32,
    step: u64,
    folder: &Path,
) -> Result<Steps> {
    let mut settings = range.of(releases);
    let of_preset = resources.catalog.preset(settings.select.preset.as_deref())?.rounds;
    let rounds = settings.sampling.rounds.or(of_preset).unwrap_or(plan::ROUNDS);
    settings.sampling.rounds =
        Some((effort * rounds.max(settings.sampling.layouts.unwrap_or(2)).max(2)).min(MOST_ROUNDS));
    // Each step has layouts of its own, so that the luck of one set cannot both steer the search and confirm it.
    settings.sampling.seed = Some(settings.sampling.seed.unwrap_or(0).wrapping_add(step));
    let planned = PlannedRun::new(resources.catalog, resources.cache, &settings)?;
    pipeline::bench(resources, &planned, Destination(Some(folder.to_owned())), None)?;
    let analysis = Analysis::new(&Run::open(folder)?, &Selection::default())?;
    analysis.warnings().iter().for_each(|warning| progress::warn(&warning.to_string()));
    let mut cells = Vec::new();
    for &release in releases {
        match analysis.cells().iter().find(|it| it.cell.version == *release) {
            Some(cell) if cell.status == Status::Ok => cells.push(cell),
            cell => {
                let why =
                    cell.and_then(|it| it.reason.as_ref()).map_or("it cannot be had".to_owned(), ToString::to_string);
                return Ok(Err(Broken { release: release.clone(), why }));
            }
        }
    }
    let subject = only_measure(&settings)?;
    let changes =
        cells.windows(2).map(|pair| pair[1].change_in(subject, pair[0], EFFORTS.len())).collect::<Option<_>>();
    changes.with_context(|| format!("the releases have no {subject} to compare")).context(CannotMeasure).map(Ok)
}

/// Said before anything is fetched. The ends are measured twice, and each halving takes three releases.
fn estimate(releases: usize) -> String {
    let halvings = (releases - 1).next_power_of_two().ilog2() as usize;
    let measured = if halvings == 0 { 2 } else { 3 * halvings + 4 };
    format!(
        "searching {releases} releases. With a shipped suite and an empty cache, expect roughly {} min, and up to seven times \
         that if the change is small; --test chooses less",
        (measured * super::history::USUAL_SECONDS).div_ceil(60)
    )
}

/// Halves the range, each time keeping the half that holds more of the change.
fn search(
    name: &str,
    subject: Measure,
    versions: &[String],
    measure: impl Fn(&[&String], u32) -> Result<Steps>,
) -> Result<(String, Outcome)> {
    let until = |releases: &[&String], sure: &dyn Fn(&[Estimate]) -> bool| -> Result<(Steps, bool)> {
        let mut steps = Err(Broken::default());
        for effort in EFFORTS {
            steps = measure(releases, effort)?;
            if steps.as_ref().map_or(true, |steps| sure(steps)) {
                return Ok((steps, true));
            }
        }
        Ok((steps, false))
    };
    let ends = |old: &String, new: &String| -> Result<(Estimate, bool)> {
        let (steps, sure) = until(&[old, new], &|steps| steps[0].differs(LEAST_CHANGE))?;
        Ok((steps.map_err(Broken::into_error)?[0], sure))
    };
    let (first, last) = (&versions[0], &versions[versions.len() - 1]);
    let (whole, differs) = ends(first, last)?;
    if !differs {
        return Ok((
            format!("No change to find: {name} {last} against {first} is {}.\n", whole.as_change()),
            Outcome::Failed,
        ));
    }
    let (mut left, mut notes): (Vec<&String>, Vec<String>) = (versions.iter().collect(), Vec::new());
    while left.len() > 2 {
        let middle = left.len() / 2;
        let (steps, sure) =
            until(&[left[0], left[middle], left[left.len() - 1]], &|steps| steps[0].is_apart_from(&steps[1]))?;
        match steps {
            Err(Broken { release, why }) if release == *left[middle] => {
                notes.push(format!("Skipped {}, since it does not run: {why}.", left.remove(middle)));
            }
            Err(end) => return Err(end.into_error()),
            Ok(steps) => {
                progress::say(&format!(
                    "up to {}: {}; after it: {}",
                    left[middle],
                    steps[0].as_change(),
                    steps[1].as_change()
                ));
                notes.extend(
                    (!sure).then(|| format!("Unsure: about as much changed before {} as after it.", left[middle])),
                );
                let earlier = (steps[0].value > steps[1].value) == (whole.value > Ratio::ONE);
                left = if earlier { left[..=middle].to_vec() } else { left[middle..].to_vec() };
            }
        }
    }
    // Measured anew, since the figures that steered the search were picked for being large.
    let (step, sure) = if versions.len() == 2 { (whole, true) } else { ends(left[0], left[1])? };
    let verdict = match (sure, step.value > Ratio::ONE) {
        (false, _) => "changed gradually; the likeliest step is",
        (true, true) if !subject.is_a_time() => "needs more from",
        (true, false) if !subject.is_a_time() => "needs less from",
        (true, true) => "got slower in",
        (true, false) => "got faster in",
    };
    let finding = format!("{name} {verdict} {}: {} in {subject} against {}.", left[1], step.as_change(), left[0]);
    notes.splice(0..0, [finding, format!("From {first} to {last} the change is {}.", whole.as_change())]);
    Ok((notes.join("\n") + "\n", Outcome::Done))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches releases 0, 1, … with these times. A time of 0 does not run; the noise shrinks with effort.
    fn found(times: &[f64], noise: f64) -> String {
        let versions: Vec<String> = (0..times.len()).map(|version| version.to_string()).collect();
        let measure = |releases: &[&String], effort: u32| {
            let times: Vec<f64> = releases.iter().map(|release| times[release.parse::<usize>().unwrap()]).collect();
            let reach = 1.0 + noise / f64::from(effort);
            let step = |value: f64| Estimate {
                value: Ratio(value),
                interval: Some((Ratio(value / reach), Ratio(value * reach))),
            };
            Ok(if let Some(broken) = times.iter().position(|&time| time == 0.0) {
                Err(Broken { release: releases[broken].clone(), why: "it crashes".into() })
            } else {
                Ok(times.windows(2).map(|t| step(t[1] / t[0])).collect())
            })
        };
        search("x", Measure::Time, &versions, measure).unwrap().0
    }

    #[test]
    fn every_position_of_a_step_is_found_in_either_direction() {
        for step in 1..9 {
            for (after, word) in [(1.3, "slower"), (0.7, "faster")] {
                let times: Vec<f64> = (0..9).map(|version| if version < step { 1.0 } else { after }).collect();
                assert!(found(&times, 0.01).starts_with(&format!("x got {word} in {step}:")), "{times:?}");
            }
        }
    }

    #[test]
    fn an_end_that_stops_running_is_named_and_costs_no_other_release_its_place() {
        let slower = Estimate { value: Ratio(2.0), interval: Some((Ratio(1.9), Ratio(2.1))) };
        let broken = || Broken { release: "1".into(), why: "it crashes".into() };
        let measure = |releases: &[&String], _| Ok(if releases.len() == 2 { Ok(vec![slower]) } else { Err(broken()) });
        let error = search("x", Measure::Time, &["1", "2", "3"].map(String::from), measure).err().unwrap();
        assert_eq!(error.root_cause().to_string(), "1 does not run: it crashes");
    }

    #[test]
    fn broken_releases_are_skipped_and_noise_is_outmeasured() {
        let finding = found(&[1.0, 1.0, 0.0, 1.1, 1.1], 0.15);
        assert!(
            finding.starts_with("x got slower in 3: +10.0%")
                && finding.contains("Skipped 2")
                && !finding.contains("Unsure"),
            "{finding}"
        );
        assert!(found(&[1.0, 1.2, 1.0], 0.01).starts_with("No change to find"));
    }
}
