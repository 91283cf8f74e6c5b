//! Finds what may be a secret among the settings, so that no run and no message holds it.

use std::sync::LazyLock;

use regex::Regex;

use super::settings::{Select, Settings};
use crate::support::scrub;

/// The parts of a name that suggest a secret.
const SUGGESTIVE: &str = "(?i:token|secret|passw|passphrase|pwd|key|auth|credential|license|cookie)";

/// `NAME=VALUE` in a flag, where the name is written as variables are or suggests a secret. Runtimes' own options have
/// that form too, as in `-C compiler=winch`, and tables must show those.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?s)(?:(?:^|[-=,])[A-Z_][A-Z0-9_]*|{SUGGESTIVE}[\w-]*|^--env=[^=]+)=(.*)"))
        .expect("the pattern is a constant")
});

/// A flag whose value, the next word, may be a secret.
static SUGGESTIVE_FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"^-[\w-]*{SUGGESTIVE}[\w-]*$")).expect("the pattern is a constant"));

static PASSWORD_IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s:@]*:([^/\s]+)@").expect("the pattern is a constant"));

impl Settings {
    /// Has [`scrub`] hide the value of every variable, and what looks like a secret in a flag or an argument.
    pub(super) fn hide_secrets(&self) {
        let Self { select, own, .. } = self;
        let variables = select.env.iter().map(|it| &it.value).chain(&own.guest_env);
        variables.for_each(|text| scrub::hide(text.split_once('=').map_or(text, |(_, value)| value)));

        let flags = [&select.flags, &select.compile_flags, &select.run_flags].into_iter().flatten();
        for words in flags.map(|it| words_of(&it.value)).chain([own.args.clone()]) {
            secrets_among(&words).into_iter().for_each(scrub::hide);
        }
    }

    /// The same settings with no secret in the flags of runtimes, where quotes and backslashes could disguise one.
    pub(super) fn without_secrets_in_flags(&self) -> Self {
        let mut settings = self.clone();
        let Select { flags, compile_flags, run_flags, .. } = &mut settings.select;
        for given in [flags, compile_flags, run_flags].into_iter().flatten() {
            let words = words_of(&given.value);
            let scrubbed: Vec<String> = words.iter().map(|word| scrub::without_secrets(word)).collect();
            if scrubbed != words {
                given.value = scrubbed.join(" ");
            }
        }
        settings
    }
}

fn words_of(flags: &str) -> Vec<String> {
    shlex::split(flags).unwrap_or_else(|| vec![flags.to_owned()])
}

fn secrets_among(words: &[String]) -> Vec<&str> {
    let in_word = words.iter().flat_map(|word| [&ASSIGNMENT, &PASSWORD_IN_URL].map(|it| it.captures(word)?.get(1)));
    let after_flag = words.iter().zip(words.iter().skip(1)).filter_map(|(flag, next)| match &**flag {
        "--env" => next.split_once('=').map(|(_, value)| value),
        _ => (SUGGESTIVE_FLAG.is_match(flag) && !next.starts_with('-')).then_some(&**next),
    });
    in_word.flatten().map(|value| value.as_str()).chain(after_flag).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_and_passwords_are_secrets_and_a_runtimes_options_are_not() {
        let line = "-C compiler=winch -W max-wasm-stack=9000000 --env db=first --env=other=second 'DB_PWD=a b' \
                    --api-key=third --from postgres://me:fourth@host/db https://host/page --password fifth";
        let words = shlex::split(line).unwrap();
        assert_eq!(super::secrets_among(&words), ["second", "a b", "third", "fourth", "first", "fifth"]);
    }
}
