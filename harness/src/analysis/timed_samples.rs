//! Picks out the samples of a block that slowdowns are made from, and gives each its yardstick.

use std::collections::HashMap;
use std::time::Duration;

use crate::quantity::{Amount, Log};
use crate::run::{Block, Manifest, Parameters, Sample};

/// A sample of the measure that stands for time.
pub(super) struct TimedSample<'a> {
    /// The index of its cell in the manifest.
    pub cell: usize,
    pub sample: &'a Sample,
    /// The time of one iteration. For a rate it is the inverse, so that less is always better.
    pub cost: Amount,
    /// `None` if the probe was not read.
    yardstick: Option<Duration>,
}

impl TimedSample<'_> {
    /// The logarithm of its cost divided by its yardstick, which no longer depends on the CPU's frequency.
    pub fn log_in_yardsticks(&self) -> Option<Log> {
        Some((self.cost / Amount::from(self.yardstick?)).ln())
    }
}

/// The timed samples of `block`, in the order of measuring. `cells` gives each cell's index by its id.
pub(super) fn of<'a>(block: &'a Block, cells: &HashMap<&str, usize>, manifest: &Manifest) -> Vec<TimedSample<'a>> {
    let measure = manifest.timing.measure;
    let timed = |sample: &'a Sample| {
        let cell = *cells.get(&*sample.cell)?;
        Some(TimedSample { cell, sample, cost: measure.cost(sample.per_iteration()), yardstick: None })
    };
    let mut samples: Vec<_> = block.samples.iter().filter(|it| it.measure == measure).filter_map(timed).collect();
    set_yardsticks(&mut samples, &manifest.parameters);
    samples
}

/// Gives each sample the shortest time of the probe's narrow loop among the samples near it on its kind of core.
///
/// Dividing by the yardstick removes a frequency that drifts. But wide vector instructions lower the frequency of some
/// CPUs, and that is a true cost of the code that uses them. The probe's reading right after such code is slow too, and
/// dividing by it would hide that cost. The samples nearby are those of other guests, and show the undisturbed frequency.
fn set_yardsticks(samples: &mut [TimedSample], parameters: &Parameters) {
    let reach = parameters.yardstick_reach;
    let narrow_loops: Vec<Duration> = samples.iter().filter_map(|it| Some(it.sample.reading?.narrow)).collect();
    for (index, sample) in samples.iter_mut().filter(|it| it.sample.reading.is_some()).enumerate() {
        let nearby = index.saturating_sub(reach)..narrow_loops.len().min(index + reach + 1);
        sample.yardstick =
            narrow_loops[nearby].iter().copied().filter(|&it| parameters.is_same_kind(it, narrow_loops[index])).min();
    }
}
