//! A sampler whose true slowdowns are known, and a core whose neighbour follows a script.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use wasmgauge_harness::probe::{IdleValue, Reading};
use wasmgauge_harness::run::{Cell, Layouts, Manifest, Parameters, Plan, Role, Run, Span, Test, Writer};
use wasmgauge_harness::{Analysis, Format, Ratio, Selection, View, Warning};

use super::luck::Luck;
use crate::measure::batch::Batch;
use crate::measure::cell::ReadyCell;
use crate::measure::idle::IdleValues;
use crate::measure::probe::{Probe, ProbeLog};
use crate::measure::round_loop::RoundLoop;
use crate::measure::sample_writer::SampleWriter;
use crate::measure::sampler::{Guest, Placement, Sampler, Turn, WarmUp};
use crate::measure::{looks, make_up, schedule};
use crate::plan::gate::PlannedGate;
use crate::platform;

const NATIVE: &str = "native";
/// A cell's id, its slowdown on a quiet core, and how much longer it takes beside the busiest neighbour. An id is that
/// of a runtime, or `RUNTIME/BUILD`.
pub type ScriptedCell = (&'static str, f64, f64);
pub const CELLS: [ScriptedCell; 3] = [(NATIVE, 1.0, 0.4), ("mild", 2.0, 0.5), ("touchy", 4.0, 0.75)];

#[derive(Clone, Copy)]
pub enum Neighbour {
    Absent,
    /// Always there, using about this share of the core.
    Busy(f64),
    /// Always there, and as even as a machine can be.
    Steady(f64),
    /// Comes and goes after this many readings on average.
    Flipping(f64),
    /// There for this many readings, and then gone.
    Leaves(u32),
}

pub struct Core {
    idle: f64,
    neighbour: Neighbour,
    state: Mutex<(Rng, u32, bool)>,
    /// Whether a burst of work comes in the next moment, whatever the neighbour does otherwise.
    burst: AtomicBool,
    /// Whether it is an efficiency core at this moment.
    is_efficient: fn(u32) -> bool,
}

/// What an efficiency core reads, how much longer its yardstick is, and how much longer a test takes on it.
const EFFICIENT_IDLE: f64 = 0.62;
const EFFICIENT_YARDSTICK: f64 = 2.2;
const EFFICIENT_TIME: f64 = 1.6;

impl Core {
    pub fn new(idle: f64, neighbour: Neighbour, seed: u64) -> Self {
        Self {
            idle,
            neighbour,
            state: Mutex::new((Rng::with_seed(seed), 0, true)),
            burst: AtomicBool::new(false),
            is_efficient: |_| false,
        }
    }

    /// A CPU that a hypervisor moves between a performance core and an efficiency core.
    pub fn of_two_kinds(is_efficient: fn(u32) -> bool, seed: u64) -> Self {
        Self { is_efficient, ..Self::new(0.83, Neighbour::Absent, seed) }
    }

    fn is_efficient_now(&self) -> bool {
        (self.is_efficient)(self.state.lock().unwrap().1)
    }

    /// Moves on a moment. Returns how hard the neighbour works, from 0 to 1, the clock's period, and some noise.
    fn moment(&self) -> (f64, f64, f64) {
        let (rng, moments, busy) = &mut *self.state.lock().unwrap();
        *moments += 1;
        let varying = |rng: &mut Rng, level: f64| (level + 0.3 * (rng.f64() - 0.5)).clamp(0.08, 1.0);
        let load = match self.neighbour {
            _ if self.burst.swap(false, Ordering::Relaxed) => varying(rng, 0.7),
            Neighbour::Absent => 0.0,
            Neighbour::Busy(level) => varying(rng, level),
            Neighbour::Steady(level) => level,
            Neighbour::Flipping(stay) => {
                *busy ^= rng.f64() < 1.0 / stay;
                if *busy { varying(rng, 0.7) } else { 0.0 }
            }
            Neighbour::Leaves(after) => {
                if *moments < after {
                    varying(rng, 0.7)
                } else {
                    0.0
                }
            }
        };
        (load, 1.0 + 0.1 * (f64::from(*moments) / 2000.0).sin(), rng.f64() - 0.5)
    }
}

impl Probe for Core {
    fn read(&self) -> Reading {
        let (load, period, noise) = self.moment();
        let (idle, period) =
            if self.is_efficient_now() { (EFFICIENT_IDLE, EFFICIENT_YARDSTICK * period) } else { (self.idle, period) };
        let wide = 10_000.0 * period * idle * (1.0 + 0.9 * load) * (1.0 + 0.004 * noise);
        // One in fifty is interrupted in the narrow loop, and reads low.
        let narrow = 10_000.0 * period + if noise > 0.48 { 400_000.0 * (noise - 0.48) } else { 0.0 };
        Reading { wide: Duration::from_nanos(wide as u64), narrow: Duration::from_nanos(narrow as u64) }
    }

    fn pause(&self) -> Duration {
        Duration::from_millis(1)
    }
}

/// Decides what a step does wrong. It is given `start`, `prepare` or `turn`, the cell and the test.
pub type Mischief = Box<dyn Fn(&str, &str, usize) -> Result<()> + Send + Sync>;

pub struct Script {
    pub core: Core,
    pub cells: Vec<ScriptedCell>,
    pub rounds: u32,
    /// A gate that adds rounds, up to this many in all.
    pub gate: Option<(PlannedGate, u32)>,
    pub tests: Vec<Test>,
    pub placement: Placement,
    pub mischief: Mischief,
    /// A test whose every turn meets a burst, as one of seconds may.
    pub never_alone: Option<usize>,
    pub wait: Duration,
    pub remembered_idle: Option<f64>,
    /// The digest of the native build, and a factor on all times.
    pub build: (&'static str, f64),
    pub luck: Luck,
    /// The runtime that takes part in tests as a JIT does.
    pub jit: Option<&'static str>,
    pub starts: Mutex<Vec<String>>,
}

struct Scripted<'a> {
    script: &'a Script,
    cell: &'a ReadyCell,
    /// The factor on each test's time.
    luck: Vec<f64>,
}

impl Sampler for Script {
    fn tests(&self) -> &[Test] {
        &self.tests
    }

    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    fn placement(&self) -> Placement {
        self.placement
    }

    fn turns_per_round(&self, _test: usize) -> u64 {
        4
    }

    fn expected_time(&self, _cell: &ReadyCell, _test: usize) -> Duration {
        Duration::from_millis(1)
    }

    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>> {
        let mut starts = self.starts.lock().unwrap();
        starts.push(cell.id.clone());
        let process = starts.iter().filter(|id| **id == cell.id).count();
        drop(starts);
        (self.mischief)("start", &cell.id, 0)?;
        let luck = |test| self.luck.factor(&cell.id, cell.is_native(), process, test);
        Ok(Box::new(Scripted { script: self, cell, luck: (0..self.tests.len()).map(luck).collect() }))
    }
}

impl Guest for Scripted<'_> {
    fn prepare(&mut self, test: usize, _probe: &mut ProbeLog) -> Result<Option<WarmUp>> {
        (self.script.mischief)("prepare", &self.cell.id, test).map(|()| None)
    }

    fn turn(&mut self, test: usize, probe: &mut ProbeLog) -> Result<Turn> {
        let Self { script, cell, luck } = self;
        (script.mischief)("turn", &cell.id, test)?;
        script.core.burst.store(script.never_alone == Some(test), Ordering::Relaxed);
        probe.begin();
        let (_, slowdown, touchiness) = script.cells.iter().find(|it| it.0 == cell.id).unwrap();
        let (load, period, noise) = script.core.moment();
        let undisturbed = 3e5
            * script.build.1
            * slowdown
            * luck[test]
            * if script.core.is_efficient_now() { EFFICIENT_TIME } else { 1.0 };
        let nanos = (undisturbed * period * (1.0 + touchiness * load) * (1.0 + 0.02 * noise)) as u64;
        let elapsed = Duration::from_nanos(nanos);
        Ok(Batch::new(1, Span { elapsed, withheld: None }, elapsed).into())
    }
}

/// The tests `t0`, `t1` and so on, each as long as a native turn.
pub fn short_tests(count: usize) -> Vec<Test> {
    let test = |number| Test { name: format!("t{number}"), planned: Duration::from_micros(300), ..Test::default() };
    (0..count).map(test).collect()
}

fn role_of(cell: &str) -> Role {
    if cell == NATIVE { Role::Native } else { Role::Runtime }
}

impl Script {
    pub fn on(core: Core) -> Self {
        Self {
            core,
            cells: CELLS.into(),
            rounds: 6,
            gate: None,
            tests: short_tests(8),
            placement: Placement::Groups { bytes_each: 0 },
            mischief: Box::new(|_, _, _| Ok(())),
            never_alone: None,
            wait: Duration::from_secs(3),
            remembered_idle: None,
            build: ("first", 1.0),
            luck: Luck::default(),
            jit: None,
            starts: Mutex::default(),
        }
    }

    fn manifest(&self) -> Manifest {
        let cell = |name: &str| Cell {
            id: name.into(),
            role: role_of(name),
            runtime: name.split('/').next().unwrap().into(),
            variant: name.split('/').nth(1).unwrap_or_default().into(),
            layouts: self.luck.has_layouts.then_some(schedule::MOST_ROUNDS),
            module_digest: self.build.0.into(),
            ..Cell::default()
        };
        let cells: Vec<Cell> = self.cells.iter().map(|it| cell(it.0)).collect();
        let (mut tests, parameters) = (self.tests.clone(), Parameters::default());
        schedule::assign_rounds(&mut tests, self.rounds, parameters.long_test);
        let groups = schedule::groups(&cells, None, self.placement, false);
        let (looks, layouts) =
            (self.gate.iter().map(|_| self.rounds).collect(), self.luck.has_layouts.then(Layouts::default));
        let plan = Plan { rounds: self.rounds, looks, layouts, groups, seed: self.luck.seed, ..Plan::default() };
        Manifest { cells, tests, plan, parameters, ..Manifest::default() }
    }

    /// Starts or resumes the run in `folder`, and returns how long it waited.
    pub fn measure_into(&self, folder: &Path) -> Result<Duration> {
        let mut manifest = self.manifest();
        let mut writer = match Run::open(folder) {
            Ok(stored) => SampleWriter::new(Writer::resume(folder)?, &stored),
            Err(_) => SampleWriter::new(Writer::create(folder, &manifest)?, &Run::default()),
        };
        let ready = |cell: &Cell| ReadyCell {
            id: cell.id.clone(),
            role: cell.role,
            jit: self.jit == Some(&cell.runtime),
            ..ReadyCell::default()
        };
        let cells: Vec<ReadyCell> = manifest.cells.iter().map(ready).collect();
        let remembered =
            self.remembered_idle.map(|it| IdleValue { ratio: Ratio(it), yardstick: Duration::from_micros(10) });
        let idle = IdleValues::new(Vec::from_iter(remembered), Ratio(1.3), manifest.parameters.clone());
        let (probe, wait, mut waited) = (Some(&self.core as &dyn Probe), self.wait, Duration::ZERO);
        loop {
            let rounds = RoundLoop {
                manifest: &manifest,
                cells: &cells,
                sampler: self,
                writer: &writer,
                probe,
                idle: &idle,
                wait,
            };
            waited += rounds.run(&platform::measuring_cores())?;
            let Some((gate, most_rounds)) = &self.gate else {
                let rounds = RoundLoop { wait: wait.saturating_sub(waited), ..rounds };
                waited += make_up::skipped_rounds(rounds, folder, &platform::measuring_cores())?;
                break;
            };
            let (stored, open_tests) = looks::look(gate, folder)?;
            writer.note_stored(&stored);
            let affordable = most_rounds - manifest.plan.rounds;
            if !looks::plan_next_look(&mut manifest, &open_tests, affordable) {
                break;
            }
            writer.replan(&manifest)?;
        }
        writer.finish(&manifest)?;
        Ok(waited)
    }

    pub fn measure(&self) -> Measured {
        let folder = tempfile::tempdir().unwrap();
        let waited = self.measure_into(folder.path()).unwrap();
        Measured::open(folder.path(), waited)
    }
}

pub struct Measured {
    pub run: Run,
    pub analysis: Analysis,
    pub waited: Duration,
}

pub fn records(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

impl Measured {
    pub fn open(folder: &Path, waited: Duration) -> Self {
        let run = Run::open(folder).unwrap();
        Self { analysis: Analysis::new(&run, &Selection::default()).unwrap(), run, waited }
    }

    /// One entry of the view `cells`.
    pub fn get(&self, cell: &str, column: &str) -> String {
        let rows = records(&self.analysis.table(View::Cells, false).render(Format::Csv));
        rows.into_iter().find(|row| row["id"] == cell).unwrap()[column].clone()
    }

    pub fn number(&self, cell: &str, column: &str) -> f64 {
        self.get(cell, column).parse().unwrap()
    }

    pub fn holds(&self, cell: &str, value: f64) -> bool {
        (self.number(cell, "low")..=self.number(cell, "high")).contains(&value)
    }
}
