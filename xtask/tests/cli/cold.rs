//! Cold starts, memory and sizes, and gates on them. What is added is so large that no machine's noise decides.

use crate::common::{Place, Ran, flags, number, obtainable};
use crate::small_modules::{printing, with_work};

const EXPORT: &str = r#"(func (export "f") (result i32) (call $work (i32.const 2000)) (i32.const 1))"#;
/// It fills 64 MiB, and then works for about a tenth of a second.
const HEAVY_START: &str = "(func $begin (drop (memory.grow (i32.const 1025)))
    (memory.fill (i32.const 65536) (i32.const 1) (i32.const 67108864)) (call $work (i32.const 200000000))) (start $begin)";

fn measures(place: &Place, names: &[&str]) -> Ran {
    place.run(&format!("table run --view measures --format csv{}", flags("measure", names))).exits(0)
}

#[test]
fn a_start_function_shows_in_the_cold_start_and_in_the_memory_on_each_kind_of_runtime() {
    let place = Place::new();
    place.write("light.wat", with_work(EXPORT));
    place.write("heavy.wat", with_work(&format!("{EXPORT} {HEAVY_START}")));
    let runtimes: Vec<_> = obtainable().into_iter().filter(|it| ["wasmtime", "bun", "wazero"].contains(it)).collect();
    let more = "--wasm light.wat --wasm heavy.wat --invoke f --layouts 1 --measure cold";
    place.bench(&format!("{more}{}", flags("runtime", &runtimes))).exits(0);
    let table = measures(&place, &["cold", "compile", "instantiate", "first-call", "start", "empty-start", "memory"]);
    for runtime in runtimes {
        let row =
            |variant: &str, measure: &str| table.row(&format!("runtime={runtime} variant={variant} measure={measure}"));
        let heavy = |measure: &str| number(&row("heavy", measure), "value");
        assert!(heavy("cold") > 100.0 * heavy("first-call") && heavy("empty-start") > 0.0, "{}", table.out);
        assert!(number(&row("heavy", "cold"), "low") < heavy("cold"));
        assert!(heavy("memory") - number(&row("light", "memory"), "value") > f64::from(48 << 20), "{}", table.out);
        match runtime {
            "wazero" => assert_eq!(row("heavy", "instantiate")["reason"], "the runtime does not tell that part apart"),
            _ => assert!(heavy("instantiate") > 100.0 * heavy("first-call")),
        }
        match runtime {
            "bun" => assert_eq!(row("heavy", "start")["reason"], "the runtime has no precompiled file"),
            _ => assert!(heavy("start") > 100.0 * heavy("first-call")),
        }
    }
    place.run("table run --measure cold").exits(0).says("For one call of f, take").says("size-brotli");
    place.run("report run --out page.html --svg charts").exits(0);
    assert!(place.read("charts/tradeoffs.svg").contains("cold start"));
    assert!(place.read("page.html").contains("For a million, take"));
}

#[test]
fn a_set_up_that_prints_first_still_counts_in_javascript() {
    let place = Place::new();
    let loading = printing("loading")
        .replace("_start", "load")
        .replace("(i32.const 208))))", "(i32.const 208))) (call $work (i32.const 200000000)))");
    place.write("m.wat", loading.replace("(data", &format!("{EXPORT} (data")));
    place.bench("--runtime bun --wasm m.wat --setup load --invoke f --layouts 1 --measure cold").exits(0);
    let table = measures(&place, &["cold", "compile", "instantiate", "first-call"]);
    let value = |measure: &str| number(&table.row(&format!("measure={measure}")), "value");
    assert!(value("cold") > 3.0 * (value("compile") + value("instantiate") + value("first-call")), "{}", table.out);
}

#[test]
fn a_command_has_a_cold_start_and_its_memory_in_every_round_only_if_those_are_asked_for() {
    let place = Place::new();
    place.write("m.wat", printing("42").replace("(data", &format!("{HEAVY_START} (data")));
    place.bench("--wasm m.wat --layouts 1").exits(0);
    let plain = measures(&place, &["cold", "compile"]);
    assert!(
        plain.rows().iter().all(|row| row["value"].is_empty() && row["reason"].contains("only with `bench --measure"))
    );

    place.bench("--wasm m.wat --layouts 1 --measure cold --measure memory").exits(0);
    let table = measures(&place, &["cold", "first-call", "memory"]);
    assert!(number(&table.row("measure=cold"), "value") > number(&table.row("measure=first-call"), "value"));
    assert!(number(&table.row("measure=memory"), "low") > f64::from(48 << 20), "{}", table.out);
}

#[test]
fn added_data_trips_a_gate_on_size_and_is_named_by_a_plain_one() {
    let place = Place::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: String = (0..30 << 10).map(|_| format!("\\{:02x}", rng.u8(..))).collect();
    place.write("old.wat", with_work(EXPORT));
    place.write("twin.wat", with_work(&EXPORT.replace("2000", "2001")));
    place.write("large.wat", with_work(&format!(r#"{EXPORT} (data (i32.const 1024) "{noise}")"#)));
    let gate = |head: &str, limit: &str| {
        place.bench(&format!("--wasm old.wat --wasm {head}.wat --invoke f --fail-over {limit}"))
    };
    gate("twin", "size-brotli=5%").exits(0).says("is within the limit in size-brotli");
    let tripped = gate("large", "size-brotli=5%").exits(1).says("on large is past the limit in size-brotli");
    let row = tripped.row("measure=size-brotli");
    assert!((30_720.0..31_000.0).contains(&(number(&row, "after") - number(&row, "before"))), "{row:?}");

    let plain =
        "compare run --base-variant old --head-variant large --fail-over 10000% --allow-undecided --format json";
    place.run(plain).exits(0).says("; the size-brotli of large went from");
    place
        .run(&format!("{plain} --fail-over cold=5%"))
        .says("has no change in cold to judge, since it is taken only with");
    place.run(&format!("{plain} --fail-over siez=5%")).exits(2).says("did you mean `size`?");
}
