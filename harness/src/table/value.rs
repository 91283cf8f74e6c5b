//! One entry of a table, and how it is written for people and for programs.

use serde::{Serialize, Serializer};

use crate::measure::{Measure, Unit};
use crate::quantity::{Amount, Estimate, Nanos, Ratio};
use crate::words::thousands;

/// An entry that knows its unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Empty,
    Text(String),
    Count(u64),
    Ratio(Ratio),
    Nanos(Nanos),
    Bytes(u64),
    /// A number of instructions. A mean over calls need not be whole.
    Instructions(Amount),
    /// An amount in a unit that a program or an imported file stated.
    Stated(Amount),
    /// Words that stand for a number, and sort by it.
    Figure(String, f64),
    /// A word, and a detail after it that a narrow table can do without.
    Detailed(String, String),
}

impl<Inner: Into<Value>> From<Option<Inner>> for Value {
    fn from(inner: Option<Inner>) -> Self {
        inner.map_or(Self::Empty, Into::into)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text) }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl From<Ratio> for Value {
    fn from(ratio: Ratio) -> Self {
        Self::Ratio(ratio)
    }
}

impl From<Nanos> for Value {
    fn from(time: Nanos) -> Self {
        Self::Nanos(time)
    }
}

impl Value {
    /// An amount of `measure`, in that one's unit.
    pub fn of(measure: Measure, amount: Amount) -> Self {
        match measure.unit() {
            Unit::Nanoseconds => Self::Nanos(Nanos(amount.0)),
            Unit::Bytes => Self::Bytes(amount.0.round() as u64),
            Unit::Count => Self::Instructions(amount),
            Unit::Stated => Self::Stated(amount),
        }
    }

    /// A change, such as `+4.2%`.
    pub fn change(ratio: Ratio) -> Self {
        Self::Figure(ratio.as_change(), ratio.0)
    }

    /// A number of calls.
    pub fn calls(calls: u64) -> Self {
        Self::Figure(format!("{} calls", thousands(calls)), calls as f64)
    }

    pub fn drop_detail(&mut self) {
        if let Self::Detailed(word, _) = self {
            *self = Self::Text(std::mem::take(word));
        }
    }

    /// `2.89–2.97`.
    pub fn interval(estimate: Estimate) -> Option<Self> {
        let (low, high) = estimate.interval?;
        Some(Self::Figure(format!("{low}–{high}"), (high / low).0))
    }

    /// The number that the entry sorts by.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Empty | Self::Text(_) | Self::Detailed(..) => None,
            Self::Count(number) | Self::Bytes(number) => Some(number as f64),
            Self::Ratio(Ratio(number)) | Self::Nanos(Nanos(number)) | Self::Stated(Amount(number)) => Some(number),
            Self::Instructions(Amount(number)) | Self::Figure(_, number) => Some(number),
        }
    }

    /// Rounded, with its unit, on one line.
    pub fn for_people(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Figure(text, _) => one_line(text),
            Self::Detailed(word, detail) => format!("{word} {detail}"),
            Self::Count(count) => count.to_string(),
            Self::Ratio(ratio) => ratio.to_string(),
            Self::Stated(amount) => to_digits(*amount, 6).to_string(),
            Self::Instructions(Amount(count)) => thousands(count.round() as u64),
            Self::Nanos(nanos) => Self::scaled(nanos.0, 1000.0, ["ns", "µs", "ms", "s"]),
            Self::Bytes(bytes) => Self::scaled(*bytes as f64, 1024.0, ["B", "KiB", "MiB", "GiB"]),
        }
    }

    /// To three digits, in the first of `units` that keeps it under 1,000. Each is `step` times the one before it.
    pub fn scaled(mut number: f64, step: f64, units: [&str; 4]) -> String {
        let mut unit = 0;
        while number >= 999.5 && unit + 1 < units.len() {
            number /= step;
            unit += 1;
        }
        let decimals = usize::from(number < 99.95) + usize::from(number < 9.995);
        format!("{number:.decimals$} {}", units[unit])
    }

    /// Bare, in the column's unit.
    pub fn for_programs(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Figure(text, _) | Self::Detailed(text, _) => text.clone(),
            Self::Count(number) | Self::Bytes(number) => number.to_string(),
            Self::Ratio(ratio) => format!("{:.4}", ratio.0),
            Self::Nanos(Nanos(number)) | Self::Instructions(Amount(number)) => rounded(*number).to_string(),
            Self::Stated(amount) => to_digits(*amount, 12).to_string(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_none(),
            Self::Text(text) | Self::Figure(text, _) | Self::Detailed(text, _) => serializer.serialize_str(text),
            Self::Count(number) | Self::Bytes(number) => serializer.serialize_u64(*number),
            Self::Ratio(Ratio(number)) | Self::Nanos(Nanos(number)) | Self::Instructions(Amount(number)) => {
                serializer.serialize_f64(rounded(*number))
            }
            Self::Stated(amount) => serializer.serialize_f64(to_digits(*amount, 12)),
        }
    }
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

/// Rounded to this many significant digits, because nothing is known of the size of a stated unit.
fn to_digits(Amount(number): Amount, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

/// What a runtime printed can hold line breaks and terminal escapes.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
