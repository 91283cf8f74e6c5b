//! The gate: it passes only on evidence, and trips on a sure slowdown, or on a result that is lost or changed.

use std::fmt;

use super::loss::Loss;
use super::pair::Pair;
use crate::analysis::Basis;
use crate::quantity::{Estimate, Ratio};
use crate::run::Status;

/// What a gate says of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// The whole interval of every pair of cells is below the limit.
    Passed,
    /// A pair's whole interval is past the limit, or the instructions of a heavy first call are, or a cell or test has
    /// lost or changed its result.
    Tripped,
    /// Neither is shown: an interval straddles the limit, a pair has none, or the runs have no common yardstick.
    Undecided,
}

/// What the gate finds for one pair of cells.
#[derive(Clone, Copy)]
pub(super) enum PairOutcome<'a> {
    Below,
    Slower(Estimate),
    /// The heavy first call of this test executes so many times the instructions.
    HeavierFirstCall(&'a str, Ratio),
    Lost(&'a Loss<'a>),
    Straddles(Estimate),
    NoInterval,
    NoResult,
    LostInStartUp,
    NoBasis,
    /// Neither side supports the variant. No measuring could decide such a pair, so it does not hold up the gate.
    Unsupported,
}

/// Judges `pair` against `limit`, a fraction.
pub(super) fn judge<'a>(pair: &'a Pair<'a>, basis: Option<Basis>, limit: f64) -> PairOutcome<'a> {
    if let Some(loss) = &pair.loss {
        return PairOutcome::Lost(loss);
    }
    if pair.base.status == Status::Unsupported && pair.head.status == Status::Unsupported {
        return PairOutcome::Unsupported;
    }
    if let Some(&(test, change)) = pair.first_calls.iter().find(|(_, change)| *change > Ratio(1.0 + limit)) {
        return PairOutcome::HeavierFirstCall(test, change);
    }
    match pair.change {
        None if basis.is_none() => PairOutcome::NoBasis,
        None if pair.base.is_lost_in_start_up || pair.head.is_lost_in_start_up => PairOutcome::LostInStartUp,
        None => PairOutcome::NoResult,
        Some(change) if change.interval.is_none() => PairOutcome::NoInterval,
        Some(change) if change.is_above(Ratio(1.0 + limit)) => PairOutcome::Slower(change),
        Some(change) if change.is_below(Ratio(1.0 + limit)) => PairOutcome::Below,
        Some(change) => PairOutcome::Straddles(change),
    }
}

impl PairOutcome<'_> {
    /// What the gate would say of this pair alone.
    pub fn state(self) -> Option<Gate> {
        match self {
            Self::Below => Some(Gate::Passed),
            Self::Slower(_) | Self::HeavierFirstCall(..) | Self::Lost(_) => Some(Gate::Tripped),
            Self::Straddles(_) | Self::NoInterval | Self::NoResult | Self::LostInStartUp | Self::NoBasis => {
                Some(Gate::Undecided)
            }
            Self::Unsupported => None,
        }
    }
}

impl Gate {
    pub(super) fn of<'a>(outcomes: impl Iterator<Item = PairOutcome<'a>>) -> Self {
        let states: Vec<Self> = outcomes.filter_map(PairOutcome::state).collect();
        if states.contains(&Self::Tripped) {
            Self::Tripped
        } else if states.is_empty() || states.contains(&Self::Undecided) {
            Self::Undecided
        } else {
            Self::Passed
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Tripped => "tripped",
            Self::Undecided => "undecided",
        })
    }
}

/// Words that follow the head's name.
impl fmt::Display for PairOutcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Below => f.write_str("is within the limit"),
            Self::Slower(change) => write!(f, "is slower: {}", change.as_change()),
            Self::HeavierFirstCall(test, change) => {
                write!(f, "executes {} instructions in the first call of {test}", change.as_change())
            }
            Self::Lost(loss) => loss.fmt(f),
            Self::Straddles(change) => {
                write!(f, "may be on either side of the limit, at {}, so raise --rounds", change.as_change())
            }
            Self::NoInterval => f.write_str("has no interval, which takes 2 rounds of every test"),
            Self::NoResult => f.write_str("has no test that counts on both sides"),
            Self::LostInStartUp => f.write_str("has too little work beside its start-up to be judged"),
            Self::NoBasis => f.write_str("cannot be compared across different native builds"),
            Self::Unsupported => f.write_str("is unsupported on both sides"),
        }
    }
}
