//! Compares a test's output with the right one.

use anyhow::{Result, bail};
use wasmgauge_harness::run::FailureKind;

use crate::support::fault::Fault;
use crate::support::{digest, scrub};

/// The first line in which two outputs differ.
pub struct Difference {
    pub line: usize,
    /// That line of each, ready for a message.
    pub got: String,
    pub wanted: String,
}

/// Fails if `output` differs from `expected`, and names the first such line.
pub fn verify(stream: &str, output: &[u8], expected: &[u8]) -> Result<()> {
    let Some(Difference { line, got, wanted }) = difference(output, expected) else { return Ok(()) };
    bail!(Fault::new(FailureKind::Output, format!("wrong {stream}: line {line} is {got}, not {wanted}")))
}

/// The lines of an output, without what editors change in a saved file: a byte order mark, the kind of line break, and
/// blank space at the end.
fn plain_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_end();
    bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// A digest that two outputs share if they have no [`difference`].
pub fn digest_of(output: &[u8]) -> String {
    digest::of_parts(plain_lines(output))
}

pub fn difference(output: &[u8], expected: &[u8]) -> Option<Difference> {
    // The lines end with a `None`, so that an output which is cut short differs at its end.
    let lines = |bytes| plain_lines(bytes).map(Some).chain([None]);
    let quoted = |line: &[u8]| format!("`{:.80}`", scrub::quoted(&format!("{:.400}", String::from_utf8_lossy(line))));
    let ((got, wanted), line) = lines(output).zip(lines(expected)).zip(1..).find(|((got, wanted), _)| got != wanted)?;
    let [got, wanted] = [got, wanted].map(|line| line.map_or("nothing".to_owned(), quoted));
    Some(Difference { line, got, wanted })
}

#[cfg(test)]
mod tests {
    use super::verify;

    #[test]
    fn only_what_an_editor_changes_is_forgiven() {
        assert!(verify("output", b"a\nb\n", "\u{feff}a\r\nb\r\n\r\n".as_bytes()).is_ok());
        assert_eq!(
            verify("output", b"a\nc\n", b"a\nb\n").unwrap_err().to_string(),
            "wrong output: line 2 is `c`, not `b`"
        );
        assert_eq!(
            verify("output", b"a\n", b"a\nb\n").unwrap_err().to_string(),
            "wrong output: line 2 is nothing, not `b`"
        );
        assert!(verify("output", b"a\nb\n", b"a\n").is_err());
    }
}
