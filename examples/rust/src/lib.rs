//! Statistics of a text: a Rust library, and the same functions as exports of a module.

use std::collections::BTreeMap;

/// How often the most common word of a text occurs.
pub fn count_of_top_word(text: &[u8]) -> u32 {
    let mut counts: BTreeMap<&[u8], u32> = BTreeMap::new();
    for word in text.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
        *counts.entry(word).or_default() += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

/// How many bytes must be added, dropped or replaced to make one text of the other.
pub fn edit_distance(first: &[u8], second: &[u8]) -> u32 {
    let mut row: Vec<u32> = (0..=second.len() as u32).collect();
    for (above, done) in first.iter().zip(1..) {
        let mut diagonal = std::mem::replace(&mut row[0], done);
        for (place, beside) in second.iter().enumerate() {
            let best = (diagonal + u32::from(above != beside)).min(row[place] + 1).min(row[place + 1] + 1);
            diagonal = std::mem::replace(&mut row[place + 1], best);
        }
    }
    row[second.len()]
}

/// Room for `length` bytes, which is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn make_room(length: usize) -> *mut u8 {
    vec![0; length].leak().as_mut_ptr()
}

/// [`count_of_top_word`] as an export.
///
/// # Safety
/// `text` must point to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn top_count(text: *const u8, length: usize) -> u32 {
    // SAFETY: the caller promises it.
    count_of_top_word(unsafe { std::slice::from_raw_parts(text, length) })
}

/// The [`edit_distance`] between the first `span` bytes of a text and the last.
///
/// # Safety
/// `text` must point to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn distance(text: *const u8, length: usize, span: usize) -> u32 {
    // SAFETY: the caller promises it.
    let text = unsafe { std::slice::from_raw_parts(text, length) };
    let span = span.min(length);
    edit_distance(&text[..span], &text[length - span..])
}
