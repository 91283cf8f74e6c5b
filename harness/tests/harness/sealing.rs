//! How a writer ends a run, and goes on with one.

use wasmgauge_harness::run::{Manifest, Run, Writer};

use crate::simulation::Simulation;

#[test]
fn finishing_seals_the_rows_of_every_attempt() {
    let (run, folder) = (Simulation::of(&[("a", 2.0)]).run(1), tempfile::tempdir().unwrap());
    let unfinished = Manifest { finished: false, ..run.manifest.clone() };
    let (early, late) = run.blocks.split_at(4);
    let writer = Writer::create(folder.path(), &unfinished).unwrap();
    early.iter().for_each(|block| writer.block(block).unwrap());
    drop(writer);
    let writer = Writer::resume(folder.path()).unwrap();
    late.iter().for_each(|block| writer.block(block).unwrap());
    writer.finish(&unfinished).unwrap();
    assert!(folder.path().join("seal.json").exists() && Run::open(folder.path()).unwrap() == run);
}

#[test]
fn a_run_whose_seal_cannot_be_written_stays_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    let writer = Writer::create(folder.path(), &Manifest::default()).unwrap();
    std::fs::create_dir(folder.path().join("seal.json")).unwrap();
    assert!(writer.finish(&Manifest::default()).is_err());
    assert!(!Manifest::read(folder.path()).unwrap().finished);
}

#[test]
fn no_rows_are_appended_to_a_file_that_a_spreadsheet_saved() {
    let folder = tempfile::tempdir().unwrap();
    drop(Writer::create(folder.path(), &Manifest::default()).unwrap());
    std::fs::write(folder.path().join("blocks.csv"), "round;group;test;samples;idle_value;yardstick_nanos\r\n")
        .unwrap();
    let error = format!("{:#}", Writer::resume(folder.path()).map(drop).unwrap_err());
    assert!(error.contains("blocks.csv") && error.contains("another program has saved it"), "{error}");
}
