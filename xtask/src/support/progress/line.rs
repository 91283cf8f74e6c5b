//! The one line that shows progress.
//!
//! On a terminal it is redrawn, and names the newest step. A log cannot be redrawn, so there it grows by a word for each
//! stage, as in `fetching... building...... measuring`. With `--verbose`, each step is a line of its own.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(500);
/// A log gets a sign of life this often.
const LOG_EVERY: Duration = Duration::from_secs(15);
/// Goes to the start of a terminal's line, and erases it.
const ERASE: &str = "\r\x1b[K";

static LINE: LazyLock<Mutex<ProgressLine>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(REDRAW_EVERY);
            progress_line().tick();
        }
    });
    let can_redraw = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb");
    Mutex::new(ProgressLine::new(if can_redraw { Style::Redrawn } else { Style::Growing }, Box::new(std::io::stderr())))
});

pub(super) fn progress_line() -> MutexGuard<'static, ProgressLine> {
    LINE.lock().expect("nothing panics under this lock")
}

pub fn set_verbose() {
    progress_line().style = Style::Verbose;
}

/// Leaves the cursor at the start of an empty line, for what is printed to standard output or by the shell.
pub fn end_line() {
    progress_line().close();
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Redrawn,
    Growing,
    Verbose,
}

/// What a growing line says of a step.
pub(super) enum Stage {
    FirstWord,
    WholeLabel,
}

struct ActiveStep {
    label: String,
    started: Instant,
    /// How far it has come, in full and for a growing line.
    status: (String, String),
}

pub(super) struct ProgressLine {
    style: Style,
    out: Box<dyn Write + Send>,
    /// By their number, so the newest is the last.
    steps: BTreeMap<u64, ActiveStep>,
    begun: u64,
    /// Whether the cursor stands behind something of this line.
    is_open: bool,
    /// The first words of the stages that a growing line has named.
    stages: Vec<String>,
    last_written: Instant,
}

impl ProgressLine {
    fn new(style: Style, out: Box<dyn Write + Send>) -> Self {
        Self {
            style,
            out,
            steps: BTreeMap::new(),
            begun: 0,
            is_open: false,
            stages: Vec::new(),
            last_written: Instant::now(),
        }
    }

    fn write(&mut self, text: &str) {
        self.out.write_all(text.as_bytes()).ok();
        self.last_written = Instant::now();
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.write(if self.style == Style::Redrawn { ERASE } else { "\n" });
        }
        self.stages.clear();
    }

    pub fn say(&mut self, text: &str) {
        self.close();
        self.write(&format!("{text}\n"));
    }

    pub fn detail(&mut self, text: &str) {
        if self.style == Style::Verbose {
            self.say(text);
        }
    }

    /// Returns the step's number.
    pub fn begin(&mut self, label: &str, stage: Stage) -> u64 {
        self.begun += 1;
        let label = label.replace(char::is_control, " ");
        self.steps.insert(
            self.begun,
            ActiveStep { label: label.clone(), started: Instant::now(), status: Default::default() },
        );
        match (self.style, stage) {
            (Style::Redrawn, _) => self.redraw(),
            (Style::Verbose, _) => self.say(&label),
            (Style::Growing, Stage::FirstWord) => self.name_stage(first_word(&label)),
            (Style::Growing, Stage::WholeLabel) => self.name_stage(&label),
        }
        self.begun
    }

    pub fn report(&mut self, step: u64, in_full: String, briefly: String) {
        self.steps.entry(step).and_modify(|step| step.status = (in_full, briefly));
    }

    pub fn end(&mut self, step: u64) {
        self.steps.remove(&step);
        if self.style == Style::Redrawn && self.steps.is_empty() {
            self.close();
        }
    }

    fn name_stage(&mut self, words: &str) {
        if !self.stages.iter().any(|stage| stage == first_word(words)) {
            self.stages.push(first_word(words).to_owned());
            self.write(&format!("{}{words}...", if self.is_open { " " } else { "" }));
            self.is_open = true;
        }
    }

    fn redraw(&mut self) {
        let Some(ActiveStep { label, started, status: (status, _) }) = self.steps.values().next_back() else { return };
        let text = match status.is_empty() {
            true => format!("{label} ({}s)", started.elapsed().as_secs()),
            false => format!("{}: {status}", first_word(label)),
        };
        // A line that wrapped could not be erased.
        let columns = rustix::termios::tcgetwinsize(std::io::stderr()).map_or(0, |size| usize::from(size.ws_col));
        self.write(&format!("{ERASE}{text:.*}", if columns == 0 { 79 } else { columns - 1 }));
        self.is_open = true;
    }

    fn tick(&mut self) {
        let Some(ActiveStep { label, status, .. }) = self.steps.values().next_back() else { return };
        let (label, (in_full, briefly)) = (label.clone(), status.clone());
        match self.style {
            Style::Redrawn => self.redraw(),
            _ if self.last_written.elapsed() < LOG_EVERY => {}
            Style::Verbose if in_full.is_empty() => self.say(&format!("still {label}")),
            Style::Verbose => self.say(&format!("{}: {in_full}", first_word(&label))),
            Style::Growing if !self.is_open => self.name_stage(first_word(&label)),
            Style::Growing if briefly.is_empty() => self.write("."),
            Style::Growing => self.write(&format!(" {briefly}")),
        }
    }
}

fn first_word(label: &str) -> &str {
    label.split(' ').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a run of two builds, a warning and a long measurement writes.
    fn written_in(style: Style) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut line = ProgressLine::new(style, Box::new(file.reopen().unwrap()));
        for label in ["building one", "building two"] {
            let step = line.begin(label, Stage::FirstWord);
            line.end(step);
        }
        line.detail("a detail");
        let step = line.begin("measuring 2 cells", Stage::WholeLabel);
        line.report(step, "half of it".into(), "50%".into());
        line.last_written -= LOG_EVERY;
        line.tick();
        line.say("done");
        std::fs::read_to_string(file).unwrap()
    }

    #[test]
    fn progress_takes_one_line_unless_more_is_asked_for() {
        assert_eq!(written_in(Style::Growing), "building... measuring 2 cells... 50%\ndone\n");
        let redrawn = written_in(Style::Redrawn);
        assert!(redrawn.ends_with(&format!("measuring: half of it{ERASE}done\n")) && redrawn.lines().count() == 1);
        assert_eq!(
            written_in(Style::Verbose),
            "building one\nbuilding two\na detail\nmeasuring 2 cells\nmeasuring: half of it\ndone\n"
        );
    }
}
