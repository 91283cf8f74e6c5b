//! Gives a module another *layout*: it puts functions that nothing calls between the module's own, so that their machine
//! code lies at other addresses. Their instructions stay as they are, and so does the module's memory.

use anyhow::{Context, Result};
use fastrand::Rng;
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{
    CodeSection, ElementSection, ExportKind, ExportSection, Function, FunctionSection, GlobalSection, RawSection,
    StartSection, TableSection, TypeSection, ValType,
};
use wasmparser::{Parser, Payload};

use super::outline::Outline;
use super::renumber::Renumbering;
use super::{FILE, code, custom};
use crate::module::Module;
use crate::support::cache::Cache;
use crate::support::digest;
use crate::support::fault::CannotMeasure;

/// Part of a padded module's key. Raise it when the way of padding changes.
const PADDING_VERSION: &str = "1";
/// How many functions are added. The number varies because a JIT never compiles them, and only its table of all
/// functions, which lies before their code, grows with them.
const PADS: std::ops::RangeInclusive<usize> = 16..=64;
/// A pad has up to this many steps, of about eight bytes of machine code each. That spans four cache lines.
const MOST_STEPS: u32 = 32;

/// `module` in the layout that `seed` stands for, as a file in the cache.
pub fn padded(module: &Module, seed: u64, cache: &Cache) -> Result<Module> {
    let digest = digest::of_parts([&module.digest, &seed.to_string(), PADDING_VERSION]);
    let entry = cache.slot("builds", "padded", &[&digest]).get_or_fill(|dir| {
        let bytes = pad(&std::fs::read(&module.path)?, seed)?;
        std::fs::write(dir.join(FILE), bytes).context("cannot write to the cache").context(CannotMeasure)
    })?;
    Ok(Module { path: entry.dir.join(FILE), digest, ..module.clone() })
}

/// The module must define a function and export one, as every module that is timed does.
pub(super) fn pad(bytes: &[u8], seed: u64) -> Result<Vec<u8>> {
    let (outline, mut rng) = (Outline::read(bytes)?, Rng::with_seed(seed));
    let places = places_of_pads(outline.bodies.len() as u32, &mut rng);
    let mut renumbering = Renumbering::around_pads(&outline, places.clone());
    let mut module = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::TypeSection(old) => {
                let mut types = TypeSection::new();
                renumbering.parse_type_section(&mut types, old)?;
                types.ty().function([ValType::I32], [ValType::I32]);
                module.section(&types);
            }
            Payload::FunctionSection(_) => _ = module.section(&function_types(&outline, &places)),
            Payload::TableSection(old) => {
                let mut tables = TableSection::new();
                renumbering.parse_table_section(&mut tables, old)?;
                module.section(&tables);
            }
            Payload::GlobalSection(old) => {
                let mut globals = GlobalSection::new();
                renumbering.parse_global_section(&mut globals, old)?;
                module.section(&globals);
            }
            Payload::ExportSection(old) => {
                let mut exports = ExportSection::new();
                renumbering.parse_export_section(&mut exports, old)?;
                // No compiler may drop a function that is exported.
                for (place, number) in places.iter().zip(0..) {
                    let index = outline.imported_functions.len() as u32 + place + number;
                    exports.export(&format!("padding_{seed:x}_{number}"), ExportKind::Func, index);
                }
                module.section(&exports);
            }
            Payload::StartSection { func, .. } => {
                module.section(&StartSection { function_index: renumbering.function(func) });
            }
            Payload::ElementSection(old) => {
                let mut elements = ElementSection::new();
                renumbering.parse_element_section(&mut elements, old)?;
                module.section(&elements);
            }
            Payload::CodeSectionStart { .. } => {
                custom::copy_hints(&outline, &renumbering, &mut module);
                module.section(&bodies(&outline, &places, &renumbering, &mut rng)?);
            }
            Payload::CustomSection(_) => {}
            // No other section names a function.
            other => {
                if let Some((id, range)) = other.as_section() {
                    module.section(&RawSection { id, data: &bytes[range.start as usize..range.end as usize] });
                }
            }
        }
    }
    custom::copy_others(&outline, &mut renumbering, &mut module);
    Ok(module.finish())
}

/// For each pad, in order, the one of the module's `functions` that it stands before. The first moves them all.
fn places_of_pads(functions: u32, rng: &mut Rng) -> Vec<u32> {
    let mut places: Vec<u32> = (1..rng.usize(PADS)).map(|_| rng.u32(..functions)).chain([0]).collect();
    places.sort_unstable();
    places
}

/// The module's `items`, one for each function, cut into the runs that follow each pad.
fn runs_after<'a, Item>(places: &'a [u32], items: &'a [Item]) -> impl Iterator<Item = &'a [Item]> {
    let ends = places[1..].iter().map(|&place| place as usize).chain([items.len()]);
    places.iter().zip(ends).map(|(&start, end)| &items[start as usize..end])
}

/// The pads' type follows the module's own.
fn function_types(outline: &Outline, places: &[u32]) -> FunctionSection {
    let mut functions = FunctionSection::new();
    for run in runs_after(places, &outline.functions) {
        for &ty in [outline.types.len() as u32].iter().chain(run) {
            functions.function(ty);
        }
    }
    functions
}

fn bodies(outline: &Outline, places: &[u32], renumbering: &Renumbering, rng: &mut Rng) -> Result<CodeSection> {
    let mut section = CodeSection::new();
    for run in runs_after(places, &outline.bodies) {
        section.function(&pad_body(rng));
        code::copy(run, renumbering, None, &mut section)?;
    }
    Ok(section)
}

/// A chain of steps with random constants, which no compiler can shorten, or merge with another pad.
fn pad_body(rng: &mut Rng) -> Function {
    let mut body = Function::new([]);
    body.instructions().local_get(0);
    for _ in 0..rng.u32(1..=MOST_STEPS) {
        body.instructions().i32_const(rng.i32(..) | 1).i32_mul().local_get(0).i32_xor();
    }
    body.instructions().end();
    body
}
