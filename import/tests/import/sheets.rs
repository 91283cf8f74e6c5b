use wasmgauge_harness::View;

use crate::columns;

fn import(files: &[(&str, &[u8])]) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("native.csv", &b"one;1000\ntwo;4000\n"[..])].iter().chain(files) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let run = wasmgauge_import::paths(&[folder.path()]).map_err(|error| format!("{error:#}"))?;
    Ok(columns(&run, View::Cells, &["runtime", "slowdown", "low", "tests", "status"]))
}

#[test]
fn a_file_reads_the_same_however_a_spreadsheet_saved_it() {
    let utf16: Vec<u8> = "\u{feff}one\t2000\r\ntwo\t3200000\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [&[u8]; 10] = [
        b"\none;2000\ntwo;3200000",
        b"\xef\xbb\xbf\"one\",\"2000\"\r\n,\r\n\"two\",\"3200000\"\r\n",
        b"My results;;\n\nTest;Time;\nONE ; 2000;\n;;\nTwo;3200000;\n",
        b"sep=;\none;2000,0\ntwo;3200000,00\n",
        b"one,\"2,000\"\ntwo,\"3,200,000\"\n",
        b"one;2.000\ntwo;3.200.000\n",
        b"one;2 000\rtwo;3.20E+06\r",
        b"time,test\n2000,one\ntime,test\n3200000,two\n",
        b"\"one;2000\"\n\"two;3200000\"\n",
        &utf16,
    ];
    for bytes in saved {
        assert_eq!(
            import(&[("A.CSV", bytes)]),
            Ok(vec!["a 40.0000  2 ok".to_owned()]),
            "{}",
            String::from_utf8_lossy(bytes)
        );
    }
}

#[test]
fn what_is_ambiguous_or_damaged_is_refused_with_its_cause() {
    for (bytes, words) in [
        (&b"one;2,000\ntwo;32,000\n"[..], "thousands or decimals"),
        (b"one;2000\n\none;3000\n", "a.csv, line 3: one has a second, different time"),
        (b"one;2000\ntwo;oops\n", "line 2"),
        (b"one;n/a\ntwo;3000\n", "line 1: the time of one is `n/a`"),
        (b"one;20x0\ntwo;3000\n", "line 1"),
        (b"one;2000\ntwo;-5\n", "line 2"),
        (b"one;2000;7\ntwo;3000;8\n", "exactly one test and one time"),
        (b"one;2000;7\ntwo;3000\n", "line 1"),
        (b"one;1e400\n", "outside the limits"),
    ] {
        let error = import(&[("a.csv", bytes)]).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_missing_or_zero_time_makes_only_that_runtime_partial() {
    let files: [(&str, &[u8]); 3] =
        [("a.csv", b"one;2000\ntwo;32000\nextra;0\n"), ("b.csv", b"one;3000\n"), ("c.csv", b"one;0\ntwo;20000\n")];
    assert_eq!(import(&files).unwrap(), ["a 4.0000  2 ok", "b 3.0000  1 partial", "c 5.0000  1 partial"]);
}

#[test]
fn a_sheet_may_list_runtimes_in_place_of_tests() {
    for sheet in [
        "runtime,rate (ops/s)\nalpha,900\nbeta,450\ngamma,90\n",
        "Results\nTime (ms);ENGINE\n1;Alpha\n2;beta\n10;gamma",
    ] {
        let run = crate::imported::run(&[("results.csv", sheet)]);
        assert_eq!(crate::imported::slowdowns(&run), ["alpha 1.0000 ok", "beta 2.0000 ok", "gamma 10.0000 ok"]);
    }
    // Here the runtime is how long each test ran.
    assert_eq!(import(&[("a.csv", b"test,runtime\none,2000\ntwo,8000\n")]).unwrap(), ["a 2.0000  2 ok"]);
}
