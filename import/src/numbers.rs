//! Reads numbers in any locale's notation, and refuses to guess between `1,234` and `1.234`.

use anyhow::{Context, Result, bail, ensure};

const MARKS: [char; 2] = ['.', ','];
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What some numbers reveal of how they are written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Notation {
    /// The decimal mark, if a number shows which it is and none disagrees.
    decimal: Option<char>,
    contradictory: bool,
    /// Whether every number has a dot, as no sheet with dots between thousands would have for long.
    all_dotted: bool,
}

pub(crate) fn looks_numeric(text: &str) -> bool {
    let plain: String = text.chars().filter(|letter| !MARKS.contains(letter) && !SPACES.contains(letter)).collect();
    plain.starts_with(|first: char| first.is_ascii_digit()) && plain.parse::<f64>().is_ok()
}

/// Whether this is what a spreadsheet makes of a number too wide for its column, such as `1.75E+07`.
pub(crate) fn is_rounded(text: &str) -> bool {
    text.split_once("E+").is_some_and(|(digits, _)| digits.len() < 7)
}

fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// The decimal mark that this number alone proves.
fn revealed(text: &str) -> Option<char> {
    let place = text.rfind(MARKS)?;
    let (whole, mark, rest) = (&text[..place], char::from(text.as_bytes()[place]), &text[place + 1..]);
    let could_group = rest.len() == 3
        && rest.bytes().all(|it| it.is_ascii_digit())
        && (1..=3).contains(&whole.len())
        && !whole.starts_with('0');
    if whole.contains(mark) { Some(other(mark)) } else { (!could_group).then_some(mark) }
}

impl Notation {
    pub fn of<'a>(numbers: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut proofs = numbers.clone().filter_map(revealed);
        let first = proofs.next();
        let contradictory = proofs.any(|mark| Some(mark) != first);
        Self {
            decimal: first.filter(|_| !contradictory),
            contradictory,
            all_dotted: numbers.into_iter().all(|it| it.contains('.')),
        }
    }

    /// A file that shows nothing itself takes a hint from the folder, but only if all its files are written alike.
    pub fn or(self, folder: Self) -> Self {
        let hint = (folder.all_dotted && !folder.contradictory).then(|| folder.decimal.unwrap_or('.'));
        Self { decimal: self.decimal.or(hint), ..self }
    }

    pub fn read(self, text: &str) -> Result<f64> {
        ensure!(!self.contradictory, "the file has both dots and commas as decimal marks");
        let Some(decimal) = self.decimal.or((!text.contains(MARKS)).then_some('.')) else {
            bail!(
                "the mark in `{text}` could separate thousands or decimals; save the numbers without thousands separators"
            );
        };
        let whole = text.split(decimal).next().unwrap_or_default();
        let grouped = whole
            .split(|letter| letter == other(decimal) || SPACES.contains(&letter))
            .skip(1)
            .all(|group| group.len() == 3);
        let plain = text.replace(other(decimal), "").replace(SPACES, "").replace(decimal, ".");
        let time =
            plain.parse::<f64>().ok().filter(|_| grouped).with_context(|| format!("`{text}` is not a number"))?;
        ensure!(time == 0.0 || (1e-12..1e18).contains(&time), "`{text}` is outside the limits of 1e-12 to 1e18");
        Ok(time)
    }
}
