//! Each round runs the same code at other addresses.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::Value;

use crate::common::{Place, cache, cached, flags, obtainable};
use crate::small_modules::with_work;

fn layouts_by_cell(place: &Place) -> Vec<Option<u64>> {
    let manifest: Value = serde_json::from_str(&place.read("run/manifest.json")).unwrap();
    manifest["cells"].as_array().unwrap().iter().map(|cell| cell["layouts"].as_u64()).collect()
}

/// Where `constant` lies within its page, in each file of machine code that the cache has gained since `start`.
fn offsets_of(constant: u32, files: &str, start: SystemTime) -> BTreeSet<usize> {
    let paths = glob::glob(&format!("{}/{files}", cache().display())).unwrap().flatten();
    let new = paths.filter(|path| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time > start));
    let offset = |bytes: Vec<u8>| bytes.windows(4).position(|window| window == constant.to_le_bytes());
    new.filter_map(|path| offset(std::fs::read(path).ok()?)).map(|offset| offset % 4096).collect()
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "only there does an instruction hold a whole constant")]
fn machine_code_moves_natively_and_in_each_runtime_that_compiles_ahead_of_time() {
    let (place, start) = (Place::new(), SystemTime::now());
    // No earlier run has this constant in the cache.
    let constant = fastrand::u32(0x1000_0000..0x7000_0000) | 1;
    let test = format!(
        "#include <stdio.h>\nint main(void) {{ volatile unsigned x = 1;\n\
         for (unsigned i = 0; i < 20000; i++) x = x * {constant}u;\nprintf(\"%u\\n\", x); return 0; }}\n"
    );
    place.write("mine/test.c", test);
    place.write("mine/suite.toml", "name = \"mine\"\ntests = [\"*.c\"]\n");
    let compilers: Vec<_> =
        obtainable().into_iter().filter(|it| ["wasmtime", "wasmer", "wasm2c"].contains(it)).collect();
    let line = "bench --suite mine --variant lime1 --layouts 4 --rounds 4 --out run --format csv".to_owned();
    let ran = place.run(&(line + &flags("runtime", &compilers))).exits(0);
    assert!(ran.rows().iter().all(|row| row["status"] == "ok"), "{}", ran.out);
    assert_eq!(layouts_by_cell(&place).iter().flatten().filter(|&&it| it == 4).count(), 1 + compilers.len());

    let compiled = compilers.iter().map(|name| format!("compiled/{name}-*/*"));
    for files in compiled.chain(["builds/*/program".to_owned()]) {
        let offsets = offsets_of(constant, &files, start);
        assert!(offsets.len() >= 3, "{files}: {offsets:?}");
    }
}

#[test]
fn rounds_take_turns_at_layouts_that_follow_from_the_seed() {
    let place = Place::new();
    place.write("m.wat", with_work(r#"(func (export "f") (result i32) (call $work (i32.const 2000)) (i32.const 1))"#));
    place.run("fetch --runtime bun --suite mixed").exits(0);
    let (bun, log) = (cached("runtimes/bun-1.3.14*/**/bin/bun"), place.path("log"));
    place.script("bun", &format!("echo \"$@\" >> '{}'\nexec '{}' \"$@\"", log.display(), bun.display()));
    let padded_modules = |more: &str| {
        std::fs::remove_file(&log).ok();
        place.run(&format!("bench --runtime bun=./bun --wasm m.wat --invoke f --rounds 4 {more}")).exits(0);
        let mut modules: Vec<_> = place.read("log").split_whitespace().map(str::to_owned).collect();
        modules.retain(|word| word.contains("/padded-"));
        modules.sort();
        modules
    };
    let by_default = padded_modules("");
    assert_eq!(BTreeSet::from_iter(&by_default).len(), 3);
    let of_two = padded_modules("--layouts 2");
    assert!(of_two.len() == 2 && of_two[0] == of_two[1] && by_default.contains(&of_two[0]), "{of_two:?}");
    assert!(padded_modules("--seed 7").iter().all(|module| !by_default.contains(module)));
    assert_eq!(padded_modules("--layouts 1"), Vec::<String>::new());
}
