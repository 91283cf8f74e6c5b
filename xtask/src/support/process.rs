//! Starts runtimes in a cleared environment, and makes sure that nothing they started outlives them.
//!
//! This is our own code, and no library's, because a measurement needs what those do not give: a process group to kill,
//! the moment of `exec`, and the resource usage of the process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use wasmgauge_harness::run::FailureKind::{Crash, Output, Timeout};

use super::deadline::Deadline;
use super::fault::Fault;
use super::{cache, machine, output_tail};
use crate::platform::{self, Ending};

/// The most that one process may print, so that it cannot fill the disk.
const MAX_PRINTED_BYTES: u64 = 256 << 20;

static LIVE_TREES: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// A program, its arguments and its whole environment.
#[derive(Clone, Debug)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The process's private folder.
    home: PathBuf,
}

/// A process that leads its own group. Dropping this kills it and all it started.
pub struct ProcessGroup(u32);

/// A process that has succeeded.
pub struct Finished {
    pub wall: Duration,
    pub ending: Ending,
    /// Whether wasmgauge was suspended meanwhile, so that its times mean nothing.
    pub was_suspended: bool,
    stdout: File,
    stderr: File,
}

/// How [`CommandLine::run`] runs a process.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub timeout: Duration,
    pub dir: &'a Path,
    pub stdin: Option<&'a Path>,
    /// How often the host looks at the process.
    pub tick: Duration,
}

impl<'a> RunOptions<'a> {
    pub fn new(timeout: Duration, dir: &'a Path) -> Self {
        Self { timeout, dir, stdin: None, tick: Duration::from_millis(20) }
    }
}

impl CommandLine {
    /// None of the user's variables gets through, and a cache under `home` starts empty.
    pub fn isolated(words: Vec<String>, home: &Path) -> Self {
        let text = home.to_string_lossy();
        let env = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("HOME", &text), ("TMPDIR", &text), ("NO_COLOR", "1")];
        Self { words, env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(), home: home.to_owned() }
    }

    /// The command, to be run in `dir`.
    pub fn to_command(&self, dir: &Path) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env_clear().envs(&self.env).current_dir(dir);
        command
    }

    /// Runs to the end. Anything but success is a [`Fault`] that quotes the program, unless the machine is to blame.
    pub fn run(&self, options: RunOptions) -> Result<Finished> {
        self.run_with_ticks(options, &mut |_| {})
    }

    /// As [`Self::run`], and calls `on_tick` with the process's id at each tick.
    pub fn run_with_ticks(&self, options: RunOptions, on_tick: &mut dyn FnMut(u32)) -> Result<Finished> {
        let (stdout, stderr) = (tempfile::tempfile_in(&self.home)?, tempfile::tempfile_in(&self.home)?);
        let stdin = options.stdin.map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut command = self.to_command(options.dir);
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut deadline = Deadline::after(options.timeout);
        let (tree, started) = start_timed(&mut command)?;

        let (pid, (report, reports)) = (tree.0, mpsc::channel());
        let waiter = move || report.send(platform::wait(pid));
        std::thread::Builder::new().spawn(waiter).context("the machine cannot start another thread")?;
        let ending = loop {
            let (report, has_time) = (reports.recv_timeout(options.tick), deadline.look());
            if let Ok(report) = report {
                break report;
            }
            if !has_time {
                let said = output_tail::quote(&ends_of(&stdout, &stderr));
                bail!(Fault::new(Timeout, output_tail::over_the_limit(options.timeout) + &said));
            }
            check_printed(stdout.metadata()?.len() + stderr.metadata()?.len())?;
            on_tick(pid);
        };
        drop(tree);
        let ending = ending?;
        if !ending.status.success() {
            return Err(self.blame(Some(ending.status), &ends_of(&stdout, &stderr))?.into());
        }
        Ok(Finished { wall: ending.at - started, ending, was_suspended: deadline.was_suspended, stdout, stderr })
    }

    /// The fault of a process that ended when it should not have, or an error if the machine stopped it.
    pub fn blame(&self, status: Option<ExitStatus>, said: &str) -> Result<Fault> {
        ensure!(status.and_then(|it| it.signal()) != Some(SIGXFSZ), "the limit on the size of files was reached");
        machine::check_shortage(&self.home)?;
        let ending = status.map_or("closed its output".to_owned(), output_tail::ending);
        Ok(Fault::new(Crash, ending + &output_tail::quote(said)))
    }
}

/// The child notes the time itself, just before it executes the program. Here, the time before `spawn` would include
/// copying this process, and by the time after it a child on the same core may have ended already.
fn start_timed(command: &mut Command) -> Result<(ProcessGroup, Instant)> {
    let (forked, (mut notes, note)) = (Instant::now(), std::io::pipe()?);
    // SAFETY: the hook reads a clock and writes to a pipe, and neither allocates nor locks.
    unsafe { command.pre_exec(move || (&note).write_all(&(forked.elapsed().as_nanos() as u64).to_ne_bytes())) };
    let (tree, _waited_for_by_its_id) = ProcessGroup::start(command)?;
    let mut nanos = [0; 8];
    notes.read_exact(&mut nanos)?;
    Ok((tree, forked + Duration::from_nanos(u64::from_ne_bytes(nanos))))
}

/// Fails with a [`Fault`] if a process has printed more than it may.
pub fn check_printed(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_PRINTED_BYTES, Fault::new(Output, "was stopped for printing over the limit of 256 MiB"));
    Ok(())
}

fn ends_of(stdout: &File, stderr: &File) -> String {
    String::from_utf8_lossy(&[stdout, stderr].map(output_tail::tail).join(&b'\n')).into()
}

impl Finished {
    /// Standard output, from its start.
    pub fn stdout(&self) -> Result<&File> {
        (&self.stdout).rewind()?;
        Ok(&self.stdout)
    }

    /// All of standard output, and all of standard error.
    pub fn printed(&self) -> Result<[Vec<u8>; 2]> {
        let read = |mut file: &File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok([read(&self.stdout)?, read(&self.stderr)?])
    }

    /// The end of standard output, then the end of standard error.
    pub fn output_tail(&self) -> String {
        ends_of(&self.stdout, &self.stderr)
    }
}

fn live_trees() -> MutexGuard<'static, BTreeSet<u32>> {
    LIVE_TREES.lock().expect("nothing panics under this lock")
}

impl ProcessGroup {
    /// Starts `command`. A program that is missing or cannot be executed is a [`Fault`], and a failed `fork` is not.
    pub fn start(command: &mut Command) -> Result<(Self, Child)> {
        platform::detach(command);
        // Taken first, so that no child starts after an interrupt.
        let mut trees = live_trees();
        match command.spawn() {
            Ok(child) => {
                trees.insert(child.id());
                Ok((Self(child.id()), child))
            }
            Err(error) if platform::is_failed_fork(&error) => {
                Err(error).context("the machine cannot start another process")
            }
            Err(error) => bail!(Fault::new(Crash, format!("cannot be started: {error}"))),
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        live_trees().remove(&self.0);
        platform::kill_tree(self.0);
    }
}

/// Children lead their own groups and miss a Ctrl-C, so this ends them, and removes their folders, before it ends
/// wasmgauge.
pub fn end_children_on_interrupt() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // The lock is never given back: a thread that sees its guest die blocks before it can record a crash.
            let trees = live_trees();
            platform::end_trees(trees.iter().copied());
            cache::remove_scratch_for_good();
            super::progress::end_line();
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    });
    Ok(())
}
