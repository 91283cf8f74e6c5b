//! Runs the commands with which a suite's variant changes its linked module, such as `wasm-opt`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Build, reuse};
use crate::module;
use crate::support::template::Values;
use crate::support::{client, digest, progress};

const FILE: &str = "module.wasm";

/// The path of the changed module, which is `linked` itself if there is no command.
pub(super) fn apply(build: Build, linked: &Path) -> Result<PathBuf> {
    let (commands, root, cache) = (&build.changes.after, &build.sources.root, build.builder.cache);
    if commands.is_empty() {
        return Ok(linked.to_owned());
    }
    let failed = || format!("cannot make the variant {}", build.changes.name);
    let find = |name: &String| {
        which::which_in(name, std::env::var_os("PATH"), root)
            .with_context(|| format!("cannot start `{name}`; install it and put it on the PATH"))
    };
    let programs: Vec<PathBuf> =
        commands.iter().map(|words| find(&words[0])).collect::<Result<_>>().with_context(failed)?;
    // A script, or a file of options, can lead to anything else.
    let is_script = |program: &PathBuf| std::fs::read(program).is_ok_and(|bytes| bytes.starts_with(b"#!"));
    let is_plain = |word: &String| !word.contains(' ') && reuse::named_by([word], root).is_empty();
    let key_is_complete =
        !programs.iter().any(is_script) && commands.iter().flat_map(|words| &words[1..]).all(is_plain);
    // Only that copy has the functions' names, and the list of features, which tools such as `wasm-opt` read.
    let input = keeping(&module::named_copy(linked), &["target_features", "name"])?;
    let key = [&digest::of_reader(&input[..])?, &format!("{commands:?}"), &reuse::digest_of_files(&programs)];
    let entry =
        cache.slot_if(key_is_complete, "builds", &build.label(), &key.map(String::as_str))?.get_or_fill(|dir| {
            let _step = progress::step(&format!("running the commands of {}", build.changes.name));
            std::fs::write(dir.join(FILE), &input)?;
            let values = Values::default().path("module", &dir.join(FILE));
            for (words, program) in commands.iter().zip(&programs) {
                let words = [vec![program.to_string_lossy().into_owned()], values.fill_words(&words[1..])].concat();
                client::build_step(&words, root, std::env::vars_os(), cache)?;
            }
            std::fs::rename(dir.join(FILE), module::named_copy(&dir.join(FILE)))
                .context("its commands left no module")?;
            let stripped = keeping(&module::named_copy(&dir.join(FILE)), &[]).context("its commands left no module")?;
            Ok(std::fs::write(dir.join(FILE), stripped)?)
        });
    Ok(entry.with_context(failed)?.dir.join(FILE))
}

/// Leaves out each custom section but `kept`. Other variants have none, and sizes are to compare.
fn keeping(module: &Path, kept: &[&str]) -> Result<Vec<u8>> {
    Ok(module::without_custom_sections(&std::fs::read(module)?, kept)?.finish())
}
