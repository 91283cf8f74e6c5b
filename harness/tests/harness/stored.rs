//! A run folder of any released format opens whole.

use std::io::Write;

use wasmgauge_harness::run::{Run, Writer};
use wasmgauge_harness::{Format, View};

use crate::simulation::Simulation;
use crate::{analyse, columns, fixture};

#[test]
fn a_real_run_of_each_format_gives_the_figures_that_it_gave_then() {
    for format in 1..=3 {
        let run = Run::open(&fixture(format)).unwrap();
        let of_probe: &[&str] = if format == 1 { &[] } else { &["core", "quiet_tests"] };
        let of_all = ["runtime", "version", "mode", "variant", "slowdown", "low", "high", "tests"];
        let names = [&of_all, of_probe, &["status"]].concat();
        let expected = std::fs::read_to_string(fixture(format).with_extension("txt")).unwrap();
        // Format 1 has no probe, and its intervals had no allowance then.
        let mut as_then = run.clone();
        if format == 1 {
            as_then.manifest.parameters.slowdown_allowance.shared = 0.0;
        }
        assert_eq!(columns(&as_then, View::Cells, &names), expected.lines().collect::<Vec<_>>());
        assert!(!run.module_samples.is_empty() && !run.manifest.cells[2].commands.is_empty());

        let folder = tempfile::tempdir().unwrap();
        run.save(folder.path()).unwrap();
        assert_eq!(
            columns(&Run::open(folder.path()).unwrap(), View::Cells, &names),
            columns(&run, View::Cells, &names)
        );
    }
}

#[test]
fn only_whole_blocks_of_an_interrupted_run_count() {
    let (mut run, folder) = (Simulation::of(&[("a", 2.0)]).run(1), tempfile::tempdir().unwrap());
    run.manifest.finished = false;
    run.save(folder.path()).unwrap();
    let path = folder.path().join("blocks.csv");
    let clean = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, &clean[..clean.len() - 3]).unwrap();
    let mut last = run.blocks.pop().unwrap();
    assert_eq!(Run::open(folder.path()).unwrap(), run);

    last.samples.iter_mut().for_each(|sample| sample.total.0 += 1.0);
    Writer::resume(folder.path()).unwrap().block(&last).unwrap();
    run.blocks.push(last);
    assert_eq!(Run::open(folder.path()).unwrap(), run);
}

#[test]
fn joined_torn_and_compressed_files_read_like_clean_ones() {
    let (run, folder) = (Simulation::of(&[("a", 2.0)]).run(1), tempfile::tempdir().unwrap());
    run.save(folder.path()).unwrap();
    let path = folder.path().join("samples.csv");
    let clean = std::fs::read_to_string(&path).unwrap();
    let (header, middle) = (clean.lines().next().unwrap(), clean.match_indices('\n').nth(20).unwrap().0 + 1);
    std::fs::write(&path, format!("{}{header}\n{}6,1,a,t0,time,12", &clean[..middle], &clean[middle..])).unwrap();
    assert_eq!(Run::open(folder.path()).unwrap(), run);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    std::fs::write(path.with_extension("csv.gz"), gzip.finish().unwrap()).unwrap();
    std::fs::remove_file(path).unwrap();
    let json = |run: &Run| analyse(run).table(View::Tests, false).render(Format::Json);
    assert_eq!(json(&Run::open(folder.path()).unwrap()), json(&run));
}

#[test]
fn a_later_format_is_refused_with_the_way_out() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("manifest.json"), r#"{"format": 99}"#).unwrap();
    assert!(Run::open(folder.path()).unwrap_err().to_string().contains("upgrade wasmgauge"));
}
