//! Carries a user's custom sections over to the linked module.

use anyhow::{Context, Result};
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{CustomSection, Encode, Module};
use wasmparser::{BinaryReader, CustomSectionReader};

use super::code;
use super::outline::Outline;
use super::renumber::Renumbering;

/// Sections of hints to a compiler, such as which way a branch goes. Each hint names a function and an offset in it.
const HINTS: &str = "metadata.code.";
/// Each hint of this section holds pairs of a function's index and a percentage.
const CALL_TARGETS: &str = "metadata.code.call_targets";
/// What a static or a dynamic linker needs. It would be false now, and the module is linked.
const DROPPED: [&str; 3] = ["dylink", "linking", "reloc."];

/// Copies the hints, which must come before the code.
pub(super) fn copy_hints(user: &Outline, renumbering: &Renumbering, module: &mut Module) {
    for section in user.custom.iter().filter(|it| it.name().starts_with(HINTS)) {
        // A valid module may have a malformed custom section. Runtimes ignore that, and so it is left out.
        if let Ok(data) = moved_hints(section, user, renumbering) {
            module.section(&CustomSection { name: section.name().into(), data: data.into() });
        }
    }
}

/// Copies the other sections. Debug information stays, though its offsets have moved, since reading it is part of loading
/// the module.
pub(super) fn copy_others(user: &Outline, renumbering: &mut Renumbering, module: &mut Module) {
    let is_other = |name: &str| !DROPPED.iter().chain([&HINTS]).any(|start| name.starts_with(start));
    for section in user.custom.iter().filter(|it| is_other(it.name())) {
        renumbering.parse_custom_section(module, section.clone()).ok();
    }
}

fn moved_hints(section: &CustomSectionReader, user: &Outline, renumbering: &Renumbering) -> Result<Vec<u8>> {
    let (mut old, mut new) = (BinaryReader::new(section.data(), 0), Vec::new());
    let functions = old.read_var_u32()?;
    functions.encode(&mut new);
    for _ in 0..functions {
        let (function, mut offsets, mut hints) = (old.read_var_u32()?, Vec::new(), Vec::new());
        for _ in 0..old.read_var_u32()? {
            offsets.push(old.read_var_u32()?);
            let length = old.read_var_u32()?;
            let hint = old.read_bytes(length as usize)?;
            hints.push(if section.name() == CALL_TARGETS { moved_targets(hint, renumbering)? } else { hint.to_vec() });
        }
        let body = (function as usize).checked_sub(user.imported_functions.len()).and_then(|it| user.bodies.get(it));
        code::moved(body.context("a hint names no function with a body")?, renumbering, &mut offsets)?;
        renumbering.function(function).encode(&mut new);
        offsets.len().encode(&mut new);
        for (offset, hint) in offsets.into_iter().zip(hints) {
            offset.encode(&mut new);
            hint[..].encode(&mut new);
        }
    }
    Ok(new)
}

fn moved_targets(hint: &[u8], renumbering: &Renumbering) -> Result<Vec<u8>> {
    let (mut old, mut new) = (BinaryReader::new(hint, 0), Vec::new());
    while !old.eof() {
        renumbering.function(old.read_var_u32()?).encode(&mut new);
        old.read_var_u32()?.encode(&mut new);
    }
    Ok(new)
}
