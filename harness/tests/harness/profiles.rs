//! What is said of profiles and of machine code whose times are known, and of the tests in which a runtime trails.

use wasmgauge_harness::listing::{Instruction, Listing, Listings};
use wasmgauge_harness::profile::{Gap, Profile};
use wasmgauge_harness::{Analysis, Format, Nanos, Selection, View, report};

use crate::simulation::Simulation;
use crate::{lose, pick, records, samples_of};

/// Each stack is its frames with `;` between them.
fn profile(label: &str, stacks: &[(&str, f64)]) -> Profile {
    let by_stack = stacks.iter().map(|&(stack, time)| (stack.split(';').map(str::to_owned).collect(), Nanos(time)));
    Profile::new(label.to_owned(), by_stack.collect(), Nanos(stacks.iter().map(|it| it.1).sum()))
}

fn against_native(head: &[(&str, f64)], native: &[(&str, f64)]) -> Gap {
    Gap::new("t".to_owned(), profile("head", head), Some(profile("native", native)), true)
}

fn listings(sides: [&[(&str, f64)]; 2]) -> Listings {
    let instruction = |(&(text, time), offset): (&(&str, f64), u64)| Instruction {
        offset,
        text: format!("{text} {offset}"),
        masked: text.to_owned(),
        time: Nanos(time),
        lines: Vec::new(),
    };
    let side = |(code, label): (&[(&str, f64)], &str)| Listing {
        label: label.to_owned(),
        instructions: code.iter().zip(0..).map(instruction).collect(),
        lacks: None,
    };
    Listings { function: "f".to_owned(), sides: sides.into_iter().zip(["old", "new"]).map(side).collect() }
}

#[test]
fn a_gap_is_divided_among_functions_and_a_function_among_its_callers() {
    let gap = against_native(&[("main;a;f", 300.0), ("main;b;f;f", 100.0), ("main;b", 50.0)], &[("f", 50.0)]);
    assert_eq!(pick(&gap.table(), &["function", "excess", "callers"]), ["f 0.8750 a 75%, b 25%", "b 0.1250 main 100%"]);
}

#[test]
fn with_no_gap_or_a_negative_one_there_are_times_and_no_shares() {
    let cases = [
        (1005.0, "The two take about as long"),
        (500.0, "It is faster than native"),
        (1100.0, "Single functions differ by far more"),
    ];
    for (time, words) in cases {
        let gap = against_native(&[("small", 1.0), ("here", time)], &[("there", 1000.0)]);
        assert!(gap.table().render(Format::Text).contains(words), "{words}");
        let rows = records(&gap.table());
        assert!(rows.iter().all(|row| row["excess"].is_empty()) && rows[2]["function"] == "small", "{rows:?}");
        assert!(gap.shares_of_slowness().count() == 0 && gap.most_changed().is_none() && gap.summary().contains(words));
    }
}

#[test]
fn a_name_in_a_flame_graph_stays_text() {
    let graph = report::flame_graph(&against_native(&[("main;<script>&", 2.0)], &[("main", 1.0)])).unwrap();
    assert!(graph.contains("&lt;script&gt;&amp;") && !graph.contains("<script>"), "{graph}");
}

#[test]
fn two_listings_are_the_same_code_or_differ_by_kinds_of_instruction() {
    let old = [("andn", 1.0), ("xor", 1.0), ("ret", 0.0)];
    assert!(listings([&old, &old]).difference().unwrap().starts_with("`f` is the same code in old and new"));
    assert_eq!(
        listings([&old, &[("and", 1.0), ("xor", 1.0), ("xor", 1.0), ("ret", 0.0)]]).difference().unwrap(),
        "`f` has 3 instructions in old, and 4 in new. By kind: `and` from 0 to 1, `andn` from 1 to 0, `xor` from 1 to 2."
    );
    assert_eq!(listings([&old, &[]]).difference(), None);
}

#[test]
fn people_get_the_hottest_stretch_of_a_long_function_and_programs_all_of_it() {
    let mut code = vec![("mov", 0.0); 1000];
    code[600] = ("div", 5.0);
    let table = listings([&[], &code]).tables().remove(0);
    let text = table.render(Format::Text);
    assert!(text.contains("div 600") && text.lines().count() < 200, "{text}");
    assert_eq!(records(&table).len(), 1000);
}

#[test]
fn an_outlier_is_a_test_in_which_one_runtime_trails_and_not_one_in_which_all_do() {
    let cells = [("a 1 v", 2.0), ("b 1 v", 2.0), ("c 1 v", 1.0), ("d 1 v", 4.0)];
    let mut run = Simulation { noise: 0.002, ..Simulation::of(&cells) }.run(1);
    for (cell, _) in cells {
        for (_, test, sample) in samples_of(&mut run, cell) {
            sample.total.0 *= match (cell, test) {
                (_, "t1") => 10.0,
                ("a 1 v", "t5") => 3.0,
                _ => 1.0,
            };
        }
    }
    let mut without_native = run.clone();
    without_native.manifest.cells.retain(|cell| cell.id != "native");
    lose(&mut without_native, "native", |_| true);
    for run in [run, without_native] {
        let only_a = Selection { runtimes: vec!["a".parse().unwrap()], ..Selection::default() };
        let analysis = Analysis::new(&run, &only_a).unwrap().with_whole_field(&run).unwrap();
        let rows = records(&analysis.table(View::Outliers, false));
        let ratios: Vec<f64> = rows.iter().map(|row| row["ratio"].parse().unwrap()).collect();
        assert_eq!((rows.len(), &*rows[0]["test"], &*rows[0]["others"]), (8, "t5", "3"));
        assert!((ratios[0] - 3.0).abs() < 0.1 && ratios[1..].iter().all(|it| (it - 1.0).abs() < 0.05), "{ratios:?}");
    }
}
