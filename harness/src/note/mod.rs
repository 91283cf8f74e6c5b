//! The notes of a table, as values, and the words for them.

mod brief;
mod of_results;

use std::fmt;

pub(crate) use brief::briefly;

use crate::analysis::Reason;
use crate::measure::Measure;
use crate::quantity::Ratio;
use crate::run::{Status, Timing};
use crate::warning::Warning;
use crate::words::list;

/// A sentence that goes with a table.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// Words that belong to one table, such as what its columns mean.
    Own(String),
    /// A warning that stays with the table wherever that is copied.
    Warning(Warning),
    /// What a comparison's gate says.
    Gate(String),
    /// A result that the head of a comparison has lost, or that was not compared.
    Loss(String),
    Score(Score),
    /// What a sign means, with each case of it.
    Sign(Sign, Vec<String>),
    /// Why some cells are not `ok`. They are given as releases, each with its variants.
    Reason {
        status: Status,
        cells: Vec<(String, Vec<String>)>,
        reason: Reason,
    },
    PartialCell,
    PartialNotRanked,
    SeeFailures,
}

/// Something to know about all slowdowns of a run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Score {
    Unfinished,
    QuickTests,
    Subset,
    NoNative {
        fastest: String,
    },
    /// Each release whose first variant has no result, with the variant that it is divided by instead.
    OtherBaselines(Vec<(String, String)>),
    Imported {
        timing: Timing,
        any_repeated: bool,
        any_single: bool,
    },
    OneRound,
    Upstream,
    Markers,
    Reported(Measure),
    BeatsNative {
        tests: Vec<String>,
        why: String,
    },
    /// Each cell with its tests that have two speeds, and how far those are apart.
    TwoSpeeds(Vec<(String, Vec<(String, Ratio)>)>),
}

/// What sets a cell apart from the maker's release, run plainly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    StandIn,
    ThirdParty,
    Extras,
    SharedCore,
    Twin,
    UsersNote,
}

impl From<String> for Note {
    fn from(words: String) -> Self {
        Self::Own(words)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(words) | Self::Gate(words) | Self::Loss(words) => f.write_str(words),
            // Nothing can be done about it, so it is no warning.
            Self::Warning(Warning::CannotPin) => write!(f, "Note: {}.", Warning::CannotPin),
            Self::Warning(warning) => write!(f, "Warning: {warning}."),
            Self::Score(score) => score.fmt(f),
            Self::Sign(sign, cases) => write!(f, "{sign}: {}.", cases.join("; ")),
            Self::Reason { status, cells, reason } => {
                let name = |(release, variants): &(String, Vec<String>)| match variants.join(", ") {
                    variants if variants.is_empty() => release.clone(),
                    variants => format!("{release} on {variants}"),
                };
                write!(f, "{status}: {}: {reason}", cells.iter().map(name).collect::<Vec<_>>().join("; "))
            }
            Self::PartialCell => {
                f.write_str("A partial cell's figure covers fewer tests, so it does not compare with the others.")
            }
            Self::PartialNotRanked => {
                f.write_str("A partial figure covers fewer tests, and is not ranked or compared.")
            }
            Self::SeeFailures => f.write_str("The view `failures` gives the reason for each status."),
        }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const OWN_SCORE: &str = "own score: do not quote it as the whole suite's.";
        match self {
            Self::Unfinished => f.write_str("The run is unfinished, so its figures will still change."),
            Self::QuickTests => write!(f, "The quick tests give their {OWN_SCORE}"),
            Self::Subset => write!(f, "These tests give their {OWN_SCORE}"),
            Self::NoNative { fastest } => {
                write!(f, "There is no native build, so ratios are to the fastest: {fastest}.")
            }
            Self::OtherBaselines(cases) => {
                let cases = list(cases.iter().map(|(release, variant)| format!("{variant} on {release}")));
                write!(f, "Where the first variant has no result, ratios are to the next that has: {cases}.")
            }
            Self::Imported { timing, any_repeated, any_single } => {
                let unit = match (timing.measure, &timing.unit) {
                    (Measure::Time, _) => String::new(),
                    (Measure::Rate, _) => ", as the inverse of the files' rates".to_owned(),
                    (_, Some(unit)) => format!(", in {unit}"),
                    (_, None) => ", in the files' own unit".to_owned(),
                };
                if !any_repeated {
                    return write!(f, "Imported results have one value a test{unit}, and so no interval.");
                }
                write!(
                    f,
                    "Imported results have repeats{unit}. Intervals take them as independent, and do not see drift \
                     between cells.{}",
                    if *any_single { " A test that has a single value in any cell gives no interval." } else { "" }
                )
            }
            Self::OneRound => f.write_str("A figure has no interval when one of its tests has only one round."),
            Self::Upstream => {
                f.write_str("Timed by the suite's own benchmark mode, with no warm-up and no check of outputs.")
            }
            Self::Markers => f.write_str("Only the time between the markers bench.start and bench.end counts."),
            Self::Reported(Measure::Rate) => {
                f.write_str("Slowdowns are the inverse of the rate that the program prints.")
            }
            Self::Reported(_) => f.write_str("Timed by the figure that the program prints."),
            Self::BeatsNative { tests, why } => write!(f, "Some cells beat native in {}: {why}", list(tests)),
            Self::TwoSpeeds(cells) => {
                let of_test = |(test, gap): &(String, Ratio)| format!("{test} {}", gap.as_change());
                let of_cell =
                    |(cell, tests): &(String, Vec<_>)| format!("{} in {cell}", list(tests.iter().map(of_test)));
                let cases: Vec<String> = cells.iter().map(of_cell).collect();
                write!(f, "Some tests have a second, slower speed in some layouts of the code: {}.", cases.join("; "))
            }
        }
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StandIn => "* Stands in for a release that could not be had",
            Self::ThirdParty => "† Not the maker's build, so its speed may differ",
            Self::Extras => "‡ Run with extras",
            Self::SharedCore => "≈ Measured on a shared core, which changes slowdowns",
            Self::Twin => "° Identical modules are measured once",
            Self::UsersNote => "Builds",
        })
    }
}
