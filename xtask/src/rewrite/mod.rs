//! Adds code to a user's module, so that every runtime can run it as a WASI command, with nothing of its own.
//! The code is the text in `wasm-modules/injected`, and what is written here for this module.

pub mod calls;
mod code;
pub mod component;
mod custom;
mod driver;
mod link;
pub mod outline;
mod renumber;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};
use wasmparser::{FuncType, TypeRef};

use crate::module::{Module, ValidModule};
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::{assets, digest};
use calls::BoundCalls;
use link::USERS;
use outline::{Outline, WASI, full_name};

/// The imports between which a command's time counts.
pub const MARKERS: [&str; 2] = ["bench.start", "bench.end"];

/// Calls of WASI in which some runtime goes its own way, each with the code that makes them all alike.
const REPAIRS: [(&str, &str); 2] = [("poll_oneoff", "poll"), ("fd_prestat_dir_name", "folders")];

/// Part of a rewritten module's key. Raise it when the way of linking changes.
const LINKER_VERSION: &str = "1";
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
    /// Speak the protocol, with these calls as its tests.
    Driver(&'a BoundCalls),
}

/// The code to add to one module.
pub struct Addition {
    /// A module in the text format.
    text: String,
}

impl Addition {
    /// The module sees the variables of `environment` after any that its runtime gives it.
    pub fn new(user: &Outline, entry: Entry, environment: &BTreeMap<String, String>) -> Result<Self> {
        let mut parts = vec![memory(user), injected("text")?];
        if !environment.is_empty() {
            parts.extend([variables(environment), injected("environment")?]);
        }
        for (_, repair) in REPAIRS.iter().filter(|(call, _)| user.imports_function(&format!("{WASI}.{call}"))) {
            parts.push(injected(repair)?);
        }
        match entry {
            Entry::Unchanged => {}
            Entry::Timed => {
                let main = user.export("_start").context("it has no _start")?;
                parts.extend([import("_start", "$main", main), injected("command")?]);
            }
            Entry::Driver(calls) => parts.extend([driver::tests(calls), injected("driver")?]),
        }
        let fields = parts.join("\n");
        let fields = PUT.replace_all(&fields, |found: &Captures| put(found[1].replace("\\n", "\n").as_bytes()));
        let (imports, rest): (Vec<&str>, Vec<&str>) = fields.lines().partition(|line| line.starts_with("(import"));
        Ok(Self { text: format!("(module\n{}\n{})", imports.join("\n"), rest.join("\n")) })
    }

    /// The user's module with this code in it.
    fn link_into(&self, user: &Outline) -> Result<Vec<u8>> {
        link::link(user, &Outline::read(&wat::parse_str(&self.text)?)?)
    }

    /// The same as a file in the cache. It counts as having the features that the user's module has.
    pub fn apply(&self, user: &ValidModule, cache: &Cache) -> Result<Module> {
        let key = [&*user.digest, &digest::of_parts([&self.text]), LINKER_VERSION];
        let entry = cache.slot("builds", "rewritten", &key).get_or_fill(|dir| {
            let bytes = self.link_into(&Outline::read(&user.bytes)?)?;
            std::fs::write(dir.join(FILE), &bytes).context("cannot write to the cache").context(CannotMeasure)?;
            Ok(digest::of_reader(&bytes[..])?)
        })?;
        Ok(Module {
            path: entry.dir.join(FILE),
            digest: entry.facts,
            features: user.features.clone(),
            is_profiled: false,
        })
    }
}

/// The names of the imported functions and globals that will do nothing or be zero.
/// Such a function is an error unless it is `allowed`.
pub fn stubs(user: &Outline, entry: Entry, allowed: bool) -> Result<Vec<String>> {
    let is_marker = |name: &String| matches!(entry, Entry::Timed) && MARKERS.contains(&name.as_str());
    let foreign = |is_kind: fn(&wasmparser::Import) -> bool| -> Vec<String> {
        user.imports.iter().filter(|it| is_kind(it)).map(full_name).filter(|name| !is_marker(name)).collect()
    };
    let functions = foreign(|import| import.module != WASI && outline::function_type(import).is_some());
    ensure!(
        allowed || functions.is_empty(),
        "it imports {}, and the hosts provide only {WASI}. If such functions may do nothing and return zeros, pass \
         --stub-imports",
        functions[..functions.len().min(8)].join(", ")
    );
    Ok([functions, foreign(|import| matches!(import.ty, TypeRef::Global(_)))].concat())
}

fn injected(name: &str) -> Result<String> {
    let path = format!("wasm-modules/injected/{name}.wat");
    assets::text(&path).map(str::to_owned).with_context(|| format!("{path} is not embedded"))
}

/// Imports the user's export `name` as `id`. The name is escaped, so that it stays text.
fn import(name: &str, id: &str, signature: &FuncType) -> String {
    let name: String = name.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let params = signature.params().iter().map(|ty| format!(" (param {ty})"));
    let types: String = params.chain(signature.results().iter().map(|ty| format!(" (result {ty})"))).collect();
    format!("(import \"{USERS}\" \"{name}\" (func {id}{types}))")
}

/// The user's memory, `$address`, which makes one of WASI's addresses fit it, and how much of it those can reach.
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
        (func $reachable_bytes (result i64) (local $bytes i64)
          (local.set $bytes (i64.shl {pages} (i64.const {page_bits})))
          (select (local.get $bytes) (i64.const 0x100000000) (i64.lt_u (local.get $bytes) (i64.const 0x100000000))))"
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
