//! Builds the native guest that calls a user's shared library. `native/exports/guest.c` is its fixed part.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use wasmparser::ValType;

use super::{Builder, DRIVER, RECIPE_VERSION, zig};
use crate::module::Module;
use crate::rewrite::calls::{BoundCall, BoundCalls, Copies, Value};
use crate::support::escape::c_string;
use crate::support::fault::CannotMeasure;
use crate::support::{assets, progress};

const GUEST: &str = "native/exports";

/// The definitions that are written so far, and the statements of `set_up`.
#[derive(Default)]
struct Writer {
    definitions: Vec<String>,
    steps: Vec<String>,
}

impl Builder<'_> {
    /// A program that speaks the protocol, and makes `calls` in `library`. Its digest is the library's.
    pub fn library_guest(&self, library: &Module, calls: &BoundCalls) -> Result<Module> {
        let source = source(&library.path, calls)?;
        let key = [&*source, &self.zig()?.digest, RECIPE_VERSION, &assets::digest(GUEST)?, &assets::digest(DRIVER)?];
        let entry = self.cache.slot("builds", "library-guest", &key).get_or_fill(|dir| {
            let _step = progress::step("building the caller of the native library");
            let fixed = assets::on_disk(self.cache, GUEST)?;
            std::fs::write(dir.join("calls.c"), &source)?;
            let [own, of_driver] =
                [&fixed, &assets::on_disk(self.cache, DRIVER)?].map(|it| format!("-I{}", it.display()));
            let guest = fixed.join("guest.c").display().to_string();
            let words = ["-O2", "-g0", "-mcpu=baseline", &own, &of_driver, &guest, "calls.c", "-o", "program"];
            zig::compile_here(self, dir, &words).context(CannotMeasure)
        })?;
        Ok(Module { path: entry.dir.join("program"), ..library.clone() })
    }
}

fn source(library: &Path, calls: &BoundCalls) -> Result<String> {
    let mut writer = Writer::default();
    for (number, call) in calls.setup.iter().enumerate() {
        let (supply, _) = writer.inputs(call, calls)?;
        // A result that is passed on may be a pointer, which natively is wider than the module's `i32`.
        let returns = (call.signature.results() == [ValType::I32]).then_some("int64_t");
        writer.caller(&format!("setup{number}"), call, returns)?;
        writer.steps.push(format!("{supply} setup{number}_call();"));
    }
    let mut tests = vec!["{nothing, nothing, nothing, nothing, NULL, IN_ONE_BATCH}".to_owned()];
    for (number, call) in calls.tests.iter().enumerate() {
        tests.push(writer.test(&format!("test{number}"), call, calls)?);
    }
    Ok(format!(
        "#include \"guest.h\"\nconst char library_path[] = {};\n{}\nvoid set_up(void) {{\n{}\n}}\n\
         struct test tests[] = {{{}}};\nconst size_t test_count = {};\n",
        c_string(library.as_os_str().as_encoded_bytes()),
        writer.definitions.join("\n"),
        writer.steps.join("\n"),
        tests.join(", "),
        tests.len()
    ))
}

fn result_type(ty: ValType) -> &'static str {
    match ty {
        ValType::I32 => "int32_t",
        ValType::F32 => "float",
        ValType::F64 => "double",
        _ => "int64_t",
    }
}

/// An `i32` may be an `int`, a `size_t` or a pointer natively. A whole register serves for each of them.
fn parameter_type(ty: ValType) -> &'static str {
    if ty == ValType::I32 { "int64_t" } else { result_type(ty) }
}

impl Writer {
    /// Writes `ID_call`, which leaves its result in `ID_result`. That has the type `returns`, or else the export's.
    fn caller(&mut self, id: &str, call: &BoundCall, returns: Option<&str>) -> Result<()> {
        let results = call.signature.results();
        ensure!(results.len() <= 1, "{} has several results, which a native function cannot have", call.export);
        let returns = returns.or(results.first().map(|&ty| result_type(ty)));
        let mut arguments = Vec::new();
        for (place, (value, &ty)) in call.values.iter().zip(call.signature.params()).enumerate() {
            let bits = match value {
                Value::Integer(number) => format!("{}u", *number as u64),
                Value::Float(bits) => format!("{bits}u"),
                Value::Pointer(input) => {
                    arguments.push(format!("(intptr_t) room{input}_result"));
                    continue;
                }
                Value::ResultOfSetup(number) => {
                    arguments.push(format!("setup{number}_result"));
                    continue;
                }
            };
            let (name, bits_type) =
                (format!("{id}_argument{place}"), if ty == ValType::F32 { "uint32_t" } else { "uint64_t" });
            self.definitions
                .push(format!("static union {{ {bits_type} bits; {} value; }} {name};", parameter_type(ty)));
            self.steps.push(format!("{name}.bits = {bits};"));
            arguments.push(format!("{name}.value"));
        }
        let parameters: Vec<&str> = call.signature.params().iter().map(|&ty| parameter_type(ty)).collect();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        self.definitions.push(format!("static {} (*{id})({parameters});", returns.unwrap_or("void")));
        self.definitions.extend(returns.map(|ty| format!("static {ty} {id}_result;")));
        let keep = returns.map(|_| format!("{id}_result = ")).unwrap_or_default();
        self.definitions.push(format!("static void {id}_call(void) {{ {keep}{id}({}); }}", arguments.join(", ")));
        self.steps.push(format!("{id} = symbol({});", c_string(call.export.as_bytes())));
        Ok(())
    }

    /// Reads the files of `call` during the set-up, and makes room for those that keep theirs. Returns the statements
    /// that give a call their bytes, and those that release them.
    fn inputs(&mut self, call: &BoundCall, calls: &BoundCalls) -> Result<(String, String)> {
        let (mut supply, mut release) = (String::new(), String::new());
        for index in call.inputs() {
            let input = &calls.inputs[index];
            self.definitions.push(format!("static struct input input{index} = {{{}, NULL, 0}};", input.file.length));
            self.steps.push(format!("load_input(&input{index});"));
            self.caller(&format!("room{index}"), &input.alloc, Some("void *"))?;
            match &input.copies {
                Copies::One => self.steps.push(format!("room{index}_call();")),
                Copies::FreedByCallee | Copies::FreedBy(_) => supply += &format!("room{index}_call();"),
            }
            supply += &format!("put_input(&input{index}, room{index}_result);");
            if let Copies::FreedBy(free) = &input.copies {
                self.caller(&format!("free{index}"), free, None)?;
                release += &format!("free{index}_call();");
            }
        }
        Ok((supply, release))
    }

    /// Writes the functions of one test, and returns its entry in `tests`.
    fn test(&mut self, id: &str, call: &BoundCall, calls: &BoundCalls) -> Result<String> {
        let (supply, release) = self.inputs(call, calls)?;
        self.caller(id, call, None)?;
        let results = call.signature.results().iter().map(|ty| match ty {
            ValType::F32 | ValType::F64 => format!("show_float({id}_result);"),
            _ => format!("show({id}_result);"),
        });
        let for_each_input = |function: &str, after: &str| -> String {
            calls.outliving(call).map(|index| format!("{function}(&input{index}, room{index}_result){after}")).collect()
        };
        let show = results.collect::<String>() + &for_each_input("show_input_if_changed", ";");
        for (name, body) in [("show", show), ("supply", supply), ("release", release)] {
            self.definitions.push(format!("static void {id}_{name}(void) {{ {body} }}"));
        }
        let has_changed = for_each_input("has_changed", " || ");
        self.definitions.push(format!("static int {id}_has_changed(void) {{ return {has_changed} 0; }}"));
        let stepping = match call.inputs().next().map(|index| &calls.inputs[index].copies) {
            None => "IN_ONE_BATCH",
            Some(Copies::One) => "UNKNOWN",
            Some(_) => "STEPWISE",
        };
        Ok(format!("{{{id}_call, {id}_show, {id}_supply, {id}_release, {id}_has_changed, {stepping}}}"))
    }
}
