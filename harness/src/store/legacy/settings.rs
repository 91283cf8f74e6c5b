//! Formats 1 and 2 stored the settings only as a command line, with each flag as one word, `--name=value`.

use serde_json::{Map, Value, json};

use crate::selection::Spec;

/// The settings as today's manifest holds them.
pub(super) fn from_arguments(arguments: &[String]) -> Map<String, Value> {
    let mut settings = Map::new();
    let mut words = arguments.iter();
    for word in words.by_ref().take_while(|word| *word != "--") {
        let flag = word.trim_start_matches('-');
        let Some((name, text)) = flag.split_once('=') else {
            settings.insert(flag.to_owned(), json!(true));
            continue;
        };
        match (repeats(name), settings.entry(name).or_insert(json!([]))) {
            (true, Value::Array(values)) => values.push(value(name, text)),
            (_, only) => *only = value(name, text),
        }
    }
    let of_guest: Vec<&String> = words.collect();
    settings.extend((!of_guest.is_empty()).then(|| ("args".to_owned(), json!(of_guest))));
    settings
}

const BY_RUNTIME: [&str; 6] = ["runtime", "flags", "compile-flags", "run-flags", "env", "note"];
const NUMBERS: [&str; 9] =
    ["year", "rounds", "timeout", "wait", "batch-ms", "iterations", "max-memory", "stack", "seed"];

fn repeats(name: &str) -> bool {
    let lists = ["year", "variant", "test", "suite", "definition", "wasm", "invoke", "setup", "guest-env", "dir"];
    BY_RUNTIME.contains(&name) || lists.contains(&name)
}

fn value(name: &str, text: &str) -> Value {
    let number = |text: &str| json!(text.trim().parse::<u64>().ok());
    if BY_RUNTIME.contains(&name) {
        let (spec, rest) = text.split_once('=').map_or((text, None), |(spec, rest)| (spec, Some(rest)));
        let key = if name == "runtime" { "path" } else { "value" };
        json!({ "spec": spec.parse::<Spec>().ok(), key: rest })
    } else if let ("shard", Some((index, count))) = (name, text.split_once('/')) {
        json!({ "index": number(index), "count": number(count) })
    } else if NUMBERS.contains(&name) {
        number(text)
    } else {
        json!(text)
    }
}
