//! `init`: writes an example suite.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Outcome, print};
use crate::support::assets;

const EXAMPLE: &str = "wasm-modules/example";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write into; none of its files is replaced
    dir: PathBuf,
}

pub fn run(Args { dir }: &Args) -> Result<Outcome> {
    let names = assets::names(EXAMPLE);
    for file in names.iter().map(|name| dir.join(name)) {
        ensure!(file.symlink_metadata().is_err(), "{} exists already: choose another folder", file.display());
    }
    assets::copy(EXAMPLE, dir)?;
    // A bare name could be taken for a shipped suite's.
    let folder = std::path::Path::new(".").join(dir).display().to_string();
    let folder = shlex::try_quote(&folder)?;
    print(&format!("Wrote {} into {folder}.\nMeasure it with: bench --suite {folder}\n", names.join(", ")))
        .map(|()| Outcome::Done)
}
