;; Makes a module its counting copy. `xtask/src/rewrite/count.rs` has each basic block add its length to `$instructions`.
;;
;; The copy's clock is that count: each instruction takes a nanosecond. So every time that the guest reports is the number
;; of instructions in exactly the span that is otherwise timed, and nothing that the module sees differs between runs.
;; `xtask/src/rewrite` supplies `$clock_speed` and `$sleep_speed`, the factors by which the module's own clock runs.
(global $instructions (export "instructions") (mut i64) (i64.const 0))
(global $slept (mut i64) (i64.const 0))
(global $clock_readings (mut i64) (i64.const 0))
(global $random (mut i64) (i64.const 0))

(func $now (result i64) (global.get $instructions))

;; A bulk operation passes its length through one of these. It counts as one more instruction for each element, or for
;; each 8 bytes.
(func $weigh_elements64 (export "weigh i64 elements") (param $length i64) (result i64)
  (global.set $instructions (i64.add (global.get $instructions) (local.get $length)))
  (local.get $length))
(func $weigh_bytes64 (export "weigh i64 bytes") (param $length i64) (result i64)
  (drop (call $weigh_elements64 (i64.shr_u (local.get $length) (i64.const 3))))
  (local.get $length))
(func (export "weigh i32 elements") (param $length i32) (result i32)
  (i32.wrap_i64 (call $weigh_elements64 (i64.extend_i32_u (local.get $length)))))
(func (export "weigh i32 bytes") (param $length i32) (result i32)
  (i32.wrap_i64 (call $weigh_bytes64 (i64.extend_i32_u (local.get $length)))))

;; The clock 0 tells the date, and starts in the year 2023. The others start at one second, since Go takes 0 for a fault.
(func $module_clock (param $clock i32) (result i64)
  (i64.add (select (i64.const 1_000_000_000) (i64.const 1_700_000_000_000_000_000) (local.get $clock))
           (i64.add (i64.mul (global.get $instructions) (global.get $clock_speed))
                    (i64.mul (global.get $slept) (global.get $sleep_speed)))))

(func (export "wasi_snapshot_preview1.clock_time_get") (param $clock i32) (param i64) (param $at i32) (result i32)
  (global.set $clock_readings (i64.add (global.get $clock_readings) (i64.const 1)))
  (i64.store (call $address (local.get $at)) (call $module_clock (local.get $clock)))
  (i32.const 0))

;; The top bytes of a linear congruential generator, with Knuth's constants.
(func (export "wasi_snapshot_preview1.random_get") (param $at i32) (param $left i32) (result i32)
  (block $end
    (loop $next
      (br_if $end (i32.eqz (local.get $left)))
      (local.set $left (i32.sub (local.get $left) (i32.const 1)))
      (global.set $random
        (i64.add (i64.mul (global.get $random) (i64.const 6364136223846793005)) (i64.const 1442695040888963407)))
      (i64.store8 (call $address (i32.add (local.get $at) (local.get $left))) (i64.shr_u (global.get $random) (i64.const 56)))
      (br $next)))
  (i32.const 0))

;; A subscription to a clock has the clock at 16, the timeout at 24, and at 40 whether that is a date and not a duration.
(func $time_to_wait (param $at i32) (result i64) (local $wait i64)
  (local.set $wait (i64.load offset=24 (call $address (local.get $at))))
  (if (i32.and (i32.load8_u offset=40 (call $address (local.get $at))) (i32.const 1))
    (then (local.set $wait (i64.sub (local.get $wait) (call $module_clock (i32.load offset=16 (call $address (local.get $at))))))))
  (select (local.get $wait) (i64.const 0) (i64.gt_s (local.get $wait) (i64.const 0))))

;; Nothing really waits. Every subscription, of 48 bytes, gives its event of 32 at once, and the clock jumps by the
;; shortest timeout. Both begin with the user's data. The tag at 8, which is 0 for a clock, becomes the event's type at 10.
(func (export "wasi_snapshot_preview1.poll_oneoff")
  (param $at i32) (param $event i32) (param $left i32) (param $count_at i32) (result i32)
  (local $tag i64) (local $wait i64) (local $shortest i64)
  (i32.store (call $address (local.get $count_at)) (local.get $left))
  (local.set $shortest (i64.const -1))
  (block $end
    (loop $next
      (br_if $end (i32.eqz (local.get $left)))
      (local.set $tag (i64.load8_u offset=8 (call $address (local.get $at))))
      (local.set $wait (if (result i64) (i64.eqz (local.get $tag)) (then (call $time_to_wait (local.get $at))) (else (i64.const 0))))
      (local.set $shortest (select (local.get $wait) (local.get $shortest) (i64.lt_u (local.get $wait) (local.get $shortest))))
      (i64.store (call $address (local.get $event)) (i64.load (call $address (local.get $at))))
      (i64.store offset=8 (call $address (local.get $event)) (i64.shl (local.get $tag) (i64.const 16)))
      (i64.store offset=16 (call $address (local.get $event)) (i64.const 0))
      (i64.store offset=24 (call $address (local.get $event)) (i64.const 0))
      (local.set $at (i32.add (local.get $at) (i32.const 48)))
      (local.set $event (i32.add (local.get $event) (i32.const 32)))
      (local.set $left (i32.sub (local.get $left) (i32.const 1)))
      (br $next)))
  (if (i64.gt_s (local.get $shortest) (i64.const 0)) (then (call $sleep (local.get $shortest))))
  (i32.const 0))

;; A sleep of the timed work is reported on standard error, since no sample of that work can be shorter.
(func $sleep (param $nanos i64)
  (global.set $slept (i64.add (global.get $slept) (local.get $nanos)))
  (if (i32.eqz (global.get $is_at_work)) (then (return)))
  (call $begin_line)
  (put "@wg slept ")
  (call $send_number (local.get $nanos) (i32.const 2)))

;; Says on standard error that the timed work has called the stub with this number, unless it `$has_said` so before.
;; Returns whether it has said so now.
(func $report_stub (param $number i64) (param $has_said i32) (result i32)
  (if (i32.or (local.get $has_said) (i32.eqz (global.get $is_at_work))) (then (return (local.get $has_said))))
  (call $begin_line)
  (put "@wg stub ")
  (call $send_number (local.get $number) (i32.const 2))
  (i32.const 1))

;; What a command says at its end, besides its times.
(func $report_counts
  (call $begin_line)
  (put "@wg memory ")
  (call $send_number (call $memory_bytes) (i32.const 2))
  (call $begin_line)
  (put "@wg readings ")
  (call $send_number (global.get $clock_readings) (i32.const 2)))
