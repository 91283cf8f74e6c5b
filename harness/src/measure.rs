//! What a sample can be a sample of. Storing, analysing, showing and comparing a measure all follow from its entry here.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::quantity::Amount;

/// Something that is measured of a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The time of a warm iteration of a test, or of a whole command
    #[default]
    Time,
    /// In place of a time: a printed or imported figure in another unit, where lower is better
    Figure,
    /// In place of a time: a printed or imported rate, where higher is better
    Rate,
    /// The time that a test ran before it was measured
    Warmup,
    /// The WebAssembly instructions that a warm iteration executes, or a whole command
    Instructions,
    /// The WebAssembly instructions that the first iteration of a new instance executes
    FirstInstructions,
    /// The size of the module's memory after a test
    LinearMemory,
    /// The time from starting a process until its guest is ready
    Startup,
    /// A command's time outside its `_start`
    Load,
    /// A command's time inside its `_start`
    Run,
    /// The time from the module's bytes to the first correct result, on one core and with no cache
    Cold,
    /// The part of `cold` that compiles the module
    Compile,
    /// The part of `cold` that makes an instance, with its start function
    Instantiate,
    /// The part of `cold` that is the first call, or a command's `_start`
    FirstCall,
    /// As `cold`, but from a precompiled file
    Start,
    /// What the runtime needs for an empty module, which `cold` leaves out
    EmptyStart,
    /// The peak resident memory of the guest's processes
    Memory,
    /// The size of the module
    Size,
    /// The size of the module after gzip at level 9
    SizeGzip,
    /// The size of the module after Brotli at quality 11
    SizeBrotli,
    /// The size of what compiling ahead of time made
    CodeSize,
}

/// What a measure is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Nanoseconds,
    Bytes,
    Count,
    /// Whatever the program or the imported file said. [`crate::run::Timing`] names it.
    Stated,
}

/// How a measure's samples become one figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Summary {
    Median,
    Highest,
    /// Every sample would be the same, so one is enough.
    Exact,
    /// The samples are exact, but iterations can differ. The figure is their mean, and its interval is their range.
    MeanOfCalls,
}

impl Measure {
    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Time | Self::Warmup | Self::Startup | Self::Load | Self::Run => Unit::Nanoseconds,
            Self::Cold | Self::Compile | Self::Instantiate | Self::FirstCall | Self::Start | Self::EmptyStart => {
                Unit::Nanoseconds
            }
            Self::Memory | Self::LinearMemory | Self::Size | Self::SizeGzip | Self::SizeBrotli | Self::CodeSize => {
                Unit::Bytes
            }
            Self::Instructions | Self::FirstInstructions => Unit::Count,
            Self::Figure | Self::Rate => Unit::Stated,
        }
    }

    pub(crate) fn summary(self) -> Summary {
        match self {
            Self::Memory => Summary::Highest,
            Self::FirstInstructions
            | Self::LinearMemory
            | Self::Size
            | Self::SizeGzip
            | Self::SizeBrotli
            | Self::CodeSize => Summary::Exact,
            Self::Instructions => Summary::MeanOfCalls,
            _ => Summary::Median,
        }
    }

    /// Whether slowdowns are ratios of it. A run has one such measure.
    pub fn stands_for_time(self) -> bool {
        matches!(self, Self::Time | Self::Figure | Self::Rate)
    }

    /// Whether more of it is called slower.
    pub fn is_a_time(self) -> bool {
        matches!(self.unit(), Unit::Nanoseconds | Unit::Stated)
    }

    /// Whether its samples come from cold starts, which a run makes only if it is asked for one of these measures.
    pub fn is_of_cold_start(self) -> bool {
        matches!(
            self,
            Self::Cold | Self::Compile | Self::Instantiate | Self::FirstCall | Self::Start | Self::EmptyStart
        )
    }

    /// Turns an amount into a *cost*, of which less is always better. Applied to a cost, it gives the amount back.
    pub(crate) fn cost(self, amount: Amount) -> Amount {
        if self == Self::Rate { Amount(amount.0.recip()) } else { amount }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
