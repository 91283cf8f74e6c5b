//! The names of functions. Each runtime spells a name in its own way, so the module that is profiled has each function
//! named by its index, and the true names are put back afterwards.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use wasm_encoder::{NameMap, NameSection};

use crate::module::{self, Module};
use crate::rewrite::outline::Outline;
use crate::support::cache::Cache;

const FILE: &str = "module.wasm";

static INDEX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"wgfn([0-9]+)q").expect("the pattern is a constant"));
/// What compilers and linkers add to a name, and which differs between targets.
static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(::h[0-9a-f]{16})?(\.(llvm\.|isra\.|part\.|constprop\.)?[0-9]+|\.cold)*$")
        .expect("the pattern is a constant")
});
/// What our driver makes of a test's `main`, into which that is often inlined.
static MAIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(wg_(main|entry)[0-9]+|__original_main|__main_argc_argv)$").expect("the pattern is a constant")
});

/// The loops of our replacement for criterion start with this. A bench's routine is often inlined into them.
const BENCH_LOOPS: &str = "criterion::timing::";
const BENCH: &str = "the bench, and what is inlined in it";

/// A module as it is profiled.
pub struct NumberedModule {
    pub measured: Module,
    /// The same code, with each function named by its index.
    pub numbered: Module,
    /// The true name of each.
    pub functions: Vec<String>,
}

pub fn numbered(measured: &Module, cache: &Cache) -> Result<NumberedModule> {
    let (bytes, with_names) = (std::fs::read(&measured.path)?, std::fs::read(measured.with_names())?);
    let names = Outline::read(&with_names)?.function_names();
    let entry = cache.slot("builds", "numbered", &[&measured.digest]).get_or_fill(|dir| {
        let (mut map, mut section) = (NameMap::new(), NameSection::new());
        (0..names.len() as u32).for_each(|index| map.append(index, &format!("wgfn{index}q")));
        section.functions(&map);
        let mut copy = module::without_custom_sections(&bytes, &[])?;
        copy.section(&section);
        Ok(std::fs::write(dir.join(FILE), copy.finish())?)
    })?;
    let name = |(index, name): (usize, Option<&str>)| name.map_or(format!("function {index}"), readable);
    let numbered =
        Module { features: measured.features.clone(), is_profiled: true, ..Module::native(&entry.dir.join(FILE))? };
    Ok(NumberedModule {
        measured: measured.clone(),
        numbered,
        functions: names.into_iter().enumerate().map(name).collect(),
    })
}

/// Whether this stands for a function that has no name.
pub fn is_nameless(name: &str) -> bool {
    name.strip_prefix("function ").is_some_and(|index| index.parse::<u32>().is_ok())
}

/// The index in a runtime's name for a function of a numbered module.
pub(super) fn index_in(symbol: &str) -> Option<usize> {
    INDEX.captures(symbol)?[1].parse().ok()
}

/// Demangled, and the same for native as for WebAssembly.
pub(super) fn readable(symbol: &str) -> String {
    let name = addr2line::demangle_auto(Cow::Borrowed(symbol), None);
    if MAIN.is_match(&name) {
        "main".to_owned()
    } else if name.starts_with(BENCH_LOOPS) {
        BENCH.to_owned()
    } else {
        SUFFIX.replace(&name, "").into_owned()
    }
}

/// Whether `file` is part of the C library, whose inner functions have no names.
pub(super) fn is_c_library(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    ["libc.so", "libc-", "libm.so", "libm-", "ld-", "[vdso]"].iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_the_same_on_every_target() {
        for (symbol, name) in [
            ("_ZN5words9top_count17h0123456789abcdefE", "words::top_count"),
            ("words::top_count::h0123456789abcdef", "words::top_count"),
            ("_Z13cheapest_pathPKii", "cheapest_path(int const*, int)"),
            ("fe25519_mul.12", "fe25519_mul"),
            ("sort.llvm.991.cold", "sort"),
            ("wg_main7", "main"),
            ("_ZN9criterion6timing6repeat17h0123456789abcdefE", "the bench, and what is inlined in it"),
            ("sha256", "sha256"),
        ] {
            assert_eq!(super::readable(symbol), name);
        }
    }
}
