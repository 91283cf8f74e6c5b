//! A run folder that was edited is read as it was measured, or refused with the cause.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use wasmgauge_harness::run::{Failure, FailureKind, FailureScope, ModuleSample, Run, Sample};
use wasmgauge_harness::{Amount, Measure};

use crate::simulation::Simulation;

/// A run in which `b` crashes in `t1` in the second round.
fn with_a_crash() -> Run {
    let mut run = Simulation::of(&[("a", 2.0), ("b", 3.0)]).run(1);
    crate::lose(&mut run, "b", |block| block.test == "t1" && block.round > 1);
    let (cell, test, message) = ("b".into(), "t1".into(), "trap at 0×10".into());
    run.failures.push(Failure {
        round: 2,
        group: 1,
        cell,
        test,
        kind: FailureKind::Crash,
        scope: FailureScope::Run,
        message,
    });
    run.module_samples.push(ModuleSample { round: Some(1), sample: Sample::new("a", Measure::Memory, Amount(4096.0)) });
    run
}

fn saved(run: &Run) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    run.save(folder.path()).unwrap();
    folder
}

fn rewrite(path: &Path, change: impl Fn(&str) -> Vec<u8>) {
    fs::write(path, change(&fs::read_to_string(path).unwrap())).unwrap();
}

pub type Edit = fn(&mut Vec<&str>);

/// The error for the run in `folder` after `edit` has changed the lines of `file`.
pub fn refusal(folder: TempDir, file: &str, edit: Edit) -> String {
    rewrite(&folder.path().join(file), |text| {
        let mut lines = text.split_inclusive('\n').collect();
        edit(&mut lines);
        lines.concat().into()
    });
    format!("{:#}", Run::open(folder.path()).map(drop).unwrap_err())
}

pub const SORTS: [Edit; 4] = [
    |lines| lines.sort(),
    |lines| lines[1..].sort(),
    |lines| lines[1..].reverse(),
    |lines| lines[1..].sort_by_key(|line| line.split(',').nth(3).map(str::to_owned)),
];

pub const CUTS: [Edit; 5] = [
    |lines| lines.truncate(lines.len() / 2),
    |lines| lines.retain(|line| !line.starts_with("2,")),
    |lines| lines.retain(|line| !line.contains(",native,")),
    |lines| lines.truncate(1),
    |lines| lines.clear(),
];

#[test]
fn sorted_samples_are_refused() {
    for sort in SORTS {
        let error = refusal(saved(&with_a_crash()), "samples.csv", sort);
        assert!(error.contains("samples.csv") && error.contains("sorted"), "{error}");
    }
}

#[test]
fn lost_rows_are_refused() {
    let of_others = ["blocks.csv", "failures.csv"].into_iter().flat_map(|file| [(file, CUTS[3]), (file, CUTS[4])]);
    for (file, cut) in CUTS.map(|cut| ("samples.csv", cut)).into_iter().chain(of_others) {
        let error = refusal(saved(&with_a_crash()), file, cut);
        assert!(error.contains("is damaged") && error.contains(file), "{error}");
    }
}

#[test]
fn a_seal_notices_a_single_changed_number_and_may_not_be_lost() {
    let folder = saved(&with_a_crash());
    let error = || Run::open(folder.path()).map(drop).unwrap_err().to_string();
    rewrite(&folder.path().join("samples.csv"), |text| text.replace("memory,4096", "memory,4097").into());
    assert!(error().contains("samples.csv were sorted or changed"), "{}", error());
    fs::remove_file(folder.path().join("seal.json")).unwrap();
    assert!(error().contains("lost its seal.json"), "{}", error());
}

#[test]
fn files_that_a_spreadsheet_saved_read_as_before() {
    let resaves: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end()).into(),
        |text| format!("{},,,\n", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let run = with_a_crash();
    for resave in resaves {
        let folder = saved(&run);
        for file in ["samples.csv", "failures.csv", "blocks.csv"] {
            rewrite(&folder.path().join(file), resave);
        }
        assert!(Run::open(folder.path()).unwrap() == run);
    }
}

#[test]
fn a_manifest_may_have_a_byte_order_mark() {
    let folder = saved(&with_a_crash());
    rewrite(&folder.path().join("manifest.json"), |text| format!("\u{feff}{text}").into());
    assert!(Run::open(folder.path()).unwrap() == with_a_crash());
}

#[test]
fn what_a_spreadsheet_spoilt_is_refused_with_the_cause() {
    let error = |edit| refusal(saved(&with_a_crash()), "samples.csv", edit);
    let rounded = error(|lines| lines[2] = "1,1,a,t0,time,2010000,1,2.01E+06,,,,\n");
    assert!(rounded.contains("line 3") && rounded.contains("spreadsheet"), "{rounded}");
    let separated = error(|lines| lines[0] = "round;group;cell;test;measure\n");
    assert!(separated.contains("another separator"), "{separated}");
}

#[test]
fn a_run_does_not_look_finished_until_all_of_it_is_saved() {
    let run = Simulation { short_tests: 500, ..Simulation::of(&[("a", 2.0)]) }.run(1);
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        let saving = scope.spawn(|| run.save(folder.path()).unwrap());
        // Whatever a reader sees meanwhile is what an interruption would leave.
        while !saving.is_finished() {
            let Ok(seen) = Run::open(folder.path()) else { continue };
            let warnings = crate::sentences(&crate::analyse(&seen).warnings());
            let told = warnings.contains("merge or import again") && !warnings.contains("bench");
            assert!(if seen.manifest.finished { seen == run } else { told }, "{warnings}");
        }
    });
}
