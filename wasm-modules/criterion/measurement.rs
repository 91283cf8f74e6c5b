//! The traits with which benches name what they measure. Whatever they name, they are timed by the clock.

use std::time::{Duration, Instant};

use crate::Throughput;

pub trait ValueFormatter {
    fn format_value(&self, value: f64) -> String {
        value.to_string()
    }

    fn format_throughput(&self, _throughput: &Throughput, value: f64) -> String {
        value.to_string()
    }

    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str;
    fn scale_throughputs(&self, typical: f64, throughput: &Throughput, values: &mut [f64]) -> &'static str;
    fn scale_for_machines(&self, values: &mut [f64]) -> &'static str;
}

pub trait Measurement {
    type Intermediate;
    type Value;

    fn start(&self) -> Self::Intermediate;
    fn end(&self, started: Self::Intermediate) -> Self::Value;
    fn add(&self, first: &Self::Value, second: &Self::Value) -> Self::Value;
    fn zero(&self) -> Self::Value;
    fn to_f64(&self, value: &Self::Value) -> f64;
    fn formatter(&self) -> &dyn ValueFormatter;

    /// What a bench that times itself has reported, if that is a time.
    #[doc(hidden)]
    fn as_time(_value: &Self::Value) -> Option<Duration> {
        None
    }
}

pub struct WallTime;

impl ValueFormatter for WallTime {
    fn scale_values(&self, _typical: f64, _values: &mut [f64]) -> &'static str {
        "ns"
    }

    fn scale_throughputs(&self, _typical: f64, _throughput: &Throughput, _values: &mut [f64]) -> &'static str {
        "ns"
    }

    fn scale_for_machines(&self, _values: &mut [f64]) -> &'static str {
        "ns"
    }
}

impl Measurement for WallTime {
    type Intermediate = Instant;
    type Value = Duration;

    fn start(&self) -> Instant {
        Instant::now()
    }

    fn end(&self, started: Instant) -> Duration {
        started.elapsed()
    }

    fn add(&self, first: &Duration, second: &Duration) -> Duration {
        *first + *second
    }

    fn zero(&self) -> Duration {
        Duration::ZERO
    }

    fn to_f64(&self, value: &Duration) -> f64 {
        value.as_nanos() as f64
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }

    fn as_time(value: &Duration) -> Option<Duration> {
        Some(*value)
    }
}
