//! Copies a user's functions byte for byte, but for the indices of the functions that they name. In the counting copy,
//! the code that counts goes between their instructions.

use anyhow::Result;
use wasm_encoder::{CodeSection, Encode};
use wasmparser::{FunctionBody, Operator};

use super::count::Counter;
use super::renumber::Renumbering;
use crate::support::parallel;

/// How many functions one job takes, and how many are held apart from the section at a time.
const CHUNK: usize = 256;
const CHUNKS_AT_ONCE: usize = 64;

pub(super) fn copy(
    bodies: &[FunctionBody],
    renumbering: &Renumbering,
    counter: Option<&Counter>,
    section: &mut CodeSection,
) -> Result<()> {
    let of_chunk =
        |chunk: &[FunctionBody]| chunk.iter().map(|it| copied(it, renumbering, counter, |_, _| {})).collect();
    for some in bodies.chunks(CHUNK * CHUNKS_AT_ONCE) {
        let chunks: Vec<Vec<Vec<u8>>> = parallel::map(some.chunks(CHUNK), of_chunk)?;
        for body in chunks.into_iter().flatten() {
            section.raw(&body);
        }
    }
    Ok(())
}

/// Where each of `offsets` into `body` lies in its copy. An index may take more bytes or fewer than it did.
pub(super) fn moved(body: &FunctionBody, renumbering: &Renumbering, offsets: &mut [u32]) -> Result<()> {
    let mut ends_of_indices = vec![(0, 0)];
    copied(body, renumbering, None, |old, new| ends_of_indices.push((old as u32, new as u32)))?;
    for offset in offsets {
        let (old, new) = ends_of_indices[ends_of_indices.partition_point(|&(old, _)| old <= *offset) - 1];
        *offset = (*offset - old).saturating_add(new);
    }
    Ok(())
}

/// `on_index` is told where each function's index ends, in the old body and in the new.
fn copied(
    body: &FunctionBody,
    renumbering: &Renumbering,
    counter: Option<&Counter>,
    mut on_index: impl FnMut(usize, usize),
) -> Result<Vec<u8>> {
    let (old, start) = (body.as_bytes(), body.range().start);
    let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
    let (mut counting_code, mut length_of_piece) = (Vec::new(), 0);
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        let at = (offset - start) as usize;
        if let Some(counter) = counter {
            counter.before(&operator, &mut length_of_piece, &mut counting_code);
            if !counting_code.is_empty() {
                new.extend_from_slice(&old[done..at]);
                new.append(&mut counting_code);
                done = at;
            }
        }
        if let Operator::Call { function_index }
        | Operator::ReturnCall { function_index }
        | Operator::RefFunc { function_index } = operator
        {
            // Each of these is one byte, and then the index.
            new.extend_from_slice(&old[done..=at]);
            renumbering.function(function_index).encode(&mut new);
            done = (operators.original_position() - start) as usize;
            on_index(done, new.len());
        }
    }
    new.extend_from_slice(&old[done..]);
    Ok(new)
}
