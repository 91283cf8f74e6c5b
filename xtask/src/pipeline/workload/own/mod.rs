//! The workloads that the user has built, and what they have in common: modules that are checked and rewritten.

mod command;
mod exports;
mod guest;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::run;

pub use command::Command;
pub use exports::Exports;
pub use guest::Guest;

use super::CellVariant;
use crate::catalog::Variant;
use crate::catalog::runtime::COMPONENT;
use crate::module::{Module, ValidModule};
use crate::pipeline::resources::Resources;
use crate::plan::own::{LabelledFile, OwnFiles};
use crate::rewrite::outline::{Outline, in_words};
use crate::rewrite::{Addition, component};
use crate::support::digest;
use wasmgauge_harness::Warning;

/// The modules of a run, and perhaps the same code built natively.
struct OwnBuilds<'a> {
    files: &'a OwnFiles,
    variants: Vec<OwnVariant<'a>>,
    native: Option<Module>,
    stubs: BTreeSet<String>,
}

struct OwnVariant<'a> {
    file: &'a LabelledFile,
    /// As it is run.
    module: Module,
    /// Of the module as it was given.
    digest: String,
    bytes: u64,
    nearest: &'a Variant,
}

/// What a kind of workload makes of one module: the code to add, and the names of the imports that it stubs.
type Rewrite = (Addition, Vec<String>);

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

impl<'a> OwnBuilds<'a> {
    fn new(
        resources: Resources<'a>,
        files: &'a OwnFiles,
        components: Components,
        mut rewrite: impl FnMut(&Outline) -> Result<Rewrite>,
    ) -> Result<Self> {
        let mut stubs = BTreeSet::new();
        let mut variant = |file: &'a LabelledFile| {
            let valid = ValidModule::read(&file.path)?;
            let module = if valid.is_component() {
                components.admit(files)?;
                component::command(&valid, resources.cache)?
            } else {
                let (addition, its_stubs) = rewrite(&Outline::read(&valid.bytes)?)?;
                stubs.extend(its_stubs);
                addition.apply(&valid, resources.cache)?
            };
            let nearest = resources.catalog.variant_with(&module.features)?;
            anyhow::Ok(OwnVariant { file, module, bytes: valid.bytes.len() as u64, digest: valid.digest, nearest })
        };
        let named =
            |file: &'a LabelledFile| variant(file).with_context(|| format!("cannot use {}", file.path.display()));
        let variants = files.modules.iter().map(named).collect::<Result<_>>()?;
        Ok(Self { files, variants, native: files.native.as_deref().map(Module::native).transpose()?, stubs })
    }

    fn has_component(&self) -> bool {
        self.variants.iter().any(|it| it.module.features.iter().any(|feature| feature == COMPONENT))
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
                features: &it.module.features,
            })
            .collect()
    }

    fn modules(&self, variant: Option<CellVariant>) -> Vec<Module> {
        let Some(CellVariant { name, .. }) = variant else { return self.native.iter().cloned().collect() };
        self.variants.iter().filter(|it| it.file.label == name).map(|it| it.module.clone()).collect()
    }

    fn size(&self, variant: CellVariant) -> Result<u64> {
        Ok(self.variants.iter().find(|it| it.file.label == variant.name).context("each variant is a module's")?.bytes)
    }

    /// `inputs` are all else that decides what the modules do, and what is accepted of them.
    fn describe(&self, mut inputs: Vec<String>, total_tests: usize) -> run::Suite {
        // No argument can start with a zero byte.
        inputs.extend(self.files.environment.iter().map(|(name, value)| format!("\0{name}={value}")));
        inputs.extend((!self.files.verify).then(|| "\0unverified".to_owned()));
        let digest = digest::of_parts(self.variants.iter().map(|it| &it.digest).chain(&inputs));
        run::Suite {
            name: self.name(),
            digest,
            total_tests,
            compares_builds: self.variants.len() > 1,
            ..run::Suite::default()
        }
    }

    fn warnings(&self) -> Vec<Warning> {
        let stubs = Vec::from_iter(self.stubs.iter().cloned());
        (!stubs.is_empty()).then_some(Warning::StubbedImports { imports: stubs }).into_iter().collect()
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
