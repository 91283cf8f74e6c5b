//! A user's WASI command. Each sample is one process, timed from outside, by its markers, or by what it prints.
//!
//! What it adds to the timed code: a wrapper around the module's `_start`, which reads the clock twice and prints a line.
//!
//! What it cannot see: whether a figure that the program prints is true.

mod execution;
mod folders;
mod reported;
mod surroundings;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use wasmgauge_harness::run::FailureKind::Output;
use wasmgauge_harness::run::{Answers, NO_RESULT, Span, Test, TimeSource, Timing};
use wasmgauge_harness::{Amount, Measure, Warning};

pub use surroundings::Surroundings;

use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::counting;
use crate::measure::probe::ProbeLog;
use crate::measure::sampler::{ColdSampler, FirstResult, Guest, Placement, Sampler, Turn};
use crate::plan::own::Invocation;
use crate::platform;
use crate::precompile::Launch;
use crate::support::fault::Fault;
use crate::support::scrub;
use execution::Execution;
use reported::Figure;

/// How often the preflight looks for processes that a runtime has started. Each search reads all of `/proc`.
const SEARCH_FOR_CHILDREN_EVERY: Duration = Duration::from_millis(100);
/// The time that a quick program gets in each cell and round, and the most processes that it is spread over.
const TIME_PER_ROUND: Duration = Duration::from_millis(600);
const MOST_TURNS: u64 = 9;
/// A program that was not counted seems to stop by the clock if it takes at least this long, and nearly as long on every runtime.
const LEAST_FIXED_DURATION: Duration = Duration::from_millis(50);
const NEARLY_AS_LONG: f64 = 1.05;

/// What is known of a command before it runs.
pub struct Program<'a> {
    pub name: String,
    pub surroundings: Surroundings<'a>,
    /// A digest of all that it is given.
    pub inputs: String,
    /// Whether its output must be the same in every cell.
    pub verify: bool,
    /// Whether it imports `bench.start` and `bench.end`, so that only the time between those calls counts.
    pub has_markers: bool,
    pub reads_clock: bool,
}

pub struct CommandSampler<'a> {
    /// The command is the only test.
    tests: [Test; 1],
    program: &'a Program<'a>,
    cells: &'a [ReadyCell],
    limits: Limits<'a>,
    /// By the cell's id.
    preflights: BTreeMap<&'a str, Result<Preflight, Fault>>,
    right_output: RightOutput,
    /// The first cell's figure, if the program is timed by what it prints.
    reported: Option<Figure>,
}

/// A trial run, which gives no sample. It warms the file cache, and shows the output, the memory and a rough time.
struct Preflight {
    first: Execution,
    peak_bytes: Option<u64>,
}

/// What every process must print.
#[derive(PartialEq)]
enum RightOutput {
    /// There is no native build, and no output that most cells agree on. Every cell fails.
    Disputed,
    /// The digest of native's output, or else of that of most cells. `None` if they print nothing.
    Agreed(Option<String>),
}

/// One cell's processes in one round.
struct Processes<'a> {
    sampler: &'a CommandSampler<'a>,
    cell: &'a ReadyCell,
    /// The time of each process outside its `_start`, and inside.
    parts: Vec<(Measure, Amount)>,
}

impl<'a> CommandSampler<'a> {
    /// Runs the preflight in each cell.
    pub fn new(program: &'a Program, cells: &'a [ReadyCell], limits: Limits<'a>) -> Result<Self> {
        let (mut preflights, refusal_of_all) = (BTreeMap::new(), counting::refusal_of_all(cells, &program.name));
        for cell in cells {
            let outcome = match cell.counts.refusal(&program.name).or(refusal_of_all.as_ref()) {
                Some(refusal) => Err(refusal.clone()),
                None => Fault::catch(preflight(program, cell, limits))?,
            };
            // Its fault stands for all rounds, so one that may pass gets a second try.
            let gets_second_try = outcome.as_ref().is_err_and(|fault| fault.kind.may_pass());
            preflights.insert(
                &*cell.id,
                if gets_second_try { Fault::catch(preflight(program, cell, limits))? } else { outcome },
            );
        }
        let firsts: Vec<(&ReadyCell, &Execution)> =
            cells.iter().filter_map(|cell| Some((cell, &preflights[&*cell.id].as_ref().ok()?.first))).collect();
        let votes = |first: &Execution| firsts.iter().filter(|(_, other)| other.output == first.output).count();
        let right = firsts.iter().find(|(cell, first)| cell.is_native() || 2 * votes(first) > firsts.len());
        let longest = preflights.values().flatten().map(|it| it.first.process.net()).max().unwrap_or_default();
        Ok(Self {
            tests: [Test {
                name: program.name.clone(),
                planned: longest,
                inputs: Some(program.inputs.clone()),
                ..Test::default()
            }],
            right_output: right.map_or(RightOutput::Disputed, |(_, first)| RightOutput::Agreed(first.output.clone())),
            reported: firsts.iter().find_map(|(_, first)| first.figure.clone()),
            program,
            cells,
            limits,
            preflights,
        })
    }

    fn preflight_of(&self, cell: &ReadyCell) -> Result<&Preflight, &Fault> {
        self.preflights[&*cell.id].as_ref()
    }

    /// Fails if a process printed its figure in another unit than the others, or printed the wrong output.
    fn verify(&self, Execution { output, figure, quoted_tail, .. }: &Execution) -> Result<()> {
        if let Some(why) = figure.as_ref().zip(self.reported.as_ref()).and_then(|(own, usual)| own.mismatch(usual)) {
            bail!(Fault::new(Output, format!("{}{quoted_tail}", scrub::quoted(&why))));
        }
        if self.program.verify && self.right_output != RightOutput::Agreed(output.clone()) {
            let has_native = self.cells.iter().any(ReadyCell::is_native);
            let whose = if has_native { "native's first" } else { "that of the other runs" };
            let if_timed = match self.program.reads_clock && self.reported.is_none() {
                true => "; if it prints its own speed, --reported-rate or --reported-time",
                false => "",
            };
            let why = format!("its output differs from {whose} (if it may, pass --no-verify{if_timed}){quoted_tail}");
            bail!(Fault::new(Output, why));
        }
        Ok(())
    }

    /// Why the outputs prove nothing, if they do not.
    fn warning_of_unchecked_output(&self) -> Option<Warning> {
        let prints_nothing = self.right_output == RightOutput::Agreed(None);
        if !self.program.verify {
            Some(Warning::NotVerified)
        } else if prints_nothing && self.reported.is_some() {
            Some(Warning::PrintsOnlyItsFigure)
        } else if prints_nothing {
            Some(Warning::PrintsNothing { tests: vec![self.program.name.clone()] })
        } else {
            (self.preflights.values().flatten().count() == 1).then_some(Warning::NothingToCheckAgainst)
        }
    }

    /// A program that stops by the clock takes as long on every runtime. Only that can show it in one that has no count.
    fn warning_of_fixed_duration(&self) -> Option<Warning> {
        if self.cells.iter().any(|cell| cell.counts.of(&self.program.name).is_some()) {
            return None;
        }
        let timed = self.cells.iter().filter_map(|cell| {
            let first = &self.preflight_of(cell).ok()?.first;
            Some((&cell.runtime, first.run.unwrap_or(first.process).elapsed))
        });
        let (runtimes, times): (BTreeSet<_>, BTreeSet<_>) = timed.unzip();
        let (shortest, longest) = (*times.first()?, *times.last()?);
        let are_alike = shortest >= LEAST_FIXED_DURATION && longest < shortest.mul_f64(NEARLY_AS_LONG);
        let may_matter = self.program.reads_clock && self.reported.is_none() && runtimes.len() > 1;
        (are_alike && may_matter).then_some(Warning::FixedDuration { seconds: shortest.as_secs_f64() })
    }
}

fn preflight(program: &Program, cell: &ReadyCell, limits: Limits) -> Result<Preflight> {
    let (launch, mut peak_bytes, mut next_search) = (&cell.launches[0], None, Instant::now());
    let mut note_memory = |pid: u32| {
        let mut pids = vec![pid];
        if Instant::now() >= next_search {
            (pids, next_search) = (platform::family(pid), Instant::now() + SEARCH_FOR_CHILDREN_EVERY);
        }
        peak_bytes = peak_bytes.max(platform::peak_bytes_of_all(&pids));
    };
    let mut run = || Execution::new(program, launch, limits, &mut note_memory);
    let first = if launch.is_native { program.surroundings.guarding_originals(run) } else { run() }?;
    Ok(Preflight { peak_bytes: peak_bytes.max(first.peak_bytes), first })
}

impl Sampler for CommandSampler<'_> {
    fn tests(&self) -> &[Test] {
        &self.tests
    }

    fn warnings(&self) -> Vec<Warning> {
        let uncounted = counting::warning_of_uncounted(self.cells, |cell, _| self.preflight_of(cell).is_ok());
        let warnings = [self.warning_of_unchecked_output(), uncounted, self.warning_of_fixed_duration()];
        warnings.into_iter().flatten().collect()
    }

    fn answers(&self, _cell: &str) -> Option<Answers> {
        let digest = match &self.right_output {
            RightOutput::Agreed(digest) if self.program.verify => {
                Some(digest.as_deref().unwrap_or(NO_RESULT).to_owned())
            }
            _ => None,
        };
        Some(Answers::from([(self.program.name.clone(), digest)]))
    }

    fn cold(&self) -> Option<&dyn ColdSampler> {
        Some(self)
    }

    /// Memory is read only in processes that give no time, because reading it would slow a timed process.
    fn preflight_figures(&self, cell: &ReadyCell) -> Vec<(Measure, Amount)> {
        let peak_bytes = self.preflight_of(cell).ok().and_then(|preflight| preflight.peak_bytes);
        Vec::from_iter(peak_bytes.map(|bytes| (Measure::Memory, Amount(bytes as f64))))
    }

    fn placement(&self) -> Placement {
        Placement::OneCore
    }

    fn timing(&self) -> Timing {
        let source = if self.program.has_markers { TimeSource::Markers } else { TimeSource::Clock };
        self.reported.as_ref().map_or(Timing { source, ..Timing::default() }, |figure| figure.timing.clone())
    }

    fn turns_per_round(&self, test: usize) -> u64 {
        (TIME_PER_ROUND.div_duration_f64(self.tests[test].planned) as u64).clamp(1, MOST_TURNS)
    }

    fn expected_time(&self, cell: &ReadyCell, test: usize) -> Duration {
        self.preflight_of(cell).map_or(Duration::ZERO, |it| it.first.process.net()) * self.turns_per_round(test) as u32
    }

    fn reason_to_exclude(&self, _test: usize) -> Option<Fault> {
        counting::refusal_of_all(self.cells, &self.program.name)
    }

    fn shell_command(&self, cell: &ReadyCell, _test: usize) -> Result<String> {
        let Invocation { dirs, args, stdin, .. } = self.program.surroundings.invocation;
        let input = stdin.as_ref().map(|file| shlex::try_quote(&file.to_string_lossy()).map(|it| format!(" <{it}")));
        Ok(cell.launches[0].for_shell(dirs, args)? + &input.transpose()?.unwrap_or_default())
    }

    fn start<'s>(&'s self, cell: &'s ReadyCell) -> Result<Box<dyn Guest + 's>> {
        self.preflight_of(cell).map_err(Fault::clone)?;
        Ok(Box::new(Processes { sampler: self, cell, parts: Vec::new() }))
    }
}

impl ColdSampler for CommandSampler<'_> {
    fn test(&self) -> Option<usize> {
        Some(0)
    }

    fn limits(&self) -> Limits<'_> {
        self.limits
    }

    fn first_result(
        &self,
        cell: &ReadyCell,
        launch: &Launch,
        limits: Limits,
        probe: &mut ProbeLog,
    ) -> Result<FirstResult> {
        self.preflight_of(cell).map_err(Fault::clone)?;
        let execution = Execution::new(self.program, launch, limits, &mut |_| probe.read())?;
        self.verify(&execution)?;
        let Execution { process, run, told_times, .. } = execution;
        Ok(FirstResult { process, settling: Duration::ZERO, call: run, has_set_up: false, standard_error: told_times })
    }

    fn empty_start(&self, launch: &Launch, limits: Limits, probe: &mut ProbeLog) -> Result<Span> {
        let invocation = Invocation::default();
        Ok(Surroundings::new(&invocation, limits.cache)?.run(launch, limits, &mut |_| probe.read())?.1)
    }
}

impl Guest for Processes<'_> {
    fn turn(&mut self, _test: usize, probe: &mut ProbeLog) -> Result<Turn> {
        let CommandSampler { program, limits, .. } = self.sampler;
        probe.begin();
        let execution = Execution::new(program, &self.cell.launches[0], *limits, &mut |_| probe.read())?;
        self.sampler.verify(&execution)?;
        if let Some(run) = execution.run.map(|span| span.net()) {
            let load = execution.process.net().saturating_sub(run);
            self.parts.extend([(Measure::Load, load.into()), (Measure::Run, run.into())]);
        }
        Ok(execution.into_turn())
    }

    /// A command's start-up is the time of a module that does nothing.
    fn end_round(&mut self) -> Result<Vec<(Measure, Amount)>> {
        let (launch, limits) = (&self.cell.empty_launch, self.sampler.limits);
        let empty =
            Fault::catch(Surroundings::new(&Invocation::default(), limits.cache)?.run(launch, limits, &mut |_| {}))?;
        let startup = empty.ok().map(|(_, span)| (Measure::Startup, span.net().into()));
        let untimed =
            self.cell.samples_memory.then(|| Fault::catch(preflight(self.sampler.program, self.cell, limits)));
        let peak_bytes = untimed.transpose()?.and_then(|it| it.ok()?.peak_bytes);
        let memory = peak_bytes.map(|bytes| (Measure::Memory, Amount(bytes as f64)));
        Ok(self.parts.drain(..).chain(startup).chain(memory).collect())
    }
}
