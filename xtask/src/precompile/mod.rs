//! Turns a definition into commands, and compiles modules ahead of time where a runtime can.

mod launch;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};

pub use launch::Launch;

use crate::build::module::Module;
use crate::catalog::runtime::{Rule, Situation, Words};
use crate::fetch::Tool;
use crate::fetch::install::Located;
use crate::plan::Entrant;
use crate::platform;
use crate::support::cache::{Cache, Entry};
use crate::support::process::Conditions;
use crate::support::template::Values;
use crate::support::{assets, digest, progress};

const HOSTS: &str = "native";

/// How one entrant compiles and runs any module.
pub struct Recipe<'a> {
    pub entrant: &'a Entrant<'a>,
    pub located: Located<'a>,
    cache: &'a Cache,
    /// The time limit of one compiling step.
    timeout: Duration,
    values: Values,
    /// Everything but the module that a compiled file depends on.
    key: String,
}

/// A module that is ready to run, and what that cost.
pub struct Compiled {
    pub launch: Launch,
    pub nanos: Option<u64>,
    pub bytes: Option<u64>,
}

impl<'a> Recipe<'a> {
    /// Runs the layout's setup steps. `tools` are those that its commands name.
    pub fn new(
        entrant: &'a Entrant<'a>,
        located: Located<'a>,
        tools: &BTreeMap<&str, Tool>,
        cache: &'a Cache,
        timeout: Duration,
    ) -> Result<Self> {
        let mut values = (located.values.clone().path("hosts", &assets::on_disk(cache, HOSTS)?))
            .text("mode", &entrant.mode.name)
            .text("dylib", std::env::consts::DLL_EXTENSION);
        let mut key = vec![located.origin.digest.clone(), entrant.mode.name.clone(), platform::CPU.id.clone()];
        key.extend(located.layout.setup.concat());
        if located.layout.setup.iter().chain(&located.layout.compile).flatten().any(|word| word.contains("{hosts}")) {
            key.push(assets::digest(HOSTS)?);
        }
        for (name, tool) in tools {
            values = values.path(name, &tool.path);
            key.push(tool.digest.clone());
        }
        let mut recipe = Self { entrant, located, cache, timeout, values, key: digest::of_parts(key) };
        if !recipe.located.layout.setup.is_empty() {
            let setup = recipe.steps("setup", &recipe.located.layout.setup, recipe.values.clone(), &[], "")?;
            recipe.values = recipe.values.path("setup", &setup.dir);
        }
        Ok(recipe)
    }

    /// The release and mode, for messages.
    pub fn name(&self) -> String {
        format!("{} {} ({})", self.entrant.runtime.name, self.located.version, self.entrant.mode.name)
    }

    fn rules(&self, features: &[String]) -> Vec<&'a Rule> {
        let Located { layout, acts_as, .. } = &self.located;
        let now = Situation { version: acts_as, mode: &self.entrant.mode.name, layout: &layout.name, features };
        self.entrant.runtime.rules.iter().filter(|rule| rule.when.holds(now)).collect()
    }

    /// The definition's own reason why a module with these features cannot run.
    pub fn unsupported(&self, features: &[String]) -> Option<String> {
        self.rules(features).iter().find_map(|rule| rule.unsupported.clone())
    }

    fn flags(&self, features: &[String], of_stage: fn(&Rule) -> &Words, extra: &[String]) -> Words {
        let ruled: Words =
            self.rules(features).iter().flat_map(|rule| rule.flags.iter().chain(of_stage(rule))).cloned().collect();
        [&self.values.fill_words(&ruled), extra].concat()
    }

    fn compile_flags(&self, features: &[String]) -> Words {
        self.flags(features, |rule| &rule.compile_flags, &self.entrant.extras.compile_flags)
    }

    fn run_flags(&self, features: &[String]) -> Words {
        self.flags(features, |rule| &rule.run_flags, &self.entrant.extras.run_flags)
    }

    fn launch(&self, words: &Words, values: Values, features: &[String]) -> Launch {
        let rules = self.rules(features);
        let last = |of: fn(&Rule) -> &Words| rules.iter().map(|rule| of(rule)).rfind(|it| !it.is_empty()).cloned();
        Launch {
            words: words.clone(),
            values,
            env: rules.iter().flat_map(|rule| rule.env.clone()).collect(),
            user_env: self.entrant.extras.env.clone(),
            dir: last(|rule| &rule.dir),
            root: last(|rule| &rule.root),
            is_native: false,
        }
    }

    /// The commands for a module with these features, with placeholders for every path.
    pub fn commands(&self, features: &[String]) -> Vec<String> {
        let layout = self.located.layout;
        let show = |words: &Words, flags: Words| {
            let values = Values::default().text("mode", &self.entrant.mode.name).list("flags", flags);
            let env = self
                .launch(words, Values::default(), features)
                .env
                .into_iter()
                .map(|(name, value)| format!("{name}={value}"));
            env.chain(values.fill_words(words)).collect::<Vec<_>>().join(" ")
        };
        let steps = layout.setup.iter().chain(&layout.compile).map(|words| show(words, self.compile_flags(features)));
        steps.chain([show(&layout.run, self.run_flags(features))]).collect()
    }

    /// Compiles `module`, or takes the result from the cache. `label` is announced unless it is empty.
    pub fn compile(&self, module: &Module, label: &str) -> Result<Compiled> {
        let (layout, features) = (self.located.layout, &module.features[..]);
        let mut values = self.values.clone().path("module", &module.path);
        let mut compiled = None;
        if !layout.compile.is_empty() {
            let entry = self.steps(&module.digest, &layout.compile, values.clone(), features, label)?;
            values = values.path("out", &entry.dir);
            compiled = Some(entry);
        }
        Ok(Compiled {
            launch: self.launch(&layout.run, values.list("flags", self.run_flags(features)), features),
            nanos: compiled.as_ref().map(|entry| entry.facts),
            bytes: compiled.map(|entry| entry.bytes),
        })
    }

    /// Runs steps that fill `{out}`, and records their CPU time.
    fn steps(
        &self,
        input: &str,
        steps: &[Words],
        values: Values,
        features: &[String],
        label: &str,
    ) -> Result<Entry<u64>> {
        let flags = self.compile_flags(features);
        let blank = self.launch(&Vec::new(), Values::default(), features);
        let recipe = format!("{steps:?} {flags:?} {:?} {:?}", blank.env, blank.user_env);
        let slot = self.cache.slot_if(
            self.located.digest_is_complete,
            "compiled",
            &self.name(),
            &[&self.key, input, &recipe],
        )?;
        slot.get_or_fill(|out| {
            let _step =
                (!label.is_empty()).then(|| progress::step(&format!("precompiling {label} with {}", self.name())));
            let (scratch, mut cpu) = (self.cache.scratch()?, Duration::ZERO);
            let values = values.list("flags", flags).path("out", out);
            for step in steps {
                cpu += self.step(&self.launch(step, values.clone(), features), scratch.path())?;
            }
            let made_nothing = std::fs::read_dir(out)?.next().is_none();
            if made_nothing {
                Err(anyhow!("{} wrote no compiled file", self.name()))
            } else {
                Ok(cpu.as_nanos() as u64)
            }
        })
    }

    fn step(&self, launch: &Launch, scratch: &Path) -> Result<Duration> {
        let mut command = launch.command(scratch)?;
        // Zig keeps the C library that it builds here. What it compiles for a module goes away with the scratch folder.
        command.env.insert("ZIG_GLOBAL_CACHE_DIR".into(), self.cache.client_dir("zig")?.to_string_lossy().into());
        command.env.insert("ZIG_LOCAL_CACHE_DIR".into(), scratch.to_string_lossy().into());
        let finished = command.run_checked(Conditions::new(self.timeout, scratch));
        Ok(finished.map_err(|error| anyhow!("`{}` {error:#}", launch.shown()))?.cpu)
    }
}
