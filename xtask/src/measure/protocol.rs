//! The host's side of the protocol in `docs/protocol.md`: a live process that runs tests on command.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::process::{Child, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::run::FailureKind::{Crash, Output, Timeout};
use wasmgauge_harness::run::Span;

use super::batch::{Batch, check_clock};
use super::cell::Limits;
use super::own_time::OwnTimeMeter;
use super::probe::ProbeLog;
use crate::build::sources::MAX_OUTPUT_BYTES;
use crate::platform;
use crate::precompile::{Launch, SITE};
use crate::support::deadline::{Deadline, until_unsuspended};
use crate::support::fault::Fault;
use crate::support::output_tail::{self, KEPT_BYTES};
use crate::support::process::{self, CommandLine, ProcessGroup};
use crate::support::scrub;
use crate::support::snapshot::Snapshot;

/// A live guest with more processes than this is a browser, and is not checked for sleep at each tick. Reading the states of
/// its hundred threads takes milliseconds on its own core, and could not be subtracted: the CPU time that it spends on
/// messages hides that much withheld time.
const MOST_OBSERVED_PROCESSES: usize = 3;

const VERSION: &str = "1";
/// Each line of the protocol starts with this. Any other line was printed by the runtime itself.
const REPLY_PREFIX: &[u8] = b"@wg ";
/// The most tests that a guest may list: a hundred times as many as a suite may have.
const MAX_LISTED: usize = 100_000;

/// A live guest. Dropping this kills it.
pub struct Connection {
    /// `None` only inside `Drop`, which must kill the processes before it waits for the child.
    group: Option<ProcessGroup>,
    child: Child,
    command: CommandLine,
    /// `None` once the guest has been told to end.
    commands: Option<ChildStdin>,
    replies: BufReader<ChildStdout>,
    stderr: File,
    /// The end of what the runtime printed besides the protocol, kept for error messages.
    recent_output: Vec<u8>,
    /// The length of all that it printed besides the protocol.
    stray_bytes: u64,
    /// The process, and those that it had started when it was ready.
    pids: Vec<u32>,
    meter: OwnTimeMeter,
    timeout: Duration,
    tick: Duration,
    /// That of the current command, or of starting.
    deadline: Deadline,
    /// The size of the module's memory as last reported, or zero if the guest reports none.
    pub memory_bytes: u64,
    /// By the word that names a test.
    usage: HashMap<String, Usage>,
    /// From starting its process until it was ready.
    pub startup: Span,
    /// In a browser's cold start, the time until the browser had come to rest. `startup` begins after that.
    pub settling: Duration,
    _home: tempfile::TempDir,
}

/// What a test printed in one iteration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    pub out: Vec<u8>,
    pub err: Vec<u8>,
}

/// What one test has done in one process so far.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub calls: u64,
    /// The size of the module's memory after the test's first batch, and by how much its later ones grew that.
    pub first_memory_bytes: u64,
    pub grown_bytes: u64,
}

/// All replies to one command.
#[derive(Default)]
struct Answer {
    printed: Printed,
    tests: Vec<String>,
    /// Why the command failed, in the guest's own words.
    fault: Vec<u8>,
    /// By the guest's clock.
    time: Duration,
    untimed: Duration,
    /// What the test returned: 0 for success.
    result: i32,
}

impl Connection {
    /// Starts the guest on the calling thread's core, and waits until it is ready.
    pub fn start(launch: &Launch, limits: Limits) -> Result<Self> {
        Self::start_probed(launch, limits, &mut ProbeLog::off())
    }

    /// The same, and reads the probe meanwhile.
    pub fn start_probed(launch: &Launch, limits: Limits, probe: &mut ProbeLog) -> Result<Self> {
        let started = until_unsuspended(|| Self::try_start(launch, limits, probe), Self::was_suspended);
        Ok(Fault::catch(started)?.map_err(|fault| fault.of(&launch.shown()))?)
    }

    fn try_start(launch: &Launch, limits: Limits, probe: &mut ProbeLog) -> Result<Self> {
        let home = limits.cache.scratch()?;
        let (command, stderr) = (launch.command(home.path())?, tempfile::tempfile_in(home.path())?);
        let mut process = command.to_command(home.path());
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let (mut meter, mut since) = (OwnTimeMeter::before_start(), Instant::now());
        let (group, mut child) = ProcessGroup::start(&mut process)?;
        meter.include(&[child.id()]);
        let mut guest = Self {
            group: Some(group),
            commands: child.stdin.take(),
            replies: BufReader::new(child.stdout.take().context("its output is a pipe")?),
            pids: vec![child.id()],
            child,
            command,
            stderr,
            recent_output: Vec::new(),
            stray_bytes: 0,
            meter,
            timeout: limits.timeout,
            tick: limits.tick,
            deadline: Deadline::after(limits.timeout),
            memory_bytes: 0,
            usage: HashMap::new(),
            startup: Span::default(),
            settling: Duration::ZERO,
            _home: home,
        };
        guest.feed(&launch.inputs)?;
        let mut greeting = guest.reply(probe)?;
        // In a cold start, a relay says this when its browser has come to rest. What is timed begins only then.
        if greeting == "settled" {
            guest.meter.include(&platform::family(guest.child.id()));
            guest.settling = guest.meter.end(since.elapsed()).net();
            guest.meter.prepare(true);
            probe.clear();
            guest.meter.begin();
            since = Instant::now();
            greeting = guest.reply(probe)?;
        }
        let elapsed = since.elapsed();
        let unknown = || format!("began with `{greeting:.60}`, and this release speaks the protocol `ready {VERSION}`");
        ensure!(greeting.strip_prefix("ready ") == Some(VERSION), Fault::new(Crash, unknown()));
        guest.pids = platform::family(guest.child.id());
        guest.meter.include(&guest.pids);
        guest.startup = guest.meter.end(elapsed);
        // Waiting while it started says nothing of its tests.
        guest.meter.has_waited = false;
        // Now and then a browser has chores of a tenth of a second in its other processes. A module needs nothing of those,
        // whereas JavaScript may call on them.
        guest.meter.works_in_one_process = guest.is_browser() && !guest.command.env.contains_key(SITE);
        Ok(guest)
    }

    /// Sends files from a thread, since a guest that hangs would never take them. The thread ends with the guest.
    fn feed(&self, inputs: &[Snapshot]) -> Result<()> {
        let Some(commands) = self.commands.as_ref().filter(|_| !inputs.is_empty()) else { return Ok(()) };
        let (inputs, mut pipe) = (inputs.to_vec(), File::from(commands.as_fd().try_clone_to_owned()?));
        let send = move || inputs.iter().try_for_each(|file| pipe.write_all(&std::fs::read(&file.path)?));
        std::thread::Builder::new().spawn(send).context("the machine cannot start another thread").map(drop)
    }

    /// The words that name the guest's tests.
    pub fn list(&mut self) -> Result<Vec<String>> {
        Ok(self.ask("list - 0", &mut ProbeLog::off())?.tests)
    }

    /// What the guest of a JavaScript benchmark prints for one of the commands that only it has.
    pub fn query(&mut self, verb: &str, word: &str, count: u64) -> Result<Vec<u8>> {
        Ok(self.ask(&format!("{verb} {word} {count}"), &mut ProbeLog::off())?.printed.out)
    }

    /// The smallest step of the guest's clock, or zero if it never moves.
    pub fn clock_step(&mut self) -> Result<Duration> {
        Ok(self.ask("clock - 0", &mut ProbeLog::off())?.time)
    }

    /// Times `iterations` calls of a test.
    pub fn run(&mut self, test: &str, iterations: u64, probe: &mut ProbeLog) -> Result<Batch> {
        self.time("run", test, iterations, probe).map(|(batch, _)| batch)
    }

    /// Times one call, and returns what it printed.
    pub fn check(&mut self, test: &str, probe: &mut ProbeLog) -> Result<(Batch, Printed)> {
        self.time("check", test, 1, probe)
    }

    /// Makes `calls` calls in a counting copy, whose clock counts instructions. With `checks`, returns what was printed.
    pub fn count(&mut self, test: &str, calls: u64, checks: bool) -> Result<(u64, Printed)> {
        let answer = self.call(if checks { "check" } else { "run" }, test, calls, &mut ProbeLog::off())?;
        Ok((answer.time.as_nanos() as u64, answer.printed))
    }

    fn time(&mut self, verb: &str, test: &str, iterations: u64, probe: &mut ProbeLog) -> Result<(Batch, Printed)> {
        let once = || {
            // A `check` is the first call of a test, so nothing is known yet of whether it waits.
            self.meter.prepare(verb == "check");
            probe.begin();
            self.meter.begin();
            let since = Instant::now();
            let Answer { printed, time, untimed, .. } = self.call(verb, test, iterations, probe)?;
            let (wall, whole) = (since.elapsed(), self.meter.end(time.saturating_add(untimed)));
            // Nothing tells when in the batch others had the core, so the timed part is taken to have lost its share.
            let share = if untimed.is_zero() { 1.0 } else { time.div_duration_f64(whole.elapsed) };
            let span = Span { elapsed: time, withheld: whole.withheld.map(|withheld| withheld.mul_f64(share)) };
            Ok((Batch { iterations, span, untimed, wall }, printed, self.was_suspended()))
        };
        let (batch, printed, _) = until_unsuspended(once, |&(.., was_suspended)| was_suspended)?;
        check_clock(batch.span.elapsed.saturating_add(batch.untimed), batch.wall)?;
        Ok((batch, printed))
    }

    /// Has the guest call a test, which must return success.
    fn call(&mut self, verb: &str, test: &str, calls: u64, probe: &mut ProbeLog) -> Result<Answer> {
        let memory_before = self.memory_bytes;
        let answer = Fault::catch(self.ask(&format!("{verb} {test} {calls}"), probe))?;
        let answer = answer.map_err(|fault| self.explain_exit(fault))?;
        if answer.result != 0 {
            let said =
                output_tail::quote(&String::from_utf8_lossy(&[answer.printed.out, answer.printed.err].join(&b'\n')));
            bail!(Fault::new(Output, format!("returned {}{said}", answer.result)));
        }
        let usage = self.usage.entry(test.to_owned()).or_default();
        match usage.calls {
            0 => usage.first_memory_bytes = self.memory_bytes,
            _ => usage.grown_bytes += self.memory_bytes.saturating_sub(memory_before),
        }
        usage.calls += calls;
        Ok(answer)
    }

    /// A guest that ended with success in the middle of a test has made a common mistake, which gets its own message.
    fn explain_exit(&mut self, fault: Fault) -> Fault {
        if self.child.try_wait().is_ok_and(|status| status.is_some_and(|it| it.success())) {
            return Fault::new(Crash, "the test called exit, and must `return` from main: all tests share a process");
        }
        fault
    }

    /// Sends a command, and collects the replies up to the `time` that ends them.
    fn ask(&mut self, command: &str, probe: &mut ProbeLog) -> Result<Answer> {
        let mut answer = Answer::default();
        self.deadline = Deadline::after(self.timeout);
        // Writing fails if the guest has died. Reading its reply then finds that out, and gives the better message.
        self.commands.as_mut().and_then(|pipe| pipe.write_all(format!("{command}\n").as_bytes()).ok());
        loop {
            let reply = self.reply(probe)?;
            let garbled = || Fault::new(Output, format!("sent the garbled reply `{reply:.60}`"));
            match reply.split(' ').collect::<Vec<_>>()[..] {
                ["out", hex] => answer.printed.out.extend(hex::decode(hex).map_err(|_| garbled())?),
                ["err", hex] => {
                    let bytes = hex::decode(hex).map_err(|_| garbled())?;
                    self.keep_for_messages(&bytes);
                    answer.printed.err.extend(bytes);
                }
                ["fault", hex] if answer.fault.len() < KEPT_BYTES => {
                    answer.fault.extend(hex::decode(hex).map_err(|_| garbled())?)
                }
                ["test", word] if answer.tests.len() < MAX_LISTED => answer.tests.push(word.to_owned()),
                ["memory", bytes] => self.memory_bytes = bytes.parse().map_err(|_| garbled())?,
                ["untimed", nanos] => answer.untimed = Duration::from_nanos(nanos.parse().map_err(|_| garbled())?),
                ["time", nanos, result] => {
                    let time = nanos.parse().ok().map(Duration::from_nanos);
                    (answer.time, answer.result) = time.zip(result.parse().ok()).ok_or_else(garbled)?;
                    process::check_printed(self.stray_bytes + self.stderr.metadata()?.len())?;
                    let why = || scrub::quoted(&String::from_utf8_lossy(&answer.fault)).replace(char::is_control, " ");
                    ensure!(answer.fault.is_empty(), Fault::new(Crash, why()));
                    return Ok(answer);
                }
                _ => bail!(garbled()),
            }
            let printed_bytes = answer.printed.out.len() + answer.printed.err.len();
            ensure!(printed_bytes <= MAX_OUTPUT_BYTES, Fault::new(Output, "printed over the limit of 64 MiB"));
        }
    }

    /// Waits for the next line of the protocol, and looks at the guest at each tick meanwhile.
    fn reply(&mut self, probe: &mut ProbeLog) -> Result<String> {
        let mut line = Vec::new();
        loop {
            if !self.deadline.look() {
                let said = output_tail::quote(&self.output_tail(&line));
                bail!(Fault::new(Timeout, output_tail::over_the_limit(self.timeout) + &said));
            }
            let pipe = self.replies.get_ref().as_fd();
            if self.replies.buffer().is_empty() && !platform::readable(pipe, self.tick)? {
                probe.read();
                if !self.is_browser() {
                    self.meter
                        .tick(self.child.id(), || platform::readable(pipe, Duration::ZERO).is_ok_and(|ready| !ready));
                }
                process::check_printed(self.stray_bytes + self.stderr.metadata()?.len())?;
                continue;
            }
            let ready = self.replies.fill_buf()?.len();
            if ready == 0 {
                let status = self.status();
                bail!(self.command.blame(status, &self.output_tail(&line))?);
            }
            (&mut self.replies).take(ready as u64).read_until(b'\n', &mut line)?;
            if let Some(reply) = line.strip_prefix(REPLY_PREFIX).and_then(|rest| rest.strip_suffix(b"\n")) {
                return Ok(String::from_utf8_lossy(reply).into_owned());
            }
            // A guest starts each reply with a line break, in case the runtime has left a line unfinished.
            if line == b"\n" {
                line.clear();
            } else if line.ends_with(b"\n") || line.len() > KEPT_BYTES {
                self.stray_bytes += line.len() as u64;
                process::check_printed(self.stray_bytes)?;
                self.keep_for_messages(&std::mem::take(&mut line));
            }
        }
    }

    fn is_browser(&self) -> bool {
        self.pids.len() > MOST_OBSERVED_PROCESSES
    }

    /// How the process ended, which it gets two seconds to do after closing its output.
    fn status(&mut self) -> Option<ExitStatus> {
        (0..2000).find_map(|_| {
            std::thread::sleep(Duration::from_millis(1));
            self.child.try_wait().ok().flatten()
        })
    }

    fn keep_for_messages(&mut self, bytes: &[u8]) {
        self.recent_output.extend_from_slice(bytes);
        if self.recent_output.len() > 2 * KEPT_BYTES {
            self.recent_output.drain(..self.recent_output.len() - KEPT_BYTES);
        }
    }

    fn output_tail(&self, unfinished_line: &[u8]) -> String {
        String::from_utf8_lossy(
            &[&self.recent_output, unfinished_line, b"\n", &output_tail::tail(&self.stderr)].concat(),
        )
        .into()
    }

    /// Whether wasmgauge was suspended during the last command.
    pub fn was_suspended(&self) -> bool {
        self.deadline.was_suspended
    }

    /// What `test` has done in this process.
    pub fn usage_of(&self, test: &str) -> Usage {
        self.usage.get(test).copied().unwrap_or_default()
    }

    /// All that the guest has written to standard error.
    pub fn standard_error(&self) -> Result<String> {
        let mut bytes = vec![0; self.stderr.metadata()?.len() as usize];
        self.stderr.read_exact_at(&mut bytes, 0)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Ends the guest's input, and returns its standard error once it has exited.
    pub fn end(mut self) -> Result<String> {
        self.commands = None;
        self.status();
        self.standard_error()
    }

    /// Whether the guest has ever spent most of a batch waiting of its own accord.
    pub fn has_waited(&self) -> bool {
        self.meter.has_waited
    }

    /// The process, and those that it had started when it was ready.
    pub fn pids(&self) -> &[u32] {
        &self.pids
    }

    /// The peak memory of the largest process.
    pub fn peak_bytes(&self) -> Option<u64> {
        self.pids.iter().filter_map(|&pid| platform::peak_bytes(pid)).max()
    }

    /// Pins the guest to another core. A guest of several processes may have started more since it was ready.
    pub fn move_to(&self, core: usize) {
        let pids = if self.pids.len() > 1 { platform::family(self.child.id()) } else { self.pids.clone() };
        pids.into_iter().for_each(|pid| platform::move_process(pid, core));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.group = None;
        self.child.wait().ok();
    }
}
