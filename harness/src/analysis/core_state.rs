//! Whether a figure comes from a quiet core or a shared one, and how far each kind can be trusted.

use std::fmt;

use crate::run::{Allowance, Parameters};

/// Which samples a figure comes from. A run without the probe's readings has neither kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum CoreState {
    /// It comes from the samples that had a physical core to themselves.
    Quiet,
    /// It comes from all samples, because too few were quiet.
    Shared,
}

impl CoreState {
    /// The *allowance* for a time of this kind: the standard deviation of the noise between runs, which the rounds of
    /// one run cannot show. It widens the interval.
    pub fn time_allowance(self, parameters: &Parameters) -> f64 {
        self.choose(parameters.time_allowance)
    }

    /// The same for a slowdown. `variance_of_machine` is how much a test varies between rounds, layouts aside.
    pub fn slowdown_allowance(self, parameters: &Parameters, variance_of_machine: Option<f64>) -> f64 {
        let lasting_noise = parameters.lasting_share_of_noise * variance_of_machine.unwrap_or(0.0).sqrt();
        let allowance = parameters.slowdown_allowance;
        self.choose(Allowance { quiet: allowance.quiet.max(lasting_noise), ..allowance })
    }

    fn choose(self, allowance: Allowance) -> f64 {
        match self {
            Self::Quiet => allowance.quiet,
            Self::Shared => allowance.shared,
        }
    }
}

impl fmt::Display for CoreState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quiet => "quiet",
            Self::Shared => "shared",
        })
    }
}

/// The allowance for a mean over tests that are in these `states`, given the `allowance` for one test.
///
/// It is the plain mean, and does not shrink with the number of tests, because a neighbour moves all tests together.
/// Where the probe was not read, nothing shows that there was no neighbour, so the core is taken to be shared.
pub(super) fn mean_allowance(
    states: impl IntoIterator<Item = Option<CoreState>>,
    allowance: impl Fn(CoreState) -> f64,
) -> f64 {
    let each: Vec<f64> = states.into_iter().map(|state| allowance(state.unwrap_or(CoreState::Shared))).collect();
    each.iter().sum::<f64>() / each.len().max(1) as f64
}
