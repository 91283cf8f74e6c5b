//! Units of time and of rate, and how each converts to a time in which lower is better.

use std::fmt;

use wasmgauge_harness::run::{TimeSource, Timing};
use wasmgauge_harness::{Measure, Nanos};

/// The base of every plain time.
const NANOS: &str = "ns";
/// The base of a rate that names no unit.
const INVERSE_RATE: &str = "1/rate";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct InputUnit {
    /// What values convert to, such as `ns`, `ns per byte` or `cycles`. Only equal bases compare.
    pub base: Option<String>,
    /// The time, in the base, that a value of 1 stands for.
    factor: f64,
    pub is_rate: bool,
}

impl InputUnit {
    /// That of times whose file names none.
    pub const UNSTATED: Self = Self { base: None, factor: 1.0, is_rate: false };

    pub fn seconds() -> Self {
        Self::time(NANOS, 1e9)
    }

    /// A cost that converts to nothing else, such as cycles.
    pub fn count_of(what: &str) -> Self {
        Self::time(what, 1.0)
    }

    /// A rate that names no unit.
    pub fn bare_rate() -> Self {
        Self::rate(INVERSE_RATE, 1.0)
    }

    fn time(base: &str, factor: f64) -> Self {
        Self { base: Some(base.to_owned()), factor, is_rate: false }
    }

    fn rate(base: &str, factor: f64) -> Self {
        Self { is_rate: true, ..Self::time(base, factor) }
    }

    /// What a run says of results that were converted to this unit's base.
    pub fn timing(&self) -> Timing {
        let (measure, unit) = match self.base.as_deref() {
            Some(NANOS) => (Measure::Time, None),
            Some(INVERSE_RATE) => (Measure::Rate, None),
            _ => (Measure::Figure, self.base.clone()),
        };
        Timing { source: TimeSource::Clock, measure, unit, label: None }
    }

    pub fn to_base(&self, value: f64) -> f64 {
        if self.is_rate { self.factor / value } else { self.factor * value }
    }

    /// Reads one word, such as `ms`, `MB/s`, `ns/op` or `Mbps`.
    pub fn parse(word: &str) -> Option<Self> {
        let Some((above, below)) = word.split_once('/') else {
            return cost(word).map(|(base, factor)| Self::time(base, factor)).or_else(|| Self::abbreviated_rate(word));
        };
        match (cost(above), cost(below)) {
            (Some((base, factor)), None) => {
                let (work, amount) = work(below);
                Some(Self::time(&format!("{base} per {work}"), factor / amount))
            }
            (None, Some((base, factor))) => {
                let (work, amount) = work(above);
                Some(Self::rate(&format!("{base} per {work}"), factor / amount))
            }
            _ => None,
        }
    }

    fn abbreviated_rate(word: &str) -> Option<Self> {
        let lower = word.to_lowercase();
        let per_second = match &*lower {
            "cpb" => return Self::parse("cycles/B"),
            "hz" | "khz" | "mhz" | "ghz" => lower.replace("hz", "op"),
            "flops" | "kflops" | "mflops" | "gflops" | "kops" | "mops" | "gops" => lower,
            "bps" | "kbps" | "mbps" | "gbps" => word.get(..word.len().checked_sub(2)?)?.to_owned(),
            "fps" => "frame".to_owned(),
            "rps" | "qps" | "tps" | "iops" => "op".to_owned(),
            "mips" => "Minstruction".to_owned(),
            _ => return None,
        };
        Self::parse(&format!("{per_second}/s"))
    }
}

/// The length of the unit of time that `word` names, such as `ms`, `Seconds` or `ns/op`.
pub fn time_in(word: &str) -> Option<Nanos> {
    let unit = InputUnit::parse(word).filter(|unit| !unit.is_rate)?;
    matches!(unit.base.as_deref()?, NANOS | "ns per operation").then_some(Nanos(unit.factor))
}

/// Whether `word` is a rate, such as `ops/s`, or a cost, such as `ms` or `cycles/B`. `None` if it is no known unit.
pub fn is_rate(word: &str) -> Option<bool> {
    InputUnit::parse(word).map(|unit| unit.is_rate)
}

/// The base and the factor of a unit of time, or of something that is counted in its place.
fn cost(word: &str) -> Option<(&'static str, f64)> {
    // In upper case, the micro sign is a Greek mu. A file in a Windows code page loses it altogether.
    let word = word.to_lowercase().replace(['µ', 'μ', '\u{fffd}'], "u");
    let nanos = match &*word {
        "ps" | "picosecond" | "picoseconds" => 1e-3,
        "ns" | "nsec" | "nsecs" | "nanos" | "nanosecond" | "nanoseconds" => 1.0,
        "us" | "usec" | "usecs" | "micros" | "microsecond" | "microseconds" => 1e3,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => 1e6,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e9,
        "mins" | "minute" | "minutes" => 60e9,
        "h" | "hr" | "hour" | "hours" => 3600e9,
        "cycle" | "cycles" => return Some(("cycles", 1.0)),
        "kcycles" => return Some(("cycles", 1e3)),
        "mcycles" => return Some(("cycles", 1e6)),
        "gcycles" => return Some(("cycles", 1e9)),
        _ => return None,
    };
    Some((NANOS, nanos))
}

/// The kind of work that a word such as `MiB` or `kops` counts, and how much of it.
fn work(word: &str) -> (String, f64) {
    const KI: f64 = 1024.0;
    const PREFIXES: [(&str, f64); 9] = [
        ("", 1.0),
        ("ki", KI),
        ("mi", KI * KI),
        ("gi", KI * KI * KI),
        ("ti", KI * KI * KI * KI),
        ("k", 1e3),
        ("m", 1e6),
        ("g", 1e9),
        ("t", 1e12),
    ];
    let lower = word.to_lowercase();
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    let known = PREFIXES.iter().find_map(|&(prefix, amount)| match singular.strip_prefix(prefix)? {
        // People write `Mb` for bits and for bytes, so it converts to neither.
        "b" if !word.contains('B') => Some(("b", amount)),
        "b" | "byte" => Some(("byte", amount)),
        "bit" => Some(("byte", amount / 8.0)),
        "" | "1" | "op" | "operation" | "it" | "iter" | "iteration" | "run" | "call" => Some(("operation", amount)),
        "flop" => Some(("flop", amount)),
        "instruction" => Some(("instruction", amount)),
        _ => None,
    });
    let (kind, amount) = known.unwrap_or((singular, 1.0));
    (kind.to_owned(), amount)
}

/// Words that follow `has`.
impl fmt::Display for InputUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.base.as_deref() {
            None => f.write_str("values of no stated unit"),
            Some(NANOS) => f.write_str("times"),
            Some(INVERSE_RATE) => f.write_str("rates of no stated unit"),
            Some(base) if self.is_rate => write!(f, "rates that give `{base}`"),
            Some(base) => write!(f, "values in `{base}`"),
        }
    }
}
