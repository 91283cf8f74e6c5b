//! A valid module, cut into its sections, and what it imports and exports.

use anyhow::Result;
use wasmparser::{
    CompositeInnerType, CustomSectionReader, DataSectionReader, ElementSectionReader, Export, ExternalKind, FuncType,
    FunctionBody, Global, Import, KnownCustom, MemoryType, Name, Parser, Payload, Table, TableType, TagType, TypeRef,
    TypeSectionReader,
};

/// The one module whose functions every host has.
pub const WASI: &str = "wasi_snapshot_preview1";

/// Each list of definitions leaves out what is imported.
#[derive(Default)]
pub struct Outline<'a> {
    pub(super) type_section: Option<TypeSectionReader<'a>>,
    /// By type index; `None` for a type that is not a function's.
    pub(super) types: Vec<Option<FuncType>>,
    pub imports: Vec<Import<'a>>,
    /// The type index of each function.
    pub(super) functions: Vec<u32>,
    pub(super) tables: Vec<Table<'a>>,
    pub(super) memories: Vec<MemoryType>,
    pub(super) tags: Vec<TagType>,
    pub(super) globals: Vec<Global<'a>>,
    pub(super) exports: Vec<Export<'a>>,
    pub(super) start: Option<u32>,
    pub(super) elements: Option<ElementSectionReader<'a>>,
    pub(super) data_count: Option<u32>,
    /// The position of the code section, from which DWARF counts.
    pub start_of_code: u64,
    pub(super) bodies: Vec<FunctionBody<'a>>,
    pub(super) data: Option<DataSectionReader<'a>>,
    pub(super) custom: Vec<CustomSectionReader<'a>>,
    /// The type index of each imported function.
    pub(super) imported_functions: Vec<u32>,
}

/// The type index of an import that is a function.
pub(super) fn function_type(import: &Import) -> Option<u32> {
    match import.ty {
        TypeRef::Func(index) | TypeRef::FuncExact(index) => Some(index),
        _ => None,
    }
}

/// An import's name in a message, and in the export of added code that takes its place.
pub fn full_name(import: &Import) -> String {
    format!("{}.{}", import.module, import.name)
}

/// As in `(i32, i32) -> i64`.
pub fn in_words(signature: &FuncType) -> String {
    let list = |types: &[wasmparser::ValType]| types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match signature.results() {
        [] => format!("({})", list(signature.params())),
        results => format!("({}) -> {}", list(signature.params()), list(results)),
    }
}

impl<'a> Outline<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            outline.take(payload?)?;
        }
        outline.imported_functions = outline.imports.iter().filter_map(function_type).collect();
        Ok(outline)
    }

    fn take(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                for group in section.clone() {
                    self.types.extend(group?.into_types().map(|it| match it.composite_type.inner {
                        CompositeInnerType::Func(signature) => Some(signature),
                        _ => None,
                    }));
                }
                self.type_section = Some(section);
            }
            Payload::ImportSection(section) => self.imports = section.into_imports().collect::<Result<_, _>>()?,
            Payload::FunctionSection(section) => self.functions = section.into_iter().collect::<Result<_, _>>()?,
            Payload::TableSection(section) => self.tables = section.into_iter().collect::<Result<_, _>>()?,
            Payload::MemorySection(section) => self.memories = section.into_iter().collect::<Result<_, _>>()?,
            Payload::TagSection(section) => self.tags = section.into_iter().collect::<Result<_, _>>()?,
            Payload::GlobalSection(section) => self.globals = section.into_iter().collect::<Result<_, _>>()?,
            Payload::ExportSection(section) => self.exports = section.into_iter().collect::<Result<_, _>>()?,
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(section) => self.elements = Some(section),
            Payload::DataCountSection { count, .. } => self.data_count = Some(count),
            Payload::CodeSectionStart { unchecked_range, .. } => self.start_of_code = unchecked_range.start,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(section) => self.data = Some(section),
            Payload::CustomSection(section) => self.custom.push(section),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn signature_of_type(&self, index: u32) -> &FuncType {
        self.types[index as usize].as_ref().expect("a valid module's functions have function types")
    }

    pub(super) fn signature_of_function(&self, index: u32) -> &FuncType {
        let imported = self.imported_functions.get(index as usize);
        let defined = || &self.functions[index as usize - self.imported_functions.len()];
        self.signature_of_type(*imported.unwrap_or_else(defined))
    }

    /// Each with its name and its index.
    pub(super) fn exported_functions(&self) -> impl Iterator<Item = (&'a str, u32)> {
        let functions =
            self.exports.iter().filter(|it| matches!(it.kind, ExternalKind::Func | ExternalKind::FuncExact));
        functions.map(|export| (export.name, export.index))
    }

    pub(super) fn exported_function(&self, name: &str) -> Option<u32> {
        self.exported_functions().find(|(other, _)| *other == name).map(|(_, index)| index)
    }

    /// The signature of the function that is exported as `name`.
    pub fn export(&self, name: &str) -> Option<&FuncType> {
        self.exported_function(name).map(|index| self.signature_of_function(index))
    }

    /// The exported functions with their types, for a message.
    pub fn exports_in_words(&self) -> String {
        const LISTED: usize = 40;
        let line = |(name, index)| format!("\n  {name}{}", in_words(self.signature_of_function(index)));
        let listed: String = self.exported_functions().take(LISTED).map(line).collect();
        match self.exported_functions().count() {
            0 => "It exports no function.".to_owned(),
            count @ ..=LISTED => format!("It exports {count}:{listed}"),
            count => format!("It exports {count}:{listed}\n  and {} more", count - LISTED),
        }
    }

    /// By index: that of the name section, or else that of an export.
    pub fn function_names(&self) -> Vec<Option<&'a str>> {
        let mut named: Vec<(&str, u32)> =
            self.exported_functions().map(|(name, index)| (name.trim_end_matches('\''), index)).collect();
        for section in &self.custom {
            let KnownCustom::Name(parts) = section.as_known() else { continue };
            for part in parts.map_while(Result::ok) {
                if let Name::Function(map) = part {
                    named.extend(map.map_while(Result::ok).map(|it| (it.name, it.index)));
                }
            }
        }
        let mut names = vec![None; self.imported_functions.len() + self.functions.len()];
        named
            .into_iter()
            .for_each(|(name, index)| names.get_mut(index as usize).into_iter().for_each(|it| *it = Some(name)));
        names
    }

    pub fn custom_section(&self, name: &str) -> Option<&'a [u8]> {
        self.custom.iter().find(|section| section.name() == name).map(CustomSectionReader::data)
    }

    /// The position in the module of each instruction of a function.
    pub fn positions_in(&self, function: usize) -> Result<Vec<u64>> {
        let body = function.checked_sub(self.imported_functions.len()).and_then(|it| self.bodies.get(it));
        let Some(body) = body else { return Ok(Vec::new()) };
        body.get_operators_reader()?.into_iter_with_offsets().map(|it| Ok(it?.1)).collect()
    }

    /// Whether it imports the function `MODULE.NAME`.
    pub fn imports_function(&self, name: &str) -> bool {
        self.imports.iter().any(|import| function_type(import).is_some() && full_name(import) == name)
    }

    /// Imported ones first.
    pub(super) fn all_memories(&self) -> Vec<MemoryType> {
        let imported = self.imports.iter().filter_map(|import| match import.ty {
            TypeRef::Memory(memory) => Some(memory),
            _ => None,
        });
        imported.chain(self.memories.iter().copied()).collect()
    }

    /// Imported ones first.
    pub(super) fn all_tables(&self) -> impl Iterator<Item = TableType> {
        let imported = self.imports.iter().filter_map(|import| match import.ty {
            TypeRef::Table(table) => Some(table),
            _ => None,
        });
        imported.chain(self.tables.iter().map(|table| table.ty))
    }

    pub(super) fn data_segments(&self) -> u32 {
        self.data.as_ref().map_or(0, DataSectionReader::count)
    }

    /// The index of the memory that WASI reads and writes.
    pub(super) fn main_memory(&self) -> u32 {
        let exported = self.exports.iter().find(|it| it.name == "memory" && it.kind == ExternalKind::Memory);
        exported.map_or(0, |export| export.index)
    }
}
