//! Reads the section of a compiled file in which Wasmtime says which instruction of the module each piece of machine code is
//! from. Its layout is described at `AddressMapSection` in Wasmtime's source.

use object::{Object, ObjectSection};
use wasmparser::BinaryReader;

const SECTION: &str = ".wasmtime.addrmap";
const ENTRIES_IN_A_BLOCK: usize = 128;
/// Stands for code that is from no instruction.
const NOWHERE: u32 = u32::MAX;

pub struct AddressMap {
    /// The offset in the file at which the code begins.
    start: u64,
    /// From each offset in the code on, the offset in the module.
    entries: Vec<(u32, u32)>,
}

impl AddressMap {
    /// That of a compiled `file`, if it has one.
    pub fn read(file: &[u8]) -> Option<Self> {
        let file = object::File::parse(file).ok()?;
        let (start, bytes) =
            (file.section_by_name(".text")?.file_range()?.0, file.section_by_name(SECTION)?.data().ok()?);
        Some(Self { start, entries: in_two_lists(bytes).or_else(|| in_blocks(bytes))? })
    }

    /// The offset in the module for one in the file.
    pub fn position(&self, offset: u64) -> Option<u64> {
        let before = &self.entries[..self.entries.partition_point(|&(at, _)| self.start + u64::from(at) <= offset)];
        before.last().filter(|&&(_, position)| position != NOWHERE).map(|&(_, position)| position.into())
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
}

/// The layout of earlier releases: a count, all offsets, and all positions. Only that fills the section so exactly.
fn in_two_lists(bytes: &[u8]) -> Option<Vec<(u32, u32)>> {
    let count = words(bytes).next()? as usize;
    let (offsets, positions) =
        bytes[4..].split_at_checked(4 * count).filter(|(offsets, rest)| offsets.len() == rest.len())?;
    Some(words(offsets).zip(words(positions)).collect())
}

/// Two counts, an index of blocks, and the blocks, in which each entry is told by its difference from the one before.
fn in_blocks(bytes: &[u8]) -> Option<Vec<(u32, u32)>> {
    let (count, blocks) = words(bytes).next().zip(words(bytes).nth(1))?;
    let (index, bodies) = bytes[8..].split_at_checked(8 * blocks as usize)?;
    let mut entries = Vec::new();
    for &[mut offset, start] in words(index).collect::<Vec<_>>().as_chunks().0 {
        let (mut body, mut last) = (BinaryReader::new(bodies.get(start as usize..)?, 0), None);
        for _ in 0..ENTRIES_IN_A_BLOCK.min(count as usize - entries.len()) {
            let token = body.read_var_u64().ok()?;
            let is_nowhere = token & 1 == 1;
            offset = offset.checked_add((token >> 1) as u32)?;
            last = match last {
                _ if is_nowhere => last,
                None => Some(body.read_var_u32().ok()?),
                Some(last) => Some(u32::try_from(i64::from(last) + body.read_var_i64().ok()?).ok()?),
            };
            entries.push((offset, last.filter(|_| !is_nowhere).unwrap_or(NOWHERE)));
        }
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_give_the_same_entries() {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let entries = Some(vec![(16, 200), (20, NOWHERE), (21, 198)]);
        let blocks = [words(&[3, 1, 16, 0]), vec![0, 0xc8, 1, 9, 2, 0x7e]].concat();
        assert_eq!(in_two_lists(&words(&[3, 16, 20, 21, 200, NOWHERE, 198])), entries);
        assert_eq!((in_two_lists(&blocks), in_blocks(&blocks)), (None, entries));
    }
}
