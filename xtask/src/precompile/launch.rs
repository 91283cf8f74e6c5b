//! A command that only lacks the private folder of the process that will run it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::run::FailureKind::Definition;

use crate::catalog::runtime::Words;
use crate::support::fault::Fault;
use crate::support::process::CommandLine;
use crate::support::scrub;
use crate::support::snapshot::Snapshot;
use crate::support::template::{self, Values};
use crate::support::watched::WatchedFiles;

/// Starts the command that follows with an empty input, and with all that it prints going to standard error.
const MOVING_PROTOCOL: [&str; 4] = ["/bin/sh", "-c", r#"exec "$@" 3<&0 4>&1 1>&2 </dev/null"#, "sh"];

#[derive(Clone, Default)]
pub struct Launch {
    pub(super) words: Words,
    pub(super) values: Values,
    /// From the definition, with placeholders.
    pub(super) env: BTreeMap<String, String>,
    /// From the user, taken as it is.
    pub(super) user_env: BTreeMap<String, String>,
    pub(super) dir: Option<Words>,
    pub(super) root: Option<Words>,
    pub is_native: bool,
    /// Files whose bytes a live guest reads from standard input before it is ready.
    pub inputs: Vec<Snapshot>,
    /// A folder that the guest gets if its runtime can show one.
    pub mount: Option<Arc<Mount>>,
    /// The user's own files that the process reads where they lie.
    pub watched: WatchedFiles,
    /// Whether commands and replies go through the descriptors 3 and 4, since code of the user's has the standard streams.
    pub(super) moves_protocol: bool,
}

/// A folder of the host's, and how a guest sees it.
pub struct Mount {
    pub host: PathBuf,
    pub guest: String,
    /// The folder in it that the guest is to work in. That is its one argument.
    pub start: String,
    /// Of its files.
    pub digest: String,
}

impl Launch {
    /// Starts a native program, which sees every folder anyway.
    pub fn native(program: &Path) -> Self {
        let words = ["{program}", "{args}"].map(String::from).into();
        Self {
            words,
            values: Values::default().path("program", program),
            dir: Some(Vec::new()),
            is_native: true,
            ..Self::default()
        }
    }

    /// Gives a native program the guest's variables. A module has them written into it.
    pub fn set_guest_env(&mut self, environment: &BTreeMap<String, String>) {
        if self.is_native {
            self.user_env.clone_from(environment);
        }
    }

    /// Names the folder to which a profiled runtime writes its dump of code.
    pub fn set_dumps(&mut self, folder: &Path) {
        self.values = std::mem::take(&mut self.values).path("dumps", folder);
    }

    pub(super) fn with_path(&self, placeholder: &str, path: &Path) -> Self {
        Self { values: self.values.clone().path(placeholder, path), ..self.clone() }
    }

    pub fn module(&self) -> String {
        self.values.fill("{module}")
    }

    /// For a shell, with the variables that the definition and the user set. Its private folder is the current one.
    pub fn for_shell(&self, dirs: &[(PathBuf, String)], args: &[String]) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let command = self.command_with(scratch.path(), dirs, args)?;
        let own =
            command.env.iter().filter(|(name, _)| self.env.contains_key(*name) || self.user_env.contains_key(*name));
        let variables: Vec<String> = own.map(|(name, value)| format!("{name}={value}")).collect();
        let env = (!variables.is_empty()).then(|| "env".to_owned());
        let words = env.iter().chain(&variables).chain(&command.words);
        let words: Vec<String> = words.map(|word| word.replace(&*scratch.path().to_string_lossy(), ".")).collect();
        let words: Vec<String> = words.iter().map(|word| scrub::without_secrets(word)).collect();
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }

    /// The command with no folders and no arguments for the guest.
    pub fn command(&self, scratch: &Path) -> Result<CommandLine> {
        self.command_with(scratch, &[], &[])
    }

    /// `dirs` are folders of the host with their names in the guest.
    pub fn command_with(&self, scratch: &Path, dirs: &[(PathBuf, String)], args: &[String]) -> Result<CommandLine> {
        let takes = |name: &str| self.words.iter().any(|word| template::names(word).any(|it| it == name));
        let can_mount = takes("args") && (self.dir.is_some() || self.root.is_some());
        if let Some(mount) = self.mount.as_ref().filter(|_| can_mount && dirs.is_empty()) {
            return self.command_with(
                scratch,
                &[(mount.host.clone(), mount.guest.clone())],
                std::slice::from_ref(&mount.start),
            );
        }
        ensure!(
            args.is_empty() || takes("args"),
            Fault::new(Definition, "its definition's `run` has no {args}, so it cannot pass arguments")
        );
        let values = self
            .values
            .clone()
            .path("scratch", scratch)
            .list("dirs", self.mounts(scratch, dirs)?)
            .list("args", args.to_vec());
        self.watched.check()?;
        let shell = MOVING_PROTOCOL.iter().filter(|_| self.moves_protocol).map(|&word| word.to_owned());
        let mut command = CommandLine::isolated(shell.chain(values.fill_words(&self.words)).collect(), scratch);
        command.env.extend(self.env.iter().map(|(name, value)| (name.clone(), values.fill(value))));
        command.env.extend(self.user_env.clone());
        Ok(command)
    }

    fn mounts(&self, scratch: &Path, dirs: &[(PathBuf, String)]) -> Result<Words> {
        let fill = |words: &Words, host: &Path, guest: &str| {
            Values::default().path("host", host).text("guest", guest).fill_words(words)
        };
        match (&self.dir, &self.root, dirs) {
            (_, _, []) => Ok(Vec::new()),
            (Some(words), _, _) => Ok(dirs.iter().flat_map(|(host, guest)| fill(words, host, guest)).collect()),
            (None, Some(words), [(host, guest)]) if guest == "/" => Ok(fill(words, host, guest)),
            (None, Some(words), _) => {
                let root = scratch.join("root");
                for (host, guest) in dirs {
                    let inside = |(_, other): &(PathBuf, String)| other != guest && Path::new(guest).starts_with(other);
                    ensure!(
                        !dirs.iter().any(inside),
                        Fault::new(Definition, "it mounts a single root, so no --dir may lie inside another")
                    );
                    let link = root.join(guest.trim_start_matches('/'));
                    std::fs::create_dir_all(link.with_file_name(""))?;
                    std::os::unix::fs::symlink(host, link)?;
                }
                Ok(fill(words, &root, "/"))
            }
            (None, None, _) => {
                bail!(Fault::new(
                    Definition,
                    "its definition has no `dir` rule, so it cannot show a folder to the guest"
                ))
            }
        }
    }

    /// The command for a message: in backticks, with each path cut down to its file name.
    pub fn shown(&self) -> String {
        let values = self.values.clone().text("out", "out").list("dirs", Vec::new()).list("args", Vec::new());
        let words = values.fill_words(&self.words);
        let after = |word: &str, skipped: usize| words.iter().position(|it| it == word).map(|place| place + skipped);
        let start = after("--library-path", 2).or(after("--browser", 1)).unwrap_or(0);
        let is_loader = |word: &&String| *word == "/usr/bin/env" || word.starts_with("LD_LIBRARY_PATH=");
        let own = words.iter().skip(start).filter(|word| !is_loader(word));
        // A browser has a screenful of flags, which the manifest holds.
        let most = if after("--browser", 1).is_some() { 1 } else { usize::MAX };
        let short = own.take(most).map(|word| word.rsplit('/').next().unwrap_or(word));
        format!("`{}`", scrub::quoted(&short.collect::<Vec<_>>().join(" ")))
    }
}
