//! Versions from Git: a gate with `--rev`, and `history --revs`.

use crate::cargo::{MANIFEST, SPIN, bench_target};
use crate::common::{Place, number};

#[test]
fn a_history_of_a_crate_has_each_commits_work_and_skips_one_that_does_not_build() {
    let Some(place) = Place::with_rust() else { return };
    let with_steps = |steps: &str| place.write("mine/src/lib.rs", format!("{SPIN} pub const STEPS: u32 = {steps};"));
    place.write(".gitignore", "run\n");
    place.write("mine/Cargo.toml", MANIFEST);
    place.write(
        "mine/benches/main.rs",
        bench_target(r#"c.bench_function("t", |b| b.iter(|| mine::spin(mine::STEPS)));"#),
    );
    for (steps, subject) in [("1000", "first"), ("?", "broken"), ("9000", "=heavier"), ("9000", "nothing")] {
        with_steps(steps);
        place.commit(subject);
    }
    let history = place.on_crate("history", "--revs HEAD~3.. --rounds 4").exits(0);
    history.reason("subject=broken status=skipped slowdown=", "it does not build for");
    let rows = history.rows();
    assert_eq!(rows.iter().map(|row| &*row["step"]).collect::<Vec<_>>(), ["", "", "slower", "same"]);
    assert!((number(&rows[2], "instructions") - 9.0).abs() < 0.2 && number(&rows[3], "instructions") == 1.0);
    assert!(place.first_answer("commits").contains("“=heavier”, made it slower: +"));

    // The working tree is the head, with what is not yet committed. A bench that it has lost trips the gate too.
    place.write("mine/benches/main.rs", bench_target(r#"c.bench_function("t", |b| b.iter(|| mine::spin(mine::STEPS))); c.bench_function("u", |b| b.iter(|| mine::spin(9)));"#));
    place.commit("two benches");
    place.git("checkout -q HEAD~1 -- mine/benches");
    with_steps("90000");
    let before = place.git("status --short");
    let gate = place.on_crate("bench", "--rev HEAD --rounds 4 --fail-over 50%").exits(1).says("no longer has u");
    assert!(number(&gate.row("variant=working-tree/baseline base_variant=HEAD/baseline"), "change") > 3.0);
    assert_eq!(place.git("status --short"), before);
}

#[test]
fn a_suite_is_measured_at_two_revisions() {
    let place = Place::new();
    let with_steps = |steps: u32| {
        let body = format!("volatile unsigned x = 1; for (int i = 0; i < {steps}; i++) x = x * 3 + 1; puts(\"done\");");
        place.write("suite/spin.c", format!("#include <stdio.h>\nint main(void) {{ {body} return 0; }}"));
    };
    place.write("suite/suite.toml", "name = 'spin'\ntests = ['*.c']\n");
    with_steps(2000);
    place.commit("first");
    with_steps(6000);
    let line = "bench --suite suite --rev HEAD --variant lime1 --runtime wasmtime --rounds 1 --layouts 1";
    place.run(line).exits(0);
    let steps = place.run("table --view history --format csv").exits(0);
    assert!((number(&steps.row("variant=working-tree/lime1"), "instructions") - 3.0).abs() < 0.3);
    assert_eq!(place.git("status --short"), " M suite/spin.c\n");
    place.run("history --suite suite --revs HEAD").exits(2).says("takes a range with two dots");
    place.run("bench --rev HEAD").exits(2).says("name that with --cargo or --suite");
}
