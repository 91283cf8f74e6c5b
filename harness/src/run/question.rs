//! What a run was made to decide, so that its report can answer that.

use serde::{Deserialize, Serialize};

use crate::compare::{Options, Sides};

/// A question beyond how fast each cell is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    /// Does the head pass a gate?
    Gate {
        /// The base and the head.
        sides: Sides,
        /// The limits.
        options: Options,
    },
    /// Which of the builds that `tune` found should be shipped?
    Tune {
        /// The variant as it was given.
        base: String,
    },
}
