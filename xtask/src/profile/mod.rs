//! Finds where the time of one test goes, by function. Guests take turns on one core while its clock samples them.

mod address_map;
pub mod causes;
mod code;
mod disassembly;
mod lines;
mod listing;
pub mod names;
mod symbols;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wasmgauge_harness::listing::Listings;
use wasmgauge_harness::profile::{Gap, Profile};
use wasmgauge_harness::run::Role;
use wasmgauge_harness::{Nanos, unknown};

use crate::measure::batch::per_iteration;
use crate::measure::cell::ReadyCell;
use crate::measure::probe::ProbeLog;
use crate::measure::sampler::{Guest, Sampler};
use crate::platform::{CpuSampler, Event, Mapping};
use crate::support::fault::Fault;
use listing::Hit;
use names::NumberedModule;
use symbols::Namer;

/// The length of a turn.
pub const BATCH: Duration = Duration::from_millis(25);
/// Each side takes turns for this long in all, and at least this many.
const TIME_EACH: Duration = Duration::from_secs(3);
const LEAST_TURNS: u32 = 3;
/// A sample can cost 15 µs in a virtual machine. This is no round number, so that it does not keep step with a test.
const LEAST_PERIOD: Duration = Duration::from_micros(751);
/// A turn may give about this many samples, which the kernel's buffer holds even with the deepest stacks.
const SAMPLES_A_TURN: u32 = 800;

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
    /// Native has none.
    pub module: Option<&'a NumberedModule>,
}

/// Which function to list.
pub enum Function {
    /// By its name, or by a part of that which no other has.
    Named(String),
    MostChanged,
}

/// The number of samples by process, and by the addresses of their stack.
type Counts = BTreeMap<(u32, Vec<u64>), u64>;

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
    counts: Counts,
}

/// Profiles `cells`, of which the last is the head, on `core`, to which the calling thread is pinned. Runtimes write their dumps of code to `dumps`.
pub fn take<'a>(
    sampler: &dyn Sampler,
    test: usize,
    cells: &[ProfiledCell<'a>],
    function: Option<&Function>,
    core: usize,
    dumps: &Path,
) -> Result<(Gap, Option<Listings>)> {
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
    let namer = |cell: &ProfiledCell<'a>| Namer::new(cell.module.map(|it| &it.functions[..]), &mappings, dumps);
    let mut namers: Vec<Namer> = cells.iter().map(namer).collect();
    let mut profiles: Vec<Profile> =
        (0..cells.len()).map(|it| sides[it].profile(&cells[it], &mut namers[it], period)).collect();
    let head = profiles.pop().context("there is a cell")?;
    let gap = Gap::new(sampler.tests()[test].name.clone(), head, profiles.pop(), cells[0].plain.role != Role::Runtime);

    let listings = function.map_or(Ok(None), |function| function.name_in(&gap)).map(|name| {
        let function = name?;
        let of_side = |it: usize| listing::of(&cells[it], sides[it].hits(&function, &mut namers[it], period));
        Some(Listings { sides: (0..cells.len()).map(of_side).collect(), function })
    });
    drop(sides);
    mappings.keys().for_each(|&pid| code::remove_perf_map(pid));
    Ok((gap, listings?))
}

impl Function {
    /// A row that stands for many functions has no code of its own.
    fn name_in(&self, gap: &Gap) -> Result<Option<String>> {
        let is_function = |name: &String| ![RUNTIME, C_LIBRARY, NO_NAME, KERNEL].contains(&name.as_str());
        let Self::Named(wanted) = self else { return Ok(gap.most_changed().filter(is_function)) };
        let all: Vec<&String> = gap.functions().into_iter().filter(|name| is_function(name)).collect();
        let part = wanted.trim().to_lowercase();
        let similar: Vec<&String> = all.iter().copied().filter(|name| name.to_lowercase().contains(&part)).collect();
        match (similar.iter().find(|name| name.eq_ignore_ascii_case(&part)), &similar[..]) {
            (Some(name), _) | (None, [name]) => Ok(Some((*name).clone())),
            (None, []) => Err(unknown("sampled function", wanted, all))
                .context("a function that is inlined has no code of its own, and its lines show in that of its caller"),
            (None, _) => Err(unknown("sampled function", wanted, similar)),
        }
    }
}

fn sort_events(events: Vec<Event>, mappings: &mut HashMap<u32, Vec<Mapping>>, counts: &mut Counts) {
    for event in events {
        match event {
            Event::Mapped { pid, mapping } => mappings.entry(pid).or_default().push(mapping),
            Event::Sample { pid, addresses } if pid != std::process::id() && !addresses.is_empty() => {
                *counts.entry((pid, addresses)).or_default() += 1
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

    /// The time in an iteration of `count` samples, which came every `period`.
    fn time_of(&self, count: u64, period: Duration) -> Nanos {
        per_iteration(period * count as u32, self.named.iterations)
    }

    fn profile(&self, cell: &ProfiledCell, namer: &mut Namer, period: Duration) -> Profile {
        let mut by_stack: BTreeMap<Vec<String>, Nanos> = BTreeMap::new();
        for ((pid, addresses), &count) in &self.counts {
            by_stack.entry(namer.stack(*pid, addresses)).or_default().0 += self.time_of(count, period).0;
        }
        let unseen = self.named.each().0 - by_stack.values().map(|time| time.0).sum::<f64>();
        by_stack.extend((unseen > 0.0).then(|| (vec![KERNEL.to_owned()], Nanos(unseen))));
        Profile::new(cell.label.clone(), by_stack, self.plain.each())
    }

    /// The samples that were taken in the code of `function`, which holds what is inlined in it.
    fn hits(&self, function: &str, namer: &mut Namer, period: Duration) -> Vec<Hit> {
        let hit = |((pid, addresses), &count): (&(u32, Vec<u64>), &u64)| {
            let address = Some(addresses[0])
                .filter(|&address| namer.names(*pid, address).last().is_some_and(|it| it == function))?;
            Some(Hit { piece: namer.piece(*pid, address)?, address, time: self.time_of(count, period) })
        };
        self.counts.iter().filter_map(hit).collect()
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
