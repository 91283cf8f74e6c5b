//! What a run's slowdowns are ratios of.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::measure::Measure;
use crate::words::distinct;

/// The measure that stands for a test's time, and where its samples came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// What the samples were read from.
    pub source: TimeSource,
    /// [`Measure::Time`], or [`Measure::Figure`] or [`Measure::Rate`] in its place.
    pub measure: Measure,
    /// The unit of a figure or a rate, such as `cycles` or `MB/s`, if the program or the imported file stated one.
    pub unit: Option<String>,
    /// The words that the program printed around a figure whose unit is not understood, since they may hold that unit.
    pub label: Option<String>,
}

/// What a sample's time was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeSource {
    /// A clock around all of the work.
    #[default]
    Clock,
    /// A clock between the program's calls of `bench.start` and `bench.end`.
    Markers,
    /// What the program printed.
    Reported,
}

impl Timing {
    /// Whether figures of the two are in one unit. A label can only show a difference where both have one.
    pub(crate) fn compares_with(&self, other: &Self) -> bool {
        let labels_differ = self.label.as_ref().zip(other.label.as_ref()).is_some_and(|(own, its)| own != its);
        (self.source, self.measure, &self.unit) == (other.source, other.measure, &other.unit) && !labels_differ
    }

    /// The measures that a user has asked for, with `time` standing for this run's measure of time.
    pub(crate) fn resolve(&self, asked: &[Measure]) -> Vec<Measure> {
        distinct(asked.iter().map(|&measure| if measure == Measure::Time { self.measure } else { measure }))
    }
}

/// As in `rate in MB/s (reported)`.
impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = self.unit.as_ref().map(|unit| format!(" in {unit}")).unwrap_or_default();
        let label = self.label.as_ref().map(|label| format!(" beside `{label}`")).unwrap_or_default();
        write!(f, "{}{unit}{label} ({})", self.measure, format!("{:?}", self.source).to_lowercase())
    }
}
