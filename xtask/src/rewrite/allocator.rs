//! The export that makes room for an `@FILE`, and how the allocators that toolchains generate want to be called.

use anyhow::{Context, Result};
use wasmparser::ValType::I32;

use super::outline::Outline;
use crate::plan::calls::{Argument, Call};

const WASM_BINDGEN: &str = "__wbindgen_malloc";
/// In a release build, wasm-bindgen gives its allocator and its other helpers this name and a number.
const WASM_BINDGEN_SHORTENED: &str = "__wbindgen_export";
const CANONICAL_ABI: &str = "cabi_realloc";
const ASSEMBLYSCRIPT: &str = "__new";
/// Keeps AssemblyScript's collector from taking an object that only the host refers to.
const ASSEMBLYSCRIPT_PIN: &str = "__pin";
/// The class of an `ArrayBuffer` in AssemblyScript.
const ARRAY_BUFFER: u64 = 1;
/// Among the arguments that a user gives an allocator, this stands for the file's length.
const LENGTH: &str = "length";
/// Bytes need no alignment.
pub(super) const ALIGNMENT: u64 = 1;

pub(super) struct Allocator {
    /// With the arguments that the user gave it.
    call: Call,
    parameters: usize,
    /// The export that must be called on new room, so that it lasts.
    pub pin: Option<&'static str>,
}

fn number(value: u64) -> Argument {
    Argument::Word(value.to_string())
}

impl Allocator {
    /// The one that the user has `named`, or else the first known one that the module exports.
    pub fn of(module: &Outline, named: Option<&Call>) -> Result<Self> {
        let allocates =
            |name: &&str| module.export(name).is_some_and(|it| it.params() == [I32; 2] && it.results() == [I32]);
        let shortened =
            module.exported_functions().map(|(name, _)| name).filter(|it| it.starts_with(WASM_BINDGEN_SHORTENED));
        let mut known = [WASM_BINDGEN].into_iter().chain(shortened.filter(allocates)).chain([
            ASSEMBLYSCRIPT,
            "malloc",
            CANONICAL_ABI,
        ]);
        let call = named.cloned().or_else(|| known.find(|name| module.export(name).is_some()).map(Call::bare));
        let call = call.with_context(|| {
            format!(
                "a file needs an export that makes room for it, and the module has none of malloc, {WASM_BINDGEN}, \
                 {CANONICAL_ABI} and {ASSEMBLYSCRIPT}. Name its own. If its JavaScript glue places the bytes, measure \
                 the package with --js"
            )
        })?;
        let parameters = module.export(&call.export).map_or(0, |signature| signature.params().len());
        let pin = Some(ASSEMBLYSCRIPT_PIN).filter(|pin| call.export == ASSEMBLYSCRIPT && module.export(pin).is_some());
        Ok(Self { call, parameters, pin })
    }

    /// The call that makes room for `length` bytes. The length goes where the user's arguments say, or else before them.
    pub fn call_for(&self, length: u64) -> Call {
        let given = &self.call.arguments;
        let is_length = |argument: &Argument| matches!(argument, Argument::Word(word) if word == LENGTH);
        let arguments = match (&*self.call.export, given.is_empty()) {
            _ if given.iter().any(is_length) => {
                given.iter().map(|it| if is_length(it) { number(length) } else { it.clone() }).collect()
            }
            // It resizes no block of no bytes.
            (CANONICAL_ABI, true) => [0, 0, ALIGNMENT, length].map(number).into(),
            (ASSEMBLYSCRIPT, true) => [length, ARRAY_BUFFER].map(number).into(),
            // Its early releases take no alignment.
            (_, true) if self.is_of_wasm_bindgen() && self.parameters == 2 => [length, ALIGNMENT].map(number).into(),
            _ => [number(length)].into_iter().chain(given.iter().cloned()).collect(),
        };
        Call { arguments, ..self.call.clone() }
    }

    fn is_of_wasm_bindgen(&self) -> bool {
        self.call.export == WASM_BINDGEN || self.call.export.starts_with(WASM_BINDGEN_SHORTENED)
    }

    /// Whether, by its toolchain's convention, a function frees the bytes that it is passed.
    pub fn callee_frees(&self) -> bool {
        self.is_of_wasm_bindgen() || self.call.export == CANONICAL_ABI
    }

    /// Whether its room is an object that knows its length, so that a function may take the pointer alone.
    pub fn makes_objects(&self) -> bool {
        self.call.export == ASSEMBLYSCRIPT
    }
}
