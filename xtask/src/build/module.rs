//! A built module, and what `wasmparser` finds in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{Parser, Payload, Validator, WasmFeatures as Features};

use super::Target;
use crate::catalog::runtime::FEATURES;
use crate::support::digest;

/// Hundreds of times the libsodium module.
const MAX_MODULE_BYTES: u64 = 1 << 30;
const WASI: &str = "wasi_snapshot_preview1";

/// A WebAssembly module, or a native program.
#[derive(Clone, Debug)]
pub struct Module {
    pub path: PathBuf,
    pub digest: String,
    /// The features without which it is not valid.
    pub features: Vec<String>,
}

impl Module {
    pub(super) fn open(path: &Path, target: Target) -> Result<Self> {
        if target.is_some() { Self::wasi_command(path) } else { Self::native(path) }
    }

    pub fn native(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), digest: digest::of_file(path)?, features: Vec::new() })
    }

    /// Fails with the cause if the file is anything but a WASI preview 1 command.
    pub fn wasi_command(path: &Path) -> Result<Self> {
        let inspect = || {
            ensure!(path.metadata()?.len() <= MAX_MODULE_BYTES, "it is over the limit of 1 GiB");
            let bytes = std::fs::read(path)?;
            ensure!(!Parser::is_component(&bytes), "it is a component; build a core module, such as for wasm32-wasip1");
            ensure!(Parser::is_core_wasm(&bytes), "it is not a WebAssembly module, which starts with the bytes \\0asm");
            Validator::new_with_features(Features::all())
                .validate_all(&bytes)
                .context("it is not valid WebAssembly")?;
            check_interface(&bytes)?;
            Ok(features(&bytes))
        };
        let features = inspect().with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self { features, ..Self::native(path)? })
    }
}

fn check_interface(bytes: &[u8]) -> Result<()> {
    let mut starts = false;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if import.module != WASI {
                        bail!("it imports {}.{}, and the hosts provide only {WASI}", import.module, import.name);
                    }
                }
            }
            Payload::ExportSection(exports) => {
                starts = exports.into_iter().flatten().any(|export| export.name == "_start")
            }
            _ => {}
        }
    }
    ensure!(starts, "it exports no function _start, so it is a library and not a WASI command");
    Ok(())
}

fn features(bytes: &[u8]) -> Vec<String> {
    // In the order of `FEATURES`.
    let switches: [Features; FEATURES.len()] = [
        Features::SIGN_EXTENSION,
        Features::SATURATING_FLOAT_TO_INT,
        Features::MULTI_VALUE,
        Features::BULK_MEMORY,
        Features::REFERENCE_TYPES,
        Features::EXTENDED_CONST,
        Features::SIMD,
        Features::RELAXED_SIMD,
        Features::WIDE_ARITHMETIC,
        Features::TAIL_CALL,
        Features::THREADS,
        Features::EXCEPTIONS | Features::LEGACY_EXCEPTIONS,
        Features::GC,
    ];
    let needed = |switch: Features| Validator::new_with_features(Features::all() - switch).validate_all(bytes).is_err();
    FEATURES.into_iter().zip(switches).filter(|&(_, switch)| needed(switch)).map(|(name, _)| name.to_owned()).collect()
}
