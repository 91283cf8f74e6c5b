//! Writes the part of the injected driver that knows the calls. `wasm-modules/injected/driver.wat` is the rest, and
//! describes the five functions of a test.

use wasmparser::ValType;

use super::calls::{BoundCall, BoundCalls, Copies, Value};
use super::import;
use crate::support::snapshot::Snapshot;

/// What is written so far.
struct Writer<'a> {
    calls: &'a BoundCalls,
    puts_back: bool,
    fields: Vec<String>,
    /// The body of `$set_up`.
    steps: Vec<String>,
    /// The files that the module holds as passive data segments, out of its own code's reach.
    embedded: Vec<Snapshot>,
}

/// The fields for `calls`, and the files that their data segments are to hold. With `puts_back`, a file that has one
/// copy is put back after another test, and before each call of a test that changes it.
pub(super) fn tests(calls: &BoundCalls, puts_back: bool) -> (String, Vec<Snapshot>) {
    let mut writer = Writer { calls, puts_back, fields: Vec::new(), steps: Vec::new(), embedded: Vec::new() };
    for (number, call) in calls.initializers.iter().enumerate() {
        writer.call_once(&format!("initializer{number}"), call);
    }
    let mut shown = String::new();
    for (number, call) in calls.setup.iter().enumerate() {
        writer.load_inputs(call);
        writer.call_once(&format!("setup{number}"), call);
        shown += &show_results(&format!("setup{number}"), call);
    }
    let mut slots = ["$nothing".to_owned(), writer.step("setup.show", &shown)].to_vec();
    slots.resize(5, "$nothing".to_owned());
    for (number, call) in calls.tests.iter().enumerate() {
        slots.extend(writer.test(&format!("test{number}"), call));
    }
    let fields = format!(
        "{}\n(func $set_up\n{})\n(global $tests i32 (i32.const {}))\n(table {size} {size} funcref)\n(elem (i32.const 0) {})",
        writer.fields.join("\n"),
        writer.steps.join("\n"),
        calls.tests.len(),
        slots.join(" "),
        size = slots.len(),
    );
    (fields, writer.embedded)
}

/// `value`, of the type `ty`, as an `i64` with no sign.
fn widened(value: &str, ty: ValType) -> String {
    if ty == ValType::I32 { format!("(i64.extend_i32_u {value})") } else { value.to_owned() }
}

/// The `i64` `bits` as a value of the type `ty`.
fn narrowed(bits: &str, ty: ValType) -> String {
    match ty {
        ValType::I32 => format!("(i32.wrap_i64 {bits})"),
        ValType::F32 => format!("(f32.reinterpret_i32 (i32.wrap_i64 {bits}))"),
        ValType::F64 => format!("(f64.reinterpret_i64 {bits})"),
        _ => bits.to_owned(),
    }
}

/// Prints a line for each result of the call `id`.
fn show_results(id: &str, call: &BoundCall) -> String {
    let show = |(place, ty): (usize, &ValType)| {
        let value = format!("(global.get ${id}.result{place})");
        match ty {
            ValType::I32 => format!("(call $show (i64.extend_i32_s {value}))"),
            ValType::F32 => format!("(call $show_float (f64.promote_f32 {value}))"),
            ValType::F64 => format!("(call $show_float {value})"),
            _ => format!("(call $show {value})"),
        }
    };
    call.signature.results().iter().enumerate().map(show).collect()
}

impl Writer<'_> {
    fn global(&mut self, name: &str, ty: ValType) {
        self.fields.push(format!("(global ${name} (mut {ty}) ({ty}.const 0))"));
    }

    /// Writes a function for the table, and returns its name.
    fn step(&mut self, name: &str, body: &str) -> String {
        if body.is_empty() {
            return "$nothing".to_owned();
        }
        self.fields.push(format!("(func ${name} (type $step) {body})"));
        format!("${name}")
    }

    /// Writes `$ID.call`, which takes the arguments from globals and leaves each result in `$ID.resultN`.
    /// Returns an instruction that calls it.
    fn caller(&mut self, id: &str, call: &BoundCall) -> String {
        self.fields.push(import(&call.export, &format!("${id}"), &call.signature));
        let mut body = String::new();
        for (place, (value, &ty)) in call.values.iter().zip(call.signature.params()).enumerate() {
            body += &self.argument(&format!("{id}.argument{place}"), *value, ty);
        }
        body += &format!("(call ${id})");
        for (place, &ty) in call.signature.results().iter().enumerate().rev() {
            self.global(&format!("{id}.result{place}"), ty);
            body += &format!("(global.set ${id}.result{place})");
        }
        format!("(call {} (i32.const 0))", self.step(&format!("{id}.call"), &body))
    }

    /// The instructions that give `value`. A constant is kept in the global `name`.
    fn argument(&mut self, name: &str, value: Value, ty: ValType) -> String {
        let hidden =
            |global: &str| narrowed(&format!("(i64.xor (global.get ${global}) (i64.extend_i32_u (local.get 0)))"), ty);
        let bits = match value {
            Value::Integer(number) => number as u64,
            Value::Float(bits) => bits,
            Value::Pointer(input) => return hidden(&format!("input{input}")),
            Value::ResultOfSetup(setup) => return format!("(global.get $setup{setup}.result0)"),
        };
        self.global(name, ValType::I64);
        self.steps.push(format!("(global.set ${name} (i64.const {bits}))"));
        hidden(name)
    }

    fn call_once(&mut self, id: &str, call: &BoundCall) {
        let instruction = self.caller(id, call);
        self.steps.push(instruction);
    }

    /// The pointer and the length of an input.
    fn room(&self, index: usize) -> String {
        format!("(global.get $input{index}) (i32.const {})", self.calls.inputs[index].file.length)
    }

    /// The instructions that make room for an input of `call`, and leave its pointer in `$inputN`.
    fn make_room(&mut self, index: usize, call: &BoundCall) -> String {
        let (input, id) = (&self.calls.inputs[index], format!("input{index}"));
        self.global(&id, ValType::I64);
        // No checksum is negative, so this says that there is none yet.
        self.fields.push(format!("(global ${id}.sum (mut i64) (i64.const -1))"));
        let alloc = self.caller(&format!("{id}.alloc"), &input.alloc);
        let pointer = widened(&format!("(global.get ${id}.alloc.result0)"), input.alloc.signature.results()[0]);
        let pin = input.pin.as_ref().map(|pin| self.caller(&format!("{id}.pin"), pin)).unwrap_or_default();
        let extent = |it: usize| format!("(global.get $input{it}) (i64.const {})", self.calls.inputs[it].file.length);
        let apart = |earlier| format!("(call $check_apart {} {})", extent(earlier), extent(index));
        let checks: String = call.inputs().filter(|&other| other < index).map(apart).collect();
        format!("{alloc} (global.set ${id} {pointer}) (call $check_room {}) {checks} {pin}", self.room(index))
    }

    /// The instructions that keep the checksum of an input's bytes, the first time that they are in its room.
    fn note_checksum(&self, index: usize) -> String {
        let sum = format!("$input{index}.sum");
        format!(
            "(if (i64.eq (global.get {sum}) (i64.const -1)) (then (global.set {sum} (call $checksum {}))))",
            self.room(index)
        )
    }

    /// Has the set-up make room for the files of `call`, and fill it from standard input.
    fn load_inputs(&mut self, call: &BoundCall) {
        for index in call.inputs() {
            let make_room = self.make_room(index, call);
            self.steps.push(format!(
                "{make_room} (call $load_input {}) {}",
                self.room(index),
                self.note_checksum(index)
            ));
        }
    }

    /// The instructions that fill an input's room from a data segment.
    fn fill(&mut self, index: usize) -> String {
        let file = &self.calls.inputs[index].file;
        let segment = self.embedded.iter().position(|it| it.digest == file.digest).unwrap_or_else(|| {
            // The linker puts the file's bytes in the place of this text.
            self.fields.push(format!("(data \"{}\")", file.digest));
            self.embedded.push(file.clone());
            self.embedded.len() - 1
        });
        let to = format!("(call $address (i32.wrap_i64 (global.get $input{index})))");
        format!("(memory.init {segment} {to} (i32.const 0) (i32.const {}))", file.length)
    }

    /// Writes the five functions of a test, and returns their names.
    fn test(&mut self, id: &str, call: &BoundCall) -> [String; 5] {
        let [begin, supply, release] = match call.inputs().next().map(|index| &self.calls.inputs[index].copies) {
            Some(Copies::FreedByCallee | Copies::FreedBy(_)) => self.with_new_copies(call),
            Some(Copies::One) if self.puts_back => self.with_copy_put_back(id, call),
            _ => {
                self.load_inputs(call);
                Default::default()
            }
        };
        self.caller(id, call);
        let show_input = |it| format!("(call $show_input_if_changed {} (global.get $input{it}.sum))", self.room(it));
        let show = show_results(id, call) + &self.calls.outliving(call).map(show_input).collect::<String>();
        let [show, begin, supply, release] =
            [("show", show), ("begin", begin), ("supply", supply), ("release", release)]
                .map(|(name, body)| self.step(&format!("{id}.{name}"), &body));
        [format!("${id}.call"), show, begin, supply, release]
    }

    /// The bodies of *begin*, *supply* and *release* for a test whose every call gets new copies.
    fn with_new_copies(&mut self, call: &BoundCall) -> [String; 3] {
        let (mut supply, mut release) = (String::new(), String::new());
        for index in call.inputs() {
            supply += &[self.make_room(index, call), self.fill(index), self.note_checksum(index)].concat();
            if let Copies::FreedBy(free) = &self.calls.inputs[index].copies {
                release += &self.caller(&format!("input{index}.free"), free);
            }
        }
        ["(global.set $is_stepwise (i32.const 1))".to_owned(), supply, release]
    }

    /// The same for a test that keeps its copies. It is timed stepwise until its first call has left them unchanged.
    fn with_copy_put_back(&mut self, id: &str, call: &BoundCall) -> [String; 3] {
        self.load_inputs(call);
        self.global(&format!("{id}.has_run"), ValType::I32);
        self.global(&format!("{id}.only_reads"), ValType::I32);
        let supply: String = call.inputs().map(|index| self.fill(index)).collect();
        let begin = format!(
            "(global.set $is_stepwise (i32.eqz (global.get ${id}.only_reads)))
             (if (i32.ne (global.get $test) (global.get $last_test)) (then {supply}))"
        );
        let is_intact =
            |it| format!("(i32.and (i64.eq (call $checksum {}) (global.get $input{it}.sum)))", self.room(it));
        let release = format!(
            "(if (global.get ${id}.has_run) (then (return))) (global.set ${id}.has_run (i32.const 1))
             (global.set ${id}.only_reads (i32.const 1) {})",
            call.inputs().map(is_intact).collect::<String>()
        );
        [begin, supply, release]
    }
}
