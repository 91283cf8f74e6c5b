//! Generated modules stay valid when they are rewritten and padded, and give the same results. An interpreter runs both forms.

use std::collections::{BTreeMap, VecDeque};

use wasmi::{Caller, Engine, Extern, ExternType, Func, Global, Instance, Memory, Store, Table, Val};
use wasmparser::{KnownCustom, Name, ValType};

use super::calls::BoundCalls;
use super::outline::{Outline, WASI};
use super::padding::pad;
use super::{Addition, Entry, Purpose};
use crate::module::ValidModule;
use crate::plan::calls::{Argument, Call, Calls};

/// The commands that are left to read, and the replies so far.
type Streams = (VecDeque<u8>, Vec<u8>);

fn generate(seed: u64, for_interpreter: bool) -> Option<ValidModule> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let entropy: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(20_000).collect();
    let config = wasm_smith::Config {
        min_funcs: 3,
        min_types: 3,
        max_imports: 6,
        export_everything: true,
        max_memories: 2,
        max_tables: 2,
        max_memory32_bytes: 1 << 20,
        max_memory64_bytes: 1 << 20,
        max_table_elements: 100,
        memory_max_size_required: true,
        table_max_size_required: true,
        canonicalize_nans: true,
        disallow_traps: for_interpreter,
        gc_enabled: !for_interpreter,
        exceptions_enabled: !for_interpreter,
        threads_enabled: !for_interpreter,
        simd_enabled: !for_interpreter,
        relaxed_simd_enabled: !for_interpreter,
        compact_imports_enabled: !for_interpreter,
        wide_arithmetic_enabled: !for_interpreter,
        ..wasm_smith::Config::default()
    };
    let mut module = wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&entropy)).ok()?;
    module.ensure_termination(2000).ok()?;
    Some(ValidModule::new(module.to_bytes()).unwrap())
}

/// A call of each export that takes and returns numbers, with 7 for every argument.
fn calls_of(module: &Outline) -> Calls {
    let is_number = |ty: &ValType| !matches!(ty, ValType::V128 | ValType::Ref(_));
    let call = |(name, _): (&str, u32)| {
        let signature = module.export(name).filter(|it| it.params().iter().chain(it.results()).all(is_number))?;
        let arguments = vec![Argument::Word("7".into()); signature.params().len()];
        Some(Call { text: name.into(), export: name.into(), arguments })
    };
    Calls { tests: module.exported_functions().filter_map(call).collect(), ..Calls::default() }
}

fn with_driver(module: &Outline, calls: &Calls, purpose: Purpose) -> anyhow::Result<Vec<u8>> {
    let environment = BTreeMap::from([("A".to_owned(), "\") (unreachable".to_owned())]);
    let entry = Entry::Driver { calls: &BoundCalls::new(module, calls, &BTreeMap::new())?, puts_back: false };
    Addition::new(module, entry, &environment, purpose)?.link_into(module)
}

fn memory_of(caller: &Caller<Streams>) -> Memory {
    caller.get_export("memory").unwrap().into_memory().unwrap()
}

fn transfer(mut caller: Caller<Streams>, is_read: bool, iovec: usize, count_at: usize) -> i32 {
    let (memory, (commands, replies)) = memory_of(&caller).data_and_store_mut(&mut caller);
    let word = |at: usize| u32::from_le_bytes(memory[at..at + 4].try_into().unwrap()) as usize;
    // Pipes may carry fewer bytes than were asked for.
    let (at, most) = (word(iovec), word(iovec + 4).min(5));
    let mut count = most;
    if is_read {
        count =
            commands.iter().take(most).position(|&byte| byte == b'\n').map_or(most.min(commands.len()), |end| end + 1);
        memory[at..at + count].iter_mut().for_each(|byte| *byte = commands.pop_front().unwrap());
    } else {
        replies.extend(&memory[at..at + count]);
    }
    memory[count_at..count_at + 4].copy_from_slice(&(count as u32).to_le_bytes());
    0
}

/// With just enough of WASI for the driver, and zeros for all else.
fn instantiate(bytes: &[u8], commands: &str) -> Option<(Store<Streams>, Instance)> {
    let engine = Engine::default();
    let module = wasmi::Module::new(&engine, bytes).unwrap();
    let mut store = Store::new(&engine, (commands.bytes().collect(), Vec::new()));
    let mut provide = |import: wasmi::ImportType| -> Extern {
        match (import.module() == WASI, import.name(), import.ty().clone()) {
            (true, name @ ("fd_read" | "fd_write"), _) => {
                let is_read = name == "fd_read";
                let call = move |caller: Caller<Streams>, _: u32, iovec: u32, _: u32, count_at: u32| {
                    transfer(caller, is_read, iovec as usize, count_at as usize)
                };
                Func::wrap(&mut store, call).into()
            }
            (.., ExternType::Func(ty)) => Func::new(&mut store, ty, |_, _, _| Ok(())).into(),
            (.., ExternType::Memory(ty)) => Memory::new(&mut store, ty).unwrap().into(),
            (.., ExternType::Table(ty)) => Table::new(&mut store, ty, wasmi::Ref::null(ty.element())).unwrap().into(),
            (.., ExternType::Global(ty)) => {
                Global::new(&mut store, Val::default_for_ty(ty.content()), ty.mutability()).into()
            }
        }
    };
    let imports: Vec<Extern> = module.imports().map(&mut provide).collect();
    let instance = Instance::new(&mut store, &module, &imports).ok()?;
    Some((store, instance))
}

/// What the driver should print for a call, unless that traps.
fn call_directly(store: &mut Store<Streams>, instance: Instance, export: &str) -> Option<String> {
    let function = instance.get_func(&*store, export).unwrap();
    let ty = function.ty(&*store);
    let seven = |ty: &wasmi::ValType| match ty {
        wasmi::ValType::I32 => Val::I32(7),
        wasmi::ValType::I64 => Val::I64(7),
        wasmi::ValType::F32 => Val::F32(7.0.into()),
        _ => Val::F64(7.0.into()),
    };
    let mut results: Vec<Val> = ty.results().iter().map(seven).collect();
    function.call(store, &ty.params().iter().map(seven).collect::<Vec<_>>(), &mut results).ok()?;
    let bits = |number: f64| if number.is_nan() { -1 } else { number.to_bits() as i64 };
    let line = |result: &Val| match result {
        Val::I32(number) => format!("{number}\n"),
        Val::I64(number) => format!("{number}\n"),
        Val::F32(number) => format!("{}\n", bits(number.to_float().into())),
        other => format!("{}\n", bits(other.f64().unwrap().to_float())),
    };
    Some(results.iter().map(line).collect())
}

/// The module as a later round runs it, unless it is one that counts.
fn in_a_layout(bytes: Vec<u8>, purpose: Purpose) -> Vec<u8> {
    if purpose == Purpose::Timing { pad(&bytes, bytes.len() as u64).unwrap() } else { bytes }
}

#[test]
fn a_rewritten_module_is_valid_and_needs_no_other_feature() {
    stay_valid(Purpose::Timing);
}

#[test]
fn a_counting_copy_is_valid_and_needs_no_other_feature() {
    stay_valid(Purpose::Counting);
}

fn stay_valid(purpose: Purpose) {
    let mut rewritten = 0;
    for valid in (0..120).filter_map(|seed| generate(seed, false)) {
        let module = Outline::read(&valid.bytes).unwrap();
        match with_driver(&module, &calls_of(&module), purpose) {
            Ok(bytes) => {
                let after = ValidModule::new(in_a_layout(bytes, purpose)).unwrap();
                // The driver's table may be a second one.
                let is_new = |feature: &&String| !valid.features.contains(feature) && *feature != "reference_types";
                assert_eq!(after.features.iter().find(is_new), None);
                assert!(Outline::read(&after.bytes).unwrap().imports.iter().all(|import| import.module == WASI));
                rewritten += 1;
            }
            Err(error) => assert!(error.to_string().starts_with("the imported "), "{error:#}"),
        }
    }
    assert!(rewritten >= 80, "{rewritten}");
}

#[test]
fn the_driver_gives_the_results_of_direct_calls_and_leaves_memory_as_they_do() {
    keep_their_results(Purpose::Timing);
}

#[test]
fn a_counting_copy_gives_the_results_of_direct_calls_and_leaves_memory_as_they_do() {
    keep_their_results(Purpose::Counting);
}

fn keep_their_results(purpose: Purpose) {
    let mut results = 0;
    for valid in (0..300).filter_map(|seed| generate(seed, true)) {
        let module = Outline::read(&valid.bytes).unwrap();
        let calls = calls_of(&module);
        // An empty memory is given a page, which the module can tell.
        let has_room = module.all_memories().first().is_none_or(|memory| memory.initial > 0);
        let Some((mut direct, original)) = instantiate(&valid.bytes, "").filter(|_| has_room) else { continue };
        let called = calls.tests.iter().map_while(|call| call_directly(&mut direct, original, &call.export));
        let expected: Vec<String> = called.collect();

        let commands: String = (1..=calls.tests.len()).map(|test| format!("check {test} 1\n")).collect();
        let (mut driven, instance) =
            instantiate(&in_a_layout(with_driver(&module, &calls, purpose).unwrap(), purpose), &commands).unwrap();
        let ending = instance.get_typed_func::<(), ()>(&driven, "_start").unwrap().call(&mut driven, ());
        assert_eq!(ending.is_ok(), expected.len() == calls.tests.len());
        let replies = String::from_utf8(driven.data().1.clone()).unwrap();
        let printed = replies.lines().filter_map(|line| line.strip_prefix("@wg out "));
        let printed = hex::decode(printed.collect::<String>()).unwrap();
        assert_eq!(String::from_utf8(printed).unwrap(), expected.concat());
        for export in original.exports(&direct) {
            let name = export.name();
            if let Some(memory) = export.into_memory() {
                assert!(memory.data(&direct) == instance.get_memory(&driven, name).unwrap().data(&driven));
            }
        }
        results += expected.concat().lines().count();
    }
    assert!(results >= 100, "{results}");
}

#[test]
fn names_stay_with_their_functions() {
    let text = r#"(module (import "env" "log" (func $log (param $what i32)))
        (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
        (func $work (export "work") (result i64) (i64.const 1)))"#;
    let valid = ValidModule::new(text.into()).unwrap();
    let module = Outline::read(&valid.bytes).unwrap();
    let bytes = pad(&with_driver(&module, &calls_of(&module), Purpose::Timing).unwrap(), 1).unwrap();
    let after = Outline::read(&bytes).unwrap();
    let KnownCustom::Name(mut section) = after.custom[0].as_known() else { panic!("no names") };
    let Some(Ok(Name::Function(names))) = section.next() else { panic!("no names of functions") };
    let typed = |it: wasmparser::Naming| {
        format!("{}{}", it.name, super::outline::in_words(after.signature_of_function(it.index)))
    };
    assert_eq!(names.map(|it| typed(it.unwrap())).collect::<Vec<_>>(), ["yield() -> i32", "log(i32)", "work() -> i64"]);
}

#[test]
fn a_branch_hint_stays_with_its_branch_though_the_indices_before_it_grow() {
    // The driver's imports push the index of `$last` over 127, where it takes a second byte.
    let text = format!(
        r#"(module {} (func $last) (func (export "run") (param i32)
            (call $last) (call $last) (local.get 0) (@metadata.code.branch_hint "\00") (if (then (call $last)))))"#,
        "(func)".repeat(127)
    );
    let valid = ValidModule::new(text.into()).unwrap();
    let module = Outline::read(&valid.bytes).unwrap();
    let bytes = pad(&with_driver(&module, &calls_of(&module), Purpose::Timing).unwrap(), 1).unwrap();
    let after = Outline::read(&bytes).unwrap();
    let KnownCustom::BranchHints(section) = after.custom[0].as_known() else { panic!("no hints") };
    let function = section.into_iter().next().unwrap().unwrap();
    let offset = function.hints.into_iter().next().unwrap().unwrap().func_offset as usize;
    let body = &after.bodies[function.func as usize - after.imported_functions.len()];
    const IF: u8 = 0x04;
    assert_eq!((Some(function.func), offset, body.as_bytes()[offset]), (after.exported_function("run"), 9, IF));
    assert!(after.custom[0].range().end < after.bodies[0].range().start, "hints must come before the code");
}
