//! Every reason to distrust figures, as a value, and the words for it.

use std::fmt;

use glob::Pattern;
use serde::{Deserialize, Serialize};

use crate::conditions::Difference;
use crate::quantity::Ratio;
use crate::words::{count, list, shell_word, thousands};

/// A reason to distrust figures. A manifest stores those that only measuring, merging or importing can find; the others
/// follow from the samples. The words fit after `Warning: `, and say what to do where anything can be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the words of each are below")]
pub enum Warning {
    // Found while measuring.
    CannotPin,
    MemoryCapped { mib: u64 },
    PrintsNothing { tests: Vec<String> },
    PrintsOnlyItsFigure,
    NotVerified,
    NothingToCheckAgainst,
    // `called` are those that the timed work calls, if it was counted.
    StubbedImports { imports: Vec<String>, called: Option<Vec<String>> },
    NotCounted { tests: Vec<String>, why: String },
    MostlyCall { tests: Vec<String> },
    NotInEveryVersion { tests: Vec<String> },
    VersionsDiffer { tests: Vec<String> },
    FixedDuration { seconds: f64 },
    ColdStartFailed { cell: String, why: String },
    ArchivePassedOver { runtime: String, why: String },
    NotBundled { why: String },
    BenchesUnchecked,
    BenchLeftOut { bench: String, why: String },
    NotInEveryBuild { tests: Vec<String> },

    // Found by merging or by importing.
    SaveInterrupted,
    UnfinishedPart { runtimes: Vec<String> },
    MissingShards { indices: Vec<u32>, count: u32 },
    MixedCpus { cpus: Vec<String> },
    InexactCommand,
    NoTimeToCompare { tests: Vec<String> },
    InOneCell { tests: Vec<String> },
    FailedRepeats { cases: Vec<String> },
    Rounded { runtime: String },
    // One that came as a finished sentence.
    Quoted { words: String },

    // Found in the samples.
    Unfinished,
    ControlOff { control: String, slowdown: Ratio },
    SharedCore { releases: Vec<String>, beside_quiet: bool },
    FewLayouts { cells: Vec<(String, u32)> },
    BeatsNative { test: String, slowdowns: Vec<(String, Ratio)> },
    NeverSettled { releases: Vec<String>, tests: Vec<String> },
    MostlyLoading { shares: Vec<(String, Ratio)> },
    LostInStartUp { shares: Vec<(String, Ratio)> },
    // Each build has the instructions of its first call, and of a warm one.
    HeavyFirstCall { test: String, builds: Vec<(String, u64, u64)> },
    LostRound { cell: String, tests: Vec<String>, cause: String },

    // Found by comparing.
    RunsDiffer { difference: Difference },
    InRun { side: Side, warning: Box<Warning> },
    Unmatched { side: Side, cells: Vec<String> },
    FewerTests { shared: usize },
    NoBase { cell: String },
    OtherInputs { tests: Vec<String> },
    BetweenRuns,
    NoNative,
    OtherNative,
}

/// One of the two things that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    OldRun,
    NewRun,
    Base,
    Head,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OldRun => "the old run",
            Self::NewRun => "the new run",
            Self::Base => "the base",
            Self::Head => "the head",
        })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CannotPin => f.write_str("this system cannot pin a process to a core, so expect wider intervals"),
            Self::MemoryCapped { mib } => write!(
                f,
                "memory is capped at {mib} MiB: a test that cannot allocate may skip work and still print the right \
                 output"
            ),
            Self::PrintsNothing { tests } => write!(
                f,
                "nothing is printed by {}, so the work is unchecked and may differ between builds: print or return a \
                 result",
                list(tests)
            ),
            Self::PrintsOnlyItsFigure => {
                f.write_str("the program prints only its figure, so its work is unchecked: print a result too")
            }
            Self::NotVerified => {
                f.write_str("outputs are unchecked (--no-verify), so the work may differ between cells")
            }
            Self::NothingToCheckAgainst => {
                f.write_str("the output is unchecked, since only one cell ran: add --native or another runtime")
            }
            Self::StubbedImports { imports, called } => {
                write!(f, "these imports do nothing and give zeros: {}. ", imports.join(", "))?;
                match called.as_deref() {
                    None => f.write_str("So the work may differ from that in a real host"),
                    Some([]) => f.write_str("The timed work calls none of them"),
                    Some(called) => {
                        write!(
                            f,
                            "The timed work calls {}, so it may differ from that in a real host",
                            called.join(", ")
                        )
                    }
                }
            }
            Self::NotCounted { tests, why } => write!(
                f,
                "the instructions of {} could not be counted, so its calls may do unequal work: the counting copy {why}",
                list(tests)
            ),
            Self::MostlyCall { tests } => write!(
                f,
                "{} takes so little that the call itself may be over 2% of its time: give it more work, unless calls \
                 are what you measure",
                list(tests)
            ),
            Self::NotInEveryVersion { tests } => write!(f, "left out, since not every version has it: {}", list(tests)),
            Self::VersionsDiffer { tests } => write!(
                f,
                "the output of {} differs between the versions, so a change there may be other work and not other speed",
                list(tests)
            ),
            Self::FixedDuration { seconds } => write!(
                f,
                "the program runs for {seconds:.2} s on every runtime. If it stops by the clock, these slowdowns mean \
                 nothing: pass --reported-rate with a pattern for the score that it prints"
            ),
            Self::ColdStartFailed { cell, why } => {
                write!(f, "a cold start of {cell} failed, so it has no figure for that: {why}")
            }
            Self::NotBundled { why } => {
                write!(f, "the benchmark could not be bundled, so it has no sizes and runs in no browser: {why}")
            }
            Self::BenchesUnchecked => {
                f.write_str("criterion's benches give no result to compare, so their work is unchecked")
            }
            Self::BenchLeftOut { bench, why } => write!(f, "the bench {bench} is left out: {why}"),
            Self::NotInEveryBuild { tests } => {
                write!(f, "left out, since native has it and a WebAssembly build does not: {}", list(tests))
            }
            Self::ArchivePassedOver { runtime, why } => write!(f, "passed over {runtime} {why}"),

            Self::SaveInterrupted => f.write_str(
                "writing this folder was interrupted, so it lacks rows: delete it, then merge or import again",
            ),
            Self::UnfinishedPart { runtimes } => write!(f, "the run of {} is unfinished", list(runtimes)),
            Self::MissingShards { indices, count } => {
                write!(f, "missing shards: {}", list(indices.iter().map(|index| format!("{index}/{count}"))))
            }
            Self::MixedCpus { cpus } => {
                write!(f, "the parts were measured on different CPUs, so their cells do not compare: {}", list(cpus))
            }
            Self::InexactCommand => f.write_str(
                "no one `bench` command selects exactly the cells of this merged run, so repeating it measures \
                 others too; to get the same cells, repeat each part and merge again",
            ),
            Self::NoTimeToCompare { tests } => write!(
                f,
                "left out, since native or all runtimes have no time for it, or a time of zero: {}",
                list(tests)
            ),
            Self::InOneCell { tests } => write!(f, "left out, since no two cells have a time for it: {}", list(tests)),
            Self::FailedRepeats { cases } => write!(f, "some repeats failed, and are left out: {}", list(cases)),
            Self::Rounded { runtime } => {
                write!(f, "{runtime} has times in short scientific notation, which a spreadsheet may have rounded")
            }
            Self::Quoted { words } => f.write_str(words),

            Self::Unfinished => f.write_str("the run is unfinished: repeat the command that started it"),
            Self::ControlOff { control, slowdown } => write!(
                f,
                "{control} is {} off, though it runs the same code as native: \
                 other figures may be off by as much; measure again on a quieter machine",
                slowdown.as_change()
            ),
            Self::SharedCore { releases, beside_quiet } => write!(
                f,
                "a neighbour used the same physical core while {} ran, which changes slowdowns, so those cells are \
                 `shared` and have wide intervals{}; measure again with a longer --wait, or on another machine",
                list(releases),
                if *beside_quiet { ", and they are set against the `quiet` cells on all samples of both" } else { "" }
            ),
            Self::FewLayouts { cells } => write!(
                f,
                "compiling takes too long for a layout in every round of {}, so those intervals are widened for the luck \
                 of placement: pass --layouts 8 to compile more, or --layouts 1 to measure the modules as they are",
                list(cells.iter().map(|(cell, layouts)| format!("{cell} ({})", count(*layouts as usize, "layout"))))
            ),
            Self::BeatsNative { test, slowdowns } => write!(
                f,
                "{test} runs faster than native in {}: `explain --test {} --runtime NAME` shows whether both builds do the same work",
                list(slowdowns.iter().map(|(cell, slowdown)| format!("{cell} ({:.2})", slowdown.0))),
                shell_word(&Pattern::escape(test))
            ),
            Self::NeverSettled { releases, tests } => write!(
                f,
                "{} never settled in {}: it may be faster in steady state; see the view `warmup`",
                list(releases),
                list(tests)
            ),
            Self::MostlyLoading { shares } => write!(
                f,
                "most of the time goes to start-up and loading in {}, so the slowdown says little of the code's \
                 speed: see the column `run`, give the program more work, or call an export with --invoke",
                with_shares(shares)
            ),
            Self::LostInStartUp { shares } => write!(
                f,
                "most of the time goes to start-up and loading, and the work is lost in it, so there is no slowdown \
                 for {}: give the program more work (a Rust bench needs `-- --bench`), or call an export with --invoke",
                with_shares(shares)
            ),
            Self::HeavyFirstCall { test, builds } => write!(
                f,
                "the first call of {test} does far more than the warm calls, which alone are timed: {}. If later calls \
                 use what it left behind, reset that, or measure it as a command",
                list(builds.iter().map(|(build, first, warm)| format!(
                    "{} instructions against {} in {build}",
                    thousands(*first),
                    thousands(*warm)
                )))
            ),
            Self::LostRound { cell, tests, cause } => write!(
                f,
                "{cell} lost one round of {} to a fault that did not repeat, and its other rounds count: {cause}",
                list(tests)
            ),

            Self::RunsDiffer { difference } => difference.fmt(f),
            Self::InRun { side, warning } => write!(f, "in {side}, {warning}"),
            Self::Unmatched { side, cells } => write!(f, "only in {side}, and so not compared: {}", list(cells)),
            Self::FewerTests { shared } => {
                write!(f, "the runs share only {}, and the change is over those", count(*shared, "test"))
            }
            Self::NoBase { cell } => write!(f, "{cell} has no result to compare against, and so is not judged"),
            Self::OtherInputs { tests } => write!(
                f,
                "the runs gave other files, arguments or variables to {}, so a change there may be other work and not other speed",
                list(tests)
            ),
            Self::BetweenRuns => f.write_str(
                "two runs can differ by a few percent for reasons that no interval sees; \
                 to judge so small a change, measure both builds in one run",
            ),
            Self::NoNative => f.write_str(
                "without a native build, plain times are compared, and the machine's drift between the runs is in them",
            ),
            Self::OtherNative => f.write_str(
                "the runs have different native builds, so their slowdowns do not compare, and no yardstick in common, \
                 so no change is given; measure both anew on one CPU, or in one run and compare with --base and --head",
            ),
        }
    }
}

fn with_shares(shares: &[(String, Ratio)]) -> String {
    list(shares.iter().map(|(cell, share)| format!("{cell} ({:.0}%)", 100.0 * share.0)))
}
