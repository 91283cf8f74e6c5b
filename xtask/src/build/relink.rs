//! Gives a native program another layout, by linking its objects again behind a function that nothing calls.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::sources::SuiteSources;
use super::{Builder, zig};
use crate::catalog::runtime::Words;
use crate::module::Module;

/// Lies beside a suite's native program, as do the files that it names.
const RECIPE: &str = "link.json";
/// Functions start at multiples of this many bytes, and padding moves them by up to a page.
const ALIGNMENT: u64 = 16;
const PAGE: u64 = 4096;

/// How a program was linked.
#[derive(Serialize, Deserialize)]
struct Recipe {
    /// Zig's first arguments.
    compiler: Words,
    /// The names of the objects and archives, in order.
    parts: Words,
    flags: Words,
}

/// The C source of the padding that `seed` stands for. It is linked first, so that it moves all that follows.
pub fn padding_source(seed: u64) -> String {
    let bytes = seed % (PAGE / ALIGNMENT) * ALIGNMENT;
    format!("__attribute__((used, retain)) static void padding(void) {{ __asm__ volatile(\".space {bytes}\"); }}\n")
}

/// Keeps what it takes to link `program` again: copies of the `files` that it was linked from, and the other arguments.
pub(super) fn keep_parts(program: &Path, compiler: Words, files: &[String], flags: Words) -> Result<()> {
    let mut parts = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let name = format!("part{number}-{}", Path::new(file).file_name().unwrap_or_default().display());
        std::fs::copy(file, program.with_file_name(&name))?;
        parts.push(name);
    }
    Ok(std::fs::write(program.with_file_name(RECIPE), serde_json::to_vec(&Recipe { compiler, parts, flags })?)?)
}

impl Builder<'_> {
    /// A native `program` of the suite, in the layout that `seed` stands for.
    pub fn relink(&self, sources: &SuiteSources, program: &Module, seed: u64) -> Result<Module> {
        let padding = padding_source(seed);
        let entry = self.cache.slot("builds", "relinked", &[&program.digest, &padding]).get_or_fill(|dir| {
            let recipe: Recipe = serde_json::from_slice(&std::fs::read(program.path.with_file_name(RECIPE))?)?;
            let scratch = self.cache.scratch()?;
            std::fs::write(scratch.path().join("padding.c"), &padding)?;
            // Zig links objects before sources, so the padding is compiled by itself.
            zig::compile_here(self, scratch.path(), &["-O2", "-g0", "-c", "padding.c", "-o", "padding.o"])?;
            let parts = recipe.parts.iter().map(|name| program.path.with_file_name(name));
            let files = [scratch.path().join("padding.o")].into_iter().chain(parts).map(|it| it.display().to_string());
            let output = vec!["-o".to_owned(), dir.join("program").display().to_string()];
            let words = [recipe.compiler, files.collect(), recipe.flags, output].concat();
            zig::run(self, &sources.root, scratch.path(), words)
        })?;
        Ok(Module { path: entry.dir.join("program"), ..program.clone() })
    }
}
