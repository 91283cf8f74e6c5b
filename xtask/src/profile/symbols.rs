//! Tells which function a sampled address lies in.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};

use super::code::{self, Pieces};
use super::{C_LIBRARY, NO_NAME, RUNTIME, names};
use crate::platform::Mapping;

/// A file over this size is not read, and its functions have no names.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// For the processes of one cell. It reads each file once.
pub(super) struct Namer<'a> {
    /// By index; `None` for native.
    functions: Option<&'a [String]>,
    mappings: &'a HashMap<u32, Vec<Mapping>>,
    dumps: &'a Path,
    made_code: HashMap<u32, Pieces>,
    files: HashMap<&'a Path, Option<Executable>>,
    /// The names that have been found, by process and address.
    known: HashMap<(u32, u64), Vec<String>>,
}

/// The machine code of one function in one process.
#[derive(Clone)]
pub(super) struct Piece {
    pub pid: u32,
    pub addresses: Range<u64>,
    pub symbol: String,
    /// The file that it was loaded from, if any, and its offset there.
    pub in_file: Option<(PathBuf, u64)>,
    /// The address that it was linked for, if it is a program's.
    pub linked_at: u64,
}

impl Piece {
    pub fn length(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

/// A program or a library.
struct Executable {
    /// Each range of the file, and the address that it was linked for.
    segments: Vec<(Range<u64>, u64)>,
    /// In the order of addresses.
    symbols: Vec<(Range<u64>, String)>,
    /// Of a module that was translated to C, whose compiler inlines whole functions.
    inlining: Option<addr2line::Loader>,
}

impl<'a> Namer<'a> {
    pub fn new(functions: Option<&'a [String]>, mappings: &'a HashMap<u32, Vec<Mapping>>, dumps: &'a Path) -> Self {
        Self { functions, mappings, dumps, made_code: HashMap::new(), files: HashMap::new(), known: HashMap::new() }
    }

    /// The piece of code that `address` lies in, if it has a symbol.
    pub fn piece(&mut self, pid: u32, address: u64) -> Option<Piece> {
        let mapping = self.mapping(pid, address).filter(|it| it.file.is_file());
        let in_file =
            |start: u64| Some((mapping?.file.clone(), start.checked_sub(mapping?.addresses.start)? + mapping?.offset));
        let pieces = self.made_code.entry(pid).or_insert_with(|| code::of_process(pid, self.dumps));
        if let Some((addresses, symbol)) = pieces.iter().rfind(|(range, _)| range.contains(&address)).cloned() {
            return Some(Piece { pid, in_file: in_file(addresses.start), addresses, symbol, linked_at: 0 });
        }
        let (file, linked) = self.file_at(pid, address)?;
        let (range, symbol) = file.symbol_at(linked)?.clone();
        let start = address.checked_sub(linked - range.start)?;
        Some(Piece {
            pid,
            in_file: in_file(start),
            addresses: start..start + (range.end - range.start),
            symbol,
            linked_at: range.start,
        })
    }

    fn mapping(&self, pid: u32, address: u64) -> Option<&'a Mapping> {
        self.mappings.get(&pid)?.iter().rfind(|it| it.addresses.contains(&address))
    }

    /// The program or library that holds `address`, and the address that this was linked for.
    fn file_at(&mut self, pid: u32, address: u64) -> Option<(&Executable, u64)> {
        let mapping = self.mapping(pid, address)?;
        let file = self.files.entry(&mapping.file).or_insert_with(|| Executable::read(&mapping.file)).as_ref()?;
        let offset = address - mapping.addresses.start + mapping.offset;
        let (range, linked_at) = file.segments.iter().find(|(range, _)| range.contains(&offset))?;
        Some((file, offset - range.start + linked_at))
    }

    /// The function at `address`, and then those that it is inlined in, if the module was translated to C.
    pub fn names(&mut self, pid: u32, address: u64) -> Vec<String> {
        if !self.known.contains_key(&(pid, address)) {
            let names = self.find_names(pid, address);
            self.known.insert((pid, address), names);
        }
        self.known[&(pid, address)].clone()
    }

    fn find_names(&mut self, pid: u32, address: u64) -> Vec<String> {
        if self.mapping(pid, address).is_some_and(|mapping| names::is_c_library(&mapping.file)) {
            return vec![C_LIBRARY.to_owned()];
        }
        let (piece, functions) = (self.piece(pid, address), self.functions);
        let in_file = self.file_at(pid, address).map(|(file, linked)| file.frames_of_module(linked));
        let is_in_file = in_file.is_some();
        let symbols = in_file.filter(|frames| !frames.is_empty()).unwrap_or(Vec::from_iter(piece.map(|it| it.symbol)));
        let name = |symbol: &String| match functions {
            None => names::readable(symbol),
            Some(functions) => {
                names::index_in(symbol).and_then(|it| functions.get(it)).map_or(RUNTIME, |name| name).to_owned()
            }
        };
        match symbols.is_empty() {
            // An address in the runtime's own program is the runtime's, with or without a symbol.
            true => vec![if is_in_file && functions.is_some() { RUNTIME } else { NO_NAME }.to_owned()],
            false => symbols.iter().map(name).collect(),
        }
    }

    /// The names for the `addresses` of a sample, from the outermost caller on. What has started the module is left out, and so
    /// is what a broken chain of frames has led to.
    pub fn stack(&mut self, pid: u32, addresses: &[u64]) -> Vec<String> {
        // A caller's address is that after its call, which may be the first of another function.
        let frames = addresses
            .iter()
            .enumerate()
            .flat_map(|(depth, address)| self.names(pid, address.saturating_sub(depth.min(1) as u64)));
        let mut stack: Vec<String> = frames.collect();
        let is_function = |name: &String| ![RUNTIME, C_LIBRARY, NO_NAME].contains(&name.as_str());
        let callers = stack.split_off(stack.len().min(1));
        stack.extend(callers.into_iter().filter(is_function));
        stack.reverse();
        stack
    }
}

impl Executable {
    fn read(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let bytes = std::fs::read(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let segment = |it: object::Segment| (it.file_range().0..it.file_range().0 + it.file_range().1, it.address());
        let functions = file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(|it| it.kind() == SymbolKind::Text && it.is_definition());
        let mut symbols: Vec<_> = functions
            .filter_map(|it| Some((it.address()..it.address() + it.size(), it.name().ok()?.to_owned())))
            .collect();
        symbols.sort_by_key(|(range, _)| (range.start, range.end));
        let is_translation = symbols.iter().any(|(_, name)| names::index_in(name).is_some());
        let inlining = is_translation.then(|| addr2line::Loader::new(path).ok()).flatten();
        Some(Self { segments: file.segments().map(segment).collect(), symbols, inlining })
    }

    fn symbol_at(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let before = &self.symbols[..self.symbols.partition_point(|(range, _)| range.start <= address)];
        // A function that is written in assembly often has no size.
        before.last().filter(|(range, _)| range.is_empty() || range.contains(&address))
    }

    /// The module's functions that are at `address`, from the innermost on.
    fn frames_of_module(&self, address: u64) -> Vec<String> {
        let Some(mut frames) = self.inlining.as_ref().and_then(|it| it.find_frames(address).ok()) else {
            return Vec::new();
        };
        let symbols = std::iter::from_fn(|| frames.next().ok()?)
            .filter_map(|it| Some(it.function?.raw_name().ok()?.into_owned()));
        symbols.filter(|symbol| names::index_in(symbol).is_some()).collect()
    }
}
