//! Writes a run with several copies of every cell of another, to time the tables at scale: `enlarge RUN TIMES OUT`.

use std::path::Path;

use anyhow::{Result, bail};
use wasmgauge_harness::merge;
use wasmgauge_harness::run::Run;

fn main() -> Result<()> {
    let [run, times, out] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: enlarge RUN TIMES OUT")
    };
    let run = Run::open(Path::new(run))?;
    let natives = run.manifest.cells.iter().filter(|cell| !cell.is_runtime());
    let natives: Vec<&String> = natives.flat_map(|cell| [&cell.id, &cell.runtime]).collect();
    let copy = |number: u32| {
        let mut copy = run.clone();
        let rename = |name: &mut String| {
            if !natives.contains(&&*name) {
                *name = format!("{number}{name}");
            }
        };
        for cell in &mut copy.manifest.cells {
            [&mut cell.id, &mut cell.runtime].into_iter().chain(&mut cell.same_as).for_each(rename);
        }
        copy.manifest.plan.groups.values_mut().flatten().for_each(rename);
        copy.blocks.iter_mut().flat_map(|block| &mut block.samples).map(|sample| &mut sample.cell).for_each(rename);
        copy.failures.iter_mut().map(|row| &mut row.cell).for_each(rename);
        copy.counts.iter_mut().map(|row| &mut row.sample.cell).for_each(rename);
        copy.module_samples.iter_mut().map(|row| &mut row.sample.cell).for_each(rename);
        (number.to_string(), copy)
    };
    merge::runs((0..times.parse()?).map(copy).collect(), merge::Options::default())?.save(Path::new(out))
}
