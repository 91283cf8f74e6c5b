;; What the copy that is timed has in place of `counting.wat`.
(import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))

;; The monotonic clock in nanoseconds, or 0 if it cannot be read.
(func $now (result i64) (local $kept i64)
  (local.set $kept (call $exchange (i32.const 16) (i64.const 0)))
  (drop (call $clock_time_get (i32.const 1) (i64.const 1) (i32.const 16)))
  (call $exchange (i32.const 16) (local.get $kept)))

(func $report_counts)
