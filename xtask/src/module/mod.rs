//! A built module, and the reading of a file that should be one.

mod features;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection, SectionKind};
use wasm_encoder::RawSection;
use wasmparser::{Parser, Payload};

use crate::support::cache::Cache;
use crate::support::digest;
use crate::support::snapshot::Snapshot;

/// Hundreds of times the libsodium module.
const MAX_MODULE_BYTES: u64 = 1 << 30;
/// Parsing text takes many times its size in memory.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// A WebAssembly module, or a native program.
#[derive(Clone, Debug)]
pub struct Module {
    pub path: PathBuf,
    pub digest: String,
    /// The features without which it is not valid.
    pub features: Vec<String>,
    /// Whether `explain` profiles it. Its runtime must then tell which function each piece of machine code is.
    pub is_profiled: bool,
    /// The module that this one is a rewritten copy of.
    pub rewritten_from: Option<PathBuf>,
}

/// The bytes of a valid module or component.
pub struct ValidModule {
    pub bytes: Vec<u8>,
    pub digest: String,
    pub features: Vec<String>,
    /// Whether it was given as text.
    is_assembled: bool,
}

impl Module {
    /// The WebAssembly module at `path`, which must be valid.
    pub fn open(path: &Path) -> Result<Self> {
        let valid = ValidModule::read(path).with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self { features: valid.features, ..Self::native(path)? })
    }

    pub fn native(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            digest: digest::of_file(path)?,
            features: Vec::new(),
            is_profiled: false,
            rewritten_from: None,
        })
    }

    /// A program whose debug information names the scratch folder of its build. So its digest is of what gets loaded, and no more.
    pub fn native_with_lines(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let is_loaded = |it: &object::Section| it.address() != 0 && it.kind() != SectionKind::Note;
        let digests = object::File::parse(&*bytes)?
            .sections()
            .filter(is_loaded)
            .map(|it| digest::of_reader(it.data()?).map_err(anyhow::Error::from))
            .collect::<Result<Vec<_>>>()?;
        Ok(Self { digest: digest::of_parts(digests), ..Self::native(path)? })
    }

    /// The same code with the names of its functions, if those are to be had.
    pub fn with_names(&self) -> PathBuf {
        Some(named_copy(&self.path)).filter(|copy| copy.is_file()).unwrap_or_else(|| self.path.clone())
    }

    /// It as its compiler made it, which is what its DWARF describes.
    pub fn as_built(&self) -> PathBuf {
        self.rewritten_from.clone().unwrap_or_else(|| self.with_names())
    }
}

/// Where the build of a suite keeps what it made without stripping it.
pub fn named_copy(stripped: &Path) -> PathBuf {
    stripped.with_extension("with-names")
}

/// A copy of a module with no custom section but those whose names start with one of `kept`.
pub fn without_custom_sections(bytes: &[u8], kept: &[&str]) -> Result<wasm_encoder::Module> {
    let mut module = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload?;
        let is_dropped = matches!(&payload, Payload::CustomSection(section) if !kept.iter().any(|it| section.name().starts_with(it)));
        if let Some((id, range)) = payload.as_section().filter(|_| !is_dropped) {
            let data = bytes.get(range.start as usize..range.end as usize).context("a section is cut short")?;
            module.section(&RawSection { id, data });
        }
    }
    Ok(module)
}

impl ValidModule {
    /// Reads the binary or the text format. Fails with the cause if the file is anything but a core module or a component.
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(path.metadata()?.len() <= MAX_MODULE_BYTES, "it is over the limit of 1 GiB");
        Self::new(std::fs::read(path)?)
    }

    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let is_assembled = !bytes.starts_with(b"\0asm");
        let bytes = if is_assembled { assemble(&bytes)? } else { bytes };
        let features = features::needed(&bytes).context("it is not valid WebAssembly")?;
        Ok(Self { digest: digest::of_reader(&bytes[..])?, bytes, features, is_assembled })
    }

    /// It as a binary file that lasts as long as this process. A `source` that is in the binary format serves as that.
    pub fn as_file(&self, source: Option<&Snapshot>, cache: &Cache) -> Result<Module> {
        let path = match source.filter(|_| !self.is_assembled) {
            Some(source) => source.path.clone(),
            None => {
                let slot = cache.slot_if(false, "scratch", "assembled", &[&self.digest])?;
                slot.get_or_fill(|dir| Ok(std::fs::write(dir.join("module"), &self.bytes)?))?.dir.join("module")
            }
        };
        Ok(Module {
            path,
            digest: self.digest.clone(),
            features: self.features.clone(),
            is_profiled: false,
            rewritten_from: None,
        })
    }

    pub fn is_component(&self) -> bool {
        Parser::is_component(&self.bytes)
    }
}

fn assemble(bytes: &[u8]) -> Result<Vec<u8>> {
    const NEITHER: &str = "it is not a WebAssembly module, which starts with the bytes \\0asm, nor one in text";
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "{NEITHER} within the limit of 256 MiB");
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    ensure!(text.trim_start().starts_with(['(', ';']), NEITHER);
    wat::parse_str(&text).map_err(|error| anyhow!("its text is not valid WebAssembly: {:.600}", error.to_string()))
}
