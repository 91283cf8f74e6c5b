//! Turns the command line into a [`PlannedRun`]. Later stages never see a flag.
//! Every mistake that can be found without a download is found here.

pub mod calls;
pub mod cargo;
pub mod experiment;
pub mod gate;
pub mod javascript;
pub mod merged;
pub mod own;
mod paths;
mod releases;
mod repeat;
mod secrets;
pub mod settings;
pub mod suite;
pub mod versions;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use wasmgauge_harness::Measure;
use wasmgauge_harness::run::{self, Layouts, Method, Shard};

pub use releases::PlannedRelease;

use crate::catalog::{Catalog, Preset};
use crate::support::cache::Cache;
use experiment::Experiment;
use gate::PlannedGate;
use settings::{RuntimeChoice, Sampling, Select, Settings};
use versions::{Skipped, Version};

/// The default number of rounds.
pub const ROUNDS: u32 = 8;
/// The default length of a timed batch.
const BATCH: Duration = Duration::from_millis(1);

/// What a command is about. Each release on each variant is a cell.
pub struct PlannedRun<'a> {
    pub releases: Vec<PlannedRelease<'a>>,
    pub experiment: Experiment<'a>,
    /// The versions that come from Git. Those that cannot even be read are marked as skipped.
    pub commits: Vec<run::Commit>,
    /// Whether `native:portable` is measured too. Of several shards, the first has it.
    pub has_portable: bool,
    /// With the defaults filled in, and no groups yet.
    pub sampling: run::Plan,
    /// If not, a resumed run keeps the seed that it drew.
    pub seed_is_given: bool,
    /// The most time to spend waiting for a quiet core.
    pub wait: Duration,
    /// The stack that every process is to have, if not the usual one.
    pub stack_mib: Option<u64>,
    /// The gate that decides when to stop, if there is one. Otherwise the rounds are those of `sampling`.
    pub gate: Option<PlannedGate>,
    /// In a run of `tune`, the variant as it was given.
    pub tuned_from: Option<String>,
    /// What the user chose, for the run to store.
    pub settings: Settings,
}

impl<'a> PlannedRun<'a> {
    /// `cache` takes the files of any commits.
    pub fn new(catalog: &'a Catalog, cache: &Cache, settings: &Settings) -> Result<Self> {
        let Settings { select, sampling: given, own } = settings;
        settings.hide_secrets();
        let preset = catalog.preset(select.preset.as_deref())?;
        let (portable, mut runtime): (Vec<_>, Vec<_>) =
            select.runtime.iter().cloned().partition(RuntimeChoice::is_portable);
        if own.js.is_some() && runtime.is_empty() {
            runtime = javascript::default_runtimes(preset)?;
        }
        let mut releases = releases::select(catalog, preset, &Select { runtime, ..select.clone() })?;
        own.js.iter().try_for_each(|_| javascript::check_engines(catalog, &releases))?;
        for release in &mut releases {
            (release.extras.stack_mib, release.extras.has_folders) = (given.stack, !own.dir.is_empty());
        }
        let (versions, mut skipped) = (Version::of_workload(settings, preset, cache)?, Skipped::default());
        let experiment = Experiment::new(catalog, preset, settings, &versions, &mut skipped)?;
        ensure!(
            portable.is_empty()
                || matches!(&experiment, Experiment::Suite(versions) if versions[0].definition.keys.portable.is_some()),
            "native:portable is for a suite in lockstep that has a table [portable], which may be empty if it has no assembly"
        );
        let sampling = sampling(given, preset, &experiment)?;
        Ok(Self {
            releases: part_of(releases, sampling.shard)?,
            experiment,
            commits: skipped.marked_in(versions.iter().filter_map(Version::described).collect()),
            has_portable: !portable.is_empty() && sampling.shard.is_none_or(|shard| shard.index == 1),
            sampling,
            seed_is_given: given.seed.is_some(),
            wait: Duration::from_secs(given.wait.unwrap_or(preset.wait)),
            stack_mib: given.stack,
            gate: None,
            tuned_from: None,
            settings: settings.clone(),
        })
    }

    /// Whether the user has named `measure`, with `--measure` or in a gate.
    pub fn takes(&self, measure: Measure) -> bool {
        self.named_measures().any(|named| named == measure)
    }

    pub fn takes_cold_starts(&self) -> bool {
        self.named_measures().any(Measure::is_of_cold_start)
    }

    fn named_measures(&self) -> impl Iterator<Item = Measure> {
        let gated = self.gate.iter().flat_map(|gate| &gate.options.other_limits).map(|&(measure, _)| measure);
        self.settings.sampling.measure.iter().copied().chain(gated)
    }
}

fn sampling(given: &Sampling, preset: &Preset, experiment: &Experiment) -> Result<run::Plan> {
    let (method, iterations) = experiment.method();
    let usual_rounds = match method {
        Method::Lockstep => preset.rounds.unwrap_or(ROUNDS),
        Method::Upstream => 1,
        _ => ROUNDS,
    };
    let (asked, is_upstream) = (given.layouts, method == Method::Upstream);
    let least_rounds = asked.unwrap_or(1);
    let rounds = given.rounds.unwrap_or(usual_rounds.max(least_rounds));
    ensure!(
        !is_upstream || least_rounds == 1,
        "--method upstream runs each module as it is built, so it takes no --layouts"
    );
    ensure!(
        !is_upstream || !given.measure.iter().any(|measure| measure.is_of_cold_start()),
        "--method upstream checks no result, so it cannot time a cold start"
    );
    ensure!(rounds >= least_rounds, "a round has one layout, so --layouts {least_rounds} needs as many --rounds");
    let usual_batch = if matches!(experiment, Experiment::JavaScript(_)) { javascript::BATCH } else { BATCH };
    Ok(run::Plan {
        method,
        rounds,
        looks: Vec::new(),
        cold_test: None,
        // The default seed is fixed, so that the cache holds the compiled layouts of the next run.
        layouts: (!is_upstream && asked != Some(1)).then(|| Layouts { asked, seed: given.seed.unwrap_or(0) }),
        // Small enough for any reader of JSON.
        seed: given.seed.unwrap_or_else(|| fastrand::u32(..).into()),
        batch: given.batch_ms.map_or(usual_batch, Duration::from_millis),
        timeout: Duration::from_secs(given.timeout.unwrap_or(120)),
        iterations,
        max_memory_mib: given.max_memory,
        groups: BTreeMap::new(),
        shard: given.shard,
    })
}

fn part_of(mut releases: Vec<PlannedRelease>, shard: Option<Shard>) -> Result<Vec<PlannedRelease>> {
    let Some(Shard { index, count }) = shard else { return Ok(releases) };
    let total = releases.len();
    ensure!(count as usize <= total, "{total} releases cannot fill {count} shards: use at most {total}");
    let edge = |index: u32| index as usize * total / count as usize;
    Ok(releases.drain(edge(index - 1)..edge(index)).collect())
}
