//! The methods that start a process for each sample: a user's own module, and a suite's own benchmark mode.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::FailureKind::{Clock, Crash, Output, Timeout};
use wasmgauge_harness::run::{Cost, Manifest, NATIVE, Phase};

use super::guest::Batch;
use super::ledger::{Block, Ledger};
use super::{Fault, Limits, Subject, schedule};
use crate::plan::Program;
use crate::platform;
use crate::precompile::Launch;
use crate::support::process::{self, Conditions, Finished};
use crate::support::progress::Meter;
use crate::support::{digest, parallel};

/// The time that a quick program gets in each cell and round, spread over at most [`MAX_SWEEPS`] processes.
const SWEEP_BUDGET: Duration = Duration::from_millis(600);
const MAX_SWEEPS: u32 = 9;

pub struct Processes<'a> {
    pub manifest: &'a Manifest,
    /// Native first, if there is one.
    pub subjects: &'a [Subject],
    pub ledger: &'a Ledger,
    pub limits: Limits<'a>,
}

impl Processes<'_> {
    /// Both methods have one group.
    fn block<'b>(&self, round: u32, test: &'b str) -> Block<'b> {
        Block { round, group: self.manifest.plan.groups.keys().next().copied().unwrap_or(1), test }
    }

    fn execute(&self, launch: &Launch, program: &Program, watch_memory: bool) -> Result<Finished> {
        let home = self.limits.cache.scratch()?;
        // A runtime would read its configuration files from the user's folder; native needs it for relative paths.
        let dir = if launch.is_native { Path::new(".") } else { home.path() };
        let conditions =
            Conditions { timeout: self.limits.timeout, dir, stdin: program.stdin.as_deref(), watch_memory };
        let finished =
            launch.command_with(home.path(), &program.dirs, &program.args).and_then(|command| command.run(conditions));
        finished.map_err(|error| Fault::error(Crash, format!("{error:#}")))
    }

    /// Runs `work` unless the cell has failed this test, and records a fault as that failure.
    fn attempt<T>(&self, block: Block, subject: &Subject, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if self.ledger.has_failed(&subject.id, block.test) {
            return Ok(None);
        }
        Fault::catch(work())?
            .map_or_else(|fault| self.ledger.fail(block, &subject.id, &fault).map(|()| None), |it| Ok(Some(it)))
    }

    /// As the study ran it: unpinned, one process after the other, each trusted for its own time.
    pub fn upstream(&self, units_per_nano: u64) -> Result<()> {
        let Manifest { plan, tests, .. } = self.manifest;
        let iterations = u64::from(plan.iterations.unwrap_or(1));
        let blocks = (1..=plan.rounds).flat_map(|round| {
            tests.iter().enumerate().map(move |(place, test)| (place, self.block(round, &test.name)))
        });
        let blocks: Vec<_> = blocks.filter(|(_, block)| !self.ledger.is_done(*block)).collect();
        let meter = Meter::new("measuring", Duration::from_secs(blocks.len() as u64));
        for (place, block) in blocks {
            for subject in self.subjects {
                self.attempt(block, subject, || {
                    let finished = succeeded(self.execute(&subject.launches[place], &Program::default(), false)?)?;
                    let printed = std::io::read_to_string(finished.stdout()?).unwrap_or_default();
                    let each = printed.lines().rev().find_map(|line| line.trim().parse::<u64>().ok());
                    let each = each
                        .ok_or_else(|| Fault::error(Output, format!("printed no time{}", process::quote(&printed))))?;
                    let nanos = each.saturating_mul(iterations) / units_per_nano;
                    if nanos == 0 || u128::from(nanos) > finished.wall.as_nanos() {
                        return Err(Fault::error(
                            Clock,
                            format!("reported {nanos} ns for a process of {} ns", finished.wall.as_nanos()),
                        ));
                    }
                    self.ledger.sample(
                        block,
                        &subject.id,
                        Phase::Measure,
                        Batch { iterations, nanos, ..Batch::default() },
                    )
                })?;
            }
            self.ledger.close(block)?;
            meter.advance(Duration::from_secs(1));
        }
        Ok(())
    }

    /// Times whole processes on `core`, one at a time, since they may share the user's files.
    pub fn whole(&self, program: &Program, core: usize) -> Result<()> {
        let pinned = |_, ()| platform::pin(core).context("cannot pin to a core").and_then(|()| self.rounds(program));
        parallel::map_on(1, [()], pinned).map(drop)
    }

    fn rounds(&self, program: &Program) -> Result<()> {
        let Manifest { plan, tests, .. } = self.manifest;
        let blocks = (1..=plan.rounds).map(|round| self.block(round, &tests[0].name));
        let blocks: Vec<Block> = blocks.filter(|block| !self.ledger.is_done(*block)).collect();
        let Some(&first) = blocks.first() else { return Ok(()) };
        let (right, longest) = self.rehearse(first, program)?;
        let sweeps = (SWEEP_BUDGET.div_duration_f64(longest) as u32).clamp(1, MAX_SWEEPS);
        let meter = Meter::new("measuring", longest * blocks.len() as u32);
        for block in blocks {
            let mut rng = schedule::rng(plan.seed, &format!("turns {}", block.round));
            let mut turns = schedule::turns(self.subjects.len(), sweeps.into(), &mut rng);
            if self.subjects[0].id != NATIVE {
                // Any cell may turn out to be the fastest, so all are treated alike.
                turns = schedule::turns(self.subjects.len() + 1, sweeps.into(), &mut rng)
                    .iter()
                    .filter_map(|turn| turn.checked_sub(1))
                    .collect();
            }
            for subject in turns.into_iter().map(|turn| &self.subjects[turn]) {
                self.attempt(block, subject, || {
                    let finished = succeeded(self.execute(&subject.launches[0], program, false)?)?;
                    verify(&finished, right.as_deref(), program)?;
                    let nanos = finished.wall.as_nanos() as u64;
                    self.ledger.sample(
                        block,
                        &subject.id,
                        Phase::Measure,
                        Batch { iterations: 1, nanos, ..Batch::default() },
                    )
                })?;
            }
            for (subject, idle) in self.subjects.iter().filter_map(|subject| Some((subject, subject.idle.as_ref()?))) {
                let finished = Fault::catch(self.execute(idle, &Program::default(), false).and_then(succeeded))?;
                let startup_nanos = finished.ok().map(|finished| finished.wall.as_nanos() as u64);
                self.ledger.cost(&Cost {
                    round: block.round,
                    cell: subject.id.clone(),
                    startup_nanos,
                    peak_bytes: None,
                })?;
            }
            self.ledger.close(block)?;
            meter.advance(longest);
        }
        Ok(())
    }

    /// One untimed run of each cell warms the file cache, shows its memory, and settles which output is right:
    /// native's, or else that of most cells. Returns its digest, and the longest time.
    fn rehearse(&self, block: Block, program: &Program) -> Result<(Option<String>, Duration)> {
        let (mut outputs, mut longest) = (Vec::new(), Duration::from_millis(1));
        for subject in self.subjects {
            self.attempt(block, subject, || {
                let finished = succeeded(self.execute(&subject.launches[0], program, true)?)?;
                longest = longest.max(finished.wall);
                outputs.push((subject, digest::of_reader(finished.stdout()?)?));
                self.ledger.cost(&Cost {
                    round: block.round,
                    cell: subject.id.clone(),
                    startup_nanos: None,
                    peak_bytes: finished.peak_bytes,
                })
            })?;
        }
        let votes = |output: &String| outputs.iter().filter(|(_, other)| other == output).count();
        let right = outputs.iter().find(|(subject, output)| subject.id == NATIVE || 2 * votes(output) > outputs.len());
        Ok((right.map(|(_, output)| output.clone()), longest))
    }
}

fn succeeded(finished: Finished) -> Result<Finished> {
    let kind = if finished.timed_out { Timeout } else { Crash };
    if finished.status.success() { Ok(finished) } else { Err(Fault::error(kind, finished.describe())) }
}

fn verify(finished: &Finished, right_digest: Option<&str>, program: &Program) -> Result<()> {
    if program.verify && right_digest != Some(&digest::of_reader(finished.stdout()?)?) {
        let whose = if program.native.is_some() { "native's first" } else { "that of the other runs" };
        let last = process::quote(&finished.last_words());
        return Err(Fault::error(
            Output,
            format!("its output differs from {whose} (if it may, pass --no-verify){last}"),
        ));
    }
    Ok(())
}
