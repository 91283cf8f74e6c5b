//! Starts runtimes in a cleared environment, and makes sure that nothing they started outlives them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::platform;

/// How much of a program's last output is kept for an error message.
pub const LAST_WORDS_BYTES: usize = 4096;

static LIVE_TREES: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// A program, its arguments and its whole environment.
#[derive(Clone, Debug)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// A process that leads its own group. Dropping this kills it and all it started.
pub struct Tree(u32);

/// A process that has ended.
pub struct Finished {
    pub status: ExitStatus,
    pub timed_out: bool,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: Option<u64>,
    stdout: File,
    stderr: File,
}

/// How [`CommandLine::run`] runs a process.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub timeout: Duration,
    pub dir: &'a Path,
    pub stdin: Option<&'a Path>,
    /// Polls the process's memory, which disturbs its timing.
    pub watch_memory: bool,
}

impl<'a> Conditions<'a> {
    pub fn new(timeout: Duration, dir: &'a Path) -> Self {
        Self { timeout, dir, stdin: None, watch_memory: false }
    }
}

impl CommandLine {
    /// None of the user's variables gets through, and a cache under `home` starts empty.
    pub fn isolated(words: Vec<String>, home: &Path) -> Self {
        let home = home.to_string_lossy();
        let env = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("HOME", &home), ("TMPDIR", &home), ("NO_COLOR", "1")];
        Self { words, env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into() }
    }

    /// Runs to the end, or to the time limit. This goes below `duct`, which cannot report a child's CPU time.
    pub fn run(&self, conditions: Conditions) -> Result<Finished> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let stdin = conditions.stdin.map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env_clear().envs(&self.env).current_dir(conditions.dir);
        platform::detach(command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?));
        // The child notes the time itself, just before it executes the program. Here, the time before `spawn` would
        // include copying this process, and by the time after it a child on the same core may have ended already.
        let (forked, (mut notes, note)) = (Instant::now(), std::io::pipe()?);
        // SAFETY: the hook reads a clock and writes to a pipe, and neither allocates nor locks.
        unsafe { command.pre_exec(move || (&note).write_all(&(forked.elapsed().as_nanos() as u64).to_ne_bytes())) };
        let pid = command.spawn().with_context(|| format!("cannot start {}", self.words[0]))?.id();
        let mut nanos = [0; 8];
        notes.read_exact(&mut nanos)?;
        let started = forked + Duration::from_nanos(u64::from_ne_bytes(nanos));
        let tree = Tree::adopt(pid);
        let (ended, wait) = mpsc::channel::<()>();
        let watchdog = std::thread::spawn(move || {
            let poll = if conditions.watch_memory { Duration::from_millis(1) } else { conditions.timeout };
            let mut peak_bytes = None;
            while wait.recv_timeout(poll) == Err(RecvTimeoutError::Timeout) {
                if started.elapsed() >= conditions.timeout {
                    platform::kill_tree(pid);
                    return (true, peak_bytes);
                }
                peak_bytes = peak_bytes.max(platform::peak_bytes(pid));
            }
            (false, peak_bytes)
        });
        let (status, cpu) = platform::wait(pid)?;
        let wall = started.elapsed();
        drop((ended, tree));
        let (timed_out, peak_bytes) = watchdog.join().expect("the watchdog does not panic");
        Ok(Finished { status, timed_out, wall, cpu, peak_bytes, stdout, stderr })
    }

    /// As [`Self::run`], but anything other than success is an error that quotes the program.
    pub fn run_checked(&self, conditions: Conditions) -> Result<Finished> {
        let finished = self.run(conditions)?;
        if !finished.status.success() {
            bail!(finished.describe());
        }
        Ok(finished)
    }
}

impl Finished {
    /// Standard output, from its start.
    pub fn stdout(&self) -> Result<&File> {
        (&self.stdout).rewind()?;
        Ok(&self.stdout)
    }

    /// The end of standard output, then the end of standard error.
    pub fn last_words(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout, &self.stderr].map(tail).join(&b'\n')).into()
    }

    /// How the process ended, and what it said.
    pub fn describe(&self) -> String {
        let ending = if self.timed_out { over_the_limit(self.wall) } else { ending(self.status) };
        ending + &quote(&self.last_words())
    }
}

/// The last bytes of a file that a process writes to.
pub fn tail(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; LAST_WORDS_BYTES];
    let read =
        file.metadata().and_then(|it| file.read_at(&mut bytes, it.len().saturating_sub(LAST_WORDS_BYTES as u64)));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

/// Says that a process was stopped after `waited`.
pub fn over_the_limit(waited: Duration) -> String {
    format!("was stopped at the time limit, after {} s (see --timeout)", waited.as_secs())
}

/// Says how a process ended.
pub fn ending(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGILL) => {
            format!(
                "ended with {status}, from a trap or an instruction that this CPU lacks (if so, use a build for this CPU)"
            )
        }
        _ => format!("ended with {status}"),
    }
}

/// The last lines of a program's output as the end of a sentence, with the way out if a library is missing.
pub fn quote(output: &str) -> String {
    let printable = |line: &str| -> String { line.trim().chars().filter(|c| !c.is_control()).take(240).collect() };
    let mut lines: Vec<String> = output.lines().map(printable).filter(|line| !line.is_empty()).collect();
    if lines.len() > 6 {
        lines.splice(3..lines.len() - 3, ["…".to_owned()]);
    }
    let missing_library = ["error while loading shared libraries", "Library not loaded", "version `GLIBC"];
    if missing_library.iter().any(|sign| output.contains(sign)) {
        lines.push(
            "install that library, or try `--sources packages`, or pass a build of your own with --runtime NAME=PATH"
                .into(),
        );
    }
    if lines.is_empty() { " and printed nothing".into() } else { format!(": {}", lines.join(" / ")) }
}

fn live_trees() -> MutexGuard<'static, BTreeSet<u32>> {
    LIVE_TREES.lock().expect("nothing panics under this lock")
}

impl Tree {
    /// Takes charge of a process that was started with [`platform::detach`].
    pub fn adopt(pid: u32) -> Self {
        live_trees().insert(pid);
        Self(pid)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        live_trees().remove(&self.0);
        platform::kill_tree(self.0);
    }
}

/// Children lead their own groups and miss a Ctrl-C, so this ends them before it ends wasmgauge.
pub fn end_children_on_interrupt() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // The lock is never given back: a thread that sees its guest die blocks before it can record a crash.
            let trees = live_trees();
            trees.iter().copied().for_each(platform::kill_tree);
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    });
    Ok(())
}
