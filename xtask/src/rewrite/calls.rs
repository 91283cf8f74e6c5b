//! Holds the calls that the user typed against a module's exports, and reads each argument by its type.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{FuncType, ValType};

use super::allocator::{ALIGNMENT, Allocator};
use super::outline::{Outline, in_words};
use crate::plan::calls::{Argument, Call, Calls, Free};
use crate::support::snapshot::Snapshot;

/// The exports that run a module's constructors. Each of the first two calls the third.
const INITIALIZE: &str = "_initialize";
const START: &str = "_start";
const CONSTRUCTORS: &str = "__wasm_call_ctors";
/// What wasm-bindgen's glue calls when it has loaded a module.
const WASM_BINDGEN_START: &str = "__wbindgen_start";

/// The calls of a run, as one module takes them.
pub struct BoundCalls {
    /// What its host would call before anything else, unless a `--setup` does that.
    pub initializers: Vec<BoundCall>,
    pub setup: Vec<BoundCall>,
    pub tests: Vec<BoundCall>,
    /// In the order of the calls that take them.
    pub inputs: Vec<Input>,
}

pub struct BoundCall {
    pub export: String,
    pub signature: FuncType,
    /// One for each parameter.
    pub values: Vec<Value>,
}

/// A file as an argument, and the calls that make room for it.
pub struct Input {
    pub file: Snapshot,
    pub alloc: BoundCall,
    pub pin: Option<BoundCall>,
    pub copies: Copies,
}

/// How many copies of a file the calls of a test get.
pub enum Copies {
    /// One serves all calls.
    One,
    /// Each call gets a new one, and frees it.
    FreedByCallee,
    /// Each call gets a new one, and then this call frees it.
    FreedBy(BoundCall),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// As typed, so that an `i32` over 2³¹ is still positive for a native function that takes a `size_t`.
    Integer(i64),
    /// The bits of an `f32` or an `f64`.
    Float(u64),
    /// Where the input with this index is.
    Pointer(usize),
    /// What the set-up with this index returned.
    ResultOfSetup(usize),
}

impl BoundCall {
    /// The indices of the inputs that it takes.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.values.iter().filter_map(|value| if let Value::Pointer(input) = value { Some(*input) } else { None })
    }
}

impl BoundCalls {
    /// `files` has the snapshot of each file that `calls` name.
    pub fn new(module: &Outline, calls: &Calls, files: &BTreeMap<PathBuf, Snapshot>) -> Result<Self> {
        let mut binder = Binder { module, calls, files, variables: BTreeMap::new(), inputs: Vec::new() };
        let mut setup = Vec::new();
        for (index, it) in calls.setup.iter().enumerate() {
            let bound = binder.bind_setup(&it.call, it.variable.as_deref(), index);
            setup.push(bound.with_context(|| format!("--setup {}", it.call.text))?);
        }
        let first_input_of_tests = binder.inputs.len();
        let bind = |call: &Call| binder.bind(call, &[]).with_context(|| format!("--invoke {}", call.text));
        let tests = calls.tests.iter().map(bind).collect::<Result<_>>()?;
        for index in first_input_of_tests..binder.inputs.len() {
            binder.inputs[index].copies = binder.copies_of(index).context("--free")?;
        }
        let initializers = initializers(module, &setup).map(|name| binder.bind(&Call::bare(name), &[]));
        Ok(Self { initializers: initializers.collect::<Result<_>>()?, setup, tests, inputs: binder.inputs })
    }

    /// The indices of the inputs of `call` that are still there when it has returned.
    pub fn outliving(&self, call: &BoundCall) -> impl Iterator<Item = usize> {
        call.inputs().filter(|&index| !matches!(self.inputs[index].copies, Copies::FreedByCallee))
    }
}

fn initializers(module: &Outline, setup: &[BoundCall]) -> impl Iterator<Item = &'static str> {
    let is_set_up = |name: &str| setup.iter().any(|call| call.export == name);
    let is_exported = |name: &&str| module.export(name).is_some();
    let constructors = match [INITIALIZE, CONSTRUCTORS].into_iter().find(is_exported) {
        Some(CONSTRUCTORS) if is_set_up(START) => None,
        found => found,
    };
    constructors.into_iter().chain(Some(WASM_BINDGEN_START).filter(is_exported)).filter(move |name| !is_set_up(name))
}

struct Binder<'a> {
    module: &'a Outline<'a>,
    calls: &'a Calls,
    files: &'a BTreeMap<PathBuf, Snapshot>,
    /// For each variable so far, the index of its set-up and its type.
    variables: BTreeMap<&'a str, (usize, ValType)>,
    inputs: Vec<Input>,
}

fn is_integer(ty: ValType) -> bool {
    matches!(ty, ValType::I32 | ValType::I64)
}

impl<'a> Binder<'a> {
    fn allocator(&self) -> Result<Allocator> {
        Allocator::of(self.module, self.calls.alloc.as_ref()).context("--alloc")
    }

    fn bind_setup(&mut self, call: &Call, variable: Option<&'a str>, index: usize) -> Result<BoundCall> {
        let bound = self.bind(call, &[])?;
        if let Some(name) = variable {
            let &[ty] = bound.signature.results() else {
                bail!("{}{} must return one value for {name} to stand for", bound.export, in_words(&bound.signature))
            };
            self.variables.insert(name, (index, ty));
        }
        Ok(bound)
    }

    /// The `leading` values go before the arguments of `call`.
    fn bind(&mut self, call: &Call, leading: &[Value]) -> Result<BoundCall> {
        let export = call.export.clone();
        let Some(signature) = self.module.export(&export).cloned() else {
            bail!("the module exports no function {export}. {}", self.module.exports_in_words())
        };
        let (typed, params) = (format!("{export}{}", in_words(&signature)), signature.params());
        let is_number = |&ty: &ValType| is_integer(ty) || matches!(ty, ValType::F32 | ValType::F64);
        ensure!(
            params.iter().chain(signature.results()).all(is_number),
            "{typed} has a type that is not a number; export a function that calls it"
        );
        let files = call.arguments.iter().filter(|it| matches!(it, Argument::File(_))).count();
        let without_lengths = leading.len() + call.arguments.len();
        let has_lengths = files > 0 && !(without_lengths == params.len() && self.allocator()?.makes_objects());
        let (given, hint) = match has_lengths {
            true => (without_lengths + files, " (a file is two: pointer and length)"),
            false => (without_lengths, ""),
        };
        ensure!(given == params.len(), "the export is {typed}, and the call gives it {given}{hint}");

        let no_room = || format!("{typed} takes no pointer and length there");
        ensure!(params[..leading.len()].iter().copied().all(is_integer), no_room());
        let mut values = leading.to_vec();
        for argument in &call.arguments {
            let types = &params[values.len()..];
            match argument {
                Argument::Word(word) => {
                    values.push(self.value(word, types[0]).context(format!("the export is {typed}"))?)
                }
                Argument::File(path) => {
                    ensure!(types[..=usize::from(has_lengths)].iter().copied().all(is_integer), no_room());
                    values.push(Value::Pointer(self.add_input(path)?));
                    values.extend(has_lengths.then(|| Value::Integer(self.files[path].length as i64)));
                }
            }
        }
        Ok(BoundCall { export, signature, values })
    }

    fn value(&self, word: &str, ty: ValType) -> Result<Value> {
        let Some(&(setup, its_type)) = self.variables.get(word) else {
            let is_name = word.starts_with(char::is_alphabetic);
            let unset = || format!("no earlier --setup '{word}=NAME(ARGS)' sets it");
            return if is_name { number(word, ty).with_context(unset) } else { number(word, ty) };
        };
        ensure!(its_type == ty, "{word} is an {its_type}, and stands where an {ty} belongs");
        Ok(Value::ResultOfSetup(setup))
    }

    /// Returns the index of the new input.
    fn add_input(&mut self, path: &Path) -> Result<usize> {
        let (allocator, file, index) = (self.allocator()?, self.files[path].clone(), self.inputs.len());
        let alloc = self.bind(&allocator.call_for(file.length), &[]);
        let alloc = alloc.context("--alloc, which takes NAME, or all arguments as in 'NAME(0, length)'")?;
        let fits =
            is_integer(alloc.signature.params()[0]) && matches!(alloc.signature.results(), [ty] if is_integer(*ty));
        ensure!(
            fits,
            "--alloc: {}{} must take a length and return a pointer",
            alloc.export,
            in_words(&alloc.signature)
        );
        let pin = allocator.pin.map(|pin| self.bind(&Call::bare(pin), &[Value::Pointer(index)])).transpose()?;
        self.inputs.push(Input { file, alloc, pin, copies: Copies::One });
        Ok(index)
    }

    /// An export that frees takes the pointer, and then the length and the alignment if it has parameters to spare.
    fn copies_of(&mut self, input: usize) -> Result<Copies> {
        let free = match &self.calls.free {
            None if !self.allocator()?.callee_frees() => return Ok(Copies::One),
            None | Some(Free::Callee) => return Ok(Copies::FreedByCallee),
            Some(Free::Export(free)) => free,
        };
        let length = Value::Integer(self.inputs[input].file.length as i64);
        let leading = [Value::Pointer(input), length, Value::Integer(ALIGNMENT as i64)];
        let parameters = self.module.export(&free.export).map_or(0, |signature| signature.params().len());
        let spare = parameters.saturating_sub(free.arguments.len()).clamp(1, leading.len());
        self.bind(free, &leading[..spare]).map(Copies::FreedBy)
    }
}

/// An integer may be signed or unsigned, since WebAssembly's types are neither.
fn number(text: &str, ty: ValType) -> Result<Value> {
    let plain = text.replace('_', "");
    let within = |least: i128, most: i128| integer(&plain).filter(|it| (least..=most).contains(it));
    let value = match ty {
        ValType::I32 => within(i32::MIN.into(), u32::MAX.into()).map(|it| Value::Integer(it as i64)),
        ValType::I64 => within(i64::MIN.into(), u64::MAX.into()).map(|it| Value::Integer(it as i64)),
        ValType::F32 => plain.parse::<f32>().ok().map(|it| Value::Float(it.to_bits().into())),
        _ => plain.parse::<f64>().ok().map(|it| Value::Float(it.to_bits())),
    };
    value.with_context(|| format!("`{text}` is not an {ty}"))
}

/// Decimal, hexadecimal, or whole and exact in the notation of floats, as `1e6` is.
fn integer(text: &str) -> Option<i128> {
    let text = text.to_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or((1, &*text), |digits| (-1, digits));
    if let Some(hex) = digits.strip_prefix("0x") {
        return u64::from_str_radix(hex, 16).ok().map(|number| sign * i128::from(number));
    }
    let exact = || text.parse::<f64>().ok().filter(|it| it.fract() == 0.0 && it.abs() <= 2f64.powi(53));
    text.parse().ok().or_else(|| exact().map(|number| number as i128))
}

#[cfg(test)]
mod tests {
    use super::{ValType::*, Value::*, number};

    #[test]
    fn a_number_is_read_by_its_type() {
        for (text, ty, value) in [
            ("-1", I32, Integer(-1)),
            ("4_000_000_000", I32, Integer(4_000_000_000)),
            ("0XFF", I32, Integer(255)),
            ("-0x10", I64, Integer(-16)),
            ("1e6", I32, Integer(1_000_000)),
            ("18446744073709551615", I64, Integer(-1)),
            ("2", F32, Float(0x4000_0000)),
            ("-0.5", F64, Float(0xbfe0_0000_0000_0000)),
        ] {
            assert_eq!(number(text, ty).unwrap(), value, "{text}");
        }
        for (text, ty) in
            [("4294967296", I32), ("-2147483649", I32), ("1.5", I64), ("1e19", I64), ("x", F64), ("", I32)]
        {
            assert_eq!(number(text, ty).unwrap_err().to_string(), format!("`{text}` is not an {ty}"));
        }
    }
}
