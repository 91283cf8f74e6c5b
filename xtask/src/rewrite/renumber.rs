//! The indices that one module's items have once it is linked with another, or padded.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{Instruction, NameSection};
use wasmparser::{Name, Operator, TypeRef, ValType};

use super::outline::Outline;

type Reencoded<T> = Result<T, reencode::Error<Infallible>>;

#[derive(Default)]
pub(super) struct Renumbering {
    /// The new index of each imported function, and of the first defined one.
    imported_functions: Vec<u32>,
    first_function: u32,
    /// For each pad, in order, the defined function that it stands before.
    places_of_pads: Vec<u32>,
    /// How many of each come before this module's.
    types: u32,
    tables: u32,
    memories: u32,
    globals: u32,
    data_segments: u32,
    /// The types of the imported globals, which become definitions.
    imported_globals: Vec<ValType>,
}

/// The instruction that gives zero or null, unless the type has no such value.
pub(super) fn zero_of(ty: ValType) -> Option<Instruction<'static>> {
    Some(match ty {
        ValType::I32 => Instruction::I32Const(0),
        ValType::I64 => Instruction::I64Const(0),
        ValType::F32 => Instruction::F32Const(0.0.into()),
        ValType::F64 => Instruction::F64Const(0.0.into()),
        ValType::V128 => Instruction::V128Const(0),
        ValType::Ref(ty) if ty.is_nullable() => {
            Instruction::RefNull(RoundtripReencoder.heap_type(ty.heap_type()).ok()?)
        }
        ValType::Ref(_) => return None,
    })
}

fn imported_globals(outline: &Outline) -> Vec<ValType> {
    let types = outline.imports.iter().filter_map(|import| match import.ty {
        TypeRef::Global(global) => Some(global.content_type),
        _ => None,
    });
    types.collect()
}

impl Renumbering {
    pub fn of_user(user: &Outline, imported_functions: Vec<u32>, first_function: u32) -> Self {
        Self { imported_functions, first_function, imported_globals: imported_globals(user), ..Self::default() }
    }

    pub fn around_pads(module: &Outline, places_of_pads: Vec<u32>) -> Self {
        let first_function = module.imported_functions.len() as u32;
        Self { imported_functions: (0..first_function).collect(), first_function, places_of_pads, ..Self::default() }
    }

    /// For added code, whose items follow the user's and whose only memory is the user's main one.
    pub fn after(user: &Outline, imported_functions: Vec<u32>, first_function: u32) -> Self {
        Self {
            imported_functions,
            first_function,
            types: user.types.len() as u32,
            tables: user.all_tables().count() as u32,
            memories: user.main_memory(),
            globals: (imported_globals(user).len() + user.globals.len()) as u32,
            data_segments: user.data_segments(),
            ..Self::default()
        }
    }

    pub fn function(&self, index: u32) -> u32 {
        if let Some(&new) = self.imported_functions.get(index as usize) {
            return new;
        }
        let defined = index - self.imported_functions.len() as u32;
        let pads_before = self.places_of_pads.partition_point(|&place| place <= defined) as u32;
        // Nothing validates the indices in a name section.
        (self.first_function + pads_before).saturating_add(defined)
    }

    pub fn global(&self, index: u32) -> u32 {
        self.globals + index
    }

    /// The entries of a map of names by function, each with its new index, and in that order.
    fn in_order<T>(&self, entries: impl Iterator<Item = Reencoded<(u32, T)>>) -> Reencoded<Vec<(u32, T)>> {
        let renumbered = entries.map(|entry| entry.map(|(index, names)| (self.function(index), names)));
        let mut entries = renumbered.collect::<Reencoded<Vec<_>>>()?;
        entries.sort_by_key(|(index, _)| *index);
        Ok(entries)
    }

    fn by_function(&self, map: wasmparser::IndirectNameMap) -> Reencoded<wasm_encoder::IndirectNameMap> {
        let entries = map.map(|entry| Ok(entry.map(|it| (it.index, it.names))?));
        let mut sorted = wasm_encoder::IndirectNameMap::new();
        for (index, names) in self.in_order(entries)? {
            sorted.append(index, &reencode::utils::name_map(names, Ok)?);
        }
        Ok(sorted)
    }
}

impl Reencode for Renumbering {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.function(index))
    }

    fn type_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.types + index)
    }

    fn table_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.tables + index)
    }

    fn memory_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.memories + index)
    }

    fn global_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.global(index))
    }

    fn data_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(self.data_segments + index)
    }

    /// Of the user's code, only constant expressions come here. They may read an imported global, but no defined one.
    fn instruction<'a>(&mut self, operator: Operator<'a>) -> Reencoded<Instruction<'a>> {
        if let Operator::GlobalGet { global_index } = operator
            && let Some(zero) = self.imported_globals.get(global_index as usize).copied().and_then(zero_of)
        {
            return Ok(zero);
        }
        reencode::utils::instruction(self, operator)
    }

    /// Imported functions change places, and names must stand in the order of their indices.
    fn parse_custom_name_subsection(&mut self, section: &mut NameSection, names: Name<'_>) -> Reencoded<()> {
        match names {
            Name::Function(map) => {
                let mut sorted = wasm_encoder::NameMap::new();
                for (index, name) in self.in_order(map.map(|entry| Ok(entry.map(|it| (it.index, it.name))?)))? {
                    sorted.append(index, name);
                }
                section.functions(&sorted);
            }
            Name::Local(map) => section.locals(&self.by_function(map)?),
            Name::Label(map) => section.labels(&self.by_function(map)?),
            other => reencode::utils::parse_custom_name_subsection(self, section, other)?,
        }
        Ok(())
    }
}
