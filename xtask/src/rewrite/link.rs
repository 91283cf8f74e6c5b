//! Joins a user's module and added code, which is a module too, into one that imports only WASI.
//!
//! The added code imports the user's memory and exports from [`USERS`]. Its export `MODULE.NAME` takes the place of the
//! user's import of that name. Any other import that no host has becomes a definition: a function that does nothing, an
//! empty memory or table, or a global that is zero. Only functions get other indices than they had.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{
    CodeSection, ConstExpr, DataCountSection, DataSection, ElementSection, EntityType, ExportKind, ExportSection,
    Function, FunctionSection, GlobalSection, ImportSection, Instruction, MemorySection, MemoryType, Module,
    StartSection, TableSection, TagSection, TypeSection,
};
use wasmparser::{Import, TypeRef};

use super::count::Counter;
use super::outline::{Outline, WASI, full_name, function_type, in_words};
use super::renumber::{Renumbering, zero_of};
use super::{code, custom};

/// The module from which added code imports what is the user's.
pub const USERS: &str = "module";
/// Added code borrows bytes below this address.
const BORROWED_BYTES: u64 = 96;
/// The user's exports of these names are kept under others. Runtimes refuse a command that is a reactor too.
const RESERVED: [&str; 3] = ["_start", "_initialize", "memory"];

struct Linker<'m, 'a> {
    user: &'m Outline<'a>,
    added: &'m Outline<'a>,
    of_user: Renumbering,
    of_added: Renumbering,
    /// The functions that the result imports: their names in WASI, and their type indices.
    imports: Vec<(&'a str, u32)>,
    /// The user's imported functions that become definitions.
    defined: Vec<(&'m Import<'a>, u32)>,
}

/// The name of the added export, if there is one, that the stub for the import `MODULE.NAME` calls.
pub fn witness_of(import: &str) -> String {
    format!("called {import}")
}

/// `files` are the bytes of the added code's data segments, which are all passive.
pub fn link(user: &Outline, added: &Outline, files: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut linker = Linker::new(user, added)?;
    let counter = Counter::new(user, added, &linker.of_added)?;
    let mut module = Module::new();
    module.section(&linker.types()?).section(&linker.imports()).section(&linker.functions());
    module.section(&linker.tables()?).section(&linker.memories()?);
    // A runtime without exceptions refuses even an empty section of tags.
    let tags = linker.tags()?;
    if !tags.is_empty() {
        module.section(&tags);
    }
    module.section(&linker.globals()?).section(&linker.exports()?);
    if let Some(start) = user.start {
        module.section(&StartSection { function_index: linker.of_user.function(start) });
    }
    module.section(&linker.elements()?);
    if user.data_count.is_some() || !files.is_empty() {
        module.section(&DataCountSection { count: user.data_segments() + files.len() as u32 });
    }
    // The counting copy is never timed, so it needs no custom section.
    if counter.is_none() {
        custom::copy_hints(user, &linker.of_user, &mut module);
    }
    module.section(&linker.code(counter.as_ref())?);
    module.section(&linker.data(files)?);
    if counter.is_none() {
        custom::copy_others(user, &mut linker.of_user, &mut module);
    }
    Ok(module.finish())
}

impl<'m, 'a> Linker<'m, 'a> {
    /// Numbers the functions: imports, imports that become definitions, the user's own, and the added ones.
    fn new(user: &'m Outline<'a>, added: &'m Outline<'a>) -> Result<Self> {
        let imported = |of: &'m Outline<'a>| of.imports.iter().filter_map(|it| Some((it, function_type(it)?)));
        let stays = |import: &Import| import.module == WASI && added.exported_function(&full_name(import)).is_none();
        let first_added_type = user.types.len() as u32;

        let mut imports: Vec<(&str, u32)> =
            imported(user).filter(|(it, _)| stays(it)).map(|(it, ty)| (it.name, ty)).collect();
        let mut shared: HashMap<&str, u32> = HashMap::new();
        for (import, ty) in imported(added).filter(|(it, _)| it.module == WASI) {
            let is_same = |&(name, its): &(&str, u32)| {
                name == import.name && user.types.get(its as usize) == added.types.get(ty as usize)
            };
            let place = imports.iter().position(is_same).unwrap_or_else(|| {
                imports.push((import.name, first_added_type + ty));
                imports.len() - 1
            });
            shared.insert(import.name, place as u32);
        }

        let defined: Vec<_> = imported(user).filter(|(it, _)| !stays(it)).collect();
        let (mut staying, mut becoming) = (0.., imports.len() as u32..);
        let new_indices = imported(user).filter_map(|(it, _)| if stays(it) { staying.next() } else { becoming.next() });
        let first_of_user = (imports.len() + defined.len()) as u32;
        let of_user = Renumbering::of_user(user, new_indices.collect(), first_of_user);

        let resolve = |(import, _): (&Import, u32)| match import.module {
            USERS => user.exported_function(import.name).map(|index| of_user.function(index)),
            _ => shared.get(import.name).copied(),
        };
        let resolved = imported(added).map(resolve).collect::<Option<_>>().context("an export is missing")?;
        let of_added = Renumbering::after(user, resolved, first_of_user + user.functions.len() as u32);
        Ok(Self { user, added, of_user, of_added, imports, defined })
    }

    fn both(&mut self) -> [(&'m Outline<'a>, &mut Renumbering); 2] {
        [(self.user, &mut self.of_user), (self.added, &mut self.of_added)]
    }

    fn types(&mut self) -> Result<TypeSection> {
        let mut types = TypeSection::new();
        for (outline, renumbering) in self.both() {
            outline.type_section.iter().try_for_each(|it| renumbering.parse_type_section(&mut types, it.clone()))?;
        }
        Ok(types)
    }

    fn imports(&self) -> ImportSection {
        let mut imports = ImportSection::new();
        for &(name, ty) in &self.imports {
            imports.import(WASI, name, EntityType::Function(ty));
        }
        imports
    }

    fn functions(&self) -> FunctionSection {
        let of_user = self.defined.iter().map(|(_, ty)| *ty).chain(self.user.functions.iter().copied());
        let added = self.added.functions.iter().map(|ty| self.user.types.len() as u32 + ty);
        let mut functions = FunctionSection::new();
        for ty in of_user.chain(added) {
            functions.function(ty);
        }
        functions
    }

    fn tables(&mut self) -> Result<TableSection> {
        let mut tables = TableSection::new();
        for import in &self.user.imports {
            if let TypeRef::Table(table) = import.ty {
                ensure!(table.element_type.is_nullable(), "the imported table {} cannot be empty", full_name(import));
                tables.table(self.of_user.table_type(table)?);
            }
        }
        for (outline, renumbering) in self.both() {
            outline.tables.iter().try_for_each(|table| renumbering.parse_table(&mut tables, table.clone()))?;
        }
        Ok(tables)
    }

    fn memories(&mut self) -> Result<MemorySection> {
        let mut types = Vec::new();
        for memory in self.user.all_memories() {
            types.push(self.of_user.memory_type(memory)?);
        }
        if types.is_empty() {
            types.push(MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None });
        }
        let main = &mut types[self.user.main_memory() as usize];
        main.minimum = main.minimum.max(BORROWED_BYTES.div_ceil(1 << main.page_size_log2.unwrap_or(16)));
        main.maximum = main.maximum.map(|pages| pages.max(main.minimum));
        let mut memories = MemorySection::new();
        for memory in types {
            memories.memory(memory);
        }
        Ok(memories)
    }

    fn tags(&mut self) -> Result<TagSection> {
        let imported = self.user.imports.iter().filter_map(|import| match import.ty {
            TypeRef::Tag(tag) => Some(tag),
            _ => None,
        });
        let mut tags = TagSection::new();
        for tag in imported.chain(self.user.tags.iter().copied()) {
            tags.tag(self.of_user.tag_type(tag)?);
        }
        Ok(tags)
    }

    fn globals(&mut self) -> Result<GlobalSection> {
        let mut globals = GlobalSection::new();
        for import in &self.user.imports {
            if let TypeRef::Global(global) = import.ty {
                let Some(zero) = zero_of(global.content_type) else {
                    bail!("the imported global {} cannot be null, so nothing can stand in for it", full_name(import))
                };
                globals.global(self.of_user.global_type(global)?, &ConstExpr::extended([zero]));
            }
        }
        for (outline, renumbering) in self.both() {
            outline.globals.iter().try_for_each(|global| renumbering.parse_global(&mut globals, global.clone()))?;
        }
        Ok(globals)
    }

    fn exports(&mut self) -> Result<ExportSection> {
        let mut exports = ExportSection::new();
        let start = match self.added.exported_function("_start") {
            Some(index) => self.of_added.function(index),
            None => self.of_user.function(self.user.exported_function("_start").context("it has no _start")?),
        };
        exports.export("_start", ExportKind::Func, start);
        exports.export("memory", ExportKind::Memory, self.user.main_memory());
        // An export also declares that its function may be referred to, so each is kept.
        for export in &self.user.exports {
            let is_reserved = RESERVED.contains(&export.name.trim_end_matches('\''));
            let name = format!("{}{}", export.name, if is_reserved { "'" } else { "" });
            if export.name != "memory" || export.kind != wasmparser::ExternalKind::Memory {
                self.of_user.parse_export(&mut exports, wasmparser::Export { name: &name, ..*export })?;
            }
        }
        Ok(exports)
    }

    fn elements(&mut self) -> Result<ElementSection> {
        let mut elements = ElementSection::new();
        for (outline, renumbering) in self.both() {
            outline.elements.iter().try_for_each(|it| renumbering.parse_element_section(&mut elements, it.clone()))?;
        }
        Ok(elements)
    }

    fn code(&mut self, counter: Option<&Counter>) -> Result<CodeSection> {
        let mut section = CodeSection::new();
        for &(import, ty) in &self.defined {
            section.function(&self.body_for(import, ty)?);
        }
        code::copy(&self.user.bodies, &self.of_user, counter, &mut section)?;
        self.added.bodies.iter().try_for_each(|body| self.of_added.parse_function_body(&mut section, body.clone()))?;
        Ok(section)
    }

    /// Passes the call on to the added code that takes the import's place, or else returns zeros.
    fn body_for(&self, import: &Import, ty: u32) -> Result<Function> {
        let (name, signature) = (full_name(import), self.user.signature_of_type(ty));
        let mut body = Function::new([]);
        if let Some(index) = self.added.exported_function(&name) {
            let right = self.added.signature_of_function(index);
            ensure!(signature == right, "it imports {name}{}, which must be {}", in_words(signature), in_words(right));
            for parameter in 0..signature.params().len() as u32 {
                body.instruction(&Instruction::LocalGet(parameter));
            }
            body.instruction(&Instruction::Call(self.of_added.function(index)));
        } else {
            if let Some(witness) = self.added.exported_function(&witness_of(&name)) {
                body.instruction(&Instruction::Call(self.of_added.function(witness)));
            }
            for &result in signature.results() {
                body.instruction(&zero_of(result).unwrap_or(Instruction::Unreachable));
            }
        }
        body.instruction(&Instruction::End);
        Ok(body)
    }

    fn data(&mut self, files: &[Vec<u8>]) -> Result<DataSection> {
        let mut data = DataSection::new();
        self.user.data.iter().try_for_each(|section| self.of_user.parse_data_section(&mut data, section.clone()))?;
        for file in files {
            data.passive(file.iter().copied());
        }
        Ok(data)
    }
}
