//! One cell in one round of lockstep: a process that speaks the protocol, and serves one test after another.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use wasmgauge_harness::run::Span;
use wasmgauge_harness::{Amount, Measure};

use super::test::KnownTest;
use super::warm_up::WarmUpPlan;
use crate::measure::batch::Batch;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::probe::ProbeLog;
use crate::measure::protocol::Connection;
use crate::measure::sampler::{Guest, Turn, WarmUp};
use crate::platform;

pub struct LiveGuest<'a> {
    /// The process that lives for the whole round, unless every test has its own.
    shared: Option<Connection>,
    /// How long the first process took to start.
    startup: Option<Span>,
    /// The process of a test that needs one of its own, while that test takes its turns.
    own: Option<(usize, Connection)>,
    /// The highest peak of memory among such processes so far.
    peak_bytes_of_own: Option<u64>,
    cell: &'a ReadyCell,
    tests: &'a [KnownTest],
    limits: Limits<'a>,
    /// The length of a timed batch.
    batch: Duration,
    /// For each test that is warm, how many iterations a batch has.
    batch_sizes: HashMap<usize, u64>,
    /// The test that ran last, whose code and data are the ones in the CPU's caches.
    last_test: Option<usize>,
}

impl<'a> LiveGuest<'a> {
    pub fn start(cell: &'a ReadyCell, tests: &'a [KnownTest], batch: Duration, limits: Limits<'a>) -> Result<Self> {
        let is_shared = tests.iter().any(|test| !test.needs_own_process);
        let (shared, batch_sizes) =
            (is_shared.then(|| Connection::start(&cell.launches[0], limits)).transpose()?, HashMap::new());
        Ok(Self {
            startup: shared.as_ref().map(|process| process.startup),
            shared,
            own: None,
            peak_bytes_of_own: None,
            cell,
            tests,
            limits,
            batch,
            batch_sizes,
            last_test: None,
        })
    }

    fn plan(&self, test: usize) -> WarmUpPlan<'a> {
        WarmUpPlan::new(&self.tests[test], self.cell.jit, self.batch)
    }

    /// The process in which `test` runs.
    fn process(&mut self, test: usize) -> Result<&mut Connection> {
        let own = self.own.as_mut().filter(|(its, _)| *its == test).map(|(_, own)| own);
        own.or(self.shared.as_mut()).context("a test is warmed up before it runs")
    }

    /// Warms a test up. Returns what was discarded, and the last batch.
    fn warm_up(&mut self, test: usize, probe: &mut ProbeLog) -> Result<(WarmUp, Batch)> {
        if let Some(fault) = &self.tests[test].inherited_failure {
            bail!(fault.clone());
        }
        if self.tests[test].needs_own_process {
            let process = Connection::start(self.tests[test].launch_in(self.cell), self.limits)?;
            self.startup.get_or_insert(process.startup);
            self.own = Some((test, process));
        }
        let (warm_up, last) = self.plan(test).run(self.process(test)?, probe)?;
        if warm_up.settled {
            self.tests[test].check_does_work(last)?;
        }
        self.batch_sizes.insert(test, last.size_of_samples(self.batch, self.cell.clock_step));
        self.last_test = Some(test);
        Ok((warm_up, last))
    }
}

impl Guest for LiveGuest<'_> {
    /// A long test waits for its first turn, so that the last iteration of its warm-up can be its first sample. So does
    /// one with a process of its own, so that there is only one such process at a time.
    fn prepare(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Option<WarmUp>> {
        let waits = self.plan(test).keeps_last_iteration || self.tests[test].needs_own_process;
        if waits { Ok(None) } else { Ok(Some(self.warm_up(test, probe)?.0)) }
    }

    fn turn(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Turn> {
        let (keeps_last_iteration, mut warm_up) = (self.plan(test).keeps_last_iteration, None);
        // Any other test is cold here only if its guest was started anew, after a fault in another test.
        if !self.batch_sizes.contains_key(&test) {
            let (discarded, last) = self.warm_up(test, probe)?;
            warm_up = Some(discarded);
            if keeps_last_iteration {
                return Ok(Turn { warm_up, ..last.into() });
            }
        }
        let (word, iterations) = (self.tests[test].word(), self.batch_sizes[&test]);
        // The next test may have been warmed up while the core was busy. One untimed batch refills the caches.
        if self.last_test.replace(test) != Some(test) && !keeps_last_iteration {
            self.process(test)?.run(word, iterations, probe)?;
        }
        Ok(Turn { warm_up, ..self.process(test)?.run(word, iterations, probe)?.into() })
    }

    fn recheck(&mut self, test: usize) -> Result<()> {
        let known = &self.tests[test];
        let counted_memory_bytes = self.cell.counts.of(&known.selected.test.name).map_or(0, |it| it.memory_bytes());
        known.verify_after_turns(self.process(test)?, counted_memory_bytes)?;
        if known.needs_own_process {
            self.batch_sizes.remove(&test);
        }
        let of_own = self.own.take().and_then(|(_, own)| platform::peak_bytes_of_all(own.pids()));
        self.peak_bytes_of_own = self.peak_bytes_of_own.max(of_own);
        Ok(())
    }

    fn move_to(&self, core: usize) {
        self.own.iter().map(|(_, own)| own).chain(&self.shared).for_each(|process| process.move_to(core));
    }

    fn end_round(&mut self) -> Result<Vec<(Measure, Amount)>> {
        let peak_bytes = self
            .shared
            .as_ref()
            .and_then(|shared| platform::peak_bytes_of_all(shared.pids()))
            .max(self.peak_bytes_of_own);
        let memory = peak_bytes.map(|bytes| (Measure::Memory, Amount(bytes as f64)));
        Ok(self.startup.map(|span| (Measure::Startup, span.net().into())).into_iter().chain(memory).collect())
    }
}
