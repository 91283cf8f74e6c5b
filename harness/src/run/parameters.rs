//! The constants of the method. A run stores them, so that it is analysed by the values that it was measured with.
//! `docs/performance.md` has the measurements that they come from.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::durations;

/// Every threshold that decides which samples count, and how far an interval is widened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// A reading within this fraction of the idle value shows no neighbour. A looser limit lets light neighbours pass.
    pub idle_tolerance: f64,
    /// Two idle values within this fraction of each other are those of one CPU model.
    pub same_idle_value: f64,
    /// Two yardsticks within this factor of each other are of one kind of core. `None` takes all cores for one kind.
    pub same_kind_of_core: Option<f64>,
    /// How much of its time a quiet sample may have lost to other processes. `None` sets no limit.
    pub withheld_limit: Option<WithheldLimit>,
    /// A neighbour can come and go between two readings, so a round needs this many quiet samples of a test.
    pub least_quiet_samples: usize,
    /// Fewer quiet samples will do if together they last this long, because the probe was then read during them too.
    #[serde(rename = "least_quiet_nanos", with = "durations::nanos")]
    pub least_quiet_time: Duration,
    /// A sample's yardstick is the shortest among its own and those of this many samples on either side of it.
    pub yardstick_reach: usize,
    /// A cell is quiet if at most this share of its tests lacks quiet samples.
    pub most_shared_tests: f64,
    /// A test is *long* if an iteration takes more than this natively. Long tests are measured in fewer rounds.
    #[serde(rename = "long_test_nanos", with = "durations::nanos")]
    pub long_test: Duration,
    /// What a long test counts for in `most_shared_tests`. A neighbour that comes and goes disturbs nearly every long
    /// iteration, which should not cost the cell its `quiet`. The cell's interval still allows for that test in full.
    pub weight_of_long_test: f64,
    /// By how much two runs' slowdowns differ, beyond the noise within each run.
    pub slowdown_allowance: Allowance,
    /// The same for times, where no native build cancels what a neighbour does.
    pub time_allowance: Allowance,
    /// Where tests vary much between quiet rounds, the machine has a state that the probe does not see, such as how far
    /// AVX-512 lowers the frequency. This share of that standard deviation lasts through a whole run.
    pub lasting_share_of_noise: f64,
    /// A command has no slowdown where its `_start` takes less than this share of its process's time, because the ratio
    /// would be that of two start-ups. `None` sets no limit.
    pub least_run_share: Option<f64>,
    /// These apply only to a run that has layouts.
    #[serde(default)]
    pub layout: LayoutParameters,
}

/// How a run's layouts are averaged, and what is allowed for those that a cell lacks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayoutParameters {
    /// The share of each test's rounds that its mean leaves out at each end, rounded down.
    pub trimmed_share: f64,
    /// By how much one test differs between layouts where no cell of the run shows that, as a standard deviation.
    pub deviation_of_test: f64,
    /// The same for the mean of many tests.
    pub deviation_of_mean: f64,
}

impl Default for LayoutParameters {
    fn default() -> Self {
        Self { trimmed_share: 0.17, deviation_of_test: 0.06, deviation_of_mean: 0.0125 }
    }
}

/// The limit is `share` of the sample's elapsed time, and `plus` on top.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WithheldLimit {
    /// The withheld time is subtracted, but a guest that was preempted for longer also lost its caches.
    pub share: f64,
    /// This leaves room for the context switches at both ends of a very short sample.
    #[serde(rename = "plus_nanos", with = "durations::nanos")]
    pub plus: Duration,
}

/// Noise that stays for minutes, so that no run can estimate it from its own rounds. Both figures are standard
/// deviations of a logarithm: 0.01 is about 1%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// For figures from quiet samples.
    pub quiet: f64,
    /// For figures from a shared core.
    pub shared: f64,
}

/// The values that this release measures with.
impl Default for Parameters {
    fn default() -> Self {
        Self {
            idle_tolerance: 0.02,
            same_idle_value: 0.03,
            same_kind_of_core: Some(1.5),
            withheld_limit: Some(WithheldLimit { share: 0.05, plus: Duration::from_micros(250) }),
            least_quiet_samples: 3,
            least_quiet_time: Duration::from_millis(7),
            yardstick_reach: 3,
            most_shared_tests: 0.05,
            long_test: Duration::from_millis(20),
            weight_of_long_test: 0.25,
            slowdown_allowance: Allowance { quiet: 0.0035, shared: 0.11 },
            time_allowance: Allowance { quiet: 0.01, shared: 0.25 },
            lasting_share_of_noise: 0.125,
            least_run_share: Some(0.25),
            layout: LayoutParameters::default(),
        }
    }
}
