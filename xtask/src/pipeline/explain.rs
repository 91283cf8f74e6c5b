//! Drives the stages for `explain`: each cell is prepared as it is measured, and once more with names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmgauge_harness::listing::Listings;
use wasmgauge_harness::profile::Gap;
use wasmgauge_harness::run::{Cell, Role, Test};
use wasmgauge_harness::unknown;

use super::counter::Counter;
use super::prepare::{self, Builds, PreparedCells};
use super::resources::Resources;
use super::stopwatch::Stopwatch;
use super::workload::{Build, CellVariant, ModuleWorkload, ReadySampler, Workload};
use crate::measure::cell::{Limits, ReadyCell};
use crate::module::Module;
use crate::plan::PlannedRun;
use crate::plan::experiment::Experiment;
use crate::platform;
use crate::precompile::Launch;
use crate::profile::names::{self, NumberedModule};
use crate::profile::{self, Function, ProfiledCell};
use crate::support::cache::Cache;
use crate::support::fault::CannotMeasure;
use crate::support::{parallel, progress};

/// Where one test's time goes, and how to see it without wasmgauge.
pub struct Explanation {
    pub gap: Gap,
    /// Of the function that was asked for.
    pub listings: Option<Listings>,
    pub module: String,
    pub command: String,
}

/// Some variants of a workload, as they are or with names.
struct Part<'a> {
    whole: &'a dyn ModuleWorkload,
    variants: Vec<CellVariant<'a>>,
    /// Where runtimes write their dumps, if the modules are to have names.
    dumps: Option<&'a Path>,
    /// Each variant's, once it is built.
    modules: Mutex<BTreeMap<String, NumberedModule>>,
    cache: &'a Cache,
}

impl ModuleWorkload for Part<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.variants.clone()
    }

    fn native(&self) -> Result<Vec<Module>> {
        self.whole.native()
    }

    fn build(&self, variant: CellVariant, counter: &Counter) -> Result<Build> {
        let mut build = self.whole.build(variant, counter)?;
        for module in build.modules.iter_mut().filter(|_| self.dumps.is_some()) {
            let profiled = names::numbered(module, self.cache)?;
            module.clone_from(&profiled.numbered);
            self.modules.lock().expect("nothing panics under this lock").insert(variant.name.to_owned(), profiled);
        }
        Ok(build)
    }

    fn digest_of_files(&self, variant: CellVariant) -> Option<&str> {
        self.whole.digest_of_files(variant)
    }

    fn portable(&self) -> Result<Option<Module>> {
        self.whole.portable()
    }
}

impl Workload for Part<'_> {
    fn provide(&self, variant: &str, program: usize, launch: &mut Launch) {
        self.whole.provide(variant, program, launch);
        self.dumps.into_iter().for_each(|folder| launch.set_dumps(folder));
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        self.whole.sampler(cells, batch, limits)
    }
}

/// Sets one cell against native, or the second of two against the first. With no `variants`, the first is meant.
pub fn explain(
    resources: Resources,
    planned: &PlannedRun,
    variants: &[String],
    test: Option<&str>,
    function: Option<&Function>,
) -> Result<Explanation> {
    ensure!(!matches!(planned.experiment, Experiment::BenchmarkMode { .. }), "explain does not take --method upstream");
    if let Some(release) = planned.releases.iter().find(|it| !it.runtime.can_be_profiled(it.mode)) {
        let able = resources.catalog.runtimes.iter().filter(|it| it.can_be_profiled(&it.modes[0])).map(|it| &*it.name);
        bail!(
            "{}:{} does not tell which function its code belongs to. Use one of {}, or add a rule with `profile = true` \
             to its definition",
            release.runtime.name,
            release.mode.name,
            able.collect::<Vec<_>>().join(", ")
        );
    }
    super::raise_stack(planned)?;
    let (whole, dumps) = (super::workload::fetch(resources, planned)?, resources.cache.scratch()?);
    let variants = chosen_variants(&*whole, variants)?;
    let count = variants.len() * planned.releases.len();
    ensure!(count <= 2, "that selects {count} cells, and explain takes one or two: name a --runtime and a --variant");

    let part = |dumps| Part {
        whole: &*whole,
        variants: variants.clone(),
        dumps,
        modules: Mutex::default(),
        cache: resources.cache,
    };
    let (plain, named) = (part(None), part(Some(dumps.path())));
    let prepared = |part| prepare::prepare(resources, planned, part, Builds::Runnable, &Stopwatch::default());
    let (plain_cells, named_cells) = (prepared(&plain)?, prepared(&named)?);
    let modules = named.modules.into_inner().expect("nothing panics under this lock");
    let profiled = profiled_cells(&plain_cells, &named_cells, &modules).context(CannotMeasure)?;

    let sampler = plain.sampler(&plain_cells.ready, profile::BATCH, prepare::limits(resources, planned))?.sampler;
    let test = place_of(sampler.tests(), test)?;
    let name = sampler.tests()[test].name.clone();
    if let Some(refusal) = profiled.iter().find_map(|cell| cell.plain.counts.refusal(&name)) {
        return Err(anyhow!("{name} cannot be timed: {refusal}").context(CannotMeasure));
    }
    let _step = progress::step(&format!("sampling {name}"));
    let core = super::cores_in_random_order()[0];
    let take = || profile::take(&*sampler, test, &profiled, function, core, dumps.path());
    let (gap, listings) =
        if platform::CAN_PIN { parallel::on(&[core], take) } else { take() }.context(CannotMeasure)?;

    let last = profiled[profiled.len() - 1].plain;
    Ok(Explanation { gap, listings, module: last.launches[0].module(), command: sampler.shell_command(last, test)? })
}

fn chosen_variants<'a>(workload: &'a dyn ModuleWorkload, names: &[String]) -> Result<Vec<CellVariant<'a>>> {
    let all = workload.variants();
    let find = |name: &String| {
        let found = all.iter().find(|variant| variant.name.eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| unknown("variant", name, all.iter().map(|variant| variant.name)))
    };
    if names.is_empty() { Ok(all[..1].to_vec()) } else { names.iter().map(find).collect() }
}

/// The base first, if there is one.
fn profiled_cells<'a>(
    plain: &'a PreparedCells,
    named: &'a PreparedCells,
    modules: &'a BTreeMap<String, NumberedModule>,
) -> Result<Vec<ProfiledCell<'a>>> {
    let mut cells: Vec<&Cell> = plain.cells.iter().filter(|cell| cell.is_runtime()).collect();
    if cells.len() == 1 {
        // The last is `native:portable`, if that was asked for.
        cells.splice(..0, plain.cells.iter().rfind(|cell| matches!(cell.role, Role::Native | Role::Portable)));
    }
    let ready = |prepared: &'a PreparedCells, id: &str| {
        let cell = prepared.cells.iter().find(|cell| cell.id == id).context("both have the same cells")?;
        match (&cell.problem, &cell.same_as) {
            (Some(problem), _) => bail!("{id} is {}: {}", problem.status, problem.reason),
            (_, Some(twin)) => bail!("{id} has the very module of {twin}, so there is no difference to explain"),
            _ => prepared.ready.iter().find(|cell| cell.id == id).context("a cell with no problem is ready"),
        }
    };
    let to_profile = |cell: &Cell| {
        let (plain, named) = (ready(plain, &cell.id)?, ready(named, &cell.id)?);
        let module = modules.get(&cell.variant).filter(|_| cell.is_runtime());
        Ok(ProfiledCell { label: cell.id.clone(), plain, named, module })
    };
    cells.into_iter().map(to_profile).collect()
}

pub(super) fn place_of(tests: &[Test], wanted: Option<&str>) -> Result<usize> {
    let names = || tests.iter().map(|test| &*test.name);
    match (tests, wanted) {
        ([_], None) => Ok(0),
        (_, None) => {
            bail!("explain takes one test: name it with --test. There are {}", names().collect::<Vec<_>>().join(", "))
        }
        (_, Some(wanted)) => names()
            .position(|name| name.eq_ignore_ascii_case(wanted.trim()))
            .ok_or_else(|| unknown("test", wanted, names())),
    }
}
