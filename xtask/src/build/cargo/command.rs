//! Runs Cargo and rustc in a folder, whose own toolchain and settings then apply.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::mirror::write_if_changed;
use crate::plan::cargo::TARGETS;
use crate::support::cache::Cache;
use crate::support::client;

const FLAGS: &str = "CARGO_ENCODED_RUSTFLAGS";
const BETWEEN_FLAGS: &str = "\x1f";

#[derive(Clone, Copy)]
pub struct Cargo<'a> {
    pub folder: &'a Path,
    pub cache: &'a Cache,
    /// What rustup is to use, if the folder does not tell it.
    pub toolchain: Option<&'a str>,
}

/// What Cargo has printed, and if it failed, why.
pub struct Output {
    pub text: String,
    pub failure: Option<anyhow::Error>,
}

/// A line of Cargo's output in JSON.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Message {
    CompilerArtifact {
        manifest_path: PathBuf,
        target: super::workspace::Target,
        filenames: Vec<PathBuf>,
        executable: Option<PathBuf>,
    },
    BuildScriptExecuted {
        env: Vec<(String, String)>,
    },
}

impl Output {
    pub fn success(self) -> Result<Self> {
        self.failure.map_or(Ok(Self { failure: None, text: self.text }), Err)
    }

    pub fn messages(&self) -> impl Iterator<Item = Message> {
        self.text.lines().filter_map(|line| serde_json::from_str(line).ok())
    }
}

impl<'a> Cargo<'a> {
    /// In a folder of the user's own, where it may only be asked for what writes nothing there.
    pub fn in_users(folder: &'a Path, cache: &'a Cache) -> Self {
        Self { folder, cache, toolchain: None }
    }

    /// The toolchain that `rustup override` has set for the folder.
    pub fn overriding_toolchain(self) -> Option<String> {
        let active = self.read(&["rustup", "show", "active-toolchain"]).ok()?;
        Some(active.split_whitespace().next()?.to_owned()).filter(|_| active.contains("directory override"))
    }

    /// Runs `words`, with exactly these `rustflags` if there are any.
    pub fn run(self, words: &[impl AsRef<str>], rustflags: &[String]) -> Result<Output> {
        let words: Vec<String> = words.iter().map(|word| word.as_ref().to_owned()).collect();
        let mut command = duct::cmd(&words[0], &words[1..]).dir(self.folder).env("CARGO_TERM_COLOR", "never");
        if let Some(toolchain) = self.toolchain {
            command = command.env("RUSTUP_TOOLCHAIN", toolchain);
        }
        if !rustflags.is_empty() {
            command = command.env(FLAGS, rustflags.join(BETWEEN_FLAGS));
        }
        let done = command.stdin_null().stdout_capture().stderr_capture().unchecked().run();
        let done = done.with_context(|| client::cannot_start(&words[0]))?;
        let failure = || client::failure(&words, &String::from_utf8_lossy(&done.stderr), self.cache);
        Ok(Output {
            text: String::from_utf8_lossy(&done.stdout).into_owned(),
            failure: (!done.status.success()).then(failure),
        })
    }

    pub fn read(self, words: &[&str]) -> Result<String> {
        Ok(self.run(words, &[])?.success()?.text.trim().to_owned())
    }

    /// The release of rustc, and the target of this machine.
    pub fn version_and_host(self) -> Result<(String, String)> {
        let text = self.read(&["rustc", "-vV"])?;
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
        value("release: ").zip(value("host: ")).context("`rustc -vV` names no release and no host")
    }

    /// The target that was `asked` for, or else the first that is installed.
    pub fn target(self, asked: Option<&str>) -> Result<String> {
        let wanted = asked.map_or(TARGETS.to_vec(), |target| vec![target]);
        for target in &wanted {
            if Path::new(&self.read(&["rustc", "--print", "target-libdir", "--target", target])?).is_dir() {
                return Ok((*target).to_owned());
            }
        }
        bail!("Rust's target {0} is not installed: run `rustup target add {0}`", wanted[0])
    }

    /// The flags that rustc gets for `target` from the user's variables and settings. Cargo takes them from only one of four
    /// places, so ours must be added to those. Only a build script is told what they are, and so one in `scratch` is run.
    pub fn rustflags(self, target: &str, scratch: &Path) -> Result<Vec<String>> {
        let manifest = "[package]\nname = 'flags'\nversion = '0.0.0'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
        let script =
            format!(r#"fn main() {{ println!("cargo:rustc-env=FLAGS={{}}", std::env::var("{FLAGS}").unwrap()); }}"#);
        for (name, text) in [("Cargo.toml", manifest), ("build.rs", &script), ("lib.rs", "")] {
            write_if_changed(&scratch.join(name), text.as_bytes())?;
        }
        let [manifest, built] = ["Cargo.toml", "target"].map(|name| scratch.join(name).display().to_string());
        let words = ["cargo", "check", "--manifest-path", &manifest, "--target-dir", &built, "--target", target];
        let output = self.run(&[&words[..], &["--message-format=json-render-diagnostics"]].concat(), &[])?.success()?;
        let told: Vec<String> = output
            .messages()
            .flat_map(|message| match message {
                Message::BuildScriptExecuted { env } => env,
                Message::CompilerArtifact { .. } => Vec::new(),
            })
            .map(|(_, flags)| flags)
            .collect();
        ensure!(told.len() == 1, "Cargo did not tell which flags it gives to rustc");
        Ok(told[0].split(BETWEEN_FLAGS).filter(|flag| !flag.is_empty()).map(str::to_owned).collect())
    }
}
