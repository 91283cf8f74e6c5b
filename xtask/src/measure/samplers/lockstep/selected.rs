//! A test as the user has selected it, and how its output reads.

use wasmgauge_harness::run::Test;
use wasmparser::ValType;

use crate::measure::protocol::Printed;

#[derive(Clone, Default)]
pub struct SelectedTest {
    pub test: Test,
    /// Its name in the protocol, which is one word.
    pub word: String,
    /// The place of its program among a cell's.
    pub program: usize,
    /// Whether it is one of criterion's benches. A process serves only one of those.
    pub is_criterions: bool,
    /// Its output, if the suite states that.
    pub expected: Option<Vec<u8>>,
    /// Whether the suite lists it as long. The preflight then runs it only once.
    pub is_listed_as_long: bool,
    /// The types of its results, if it is one call of a user's export.
    pub result_types: Option<Vec<ValType>>,
    /// Whether that call has an `@FILE`.
    pub takes_file: bool,
    /// Whether its output may differ between cells, and between calls.
    pub is_unchecked: bool,
    /// If it is a test of a JavaScript benchmark, the variant whose result is the right one.
    pub result_of: Option<String>,
}

impl SelectedTest {
    /// Whether it is one call of a user's export. No compiler can remove that, so its time is true however short it is.
    pub fn is_export(&self) -> bool {
        self.result_types.is_some()
    }

    /// Whether it is a test of a JavaScript benchmark.
    pub fn is_javascript(&self) -> bool {
        self.result_of.is_some()
    }

    /// The driver prints a line for each result of an export, and then the checksum of each file that the call changed.
    pub fn has_changed_input(&self, printed: &Printed) -> bool {
        self.result_types
            .as_ref()
            .is_some_and(|types| String::from_utf8_lossy(&printed.out).lines().count() > types.len())
    }

    /// What the test `printed`, with an export's results as one line that a person can read.
    pub fn in_words(&self, printed: Printed) -> Printed {
        let Some(types) = &self.result_types else { return printed };
        Printed { out: results_in_words(&printed.out, types).join(", ").into_bytes(), ..printed }
    }
}

/// Each line that the driver printed of results with these `types`. It prints a float as the bits of an `f64`.
pub fn results_in_words(printed: &[u8], types: &[ValType]) -> Vec<String> {
    let in_words = |(place, line): (usize, &str)| match (types.get(place), line.parse::<i64>()) {
        (Some(ValType::F32), Ok(bits)) => format!("{:?}", f64::from_bits(bits as u64) as f32),
        (Some(ValType::F64), Ok(bits)) => format!("{:?}", f64::from_bits(bits as u64)),
        (Some(_), _) => line.to_owned(),
        (None, _) => format!("a changed file (checksum {line})"),
    };
    String::from_utf8_lossy(printed).lines().enumerate().map(in_words).collect()
}
