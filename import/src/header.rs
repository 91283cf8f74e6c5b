//! Finds what the lines above a sheet's rows say of its values: their unit, and whether higher is better.

use anyhow::{Result, bail, ensure};

use crate::units::InputUnit;

const RATES: [&str; 4] = ["throughput", "rate", "bandwidth", "higher"];
const TIMES: [&str; 7] = ["time", "times", "duration", "elapsed", "latency", "runtime", "lower"];
/// Some tools give these so that higher is better, and others so that lower is.
const EITHER_WAY: [&str; 10] =
    ["score", "scores", "points", "speed", "speedup", "performance", "perf", "ops", "operations", "iterations"];
const SIZES: [&str; 11] = ["size", "memory", "rss", "bytes", "b", "kb", "mb", "gb", "kib", "mib", "gib"];
/// These may stand in brackets, and say nothing of the unit.
const NEUTRAL: [&str; 14] = [
    "mean", "median", "average", "avg", "best", "minimum", "total", "wall", "real", "cpu", "lower", "higher", "is",
    "better",
];
/// These would multiply the unit beside them.
const MULTIPLES: [&str; 9] = ["k", "m", "g", "thousand", "thousands", "million", "millions", "billion", "billions"];
const WAY_OUT: &str = "name the unit in the header, such as `time (ms)`, or `rate (ops/s)` if higher is better";

/// What stands above a sheet's rows. Either part may be empty.
pub(crate) struct Heading {
    /// The name of the column of values.
    pub header: String,
    pub titles: String,
}

/// The unit of a sheet, by the header of its values or else by its titles.
pub(crate) fn unit(Heading { header, titles }: &Heading) -> Result<InputUnit> {
    let of_header = of_header(header)?;
    if let Some(unit) = of_header.clone().filter(|unit| *unit != InputUnit::bare_rate()) {
        return Ok(unit);
    }
    match (of_header, of_titles(titles)?) {
        (Some(_), Some(unit)) if unit.is_rate => Ok(unit),
        (Some(bare_rate), _) => Ok(bare_rate),
        (None, Some(unit)) if unit.is_rate && has_any(header, &TIMES) => {
            bail!("the header `{header}` names a time, and the title a rate: {WAY_OUT}")
        }
        (None, Some(unit)) => Ok(unit),
        (None, None) if has_any(titles, &RATES) && !has_any(header, &TIMES) => {
            bail!("the title `{titles:.80}` suggests rates, and no header says so: {WAY_OUT}")
        }
        (None, None) => Ok(InputUnit::UNSTATED),
    }
}

fn of_header(header: &str) -> Result<Option<InputUnit>> {
    let (says_rate, says_time) = (has_any(header, &RATES), has_any(header, &TIMES));
    let unit = only_unit(header, words(header).iter().filter_map(|word| InputUnit::parse(word)))?;
    let is_rate = unit.as_ref().map_or(says_rate, |unit| unit.is_rate);
    // Tools do call `ns/op` a throughput, but not one in which higher is better.
    let is_contradicted = if is_rate { says_time } else { has_any(header, &["higher"]) };
    ensure!(!is_contradicted, "the header `{header}` names both a time and a rate: {WAY_OUT}");
    if unit.is_some() {
        let has_multiple = words(&header.to_lowercase()).iter().any(|word| is_multiple(word));
        ensure!(!has_multiple, "the header `{header}` may count in multiples of its unit: {WAY_OUT}");
        return Ok(unit);
    }
    let remark = bracketed(header).join(" ").to_lowercase();
    ensure!(remark != "min", "in the header `{header}`, `min` could be `minutes` or `minimum`: write it out");
    let is_unknown_unit = words(&remark).iter().any(|word| !NEUTRAL.contains(&&**word));
    let has_slash = words(header).iter().any(|word| word.contains('/'));
    ensure!(says_time || !has_any(header, &SIZES), "the header `{header}` names a size, which is no time: {WAY_OUT}");
    if says_rate {
        ensure!(!is_unknown_unit && !has_slash, "the header `{header}` has an unknown unit: {WAY_OUT}");
        return Ok(Some(InputUnit::bare_rate()));
    }
    ensure!(
        says_time || !(has_any(header, &EITHER_WAY) || is_unknown_unit || has_slash),
        "the header `{header}` does not say whether higher or lower is better: {WAY_OUT}"
    );
    Ok(is_unknown_unit.then(|| InputUnit::count_of(&remark)))
}

/// A title is prose, in which `us` or `second` is no unit unless it stands in brackets, after `in`, or by a slash.
fn of_titles(titles: &str) -> Result<Option<InputUnit>> {
    let all = words(titles);
    let after_in = all.windows(2).filter(|pair| pair[0].eq_ignore_ascii_case("in")).map(|pair| &*pair[1]);
    let with_slash = all.iter().map(String::as_str).filter(|word| word.contains('/'));
    // A row of units under the header has nothing else in it.
    let alone = titles.split(';').map(str::trim);
    let marked = after_in.chain(with_slash).chain(bracketed(titles)).chain(alone);
    only_unit(titles, marked.filter_map(InputUnit::parse))
}

fn only_unit(text: &str, mut units: impl Iterator<Item = InputUnit>) -> Result<Option<InputUnit>> {
    let first = units.next();
    ensure!(units.all(|unit| Some(unit) == first), "`{text:.80}` names several units: {WAY_OUT}");
    Ok(first)
}

/// The words of `text`, in which `ops per second`, `ops_per_sec` and `ops / s` are each one word with a slash.
fn words(text: &str) -> Vec<String> {
    let spaced = split_camel_case(text).replace('/', " / ");
    let is_gap = |letter: char| !letter.is_alphanumeric() && !['/', '\'', '’', '×', '\u{fffd}'].contains(&letter);
    let mut words: Vec<String> = Vec::new();
    for word in spaced.split(is_gap).filter(|word| !word.is_empty()) {
        let word = if word.eq_ignore_ascii_case("per") { "/" } else { word };
        match words.last_mut() {
            // In `time / ms`, the slash only sets off the unit.
            Some(last) if word == "/" && InputUnit::parse(last).is_none() && TIMES.contains(&&*last.to_lowercase()) => {
            }
            Some(last) if word == "/" || last.ends_with('/') => last.push_str(word),
            Some(last) if ["pico", "nano", "micro", "milli"].contains(&&*last.to_lowercase()) => last.push_str(word),
            // A name such as `mb_s` has no other way to write a slash.
            Some(last) if word.eq_ignore_ascii_case("s") && is_amount(last) => last.push_str("/s"),
            _ => words.push(word.to_owned()),
        }
    }
    words
}

/// `million`, `x1000`, `1e6`, or the `10` of `10^6`.
fn is_multiple(word: &str) -> bool {
    let number = word.trim_start_matches(['x', '×']);
    MULTIPLES.contains(&word) || number.starts_with("10") || number.starts_with("1e")
}

fn is_amount(word: &str) -> bool {
    let word = word.to_lowercase();
    SIZES.contains(&&*word) || ["ops", "kops", "mops", "iterations", "req", "requests"].contains(&&*word)
}

/// `timeMs` is two words, and `MiB` and `kHz` are one.
fn split_camel_case(text: &str) -> String {
    let (mut split, mut lower_in_a_row) = (String::new(), 0);
    for letter in text.chars() {
        if letter.is_uppercase() && lower_in_a_row >= 2 {
            split.push(' ');
        }
        lower_in_a_row = if letter.is_lowercase() { lower_in_a_row + 1 } else { 0 };
        split.push(letter);
    }
    split
}

fn has_any(text: &str, wanted: &[&str]) -> bool {
    words(text).iter().any(|word| wanted.contains(&&*word.to_lowercase()))
}

fn bracketed(text: &str) -> Vec<&str> {
    text.split(['(', '[']).skip(1).filter_map(|rest| Some(rest.split_once([')', ']'])?.0.trim())).collect()
}
