//! Takes this machine's paths, and the user's secrets, out of text that goes into a run folder or a message.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard};

use regex::Regex;

use super::digest;

/// What stands for the folders of a path that was taken out.
const HIDDEN: &str = "<path>";
/// What stands for a secret, before the start of its digest, which lets a resumed run notice another value.
const SECRET: &str = "<secret ";
/// What stands for a part of one.
const PART_OF_SECRET: &str = "<secret part>";
/// A value of fewer characters, such as `1` or `false`, is a switch.
const SHORTEST_SECRET: usize = 6;

/// The longest first, since one may be the start of another.
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// An absolute or upward path at the start of a word, as far as its form shows.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s"'`=(\[,@]|file://|[^/\s]:|-[A-Z])(?<path>(?:\.\.|~)?/[^\s/"'`:][^\s"'`:]*)"#)
        .expect("the pattern is a constant")
});

/// The start of an address, where a package client's message can name a private mirror and its password.
static SERVER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?<scheme>https?://)[^\s"'`]*"#).expect("the pattern is a constant"));

/// The name and the password in an address of any other kind.
static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s:@]*:[^/\s]+@").expect("the pattern is a constant"));

fn secrets() -> MutexGuard<'static, Vec<String>> {
    SECRETS.lock().expect("nothing panics under this lock")
}

/// Takes `value` out of all text from now on, unless it is too short to be a secret.
pub fn hide(value: &str) {
    let mut secrets = secrets();
    if value.chars().count() >= SHORTEST_SECRET && !secrets.iter().any(|known| known == value) {
        secrets.push(value.to_owned());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

/// Whether something was taken out of `text`.
pub fn has_gap(text: &str) -> bool {
    text.contains(HIDDEN) || text.contains(SECRET)
}

/// `text` with a mark in the place of each whole secret.
pub fn without_secrets(text: &str) -> String {
    replace_whole(text, &secrets())
}

fn replace_whole(text: &str, secrets: &[String]) -> String {
    let Some((secret, shorter)) = secrets.split_first() else { return text.to_owned() };
    // The marks are put in last, so that no shorter secret is looked for in them.
    let between: Vec<String> = text.split(secret.as_str()).map(|part| replace_whole(part, shorter)).collect();
    between.join(&format!("{SECRET}{:.4}>", digest::of_parts([secret])))
}

/// What a program printed, without any stretch of [`SHORTEST_SECRET`] characters that a secret has too. A secret may be
/// there in part only: cut off, escaped, or spread over lines.
pub fn quoted(output: &str) -> String {
    let secrets: Vec<Vec<char>> = secrets().iter().map(|secret| secret.chars().collect()).collect();
    let stretches: HashSet<&[char]> = secrets.iter().flat_map(|secret| secret.windows(SHORTEST_SECRET)).collect();
    let letters: Vec<char> = output.chars().collect();
    let (mut kept, mut end_of_secret) = (String::new(), None);
    for (at, &letter) in letters.iter().enumerate() {
        if letters.get(at..at + SHORTEST_SECRET).is_some_and(|stretch| stretches.contains(stretch)) {
            kept += if end_of_secret >= Some(at) { "" } else { PART_OF_SECRET };
            end_of_secret = Some(at + SHORTEST_SECRET);
        } else if end_of_secret <= Some(at) {
            kept.push(letter);
        }
    }
    kept
}

/// Cuts each path in `text` down to its last component, and takes out addresses and secrets.
pub fn for_run(text: &str) -> String {
    let text = without_secrets(text);
    let text = SERVER.replace_all(&text, format!("${{scheme}}{HIDDEN}"));
    let text = LOGIN.replace_all(&text, format!("://{PART_OF_SECRET}@"));
    let (mut kept, mut done) = (String::new(), 0);
    while let Some(path) = PATH.captures_at(&text, done).and_then(|found| found.name("path")) {
        kept += &text[done..path.start()];
        let (folders, stand_in) = folders_at_start(&text[path.start()..], path.len());
        kept += &stand_in;
        done = path.start() + folders;
    }
    kept + &text[done..]
}

/// The length of the folders that `text` starts with, and what stands for them. Its first `by_form` bytes are a path.
///
/// The form of a path ends at a space, but a folder's name may not. So the folders go on for as long as they exist here.
fn folders_at_start(text: &str, by_form: usize) -> (usize, String) {
    let line = text.lines().next().unwrap_or_default();
    let later_slashes = line.match_indices('/').map(|(at, _)| at).filter(|&at| at >= by_form);
    let existing = later_slashes.take_while(|&at| Path::new(&line[..at]).is_dir()).last();
    let last_slash = existing.or_else(|| text[..by_form].rfind('/')).unwrap_or_default();
    // The name of the home folder is the user's, so it goes even as a last component.
    let home = dirs::home_dir().map(|home| home.display().to_string());
    let goes_on = |rest: &str| rest.starts_with(|next: char| next.is_alphanumeric() || "/-_".contains(next));
    match home.filter(|home| home.len() > last_slash + 1 && text.strip_prefix(home).is_some_and(|rest| !goes_on(rest)))
    {
        Some(home) => (home.len(), format!("{HIDDEN}/~")),
        // A name right under the root, such as a guest's `/data`, has no folders.
        None if !text[..last_slash].contains('/') => (last_slash + 1, text[..=last_slash].to_owned()),
        None => (last_slash + 1, format!("{HIDDEN}/")),
    }
}

#[cfg(test)]
mod tests {
    use super::{for_run, hide, quoted};

    #[test]
    fn folders_go_and_everything_else_stays() {
        for (text, expected) in [
            ("cannot open '/srv/someone/x.wasm': gone", "cannot open '<path>/x.wasm': gone"),
            ("--runtime=wamr@a=/opt/someone/wamr", "--runtime=wamr@a=<path>/wamr"),
            ("at file:///srv/someone/host.mjs:3", "at file://<path>/host.mjs:3"),
            ("-I/srv/someone/include ../someone/x", "-I<path>/include <path>/x"),
            ("from https://me:secret@example.org/a/b now", "from https://<path> now"),
            ("redis://me:pw@example.org", "redis://<secret part>@example.org"),
            ("parse(@/srv/someone/in.json, 1)", "parse(@<path>/in.json, 1)"),
            ("nightly/2026-04-05 {out}/a/b in::/data ../x", "nightly/2026-04-05 {out}/a/b in::/data ../x"),
        ] {
            assert_eq!(for_run(text), expected);
        }
    }

    #[test]
    fn a_path_is_scrubbed_as_a_path_and_not_as_text() {
        let (home, folder) = (dirs::home_dir().unwrap().display().to_string(), tempfile::tempdir().unwrap());
        assert_eq!(for_run(&format!("suites{home}-finding")), format!("suites{home}-finding"));
        assert_eq!(for_run(&format!("in {home} and {home}/a/b")), "in <path>/~ and <path>/b");
        let spaced = folder.path().join("our clients/big bank");
        std::fs::create_dir_all(&spaced).unwrap();
        assert_eq!(for_run(&format!("old={}/m.wasm and/or more", spaced.display())), "old=<path>/m.wasm and/or more");
    }

    #[test]
    fn no_part_of_a_secret_is_left() {
        ["zq1zq2zq3", "zq1zq2zq3-longer", "line-zq4\nline-zq5", "zq6"].into_iter().for_each(hide);
        let stored = for_run("A=zq1zq2zq3-longer B=zq1zq2zq3 C=zq6");
        assert!(!stored.contains("zq1") && !stored.contains("longer") && stored.ends_with("> C=zq6"), "{stored}");
        assert_eq!(quoted("got q2zq3-lon, and\r\nline-zq5!"), "got <secret part>, and\r<secret part>!");
    }
}
