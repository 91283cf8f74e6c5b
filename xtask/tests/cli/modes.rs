//! Modes of the user's own, components, and the runtimes outside the presets.

use crate::browsers::browsers;
use crate::common::{Place, flags, in_repository};

const SORT: &str = "--suite mixed --variant lime1 --test sort --format csv";

#[test]
fn one_run_holds_a_runtime_with_and_without_a_flag() {
    let place = Place::new();
    let runtimes = "--runtime wasmtime --runtime wasmtime:Fuel --runtime wasmtime:winch+starved --runtime wasmtime:odd";
    let flags = "--flags 'wasmtime:fuel=-W fuel=99999999999999,epoch-interruption -Oopt-level=0' \
                 --flags 'wasmtime:starved=-W fuel=1' --flags 'wasmtime:odd=-O no-such=1'";
    let ran = place.run(&format!("bench {runtimes} {flags} {SORT} --rounds 2 --out run")).exits(0);
    assert!(!ran.row("mode=cranelift status=ok")["note"].contains("fuel"));
    assert!(ran.row("mode=fuel status=ok")["note"].contains("fuel=9"));
    ran.reason("mode=winch+starved status=failed", "all fuel consumed");
    ran.reason("mode=odd status=failed", "no setting -O no-such");
    assert_eq!(
        place.run("compare run --base wasmtime:cranelift --head wasmtime:fuel --format csv").exits(0).rows().len(),
        1
    );
    place.run("table run --runtime wasmtime@latest:fuel --format csv").exits(0).row("mode=fuel");
}

#[test]
fn a_label_with_no_flag_of_its_own_is_a_typing_mistake() {
    let refused = |more: &str| Place::new().run(&format!("fetch {more}")).exits(2);
    refused("--runtime wasmtime:wnich").says("did you mean `winch`").says("--flags wasmtime:wnich=");
    refused("--runtime node:mine --run-flags node=--a --note node:mine=words").says("unknown node mode `mine`");
    refused("--runtime node:lifoff+mine --run-flags node:mine=--a").says("did you mean `liftoff`");
    refused("--runtime node:jit+liftoff").says("choose another label");
    refused("--runtime node:a/b --run-flags node:a/b=--a").says("may only hold");
}

#[test]
fn a_component_runs_where_it_can_and_is_unsupported_elsewhere() {
    let place = Place::new();
    let text = std::fs::read_to_string(in_repository("wasm-modules/features/component.wat")).unwrap();
    place.write("good.wat", &text);
    place.write("bad.wat", text.replace("i32.const 0", "i32.const 1"));
    let bench = |more: &str| place.run(&format!("bench --runtime wasmtime --rounds 1 --format csv {more}"));
    let ran = bench("--wasm good.wat --runtime bun --strict").exits(0);
    ran.row("runtime=wasmtime status=ok");
    ran.reason("runtime=bun status=unsupported", "lacks the feature component");
    bench("--wasm bad.wat").exits(1).says("exit status: 1");
    bench("--wasm good.wat --invoke run").exits(2).says("--invoke needs a core module");
    bench("--wasm good.wat --guest-env A=1").exits(2).says("--guest-env needs a core module");
}

#[test]
fn deno_runs_a_suite_and_a_release_below_the_floor_says_why() {
    let ran = Place::new().run(&format!("bench --runtime deno --runtime wasmtime@21.0.0 {SORT} --rounds 1")).exits(0);
    ran.row("runtime=deno status=ok");
    ran.reason("runtime=wasmtime status=unsupported", "release 22 or later");
}

#[test]
fn wide_arithmetic_is_switched_on_where_v8_has_it() {
    let place = Place::new();
    let product = "(i64.mul_wide_u (local.get 0) (local.get 0)) (local.set 0) (drop) (local.get 0)";
    place.write("wide.wat", format!("(module (func (export \"high\") (param i64) (result i64) {product}))"));
    let mut runtimes = vec!["deno"];
    if browsers().contains(&"chromium") {
        runtimes.extend(["chromium", "chromium:liftoff"]);
    }
    let selection = format!("{} --wasm wide.wat --invoke 'high(0x123456789a)'", flags("runtime", &runtimes));
    let ran = place.run(&format!("bench {selection} --rounds 1 --format csv")).exits(0).says("returns 331");
    let statuses: Vec<_> = ran.rows().into_iter().map(|row| row["status"].clone()).collect();
    assert_eq!(statuses, vec!["ok"; runtimes.len()], "{}", ran.out);
}

#[test]
#[ignore = "building Wasmi takes minutes"]
fn wasmi_is_built_and_runs_a_suite() {
    Place::new().run(&format!("bench --runtime wasmi {SORT} --rounds 1")).exits(0).row("runtime=wasmi status=ok");
}
