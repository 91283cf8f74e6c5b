//! Finds the source lines of an instruction, in the DWARF of a module or of a native program.

use std::path::Path;

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use anyhow::{Context, Result, ensure};
use wasmgauge_harness::listing::SourceLine;

use super::names;
use crate::module::Module;
use crate::rewrite::outline::Outline;

const NO_DWARF: &str =
    "the module has no source lines: build it with `-g`, or in Rust with `debug = \"line-tables-only\"`";

/// The line of a frame and of each call that it was inlined through. A compiler gives the line 0 to what is from no one line.
fn in_order<R: gimli::Reader>(frames: Option<addr2line::FrameIter<'_, R>>) -> Vec<SourceLine> {
    let Some(mut frames) = frames else { return Vec::new() };
    let line = |frame: addr2line::Frame<'_, R>| {
        let (location, name) =
            (frame.location?, frame.function.and_then(|it| Some(names::readable(&it.raw_name().ok()?))));
        Some(SourceLine {
            function: name.unwrap_or_default(),
            file: location.file?.to_owned(),
            line: location.line.filter(|&line| line > 0)?,
        })
    };
    std::iter::from_fn(|| frames.next().ok()?).map(line).skip_while(Option::is_none).flatten().collect()
}

/// For each of the `addresses` that a native `program` was linked for.
pub fn of_native(program: &Path, addresses: impl Iterator<Item = u64>) -> Vec<Vec<SourceLine>> {
    let dwarf = addr2line::Loader::new(program).ok();
    addresses.map(|address| in_order(dwarf.as_ref().and_then(|it| it.find_frames(address).ok()))).collect()
}

/// For each of some `positions` in the function `index` of the `profiled` module, which has the code of the `measured` one.
///
/// DWARF describes the module as it was before we added code to it. That moved the functions, but kept their names and their
/// instructions. So a position is taken there by its function's name, and by its place among that function's instructions.
pub fn of_module(
    profiled: &Module,
    measured: &Module,
    index: usize,
    positions: &[Option<u64>],
) -> Result<Vec<Vec<SourceLine>>> {
    let files = [profiled.path.clone(), measured.with_names(), measured.as_built()].map(std::fs::read);
    let [profiled, named, built] = files;
    let (profiled, named, built) = (profiled?, named?, built?);
    let (profiled, named, built) = (Outline::read(&profiled)?, Outline::read(&named)?, Outline::read(&built)?);
    ensure!(built.custom_section(".debug_line").is_some(), NO_DWARF);

    let (names, names_as_built) = (named.function_names(), built.function_names());
    let namesakes = names[..index].iter().filter(|name| **name == names[index]).count();
    let own = (0..names_as_built.len()).filter(|&it| names_as_built[it] == names[index]).nth(namesakes);
    let (here, there) = (profiled.positions_in(index)?, own.map_or(Ok(Vec::new()), |it| built.positions_in(it))?);
    ensure!(here.len() == there.len(), "the function is one of wasmgauge's own, and has no source lines");

    let section = |id: gimli::SectionId| {
        Ok::<_, gimli::Error>(EndianSlice::new(built.custom_section(id.name()).unwrap_or_default(), LittleEndian))
    };
    let dwarf = addr2line::Context::from_dwarf(gimli::Dwarf::load(section)?).context("its DWARF cannot be read")?;
    let lines = |position: u64| {
        let place = here.partition_point(|&at| at <= position).checked_sub(1)?;
        Some(in_order(dwarf.find_frames(there[place] - built.start_of_code).skip_all_loads().ok()))
    };
    Ok(positions.iter().map(|&position| position.and_then(lines).unwrap_or_default()).collect())
}
