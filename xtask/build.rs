//! Compiles the two small C programs that the binary carries, so that measuring a user's module needs no C compiler.

use std::path::{Path, PathBuf};

const DRIVER: &str = "embedded/wasm-modules/driver";
const DRIVER_FILES: [&str; 5] = ["main.c", "input.c", "output.c", "files.c", "calibration.c"];

fn main() {
    println!("cargo::rerun-if-changed=embedded");
    // A test runs this script as on Windows.
    println!("cargo::rustc-env=BUILD_SCRIPT={}", std::env::args().next().unwrap_or_default());
    if let Some(obstacle) = obstacle() {
        return println!("cargo::error={obstacle}");
    }
    let driver = DRIVER_FILES.map(|file| Path::new(DRIVER).join(file));
    link("calibration", &[&driver[..], &["embedded/native/calibration/tables.c".into()]].concat());
    link("wasmtime-host", &["embedded/native/wasmtime/host.c".into()]);
}

/// Why the crate cannot be built here. Without this sentence, the user would get pages of the compiler's errors.
fn obstacle() -> Option<&'static str> {
    if std::env::var_os("CARGO_CFG_UNIX").is_none() {
        Some("wasmgauge runs on Linux and macOS: on Windows, clone and run it inside WSL 2.")
    } else if !Path::new(DRIVER).is_dir() {
        Some(
            "this checkout has text files in place of the symbolic links in xtask/embedded, as Git for Windows makes \
             them: clone it again inside WSL 2, or with `git clone -c core.symlinks=true`.",
        )
    } else {
        None
    }
}

/// Writes the program `name` to Cargo's output folder, from which `support::assets` embeds it.
fn link(name: &str, sources: &[PathBuf]) {
    let program = Path::new(&std::env::var_os("OUT_DIR").expect("Cargo sets it")).join(name);
    // A check of another platform's code has a compiler that writes nothing.
    std::fs::write(&program, []).expect("the output folder can be written to");
    let mut compiler = cc::Build::new().opt_level(2).debug(false).include(DRIVER).get_compiler().to_command();
    let status = compiler.args(sources).arg("-ldl").arg("-o").arg(program).status();
    assert!(status.is_ok_and(|status| status.success()), "{compiler:?} failed");
}
