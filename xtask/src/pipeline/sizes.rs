//! Measures what a user ships: its size as it is, and compressed as a web server would.

use std::fs::File;
use std::io;
use std::time::Duration;

use anyhow::Result;
use brotlic::{BrotliEncoderOptions, CompressorWriter, Quality, WindowSize};
use flate2::Compression;
use flate2::write::GzEncoder;
use wasmgauge_harness::{Amount, Measure};

use crate::module::Module;
use crate::support::cache::Cache;
use crate::support::progress;

/// Up to this size, compressing takes so little time that it is done unasked.
const CHEAP_BYTES: u64 = 64 << 10;
/// Up to this size, a gate or a cold start is shown with the compressed sizes, though nobody named them.
const BEARABLE_BYTES: u64 = 16 << 20;
/// Roughly how many bytes Brotli takes in a second at its best level.
const BROTLI_SPEED: f64 = 0.5e6;

/// How much the compressed sizes are wanted.
#[derive(Clone, Copy)]
pub enum Wanted {
    IfCheap,
    IfBearable,
    ByName,
}

/// The sizes of `files` together. Each is compressed by itself.
pub fn of(files: &[Module], wanted: Wanted, cache: &Cache) -> Result<Vec<(Measure, Amount)>> {
    let bytes = files.iter().map(|file| Ok(file.path.metadata()?.len())).sum::<Result<u64>>()?;
    let mut sizes = vec![(Measure::Size, bytes)];
    let most = match wanted {
        Wanted::IfCheap => CHEAP_BYTES,
        Wanted::IfBearable => BEARABLE_BYTES,
        Wanted::ByName => u64::MAX,
    };
    if bytes <= most {
        let each = files.iter().map(|file| compressed(file, cache)).collect::<Result<Vec<_>>>()?;
        sizes.push((Measure::SizeGzip, each.iter().map(|(gzip, _)| gzip).sum()));
        sizes.push((Measure::SizeBrotli, each.iter().map(|(_, brotli)| brotli).sum()));
    }
    Ok(sizes.into_iter().map(|(measure, bytes)| (measure, Amount(bytes as f64))).collect())
}

/// The size of a file after gzip, and after Brotli.
fn compressed(file: &Module, cache: &Cache) -> Result<(u64, u64)> {
    let entry = cache.slot("builds", "compressed", &[&file.digest]).get_or_fill(|_| {
        let bytes = file.path.metadata()?.len();
        let time = progress::roughly(Duration::from_secs_f64(bytes as f64 / BROTLI_SPEED));
        let _step = (bytes > CHEAP_BYTES).then(|| progress::step(&format!("compressing a module, about {time}")));

        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        io::copy(&mut File::open(&file.path)?, &mut gzip)?;
        let encoder = BrotliEncoderOptions::new().quality(Quality::best()).window_size(WindowSize::best()).build()?;
        let mut brotli = CompressorWriter::with_encoder(encoder, Vec::new());
        io::copy(&mut File::open(&file.path)?, &mut brotli)?;
        Ok((gzip.finish()?.len() as u64, brotli.into_inner().map_err(|it| it.into_error())?.len() as u64))
    })?;
    Ok(entry.facts)
}
