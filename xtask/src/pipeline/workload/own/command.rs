//! A user's WASI command, and what it is run with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::{Components, OwnBuilds, require_start};
use crate::build::Builder;
use crate::measure::cell::{Limits, ReadyCell};
use crate::measure::samplers::command::{CommandSampler, Program};
use crate::module::Module;
use crate::pipeline::resources::Resources;
use crate::pipeline::workload::{CellVariant, ReadySampler, Workload};
use crate::plan::own::{Invocation, OwnFiles};
use crate::precompile::Launch;
use crate::rewrite::outline::WASI;
use crate::rewrite::{self, Addition, Entry, MARKERS};
use crate::support::fault::CannotMeasure;
use crate::support::{digest, tree};

pub struct Command<'a> {
    builds: OwnBuilds<'a>,
    program: Program<'a>,
}

impl<'a> Command<'a> {
    pub fn new(resources: Resources<'a>, files: &'a OwnFiles, invocation: &'a Invocation) -> Result<Self> {
        let mut environment = files.environment.clone();
        // Without it, Go takes the first folder that it is shown for the working one.
        if !invocation.dirs.is_empty() {
            environment.entry("PWD".to_owned()).or_insert_with(|| "/".to_owned());
        }
        let (mut markers, mut reads_clock) = (None, false);
        let builds = OwnBuilds::new(resources, files, Components::Run, |module| {
            require_start(module)?;
            let has_markers = MARKERS.iter().any(|marker| module.imports_function(marker));
            ensure!(
                *markers.get_or_insert(has_markers) == has_markers,
                "only some of the modules import the markers {}, so their times would not compare",
                MARKERS.join(" and ")
            );
            reads_clock |= module.imports_function(&format!("{WASI}.clock_time_get"));
            let stubs = rewrite::stubs(module, Entry::Timed, files.stub_imports)?;
            Ok((Addition::new(module, Entry::Timed, &environment)?, stubs))
        })?;
        let has_markers = markers == Some(true);
        ensure!(
            !(has_markers && builds.has_component()),
            "a component has no markers, so its time would not compare with that of a module which has"
        );
        // Nearly every component imports the clocks.
        reads_clock |= builds.has_component();
        let program = Program { name: builds.name(), invocation, verify: files.verify, has_markers, reads_clock };
        Ok(Self { builds, program })
    }
}

impl Workload for Command<'_> {
    fn variants(&self) -> Vec<CellVariant<'_>> {
        self.builds.variants()
    }

    fn modules(&self, _builder: &Builder, variant: Option<CellVariant>) -> Result<Vec<Module>> {
        Ok(self.builds.modules(variant))
    }

    fn size(&self, variant: CellVariant, _modules: &[Module]) -> Result<u64> {
        self.builds.size(variant)
    }

    fn provide(&self, launch: &mut Launch) {
        launch.set_guest_env(&self.builds.files.environment);
    }

    fn sampler<'s>(&'s self, cells: &'s [ReadyCell], _batch: Duration, limits: Limits<'s>) -> Result<ReadySampler<'s>> {
        let Self { builds, program } = self;
        let before: Vec<Listing> = program.invocation.dirs.iter().map(|(folder, _)| listing(folder)).collect();
        let sampler = CommandSampler::new(program, cells, limits).context(CannotMeasure)?;
        let suite = builds.describe(inputs(program.invocation, &before)?, 1);
        Ok(ReadySampler { sampler: Box::new(sampler), suite, warnings: builds.warnings() })
    }
}

/// All but the module that decides what a command does and what is accepted of it.
/// `before` lists each of its folders before the preflight.
fn inputs(invocation: &Invocation, before: &[Listing]) -> Result<Vec<String>> {
    let mut inputs = vec![invocation.stdin.as_deref().map(digest::of_file).transpose()?.unwrap_or_default()];
    inputs.extend_from_slice(&invocation.args);
    // No argument can start with a zero byte.
    for ((folder, name_in_guest), before) in invocation.dirs.iter().zip(before) {
        inputs.push(format!("\0{name_in_guest} {}", digest_of_untouched(folder, before)));
    }
    inputs.extend(invocation.reported.iter().map(|it| format!("\0reported {}", it.pattern)));
    Ok(inputs)
}

/// When each file of a folder was last changed.
type Listing = BTreeMap<PathBuf, SystemTime>;

/// Leaves out the runs and the cache that may lie in the folder, and what cannot be read.
fn listing(folder: &Path) -> Listing {
    let is_input = |entry: &walkdir::DirEntry| !tree::is_ours(entry.path());
    let paths = WalkDir::new(folder).into_iter().filter_entry(is_input).flatten().map(walkdir::DirEntry::into_path);
    let dated = |path: PathBuf| {
        let changed = path.metadata().ok().filter(|it| it.is_file())?.modified().ok()?;
        Some((path, changed))
    };
    paths.filter_map(dated).collect()
}

/// Covers the names and contents of the files that are as `before`. The others are what the program writes.
fn digest_of_untouched(folder: &Path, before: &Listing) -> String {
    let mut parts = Vec::new();
    for (path, _) in listing(folder).iter().filter(|(path, changed)| before.get(*path) == Some(changed)) {
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        parts.extend([name, digest::of_file(path).unwrap_or_default()]);
    }
    digest::of_parts(parts)
}
