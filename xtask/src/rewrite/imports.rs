//! Decides which of a module's imports get a stub, and refuses those whose stub would skip the work.

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::words::list_up_to;
use wasmparser::{Import, TypeRef};

use super::outline::{self, Outline, WASI, full_name};
use super::{Entry, MARKERS};

/// The user must see the imports to judge whether they may do nothing. An error counts those beyond this many.
const MOST_NAMED: usize = 200;
/// What WASI was called before its first snapshot.
const OLD_WASI: &str = "wasi_unstable";
/// The imports by which wasi-threads, WASIX and Emscripten start a thread.
const THREAD_STARTERS: [&str; 5] =
    ["thread-spawn", "thread_spawn", "thread_spawn_v2", "__pthread_create_js", "pthread_create"];

/// The imported functions that no host has.
pub(super) fn foreign_functions<'m, 'a>(user: &'m Outline<'a>, entry: Entry) -> impl Iterator<Item = &'m Import<'a>> {
    let has_markers = matches!(entry, Entry::Timed);
    let is_marker = move |import: &Import| has_markers && MARKERS.contains(&full_name(import).as_str());
    user.imports.iter().filter(move |it| it.module != WASI && outline::function_type(it).is_some() && !is_marker(it))
}

/// The names of the imported functions that will do nothing, and then of the globals that will be zero.
/// Such a function is an error unless it is `allowed`.
pub fn stubs(user: &Outline, entry: Entry, allowed: bool) -> Result<Vec<String>> {
    foreign_functions(user, entry).try_for_each(check_can_be_stubbed)?;
    let functions: Vec<String> = foreign_functions(user, entry).map(full_name).collect();
    ensure!(
        allowed || functions.is_empty(),
        "it imports {}, and the hosts provide only {WASI}. If such functions may do nothing and return zeros, pass \
         --stub-imports",
        list_up_to(MOST_NAMED, &functions)
    );
    let globals = user.imports.iter().filter(|import| matches!(import.ty, TypeRef::Global(_)));
    Ok(functions.into_iter().chain(globals.map(full_name)).collect())
}

fn check_can_be_stubbed(import: &Import) -> Result<()> {
    let name = full_name(import);
    if THREAD_STARTERS.contains(&import.name) {
        bail!("it imports {name} to start threads, and only one thread is measured: build it without threads");
    } else if import.module == OLD_WASI {
        bail!("it imports {name}, which is the old WASI of 2019: build it with a newer toolchain, for {WASI}");
    } else if ["wasi_", "wasi:", "wasix_"].iter().any(|start| import.module.starts_with(start)) {
        bail!("it imports {name}, and of WASI the hosts provide only {WASI}: build it for wasm32-wasip1");
    }
    Ok(())
}
