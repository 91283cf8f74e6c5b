//! Finds where the time of one test goes, by function. Guests take turns on one core while its clock samples them.

pub mod causes;
mod code;
pub mod names;
mod symbols;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::profile::Profile;

use crate::measure::batch::per_iteration;
use crate::measure::cell::ReadyCell;
use crate::measure::probe::ProbeLog;
use crate::measure::sampler::{Guest, Sampler};
use crate::platform::{CpuSampler, Event, Mapping};
use crate::support::fault::Fault;
use symbols::Namer;

/// The length of a turn.
pub const BATCH: Duration = Duration::from_millis(25);
/// Each side takes turns for this long in all, and at least this many.
const TIME_EACH: Duration = Duration::from_secs(3);
const LEAST_TURNS: u32 = 3;
/// A sample can cost 15 µs in a virtual machine. This is no round number, so that it does not keep step with a test.
const LEAST_PERIOD: Duration = Duration::from_micros(751);
/// A turn may give about this many samples, which the kernel's buffer holds four times over.
const SAMPLES_A_TURN: u32 = 5000;

/// The rows that stand for no function.
const RUNTIME: &str = "(the runtime)";
const C_LIBRARY: &str = "(the system's C library)";
const NO_NAME: &str = "(no name)";
const KERNEL: &str = "(the kernel, or waiting)";

/// One cell, as it is measured and as it is profiled.
pub struct ProfiledCell<'a> {
    pub label: String,
    pub plain: &'a ReadyCell,
    pub named: &'a ReadyCell,
    /// The name of each function of its module, by index. Native has none.
    pub functions: Option<&'a [String]>,
}

/// What some turns of one guest came to.
#[derive(Default)]
struct Turns {
    time: Duration,
    iterations: u64,
}

/// The two guests of one cell, and what they have shown so far.
struct Side<'a> {
    guests: [Box<dyn Guest + 'a>; 2],
    plain: Turns,
    named: Turns,
    /// Samples by process and address.
    counts: BTreeMap<(u32, u64), u64>,
}

/// Profiles `cells` on `core`, to which the calling thread is pinned. Runtimes write their dumps of code to `dumps`.
pub fn take(
    sampler: &dyn Sampler,
    test: usize,
    cells: &[ProfiledCell],
    core: usize,
    dumps: &Path,
) -> Result<Vec<Profile>> {
    let longest =
        cells.iter().map(|it| sampler.expected_time(it.plain, test) / sampler.turns_per_round(test) as u32).max();
    let period = LEAST_PERIOD.max(longest.unwrap_or_default() / SAMPLES_A_TURN);
    let mut cpu = CpuSampler::new(core, period).context(
        "this system does not let programs be sampled. It takes Linux, with `sysctl kernel.perf_event_paranoid` at 2 or \
         less; in a container, allow perf_event_open, as `--cap-add PERFMON` does",
    )?;
    let mut mappings: HashMap<u32, Vec<Mapping>> = HashMap::new();
    let mut sides = Vec::new();
    for profiled in cells {
        sides.push(Side::start(sampler, test, profiled).with_context(|| profiled.label.clone())?);
        sort_events(cpu.take(), &mut mappings, &mut BTreeMap::new());
    }
    let (started, mut turns) = (Instant::now(), 0);
    while turns < LEAST_TURNS || started.elapsed() < TIME_EACH * sides.len() as u32 {
        for side in &mut sides {
            side.plain.add(sampler, &mut *side.guests[0], test)?;
            cpu.switch(true)?;
            side.named.add(sampler, &mut *side.guests[1], test)?;
            cpu.switch(false)?;
            sort_events(cpu.take(), &mut mappings, &mut side.counts);
        }
        turns += 1;
    }
    let profile = |(profiled, side): (&ProfiledCell, &Side)| {
        let mut namer = Namer::new(profiled.functions, &mappings, dumps);
        let mut by_name: BTreeMap<String, Nanos> = BTreeMap::new();
        for (&(pid, address), &count) in &side.counts {
            let time = per_iteration(period * count as u32, side.named.iterations);
            by_name.entry(namer.name(pid, address)).or_default().0 += time.0;
        }
        let unseen = side.named.each().0 - by_name.values().map(|time| time.0).sum::<f64>();
        by_name.extend((unseen > 0.0).then(|| (KERNEL.to_owned(), Nanos(unseen))));
        Profile::new(profiled.label.clone(), by_name, side.plain.each())
    };
    let profiles = cells.iter().zip(&sides).map(profile).collect();
    drop(sides);
    mappings.keys().for_each(|&pid| code::remove_perf_map(pid));
    Ok(profiles)
}

fn sort_events(events: Vec<Event>, mappings: &mut HashMap<u32, Vec<Mapping>>, counts: &mut BTreeMap<(u32, u64), u64>) {
    for event in events {
        match event {
            Event::Mapped { pid, mapping } => mappings.entry(pid).or_default().push(mapping),
            Event::Sample { pid, address } if pid != std::process::id() => {
                *counts.entry((pid, address)).or_default() += 1
            }
            Event::Sample { .. } => {}
        }
    }
}

impl<'a> Side<'a> {
    /// Starts both guests, checks their output and warms them up.
    fn start(sampler: &'a dyn Sampler, test: usize, profiled: &ProfiledCell<'a>) -> Result<Self> {
        let warm = |cell: &'a ReadyCell| {
            let mut guest = sampler.start(cell)?;
            guest.prepare(test, &mut ProbeLog::off())?;
            guest.turn(test, &mut ProbeLog::off()).map(|_| guest)
        };
        if let Some(Fault { message, .. }) = sampler.reason_to_exclude(test) {
            anyhow::bail!(message);
        }
        let guests = [warm(profiled.plain)?, warm(profiled.named)?];
        Ok(Self { guests, plain: Turns::default(), named: Turns::default(), counts: BTreeMap::new() })
    }
}

impl Turns {
    /// All of a command's process is sampled, whatever it is timed by.
    fn add(&mut self, sampler: &dyn Sampler, guest: &mut dyn Guest, test: usize) -> Result<()> {
        let batch = guest.turn(test, &mut ProbeLog::off())?.batch;
        let (time, iterations) = if sampler.is_warm() { (batch.span.net(), batch.iterations) } else { (batch.wall, 1) };
        self.time += time;
        self.iterations += iterations;
        Ok(())
    }

    fn each(&self) -> Nanos {
        per_iteration(self.time, self.iterations)
    }
}
