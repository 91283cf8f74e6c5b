//! What a run found, in sentences. Each reads the same values as a table, and the statistics choose its verbs.

mod changes;
mod conduct;
mod leaders;
mod weak_spots;

pub(super) use changes::{of_builds, of_comparison, of_trends};
pub(super) use conduct::{costs, coverage, method, troubles};
pub(super) use leaders::leaders;
pub(super) use weak_spots::weak_spots;
