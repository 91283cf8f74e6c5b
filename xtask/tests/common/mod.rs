mod tools;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use tools::Tool;

pub type Row = HashMap<String, String>;

/// An empty working folder.
pub struct Place {
    folder: tempfile::TempDir,
    /// The folders that come first on the `PATH` of its programs.
    tools: Vec<PathBuf>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn cache() -> PathBuf {
    std::env::var_os("WASMGAUGE_TEST_CACHE").map_or(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"), PathBuf::from)
}

pub fn in_repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The first path in the shared cache that matches.
pub fn cached(pattern: &str) -> PathBuf {
    glob::glob(&format!("{}/{pattern}", cache().display())).unwrap().next().expect(pattern).unwrap()
}

/// Whether every test must run whole, as in CI, even if that fails for want of a program or a permission.
pub fn must_run_all() -> bool {
    std::env::var_os("WASMGAUGE_TEST_ALL").is_some()
}

/// Whether this machine can install packages with `client`.
fn has_client(client: &str) -> bool {
    let on_debian = std::fs::read_to_string("/etc/os-release").is_ok_and(|text| text.contains("\nID=debian"));
    must_run_all() || which::which(client).is_ok() && (client != "apt-get" || on_debian)
}

/// The runtimes that this machine's package clients can provide. CI has them all.
pub fn obtainable() -> Vec<&'static str> {
    let clients = [("micromamba", vec!["node", "wasmer", "wasm2c"]), ("apt-get", vec!["wasmedge", "wazero"])];
    let usable = clients.into_iter().filter(|(client, _)| has_client(client));
    ["wasmtime", "bun"].into_iter().chain(usable.flat_map(|(_, runtimes)| runtimes)).collect()
}

pub fn flags(name: &str, values: &[&str]) -> String {
    values.iter().map(|value| format!(" --{name} {value}")).collect()
}

impl Place {
    pub fn new() -> Self {
        Self::with(&[])
    }

    /// A place whose programs find `tools`.
    pub fn with(tools: &[Tool]) -> Self {
        let folder = tempfile::Builder::new().prefix("place").tempdir().unwrap();
        Self { folder, tools: tools.iter().filter_map(|tool| tool.folder()).collect() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        xshell::Shell::new().unwrap().write_file(self.path(name), contents).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("WASMGAUGE_SOURCES", "packages")
            .env("WASMGAUGE_CACHE_DIR", cache());
        let of_machine = std::env::var_os("PATH").unwrap_or_default();
        let path = self.tools.iter().cloned().chain(std::env::split_paths(&of_machine));
        command.env("PATH", std::env::join_paths(path).unwrap());
        // No test may depend on this machine's neighbours.
        command.env("WASMGAUGE_WAIT", "0");
        // Many tests read which steps were taken.
        command.env("WASMGAUGE_VERBOSE", "1");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_wasmgauge"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The first answer of the report of `run`. The page is kept under `name`, for the tests in `.ci/browser`.
    pub fn first_answer(&self, name: &str) -> String {
        let page = format!("{}/pages/{name}.html", env!("CARGO_TARGET_TMPDIR"));
        Ran::of(self.command("report run --out").arg(&page)).exits(0);
        let html = self.read(&page);
        html.split("<div class=\"answer\">").nth(1).unwrap().split("</div>").next().unwrap().to_owned()
    }

    /// Runs the Zig that wasmgauge has fetched. `TESTS` stands for the folder of our test programs.
    pub fn zig(&self, line: &str) {
        self.run("fetch --runtime wasmtime --suite mixed").exits(0);
        let (zig, zig_cache) = (cached("tools/zig-*/ziglang/zig"), cache().join("clients/zig"));
        // Zig takes a minute to build its C library for one more set of features.
        let line = line.replace("--target=wasm32-wasi", "--target=wasm32-wasi -mcpu=lime1");
        let line = line.replace("TESTS", &in_repository("wasm-modules/tests"));
        let mut command = self.program(&zig.to_string_lossy());
        command
            .args(line.split(' '))
            .env("ZIG_GLOBAL_CACHE_DIR", &zig_cache)
            .env("ZIG_LOCAL_CACHE_DIR", self.path(".zig"));
        Ran::of(&mut command).exits(0);
    }

    /// Builds the C program `source` as `NAME.wasm`, and natively as `NAME`.
    pub fn compile(&self, name: &str, source: &str) {
        self.write(&format!("{name}.c"), source);
        self.zig(&format!("cc -O2 -s --target=wasm32-wasi {name}.c -o {name}.wasm"));
        self.zig(&format!("cc -O2 -s {name}.c -o {name}"));
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let done = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: done.status.code(), out: text(done.stdout), err: text(done.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words) || self.out.contains(words), "no `{words}` in:\n{}\n{}", self.out, self.err);
        self
    }

    pub fn rows(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.out.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// The only row with these values, given as `name=value name=value`.
    #[track_caller]
    pub fn row(&self, values: &str) -> Row {
        let fits = |row: &Row| {
            values.split(' ').map(|pair| pair.split_once('=').unwrap()).all(|(name, value)| row[name] == value)
        };
        let mut found: Vec<Row> = self.rows().into_iter().filter(fits).collect();
        assert_eq!(found.len(), 1, "rows with {values} in:\n{}\n{}", self.out, self.err);
        found.remove(0)
    }

    /// Asserts that the row exists, and that its reason holds `words`.
    #[track_caller]
    pub fn reason(&self, values: &str, words: &str) {
        let reason = &self.row(values)["reason"];
        assert!(reason.contains(words), "no `{words}` in: {reason}");
    }
}

pub fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap_or_else(|_| panic!("no {name} in {row:?}"))
}
