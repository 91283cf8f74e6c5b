;; Lines of text, for the code that is added to a user's module.
;;
;; WASI speaks through memory, and all of that is the module's. So the bytes from 16 to 96 are borrowed, and are given
;; back before any of the module's code runs. 16 holds an iovec, 24 a count, and from 32 on there is a line.
;; `xtask/src/rewrite` supplies the memory, `$address` and `$memory_bytes`, and turns `(put "text")` into calls of `$put_byte`.
(import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))

;; Where the next byte of text goes.
(global $cursor (mut i32) (i32.const 0))

(global $kept16 (mut i64) (i64.const 0))
(global $kept24 (mut i64) (i64.const 0))
(global $kept32 (mut i64) (i64.const 0))
(global $kept40 (mut i64) (i64.const 0))
(global $kept48 (mut i64) (i64.const 0))
(global $kept56 (mut i64) (i64.const 0))
(global $kept64 (mut i64) (i64.const 0))
(global $kept72 (mut i64) (i64.const 0))
(global $kept80 (mut i64) (i64.const 0))
(global $kept88 (mut i64) (i64.const 0))

;; Stores a value, and returns what was there.
(func $exchange (param $at i32) (param $value i64) (result i64)
  (i64.load (call $address (local.get $at)))
  (i64.store (call $address (local.get $at)) (local.get $value)))

;; One call borrows the bytes, and the next gives them back.
(func $swap
  (global.set $kept16 (call $exchange (i32.const 16) (global.get $kept16)))
  (global.set $kept24 (call $exchange (i32.const 24) (global.get $kept24)))
  (global.set $kept32 (call $exchange (i32.const 32) (global.get $kept32)))
  (global.set $kept40 (call $exchange (i32.const 40) (global.get $kept40)))
  (global.set $kept48 (call $exchange (i32.const 48) (global.get $kept48)))
  (global.set $kept56 (call $exchange (i32.const 56) (global.get $kept56)))
  (global.set $kept64 (call $exchange (i32.const 64) (global.get $kept64)))
  (global.set $kept72 (call $exchange (i32.const 72) (global.get $kept72)))
  (global.set $kept80 (call $exchange (i32.const 80) (global.get $kept80)))
  (global.set $kept88 (call $exchange (i32.const 88) (global.get $kept88))))

(func $put_byte (param $byte i32)
  (i32.store8 (call $address (global.get $cursor)) (local.get $byte))
  (global.set $cursor (i32.add (global.get $cursor) (i32.const 1))))

;; In decimal. The hexadecimal code of a digit is 3 and then that digit.
(func $put_number (param $number i64) (param $in_hex i32)
  (if (i64.ge_u (local.get $number) (i64.const 10))
    (then (call $put_number (i64.div_u (local.get $number) (i64.const 10)) (local.get $in_hex))))
  (if (local.get $in_hex) (then (put "3")))
  (call $put_byte (i32.add (i32.const 48) (i32.wrap_i64 (i64.rem_u (local.get $number) (i64.const 10))))))

(func $begin_line
  (call $swap)
  (global.set $cursor (i32.const 32))
  (put "\n"))

(func $send_line (param $fd i32) (local $at i32)
  (put "\n")
  (local.set $at (i32.const 32))
  (block $sent
    (loop $more
      (i32.store (call $address (i32.const 16)) (local.get $at))
      (i32.store (call $address (i32.const 20)) (i32.sub (global.get $cursor) (local.get $at)))
      (br_if $sent (call $fd_write (local.get $fd) (i32.const 16) (i32.const 1) (i32.const 24)))
      (local.set $at (i32.add (local.get $at) (i32.load (call $address (i32.const 24)))))
      (br_if $more (i32.lt_u (local.get $at) (global.get $cursor)))))
  (call $swap))

;; Ends a line that has been begun with a number.
(func $send_number (param $number i64) (param $fd i32)
  (call $put_number (local.get $number) (i32.const 0))
  (call $send_line (local.get $fd)))
