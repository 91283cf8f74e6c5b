//! Adds code to a user's module, so that every runtime can run it as a WASI command, with nothing of its own.
//! The code is the text in `wasm-modules/injected`, and what is written here for this module.

mod allocator;
pub mod calls;
mod code;
pub mod component;
mod count;
mod custom;
mod driver;
mod imports;
mod link;
pub mod outline;
pub mod padding;
mod renumber;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};
use wasmparser::FuncType;

pub use imports::stubs;

use crate::module::Module;
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::snapshot::Snapshot;
use crate::support::{assets, digest};
use calls::BoundCalls;
use link::USERS;
use outline::{Outline, WASI, full_name};

/// The imports between which a command's time counts.
pub const MARKERS: [&str; 2] = ["bench.start", "bench.end"];

/// Part of a rewritten module's key. Raise it when the way of linking changes.
const LINKER_VERSION: &str = "2";
const FILE: &str = "module.wasm";

/// `(put "text")` in the added code.
static PUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\(put "([^"]*)"\)"#).expect("the pattern is a constant"));

/// What `_start` is to do.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    /// What it did.
    Unchanged,
    /// The same, and then say how long that took.
    Timed,
    /// Speak the protocol, with these calls as its tests. With `puts_back`, a file that a call changes is restored.
    Driver { calls: &'a BoundCalls, puts_back: bool },
}

/// Which copy of a module is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Timing,
    /// The *counting copy*, whose clock is the number of instructions that it has executed.
    Counting,
    /// The same, but the clock that the module's own code reads runs [`FAST_CLOCK`] times as fast.
    CountingWithFastClock,
}

pub const FAST_CLOCK: u64 = 8;

/// The code to add to one module.
pub struct Addition {
    /// A module in the text format.
    text: String,
    /// What its data segments hold.
    files: Vec<Snapshot>,
}

impl Addition {
    /// The module sees the variables of `environment` after any that its runtime gives it.
    pub fn new(user: &Outline, entry: Entry, environment: &BTreeMap<String, String>, purpose: Purpose) -> Result<Self> {
        let imports = |call: &str| user.imports_function(&format!("{WASI}.{call}"));
        // Code of ours says when the timed work begins and ends. Without any, all of the module's work is taken for it.
        let is_at_work = u8::from(matches!(entry, Entry::Unchanged));
        let mut parts =
            vec![memory(user), injected("text")?, format!("(global $is_at_work (mut i32) (i32.const {is_at_work}))")];
        if !environment.is_empty() {
            parts.extend([variables(environment), injected("environment")?]);
        }
        // Some runtimes go their own way in two calls of WASI. The counting copy has a `poll_oneoff` of its own.
        if imports("fd_prestat_dir_name") {
            parts.push(injected("folders")?);
        }
        if imports("poll_oneoff") && purpose == Purpose::Timing {
            parts.push(injected("poll")?);
        }
        match purpose {
            Purpose::Timing => parts.push(injected("clock")?),
            _ => parts.extend([counting(user, entry, purpose), injected("counting")?]),
        }
        let mut files = Vec::new();
        match entry {
            Entry::Unchanged => {}
            Entry::Timed => {
                let main = user.export("_start").context("it has no _start")?;
                let has_markers = format!("(global $has_markers i32 (i32.const {}))", u8::from(has_markers(user)));
                parts.extend([import("_start", "$main", main), has_markers, injected("command")?]);
            }
            Entry::Driver { calls, puts_back } => {
                let tests;
                (tests, files) = driver::tests(calls, puts_back);
                parts.extend([tests, injected("driver")?, injected("inputs")?]);
            }
        }
        let fields = parts.join("\n");
        let fields = PUT.replace_all(&fields, |found: &Captures| put(found[1].replace("\\n", "\n").as_bytes()));
        let (imports, rest): (Vec<&str>, Vec<&str>) = fields.lines().partition(|line| line.starts_with("(import"));
        Ok(Self { text: format!("(module\n{}\n{})", imports.join("\n"), rest.join("\n")), files })
    }

    /// The user's module with this code in it.
    fn link_into(&self, user: &Outline) -> Result<Vec<u8>> {
        let files = self.files.iter().map(|file| std::fs::read(&file.path)).collect::<Result<Vec<_>, _>>()?;
        link::link(user, &Outline::read(&wat::parse_str(&self.text)?)?, &files)
    }

    /// Stands for the user's module with this code in it. So two modules are the same only if the user's bytes are.
    pub fn digest(&self, user: &Module) -> String {
        digest::of_parts([&user.digest, &self.text, LINKER_VERSION])
    }

    /// The same as a file in the cache. It counts as having the features that the user's module has.
    pub fn apply(&self, user: &Module, cache: &Cache) -> Result<Module> {
        let digest = self.digest(user);
        let entry = cache.slot("builds", "rewritten", &[&digest]).get_or_fill(|dir| {
            let bytes = self.link_into(&Outline::read(&std::fs::read(&user.path)?)?)?;
            std::fs::write(dir.join(FILE), bytes).context("cannot write to the cache").context(CannotMeasure)
        })?;
        Ok(Module { path: entry.dir.join(FILE), digest, rewritten_from: Some(user.as_built()), ..user.clone() })
    }
}

/// Whether only the time between a command's [`MARKERS`] counts.
pub fn has_markers(user: &Outline) -> bool {
    MARKERS.iter().any(|marker| user.imports_function(marker))
}

/// The speeds of the counting copy's clock, and for each stub a function that reports its first call in the timed work.
/// A stub's number is its place in the list of [`stubs`].
fn counting(user: &Outline, entry: Entry, purpose: Purpose) -> String {
    let clock_speed = if purpose == Purpose::CountingWithFastClock { FAST_CLOCK } else { 1 };
    // A guest that times itself must read nothing but the count, so a sleep does not move its clock.
    let sleep_speed = u8::from(!matches!(entry, Entry::Unchanged));
    let mut fields = format!(
        "(global $clock_speed i64 (i64.const {clock_speed})) (global $sleep_speed i64 (i64.const {sleep_speed}))"
    );
    let numbers: BTreeMap<String, usize> = imports::foreign_functions(user, entry).map(full_name).zip(0..).collect();
    for (name, number) in numbers {
        fields += &format!(
            "\n(global $stub{number} (mut i32) (i32.const 0))
            (func (export \"{}\") (global.set $stub{number} (call $report_stub (i64.const {number}) (global.get $stub{number}))))",
            escaped(&link::witness_of(&name))
        );
    }
    fields
}

fn injected(name: &str) -> Result<String> {
    let path = format!("wasm-modules/injected/{name}.wat");
    assets::text(&path).map(str::to_owned).with_context(|| format!("{path} is not embedded"))
}

/// A name of the user's, for the inside of a string. It is escaped, so that it stays text.
fn escaped(name: &str) -> String {
    name.bytes().map(|byte| format!("\\{byte:02x}")).collect()
}

/// Imports the user's export `name` as `id`.
fn import(name: &str, id: &str, signature: &FuncType) -> String {
    let name = escaped(name);
    let params = signature.params().iter().map(|ty| format!(" (param {ty})"));
    let types: String = params.chain(signature.results().iter().map(|ty| format!(" (result {ty})"))).collect();
    format!("(import \"{USERS}\" \"{name}\" (func {id}{types}))")
}

/// The user's memory, `$address`, which makes one of WASI's addresses fit it, and its size.
fn memory(user: &Outline) -> String {
    let main = user.all_memories().get(user.main_memory() as usize).copied();
    let page_bits = main.and_then(|memory| memory.page_size_log2).unwrap_or(16);
    let (ty, address, pages) = match main.is_some_and(|memory| memory.memory64) {
        true => ("i64", "(i64.extend_i32_u (local.get 0))", "(memory.size)"),
        false => ("i32", "(local.get 0)", "(i64.extend_i32_u (memory.size))"),
    };
    format!(
        "(import \"{USERS}\" \"memory\" (memory {ty} 0))
        (func $address (param i32) (result {ty}) {address})
        (func $memory_bytes (result i64) (i64.shl {pages} (i64.const {page_bits})))"
    )
}

fn variables(environment: &BTreeMap<String, String>) -> String {
    let texts: Vec<String> = environment.iter().map(|(name, value)| format!("{name}={value}\0")).collect();
    let steps: String = texts.iter().map(|text| format!("\n(call $begin_variable) {}", put(text.as_bytes()))).collect();
    format!(
        "(global $variables i32 (i32.const {})) (global $variable_bytes i32 (i32.const {})) (func $put_variables {steps})",
        texts.len(),
        texts.concat().len()
    )
}

fn put(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut calls, byte| {
        write!(calls, "(call $put_byte (i32.const {byte}))").expect("a string takes any text");
        calls
    })
}
