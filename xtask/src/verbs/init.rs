//! `init`: writes an example suite or benchmark.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use wasmgauge_harness::words::shell_word;

use super::{Outcome, print};
use crate::support::assets;

const EXAMPLES: &str = "wasm-modules/examples";
const BENCHMARK: &str = "bench.mjs";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write into; none of its files is replaced
    dir: PathBuf,
    /// Tests in C; in C++, with an input file and variants; of a library that CMake builds; or a JavaScript benchmark of a module
    #[arg(long, default_value = "c", value_parser = ["c", "cpp", "cmake", "js"], ignore_case = true)]
    example: String,
}

pub fn run(Args { dir, example }: &Args) -> Result<Outcome> {
    let example = format!("{EXAMPLES}/{}", example.to_lowercase());
    let mut names = assets::names(&example);
    // A module is kept as text, and written in both forms.
    let texts: Vec<String> = names.iter().filter_map(|name| Some(name.strip_suffix(".wat")?.to_owned())).collect();
    names.extend(texts.iter().map(|stem| format!("{stem}.wasm")));
    for file in names.iter().map(|name| dir.join(name)) {
        ensure!(file.symlink_metadata().is_err(), "{} exists already: choose another folder", file.display());
    }
    assets::copy(&example, dir)?;
    for stem in texts {
        std::fs::write(dir.join(format!("{stem}.wasm")), wat::parse_file(dir.join(format!("{stem}.wat")))?)?;
    }
    // A bare name could be taken for a shipped suite's.
    let folder = std::path::Path::new(".").join(dir).display().to_string();
    let (flag, workload) = match names.iter().any(|name| name == BENCHMARK) {
        true => ("--js", format!("{folder}/{BENCHMARK}")),
        false => ("--suite", folder.clone()),
    };
    let (folder, workload) = (shell_word(&folder), shell_word(&workload));
    print(&format!("Wrote {} into {folder}.\nMeasure it with: bench {flag} {workload}\n", names.join(", ")))
        .map(|()| Outcome::Done)
}
