//! `{name}` placeholders in the commands and addresses of definitions. Nothing here passes through a shell.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z][a-z0-9_]*)\}").expect("the pattern is a constant"));

/// The names of the placeholders in `template`.
pub fn names(template: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(template).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Values by placeholder. A value is never searched for placeholders itself, so users' text stays text.
#[derive(Clone, Debug, Default)]
pub struct Values(BTreeMap<String, Vec<String>>);

impl Values {
    pub fn list(mut self, name: &str, words: Vec<String>) -> Self {
        self.0.insert(name.to_owned(), words);
        self
    }

    pub fn text(self, name: &str, text: &str) -> Self {
        self.list(name, vec![text.to_owned()])
    }

    pub fn path(self, name: &str, path: &Path) -> Self {
        self.text(name, &path.to_string_lossy())
    }

    /// Fills one string. A placeholder without a value stays as it is.
    pub fn fill(&self, template: &str) -> String {
        let value = |found: &Captures| self.0.get(&found[1]).map_or_else(|| found[0].to_owned(), |v| v.join(" "));
        PLACEHOLDER.replace_all(template, value).into_owned()
    }

    /// Fills a command. A word that is one whole placeholder becomes as many words as its value has.
    pub fn fill_words(&self, words: &[String]) -> Vec<String> {
        let whole = |word: &str| self.0.get(word.strip_prefix('{')?.strip_suffix('}')?).cloned();
        words.iter().flat_map(|word| whole(word).unwrap_or_else(|| vec![self.fill(word)])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Values;

    #[test]
    fn values_are_never_split_or_expanded_again() {
        let values =
            Values::default().list("args", vec!["{out}".into(), "a b".into()]).text("out", "x y").list("flags", vec![]);
        let words = ["{out}/m", "{flags}", "{args}", "{other}"].map(String::from);
        assert_eq!(values.fill_words(&words), ["x y/m", "{out}", "a b", "{other}"]);
    }
}
