//! The guest's side of the protocol. Besides its commands there is `describe`, which prints every bench and then ends.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use crate::timing::Nanos;
use crate::{system, Throughput};

const BYTES_IN_A_REPLY: usize = 200;
const MOST_LETTERS_OF_FAULT: usize = 600;

/// The first command that concerns benches.
static FIRST: OnceLock<Command> = OnceLock::new();
/// How many benches of each name have been met.
static NAMES: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

struct Command {
    verb: String,
    word: String,
    count: u64,
    /// When it came.
    since: u64,
}

fn reply(line: &str) {
    system::write(format!("\n@wg {line}\n").as_bytes());
}

fn reply_in_hex(kind: &str, text: &str) {
    for part in text.as_bytes().chunks(BYTES_IN_A_REPLY) {
        reply(&part.iter().fold(format!("{kind} "), |line, byte| line + &format!("{byte:02x}")));
    }
}

/// Answers the open command with `why` it has failed. The host then ends the process.
pub fn fail(why: &str) -> ! {
    reply_in_hex("fault", &format!("{why:.MOST_LETTERS_OF_FAULT$}"));
    reply("time 0 1");
    system::read_line();
    system::exit()
}

/// Answers `list` and `clock`, and returns the next other command. The process ends with its input.
fn next_command() -> Command {
    loop {
        let line = system::read_line().unwrap_or_else(|| system::exit());
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["list", ..] => reply("time 0 0"),
            ["clock", ..] => reply(&format!("time {} 0", system::clock_step())),
            [verb, word, count] => {
                let count = count.parse().unwrap_or(1);
                return Command { verb: verb.into(), word: word.into(), count, since: system::now() };
            }
            _ => fail("it got a garbled command"),
        }
    }
}

fn first_command() -> &'static Command {
    FIRST.get_or_init(|| {
        system::enter_package();
        system::at_end(end);
        std::panic::set_hook(Box::new(|panic| fail(&format!("it {panic}"))));
        reply("ready 1");
        next_command()
    })
}

/// Says that the guest is ready, unless it has.
pub fn begin() {
    first_command();
}

/// `main` has returned, and so no bench was served.
fn end() {
    match first_command().verb.as_str() {
        "describe" => reply("time 0 0"),
        _ => fail("this build has no such bench"),
    }
}

/// The word for a bench. Names can be longer than a command may be, so it is their FNV-1a hash.
fn word_for(name: &str) -> String {
    let add = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", name.bytes().fold(0xcbf2_9ce4_8422_2325, add))
}

/// Criterion lets two benches have one name. The later ones get a number here.
fn distinct(name: &str) -> String {
    match *NAMES
        .lock()
        .expect("a panic ends the process")
        .entry(name.to_owned())
        .and_modify(|count| *count += 1)
        .or_insert(1)
    {
        1 => name.to_owned(),
        count => format!("{name} #{count}"),
    }
}

/// Whether this process is to serve the bench `name`. For `describe`, it prints five fields, each with a zero byte after it.
pub fn is_wanted(name: &str, group: &str, throughput: Option<&Throughput>) -> bool {
    let name = &*distinct(name);
    let (command, word) = (first_command(), word_for(name));
    if command.verb == "describe" {
        let (size, unit) = throughput.map(Throughput::parts).map_or((String::new(), ""), |it| (it.0.to_string(), it.1));
        reply_in_hex("out", &[&*word, name, group, &size, unit].map(|field| field.replace('\0', " ") + "\0").concat());
    }
    command.word == word
}

/// Answers the first command and all later ones. `time` makes and times that many calls.
pub fn serve(time: &mut dyn FnMut(u64) -> Nanos) -> ! {
    let first = first_command();
    // The way to this bench is part of no iteration.
    let (mut count, mut before) = (first.count, system::now() - first.since);
    loop {
        let Nanos { timed, untimed } = time(count);
        let memory = system::memory_bytes().map(|bytes| format!("memory {bytes}\n@wg ")).unwrap_or_default();
        reply(&format!("{memory}untimed {}\n@wg time {timed} 0", untimed + std::mem::take(&mut before)));
        let command = next_command();
        if command.word != first.word {
            fail("a process serves only one bench");
        }
        count = command.count;
    }
}
