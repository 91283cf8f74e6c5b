//! Takes one function of one side down to its instructions, each with its samples and its source lines.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use wasmgauge_harness::Nanos;
use wasmgauge_harness::listing::{Listing, SourceLine};
use wasmgauge_harness::words::group_by;

use super::address_map::AddressMap;
use super::symbols::Piece;
use super::{ProfiledCell, disassembly, lines};

/// A larger function is not listed.
const MOST_BYTES: u64 = 16 << 20;

/// The time that was sampled at one address, and the code that it lies in.
pub(super) struct Hit {
    pub piece: Piece,
    pub address: u64,
    pub time: Nanos,
}

/// The listing of a function that has these `hits`. It must be made while the guest lives.
pub(super) fn of(cell: &ProfiledCell, hits: Vec<Hit>) -> Listing {
    let lacking = |why: String| Listing { label: cell.label.clone(), instructions: Vec::new(), lacks: Some(why) };
    // A JIT has several versions of a function, and a command has it in many processes.
    let versions = group_by(hits, |hit| (hit.piece.symbol.clone(), hit.piece.length()));
    let time = |hits: &[Hit]| Nanos(hits.iter().map(|hit| hit.time.0).sum());
    let Some((_, hits)) = versions.into_iter().max_by_key(|(_, hits)| time(hits)) else {
        return lacking("the function has no samples: it is inlined, or is not called".to_owned());
    };
    let piece = &hits[0].piece;
    let mut instructions = match bytes_of(piece) {
        Ok(code) => disassembly::instructions(&code),
        Err(why) => return lacking(format!("its code cannot be read, since {why}")),
    };
    for hit in &hits {
        let place = instructions.partition_point(|it| it.offset <= hit.address - hit.piece.addresses.start);
        instructions.get_mut(place.saturating_sub(1)).into_iter().for_each(|it| it.time.0 += hit.time.0);
    }
    let lines = lines_of(cell, piece, instructions.iter().map(|it| it.offset));
    let lacks = match &lines {
        Err(why) => Some(why.to_string()),
        Ok(lines) => lines.iter().all(Vec::is_empty).then(|| "the function has no source lines".to_owned()),
    };
    // What a compiler adds of its own, such as a move between registers, belongs to the line before it.
    let mut last = Vec::new();
    for (instruction, lines) in instructions.iter_mut().zip(lines.unwrap_or_default()) {
        last = if lines.is_empty() { last } else { lines };
        instruction.lines.clone_from(&last);
    }
    Listing { label: cell.label.clone(), instructions, lacks }
}

/// From the file that it was loaded from, or else from the memory of the guest, which is our child.
fn bytes_of(piece: &Piece) -> Result<Vec<u8>> {
    anyhow::ensure!(
        (1..=MOST_BYTES).contains(&piece.length()),
        "it has no known length, or is over the limit of 16 MiB"
    );
    let mut code = vec![0; piece.length() as usize];
    let (path, offset) =
        piece.in_file.clone().unwrap_or((format!("/proc/{}/mem", piece.pid).into(), piece.addresses.start));
    let read = File::open(path).and_then(|file| file.read_exact_at(&mut code, offset));
    read.ok().context("it was only in the memory of a process that has ended, or that this system lets nobody read")?;
    Ok(code)
}

fn lines_of(cell: &ProfiledCell, piece: &Piece, offsets: impl Iterator<Item = u64>) -> Result<Vec<Vec<SourceLine>>> {
    const UNMAPPED: &str =
        "there are no source lines, since the runtime does not say what its code was made from. Wasmtime does";
    let (file, start) = piece.in_file.as_ref().context(UNMAPPED)?;
    let Some(module) = cell.module else {
        return Ok(lines::of_native(file, offsets.map(|offset| piece.linked_at + offset)));
    };
    let (map, index) =
        AddressMap::read(&std::fs::read(file)?).zip(super::names::index_in(&piece.symbol)).context(UNMAPPED)?;
    let positions: Vec<Option<u64>> = offsets.map(|offset| map.position(start + offset)).collect();
    lines::of_module(&module.numbered, &module.measured, index, &positions)
}
