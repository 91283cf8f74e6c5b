//! The small phrases that notes, warnings and findings are made of, and the orderings that keep them stable.

use std::fmt::Display;

/// How many names a sentence lists before it counts the rest.
const LISTED: usize = 4;

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b and c`, or `a, b, c, d and 9 more`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    list_up_to(LISTED, items)
}

/// The same with `most` names before the rest are counted.
pub fn list_up_to(most: usize, items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > most + 1 {
        let rest = items.split_off(most);
        items.push(format!("{} more", rest.len()));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `text` with its middle left out, if it has over `most` characters. An error starts with what was tried, and ends
/// with the cause.
pub fn shortened(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
    let (start, end) = (&letters[..most / 2], &letters[letters.len() - most / 2..]);
    // A word that would be cut is left out whole, unless that leaves less than half.
    let start = start.iter().rposition(|&it| it == ' ').filter(|&at| at >= most / 4).map_or(start, |at| &start[..at]);
    let end = end.iter().position(|&it| it == ' ').filter(|&at| at < most / 4).map_or(end, |at| &end[at + 1..]);
    format!("{} … {}", String::from_iter(start), String::from_iter(end))
}

/// `text` as one word of a command that the reader may paste into a shell. No command can hold a zero byte.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// Groups `items` by `key`, keeping the order in which keys first appear.
pub fn group_by<Item, Key: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = Item>,
    key: impl Fn(&Item) -> Key,
) -> Vec<(Key, Vec<Item>)> {
    let mut places = std::collections::HashMap::new();
    let mut groups: Vec<(Key, Vec<Item>)> = Vec::new();
    for item in items {
        let key = key(&item);
        let place = *places.entry(key.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(item);
    }
    groups
}

/// `items` without repeats, in their first order.
pub fn distinct<Item: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// As in `1,234,567`.
pub fn thousands(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}
