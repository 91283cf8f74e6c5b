//! A crate's criterion benches. The Rust of the tests has only the target `wasm32-unknown-unknown`.

use crate::common::{Place, Ran, Tool, must_run_all, number};

pub const MANIFEST: &str = "[package]\nname = 'mine'\nversion = '1.2.3'\nedition = '2021'\n\
                            [dev-dependencies]\ncriterion = '0.5'\n[[bench]]\nname = 'main'\nharness = false\n";
pub const SPIN: &str = "#[inline(never)] pub fn spin(steps: u32) -> u32 {
    (0..std::hint::black_box(steps)).fold(1u32, |x, step| (x ^ x >> 7).wrapping_mul(69069).wrapping_add(step)) }";

/// A bench target whose one group has this body.
pub fn bench_target(body: &str) -> String {
    format!(
        "use criterion::*; fn all(c: &mut Criterion) {{ {body} }} criterion_group!(group, all); criterion_main!(group);"
    )
}

impl Place {
    /// A place with a Rust that builds for WebAssembly, if this machine can have one.
    pub fn with_rust() -> Option<Self> {
        let place = Self::with(&[Tool::RustForWasm]);
        let folder =
            Ran::of(place.program("rustc").args(["--print=target-libdir", "--target=wasm32-unknown-unknown"])).out;
        (must_run_all() || std::path::Path::new(folder.trim()).is_dir()).then_some(place)
    }

    pub fn git(&self, line: &str) -> String {
        let mut command = self.program("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
        Ran::of(command.args(shlex::split(line).unwrap())).exits(0).out
    }

    pub fn commit(&self, subject: &str) {
        ["init -q", "add -A", &format!("commit -q --allow-empty -m '{subject}'")]
            .iter()
            .for_each(|line| drop(self.git(line)));
    }

    /// Measures the crate in `mine` on Wasmtime, into a new folder `run`.
    pub fn on_crate(&self, verb: &str, more: &str) -> Ran {
        std::fs::remove_dir_all(self.path("run")).ok();
        let rounds = if more.contains("--rounds") { "" } else { "--rounds 1" };
        let start = format!("{verb} --cargo mine --target wasm32-unknown-unknown --runtime wasmtime --layouts 1");
        self.run(&format!("{start} {rounds} --out run --format csv {more}"))
    }
}

#[test]
fn a_workspace_runs_unchanged_and_only_the_routines_count() {
    let Some(place) = Place::with_rust() else { return };
    place
        .write("outside/Cargo.toml", "[package]\nname = 'outside'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n");
    place.write("outside/src/lib.rs", SPIN);
    place.write(".cargo/config.toml", "[build]\nrustflags = ['--cfg=from_parent']\n");
    place.write("mine/Cargo.toml", "[workspace]\nmembers = ['a', 'b']\n[workspace.dependencies]\ncriterion = '0.3'\n");
    place.write("mine/b/Cargo.toml", "[package]\nname = 'b'\nversion = '0.1.0'\n[dependencies]\nlost = '99999'\n");
    place.write("mine/b/src/lib.rs", "");
    place.write(
        "mine/a/Cargo.toml",
        "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\noutside = { path = '../../outside' }\n\
         [dev-dependencies]\nunused = '99999'\n[features]\nfancy = ['unused/x', 'criterion/html_reports']\n\
         [target.'cfg(not(target_arch = \"wasm32\"))'.dev-dependencies]\ncriterion.workspace = true\n\
         [[bench]]\nname = 'first'\nharness = false\n[[bench]]\nname = 'second'\nharness = false\n\
         [[bench]]\nname = 'broken'\nharness = false\n",
    );
    place.write("mine/a/src/lib.rs", "#[cfg(from_parent)] pub use outside::spin;");
    place.write(
        "mine/a/benches/first.rs",
        bench_target(
            r#"let mut group = c.benchmark_group("g");
            group.sample_size(10).throughput(Throughput::Bytes(500));
            group.bench_function("plain", |b| b.iter(|| a::spin(1000)));
            group.bench_function("batched", |b| b.iter_batched(|| a::spin(10_000), |_| a::spin(1000), BatchSize::SmallInput));
            group.bench_function("setup", |b| b.iter_with_setup(|| a::spin(10_000), |_| a::spin(1000)));
            group.bench_function("async", |b| b.to_async(async_executor::FuturesExecutor).iter(|| async { a::spin(1000) }));
            group.bench_with_input(BenchmarkId::new("x".repeat(400), 7), &1000, |b, &n| b.iter(|| a::spin(n)));
            group.finish();
            c.bench_function("g/plain", |b| b.iter(|| a::spin(2000)));
            c.bench_function("folded", |b| b.iter(|| 1 + 1));
            c.bench_function("panics", |b| b.iter(|| assert!(a::spin(9) == 0, "wrong sum")));
            #[cfg(not(target_arch = "wasm32"))] c.bench_function("native only", |b| b.iter(|| a::spin(1)));"#,
        ),
    );
    place.write(
        "mine/a/benches/second.rs",
        bench_target(r#"c.bench_function_over_inputs("old", |b, &n| b.iter(|| a::spin(n)), [1000, 3000]);"#),
    );
    place.write(
        "mine/a/benches/broken.rs",
        bench_target(r#"let _ = c; #[cfg(target_arch = "wasm32")] compile_error!("not here");"#),
    );
    place.commit("all");

    let ran = place.on_crate("bench", "--variant simd128").exits(0);
    ran.says("the bench a/broken is left out: it does not build for wasm32-unknown-unknown")
        .says("a WebAssembly build does not: native only");
    std::fs::rename(place.path("run"), place.path(".git/run")).unwrap();
    assert_eq!(place.git("status --short --ignored"), "");
    std::fs::rename(place.path(".git/run"), place.path("run")).unwrap();

    let counts = place.view("measures");
    let count =
        |test: &str| number(&counts.row(&format!("runtime=wasmtime measure=instructions test={test}")), "value");
    for test in ["g/batched", "g/setup", "g/async", &format!("g/{}/7", "x".repeat(400)), "old/1000"] {
        assert!((count(test) / count("g/plain") - 1.0).abs() < 0.02, "{test}: {}", count(test));
    }
    assert!((count("old/3000") / count("g/plain") - 3.0).abs() < 0.06);
    assert!(counts.out.contains("g/plain #2"));
    let tests = place.view("tests");
    assert!(number(&tests.row("runtime=wasmtime test=g/plain size=500 family=g"), "bytes_per_second") > 0.0);
    tests.reason("runtime=wasmtime test=folded", "Pass its input through `black_box`");
    tests.reason("runtime=wasmtime test=panics", "wrong sum");
}

#[test]
fn a_variant_is_the_build_that_its_lines_give() {
    let Some(place) = Place::with_rust() else { return };
    place.write("mine/src/lib.rs", "pub use inner::spin;");
    place.write(
        "mine/vendor/Cargo.toml",
        "[package]\nname = 'inner'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n",
    );
    place.write("mine/vendor/src/lib.rs", SPIN);
    place.write("mine/benches/main.rs", bench_target(r#"c.bench_function("t", |b| b.iter(|| mine::spin(99)));"#));
    let module = |lines: &str, variant: &str| {
        place.write("mine/Cargo.toml", format!("{MANIFEST}[dependencies]\ninner.path = 'vendor'\n{lines}"));
        let built = place.run(&format!(
            "build --cargo mine --target wasm32-unknown-unknown --runtime wasmtime --layouts 1 --variant {variant}"
        ));
        built.exits(0).out.split("module ").nth(1).unwrap()[..8].to_owned()
    };
    let tuned = module("", "opt-level=z,codegen-units=1");
    assert_eq!(tuned, module("[profile.release]\nopt-level = \"z\"\ncodegen-units = 1\n", "baseline"));
    assert_ne!(tuned, module("", "baseline"));
}

#[test]
fn a_crate_that_cannot_be_measured_gets_its_cause() {
    let Some(place) = Place::with_rust() else { return };
    let refused = |more: &str, words: &str| drop(place.on_crate("bench", more).exits(2).says(words));
    place.write("mine/src/lib.rs", "pub use std::os::unix;");
    refused("", "has no Cargo.toml");
    place.write("mine/Cargo.toml", MANIFEST.split("[dev").next().unwrap());
    refused("", "mine has no criterion bench: it has no bench target");
    place.write("mine/Cargo.toml", MANIFEST);
    place.write("mine/benches/main.rs", bench_target("let _ = c;"));
    refused("", "does not build for wasm32-unknown-unknown: `cargo` failed on the crate mine:\nerror[E0432]");
    refused("--bench mian", "unknown criterion bench `mian`");
    refused("--features fast", "unknown feature `fast`");
    refused("--variant opt-level=9", "unknown variant `opt-level=9`");
    refused("--rev main", "is in no Git repository");
    place.commit("all");
    refused("--rev nowhere", "has no revision `nowhere`");
    if must_run_all() {
        place.run("bench --cargo mine --target wasm32-wasip1").exits(2).says("run `rustup target add wasm32-wasip1`");
    }
}

#[test]
fn tune_finds_what_wasm_opt_takes_off_a_module() {
    if !crate::common::obtainable().contains(&"node") {
        return;
    }
    let place = Place::new();
    let unused: String =
        (0..300).map(|it| format!("(func (result i64) (i64.const {}))", it * 987_654_321_987_i64)).collect();
    place.write(
        "m.wat",
        format!(r#"(module (memory (export "memory") 1) {unused} (func (export "f") (result i32) (i32.const 7)))"#),
    );
    let ran = place.run("tune --wasm m.wat --invoke f --rounds 2 --layouts 1 --out run --format csv").exits(0);
    assert!(ran.out.starts_with("settings,runtime,time_nanos,size_brotli,cold_nanos,best"), "{}", ran.out);
    let rows = ran.rows();
    let smallest = rows.iter().find(|row| row["best"].contains("size")).unwrap();
    let given = rows.iter().find(|row| row["settings"] == "as given").unwrap();
    assert!(5.0 * number(smallest, "size_brotli") < number(given, "size_brotli"), "{}", ran.out);
    ran.says("wasm-opt -O3 module.wasm -o module.wasm");
    assert!(place.first_answer("tune").contains("The smallest is wasm-opt"));
}

#[test]
fn a_member_outside_its_workspace_is_never_written_to() {
    let Some(place) = Place::with_rust() else { return };
    let manifest = MANIFEST.replace("[dev", "workspace = '../mine'\n[dev");
    place.write("mine/Cargo.toml", "[workspace]\nmembers = ['../member']\n");
    place.write("member/Cargo.toml", &manifest);
    place.write("member/benches/main.rs", bench_target("let _ = c;"));
    place.on_crate("bench", "").exits(2);
    assert_eq!(place.read("member/Cargo.toml"), manifest);
}
