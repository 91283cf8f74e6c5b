//! A run as it is in use: a manifest, and the samples and failures from which every table is derived.
//! How it lies on disk is the business of `store`.

mod cell;
mod durations;
mod manifest;
mod parameters;
mod question;
mod samples;
mod timing;

pub use cell::{Cell, LabelledVariant, ONLY_VARIANT, Origin, Problem, Role, Status};
pub use manifest::{Answers, Commit, Host, Layouts, MAX_SHARDS, Manifest, Method, NO_RESULT, Plan, Shard, Suite, Test};
pub use parameters::{Allowance, LayoutParameters, Parameters, WithheldLimit};
pub use question::Question;
pub use samples::{Block, Count, Failure, FailureKind, FailureScope, ModuleSample, Sample, Span};
pub use timing::{TimeSource, Timing};

pub use crate::store::{MANIFEST_FILE, Writer};

/// Everything that a run folder holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// What the run set out to measure, with what, and where.
    pub manifest: Manifest,
    /// The samples of the tests.
    pub blocks: Vec<Block>,
    /// What counting has shown of the tests.
    pub counts: Vec<Count>,
    /// The samples that belong to no one test.
    pub module_samples: Vec<ModuleSample>,
    /// The tests that failed.
    pub failures: Vec<Failure>,
}
