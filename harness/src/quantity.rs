//! The kinds of number that a run's figures come in. Each is a type, so that a logarithm is never taken for a ratio.
//! A time that was read from a clock is a plain [`Duration`].

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Div, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::words::thousands;

/// Declares a number that can be sorted, and converted for the functions in [`crate::stats`].
macro_rules! quantity {
    ($(#[$description:meta])* $name:ident) => {
        $(#[$description])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name(pub f64);

        impl Eq for $name {}

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.total_cmp(&other.0)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl From<f64> for $name {
            fn from(number: f64) -> Self {
                Self(number)
            }
        }

        impl From<$name> for f64 {
            fn from(quantity: $name) -> Self {
                quantity.0
            }
        }
    };
}

quantity! {
    /// One amount divided by another of the same unit, such as a slowdown.
    Ratio
}
quantity! {
    /// A figure in the unit of its [`crate::Measure`].
    Amount
}
quantity! {
    /// A time in nanoseconds that was worked out, such as that of one iteration. It can be a fraction of one.
    Nanos
}
quantity! {
    /// The natural logarithm of a [`Ratio`] or an [`Amount`]. Means and variances are taken of these.
    Log
}

impl Ratio {
    /// The ratio of two equal amounts.
    pub const ONE: Self = Self(1.0);

    pub(crate) fn ln(self) -> Log {
        Log(self.0.ln())
    }

    /// How far it is from 1 in either direction, so that half and double are equally far.
    pub fn distance_from_one(self) -> Self {
        Self(self.0.max(self.0.recip()))
    }

    /// Whether it is within the `fraction` of 1.
    pub fn is_within(self, fraction: f64) -> bool {
        (self.0 - 1.0).abs() <= fraction
    }

    /// As a change, such as `+4.2%`. A percentage would hide the size of a large one, which is a factor: `×25` or `÷3,500`.
    pub fn as_change(self) -> String {
        let sign = if self > Self::ONE { '×' } else { '÷' };
        match self.distance_from_one().0 {
            factor @ 20.0..1e15 => format!("{sign}{}", thousands(factor.round() as u64)),
            _ => format!("{:+.1}%", (self.0 - 1.0) * 100.0),
        }
    }
}

/// To about three digits, and to four around 1, where the control's small errors must show.
impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = match self.0 {
            ..1.1 => 3,
            ..100.0 => 2,
            _ => 1,
        };
        write!(f, "{:.decimals$}", self.0)
    }
}

impl Amount {
    pub(crate) fn ln(self) -> Log {
        Log(self.0.ln())
    }
}

impl From<Duration> for Nanos {
    fn from(time: Duration) -> Self {
        Self(time.as_nanos() as f64)
    }
}

/// Every measure of time has the nanosecond as its unit.
impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self(time.as_nanos() as f64)
    }
}

impl Nanos {
    /// To the nearest nanosecond.
    pub fn to_duration(self) -> Duration {
        Duration::from_nanos(self.0.round() as u64)
    }
}

macro_rules! divides_to_a_ratio {
    ($($name:ident),*) => {$(
        impl Div for $name {
            type Output = Ratio;

            fn div(self, other: Self) -> Ratio {
                Ratio(self.0 / other.0)
            }
        }
    )*};
}

divides_to_a_ratio!(Ratio, Amount, Nanos);

/// The difference of two logarithms is the logarithm of the ratio.
impl Sub for Log {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// A figure and its 95% interval. A single round gives no interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate<Quantity = Ratio> {
    /// The figure itself.
    pub value: Quantity,
    /// The low and the high end.
    pub interval: Option<(Quantity, Quantity)>,
}

impl<Quantity: Copy + Ord> Estimate<Quantity> {
    /// Whether the whole interval is below `limit`.
    pub(crate) fn is_below(&self, limit: Quantity) -> bool {
        self.interval.is_some_and(|(_, high)| high < limit)
    }

    /// Whether the whole interval is above `limit`.
    pub(crate) fn is_above(&self, limit: Quantity) -> bool {
        self.interval.is_some_and(|(low, _)| low > limit)
    }

    /// Whether the two intervals have no value in common.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        other.interval.is_some_and(|(low, high)| self.is_below(low) || self.is_above(high))
    }

    /// An estimate of `value` with this interval, which is stretched to hold it if need be.
    pub(crate) fn around(&self, value: Quantity) -> Self {
        Self { value, interval: self.interval.map(|(low, high)| (low.min(value), high.max(value))) }
    }
}

impl Estimate {
    /// Whether the ratio differs from 1 beyond noise, and by more than the fraction `least`.
    pub fn differs(&self, least: f64) -> bool {
        (self.is_below(Ratio::ONE) || self.is_above(Ratio::ONE)) && !self.value.is_within(least)
    }

    /// As a change, such as `+4.2% (+3.1% to +5.3%)`.
    pub fn as_change(&self) -> String {
        let interval = self.interval.map(|(low, high)| format!(" ({} to {})", low.as_change(), high.as_change()));
        self.value.as_change() + &interval.unwrap_or_default()
    }
}
