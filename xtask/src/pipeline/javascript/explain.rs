//! `explain` for a JavaScript benchmark: how the time of one test divides, in each selected variant.

use anyhow::{Context, Result, bail};
use wasmgauge_harness::parts::Parts;

use crate::catalog::runtime::Runtime;
use crate::measure::sampler::Sampler;
use crate::pipeline::explain::place_of;
use crate::pipeline::resources::Resources;
use crate::pipeline::stopwatch::Stopwatch;
use crate::plan::PlannedRun;
use crate::plan::javascript::PlannedBenchmark;
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::progress;

/// Returns the test's name, and the parts of its time in each cell that runs it.
pub fn explain<'a>(
    resources: Resources<'a>,
    planned: &'a PlannedRun<'a>,
    benchmark: &'a PlannedBenchmark<'a>,
) -> Result<(String, Vec<Parts>)> {
    let profiles = |runtime: &Runtime| runtime.layouts.iter().flat_map(|it| &it.javascript).any(|it| it.profiles);
    if let Some(release) = planned.releases.iter().find(|it| !profiles(it.runtime)) {
        let able: Vec<&str> = resources.catalog.runtimes.iter().filter(|it| profiles(it)).map(|it| &*it.name).collect();
        bail!("{} cannot profile a JavaScript benchmark: use --runtime {}", release.runtime.name, able.join(" or "));
    }
    crate::pipeline::raise_stack(planned)?;
    let (workload, prepared) = super::prepare(resources, planned, benchmark, &Stopwatch::default())?;
    let test = place_of(&workload.tests, None)?;
    let limits = crate::pipeline::prepare::limits(resources, planned);
    let sampler = workload.lockstep(&prepared.ready, planned.sampling.batch, limits)?;
    let name = sampler.tests()[test].name.clone();

    let (_step, mut all) = (progress::step(&format!("sampling {name}")), Vec::new());
    for cell in &prepared.cells {
        let outcome = match (&cell.problem, prepared.ready.iter().find(|it| it.id == cell.id)) {
            (None, Some(ready)) => Fault::catch(sampler.profile_variant(ready, test))?.map_err(|fault| fault.message),
            (problem, _) => Err(problem.as_ref().map(|it| it.reason.clone()).unwrap_or_default()),
        };
        match outcome {
            Ok((measured, samples)) => {
                let runtime = format!("{} {}", cell.runtime, cell.version);
                all.push(Parts { runtime, variant: cell.variant.clone(), measured, samples });
            }
            Err(why) => progress::warn(&format!("{} failed: {why}", cell.id)),
        }
    }
    Some((name, all)).filter(|(_, all)| !all.is_empty()).context("no variant ran").context(CannotMeasure)
}
