;; Gets the bytes of an `@FILE` into the room that the module's allocator gave, and sees whether a call has changed them.

(func $check_room (param $pointer i64) (param $length i32)
  (if (i32.eqz (local.get $length)) (then (return)))
  (if (i32.or (i64.eqz (local.get $pointer))
              (i64.gt_u (i64.add (local.get $pointer) (i64.extend_i32_u (local.get $length))) (call $reachable_bytes)))
    (then
      (call $begin_line)
      (put "--alloc gave no room for a file: it returned ")
      (call $send_line (i32.const 2))
      (call $begin_line)
      (call $send_number (local.get $pointer) (i32.const 2))
      (unreachable))))

;; WASI's addresses have 32 bits.
(func $reachable_bytes (result i64)
  (select (call $memory_bytes) (i64.const 0x100000000) (i64.lt_u (call $memory_bytes) (i64.const 0x100000000))))

;; Two files of one call must not overlap, as they do where an allocator has only one buffer.
(func $check_apart (param $one i64) (param $its_length i64) (param $other i64) (param $other_length i64)
  (if (i32.or (i64.eqz (i64.mul (local.get $its_length) (local.get $other_length)))
              (i32.or (i64.le_u (i64.add (local.get $one) (local.get $its_length)) (local.get $other))
                      (i64.le_u (i64.add (local.get $other) (local.get $other_length)) (local.get $one))))
    (then (return)))
  (call $begin_line)
  (put "--alloc gave two files of one call the same room")
  (call $send_line (i32.const 2))
  (unreachable))

;; Fills the room with the next bytes of standard input.
(func $load_input (param $pointer i64) (param $length i32) (local $at i32) (local $came i32) (local $first i32)
  (if (i32.eqz (local.get $length)) (then (return)))
  (local.set $at (i32.wrap_i64 (local.get $pointer)))
  (loop $more
    (call $swap)
    (if (i32.ge_u (local.get $at) (i32.const 96))
      (then
        (local.set $came (call $read (local.get $at) (local.get $length)))
        (call $swap))
      ;; The room is among the borrowed bytes, so they come one by one.
      (else
        (local.set $came (call $read (i32.const 32) (i32.const 1)))
        (local.set $first (call $byte_at (i32.const 32)))
        (call $swap)
        (i32.store8 (call $address (local.get $at)) (local.get $first))))
    (if (i32.eqz (local.get $came)) (then (unreachable)))
    (local.set $at (i32.add (local.get $at) (local.get $came)))
    (br_if $more (local.tee $length (i32.sub (local.get $length) (local.get $came))))))

;; The same as in native/exports/guest.c.
(func $checksum (param $pointer i64) (param $length i32) (result i64) (local $done i32) (local $sum i32)
  (block $end
    (loop $next
      (br_if $end (i32.eq (local.get $done) (local.get $length)))
      (local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 16777619))
                               (call $byte_at (i32.add (i32.wrap_i64 (local.get $pointer)) (local.get $done)))))
      (local.set $done (i32.add (local.get $done) (i32.const 1)))
      (br $next)))
  (i64.extend_i32_u (local.get $sum)))

;; An export that works in place has its result there.
(func $show_input_if_changed (param $pointer i64) (param $length i32) (param $at_first i64) (local $sum i64)
  (local.set $sum (call $checksum (local.get $pointer) (local.get $length)))
  (if (i64.ne (local.get $sum) (local.get $at_first)) (then (call $show (local.get $sum)))))
