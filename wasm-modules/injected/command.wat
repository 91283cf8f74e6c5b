;; Times a command from inside, and says so on standard error when it succeeds. `$main` is its own `_start`.
;; An export named `MODULE.NAME` takes the place of that import. `xtask/src/rewrite` supplies `$has_markers`.
(import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))

(global $started (mut i64) (i64.const 0))
;; The time between the markers so far, how many pairs are open, and when the outermost of those began.
(global $marked (mut i64) (i64.const 0))
(global $depth (mut i32) (i32.const 0))
(global $opened (mut i64) (i64.const 0))

(func $report (local $ran i64)
  (local.set $ran (i64.sub (call $now) (global.get $started)))
  (call $begin_line)
  (put "@wg ran ")
  (call $send_number (local.get $ran) (i32.const 2))
  (call $report_counts)
  (if (i32.or (global.get $depth) (i64.eqz (global.get $marked))) (then (return)))
  (call $begin_line)
  (put "@wg marked ")
  (call $send_number (global.get $marked) (i32.const 2)))

(func $start (export "_start")
  (global.set $is_at_work (i32.eqz (global.get $has_markers)))
  (global.set $started (call $now))
  ;; The branch drops what it may return.
  (block (call $main) (br 0))
  (call $report))

(func $exit (export "wasi_snapshot_preview1.proc_exit") (param $status i32)
  (if (i32.eqz (local.get $status)) (then (call $report)))
  (call $proc_exit (local.get $status)))

(func $open (export "bench.start")
  (global.set $depth (i32.add (global.get $depth) (i32.const 1)))
  (if (i32.gt_u (global.get $depth) (i32.const 1)) (then (return)))
  (global.set $is_at_work (i32.const 1))
  (global.set $opened (call $now)))

(func $close (export "bench.end")
  (if (i32.eqz (global.get $depth)) (then (return)))
  (global.set $depth (i32.sub (global.get $depth) (i32.const 1)))
  (if (global.get $depth) (then (return)))
  (global.set $marked (i64.add (global.get $marked) (i64.sub (call $now) (global.get $opened))))
  (global.set $is_at_work (i32.const 0)))
