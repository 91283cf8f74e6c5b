//! Samples *cold starts*: a module is taken from its bytes to its first correct result, in new processes and with no cache.
//!
//! What a runtime needs for an empty module is left out. Where our host runs inside the runtime, as in JavaScript, it times
//! the phases itself. Any other runtime is timed from outside, and once more on an empty module, which is subtracted.
//!
//! What it adds: our driver, which is compiled with a user's exports. What it cannot see: a file that the system has yet
//! to read from the disk, and what a compiler would gain from more cores than one.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use wasmgauge_harness::run::{FailureKind, Manifest, Parameters, Sample, Span, Test};
use wasmgauge_harness::{Amount, Measure};

use super::cell::{Limits, ReadyCell};
use super::own_time::{self, OwnTimeMeter};
use super::probe::ProbeLog;
use super::sample_writer::SampleWriter;
use super::sampler::{ColdSampler, FirstResult};
use super::waiting::CoreMonitor;
use crate::module::{Module, ValidModule};
use crate::precompile::{Launch, Recipe};
use crate::support::assets;
use crate::support::cache::Cache;
use crate::support::deadline::until_unsuspended;
use crate::support::fault::Fault;
use crate::support::process::RunOptions;

/// The time that a cell's cold starts get in a round, and the most that it is spread over. There is always one.
const TIME_PER_ROUND: Duration = Duration::from_secs(1);
const MOST_TURNS: usize = 16;
/// A disturbed start is repeated while the budget for waiting lasts. A cell's repeats in one round may take this long.
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);
/// Before a start, the core must seem quiet for this many readings, at one a millisecond.
const QUIET_READINGS: usize = 8;
/// One start waits no longer than this, so that the budget for waiting lasts for others.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// How often the host looks at a start. A look at a process that is starting its threads is slow, and at the usual rate the
/// looks alone would take more time than a quiet sample may lose.
const TICK: Duration = Duration::from_millis(15);

/// How a cell starts cold.
pub struct ColdStart {
    pub of_module: Recipe,
    /// `None` for a JavaScript benchmark, whose guest always times its own loading.
    pub of_empty: Option<Recipe>,
    /// Roughly how long the module takes to compile.
    pub compile_time: Duration,
}

/// What one cell's starts have given in a round so far.
#[derive(Default)]
struct Turns {
    samples: Vec<Sample>,
    all: Effort,
    quiet: Effort,
    time_of_repeats: Duration,
}

impl Turns {
    /// Whether one more start of the usual length would end within [`TIME_FOR_REPEATS`]. A start that takes longer than
    /// that is hardly ever quiet, and repeating it would spend the waiting that the tests need.
    fn has_time_for_a_repeat(&self) -> bool {
        self.time_of_repeats + self.all.time / self.all.count.max(1) as u32 <= TIME_FOR_REPEATS
    }
}

/// Some starts, and how long they took.
#[derive(Default)]
struct Effort {
    count: usize,
    time: Duration,
}

impl Effort {
    fn add(&mut self, time: Duration) {
        (self.count, self.time) = (self.count + 1, self.time + time);
    }

    fn fills_a_round(&self) -> bool {
        self.count >= MOST_TURNS || self.time >= TIME_PER_ROUND
    }
}

pub fn empty_module(cache: &Cache) -> Result<Module> {
    let text = assets::text("wasm-modules/injected/empty.wat").context("the empty module is embedded")?;
    let valid = ValidModule::new(text.into())?;
    let write = |dir: &Path| Ok(std::fs::write(dir.join("module.wasm"), &valid.bytes)?);
    Module::open(&cache.slot("builds", "empty", &[&valid.digest]).get_or_fill(write)?.dir.join("module.wasm"))
}

/// Roughly how long the cold starts of `cell` take in one round of the run that `manifest` describes.
pub fn expected_time(cell: &ReadyCell, manifest: &Manifest) -> Duration {
    let test = manifest.tests.iter().find(|test| Some(&test.name) == manifest.plan.cold_test.as_ref());
    let of_start = |(start, test): (&Arc<ColdStart>, &Test)| start.compile_time + test.planned + TIME_PER_ROUND;
    cell.cold_start.as_ref().zip(test).map_or(Duration::ZERO, of_start)
}

/// Has `cells` take turns at cold starts, and stores those of `round`.
pub(super) fn measure_round(
    round: u32,
    cells: &[&ReadyCell],
    (sampler, writer, parameters): (&dyn ColdSampler, &SampleWriter, &Parameters),
    monitor: &mut CoreMonitor,
    rng: &mut Rng,
) -> Result<()> {
    let mut open: Vec<(&ReadyCell, Turns)> = cells.iter().map(|&cell| (cell, Turns::default())).collect();
    while !open.is_empty() {
        rng.shuffle(&mut open);
        for (cell, mut turns) in std::mem::take(&mut open) {
            let is_repeat = turns.all.fills_a_round();
            let may_repeat = turns.has_time_for_a_repeat() && !monitor.budget_left().is_zero();
            if is_repeat && (turns.quiet.fills_a_round() || !may_repeat) {
                writer.cold_starts(round, turns.samples)?;
                continue;
            }
            monitor.wait_for_quiet(QUIET_READINGS, LONGEST_WAIT);
            let started = Instant::now();
            let samples = match Fault::catch(take(cell, sampler, &mut monitor.log))? {
                Ok(samples) => samples,
                Err(fault) => {
                    writer.cold_start_failed(&cell.id, &fault);
                    continue;
                }
            };
            let time = started.elapsed();
            turns.all.add(time);
            if !parameters.quiet(&samples[..1], |it| it, &monitor.idle.known()).is_empty() {
                turns.quiet.add(time);
            }
            turns.samples.extend(samples);
            if is_repeat {
                turns.time_of_repeats += time;
                monitor.charge(time);
            }
            open.push((cell, turns));
        }
    }
    Ok(())
}

/// One cold start, as a sample of each measure that it gives.
fn take(cell: &ReadyCell, sampler: &dyn ColdSampler, probe: &mut ProbeLog) -> Result<Vec<Sample>> {
    let (recipes, limits) =
        (cell.cold_start.as_ref().context("the cell has a recipe")?, Limits { tick: TICK, ..sampler.limits() });
    let (amounts, span) = probe.spanning(|probe| {
        let folder = limits.cache.scratch()?;
        let (compiling, launch) = compile(&recipes.of_module, folder.path(), limits, probe)?;
        let first = sampler.first_result(cell, &launch, limits, probe)?;
        // On a busy core, a phase can begin before we notice that a browser has settled. So it may be as long as the whole.
        let elapsed = first.settling + first.process.elapsed;
        let withheld = first.process.withheld.map(|it| it.mul_f64(elapsed.div_duration_f64(first.process.elapsed)));
        let told = |phase| own_time::timed_part(phase, &first.standard_error, Span { elapsed, withheld });
        let mut amounts = match (compiling, told("compiled")?, told("instantiated")?, first.call) {
            (None, None, None, Some(call)) if recipes.of_empty.is_none() => {
                let untold = || Fault::new(FailureKind::Output, "did not tell how long it took to load");
                from_inside(&first, &[told("loaded")?.ok_or_else(untold)?, call])
            }
            (None, Some(compile), Some(instantiate), Some(call)) => {
                let set_up = told("set-up")?.filter(|_| first.has_set_up).unwrap_or_default();
                let whole = from_inside(&first, &[compile, instantiate, set_up, call]);
                [whole, vec![(Measure::Compile, nanos(compile))]].concat()
            }
            _ => {
                let (folder, of_empty) = (limits.cache.scratch()?, recipes.of_empty.as_ref());
                let (compiling_empty, launch) =
                    compile(of_empty.context("a module has an empty one beside it")?, folder.path(), limits, probe)?;
                from_outside(
                    compiling.zip(compiling_empty),
                    first.process,
                    sampler.empty_start(&launch, limits, probe)?,
                )
            }
        };
        let parts = [(Measure::Instantiate, told("instantiated")?), (Measure::FirstCall, first.call)];
        amounts.extend(parts.into_iter().filter_map(|(measure, span)| Some((measure, nanos(span?)))));
        anyhow::Ok((amounts, compiling.unwrap_or_default() + first.process))
    })?;
    let reading = probe.end();
    let sample =
        |(measure, nanos)| Sample { span: Some(span), reading, ..Sample::new(&cell.id, measure, Amount(nanos)) };
    Ok(amounts.into_iter().map(sample).collect())
}

fn nanos(span: Span) -> f64 {
    span.net().as_nanos() as f64
}

/// The measures of a process that has timed its own phases. The rest of its time is the runtime's.
fn from_inside(first: &FirstResult, phases: &[Span]) -> Vec<(Measure, f64)> {
    let whole = first.settling.as_nanos() as f64 + nanos(first.process);
    let cold = phases.iter().copied().map(nanos).sum::<f64>();
    vec![(Measure::Cold, cold), (Measure::EmptyStart, whole - cold)]
}

/// The measures of processes that were timed from outside. `compiling` is of the module and of the empty one.
/// Noise can leave a small module with a negative time, and that is kept, since leaving it out would bias the rest.
fn from_outside(compiling: Option<(Span, Span)>, running: Span, running_empty: Span) -> Vec<(Measure, f64)> {
    let start = nanos(running) - nanos(running_empty);
    let Some((of_module, of_empty)) = compiling else {
        return vec![(Measure::Cold, start), (Measure::EmptyStart, nanos(running_empty))];
    };
    let compile = nanos(of_module) - nanos(of_empty);
    let empty = nanos(of_empty) + nanos(running_empty);
    vec![
        (Measure::Cold, compile + start),
        (Measure::Compile, compile),
        (Measure::Start, start),
        (Measure::EmptyStart, empty),
    ]
}

/// Runs the compiler's steps into `folder`. Returns their time if there are any, and the command that runs the result.
fn compile(recipe: &Recipe, folder: &Path, limits: Limits, probe: &mut ProbeLog) -> Result<(Option<Span>, Launch)> {
    let once = || {
        let attempt = tempfile::tempdir_in(folder)?.keep();
        let ((steps, launch), mut spans, mut was_suspended) =
            (recipe.in_folder(&attempt, limits.cache)?, Vec::new(), false);
        for step in steps {
            let mut meter = OwnTimeMeter::before_start();
            let options = RunOptions { tick: limits.tick, ..RunOptions::new(recipe.timeout, &attempt) };
            let finished = step.run_with_ticks(options, &mut |pid| {
                probe.read();
                meter.tick(pid, || true);
            })?;
            was_suspended |= finished.was_suspended;
            spans.push(meter.end_with_exit(finished.wall, &finished.ending));
        }
        Ok((spans.into_iter().reduce(|sum, span| sum + span), launch, was_suspended))
    };
    until_unsuspended(once, |&(.., was_suspended)| was_suspended).map(|(span, launch, _)| (span, launch))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a start of `millis` is repeated in a round in which none is quiet.
    fn repeats(millis: u64) -> usize {
        let (mut turns, time) = (Turns::default(), Duration::from_millis(millis));
        while !turns.all.fills_a_round() {
            turns.all.add(time);
        }
        let planned = turns.all.count;
        while turns.has_time_for_a_repeat() {
            turns.all.add(time);
            turns.time_of_repeats += time;
        }
        turns.all.count - planned
    }

    #[test]
    fn no_repeat_begins_that_would_overrun_the_time_for_repeats() {
        assert_eq!([100, 700, 2_000, 3_100, 30_000].map(repeats), [30, 4, 1, 0, 0]);
    }
}
