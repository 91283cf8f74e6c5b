//! Makes a user's functions count the instructions that they execute. `wasm-modules/injected/counting.wat` holds the count.
//!
//! Every instruction counts as one, but for those that only mark a structure, such as `block`, `loop` and `end`. The code
//! is cut wherever control can come or go, and each piece adds its length just before its last instruction. A call ends
//! a piece too, since it may throw, exit or read the clock.

use anyhow::{Context, Result};
use wasm_encoder::InstructionSink;
use wasmparser::Operator;

use super::outline::Outline;
use super::renumber::Renumbering;

/// The indices that counting code refers to in the linked module.
pub(super) struct Counter {
    global: u32,
    /// The code that adds each short length. A large module has millions of pieces, so it is encoded only once.
    short_additions: Vec<Vec<u8>>,
    /// The functions that weigh a length in bytes, and in elements. The first of each takes an `i32`, the second an `i64`.
    weigh_bytes: [u32; 2],
    weigh_elements: [u32; 2],
    /// Whether each memory, and each table, has 64-bit addresses.
    wide_memories: Vec<bool>,
    wide_tables: Vec<bool>,
}

impl Counter {
    /// `None` unless `added` has the count.
    pub fn new(user: &Outline, added: &Outline, of_added: &Renumbering) -> Result<Option<Self>> {
        let Some(global) = added.exports.iter().find(|export| export.name == "instructions") else { return Ok(None) };
        let function = |name| added.exported_function(name).map(|index| of_added.function(index)).context(name);
        let global = of_added.global(global.index);
        Ok(Some(Self {
            global,
            short_additions: (0..64).map(|length| addition(global, length)).collect(),
            weigh_bytes: [function("weigh i32 bytes")?, function("weigh i64 bytes")?],
            weigh_elements: [function("weigh i32 elements")?, function("weigh i64 elements")?],
            wide_memories: user.all_memories().iter().map(|memory| memory.memory64).collect(),
            wide_tables: user.all_tables().map(|table| table.table64).collect(),
        }))
    }

    /// Takes `operator` into the current piece, which has `length` instructions so far. Writes what must come before it.
    pub fn before(&self, operator: &Operator, length: &mut usize, code: &mut Vec<u8>) {
        let (is_counted, ends_piece) = role_of(operator);
        *length += usize::from(is_counted);
        if ends_piece && *length > 0 {
            match self.short_additions.get(*length) {
                Some(addition) => code.extend_from_slice(addition),
                None => code.extend(addition(self.global, *length)),
            }
            *length = 0;
        } else if let Some(weigh) = self.weigher_of(operator) {
            InstructionSink::new(code).call(weigh);
        }
    }

    /// The function for the length of a bulk operation, which is always its last operand.
    fn weigher_of(&self, operator: &Operator) -> Option<u32> {
        use Operator::*;
        let (memory, table) = (|it: u32| self.wide_memories[it as usize], |it: u32| self.wide_tables[it as usize]);
        let (functions, is_wide) = match *operator {
            MemoryFill { mem } => (self.weigh_bytes, memory(mem)),
            MemoryCopy { dst_mem, src_mem } => (self.weigh_bytes, memory(dst_mem) && memory(src_mem)),
            MemoryInit { .. } => (self.weigh_bytes, false),
            TableFill { table: index } => (self.weigh_elements, table(index)),
            TableCopy { dst_table, src_table } => (self.weigh_elements, table(dst_table) && table(src_table)),
            TableInit { .. }
            | ArrayNew { .. }
            | ArrayNewDefault { .. }
            | ArrayNewData { .. }
            | ArrayNewElem { .. }
            | ArrayFill { .. }
            | ArrayCopy { .. }
            | ArrayInitData { .. }
            | ArrayInitElem { .. } => (self.weigh_elements, false),
            _ => return None,
        };
        Some(functions[usize::from(is_wide)])
    }
}

/// The code that adds `length` to the count.
fn addition(global: u32, length: usize) -> Vec<u8> {
    let mut code = Vec::new();
    InstructionSink::new(&mut code).global_get(global).i64_const(length as i64).i64_add().global_set(global);
    code
}

/// Whether an instruction is counted, and whether it ends a piece.
fn role_of(operator: &Operator) -> (bool, bool) {
    use Operator::*;
    match operator {
        Block { .. } | Try { .. } | TryTable { .. } => (false, false),
        Loop { .. } | Else | End | Catch { .. } | CatchAll | Delegate { .. } => (false, true),
        If { .. } | Br { .. } | BrIf { .. } | BrTable { .. } | Return | Unreachable => (true, true),
        BrOnNull { .. } | BrOnNonNull { .. } | BrOnCast { .. } | BrOnCastFail { .. } => (true, true),
        Call { .. } | CallIndirect { .. } | CallRef { .. } => (true, true),
        ReturnCall { .. } | ReturnCallIndirect { .. } | ReturnCallRef { .. } => (true, true),
        Throw { .. } | ThrowRef | Rethrow { .. } => (true, true),
        _ => (true, false),
    }
}
