//! The rows of formats 1 and 2, and what each of them stands for today.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::measure::Measure;
use crate::probe::{IdleValue, Reading};
use crate::quantity::Amount;
use crate::run::{Block, Failure, FailureKind, FailureScope, Manifest, Method, ModuleSample, Sample, Span};
use crate::store::rows::Row;

/// The `cell` of a row whose two times are the probe's reading for the sample before it.
pub(super) const READING: &str = ".probe";
/// The `cell` of a row whose two times have the idle value as their ratio.
const IDLE: &str = ".idle";

impl Row for SampleRow {
    const FILE: &str = "samples.csv";
    const HEADER: &str = "round,attempt,group,cell,test,phase,iterations,nanos,cpu_nanos";
}

impl Row for FailureRow {
    const FILE: &str = "failures.csv";
    const HEADER: &str = "round,attempt,group,cell,test,kind,message";
}

impl Row for CostRow {
    const FILE: &str = "costs.csv";
    const HEADER: &str = "round,cell,startup_nanos,peak_bytes";
}

#[derive(Serialize, Deserialize)]
pub(super) struct SampleRow {
    pub round: u32,
    /// It grew each time that the run was resumed.
    pub attempt: u32,
    pub group: u32,
    pub cell: String,
    pub test: String,
    pub phase: Phase,
    iterations: u64,
    /// By the guest's clock.
    nanos: u64,
    /// The guest's CPU time and its own waiting. The lesser of the two times counts.
    cpu_nanos: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Phase {
    Warmup,
    /// A warm-up that reached its limit.
    Unsettled,
    Measure,
    /// This row ends a block. Samples that no such row follows were interrupted.
    Done,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FailureRow {
    round: u32,
    attempt: u32,
    group: u32,
    pub cell: String,
    pub test: String,
    kind: FailureKind,
    message: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CostRow {
    pub round: u32,
    /// A cell's id. After it, `#load`, `#run` or `#module` gave one of the next two columns another meaning.
    pub cell: String,
    startup_nanos: Option<u64>,
    peak_bytes: Option<u64>,
}

/// The blocks that a `done` row ends. Of several attempts at one block, the last counts.
pub(super) fn blocks(rows: Vec<SampleRow>, manifest: &Manifest) -> Vec<Block> {
    let (mut open, mut closed) = (HashMap::<_, Block>::new(), BTreeMap::new());
    let mut rows = rows.into_iter().peekable();
    while let Some(first) = rows.next() {
        let (round, group, test, attempt) = (first.round, first.group, first.test.clone(), first.attempt);
        let new = || Block { round, group, test: test.clone(), ..Block::default() };
        let block = open.entry((round, group, test.clone(), attempt)).or_insert_with(new);
        let follows =
            |row: &SampleRow| (row.round, row.group, &row.test, row.attempt) == (round, group, &test, attempt);
        for row in [first].into_iter().chain(std::iter::from_fn(|| rows.next_if(follows))) {
            if row.phase == Phase::Done {
                closed.insert((round, group, test.clone()), std::mem::replace(block, new()));
            } else {
                row.add_to(block, manifest);
            }
        }
    }
    closed.into_values().collect()
}

impl SampleRow {
    fn add_to(self, block: &mut Block, manifest: &Manifest) {
        let (elapsed, own) = (Duration::from_nanos(self.nanos), self.cpu_nanos.map(Duration::from_nanos));
        let reading = own.map(|narrow| Reading { wide: elapsed, narrow });
        match (&*self.cell, block.samples.last_mut()) {
            (IDLE, _) => block.idle_value = reading.map(|it| IdleValue { ratio: it.ratio(), yardstick: it.narrow }),
            (READING, Some(sample)) => sample.reading = reading,
            (READING, None) => {}
            _ => {
                let span = Span { elapsed, withheld: own.map(|own| elapsed.saturating_sub(own)) };
                block.samples.push(self.into_sample(span, manifest));
            }
        }
    }

    fn into_sample(self, span: Span, manifest: &Manifest) -> Sample {
        let Self { cell, iterations, phase, .. } = self;
        let sample = Sample { cell, iterations, total: span.net().into(), ..Sample::default() };
        if phase != Phase::Measure {
            return Sample { measure: Measure::Warmup, settled: Some(phase == Phase::Warmup), ..sample };
        }
        // A figure, and an imported time, was stored as so many iterations that it kept its digits.
        let (measure, each) = (manifest.timing.measure, sample.per_iteration().0);
        let once = |total: f64| Sample { measure, total: Amount(total), iterations: 1, ..sample.clone() };
        match (manifest.plan.method, measure) {
            (Method::Imported, Measure::Rate) => once(each.recip()),
            (Method::Imported, _) => once(each),
            (Method::Process, Measure::Rate) => Sample { span: Some(span), ..once(1e9 / each) },
            (Method::Process, _) => Sample { span: Some(span), ..once(each) },
            _ => Sample { span: Some(span), ..sample },
        }
    }
}

impl FailureRow {
    pub fn into_failure(self) -> Failure {
        let Self { round, group, cell, test, kind, message, .. } = self;
        Failure { round, group, cell, test, kind, scope: FailureScope::Run, message }
    }
}

impl CostRow {
    pub fn into_samples(self) -> Vec<ModuleSample> {
        let (cell, of_time, of_bytes) = match self.cell.rsplit_once('#') {
            Some((cell, "load")) => (cell, Measure::Load, Measure::Memory),
            Some((cell, "run")) => (cell, Measure::Run, Measure::Memory),
            Some((cell, "module")) => (cell, Measure::Startup, Measure::Size),
            _ => (&*self.cell, Measure::Startup, Measure::Memory),
        };
        let sample = |(measure, value): (Measure, Option<u64>)| {
            Some(ModuleSample { round: Some(self.round), sample: Sample::new(cell, measure, Amount(value? as f64)) })
        };
        [(of_time, self.startup_nanos), (of_bytes, self.peak_bytes)].into_iter().filter_map(sample).collect()
    }
}
