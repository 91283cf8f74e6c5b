use wasmgauge_harness::View;

use crate::columns;
use crate::imported::{assert_refused, hyperfine, interval, paths, run, slowdowns, text};

#[test]
fn hyperfine_s_json_is_read_in_both_layouts_without_its_failed_runs() {
    let first = r#"{"results": [
        {"command": "Native", "times": [0.1, 0.4], "exit_codes": [0, 0]},
        {"command": "a", "times": [0.3, 0.001, 1.2, 0.002], "exit_codes": [0, 1, 0, null]},
        {"command": "b", "times": [0.001], "exit_codes": [127]}]}"#;
    let measured = |value: f64, code: &str| {
        format!(r#"{{"time_wall_clock": {{"value": {value}, "unit": "second"}}, "exit_code": {code}}}"#)
    };
    let second = format!(
        r#"{{"schema_version": 2, "results": [{{"command": "./app", "name": "native", "measurements": [{}]}},
            {{"command": "a", "measurements": [{}]}}, {{"command": "b", "measurements": [{}]}}]}}"#,
        [measured(0.1, "0"), measured(0.4, "0")].join(","),
        [measured(0.3, "0"), measured(0.001, "1"), measured(1.2, "0"), measured(0.002, "null")].join(","),
        measured(0.001, "127"),
    );
    for json in [first, &second] {
        let run = run(&[("app.json", json)]);
        assert_eq!(slowdowns(&run), ["a 3.0000 ok", "b  failed"]);
        assert!(interval(&run, "a").is_some());
        assert!(text(&run).contains("2 of 4 of a") && text(&run).contains("exited with status 127"), "{}", text(&run));
    }
}

#[test]
fn hyperfine_s_csv_gives_its_medians_and_no_interval() {
    for csv in [
        "command,mean,stddev,median,user,system,min,max\nnative,9,1,1.125,1,0,1,20\n\"a -x 1,2\",9,1,2.250,1,0,1,20\n",
        "Command;Mean;Stddev;Median\r\nnative;9;1;0,5\r\n;;;\r\na -x 1,2;9;1;1\r\n",
        "command,time_wall_clock_unit,time_wall_clock_mean,time_wall_clock_stddev,time_wall_clock_median\n\
         native,ms,9,1,500\n\"a -x 1,2\",s,9,,1\n",
    ] {
        let run = run(&[("app.csv", csv)]);
        assert_eq!(slowdowns(&run), ["a -x 1,2 2.0000 ok"]);
        assert_eq!(interval(&run, "a -x 1,2"), None);
        assert!(text(&run).contains("one value a test, and so no interval"));
    }
}

#[test]
fn hyperfine_s_files_and_parameters_are_tests() {
    let (sort, zip) =
        (hyperfine(&[("native", &[1.0]), ("a", &[2.0])]), hyperfine(&[("native", &[1.0]), ("a", &[8.0])]));
    assert_eq!(slowdowns(&run(&[("sort.json", &sort), ("zip.json", &zip), ("package.json", "{}")])), ["a 4.0000 ok"]);

    let scan = "command,mean,stddev,median,parameter_n,parameter_on\n\
                native,0,0,1,1,native\na,0,0,2,1,a\nnative,0,0,10,2,native\na,0,0,80,2,a\n";
    let rows = columns(&run(&[("scan.csv", scan)]), View::Tests, &["runtime", "test", "slowdown"]);
    assert_eq!(rows[2..], ["a command n=1 2.0000", "a command n=2 8.0000"]);
}

#[test]
fn a_command_s_name_holds_no_home_folder() {
    let commands: [(&str, &[f64]); 3] = [
        ("/home/kim/old/rt --dir=/home/kim/in", &[1.0]),
        ("/home/kim/new/rt --dir=/home/kim/in", &[2.0]),
        ("/bin/x a:b", &[3.0]),
    ];
    assert_eq!(
        slowdowns(&run(&[("app.json", &hyperfine(&commands))])),
        ["old/rt --dir=kim/in 1.0000 ok", "new/rt --dir=kim/in 2.0000 ok", "x a_b 3.0000 ok"]
    );
}

#[test]
fn a_doubtful_export_of_hyperfine_s_is_refused() {
    assert_refused(&[("x.json", &hyperfine(&[("a", &[1.0]), ("a", &[2.0])]))], "--command-name");
    assert_refused(&[("x.json", &hyperfine(&[("native", &[1.0]), ("a", &[-2.0])]))], "outside the limits");
    assert_refused(
        &[("x.json", r#"{"results": [{"command": "a", "times": [1, 2], "exit_codes": [0]}]}"#)],
        "exit codes",
    );
    assert_refused(&[("x.json", r#"{"results": [{"command": "a", "times": [1, "#)], "hyperfine's JSON");
    assert_refused(
        &[("a.json", &hyperfine(&[("a", &[1.0])])), ("b.json", &hyperfine(&[("b", &[1.0])]))],
        "is one test",
    );
    assert!(paths(&[("x.json", "{}")], &["x.json"]).unwrap_err().contains("neither"));
}

const HEADER: &str = "arch,engine,engine_flags,wasm,process,iteration,phase,event,count\n";
/// Engine, process, iteration and cycles. The medians of the processes are 100 and 400, and 300 and 1200.
const EXECUTIONS: [(&str, u32, u32, u32); 6] = [
    ("main", 7, 0, 9000),
    ("main", 7, 1, 100),
    ("main", 7, 2, 99),
    ("fix", 8, 0, 300),
    ("main", 9, 0, 400),
    ("fix", 5, 0, 1200),
];

fn sightglass_rows() -> String {
    let rows = |(engine, process, iteration, cycles)| {
        let start = format!("x86_64,/tmp/{engine}/libengine.so,,benchmarks/sort/benchmark.wasm,{process},{iteration}");
        format!("{start},Compilation,cycles,5\n{start},Execution,cache-misses,7\n{start},Execution,cycles,{cycles}\n")
    };
    EXECUTIONS.map(rows).concat()
}

#[test]
fn sightglass_s_engines_are_cells_and_its_processes_rounds() {
    let object = |(engine, process, iteration, count): (&str, u32, u32, u32)| {
        serde_json::json!({"arch": "x86_64", "engine": format!("{engine}.so"), "engine_flags": null, "wasm": "sort.wasm",
            "process": process, "iteration": iteration, "phase": "Execution", "event": "cycles", "count": count})
    };
    let json = serde_json::to_string(&EXECUTIONS.map(object)).unwrap();
    let (headed, early) = (HEADER.to_owned() + &sightglass_rows(), sightglass_rows().replace(",,", ","));
    for file in [("raw.csv", &*headed), ("raw.csv", &early), ("raw.json", &json)] {
        let run = run(&[file]);
        let rows = columns(&run, View::Tests, &["runtime", "test", "slowdown", "rounds"]);
        assert_eq!(rows, ["fix sort 3.0000 2", "main sort 1.0000 2"]);
        assert!(text(&run).contains("have repeats, in cycles."), "{}", text(&run));
    }
}

#[test]
fn an_engine_s_flags_make_a_cell_of_their_own() {
    let rows = "x86_64,e.so,,a.wasm,1,0,Execution,nanoseconds,10\n\
                x86_64,e.so,-W fuel=9,a.wasm,2,0,Execution,nanoseconds,15\n";
    assert_eq!(slowdowns(&run(&[("raw.csv", &format!("{HEADER}{rows}"))])), ["e 1.0000 ok", "e -W fuel=9 1.5000 ok"]);
}

#[test]
fn a_doubtful_export_of_sightglass_s_is_refused() {
    let raw = HEADER.to_owned() + &sightglass_rows();
    assert_refused(&[("raw.csv", &raw.replace("Execution", "Instantiation"))], "no row of the phase Execution");
    assert_refused(&[("raw.csv", &raw.replace("cycles", "branches"))], "keep the rows of one event");
    assert_refused(&[("raw.csv", &raw.replace("x86_64,/tmp/fix", "aarch64,/tmp/fix"))], "aarch64 and x86_64");
    assert_refused(&[("raw.csv", &format!("{raw}x86_64,/tmp/fi"))], "line 20 has 2 columns");
    assert_refused(&[("before.csv", &raw), ("after.csv", &raw)], "both hold sort for");
    assert_refused(&[("summary.csv", "arch,engine,wasm,phase,event,min,max,median,mean,mean_deviation\n")], "--raw");
}

#[test]
fn hyperfine_s_parameters_give_the_same_names_in_both_layouts() {
    for wrapped in [r#""N""#, r#"{"value": "N"}"#] {
        let command = |size| {
            format!(r#"{{"command": "a", "parameters": {{"n": {}}}, "times": [1]}}"#, wrapped.replace('N', size))
        };
        let run = run(&[("app.json", &format!(r#"{{"results": [{}, {}]}}"#, command("1"), command("2")))]);
        assert_eq!(
            run.manifest.tests.iter().map(|test| &*test.name).collect::<Vec<_>>(),
            ["command n=1", "command n=2"]
        );
    }
}
