//! `history` and `bisect`, on real releases.

use crate::common::{Place, number};

const SELECTION: &str = "--suite mixed --test sort --rounds 2";

#[test]
fn history_discovers_releases_and_draws_them() {
    let place = Place::new();
    let ran =
        place.run(&format!("history wasmtime --from 33 --to 34 --majors {SELECTION} --out run --format csv")).exits(0);
    let rows = ran.rows();
    assert_eq!(rows.iter().map(|row| &row["version"][..2]).collect::<Vec<_>>(), ["33", "34"]);
    // Its figures come from quiet samples only if both releases have them, and then a slowdown's do too.
    let of_slowdowns = number(&rows[1], "slowdown") / number(&rows[0], "slowdown");
    assert!(rows[0]["core"] != rows[1]["core"] || (number(&rows[1], "change") / of_slowdowns - 1.0).abs() < 1e-3);
    let [base, head] = [0, 1].map(|row| &rows[row]["version"]);
    let compared = place.run(&format!("compare run --base wasmtime@{base} --head wasmtime@{head} --format csv"));
    assert_eq!(compared.exits(0).row("runtime=wasmtime")["change"], rows[1]["change"]);
    assert!(place.read("run/history.svg").contains("34.0."));
}

#[test]
fn a_history_can_be_measured_in_shards() {
    let place = Place::new();
    for shard in [1, 2] {
        place
            .run(&format!(
                "history wasmtime --from 33 --to 34 --majors {SELECTION} --shard {shard}/2 --out part{shard}"
            ))
            .exits(0);
    }
    place.run("merge part1 part2 --out all").exits(0);
    let rows = place.run("table all --view history --format csv").exits(0).rows();
    assert!(rows.len() == 2 && !rows[1]["change"].is_empty(), "{rows:?}");
    let repeated = place.run("bench --repeat all").exits(0);
    assert!(!repeated.err.contains("lacks cells"), "{}", repeated.err);
}

#[test]
fn bisect_finds_a_step_and_keeps_its_evidence() {
    let place = Place::new();
    // From release 46 on, this definition runs the interpreter, which no noise can hide.
    let shipped = std::fs::read_to_string(crate::common::in_repository("data/runtimes/wasmtime.toml")).unwrap();
    let definition = shipped.replacen("name = \"cranelift\"", "name = \"cranelift\"\ninterpreter = true", 1)
        + "[[rule]]\nwhen = { version = \">=46\" }\nflags = [\"--target\", \"pulley64\"]\n";
    place.write("slow.toml", definition);
    let ran =
        place.run("bisect wasmtime --good 45 --bad 46.0.1 --definition slow.toml --suite mixed --test sort --rounds 4");
    ran.exits(0).says("wasmtime got slower in 46.0.").says("For a bug report:").says("- Machine: ");
    let steps: Vec<_> = glob::glob(&format!("{}/*/step-*", place.path("runs").display())).unwrap().flatten().collect();
    assert!(!steps.is_empty());
    for step in steps {
        assert!(place.run(&format!("table {} --view history --format csv", step.display())).exits(0).rows().len() >= 2);
    }
}
