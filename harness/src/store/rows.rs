//! The rows of a run's CSV files, and how they convert to and from the types in use.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use crate::measure::Measure;
use crate::probe::{IdleValue, Reading};
use crate::quantity::{Amount, Ratio};
use crate::run::{Block, Count, Failure, ModuleSample, Sample, Span};

/// A kind of row, and the file that holds it.
pub(super) trait Row: Serialize + DeserializeOwned {
    const FILE: &str;
    const HEADER: &str;
}

impl Row for SampleRow {
    const FILE: &str = "samples.csv";
    const HEADER: &str = "round,group,cell,test,measure,value,iterations,elapsed_nanos,withheld_nanos,\
                          probe_wide_nanos,probe_narrow_nanos,settled";
}

impl Row for BlockRow {
    const FILE: &str = "blocks.csv";
    const HEADER: &str = "round,group,test,samples,idle_value,yardstick_nanos,makes_up_for";
}

impl Row for Failure {
    const FILE: &str = "failures.csv";
    const HEADER: &str = "round,group,cell,test,kind,scope,message";
}

/// A sample of a block has a round, a group and a test. A count has only a test, and a sample of a whole module has at
/// most a round.
#[derive(Serialize, Deserialize)]
pub(super) struct SampleRow {
    pub round: Option<u32>,
    pub group: Option<u32>,
    cell: String,
    pub test: String,
    measure: Measure,
    #[serde(serialize_with = "plain_number")]
    value: f64,
    iterations: u64,
    elapsed_nanos: Option<u64>,
    withheld_nanos: Option<u64>,
    probe_wide_nanos: Option<u64>,
    probe_narrow_nanos: Option<u64>,
    settled: Option<YesOrNo>,
}

/// A spreadsheet would rewrite `true` as `TRUE`, and leaves these words alone.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum YesOrNo {
    Yes,
    No,
}

/// Says that a block is whole. It is written after the block's samples.
#[derive(Serialize, Deserialize)]
pub(super) struct BlockRow {
    pub round: u32,
    pub group: u32,
    pub test: String,
    /// How many rows of `samples.csv` it has.
    pub samples: usize,
    idle_value: Option<f64>,
    yardstick_nanos: Option<u64>,
    makes_up_for: Option<u32>,
}

/// Writes `1200` and not `1200.0`.
fn plain_number<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}

impl SampleRow {
    pub fn of_block(block: &Block, sample: &Sample) -> Self {
        Self { group: Some(block.group), test: block.test.clone(), ..Self::new(Some(block.round), sample) }
    }

    pub fn of_count(Count { test, sample }: &Count) -> Self {
        Self { test: test.clone(), ..Self::new(None, sample) }
    }

    pub fn of_module(ModuleSample { round, sample }: &ModuleSample) -> Self {
        Self::new(*round, sample)
    }

    fn new(round: Option<u32>, sample: &Sample) -> Self {
        let nanos = |time: Duration| time.as_nanos() as u64;
        Self {
            round,
            group: None,
            cell: sample.cell.clone(),
            test: String::new(),
            measure: sample.measure,
            value: sample.total.0,
            iterations: sample.iterations,
            elapsed_nanos: sample.span.map(|span| nanos(span.elapsed)),
            withheld_nanos: sample.span.and_then(|span| span.withheld).map(nanos),
            probe_wide_nanos: sample.reading.map(|reading| nanos(reading.wide)),
            probe_narrow_nanos: sample.reading.map(|reading| nanos(reading.narrow)),
            settled: sample.settled.map(|settled| if settled { YesOrNo::Yes } else { YesOrNo::No }),
        }
    }

    pub fn into_sample(self) -> Sample {
        let time = |nanos: Option<u64>| nanos.map(Duration::from_nanos);
        let loops = time(self.probe_wide_nanos).zip(time(self.probe_narrow_nanos));
        Sample {
            cell: self.cell,
            measure: self.measure,
            total: Amount(self.value),
            iterations: self.iterations,
            span: time(self.elapsed_nanos).map(|elapsed| Span { elapsed, withheld: time(self.withheld_nanos) }),
            reading: loops.map(|(wide, narrow)| Reading { wide, narrow }),
            settled: self.settled.map(|word| word == YesOrNo::Yes),
        }
    }
}

impl BlockRow {
    pub fn of(&Block { round, group, ref test, ref samples, idle_value, makes_up_for }: &Block) -> Self {
        let yardstick_nanos = idle_value.map(|it| it.yardstick.as_nanos() as u64);
        let idle_value = idle_value.map(|it| (it.ratio.0 * 1e6).round() / 1e6);
        Self { round, group, test: test.clone(), samples: samples.len(), idle_value, yardstick_nanos, makes_up_for }
    }

    pub fn into_block(self, samples: Vec<Sample>) -> Block {
        let stored = self.idle_value.zip(self.yardstick_nanos);
        let idle_value =
            stored.map(|(ratio, nanos)| IdleValue { ratio: Ratio(ratio), yardstick: Duration::from_nanos(nanos) });
        Block {
            round: self.round,
            group: self.group,
            test: self.test,
            samples,
            idle_value,
            makes_up_for: self.makes_up_for,
        }
    }
}
