//! `relay`: stands in for the process of a guest that runs in a browser. Definitions start it; users do not.
//! It serves our page and the module or the bundled benchmark on loopback, and passes the guest's streams and exit status on as its own.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use percent_encoding::percent_decode_str;

use crate::platform;
use crate::precompile::{COLD_START, SITE};
use crate::support::{assets, loopback, output_tail};

/// The browser's threads finish with a request in this time, and would otherwise do so in the next guest's turn.
const SETTLING: Duration = Duration::from_micros(500);
/// wasmgauge gets this long to read that the browser is at rest, before the guest takes the core.
const TIME_TO_NOTICE: Duration = Duration::from_millis(40);
const MOST_INPUT_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file to copy into the current folder first, which is the browser's profile
    #[arg(long)]
    copy: Vec<PathBuf>,
    /// The browser's command, ended by `;`. The page's address is added to it
    #[arg(long, required = true, num_args = 1.., allow_hyphen_values = true, value_terminator = ";")]
    browser: Vec<String>,
    /// The module, and its arguments
    #[arg(required = true, last = true)]
    guest: Vec<String>,
}

/// The guest's exit status, or why it has none.
type Ending = Result<u8>;

struct Relay {
    guest: Vec<String>,
    /// The folder with the bundle, if the guest is a JavaScript benchmark. Its job is then in the module's place.
    site: Option<PathBuf>,
    end: Sender<Ending>,
}

/// Returns the guest's exit status.
pub fn run(args: Args) -> Ending {
    for file in &args.copy {
        let name = file.file_name().context("--copy takes a file")?;
        std::fs::copy(file, name).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    let (end, endings) = mpsc::channel();
    let relay = Relay { guest: args.guest, site: std::env::var_os(SITE).map(PathBuf::from), end: end.clone() };
    let page = if relay.site.is_some() { "benchmark" } else { "browser" };
    let answer = move |path: &str, body| relay.answer(path, body).unwrap_or_else(|error| relay.end(Err(error)));
    let address = loopback::serve(Arc::new(answer)).context("cannot listen on loopback")?;
    start_browser(&args.browser, &format!("{address}{page}/page.html"), end)?;
    let ending = endings.recv()?;
    // Those that cannot be seen end with the relay's process group.
    platform::kill_descendants(std::process::id());
    ending
}

/// What the browser prints is no output of the guest. It is mostly noise, and is quoted only if the browser itself ends.
fn start_browser(words: &[String], address: &str, end: Sender<Ending>) -> Result<()> {
    let mut command = Command::new(&words[0]);
    let log = tempfile::tempfile_in(".")?;
    command.args(&words[1..]).arg(address).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    platform::keep_in_family(&mut command)?;
    let pid = command.spawn().with_context(|| format!("cannot start {}", words[0]))?.id();
    // It waits for the orphans too, so that none lingers in the list of processes.
    std::thread::spawn(move || {
        for (_, status) in std::iter::from_fn(platform::wait_for_any).filter(|(ended, _)| *ended == pid) {
            let said = output_tail::quote(&String::from_utf8_lossy(&output_tail::tail(&log)));
            end.send(Err(anyhow!("the browser {}{said}", output_tail::ending(status)))).ok();
        }
    });
    Ok(())
}

impl Relay {
    fn answer(&self, path: &str, body: Vec<u8>) -> Result<Option<Vec<u8>>> {
        Ok(match path {
            "module" => Some(
                let_browser_rest().and_then(|()| std::fs::read(&self.guest[0]).context("cannot read the module"))?,
            ),
            "job" => Some(std::fs::read(&self.guest[0]).context("cannot read the job")?),
            "rest" => let_browser_rest().map(|()| Some(Vec::new()))?,
            "words" => Some(serde_json::to_vec(&self.guest)?),
            "out" => pass_on(&body, std::io::stdout()).map(|()| Some(Vec::new()))?,
            "err" => pass_on(&body, std::io::stderr()).map(|()| Some(Vec::new()))?,
            "exchange" => Some(exchange(&body)?),
            "exit" => self.end(Ok(String::from_utf8(body)?.parse()?)),
            _ => match path.strip_prefix("site/") {
                Some(address) => self.file_of_site(address),
                None => assets::text(&format!("native/{path}")).map(Vec::from),
            },
        })
    }

    /// The bundler has put there all that the page may have, so no path may lead out of it.
    fn file_of_site(&self, address: &str) -> Option<Vec<u8>> {
        let name = percent_decode_str(address.split('?').next()?).decode_utf8().ok()?;
        let stays_inside = Path::new(&*name).components().all(|part| matches!(part, Component::Normal(_)));
        std::fs::read(self.site.as_ref().filter(|_| stays_inside)?.join(&*name)).ok()
    }

    /// The request is never answered, so the guest stands still until the browser is killed.
    fn end(&self, ending: Ending) -> ! {
        self.end.send(ending).ok();
        loop {
            std::thread::park();
        }
    }
}

/// Returns when the browser has come to rest. In a cold start, wasmgauge then knows that, and begins to time.
fn let_browser_rest() -> Result<()> {
    wait_until_browser_rests();
    // Only a live guest's output is a pipe, and only there is such a line no output of the guest.
    let is_live = File::from(std::io::stdout().as_fd().try_clone_to_owned()?).metadata()?.file_type().is_fifo();
    if is_live && std::env::var_os(COLD_START).is_some() {
        pass_on(b"\n@wg settled\n", std::io::stdout())?;
        std::thread::sleep(TIME_TO_NOTICE);
    }
    Ok(())
}

/// A browser goes on starting for a second or two after its page runs. It has the guest's core for that, and its time counts
/// as the guest's. So whatever was timed meanwhile would take over twice as long.
fn wait_until_browser_rests() {
    const WINDOW: Duration = Duration::from_millis(200);
    const MOST_WINDOWS: u32 = 50;
    /// A browser at rest uses the core for less than one part in this many.
    const PARTS_AT_REST: u32 = 50;
    for _ in 0..MOST_WINDOWS {
        let processes = platform::family(std::process::id()).split_off(1);
        let cpu_time = || processes.iter().filter_map(|&pid| platform::cpu_time(pid)).sum::<Duration>();
        let before = cpu_time();
        std::thread::sleep(WINDOW);
        // A process that ends meanwhile takes its time with it, and then the sum falls.
        if cpu_time().checked_sub(before).is_some_and(|used| used < WINDOW / PARTS_AT_REST) {
            return;
        }
    }
}

fn pass_on(bytes: &[u8], mut stream: impl Write) -> std::io::Result<()> {
    stream.write_all(bytes).and_then(|()| stream.flush())
}

/// Passes on the guest's output, and waits for its next input.
fn exchange(output: &[u8]) -> Result<Vec<u8>> {
    std::thread::sleep(SETTLING);
    pass_on(output, std::io::stdout())?;
    let mut input = vec![0; MOST_INPUT_BYTES];
    let count = std::io::stdin().read(&mut input)?;
    input.truncate(count);
    Ok(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_outside_the_site_is_served() {
        let folder = tempfile::tempdir().unwrap();
        let shell = xshell::Shell::new().unwrap();
        shell.write_file(folder.path().join("site/a b.wasm"), "inside").unwrap();
        shell.write_file(folder.path().join("private"), "outside").unwrap();
        let relay = Relay { guest: Vec::new(), site: Some(folder.path().join("site")), end: mpsc::channel().0 };
        assert_eq!(relay.file_of_site("a%20b.wasm?v=2"), Some(b"inside".to_vec()));
        for address in ["../private", "%2E%2E%2Fprivate", &folder.path().join("private").to_string_lossy()] {
            assert_eq!(relay.file_of_site(address), None, "{address}");
        }
    }
}
