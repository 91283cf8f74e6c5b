//! Finds the *idle values*: the ratio that the probe reads on each kind of core without a neighbour.
//!
//! The value differs by CPU model, and a core can be busy for a whole run, so the lowest or the most common reading need
//! not be it. But an idle core always reads the same, while a neighbour's work varies. So in a histogram of the readings
//! the idle value is a sharp peak, and a neighbour is a broad hump above it. The lowest sharp peak is kept, and is
//! remembered in the cache for the next run.
//!
//! An efficiency core reads lower than a performance core, and must not define "quiet" for both. Its yardstick is far
//! longer, so there is a histogram for each *band* of yardsticks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::Ratio;
use wasmgauge_harness::probe::{IdleValue, Reading};
use wasmgauge_harness::run::Parameters;

use crate::support::machine;

/// Each band of yardsticks begins at this many times the one before it.
const BAND_FACTOR: f64 = 1.2;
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
/// The histograms are emptied after this many readings, so that a short quiet spell is not lost in a long busy one.
const MOST_READINGS: u32 = 2048;
/// They are searched for peaks each time that they have this many more.
const SEARCH_EVERY: u32 = 128;
/// Microcode can change the value, so a remembered one is dropped unless it was seen again within this time.
const REMEMBERED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// What all cores of a run have learnt of the idle values.
pub struct IdleValues {
    /// No idle core of this kind of CPU reads higher. A sharp peak above it is a very steady neighbour.
    highest_possible: Ratio,
    pub parameters: Parameters,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    known: Vec<IdleValue>,
    /// Those that this process has seen itself, and does not only remember.
    confirmed: BTreeSet<IdleValue>,
    /// By the middle of their band.
    histograms: BTreeMap<Duration, Histogram>,
    readings: u32,
}

#[derive(Default)]
struct Histogram {
    /// The number of readings by bin.
    bins: BTreeMap<i32, u32>,
}

/// Whether `peak` is a lower one than `other`. Two peaks within 1% of each other are the same.
fn is_clearly_below(peak: Ratio, other: Ratio) -> bool {
    peak / other < Ratio(0.99)
}

fn middle_of_band(yardstick: Duration) -> Duration {
    Duration::from_nanos(BAND_FACTOR.powf((yardstick.as_nanos() as f64).log(BAND_FACTOR).round()) as u64)
}

impl IdleValues {
    pub fn new(remembered: Vec<IdleValue>, highest_possible: Ratio, parameters: Parameters) -> Self {
        Self { highest_possible, parameters, state: Mutex::new(State { known: remembered, ..State::default() }) }
    }

    /// Starts from what the cache in `cache_root` remembers of this CPU.
    pub fn recall(cache_root: &Path, parameters: Parameters) -> Self {
        Self::new(remembered_in(cache_root), Ratio(crate::platform::probe::highest_idle_ratio()), parameters)
    }

    /// Leaves each confirmed value in the cache, unless this run or another has found a lower one meanwhile.
    pub fn remember(&self, cache_root: &Path) -> Result<()> {
        let State { known, confirmed, .. } = &*self.state();
        let all = [remembered_in(cache_root), known.clone()].concat();
        for &IdleValue { ratio, yardstick } in confirmed {
            if !self.parameters.idle_value(&all, yardstick).is_some_and(|it| is_clearly_below(it.ratio, ratio)) {
                let file = folder_in(cache_root).join(yardstick.as_nanos().to_string());
                xshell::Shell::new()?.write_file(file, format!("{:.4}\n", ratio.0))?;
            }
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }

    /// There are none if the cores have always been busy.
    pub fn known(&self) -> Vec<IdleValue> {
        self.state().known.clone()
    }

    /// Whether `reading` shows no neighbour.
    pub fn matches(&self, reading: Reading) -> bool {
        self.parameters.shows_no_neighbour(reading, &self.state().known)
    }

    pub fn learn_from(&self, reading: Reading) {
        let State { known, confirmed, histograms, readings } = &mut *self.state();
        histograms.entry(middle_of_band(reading.narrow)).or_default().add(reading.ratio());
        *readings += 1;
        if !readings.is_multiple_of(SEARCH_EVERY) {
            return;
        }
        let least = LEAST_READINGS.max(*readings * LEAST_PERCENT / 100);
        for (&yardstick, histogram) in &*histograms {
            let Some(ratio) = histogram.lowest_sharp_peak(least).filter(|&it| it <= self.highest_possible) else {
                continue;
            };
            match self.parameters.idle_value(known, yardstick) {
                Some(lowest) if is_clearly_below(lowest.ratio, ratio) => {}
                Some(lowest) if !is_clearly_below(ratio, lowest.ratio) => drop(confirmed.insert(lowest)),
                _ => {
                    known.push(IdleValue { ratio, yardstick });
                    confirmed.insert(IdleValue { ratio, yardstick });
                }
            }
        }
        if *readings == MOST_READINGS {
            (*histograms, *readings) = Default::default();
        }
    }
}

/// Each value is a file that is named by its yardstick in nanoseconds, so each has its own age.
fn remembered_in(cache_root: &Path) -> Vec<IdleValue> {
    let read = |file: std::fs::DirEntry| {
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let ratio: f64 = std::fs::read_to_string(file.path()).ok()?.trim().parse().ok()?;
        let yardstick = Duration::from_nanos(file.file_name().to_str()?.parse().ok()?);
        (age < REMEMBERED_FOR && ratio > 0.0).then_some(IdleValue { ratio: Ratio(ratio), yardstick })
    };
    std::fs::read_dir(folder_in(cache_root)).into_iter().flatten().flatten().filter_map(read).collect()
}

fn folder_in(cache_root: &Path) -> PathBuf {
    cache_root.join("machine").join(format!("idle-values-{}", machine::CPU.id))
}

impl Histogram {
    fn add(&mut self, Ratio(ratio): Ratio) {
        *self.bins.entry((ratio.ln() / BIN_WIDTH).round() as i32).or_default() += 1;
    }

    fn count(&self, first_bin: i32, last_bin: i32) -> u32 {
        self.bins.range(first_bin..=last_bin).map(|(_, count)| count).sum()
    }

    fn has_sharp_peak_at(&self, bin: i32, least: u32) -> bool {
        let below = self.count(bin - SHOULDER_FAR, bin - SHOULDER_NEAR);
        let above = self.count(bin + SHOULDER_NEAR, bin + SHOULDER_FAR);
        self.count(bin - PEAK_REACH, bin + PEAK_REACH) >= least.max(SHARPNESS * below.max(above))
    }

    /// The ratio of the fullest bin in the lowest sharp peak that holds `least` readings.
    fn lowest_sharp_peak(&self, least: u32) -> Option<Ratio> {
        // The first bin that qualifies is at the lower edge of the peak, so the fullest one is sought further up.
        let edge = self.bins.keys().copied().find(|&bin| self.has_sharp_peak_at(bin, least))?;
        let (&fullest, _) =
            self.bins.range(edge - PEAK_REACH..=edge + 2 * PEAK_REACH).max_by_key(|(_, count)| **count)?;
        Some(Ratio((f64::from(fullest) * BIN_WIDTH).exp()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Learns from a core that always reads `ratio`, with a yardstick of `micros`.
    fn learn(idle: &IdleValues, ratio: f64, micros: u64) -> Reading {
        let narrow = Duration::from_micros(micros);
        let reading = Reading { wide: narrow.mul_f64(ratio), narrow };
        (0..SEARCH_EVERY).for_each(|_| idle.learn_from(reading));
        reading
    }

    #[test]
    fn of_runs_at_once_the_cache_keeps_the_lowest_value_of_each_kind_of_core() {
        let cache = tempfile::tempdir().unwrap();
        let run = |(ratio, micros)| {
            let idle = IdleValues::new(Vec::new(), Ratio(1.3), Parameters::default());
            let reading = learn(&idle, ratio, micros);
            idle.remember(cache.path()).unwrap();
            reading
        };
        let readings = [(0.95, 6), (0.83, 6), (0.62, 13), (0.9, 7)].map(run);
        let recalled = IdleValues::recall(cache.path(), Parameters::default());
        assert_eq!(readings.map(|reading| recalled.matches(reading)), [false, true, true, false]);
    }

    #[test]
    fn a_steady_neighbour_at_a_low_frequency_is_no_kind_of_core() {
        let idle = IdleValues::new(Vec::new(), Ratio(1.3), Parameters::default());
        let readings = [(0.83, 6), (1.2, 13), (0.83, 13)].map(|(ratio, micros)| learn(&idle, ratio, micros));
        assert_eq!(readings.map(|reading| idle.matches(reading)), [true, false, true]);
    }

    #[test]
    fn a_sample_that_moved_to_another_kind_of_core_is_not_quiet_but_one_with_an_interrupted_reading_is() {
        let idle = IdleValues::new(Vec::new(), Ratio(1.3), Parameters::default());
        let (fast, efficient) = (learn(&idle, 0.83, 6), learn(&idle, 0.62, 13));
        let interrupted = Reading { narrow: 5 * fast.narrow, ..fast };
        let is_quiet = |readings: [Reading; 2]| idle.matches(idle.parameters.summary(&readings).unwrap());
        let samples = [[fast, fast], [efficient, efficient], [fast, efficient], [efficient, fast], [fast, interrupted]];
        assert_eq!(samples.map(is_quiet), [true, true, false, false, true]);
    }
}
