//! The two kinds of help. `--help` has every flag and an example of each job, and `-h` has what fits one screen.

use std::sync::LazyLock;

use clap::{Arg, Command};
use regex::Regex;

/// As in `[LABEL=]FILE`.
static OPTIONAL_PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[.*\]").expect("the pattern is a constant"));

/// What the help of one verb has besides its flags.
struct Guide {
    verb: &'static str,
    /// The flags that `-h` shows, with a few words on each.
    main_flags: &'static [(&'static str, &'static str)],
    /// Each job, and the arguments that do it.
    examples: &'static [(&'static str, &'static str)],
}

const RUNTIME: (&str, &str) = ("runtime", "A runtime, such as node or wasmtime@latest");
const PRESET: (&str, &str) = ("preset", "quick (the default), latest or study");
const SUITE: (&str, &str) = ("suite", "A shipped suite, or a folder of your C or C++");
const VARIANT: (&str, &str) = ("variant", "A WebAssembly build, such as lime1");
const TEST: (&str, &str) = ("test", "Only these tests");
const WASM: (&str, &str) = ("wasm", "Your module; give it twice to compare two");
const INVOKE: (&str, &str) = ("invoke", "The export to call, as in 'fib(25)'");
const JS: (&str, &str) = ("js", "A benchmark of an npm package");
const CARGO: (&str, &str) = ("cargo", "A crate with criterion benches");
const FAIL_OVER: (&str, &str) = ("fail_over", "Exit with 1 unless within this limit");
const MEASURE: (&str, &str) = ("measure", "Another measure, such as cold or size");
const OUT: (&str, &str) = ("out", "Where to write the result");
const FORMAT: (&str, &str) = ("format", "text, markdown, csv or json");

const GUIDES: [Guide; 14] = [
    Guide {
        verb: "bench",
        main_flags: &[RUNTIME, PRESET, SUITE, WASM, INVOKE, JS, CARGO, FAIL_OVER, MEASURE, OUT, FORMAT],
        examples: &[
            ("Compare runtimes", "--runtime wasmtime --runtime node"),
            (
                "Try a runtime's flag",
                "--runtime node --runtime node:checked --run-flags node:checked=--wasm-enforce-bounds-checks",
            ),
            ("Measure an export of your module", "--wasm lib.wasm --invoke 'fib(25)'"),
            ("Measure a WASI command", "--wasm app.wasm -- input.txt"),
            ("Measure an npm package against plain JavaScript", "--js bench.mjs"),
            ("Measure a crate by its criterion benches", "--cargo ."),
            ("Measure cold start and size too", "--wasm lib.wasm --invoke 'fib(25)' --measure cold"),
            ("Gate a new build", "--wasm old.wasm --wasm new.wasm --invoke 'fib(25)' --fail-over 5%"),
            ("Gate the working tree against a commit", "--cargo . --rev main --fail-over 5%"),
        ],
    },
    Guide {
        verb: "fetch",
        main_flags: &[RUNTIME, PRESET, SUITE],
        examples: &[("Get all that the study needs, to work offline later", "--preset study")],
    },
    Guide {
        verb: "build",
        main_flags: &[RUNTIME, PRESET, SUITE, VARIANT, WASM, INVOKE, CARGO],
        examples: &[("Compile beforehand, so that a later run only measures", "--preset latest")],
    },
    Guide {
        verb: "table",
        main_flags: &[("view", "cells, tests, ranking, failures and more"), RUNTIME, VARIANT, TEST, MEASURE, FORMAT],
        examples: &[
            ("See each test of the latest run", "--view tests"),
            ("Get a run's figures for a program", "run --format csv"),
        ],
    },
    Guide {
        verb: "report",
        main_flags: &[
            ("out", "The page to write"),
            ("svg", "A folder to write each chart into"),
            RUNTIME,
            VARIANT,
            TEST,
        ],
        examples: &[("Write the latest run as a page", "--out report.html")],
    },
    Guide {
        verb: "compare",
        main_flags: &[
            ("base", "In one run, the runtime to compare against"),
            ("head", "In one run, the runtime to judge"),
            FAIL_OVER,
            MEASURE,
            OUT,
            FORMAT,
        ],
        examples: &[
            ("Gate a new run against an old one", "old new --fail-over 5%"),
            ("Compare two runtimes of one run", "run --base wasmtime --head wasmer"),
            ("Compare two builds of one run", "run --base-variant lime1 --head-variant lime1+simd128"),
        ],
    },
    Guide {
        verb: "explain",
        main_flags: &[
            ("test", "The test to explain"),
            RUNTIME,
            ("function", "One function, by line and instruction"),
            SUITE,
            WASM,
            INVOKE,
            JS,
            CARGO,
        ],
        examples: &[
            ("Find the functions that make a test slow", "--suite libsodium --test scalarmult --runtime wasmtime"),
            (
                "Look inside one of them",
                "--suite libsodium --test scalarmult --runtime wasmtime --function fe25519_mul",
            ),
        ],
    },
    Guide {
        verb: "import",
        main_flags: &[OUT, FORMAT],
        examples: &[("Turn hyperfine's results into a run", "results.json --out run")],
    },
    Guide { verb: "merge", main_flags: &[OUT, FORMAT], examples: &[("Join two shards", "shard1 shard2 --out run")] },
    Guide {
        verb: "history",
        main_flags: &[
            ("from", "The oldest release"),
            ("to", "The newest release"),
            ("majors", "Only the last release of each major version"),
            ("revs", "The commits from A to B"),
            CARGO,
            SUITE,
            OUT,
        ],
        examples: &[
            ("See a runtime release by release", "wasmtime --from 42 --majors"),
            ("Find the commit that slowed a crate", "--cargo . --revs main~10..main"),
        ],
    },
    Guide {
        verb: "tune",
        main_flags: &[CARGO, SUITE, ("wasm", "A finished module"), INVOKE, RUNTIME, OUT],
        examples: &[
            ("Find the settings to ship a crate with", "--cargo ."),
            ("Find the level of wasm-opt for a module", "--wasm lib.wasm --invoke 'fib(25)'"),
        ],
    },
    Guide {
        verb: "bisect",
        main_flags: &[
            ("good", "A release on one side of the change"),
            ("bad", "A release on the other side"),
            SUITE,
            TEST,
            WASM,
            INVOKE,
        ],
        examples: &[("Find the release that changed a test", "wasmtime --good 34 --bad 46 --test scalarmult")],
    },
    Guide {
        verb: "init",
        main_flags: &[("example", "c (the default), cpp, cmake or js")],
        examples: &[
            ("Start a benchmark of your npm package", "mine --example js"),
            ("Start a suite of your C", "mine"),
        ],
    },
    Guide {
        verb: "list",
        main_flags: &[("check", "Ask for releases newer than the catalog's"), FORMAT],
        examples: &[("See which runtimes have new releases", "--check")],
    },
];

const MORE: &str = "`--help` has every flag, and an example of each job.";

impl Guide {
    fn examples(&self, most: usize) -> String {
        let example = |(job, arguments): &(&str, &str)| format!("\n  # {job}\n  wasmgauge {} {arguments}", self.verb);
        format!("Examples:{}", self.examples.iter().take(most).map(example).collect::<String>())
    }

    /// Leaves a flag out unless it is a main one. Those stand under one heading, each on one line.
    fn shorten(&self, argument: Arg) -> Arg {
        let Some(place) = self.main_flags.iter().position(|(name, _)| argument.get_id() == name) else {
            let is_operand = argument.is_positional() && !argument.is_last_set();
            return argument.hide(!is_operand);
        };
        let value =
            argument.get_value_names().map(|names| &*OPTIONAL_PART.replace_all(&names[0], "").into_owned().leak());
        let argument = argument.help(self.main_flags[place].1).long_help(None).help_heading(None).display_order(place);
        value.into_iter().fold(argument.hide_possible_values(true).hide_default_value(true), Arg::value_name)
    }
}

/// The command line as `--help` shows it.
pub fn full(command: Command) -> Command {
    let first_jobs = "Start with `wasmgauge bench`, which compares four runtimes. `wasmgauge bench --help` has an example of each job.";
    let with_examples = |command: Command, guide: &Guide| {
        command.mut_subcommand(guide.verb, |it| it.after_help(guide.examples(usize::MAX)))
    };
    GUIDES.iter().fold(command.after_help(first_jobs), with_examples)
}

/// The command line as `-h` shows it.
pub fn short(command: Command) -> Command {
    let shortened = |command: Command, guide: &Guide| {
        command.mut_subcommand(guide.verb, |it| {
            it.mut_args(|argument| guide.shorten(argument)).after_help(format!("{}\n{MORE}", guide.examples(1)))
        })
    };
    let verbs_alone = "{about}\n{usage-heading} {usage}\n\n{subcommands}\n\n`wasmgauge VERB -h` has a verb's main flags, and `--help` has all of them.\n";
    GUIDES.iter().fold(command.max_term_width(80).mut_args(|it| it.hide(true)).help_template(verbs_alone), shortened)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Cli;

    #[test]
    fn each_example_is_a_valid_command_and_each_main_flag_exists() {
        for Guide { verb, main_flags, examples } in GUIDES {
            for (_, arguments) in examples {
                Cli::command()
                    .try_get_matches_from(shlex::split(&format!("wasmgauge {verb} {arguments}")).unwrap())
                    .unwrap();
            }
            let command = Cli::command().find_subcommand(verb).unwrap().clone();
            for (name, _) in main_flags {
                assert!(command.get_arguments().any(|it| it.get_id() == name), "{verb} has no {name}");
            }
        }
    }
}
