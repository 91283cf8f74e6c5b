//! Turns a selection into the releases, variants and tests to measure.
//! Every mistake that can be found without a download is found here.

mod entrants;
pub mod settings;
mod workload;

use anyhow::{Context, Result, ensure};
use wasmgauge_harness::run::Shard;

pub use entrants::{Entrant, Local};
pub use workload::{Program, TestChoice, Workload};

use crate::catalog::{Catalog, Variant};
use settings::Settings;

/// What a command is about. Each entrant on each variant is a cell.
pub struct Plan<'a> {
    pub entrants: Vec<Entrant<'a>>,
    pub variants: Vec<&'a Variant>,
    pub workload: Workload,
    pub shard: Option<Shard>,
}

impl<'a> Plan<'a> {
    pub fn new(catalog: &'a Catalog, settings: &Settings) -> Result<Self> {
        let select = &settings.select;
        let preset = catalog.preset(select.preset.as_deref())?;
        let mut variants = Vec::new();
        for name in if select.variant.is_empty() { &preset.variants } else { &select.variant } {
            let variant = catalog.variant(name.trim())?;
            if !variants.contains(&variant) {
                variants.push(variant);
            }
        }
        let mut entrants = entrants::select(catalog, preset, select)?;
        let shard = settings.sampling.shard.as_deref().map(parse_shard).transpose()?;
        if let Some(Shard { index, count }) = shard {
            let total = entrants.len();
            ensure!(count as usize <= total, "{total} releases cannot fill {count} shards: use at most {total}");
            let edge = |index: u32| index as usize * total / count as usize;
            entrants = entrants.drain(edge(index - 1)..edge(index)).collect();
        }
        Ok(Self { entrants, variants, workload: Workload::new(settings, preset)?, shard })
    }
}

fn parse_shard(text: &str) -> Result<Shard> {
    let parse = || {
        let (index, count) = text.split_once('/')?;
        Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
    };
    parse()
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .with_context(|| format!("--shard takes I/N with I from 1 to N, such as 1/4, not `{text}`"))
}
