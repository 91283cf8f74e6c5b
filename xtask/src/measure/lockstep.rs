//! Lockstep: a group of live guests, native among them, takes turns on one core.

use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::{Manifest, NATIVE, Test};

use super::ledger::{Block, Ledger};
use super::seat::Seat;
use super::survey::Surveyed;
use super::{Limits, Subject, schedule};
use crate::platform;
use crate::support::parallel;
use crate::support::progress::{self, Meter};

/// For the estimate only: a typical slowdown, and the warm-up of a test in a JIT.
const TYPICAL_SLOWDOWN: f64 = 2.6;
const TYPICAL_INTERPRETER: f64 = 80.0;
const TYPICAL_WARM_UP: Duration = Duration::from_millis(110);

pub struct Lockstep<'a> {
    pub manifest: &'a Manifest,
    pub subjects: &'a [Subject],
    /// In the order of the manifest's tests.
    pub surveyed: &'a [Surveyed],
    pub ledger: &'a Ledger,
    pub limits: Limits<'a>,
}

/// What is left of one group in one round.
struct Unit<'a> {
    round: u32,
    group: u32,
    /// Native first.
    members: Vec<&'a Subject>,
    tests: Vec<(&'a Test, &'a Surveyed)>,
}

impl Lockstep<'_> {
    /// Measures all that the ledger lacks, one unit at a time on each of `cores`.
    pub fn run(&self, cores: &[usize]) -> Result<()> {
        let units = self.units();
        let work: Duration = units.iter().flat_map(|unit| unit.tests.iter().map(|test| self.cost(unit, test.0))).sum();
        let workers = cores.len().min(units.len()).max(1);
        let (cells, tests) = (self.subjects.len(), self.manifest.tests.len());
        progress::say(&format!(
            "measuring {cells} cells on {tests} tests, about {}",
            progress::roughly(work / workers as u32)
        ));
        let meter = Meter::new("measuring", work);
        parallel::map_on(workers, units, |worker, unit| {
            platform::pin(cores[worker]).context("cannot pin to a core")?;
            self.measure(&unit, &meter)
        })
        .map(drop)
    }

    fn units(&self) -> Vec<Unit<'_>> {
        let plan = &self.manifest.plan;
        let subject = |id: &str| self.subjects.iter().find(|subject| subject.id == id);
        let mut units = Vec::new();
        for round in 1..=plan.rounds {
            for (&group, ids) in &plan.groups {
                let mut tests: Vec<_> = self.manifest.tests.iter().zip(self.surveyed).collect();
                schedule::rng(plan.seed, &format!("tests {round} {group}")).shuffle(&mut tests);
                tests.retain(|(test, _)| {
                    test.rounds.contains(&round) && !self.ledger.is_done(Block { round, group, test: &test.name })
                });
                let members = [NATIVE].into_iter().chain(ids.iter().map(String::as_str)).filter_map(subject).collect();
                units.extend((!tests.is_empty()).then_some(Unit { round, group, members, tests }));
            }
        }
        units
    }

    fn batch(&self) -> Duration {
        Duration::from_micros(self.manifest.plan.batch_micros)
    }

    fn cost(&self, unit: &Unit, test: &Test) -> Duration {
        let sweeps = schedule::sweeps(test, self.manifest.tests.len()) as u32;
        let of_member = |subject: &&Subject| {
            let interprets = self.manifest.cell(&subject.id).is_some_and(|cell| cell.interpreter);
            let once = Duration::from_nanos(test.planned_nanos).mul_f64(if interprets {
                TYPICAL_INTERPRETER
            } else {
                TYPICAL_SLOWDOWN
            });
            let warm_up = if subject.jit { TYPICAL_WARM_UP + once / 2 } else { 3 * self.batch() + once / 4 };
            warm_up + sweeps * once.max(self.batch())
        };
        unit.members.iter().map(of_member).sum()
    }

    fn measure(&self, unit: &Unit, meter: &Meter) -> Result<()> {
        let &Unit { round, group, .. } = unit;
        let mut seats: Vec<Seat> =
            unit.members.iter().map(|it| Seat::new(it, self.limits, self.ledger, self.batch())).collect();
        for &(test, surveyed) in &unit.tests {
            let block = Block { round, group, test: &test.name };
            let mut rng = schedule::rng(self.manifest.plan.seed, &format!("turns {round} {group} {}", test.name));
            let mut order: Vec<usize> = (0..seats.len()).collect();
            rng.shuffle(&mut order);
            // JITs take long to warm, and would leave the others to cool.
            order.sort_by_key(|&seat| !seats[seat].subject.jit);
            let anchored = || !self.ledger.has_failed(NATIVE, block.test);
            for seat in order.into_iter().take_while(|_| anchored()) {
                seats[seat].prepare(block, surveyed)?;
            }
            let turns = schedule::turns(seats.len(), schedule::sweeps(test, self.manifest.tests.len()), &mut rng);
            for seat in turns.into_iter().take_while(|_| anchored()) {
                seats[seat].turn(block, surveyed)?;
            }
            if test.rounds.first() == Some(&round) && anchored() {
                seats.iter_mut().try_for_each(|seat| seat.recheck(block, surveyed))?;
            }
            self.ledger.close(block)?;
            meter.advance(self.cost(unit, test));
        }
        seats.into_iter().try_for_each(|seat| seat.leave(round))
    }
}
