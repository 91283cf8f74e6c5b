//! The name of a bench, and how much it works on.

use std::fmt::Display;

/// The part of a bench's name that follows its group's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BenchmarkId {
    pub(crate) function: Option<String>,
    pub(crate) parameter: Option<String>,
}

impl BenchmarkId {
    pub fn new<S: Into<String>, P: Display>(function: S, parameter: P) -> Self {
        Self { function: Some(function.into()), parameter: Some(parameter.to_string()) }
    }

    pub fn from_parameter<P: Display>(parameter: P) -> Self {
        Self { function: None, parameter: Some(parameter.to_string()) }
    }

    /// The whole name, as criterion prints it.
    pub(crate) fn in_group(&self, group: &str) -> String {
        let parts = [Some(group), self.function.as_deref(), self.parameter.as_deref()];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }
}

/// A [`BenchmarkId`], or any text.
pub trait NamesBench {
    fn into_id(self) -> BenchmarkId;
}

impl NamesBench for BenchmarkId {
    fn into_id(self) -> BenchmarkId {
        self
    }
}

impl<S: Into<String>> NamesBench for S {
    fn into_id(self) -> BenchmarkId {
        BenchmarkId { function: Some(self.into()), parameter: None }
    }
}

/// How much one iteration works on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Throughput {
    Bits(u64),
    Bytes(u64),
    BytesDecimal(u64),
    Elements(u64),
    ElementsAndBytes { elements: u64, bytes: u64 },
}

impl Throughput {
    /// The amount and its unit, which is empty for bytes.
    pub(crate) fn parts(&self) -> (u64, &'static str) {
        match *self {
            Self::Bits(bits) => (bits, "bits"),
            Self::Bytes(bytes) | Self::BytesDecimal(bytes) | Self::ElementsAndBytes { bytes, .. } => (bytes, ""),
            Self::Elements(elements) => (elements, "elements"),
        }
    }
}
