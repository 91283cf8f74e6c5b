//! The workloads that the user has built, and what they have in common: modules that are checked and rewritten.

mod command;
mod exports;
mod guest;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::words::distinct;
use wasmgauge_harness::{Warning, run};

pub use command::Command;
pub use exports::Exports;
pub use guest::Guest;

use super::CellVariant;
use crate::catalog::Variant;
use crate::catalog::runtime::COMPONENT;
use crate::measure::cell::ReadyCell;
use crate::module::{Module, ValidModule};
use crate::pipeline::counter::CountingCopy;
use crate::pipeline::resources::Resources;
use crate::plan::own::{LabelledFile, OwnFiles};
use crate::rewrite::outline::{Outline, in_words};
use crate::rewrite::{Addition, Entry, Purpose, component};
use crate::support::cache::Cache;
use crate::support::digest;
use crate::support::snapshot::Snapshot;

/// The modules of a run, and perhaps the same code built natively.
struct OwnBuilds<'a> {
    files: &'a OwnFiles,
    variants: Vec<OwnVariant<'a>>,
    native: Option<Module>,
    /// The variables that are written into each module.
    environment: BTreeMap<String, String>,
    cache: &'a Cache,
}

struct OwnVariant<'a> {
    file: &'a LabelledFile,
    /// As it was given, in the binary format.
    shipped: Module,
    /// The same, except that a component has been made a command.
    given: Module,
    stubs: Vec<String>,
    nearest: &'a Variant,
}

/// Whether a kind of workload takes components. No code is added to one.
#[derive(Clone, Copy, PartialEq)]
enum Components {
    Run,
    Refuse,
}

impl Components {
    fn admit(self, files: &OwnFiles) -> Result<()> {
        let core = "a core module, such as one built for wasm32-wasip1";
        ensure!(self == Self::Run, "it is a component, which is run only as a command; --invoke needs {core}");
        ensure!(files.environment.is_empty(), "it is a component, and --guest-env needs {core}");
        ensure!(!files.stub_imports, "it is a component, and --stub-imports needs {core}");
        Ok(())
    }
}

impl OwnVariant<'_> {
    fn is_component(&self) -> bool {
        self.given.features.iter().any(|feature| feature == COMPONENT)
    }
}

impl<'a> OwnBuilds<'a> {
    /// `check` is shown each core module. It returns the stubs of one that suits the kind of workload.
    fn new(
        resources: Resources<'a>,
        files: &'a OwnFiles,
        environment: BTreeMap<String, String>,
        components: Components,
        mut check: impl FnMut(&Outline) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let cache = resources.cache;
        let mut variant = |file: &'a LabelledFile| {
            let snapshot = Snapshot::take(&file.path, cache)?;
            let mut read = || {
                let valid = ValidModule::read(&snapshot.path)?;
                let shipped = valid.as_file(Some(&snapshot), cache)?;
                let (given, stubs) = if valid.is_component() {
                    components.admit(files)?;
                    (component::command(&valid, cache)?, Vec::new())
                } else {
                    (shipped.clone(), check(&Outline::read(&valid.bytes)?)?)
                };
                let nearest = resources.catalog.variant_with(&given.features)?;
                anyhow::Ok(OwnVariant { file, shipped, given, stubs, nearest })
            };
            read().with_context(|| format!("cannot use {}", file.path.display()))
        };
        let variants = files.modules.iter().map(&mut variant).collect::<Result<_>>()?;
        let native = files.native.as_deref().map(Module::native).transpose()?;
        Ok(Self { files, variants, native, environment, cache })
    }

    fn has_component(&self) -> bool {
        self.variants.iter().any(OwnVariant::is_component)
    }

    /// The place of the variant with this name, and that variant.
    fn find(&self, name: &str) -> Result<(usize, &OwnVariant<'a>)> {
        self.variants.iter().enumerate().find(|(_, it)| it.file.label == name).context("each variant is a module's")
    }

    fn addition(&self, variant: &OwnVariant, entry: Entry, purpose: Purpose) -> Result<Addition> {
        Addition::new(&Outline::read(&std::fs::read(&variant.given.path)?)?, entry, &self.environment, purpose)
    }

    /// The module that is timed. No code is added to a component.
    fn timed_copy(&self, variant: &OwnVariant, entry: Entry) -> Result<Module> {
        if variant.is_component() {
            return Ok(variant.given.clone());
        }
        let rewritten =
            self.addition(variant, entry, Purpose::Timing).and_then(|it| it.apply(&variant.given, self.cache));
        rewritten.with_context(|| format!("cannot use {}", variant.file.path.display()))
    }

    fn counting_copy<'v>(&self, variant: &'v OwnVariant, entry: Entry, purpose: Purpose) -> Result<CountingCopy<'v>> {
        Ok(CountingCopy::new(&variant.given, self.addition(variant, entry, purpose)?))
    }

    /// That of the first module.
    fn name(&self) -> String {
        self.files.modules[0].stem()
    }

    fn variants(&self) -> Vec<CellVariant<'_>> {
        let named = self.variants.iter();
        named
            .map(|it| CellVariant {
                name: &it.file.label,
                labelled: it.file.labelled.as_ref(),
                built_as: it.nearest,
                features: &it.given.features,
            })
            .collect()
    }

    fn native(&self) -> Vec<Module> {
        self.native.iter().cloned().collect()
    }

    fn shipped(&self, variant: CellVariant) -> Result<Vec<Module>> {
        Ok(vec![self.find(variant.name)?.1.shipped.clone()])
    }

    /// The guest's variables, as parts of a digest. They start with a zero byte, which no argument can.
    fn variables(&self) -> impl Iterator<Item = String> {
        self.files.environment.iter().map(|(name, value)| format!("\0{name}={value}"))
    }

    /// A digest of what one test is given: its own `inputs`, and the guest's variables.
    fn digest_of_inputs(&self, inputs: Vec<String>) -> String {
        digest::of_parts(inputs.into_iter().chain(self.variables()))
    }

    /// `inputs` are all else that decides what the modules do, and what is accepted of them.
    fn describe(&self, mut inputs: Vec<String>, total_tests: usize) -> run::Suite {
        inputs.extend(self.variables());
        inputs.extend((!self.files.verify).then(|| "\0unverified".to_owned()));
        let digest = digest::of_parts(self.variants.iter().map(|it| &it.given.digest).chain(&inputs));
        run::Suite {
            name: self.name(),
            digest,
            total_tests,
            compares_builds: self.variants.len() > 1,
            ..run::Suite::default()
        }
    }

    /// Names the stubs, and those that the timed work of `cells` calls, if all of that was counted.
    fn warnings(&self, cells: &[ReadyCell]) -> Vec<Warning> {
        let imports: BTreeSet<String> = self.variants.iter().flat_map(|it| it.stubs.clone()).collect();
        let called_in = |cell: &ReadyCell| {
            let (stubs, counts) = (&self.find(&cell.variant).ok()?.1.stubs, &cell.counts.0);
            let numbers = counts
                .values()
                .map(|count| Some(&count.as_ref().ok()?.host_calls.stubs))
                .collect::<Option<Vec<_>>>()?;
            let names = numbers.into_iter().flatten().filter_map(|&number| stubs.get(number).cloned());
            (!counts.is_empty()).then(|| names.collect::<Vec<_>>())
        };
        let by_cell =
            cells.iter().filter(|cell| !cell.launches[0].is_native).map(called_in).collect::<Option<Vec<_>>>();
        let called = by_cell.filter(|it| !it.is_empty()).map(|it| distinct(it.concat()));
        Vec::from_iter(
            (!imports.is_empty()).then(|| Warning::StubbedImports { imports: Vec::from_iter(imports), called }),
        )
    }
}

/// Fails, and says what to call instead, if the module is a library.
fn require_start(module: &Outline) -> Result<()> {
    let library = || {
        format!(
            "it exports no function _start, so it is a library and not a WASI command. Name what to call, as in \
             --invoke 'NAME(ARGS)'. {}",
            module.exports_in_words()
        )
    };
    let start = module.export("_start").with_context(library)?;
    ensure!(start.params().is_empty(), "it exports _start{}, and a command's takes nothing", in_words(start));
    Ok(())
}
