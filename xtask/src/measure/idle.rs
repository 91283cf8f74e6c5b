//! Finds the *idle value*: the ratio that the probe reads on a core without a neighbour.
//!
//! The value differs by CPU model, and a core can be busy for a whole run, so the lowest or the most common reading need
//! not be it. But an idle core always reads the same, while a neighbour's work varies. So in a histogram of the readings
//! the idle value is a sharp peak, and a neighbour is a broad hump above it. The lowest sharp peak is kept, and is
//! remembered in the cache for the next run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::Ratio;
use wasmgauge_harness::probe::Reading;
use wasmgauge_harness::run::Parameters;

use crate::support::machine;

/// The width of the histogram's bins, as a difference of logarithms: 0.25%.
const BIN_WIDTH: f64 = 0.0025;
/// A peak is a bin and this many bins on either side of it, or ±0.6% in all.
const PEAK_REACH: i32 = 2;
/// A peak's two *shoulders* are the bins from this near to this far from its middle. Each is twice as wide as the peak.
const SHOULDER_NEAR: i32 = 5;
const SHOULDER_FAR: i32 = 14;
/// A peak is sharp if it holds this many times the readings of either shoulder.
const SHARPNESS: u32 = 3;
/// It must also hold this many readings, and this percentage of all. A few readings come out too low, because the
/// narrow loop was interrupted, and those must not pass for a peak.
const LEAST_READINGS: u32 = 40;
const LEAST_PERCENT: u32 = 1;
/// The histogram is emptied after this many readings, so that a short quiet spell is not lost in a long busy one.
const MOST_READINGS: u32 = 2048;
/// It is searched for peaks each time that it has this many more.
const SEARCH_EVERY: u32 = 128;
/// Microcode can change the value, so a remembered one is dropped unless it was seen again within this time.
const REMEMBERED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// What all cores of a run have learnt of the idle value.
pub struct IdleValue {
    /// No idle core of this kind of CPU reads higher. A sharp peak above it is a very steady neighbour.
    highest_possible: Ratio,
    parameters: Parameters,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lowest_peak: Option<Ratio>,
    /// Whether this process has seen that peak itself, and does not only remember it.
    is_confirmed: bool,
    histogram: Histogram,
}

#[derive(Default)]
struct Histogram {
    /// The number of readings by bin.
    bins: BTreeMap<i32, u32>,
    readings: u32,
}

/// Whether `peak` is a lower one than `other`. Two peaks within 1% of each other are the same.
fn is_clearly_below(peak: Ratio, other: Ratio) -> bool {
    peak / other < Ratio(0.99)
}

impl IdleValue {
    pub fn new(remembered: Option<Ratio>, highest_possible: Ratio, parameters: Parameters) -> Self {
        Self { highest_possible, parameters, state: Mutex::new(State { lowest_peak: remembered, ..State::default() }) }
    }

    /// Starts from what the cache in `cache_root` remembers of this CPU.
    pub fn recall(cache_root: &Path, parameters: Parameters) -> Self {
        Self::new(remembered_in(cache_root), Ratio(crate::platform::probe::highest_idle_ratio()), parameters)
    }

    /// Leaves a confirmed value in the cache, unless another run has left a lower one there meanwhile.
    pub fn remember(&self, cache_root: &Path) -> Result<()> {
        let state = self.state();
        let is_outdone = |peak: Ratio| remembered_in(cache_root).is_some_and(|other| is_clearly_below(other, peak));
        if let Some(Ratio(value)) = state.lowest_peak.filter(|&peak| state.is_confirmed && !is_outdone(peak)) {
            xshell::Shell::new()?.write_file(file_in(cache_root), format!("{value:.4}\n"))?;
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }

    /// The value, unless the core has always been busy.
    pub fn get(&self) -> Option<Ratio> {
        self.state().lowest_peak
    }

    /// Whether `reading` shows no neighbour.
    pub fn matches(&self, reading: Reading) -> bool {
        self.get().is_some_and(|idle_value| self.parameters.is_idle(reading.ratio(), idle_value))
    }

    pub fn learn_from(&self, reading: Reading) {
        let State { lowest_peak, is_confirmed, histogram } = &mut *self.state();
        histogram.add(reading.ratio());
        if histogram.readings.is_multiple_of(SEARCH_EVERY)
            && let Some(peak) = histogram.lowest_sharp_peak().filter(|&peak| peak <= self.highest_possible)
        {
            *is_confirmed |= !lowest_peak.is_some_and(|known| is_clearly_below(known, peak));
            if lowest_peak.is_none_or(|known| is_clearly_below(peak, known)) {
                *lowest_peak = Some(peak);
            }
        }
        if histogram.readings == MOST_READINGS {
            *histogram = Histogram::default();
        }
    }
}

fn remembered_in(cache_root: &Path) -> Option<Ratio> {
    let file = file_in(cache_root);
    let age = file.metadata().and_then(|it| it.modified()).map(|written| written.elapsed().unwrap_or_default());
    let text = std::fs::read_to_string(&file).ok().filter(|_| age.is_ok_and(|age| age < REMEMBERED_FOR));
    text.and_then(|text| text.trim().parse::<f64>().ok()).filter(|ratio| *ratio > 0.0).map(Ratio)
}

fn file_in(cache_root: &Path) -> PathBuf {
    cache_root.join("machine").join(format!("idle-{}", machine::CPU.id))
}

impl Histogram {
    fn add(&mut self, Ratio(ratio): Ratio) {
        *self.bins.entry((ratio.ln() / BIN_WIDTH).round() as i32).or_default() += 1;
        self.readings += 1;
    }

    fn count(&self, first_bin: i32, last_bin: i32) -> u32 {
        self.bins.range(first_bin..=last_bin).map(|(_, count)| count).sum()
    }

    fn has_sharp_peak_at(&self, bin: i32) -> bool {
        let below = self.count(bin - SHOULDER_FAR, bin - SHOULDER_NEAR);
        let above = self.count(bin + SHOULDER_NEAR, bin + SHOULDER_FAR);
        let least = LEAST_READINGS.max(self.readings * LEAST_PERCENT / 100).max(SHARPNESS * below.max(above));
        self.count(bin - PEAK_REACH, bin + PEAK_REACH) >= least
    }

    /// The ratio of the fullest bin in the lowest sharp peak.
    fn lowest_sharp_peak(&self) -> Option<Ratio> {
        // The first bin that qualifies is at the lower edge of the peak, so the fullest one is sought further up.
        let edge = self.bins.keys().copied().find(|&bin| self.has_sharp_peak_at(bin))?;
        let (&fullest, _) =
            self.bins.range(edge - PEAK_REACH..=edge + 2 * PEAK_REACH).max_by_key(|(_, count)| **count)?;
        Some(Ratio((f64::from(fullest) * BIN_WIDTH).exp()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_runs_at_once_the_cache_keeps_the_lower_value() {
        let cache = tempfile::tempdir().unwrap();
        for ratio in [0.9, 0.7, 0.8] {
            let idle = IdleValue::new(Some(Ratio(ratio)), Ratio(1.3), Parameters::default());
            idle.state().is_confirmed = true;
            idle.remember(cache.path()).unwrap();
        }
        assert_eq!(IdleValue::recall(cache.path(), Parameters::default()).get(), Some(Ratio(0.7)));
    }
}
