;; Adds variables after those that the runtime gives, which are none unless the user passes the runtime's own flags.
;; `xtask/src/rewrite` supplies `$variables` and `$variable_bytes`, and `$put_variables`, which calls `$begin_variable`
;; and then puts the text of each.
(import "wasi_snapshot_preview1" "environ_sizes_get" (func $runtime_sizes_get (param i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "environ_get" (func $runtime_environ_get (param i32 i32) (result i32)))

(global $next_pointer (mut i32) (i32.const 0))
(global $runtime_variables (mut i32) (i32.const 0))
(global $runtime_bytes (mut i32) (i32.const 0))

(func $count_runtime_variables
  (call $swap)
  (if (i32.eqz (call $runtime_sizes_get (i32.const 16) (i32.const 20)))
    (then
      (global.set $runtime_variables (i32.load (call $address (i32.const 16))))
      (global.set $runtime_bytes (i32.load (call $address (i32.const 20))))))
  (call $swap))

(func $begin_variable
  (i32.store (call $address (global.get $next_pointer)) (global.get $cursor))
  (global.set $next_pointer (i32.add (global.get $next_pointer) (i32.const 4))))

(func $environ_sizes_get (export "wasi_snapshot_preview1.environ_sizes_get")
  (param $count_at i32) (param $bytes_at i32) (result i32)
  (call $count_runtime_variables)
  (i32.store (call $address (local.get $count_at)) (i32.add (global.get $runtime_variables) (global.get $variables)))
  (i32.store (call $address (local.get $bytes_at)) (i32.add (global.get $runtime_bytes) (global.get $variable_bytes)))
  (i32.const 0))

(func $environ_get (export "wasi_snapshot_preview1.environ_get") (param $pointers i32) (param $text i32) (result i32)
  (local $error i32)
  (call $count_runtime_variables)
  (if (global.get $runtime_variables)
    (then
      (if (local.tee $error (call $runtime_environ_get (local.get $pointers) (local.get $text)))
        (then (return (local.get $error))))))
  (global.set $next_pointer (i32.add (local.get $pointers) (i32.shl (global.get $runtime_variables) (i32.const 2))))
  (global.set $cursor (i32.add (local.get $text) (global.get $runtime_bytes)))
  (call $put_variables)
  (i32.const 0))
