//! Turns the bytes of a function into instructions, for the processor that wasmgauge runs on.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use wasmgauge_harness::listing::Instruction;
use yaxpeax_arch::{Arch, Decoder, LengthedInstruction, U8Reader};

/// An operand that is given as a distance from its instruction: the target of a jump, or on x86-64 a place in memory.
static RELATIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?<sign>[+-])0x(?<jump>[0-9a-f]+)|rip(?: (?<data_sign>[+-]) 0x(?<data>[0-9a-f]+))?")
        .expect("the pattern is a constant")
});
/// A number of the size of the addresses that Linux maps code and data at.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b0x[57][0-9a-f]{11}\b").expect("the pattern is a constant"));

/// An instruction as its decoder shows it, the offset after it, and the one that its distances are from.
struct Decoded {
    offset: u64,
    end: u64,
    origin: u64,
    text: String,
}

/// The instructions of a function, without the padding and the constants that it holds.
pub fn instructions(code: &[u8]) -> Vec<Instruction> {
    #[cfg(target_arch = "x86_64")]
    return in_words(of_x86_64(code), code.len() as u64);
    #[cfg(not(target_arch = "x86_64"))]
    in_words(of_aarch64(code), code.len() as u64)
}

#[cfg(any(test, target_arch = "x86_64"))]
fn of_x86_64(code: &[u8]) -> Vec<Decoded> {
    decode::<yaxpeax_x86::amd64::Arch>(code, 1, true)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
fn of_aarch64(code: &[u8]) -> Vec<Decoded> {
    decode::<yaxpeax_arm::armv8::a64::ARMv8>(code, 4, false)
}

/// What is no instruction is skipped in steps of `least` bytes. Distances are from an instruction's start, or from its end.
fn decode<A: Arch<Address = u64>>(code: &[u8], least: u64, counts_from_end: bool) -> Vec<Decoded>
where
    A::Instruction: Display,
    for<'a> U8Reader<'a>: yaxpeax_arch::Reader<u64, A::Word>,
{
    let (decoder, mut offset, mut all) = (A::Decoder::default(), 0, Vec::new());
    while let Some(rest) = code.get(offset as usize..).filter(|rest| !rest.is_empty()) {
        let instruction = decoder.decode(&mut U8Reader::new(rest)).ok();
        let end = instruction.as_ref().map_or(offset + least, |it| offset + it.len());
        let text = instruction.map_or("(data)".to_owned(), |it| it.to_string());
        all.push(Decoded { offset, end, origin: if counts_from_end { end } else { offset }, text });
        offset = end;
    }
    all
}

impl Decoded {
    /// The offset that a relative operand stands for.
    fn target(&self, operand: &Captures) -> u64 {
        let part = |names: [&str; 2]| names.iter().find_map(|name| operand.name(name)).map_or("", |it| it.as_str());
        let distance = u64::from_str_radix(part(["jump", "data"]), 16).unwrap_or(0);
        if part(["sign", "data_sign"]) == "-" {
            self.origin.wrapping_sub(distance)
        } else {
            self.origin.wrapping_add(distance)
        }
    }

    /// The offset that it may jump to.
    fn jump(&self) -> Option<u64> {
        let operand =
            RELATIVE.captures(&self.text).filter(|it| it.name("jump").is_some() && self.constant().is_none())?;
        Some(self.target(&operand))
    }

    /// The offset of a constant that it loads. `lea` and `adr` only find a table of jumps, which lies amid the code.
    fn constant(&self) -> Option<u64> {
        let operand = RELATIVE.captures(&self.text)?;
        let loads = self.text.starts_with("ldr") || (operand.name("jump").is_none() && !self.text.starts_with("lea"));
        loads.then(|| self.target(&operand))
    }
}

fn in_words(mut all: Vec<Decoded>, length: u64) -> Vec<Instruction> {
    // Compilers put most constants after a function's last instruction, and align them with zeros or traps. One that is jumped
    // over lies amid the code, and ends nothing.
    let constants: BTreeSet<u64> = all.iter().filter_map(|it| it.constant().filter(|&at| it.offset < at)).collect();
    let mut reached = 0;
    let is_past_the_code = |it: &&Decoded| {
        let constant = constants.range(it.offset..it.end).next();
        let is_past = constant.is_some_and(|&at| reached <= at);
        reached = it.jump().filter(|&target| target < length).map_or(reached, |target| reached.max(target));
        is_past
    };
    let end =
        all.iter().find(is_past_the_code).and_then(|it| constants.range(it.offset..).next()).map_or(length, |&at| at);
    all.retain(|it| it.offset < end && !it.text.starts_with("nop"));
    let is_filling =
        |it: &Decoded| ["int 0x3", "add byte [rax], al", "udf 0x0", "(data)"].contains(&&*it.text) || it.end > end;
    all.truncate(all.iter().rposition(|it| !is_filling(it)).map_or(0, |last| last + 1));

    let instruction = |decoded: &Decoded| {
        let inner = |operand: &Captures| Some(decoded.target(operand)).filter(|&target| target < end);
        let text = RELATIVE.replace_all(&decoded.text, |operand: &Captures| {
            inner(operand).map_or(operand[0].to_owned(), |at| format!("<{at:x}>"))
        });
        // A place in the function is told by the number of its instruction, which padding does not change.
        let number = |at: u64| format!("<{}>", all.partition_point(|it| it.offset < at));
        let masked = RELATIVE
            .replace_all(&decoded.text, |operand: &Captures| inner(operand).map_or("<outside>".to_owned(), number));
        let masked = ADDRESS.replace_all(&masked, "<outside>").into_owned();
        Instruction { offset: decoded.offset, text: text.into_owned(), masked, ..Instruction::default() }
    };
    all.iter().map(instruction).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(decode: fn(&[u8]) -> Vec<Decoded>, hex: &str) -> Vec<String> {
        let code = hex::decode(hex.replace(' ', "")).unwrap();
        in_words(decode(&code), code.len() as u64).into_iter().map(|it| it.masked).collect()
    }

    #[test]
    fn code_on_x86_64_is_the_same_wherever_it_lies_and_however_it_is_padded() {
        // A loop with a call and the load of a constant, which follows it.
        let plain = masked(of_x86_64, "c4e2e0f2c1 e800100000 488b0503000000 75ed c3 1122334455667788");
        let padded = masked(
            of_x86_64,
            "90 c4e2e0f2c1 e8f0ffffff 488b0505000000 75ed c3 0000 1122334455667788"
                .replace("f0ffffff", "00f0ffff")
                .as_str(),
        );
        assert_eq!(plain, ["andn rax, rbx, rcx", "call <outside>", "mov rax, qword [<outside>]", "jnz <0>", "ret"]);
        assert_eq!(plain, padded);
    }

    #[test]
    fn a_constant_that_is_jumped_over_does_not_end_a_function() {
        let code = masked(of_aarch64, "40000058 03000014 11111111 11111111 0000218a c0035fd6");
        assert_eq!(code[code.len() - 2..], ["bic x0, x0, x1", "ret"]);
    }

    #[test]
    fn code_on_aarch64_has_its_jumps_masked_too() {
        assert_eq!(
            masked(of_aarch64, "0000218a 00040094 c1ffff54 c0035fd6"),
            ["bic x0, x0, x1", "bl <outside>", "b.ne <0>", "ret"]
        );
    }
}
