//! Turns a definition into commands, and compiles modules ahead of time where a runtime can.

mod javascript;
mod launch;
mod recipe;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use wasmgauge_harness::run::FailureKind;

pub use javascript::SITE;
pub use launch::{Launch, Mount};
pub use recipe::{COLD_START, Recipe};

use crate::build::relink::padding_source;
use crate::catalog::runtime::{Mode, ModuleTraits, Rule, Situation, Words};
use crate::fetch::install::InstalledRelease;
use crate::module::Module;
use crate::rewrite::padding::padded;
use crate::support::cache::{Cache, Entry};
use crate::support::fault::Fault;
use crate::support::process::{CommandLine, RunOptions};
use crate::support::template::Values;
use crate::support::{assets, digest, machine, progress};

const HOSTS: &str = "native";
/// Part of the key of everything that is compiled. Raise it when what an entry holds changes.
const ENTRY_VERSION: &str = "3";
/// Roughly how many bytes of a module are padded in a second.
const PADDING_SPEED: f64 = 10e6;

/// An installed release whose setup has run, so that it can compile and run any module.
#[derive(Clone)]
pub struct ReadyRelease<'a> {
    pub installed: InstalledRelease<'a>,
    pub mode: &'a Mode,
    cache: &'a Cache,
    /// The time limit of one compiling step.
    timeout: Duration,
    values: Values,
    /// Everything but the module that a compiled file depends on.
    key: String,
}

/// A module that is ready to run, and what that cost.
pub struct CompiledModule {
    pub launch: Launch,
    /// The CPU time that compiling it took, whenever that was. It serves only for estimates.
    pub compile_time: Duration,
    /// The size of what was compiled.
    pub bytes: Option<u64>,
    /// About the CPU time that each further layout of it will take.
    pub time_per_layout: Duration,
}

impl<'a> ReadyRelease<'a> {
    /// Runs the layout's setup steps.
    pub fn new(installed: InstalledRelease<'a>, cache: &'a Cache, timeout: Duration) -> Result<Self> {
        let (layout, mode) = (installed.layout, &installed.planned.mode.name);
        let prebuilt = assets::prebuilt(cache)?;
        let mut values = (installed.values.clone().path("hosts", &assets::on_disk(cache, HOSTS)?))
            .path("prebuilt", &prebuilt.dir)
            .path("wasmgauge", &std::env::current_exe()?)
            .text("mode", mode)
            .text("dylib", std::env::consts::DLL_EXTENSION);
        if let Some(mib) = installed.planned.extras.stack_mib {
            values = values.text("stack_bytes", &(mib << 20).to_string()).text("stack_kib", &(mib << 10).to_string());
        }
        let mut key = vec![installed.origin.digest.clone(), mode.clone(), machine::CPU.id.clone()];
        key.extend(layout.setup.concat());
        let steps = [&layout.setup, &layout.compile, &layout.link].map(|steps| steps.concat().concat()).concat();
        if steps.contains("{hosts}") {
            key.push(assets::digest(HOSTS)?);
        }
        key.extend(steps.contains("{prebuilt}").then_some(prebuilt.digest));
        for (name, tool) in &installed.tools {
            values = values.path(name, &tool.path);
            key.push(tool.digest.clone());
        }
        let mut release =
            Self { mode: installed.planned.mode, installed, cache, timeout, values, key: digest::of_parts(key) };
        if !layout.setup.is_empty() {
            let (values, traits) = (release.values.clone(), ModuleTraits::default());
            let setup = release.steps("setup", &layout.setup, values, traits, "")?;
            release.values = release.values.path("setup", &setup.dir);
        }
        Ok(release)
    }

    /// The same release in another of its runtime's modes.
    pub fn in_mode(&self, mode: &'a Mode) -> Self {
        let (values, key) = (self.values.clone().text("mode", &mode.name), digest::of_parts([&self.key, &mode.name]));
        Self { mode, values, key, ..self.clone() }
    }

    /// Stands for all that decides how it runs a module. `None` if no digest covers that.
    pub fn digest(&self) -> Option<String> {
        let words = [vec![self.key.clone()], self.installed.planned.extras.words()].concat();
        self.installed.digest_is_complete.then(|| digest::of_parts(words))
    }

    /// The release and mode, for messages.
    pub fn name(&self) -> String {
        format!(
            "{} {} ({})",
            self.installed.planned.runtime.name, self.installed.version, self.installed.planned.mode_name
        )
    }

    fn rules(&self, traits: ModuleTraits) -> Vec<&'a Rule> {
        let InstalledRelease { layout, acts_as, .. } = &self.installed;
        let planned = self.installed.planned;
        let (has_stack, has_folders) = (planned.extras.stack_mib.is_some(), planned.extras.has_folders);
        let now = Situation {
            version: acts_as,
            mode: &self.mode.name,
            layout: &layout.name,
            module: traits,
            has_stack,
            has_folders,
        };
        planned.runtime.rules.iter().filter(|rule| rule.when.holds(now)).collect()
    }

    /// The definition's own reason why a module with these features cannot run.
    pub fn unsupported(&self, traits: ModuleTraits) -> Option<String> {
        self.rules(traits).iter().find_map(|rule| rule.unsupported.clone())
    }

    fn flags(&self, traits: ModuleTraits, of_stage: fn(&Rule) -> &Words, extra: &[String]) -> Words {
        let ruled: Words =
            self.rules(traits).iter().flat_map(|rule| rule.flags.iter().chain(of_stage(rule))).cloned().collect();
        [&self.values.fill_words(&ruled), extra].concat()
    }

    fn compile_flags(&self, traits: ModuleTraits) -> Words {
        self.flags(traits, |rule| &rule.compile_flags, &self.installed.planned.extras.compile_flags)
    }

    fn run_flags(&self, traits: ModuleTraits) -> Words {
        self.flags(traits, |rule| &rule.run_flags, &self.installed.planned.extras.run_flags)
    }

    /// `values` with the definition's own placeholders.
    fn with_own_words(&self, mut values: Values, traits: ModuleTraits) -> Values {
        let holding = self.rules(traits);
        for name in self.installed.planned.runtime.rules.iter().flat_map(|rule| rule.words.keys()) {
            let words: Words = holding.iter().filter_map(|it| it.words.get(name)).flatten().cloned().collect();
            values = values.list(name, self.values.fill_words(&words));
        }
        values
    }

    fn launch(&self, words: &Words, values: Values, traits: ModuleTraits) -> Launch {
        let rules = self.rules(traits);
        let last = |of: fn(&Rule) -> &Words| rules.iter().map(|rule| of(rule)).rfind(|it| !it.is_empty()).cloned();
        Launch {
            words: words.clone(),
            values: self.with_own_words(values, traits),
            env: rules.iter().flat_map(|rule| rule.env.clone()).collect(),
            user_env: self.installed.planned.extras.env.clone(),
            dir: last(|rule| &rule.dir),
            root: last(|rule| &rule.root),
            ..Launch::default()
        }
    }

    /// The commands for a module with these features, with placeholders for every path.
    pub fn commands(&self, traits: ModuleTraits) -> Vec<String> {
        let layout = self.installed.layout;
        let steps = layout.setup.iter().chain(&layout.compile).chain(&layout.link);
        let steps = steps.map(|words| self.shown(words, self.compile_flags(traits), traits));
        steps.chain([self.shown(&layout.run, self.run_flags(traits), traits)]).collect()
    }

    fn shown(&self, words: &Words, flags: Words, traits: ModuleTraits) -> String {
        let values = self.with_own_words(Values::default().text("mode", &self.mode.name).list("flags", flags), traits);
        let env = self.launch(words, Values::default(), traits).env.into_iter();
        env.map(|(name, value)| format!("{name}={value}")).chain(values.fill_words(words)).collect::<Vec<_>>().join(" ")
    }

    /// Compiles `module`, or takes the result from the cache. `label` is announced unless it is empty.
    /// A compiler that refuses the module is a [`Fault`].
    pub fn compile(&self, module: &Module, label: &str) -> Result<CompiledModule> {
        self.compile_and_link(module, 0, label)
    }

    /// The command that runs `module` in the layout that `seed` stands for. A release that has a step of linking only
    /// repeats that. Any other is given a padded module.
    pub fn in_layout(&self, module: &Module, seed: u64) -> Result<Launch> {
        let compiled = match self.installed.layout.link.is_empty() {
            true => self.compile(&padded(module, seed, self.cache)?, ""),
            false => self.compile_and_link(module, seed, ""),
        };
        Ok(compiled?.launch)
    }

    /// The commands that compile and run `module` without the cache.
    pub fn recipe(&self, module: &Module) -> Recipe {
        let (layout, traits) = (self.installed.layout, ModuleTraits::with(&module.features));
        let values = self.values.clone().path("module", &module.path);
        let launch = |words: &Words, flags: Words| self.launch(words, values.clone().list("flags", flags), traits);
        let [compile, link] = [&layout.compile, &layout.link]
            .map(|steps| steps.iter().map(|words| launch(words, self.compile_flags(traits))).collect());
        Recipe { compile, link, run: launch(&layout.run, self.run_flags(traits)), timeout: self.timeout }
    }

    fn compile_and_link(&self, module: &Module, seed: u64, label: &str) -> Result<CompiledModule> {
        let layout = self.installed.layout;
        let traits = ModuleTraits { features: &module.features, is_profiled: module.is_profiled };
        let mut values = self.values.clone().path("module", &module.path);
        let mut time_per_layout = Duration::from_secs_f64(module.path.metadata()?.len() as f64 / PADDING_SPEED);
        let (mut compile_time, mut bytes) = (Duration::ZERO, None);
        if !layout.compile.is_empty() {
            let mut made = self.steps(&module.digest, &layout.compile, values.clone(), traits, label)?;
            (compile_time, time_per_layout) = (made.facts, time_per_layout + made.facts);
            if !layout.link.is_empty() {
                made = self.link(&made, seed, values.clone(), traits)?;
                (compile_time, time_per_layout) = (compile_time + made.facts, made.facts);
            }
            (values, bytes) = (values.path("out", &made.dir), Some(made.bytes));
        }
        let launch = self.launch(&layout.run, values.list("flags", self.run_flags(traits)), traits);
        Ok(CompiledModule { launch, compile_time, bytes, time_per_layout })
    }

    /// Links what was `compiled` behind the padding that `seed` stands for.
    fn link(
        &self,
        compiled: &Entry<Duration>,
        seed: u64,
        values: Values,
        traits: ModuleTraits,
    ) -> Result<Entry<Duration>> {
        let (source, folder) = (padding_source(seed), self.cache.scratch()?);
        let padding = folder.path().join("padding.c");
        std::fs::write(&padding, &source)?;
        let values = values.path("compiled", &compiled.dir).path("padding", &padding);
        self.steps(&digest::of_parts([&compiled.digest, &source]), &self.installed.layout.link, values, traits, "")
    }

    /// Runs steps that fill `{out}`, unless the cache has their result. The entry holds the CPU time that they took.
    fn steps(
        &self,
        input: &str,
        steps: &[Words],
        values: Values,
        traits: ModuleTraits,
        label: &str,
    ) -> Result<Entry<Duration>> {
        let flags = self.compile_flags(traits);
        let blank = self.launch(&Vec::new(), Values::default(), traits);
        let recipe = format!("{steps:?} {flags:?} {:?} {:?} {:?}", blank.values, blank.env, blank.user_env);
        let slot = self.cache.slot_if(
            self.installed.digest_is_complete,
            "compiled",
            &self.name(),
            &[&self.key, input, &recipe, ENTRY_VERSION],
        )?;
        slot.get_or_fill(|out| {
            let _step =
                (!label.is_empty()).then(|| progress::step(&format!("precompiling {label} with {}", self.name())));
            let (scratch, mut cpu) = (self.cache.scratch()?, Duration::ZERO);
            let values = values.list("flags", flags).path("out", out);
            for step in steps {
                cpu += self.step(&self.launch(step, values.clone(), traits), scratch.path())?;
            }
            let made_nothing = std::fs::read_dir(out)?.next().is_none();
            ensure!(!made_nothing, Fault::new(FailureKind::Output, "its compiler wrote no file"));
            Ok(cpu)
        })
    }

    fn step(&self, launch: &Launch, scratch: &Path) -> Result<Duration> {
        let command = compiler_command(launch, scratch, self.cache)?;
        let finished = Fault::catch(command.run(RunOptions::new(self.timeout, scratch)))?;
        Ok(finished.map_err(|fault| fault.of(&launch.shown()))?.ending.cpu)
    }
}

fn compiler_command(launch: &Launch, scratch: &Path, cache: &Cache) -> Result<CommandLine> {
    let mut command = launch.command(scratch)?;
    // Zig keeps the C library that it builds here. What it compiles for a module goes away with the scratch folder.
    command.env.insert("ZIG_GLOBAL_CACHE_DIR".into(), cache.client_dir("zig")?.to_string_lossy().into());
    command.env.insert("ZIG_LOCAL_CACHE_DIR".into(), scratch.to_string_lossy().into());
    Ok(command)
}
