use crate::imported::{assert_refused, interval, paths, run, slowdowns, text};

const NATIVE: [(&str, &str); 3] = [
    ("native/sort.log", "300\nPASS sort (exit status: 0)\n"),
    ("native/zip.log", "500\nPASS zip (exit status: 0)\n"),
    ("native/test-suite.log", "# TOTAL: 2\n"),
];

fn with_zip(log: &str) -> Vec<(&str, &str)> {
    [&NATIVE[..], &[("a/sort.log", "note: 2 caches are cold\r\n600\r\n"), ("a/zip.log", log)]].concat()
}

#[test]
fn each_folder_of_logs_is_a_runtime() {
    let files = with_zip("4000\n");
    for named in [&[][..], &["native", "a"], &["native", "a/sort.log", "a/zip.log"]] {
        assert_eq!(slowdowns(&paths(&files, named).unwrap()), ["a 4.0000 ok"]);
    }
}

#[test]
fn the_time_of_a_test_that_failed_counts_nowhere() {
    for log in [
        "1\nFAIL zip (exit status: 134)\n",
        "1\nPASS\nFAIL zip (exit status: 139)\n",
        "1\nexit code 3\n",
        "wasm trap: unreachable\n",
        "",
    ] {
        assert_eq!(slowdowns(&run(&with_zip(log))), ["a 2.0000 partial"], "{log}");
    }
    let skipped = run(&with_zip("1\nSKIP zip (exit status: 77)\n"));
    assert_eq!(slowdowns(&skipped), ["a 2.0000 ok"]);
    assert!(text(&skipped).contains("left out"));
}

#[test]
fn repeats_need_a_status_line_each() {
    assert_refused(&with_zip("4000\n4100\n"), "lines 1 and 2 could both be the time");
    let run = run(&[
        ("native/zip.log", "1 ms\nPASS\n4 ms\nPASS\n"),
        ("a/zip.log", "0.002 s\nPASS\n9 s\nFAIL\n0.018 s\nPASS\n"),
    ]);
    assert_eq!(slowdowns(&run), ["a 3.0000 ok"]);
    assert!(interval(&run, "a").is_some());
    assert!(text(&run).contains("1 of 3 of a in zip"));
}

#[test]
fn logs_beside_a_sheet_for_native_are_not_read() {
    let files = [("native.csv", "sort;1\n"), ("a.csv", "sort;5\n"), ("raw/sort.log", "7\n"), ("build.log", "")];
    assert_eq!(slowdowns(&run(&files)), ["a 5.0000 ok"]);
}
