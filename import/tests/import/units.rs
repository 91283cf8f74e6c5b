use crate::imported::{assert_refused, paths, run, slowdowns, text};

fn sheet(header: &str, value: &str) -> String {
    format!("test,{header}\nsort,{value}\n")
}

#[test]
fn units_are_converted_and_rates_inverted() {
    for (native, other) in [
        (("time (ms)", "20"), ("time (s)", "0.06")),
        (("Time [µs]", "20"), ("time_ns", "60000")),
        (("time in us", "20"), ("milliSeconds", "0.06")),
        (("timeMs", "20000"), ("minutes", "1")),
        (("time / ms", "20"), ("min (ms)", "60")),
        (("throughput (MB/s)", "900"), ("throughput (MB/s)", "300")),
        (("GB/s", "0.9"), ("kB per second", "300000")),
        (("MiB/s", "3"), ("KiB/sec", "1024")),
        (("mb_s", "3"), ("kb_per_sec", "1000")),
        (("MB/s", "3"), ("Mbit/s", "8")),
        (("Mops/s", "3"), ("ns/op", "1000")),
        (("ops/ms", "3"), ("Hz", "1000")),
        (("cycles/byte", "2"), ("cpb", "6")),
        (("throughput", "9"), ("score (higher is better)", "3")),
        (("score (lower is better)", "3"), ("mean", "9")),
    ] {
        let run = run(&[("native.csv", &sheet(native.0, native.1)), ("a.csv", &sheet(other.0, other.1))]);
        assert_eq!(slowdowns(&run), ["a 3.0000 ok"], "{native:?} {other:?}");
    }
}

#[test]
fn the_unit_is_found_wherever_the_header_stands() {
    for other in [
        "time (s);test\n0,06;sort\n",
        "test time (s)\nsort 0.06\n",
        "Times in seconds\nsort,0.06\n",
        "Times in seconds, best of five\nsort,0.06\n",
        "test,time\n,s\nsort,0.06\n",
        "# all in s\ntest,time\nsort,0.06\n",
        "test,time (ms),time (s),notes\nsort,,0.06,\n",
    ] {
        let run = run(&[("native.csv", &sheet("ms", "20")), ("a.csv", other)]);
        assert_eq!(slowdowns(&run), ["a 3.0000 ok"], "{other}");
    }
}

#[test]
fn a_column_that_could_mean_two_things_is_refused() {
    for (header, words) in [
        ("score", "higher or lower is better"),
        ("result (widgets)", "higher or lower is better"),
        ("time (min)", "`minutes` or `minimum`"),
        ("time (MB/s)", "both a time and a rate"),
        ("memory (MB)", "names a size"),
        ("million ops/s", "multiples"),
        ("time (ms or s)", "several units"),
        ("time", "no stated unit"),
        ("cycles", "do not convert"),
        ("MB/s", "do not convert"),
    ] {
        assert_refused(&[("native.csv", &sheet("time (ms)", "20")), ("a.csv", &sheet(header, "60"))], words);
    }
    assert_refused(&[("native.csv", &sheet("MB/s", "2")), ("a.csv", &sheet("Mb/s", "6"))], "do not convert");
    assert_refused(&[("native.csv", "Throughput\nsort,2\n"), ("a.csv", "Throughput\nsort,1\n")], "suggests rates");
}

#[test]
fn a_third_column_is_never_passed_over() {
    for (other, words) in [
        ("test,time,stddev\nsort,60,2\n", "line 2 has 3 columns"),
        ("sha 256,600,200\n", "line 1 has 3 columns"),
        ("sort,60,run 2\n", "line 1 has 3 columns"),
        ("sort 60 2\n", "line 1 has 3 columns"),
        ("aes gcm;60;2\nsort;60\n", "line 1 has 3 columns"),
        ("test,old,new\nsort,60,\nzip,,70\n", "different columns"),
    ] {
        assert_refused(&[("native.csv", "sort,20\n"), ("a.csv", other)], words);
    }
}

#[test]
fn a_damaged_row_is_no_header_and_a_total_is_no_test() {
    for (other, words) in [
        ("test,time_s\nzip,NaN\nsort,60\n", "line 2 is not one test and one time"),
        ("sort,60\nzip,40\nTotal,100\n", "line 3: `total` seems to sum up"),
    ] {
        assert_refused(&[("native.csv", "sort,20\n"), ("a.csv", other)], words);
    }
}

#[test]
fn times_and_notes_have_the_unit_that_is_known() {
    let shown = |header| text(&run(&[("native.csv", &sheet(header, "20")), ("a.csv", &sheet(header, "50"))]));
    for (header, time, note) in [
        ("time", " 50 ", "one value a test, in the files' own unit, and so no interval"),
        ("time (ms)", " 50.0 ms ", "one value a test, and so no interval"),
        ("MB/s", " 20 ", "one value a test, in ns per byte, and so no interval"),
    ] {
        assert!(shown(header).contains(time) && shown(header).contains(note), "{}", shown(header));
    }
}

#[test]
fn named_sheets_without_a_native_are_set_against_the_fastest() {
    let files = [("x/a.csv", "sort;30\nzip;1\n"), ("y/b.tsv", "sort\t10\n"), ("native.csv", "sort;1\n")];
    let run = paths(&files, &["x", "y/b.tsv"]).unwrap();
    assert_eq!(slowdowns(&run), ["b 1.0000 ok", "a 3.0000 ok"]);
    assert!(text(&run).contains("to the fastest: b") && text(&run).contains("no two cells have a time for it: zip"));
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::File::create(folder.path().join("huge.json")).unwrap().set_len(65 << 20).unwrap();
    assert!(wasmgauge_import::paths(&[folder.path()]).unwrap_err().to_string().contains("limit of 64 MiB"));
}
