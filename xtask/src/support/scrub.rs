//! Takes this machine's paths out of text that goes into a run folder, so that the folder is safe to publish.

use std::sync::LazyLock;

use regex::Regex;

/// What stands for the folders of a path that was taken out.
pub const HIDDEN: &str = "<path>";

/// An absolute or upward path at the start of a word, up to its last component.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<before>^|[\s"'`=(\[,]|file://|[^/\s]:|-[A-Z])(?:\.\.|~)?(?:/[^\s/"'`:]+)+/(?<name>[^\s/"'`:]*)"#)
        .expect("the pattern is a constant")
});

/// The start of an address, where a package client's message can name a private mirror and its password.
static SERVER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?<scheme>https?://)[^\s"'`]*"#).expect("the pattern is a constant"));

/// Cuts each path in `text` down to its last component, and takes out addresses.
pub fn paths(text: &str) -> String {
    // The home folder first: as a last component, or with a space in it, it would survive the pattern.
    let home = dirs::home_dir().map(|home| home.display().to_string()).filter(|home| home.len() > 1);
    let text = home.map_or_else(|| text.to_owned(), |home| text.replace(&home, "/home/~"));
    let text = SERVER.replace_all(&text, format!("${{scheme}}{HIDDEN}"));
    PATH.replace_all(&text, format!("${{before}}{HIDDEN}/${{name}}")).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn folders_go_and_everything_else_stays() {
        for (text, expected) in [
            ("cannot open '/srv/someone/x.wasm': gone", "cannot open '<path>/x.wasm': gone"),
            ("--runtime=wamr@a=/opt/someone/wamr", "--runtime=wamr@a=<path>/wamr"),
            ("at file:///srv/someone/host.mjs:3", "at file://<path>/host.mjs:3"),
            ("-I/srv/someone/include ../someone/x", "-I<path>/include <path>/x"),
            ("from https://me:secret@example.org/a/b now", "from https://<path> now"),
            ("nightly/2026-04-05 {out}/a/b", "nightly/2026-04-05 {out}/a/b"),
        ] {
            assert_eq!(super::paths(text), expected);
        }
    }
}
