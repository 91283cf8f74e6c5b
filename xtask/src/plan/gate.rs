//! Reads the gate of `bench --fail-over`: which two builds it sets against each other.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::compare::{Comparison, Options, Sides};
use wasmgauge_harness::run::{Cell, Method};
use wasmgauge_harness::words::distinct;
use wasmgauge_harness::{Analysis, Spec};

use super::PlannedRun;
use super::experiment::Experiment;

/// Labels that say by themselves which side they are, as base and head. Otherwise the first that is given is the base.
const TELLING_LABELS: [[&str; 2]; 2] = [["base", "head"], ["old", "new"]];

/// A gate that decides how long its run measures.
#[derive(Clone)]
pub struct PlannedGate {
    /// `None` stands for the two variants of a JavaScript benchmark, whose names are not known before it is read.
    pub sides: Option<Sides>,
    pub options: Options,
    /// The most time to measure, if the user has said so.
    pub budget: Option<Duration>,
}

impl PlannedGate {
    pub fn new(planned: &PlannedRun, options: Options, budget: Option<Duration>) -> Result<Self> {
        let plan = &planned.sampling;
        ensure!(plan.method != Method::Upstream, "--fail-over does not take --method upstream, which checks no result");
        ensure!(plan.shard.is_none(), "--fail-over needs both builds in one run, so it takes no --shard");
        ensure!(plan.rounds >= 2, "a gate needs intervals, and so at least 2 --rounds");
        Ok(Self { sides: sides_of(planned)?, options, budget })
    }

    pub fn comparison<'a>(&self, analysis: &'a Analysis) -> Result<Comparison<'a>> {
        self.sides_among(analysis.cells().iter().map(|it| &it.cell))?.compare(analysis, self.options.clone())
    }

    /// The sides by their names, in a run of these `cells`.
    pub fn sides_among<'c>(&self, cells: impl IntoIterator<Item = &'c Cell>) -> Result<Sides> {
        match (&self.sides, &distinct(cells.into_iter().map(|cell| cell.variant.clone()))[..]) {
            (Some(sides), _) => Ok(sides.clone()),
            (None, [first, second]) => Ok(Sides::Builds(base_first([first.clone(), second.clone()], |name| name))),
            (None, variants) => bail!(
                "--fail-over needs exactly two variants, and these are selected: {}. Give --variant twice, with the base first",
                variants.join(", ")
            ),
        }
    }
}

fn sides_of(planned: &PlannedRun) -> Result<Option<Sides>> {
    let select = &planned.settings.select;
    let runtimes: Vec<Spec> = select.runtime.iter().filter(|it| !it.is_portable()).map(|it| it.spec.clone()).collect();
    let (versions, variants) = versions_and_variants(&planned.experiment);
    let builds = |names: [&String; 2]| Some(Sides::Builds(base_first(names.map(String::clone), |name| name)));
    Ok(match (&versions[..], &runtimes[..], &variants[..]) {
        ([first, second], ..) => builds([first, second]),
        ([_], [first, second], _) if first.runtime == second.runtime && planned.releases.len() == 2 => {
            ensure!(
                first != second,
                "--fail-over needs a label for each build, as in --runtime {}@head=PATH",
                first.runtime
            );
            Some(Sides::Releases(base_first([first.clone(), second.clone()], |it| {
                it.version.as_deref().unwrap_or_default()
            })))
        }
        _ if matches!(planned.experiment, Experiment::JavaScript(_)) => None,
        ([_], _, [first, second]) if !select.variant.is_empty() => builds([first, second]),
        _ => bail!(
            "--fail-over needs exactly two builds: give --rev, or give --wasm, --suite, --cargo or --variant twice, or \
             --runtime twice for one runtime. For any other pair, measure first and then use `compare`"
        ),
    })
}

/// The labels of the workload's versions, and the names of the first one's variants.
fn versions_and_variants(experiment: &Experiment) -> (Vec<String>, Vec<String>) {
    match experiment {
        Experiment::Suite(suites) => (
            suites.iter().map(|suite| suite.version.label.clone()).collect(),
            suites[0].variants.iter().map(|variant| variant.name.clone()).collect(),
        ),
        Experiment::Cargo(planned) => (
            planned.versions.iter().map(|version| version.label.clone()).collect(),
            planned.builds.iter().map(|build| planned.versions[0].variant(&build.name).0).collect(),
        ),
        Experiment::BenchmarkMode { .. } => Default::default(),
        Experiment::JavaScript(_) => (vec![String::new()], Vec::new()),
        Experiment::OwnGuest { files, .. } | Experiment::Exports { files, .. } | Experiment::Command { files, .. } => {
            let names = files.modules.iter().map(|module| module.label.clone());
            let labels = files.modules.iter().map(|it| it.labelled.as_ref().map_or(&it.label, |it| &it.label).clone());
            (if files.modules.len() == 2 { names.collect() } else { distinct(labels) }, Vec::new())
        }
    }
}

/// Of a name such as `head/lib`, the first part is the label.
fn base_first<Side>([first, second]: [Side; 2], label: fn(&Side) -> &str) -> [Side; 2] {
    let given = [&second, &first].map(|side| label(side).split('/').next().unwrap_or_default().to_lowercase());
    if TELLING_LABELS.iter().any(|labels| given == *labels) { [second, first] } else { [first, second] }
}
