//! Makes short names for the commands and paths in an export, which `--runtime` and `--base` can spell.
//! Absolute paths are cut, since a run holds no home folder.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

/// The name by which a file, a folder or a command says that it has the native results.
pub(crate) const NATIVE: &str = "native";

/// An engine's path and its flags.
pub(crate) type Engine<'a> = (&'a str, &'a str);

const SLASHES: [char; 2] = ['/', '\\'];
/// How many parts of a path a name may need.
const MOST_PARTS: usize = 32;

/// `/opt/bin/wasmtime run a.wasm` is `wasmtime run a.wasm`.
pub(crate) fn of_commands<'a>(commands: impl Iterator<Item = &'a str>) -> Result<BTreeMap<&'a str, String>> {
    shortest(&commands.collect(), |command, parts| as_cell(&cut_absolute_paths(command, parts)))
}

/// `old/libengine.so` and `new/libengine.so` are `old` and `new`. Flags follow the name.
pub(crate) fn of_engines<'a>(engines: impl Iterator<Item = Engine<'a>>) -> Result<BTreeMap<Engine<'a>, String>> {
    let engines: BTreeSet<Engine> = engines.collect();
    let paths: BTreeSet<&str> = engines.iter().map(|engine| engine.0).collect();
    let ending = shared_ending(&paths);
    shortest(&engines, |(path, flags), parts| {
        let own = path.strip_suffix(ending).unwrap_or(path);
        let own = [".so", ".dylib", ".dll"].iter().find_map(|ending| own.strip_suffix(ending)).unwrap_or(own);
        as_cell(&format!("{} {}", last_parts(own, parts), cut_absolute_paths(flags, parts)))
    })
}

/// `benchmarks/bz2/benchmark.wasm` is `bz2`, and `benchmarks/shootout/fib.wasm` is `fib`.
pub(crate) fn of_modules<'a>(paths: impl Iterator<Item = &'a str>) -> Result<BTreeMap<&'a str, String>> {
    shortest(&paths.collect(), |path, parts| {
        let path = path.to_lowercase().replace('\\', "/");
        let own = path.strip_suffix("/benchmark.wasm").or(path.strip_suffix(".wasm")).unwrap_or(&path);
        last_parts(own, parts)
    })
}

/// Names each item by as few parts of its paths as tell it from the others.
fn shortest<Item: Copy + Ord + std::fmt::Debug>(
    items: &BTreeSet<Item>,
    name: impl Fn(Item, usize) -> String,
) -> Result<BTreeMap<Item, String>> {
    let mut names = BTreeMap::new();
    for parts in 1..=MOST_PARTS {
        let mut bearers: BTreeMap<String, Vec<Item>> = BTreeMap::new();
        items.iter().for_each(|&item| bearers.entry(name(item, parts)).or_default().push(item));
        for (name, bearers) in bearers {
            match bearers[..] {
                [only] => drop(names.entry(only).or_insert(name)),
                [a, b, ..] if parts == MOST_PARTS => bail!("{a:?} and {b:?} would both be called `{name}`: rename one"),
                _ => {}
            }
        }
        if names.len() == items.len() {
            break;
        }
    }
    Ok(names)
}

/// The last parts that several paths share, with the slash before them.
fn shared_ending<'a>(paths: &BTreeSet<&'a str>) -> &'a str {
    let Some(first) = paths.first().filter(|_| paths.len() > 1) else { return "" };
    let mut endings = first.match_indices(SLASHES).map(|(place, _)| &first[place..]);
    endings.find(|ending| paths.iter().all(|path| path.ends_with(ending) && path != ending)).unwrap_or_default()
}

fn cut_absolute_paths(command: &str, parts: usize) -> String {
    let cut = |piece: &str| {
        let is_absolute = piece.starts_with(['/', '~']) || piece.get(1..3) == Some(":\\");
        if is_absolute { last_parts(piece, parts) } else { piece.to_owned() }
    };
    command.split_inclusive([' ', '=', '"', '\'', '<', '>']).map(cut).collect()
}

fn last_parts(path: &str, parts: usize) -> String {
    let all: Vec<&str> = path.split(SLASHES).collect();
    all[all.len().saturating_sub(parts)..].join("/")
}

/// In `--runtime`, `@` starts a version and `:` a mode.
fn as_cell(name: &str) -> String {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ").replace(['@', ':'], "_");
    if name.eq_ignore_ascii_case(NATIVE) { NATIVE.to_owned() } else { name }
}
