//! Puts into words how a program ended, and quotes the end of what it printed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use wasmgauge_harness::words::shortened;

use super::scrub;

/// How much of a program's last output is kept for an error message.
pub const KEPT_BYTES: usize = 4096;

/// The last bytes of a file that a process writes to.
pub fn tail(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; KEPT_BYTES];
    let read = file.metadata().and_then(|it| file.read_at(&mut bytes, it.len().saturating_sub(KEPT_BYTES as u64)));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

/// Says that a process was stopped after `waited`.
pub fn over_the_limit(waited: Duration) -> String {
    format!("was stopped at the time limit, after {} s (see --timeout)", waited.as_secs())
}

/// Says how a process ended.
pub fn ending(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGILL) => {
            format!(
                "ended with {status}, from a trap or an instruction that this CPU lacks (if so, use a build for this CPU)"
            )
        }
        Some(libc::SIGKILL) => {
            format!("ended with {status}, as when the machine runs out of memory (if so, lower --jobs)")
        }
        Some(libc::SIGSEGV) => {
            format!("ended with {status}, as when recursion overflows the stack (if so, pass --stack MIB)")
        }
        _ => format!("ended with {status}"),
    }
}

/// The line in which a JavaScript engine names an exception, as in `TypeError: x is not a function`.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(error: )?(Uncaught (\(in promise\) )?)?\w*Error( \[\w+\])?: ").expect("the pattern is a constant")
});
/// What the loader of macOS says of a library that Homebrew would have installed.
static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Library not loaded: /(?:opt/homebrew|usr/local)/opt/([\w@.+-]+)/").expect("the pattern is a constant")
});

/// The last lines of a program's output as the end of a sentence, with the way out if they show a known cause.
/// An exception comes first, since engines print the line of source before it, and a long stack after it.
pub fn quote(output: &str) -> String {
    let printable = |line: &str| shortened(&line.trim().replace(char::is_control, ""), 240);
    let is_own = |line: &String| !line.is_empty() && !line.starts_with("@wg ");
    let mut lines: Vec<String> = scrub::quoted(output).lines().map(printable).filter(is_own).collect();
    if let Some(exception) = lines.iter().position(|line| EXCEPTION.is_match(line)) {
        lines.rotate_left(exception);
    }
    if lines.len() > 6 {
        lines.splice(3..lines.len() - 3, ["…".to_owned()]);
    }
    let missing_library = ["error while loading shared libraries", "Library not loaded", "version `GLIBC"];
    if let Some(found) = FORMULA.captures(output) {
        lines.insert(0, format!("it needs a library from Homebrew, so run `brew install {}`", &found[1]));
    } else if missing_library.iter().any(|sign| output.contains(sign)) {
        lines.push(
            "install that library, or try `--sources packages`, or pass a build of your own with --runtime NAME=PATH"
                .into(),
        );
    }
    let overflow = ["stack exhausted", "stack overflow", "stackoverflow", "stack size exceeded"];
    if overflow.iter().any(|sign| output.to_lowercase().contains(sign)) {
        lines.push("to give the guest more stack, pass --stack MIB".into());
    }
    if lines.is_empty() { " and printed nothing".into() } else { format!(": {}", lines.join(" / ")) }
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn the_cause_comes_first() {
        let stack = "    at run (file:///glue.mjs:3:9)\n".repeat(8);
        let crash =
            format!("file:///glue.mjs:3\n  exports.run();\n  ^\n\nTypeError: run is no function\n{stack}\nNode.js v26");
        assert!(quote(&crash).starts_with(": TypeError: run is no function / at run"), "{}", quote(&crash));
        let mac = "dyld[63813]: Library not loaded: /opt/homebrew/opt/zstd/lib/libzstd.1.dylib\n  Reason: no such file";
        assert!(quote(mac).starts_with(": it needs a library from Homebrew, so run `brew install zstd` / dyld"));
    }

    #[test]
    fn a_long_line_shows_where_it_is_cut() {
        let imports = (0..100).map(|number| format!("env.f{number}")).collect::<Vec<_>>().join(", ");
        assert!(quote(&imports).contains(" … ") && quote(&imports).ends_with("env.f99"));
    }
}
