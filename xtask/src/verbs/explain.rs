//! `explain`: where the time of one test goes, by function, in a cell and natively or in two cells.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use wasmgauge_harness::listing::Listings;
use wasmgauge_harness::run::{Cell, Manifest, Method};
use wasmgauge_harness::{Format, Spec, parts, report};

use super::{Common, Outcome, print, save, stored};
use crate::pipeline::{self, Explanation, RUNS, Resources};
use crate::plan::PlannedRun;
use crate::plan::experiment::Experiment;
use crate::plan::settings::Settings;
use crate::profile::{Function, causes, names};
use crate::support::progress;

const KEEP_NAMES: &str =
    "A row such as `function 8` is of a function with no name. Do not strip the module, and give wasm-opt `-g`.";

#[derive(clap::Args)]
pub struct Args {
    /// The run whose suite or modules, and whose flags, apply [default: the latest, unless --suite, --wasm, --cargo or --js is given]
    run: Option<PathBuf>,
    /// Show this function by source line and by machine instruction; a part of its name will do
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Where to write the profile, as folded stacks for speedscope; FILE.svg gets its flame graph [default: a new file in ./runs]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How to print the table
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(common: &Common, Args { run, function, out, format, mut settings }: Args) -> Result<Outcome> {
    ensure!(settings.select.test.len() <= 1, "explain takes one --test");
    ensure!(!settings.select.runtime.is_empty(), "name the runtime to explain with --runtime");
    let (variants, test) = (std::mem::take(&mut settings.select.variant), settings.select.test.pop());
    let names_workload = !settings.select.suite.is_empty() || settings.own.is_given();
    if let Some(folder) = run.or_else(|| (!names_workload).then(|| stored::latest(common).ok()).flatten()) {
        settings = as_in_run(settings, &Manifest::read(&folder)?)?;
    }
    if out.is_none() {
        pipeline::make_runs()?;
    }
    let out =
        out.unwrap_or_else(|| Path::new(RUNS).join(format!("explain-{}.folded", pipeline::now().replace(':', ""))));
    if settings.own.js.is_some() {
        ensure!(function.is_none(), "--function is for a module, and not for a JavaScript benchmark");
        (settings.select.variant, settings.select.test) =
            (variants, Vec::from_iter(test.map(|it| Pattern::escape(&it))));
        return explain_javascript(common, settings, &out, format);
    }
    let definitions = settings.select.definition.clone();
    let Explanation { gap, listings, module, command } = common.with_resources(&definitions, |resources| {
        explain(resources, settings, variants, test, function.map(Function::Named))
    })?;

    save(&out, &gap.folded())?;
    save(Path::new(&format!("{}.svg", out.display())), &report::flame_graph(&gap)?)?;
    progress::say(&format!("the module is {module}\nto run this test alone: {command}"));
    if format == Format::Csv {
        gap.warnings().iter().for_each(|warning| progress::warn(warning));
    }
    let tables = match &listings {
        Some(listings) if matches!(format, Format::Csv | Format::Json) => {
            listings.tables().into_iter().take(1).collect()
        }
        Some(listings) => listings.tables(),
        None => {
            let lacks_names = gap.functions().into_iter().any(|name| names::is_nameless(name));
            vec![gap.table().with_notes(causes::of(&gap)?).with_notes(lacks_names.then(|| KEEP_NAMES.to_owned()))]
        }
    };
    if format == Format::Csv {
        listings.iter().flat_map(Listings::notes).for_each(|note| progress::say(&note));
    }
    print(&tables.iter().map(|table| table.render(format)).collect::<Vec<_>>().join("\n")).map(|()| Outcome::Done)
}

fn explain_javascript(common: &Common, settings: Settings, out: &Path, format: Format) -> Result<Outcome> {
    let (test, cells) = common.with_resources(&settings.select.definition.clone(), |resources| {
        let planned =
            PlannedRun::new(resources.catalog, resources.cache, &super::newest::pinned(resources, settings)?)?;
        let Experiment::JavaScript(benchmark) = &planned.experiment else { bail!("--js is given") };
        pipeline::explain_javascript(resources, &planned, benchmark)
    })?;
    save(out, &parts::folded(&cells))?;
    print(&parts::table(&test, &cells).render(format)).map(|()| Outcome::Done)
}

/// `settings` name no variant and no test. With no `variants`, two of the user's modules or suites are compared.
pub fn explain(
    resources: Resources,
    mut settings: Settings,
    mut variants: Vec<String>,
    test: Option<String>,
    function: Option<Function>,
) -> Result<Explanation> {
    if settings.own.wasm.is_empty() {
        let test = test.as_deref().context("name the test to explain with --test")?;
        (settings.select.variant, settings.select.test) = (variants.clone(), vec![Pattern::escape(test)]);
    }
    let mut planned =
        PlannedRun::new(resources.catalog, resources.cache, &super::newest::pinned(resources, settings)?)?;
    if let Experiment::Cargo(project) = &mut planned.experiment {
        project.has_lines = function.is_some();
    }
    if variants.is_empty() && planned.releases.len() == 1 {
        variants = planned.experiment.rivals();
    }
    pipeline::explain(resources, &planned, &variants, test.as_deref(), function.as_ref())
}

/// `given` over the flags of a run, with each runtime in the release and mode that the run has of it.
fn as_in_run(mut given: Settings, run: &Manifest) -> Result<Settings> {
    ensure!(run.plan.method != Method::Imported, "an imported run has no module to explain");
    for choice in &mut given.select.runtime {
        if choice.path.is_none() && choice.spec.version.is_none() && !choice.is_portable() {
            choice.spec = release_in_run(&choice.spec, run)?;
        }
    }
    // What selects more than one cell or test does not apply, nor does what was given for other runtimes.
    let mut stored = Settings::of_run(run)?;
    let select = &mut stored.select;
    (select.preset, select.year, select.variant, select.test, stored.sampling.shard) = Default::default();
    for values in select.for_runtimes() {
        values.retain(|value| given.select.runtime.iter().any(|choice| choice.spec.runtime == value.spec.runtime));
    }
    given.over(&stored)
}

fn release_in_run(spec: &Spec, run: &Manifest) -> Result<Spec> {
    let is_meant =
        |cell: &&Cell| cell.runtime == spec.runtime && spec.mode.as_ref().is_none_or(|mode| *mode == cell.mode);
    let mut cells: Vec<&Cell> = run.cells.iter().filter(is_meant).collect();
    // A runtime's name alone means its default mode, if the run has that.
    if spec.mode.is_none() && cells.iter().any(|cell| !cell.other_mode) {
        cells.retain(|cell| !cell.other_mode);
    }
    cells.dedup_by_key(|cell| (&cell.version, &cell.mode));
    match cells[..] {
        [] => Ok(spec.clone()),
        [cell] if cell.origin.is_local() => {
            bail!("the run has a local build of {spec}: give it again, as --runtime {spec}=PATH")
        }
        [cell] => {
            let version = cell.origin.stands_in_for.as_ref().unwrap_or(&cell.version);
            Ok(Spec { runtime: cell.runtime.clone(), version: Some(version.clone()), mode: Some(cell.mode.clone()) })
        }
        _ => {
            let named: Vec<String> =
                cells.iter().map(|cell| format!("{}@{}:{}", cell.runtime, cell.version, cell.mode)).collect();
            bail!("the run has several of {spec}: choose among {}", named.join(", "))
        }
    }
}
