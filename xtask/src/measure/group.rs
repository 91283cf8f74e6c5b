//! Measures one round of one group: its members take turns at each test, until each has enough quiet samples.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use wasmgauge_harness::Measure;
use wasmgauge_harness::probe::QuietCount;
use wasmgauge_harness::run::{Manifest, Sample};
use wasmgauge_harness::stats::percentile;

use super::cell::ReadyCell;
use super::member::Member;
use super::probe::TICK;
use super::sample_writer::{BlockId, SampleWriter};
use super::sampler::{Placement, Sampler, Turn, WarmUp};
use super::waiting::CoreMonitor;
use super::{cold, schedule};
use crate::platform;
use crate::support::progress::Meter;

/// Before a turn, the core must seem quiet for as long as the turn will take, but for no longer than this.
const LONGEST_QUIET_SPELL: Duration = Duration::from_millis(40);
/// However small a test's share of the waiting budget is, its repeats may take this many times as long as its turns.
const REPEAT_TIME_FACTOR: u32 = 2;

/// What the groups on all cores have in common.
pub struct RunContext<'a> {
    pub manifest: &'a Manifest,
    pub sampler: &'a dyn Sampler,
    pub writer: &'a SampleWriter,
    pub progress: Meter,
    /// The cores on which nothing is being measured, the longest unused first.
    pub spare_cores: &'a Mutex<VecDeque<usize>>,
}

/// The work that one group has left in one round.
pub struct GroupRound<'a> {
    pub round: u32,
    /// Each in its layout of this round. Native is the first, if there is one.
    pub cells: Vec<Cow<'a, ReadyCell>>,
    /// Those whose cold starts the round begins with.
    pub cold_cells: Vec<&'a ReadyCell>,
    pub expected_time_of_cold_starts: Duration,
    pub blocks: Vec<PlannedBlock<'a>>,
}

pub struct PlannedBlock<'a> {
    pub id: BlockId<'a>,
    /// The members that take part, by their index in [`GroupRound::cells`].
    pub members: Vec<usize>,
    /// Roughly how long it will take.
    pub expected_time: Duration,
}

/// A [`GroupRound`] while it is being measured.
pub struct Group<'a, 'worker> {
    context: &'a RunContext<'a>,
    blocks: &'a [PlannedBlock<'a>],
    members: Vec<Member<'a>>,
    /// The samples so far of each block that has been prepared and is not stored yet. The first is being measured. There
    /// are more if later blocks were prepared while the core was busy.
    open_blocks: VecDeque<Vec<Sample>>,
    /// How many blocks have been prepared.
    prepared: usize,
    monitor: &'a mut CoreMonitor<'worker>,
    /// The core that the calling thread is pinned to.
    core: &'a mut Option<usize>,
}

impl<'a, 'worker> Group<'a, 'worker> {
    pub fn measure(
        context: &'a RunContext<'a>,
        work: &'a GroupRound<'a>,
        monitor: &'a mut CoreMonitor<'worker>,
        core: &'a mut Option<usize>,
    ) -> Result<()> {
        let RunContext { manifest, sampler, writer, .. } = context;
        if let Some(sampler) = sampler.cold().filter(|_| !work.cold_cells.is_empty()) {
            let mut rng = schedule::rng(manifest.plan.seed, &format!("cold starts {}", work.round));
            let cells = Vec::from_iter(work.cold_cells.iter().copied().filter(|it| !writer.has_failed_cold(&it.id)));
            cold::measure_round(work.round, &cells, (sampler, writer, &manifest.parameters), monitor, &mut rng)?;
            context.progress.advance(work.expected_time_of_cold_starts);
        }
        let members = work.cells.iter().map(|cell| Member::new(cell, context.sampler, context.writer)).collect();
        let mut group =
            Self { context, blocks: &work.blocks, members, open_blocks: VecDeque::new(), prepared: 0, monitor, core };
        for block in &work.blocks {
            if block.id.makes_up_for.is_some() { group.make_up_block(block) } else { group.measure_block(block) }?;
        }
        group.members.into_iter().try_for_each(|member| member.end_round(work.round))
    }

    /// Measures a block of a make-up round unless the waiting budget is spent, and charges all its time to that budget.
    fn make_up_block(&mut self, block: &PlannedBlock) -> Result<()> {
        if !self.monitor.budget_left().is_zero() {
            let (started, lost_before) = (Instant::now(), self.monitor.lost());
            self.measure_block(block)?;
            self.monitor.charge((lost_before + started.elapsed()).saturating_sub(self.monitor.lost()));
        }
        Ok(())
    }

    fn measure_block(&mut self, block: &PlannedBlock) -> Result<()> {
        if self.open_blocks.is_empty() {
            self.prepare_next_block()?;
        }
        let mut rng = self.rng("turns", block.id);
        let time_of_planned_turns = self.take_planned_turns(block, &mut rng)?;
        self.repeat_disturbed_turns(block, time_of_planned_turns, &mut rng)?;
        for &member in &block.members {
            if !self.native_has_failed(block.id) {
                self.members[member].with_guest(block.id, |guest| guest.recheck(block.id.test_index))?;
            }
        }
        let mut samples = self.open_blocks.pop_front().unwrap_or_default();
        samples.retain(|sample| !self.context.writer.has_failed(&sample.cell, block.id));
        let yardstick = percentile(samples.iter().filter_map(|sample| Some(sample.reading?.narrow)), 50);
        let (parameters, known) = (&self.context.manifest.parameters, self.monitor.idle.known());
        self.context.writer.block(block.id, samples, yardstick.and_then(|it| parameters.idle_value(&known, it)))?;
        self.context.progress.advance(block.expected_time);
        Ok(())
    }

    /// Checks the output of the first block that is not prepared yet, and warms it up.
    fn prepare_next_block(&mut self) -> Result<()> {
        let Some(PlannedBlock { id, members, .. }) = self.blocks.get(self.prepared) else { return Ok(()) };
        self.prepared += 1;
        let mut warm_ups = Vec::new();
        let of_all_cells = self.context.sampler.reason_to_exclude(id.test_index);
        for Member { cell, .. } in &self.members {
            if let Some(fault) = cell.counts.refusal(&id.test.name).or(of_all_cells.as_ref()) {
                self.context.writer.exclusion(*id, cell, of_all_cells.is_some(), fault)?;
            }
        }
        let mut order = members.clone();
        self.rng("checks", *id).shuffle(&mut order);
        // JITs go first. They take long to warm up, and the others' caches would go cold meanwhile.
        order.sort_by_key(|&member| !self.members[member].cell.jit);
        for member in order {
            if self.native_has_failed(*id) {
                break;
            }
            let (member, log) = (&mut self.members[member], &mut self.monitor.log);
            if let Some(warm_up) = member.with_guest(*id, |guest| guest.prepare(id.test_index, log))?.flatten() {
                member.has_worked = true;
                warm_ups.push(warm_up_sample(member.cell, warm_up));
            }
        }
        self.open_blocks.push_back(warm_ups);
        Ok(())
    }

    /// Takes the turns that every block gets, and returns how long they took.
    fn take_planned_turns(&mut self, block: &PlannedBlock, rng: &mut Rng) -> Result<Duration> {
        let (native, others) = self.split_off_native(&block.members);
        let turns = match self.context.sampler.placement() {
            Placement::Unpinned => block.members.clone(),
            _ => schedule::turns(others, native, self.context.sampler.turns_per_round(block.id.test_index), rng),
        };
        turns.into_iter().map(|member| self.take_turn(block.id, member)).sum()
    }

    /// Gives more turns to the members that lack quiet samples, as long as the waiting budget lasts.
    ///
    /// Whether to go on depends only on whether samples were quiet, and never on their times, so it cannot bias those.
    fn repeat_disturbed_turns(
        &mut self,
        block: &PlannedBlock,
        of_planned_turns: Duration,
        rng: &mut Rng,
    ) -> Result<()> {
        // A test that takes seconds may never get a quiet turn, and must leave some of the budget to the others.
        let share_of_budget = self.monitor.budget() / self.context.sampler.tests().len() as u32;
        let mut time_left = share_of_budget.max(REPEAT_TIME_FACTOR * of_planned_turns);
        while !(time_left.is_zero() || self.monitor.budget_left().is_zero() || self.native_has_failed(block.id)) {
            let lacking = self.lacking_quiet_samples(block);
            if lacking.is_empty() {
                break;
            }
            // With too few quiet samples, each one is divided by native's turns before and after it. So native takes
            // those turns too where they are cheap, even if it has enough quiet samples itself.
            let ((native, _), (_, others)) = (self.split_off_native(&block.members), self.split_off_native(&lacking));
            let adds_native = block.id.test.planned < TICK && !others.is_empty();
            for member in if adds_native { schedule::turns(others, native, 1, rng) } else { lacking.clone() } {
                let time = self.take_turn(block.id, member)?;
                self.monitor.charge(time);
                time_left = time_left.saturating_sub(time);
                if self.monitor.budget_left().is_zero() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The members of the block being measured that have too few quiet samples, and can still take turns.
    fn lacking_quiet_samples(&self, block: &PlannedBlock) -> Vec<usize> {
        let parameters = &self.context.manifest.parameters;
        let quiet = parameters.quiet(&self.open_blocks[0], |sample| sample, &self.monitor.idle.known());
        let is_content = |member: &Member| {
            let mut count = QuietCount::default();
            quiet.iter().filter(|sample| sample.cell == member.cell.id).for_each(|sample| count.add(sample));
            count.is_enough(parameters) || member.has_failed(block.id)
        };
        block.members.iter().copied().filter(|&member| !is_content(&self.members[member])).collect()
    }

    /// Waits for a quiet core, and takes one sample of a member. Returns how long the turn took, without the waiting.
    fn take_turn(&mut self, block: BlockId, member: usize) -> Result<Duration> {
        if self.native_has_failed(block) || self.members[member].has_failed(block) {
            return Ok(Duration::ZERO);
        }
        self.wait_for_quiet(block)?;
        let (member, log) = (&mut self.members[member], &mut self.monitor.log);
        let turn = member.with_guest(block, |guest| {
            let turn = guest.turn(block.test_index, log)?;
            turn.batch.check_timed().map(|()| turn)
        })?;
        let Some(Turn { batch, reported, warm_up }) = turn else { return Ok(Duration::ZERO) };
        member.has_worked = true;
        let batch =
            member.cell.counts.of(&block.test.name).map_or(batch, |it| batch.with_sleep_of(it.host_calls.sleep));

        let timing = &self.context.manifest.timing;
        let sample = Sample {
            reading: log.end(),
            iterations: batch.iterations,
            span: Some(batch.span),
            ..Sample::new(&member.cell.id, timing.measure, reported.unwrap_or(batch.span.net().into()))
        };
        self.open_blocks[0].extend(warm_up.map(|it| warm_up_sample(member.cell, it)).into_iter().chain([sample]));
        Ok(batch.wall)
    }

    /// Returns when the core seems quiet, or the waiting budget is spent. Meanwhile it prepares later blocks.
    fn wait_for_quiet(&mut self, block: BlockId) -> Result<()> {
        // While it waits, the probe is read once a millisecond.
        let readings = block.test.planned.min(LONGEST_QUIET_SPELL).as_millis().max(1) as usize;
        while !self.monitor.budget_left().is_zero()
            && !self.monitor.seems_quiet(readings)
            && !self.monitor.wait_briefly(readings)
        {
            self.context.progress.stall(self.monitor.budget_left());
            self.try_another_core()?;
            self.prepare_next_block()?;
        }
        Ok(())
    }

    /// Moves the group to the core that has been spare the longest, if there is one.
    fn try_another_core(&mut self) -> Result<()> {
        let mut spare = self.context.spare_cores.lock().expect("nothing panics under this lock");
        let Some(other) = spare.pop_front() else { return Ok(()) };
        spare.extend(self.core.replace(other));
        platform::pin(&[other]).context("cannot pin to a core")?;
        self.members.iter().for_each(|member| member.move_to(other));
        Ok(())
    }

    /// Native, if it is among `members`, and the others.
    fn split_off_native<'m>(&self, members: &'m [usize]) -> (Option<usize>, &'m [usize]) {
        match members {
            [first, others @ ..] if self.members[*first].cell.is_native() => (Some(*first), others),
            _ => (None, members),
        }
    }

    /// Once native has failed a test, there is nothing to divide by, and nobody takes another turn at it.
    fn native_has_failed(&self, block: BlockId) -> bool {
        self.members.iter().any(|member| member.cell.is_native() && member.has_failed(block))
    }

    fn rng(&self, purpose: &str, BlockId { round, group, test, .. }: BlockId) -> Rng {
        schedule::rng(self.context.manifest.plan.seed, &format!("{purpose} {round} {group} {}", test.name))
    }
}

fn warm_up_sample(cell: &ReadyCell, WarmUp { iterations, time, settled }: WarmUp) -> Sample {
    Sample { iterations, settled: Some(settled), ..Sample::new(&cell.id, Measure::Warmup, time.into()) }
}
