//! Messages and progress on standard error. Progress takes one line, unless the user asks for a line for each step.

mod line;

use std::io::Read;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use line::{Stage, progress_line};
pub use line::{end_line, set_verbose};

/// Prints a line, and keeps it apart from the one that shows progress.
pub fn say(text: &str) {
    progress_line().say(text);
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}

/// Prints a line that nobody need act on, and so only with `--verbose`.
pub fn detail(text: &str) {
    progress_line().detail(text);
}

/// A duration to the second, such as `2m 5s`.
pub fn roughly(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs_f64().ceil() as u64)).to_string()
}

/// Work that is shown until this is dropped.
pub struct Step(u64);

/// Shows a step of unknown length. Its label starts with the word for its stage, as in `building zlib (native)`.
pub fn step(label: &str) -> Step {
    Step(progress_line().begin(label, Stage::FirstWord))
}

impl Step {
    /// Shows how far it has come. A log gets only `briefly`, and only now and then.
    fn report(&self, in_full: String, briefly: String) {
        progress_line().report(self.0, in_full, briefly);
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        progress_line().end(self.0);
    }
}

/// A download that shows how many bytes have been read of it.
pub struct Download<Body> {
    step: Step,
    body: Body,
    bytes: u64,
    total: Option<u64>,
}

impl<Body> Download<Body> {
    pub fn new(name: &str, total: Option<u64>, body: Body) -> Self {
        Self { step: step(&format!("fetching {name}")), body, bytes: 0, total }
    }
}

impl<Body: Read> Read for Download<Body> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.body.read(buffer)?;
        self.bytes += count as u64;
        let total = self.total.map(|total| format!(" of {}", total >> 20)).unwrap_or_default();
        self.step.report(format!("{}{total} MiB", self.bytes >> 20), String::new());
        Ok(count)
    }
}

/// Progress through work whose parts have expected durations, with the time left.
pub struct Meter {
    step: Step,
    total: Duration,
    started: Instant,
    done: Mutex<Duration>,
}

impl Meter {
    pub fn new(label: &str, total: Duration) -> Self {
        let step = Step(progress_line().begin(label, Stage::WholeLabel));
        Self { step, total, started: Instant::now(), done: Mutex::default() }
    }

    /// Adds `share` to what is done, and returns that as a fraction.
    fn add(&self, share: Duration) -> f64 {
        let mut done = self.done.lock().expect("nothing panics under this lock");
        *done += share;
        (done.as_secs_f64() / self.total.as_secs_f64().max(1e-9)).clamp(1e-6, 1.0)
    }

    /// Records that a part expected to take `share` is done.
    pub fn advance(&self, share: Duration) {
        let fraction = self.add(share);
        let left = roughly(self.started.elapsed().mul_f64((1.0 - fraction) / fraction));
        self.step.report(format!("{:.0}%, about {left} left", 100.0 * fraction), format!("{:.0}%", 100.0 * fraction));
    }

    /// Shows that the work waits for a quiet core, for at most `longest`.
    pub fn stall(&self, longest: Duration) {
        let percent = format!("{:.0}%", 100.0 * self.add(Duration::ZERO));
        let in_full = format!("{percent}, waiting for a quiet core, at most {} more (see --wait)", roughly(longest));
        self.step.report(in_full, format!("{percent} (waiting)"));
    }
}
