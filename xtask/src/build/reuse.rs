//! Keeps the build of a user's suite for as long as every file that went into it stays the same.
//!
//! Its sources can include any file, so only a build can tell which those are. Their list is kept under the build's
//! key, and the build itself under that key and their contents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use regex::Regex;

use super::Build;
use crate::support::cache::STAMP;
use crate::support::digest;

/// A file's name in a rule for Make, where a backslash keeps a space in it.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\\[^\r\n]|[^\s\\])+").expect("the pattern is a constant"));

/// The files that a compiler's rule for one object depends on.
pub(super) fn prerequisites(rule: &str) -> impl Iterator<Item = String> {
    let after_target = rule.split_once(": ").map_or("", |(_, rest)| rest);
    NAME.find_iter(after_target).map(|name| name.as_str().replace("\\ ", " ").replace("\\#", "#").replace("$$", "$"))
}

/// The files from `root` that any of `words` names, alone or after `@`, `=` or `,`.
pub(super) fn named_by<'a>(words: impl IntoIterator<Item = &'a String>, root: &Path) -> Vec<PathBuf> {
    let parts = words.into_iter().flat_map(|word| word.split(['@', '=', ',']).chain([word.as_str()]));
    parts.map(|part| root.join(part)).filter(|path| path.is_file()).collect()
}

/// One that is gone counts as changed.
pub(super) fn digest_of_files(files: &[PathBuf]) -> String {
    digest::of_parts(files.iter().map(|file| digest::of_file(file).unwrap_or_default()))
}

/// The folder with the files that `make` writes. That returns what it read.
pub(super) fn get_or_make(
    build: Build,
    key: &str,
    make: impl FnOnce(&Path) -> Result<Vec<PathBuf>>,
) -> Result<PathBuf> {
    let (cache, root, keys) = (build.builder.cache, &build.sources.root, &build.sources.suite.keys);
    let key = digest::of_parts([key, &root.to_string_lossy()]);
    let lasting = |files: &[PathBuf]| cache.slot("builds", &build.label(), &[&key, &digest_of_files(files)]);
    let list = cache.client_dir("includes")?.join(&key);
    let listed = std::fs::read(&list).ok().and_then(|text| serde_json::from_slice::<Vec<PathBuf>>(&text).ok());
    if let Some(entry) = listed.and_then(|files| lasting(&files).get::<()>()) {
        return Ok(entry.dir);
    }

    let passing = cache.slot_if(false, "builds", &build.label(), &[&key])?;
    let made = passing.get_or_fill(|dir| Ok((SystemTime::now(), make(dir)?)))?;
    let (started, read) = made.facts;
    let flags = [&keys.flags, &keys.c_flags, &keys.cxx_flags, &keys.link_flags, &build.changes.flags];
    // What lies in the cache is covered by the key.
    let inputs = build.sources.inputs.iter().map(|input| root.join(input));
    let read = read.into_iter().chain(inputs).chain(named_by(flags.into_iter().flatten(), root));
    let files = Vec::from_iter(read.filter(|file| !file.starts_with(cache.root())).collect::<BTreeSet<_>>());
    let slot = lasting(&files);
    let is_older = |file: &PathBuf| file.metadata().and_then(|it| it.modified()).is_ok_and(|time| time < started);
    // A file that was saved meanwhile may not be the one that was compiled, and the linker may find files that are not listed.
    if !files.iter().all(is_older) || keys.link_flags.iter().any(|flag| flag.contains("-L") || flag.contains('@')) {
        return Ok(made.dir);
    }
    std::fs::write(&list, serde_json::to_vec(&files)?)?;
    let keep = |dir: &Path| {
        for file in std::fs::read_dir(&made.dir)? {
            let name = file?.file_name();
            if name != STAMP {
                std::fs::copy(made.dir.join(&name), dir.join(name))?;
            }
        }
        Ok(())
    };
    Ok(slot.get_or_fill(keep)?.dir)
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_in_a_rule_keep_their_spaces_and_signs() {
        let rule = "/my\\ cache/1.o: ./it's\\ mine.c \\\n  ../a\\#b/$$c.h\n";
        assert_eq!(super::prerequisites(rule).collect::<Vec<_>>(), ["./it's mine.c", "../a#b/$c.h"]);
    }
}
