//! Run folders of earlier formats. One of format 1 has no seal, so damage is found from its rows alone.

use std::fs::{self, File};

use tempfile::TempDir;
use wasmgauge_harness::run::{Run, Writer};

use crate::damage::{CUTS, SORTS, refusal};
use crate::fixture;

/// A copy of the fixture of `format`, with its samples unpacked.
fn unpacked(format: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(fixture(format)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    let packed = flate2::read::GzDecoder::new(File::open(folder.path().join("samples.csv.gz")).unwrap());
    fs::write(folder.path().join("samples.csv"), std::io::read_to_string(packed).unwrap()).unwrap();
    assert!(Run::open(folder.path()).unwrap() == Run::open(&fixture(format)).unwrap());
    folder
}

#[test]
fn sorted_and_lost_samples_are_refused() {
    for (format, edit) in SORTS.into_iter().chain(CUTS).flat_map(|edit| [(1, edit), (2, edit)]) {
        let error = refusal(unpacked(format), "samples.csv", edit);
        assert!(error.contains("samples.csv"), "{error}");
    }
}

#[test]
fn no_rows_of_todays_format_are_added() {
    let error = Writer::resume(unpacked(2).path()).map(drop).unwrap_err().to_string();
    assert!(error.contains("an earlier release began"), "{error}");
}
