//! Runs one process of a command, and reads its times and its output.

use anyhow::{Result, bail};
use wasmgauge_harness::run::FailureKind::Output;
use wasmgauge_harness::run::Span;

use super::Program;
use super::reported::{self, Figure};
use crate::measure::batch::Batch;
use crate::measure::cell::Limits;
use crate::measure::own_time::timed_part;
use crate::measure::sampler::Turn;
use crate::precompile::Launch;
use crate::support::fault::Fault;
use crate::support::{digest, output_tail};

/// What one process of a command showed.
pub struct Execution {
    /// The whole process, by the host's clock.
    pub process: Span,
    /// The part of it in `_start`, by the guest's clock. A native program does not tell this.
    pub run: Option<Span>,
    /// The part between the markers, if the program has any.
    marked: Option<Span>,
    /// What the program printed of its own speed, if the user asked to go by that.
    pub figure: Option<Figure>,
    /// The digest of standard output without the figure's line. `None` if nothing else is printed.
    pub output: Option<String>,
    /// The end of what it printed, ready to end a message with.
    pub quoted_tail: String,
    /// The lines of standard error in which injected code or our host tells a time.
    pub told_times: String,
    /// Its peak memory, where the kernel's figure for it can be trusted.
    pub peak_bytes: Option<u64>,
}

impl Execution {
    pub fn new(program: &Program, launch: &Launch, limits: Limits, on_tick: &mut dyn FnMut(u32)) -> Result<Self> {
        let (finished, process) = program.surroundings.run(launch, limits, on_tick)?;
        let quoted_tail = output_tail::quote(&finished.output_tail());
        let [mut out, err] = finished.printed()?;
        let err = String::from_utf8_lossy(&err);
        let run = timed_part("ran", &err, process)?;
        let marked = timed_part("marked", &err, process)?.filter(|_| program.has_markers);

        let mut figure = None;
        if let Some(reported) = &program.surroundings.invocation.reported {
            let text = String::from_utf8_lossy(&out).into_owned();
            let lines = text.lines().chain(err.lines().filter(|line| !line.starts_with("@wg ")));
            let found = Fault::catch(reported::read(reported, &lines.collect::<Vec<_>>().join("\n")))?;
            figure = Some(found.map_err(|fault| Fault::new(Output, format!("{fault}{quoted_tail}")))?);
            // The figure differs from run to run, so its line is no part of the output that is checked.
            let other_lines = text.split_inclusive('\n').filter(|line| !reported.pattern.is_match(line.trim_end()));
            out = other_lines.collect::<String>().into();
        } else if program.has_markers && marked.is_none() {
            let why = match launch.is_native {
                true => "the module has markers, so native must print `@wg marked NANOS` on standard error",
                false => "it did not call bench.start and then bench.end, or closed its standard error",
            };
            bail!(Fault::new(Output, why));
        }
        let told_times = err.lines().filter(|line| line.starts_with("@wg ")).collect::<Vec<_>>().join("\n");
        let output = (!out.is_empty()).then(|| digest::of_parts([&out]));
        Ok(Self {
            process,
            run,
            marked,
            figure,
            output,
            quoted_tail,
            told_times,
            peak_bytes: finished.ending.peak_bytes(),
        })
    }

    /// The process as a sample. A printed figure is kept as it is. If other processes took any of its time, the span
    /// shows that, and the sample is not quiet.
    pub fn into_turn(self) -> Turn {
        let span = self.marked.filter(|_| self.figure.is_none()).unwrap_or(self.process);
        let batch = Batch::new(1, span, self.process.elapsed);
        Turn { reported: self.figure.map(|figure| figure.amount), ..batch.into() }
    }
}
