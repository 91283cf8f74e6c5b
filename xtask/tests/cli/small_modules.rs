//! Small modules in the text format, and a short run of them.

use crate::common::{Place, Ran};

/// A memory, and `$work`, which takes as many dependent steps as it is told, at 12 instructions a step.
const WORK: &str = r#"(memory (export "memory") 1 2000)
  (func $work (param $left i32)
    (loop $again
      (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (local.get $left)))
      (nop)
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1))))))"#;

/// A module with `$work` and these `fields`. Its imports must come first among them, each on a line of its own.
pub fn with_work(fields: &str) -> String {
    let (imports, others): (Vec<&str>, Vec<&str>) = fields.lines().partition(|line| line.trim().starts_with("(import"));
    format!("(module {} {WORK} {})", imports.join("\n"), others.join("\n"))
}

/// A command that prints `text`.
pub fn printing(text: &str) -> String {
    let bytes: String = text.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    with_work(&format!(
        r#"(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (data (i32.const 300) "{bytes}")
        (func (export "_start")
          (i32.store (i32.const 200) (i32.const 300)) (i32.store (i32.const 204) (i32.const {}))
          (drop (call $write (i32.const 1) (i32.const 200) (i32.const 1) (i32.const 208))))"#,
        text.len()
    ))
}

impl Place {
    /// Measures on Wasmtime, unless `more` names runtimes, into a new folder `run`.
    pub fn bench(&self, more: &str) -> Ran {
        std::fs::remove_dir_all(self.path("run")).ok();
        let runtime = if more.contains("--runtime") { "" } else { "--runtime wasmtime" };
        self.run(&format!("bench {runtime} --rounds 2 --out run --format csv {more}"))
    }

    /// A view of that run.
    pub fn view(&self, view: &str) -> Ran {
        self.run(&format!("table run --view {view} --format csv")).exits(0)
    }
}
