//! Finds what may be a secret among the settings, so that no run and no message holds it.

use std::sync::LazyLock;

use regex::Regex;

use super::settings::Settings;
use crate::support::scrub;

/// `NAME=VALUE` in a flag, where the name is written as variables are or suggests a secret. Runtimes' own options have
/// that form too, as in `-C compiler=winch`, and tables must show those.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let suggestive = "token|secret|passw|passphrase|pwd|key|auth|credential|license|cookie";
    Regex::new(&format!(r"(?s)(?:(?:^|[-=,])[A-Z_][A-Z0-9_]*|(?i:{suggestive})[\w-]*|^--env=[^=]+)=(.*)"))
        .expect("the pattern is a constant")
});

static PASSWORD_IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s:@]*:([^/\s]+)@").expect("the pattern is a constant"));

impl Settings {
    /// Has [`scrub`] hide the value of every variable, and what looks like a secret in a flag or an argument.
    pub(super) fn hide_secrets(&self) {
        let Self { select, own, .. } = self;
        let variables = select.env.iter().map(|it| &it.value).chain(&own.guest_env);
        variables.filter_map(|text| text.split_once('=')).for_each(|(_, value)| scrub::hide(value));

        let flags = [&select.flags, &select.compile_flags, &select.run_flags].into_iter().flatten();
        let lines = flags.map(|it| shlex::split(&it.value).unwrap_or_else(|| vec![it.value.clone()]));
        lines.chain([own.args.clone()]).for_each(|words| secrets_among(&words).into_iter().for_each(scrub::hide));
    }
}

fn secrets_among(words: &[String]) -> Vec<&str> {
    let found = words.iter().flat_map(|word| [&ASSIGNMENT, &PASSWORD_IN_URL].map(|it| it.captures(word)?.get(1)));
    let after_env = words.windows(2).filter(|pair| pair[0] == "--env").filter_map(|pair| pair[1].split_once('='));
    found.flatten().map(|value| value.as_str()).chain(after_env.map(|(_, value)| value)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_and_passwords_are_secrets_and_a_runtimes_options_are_not() {
        let line = "-C compiler=winch -W max-wasm-stack=9000000 --env db=first --env=other=second 'DB_PWD=a b' \
                    --api-key=third --from postgres://me:fourth@host/db https://host/page";
        let words = shlex::split(line).unwrap();
        assert_eq!(super::secrets_among(&words), ["second", "a b", "third", "fourth", "first"]);
    }
}
