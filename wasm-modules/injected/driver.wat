;; The guest's side of the protocol in docs/protocol.md, for calling a module's exports.
;;
;; `xtask/src/rewrite` supplies `$set_up`, the count `$tests`, and a table with five functions for each test:
;;
;; 0. *call* calls its export.
;; 1. *show* prints the results.
;; 2. *begin* runs before each batch, and sets `$is_stepwise` if each call needs its files' bytes anew.
;; 3. *supply* then runs before each call, and
;; 4. *release* after it.
;;
;; Tests are numbered from 1. Number 0 is `.empty`, which calls nothing, and shows the results of the set-up.
(import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))

;; Its parameter is always 0, and goes into each argument. No compiler can know that, so none can hoist the call.
(type $step (func (param i32)))
(global $zero (mut i32) (i32.const 1))

;; The last command. Its second letter tells the verbs apart.
(global $verb (mut i32) (i32.const 0))
(global $test (mut i32) (i32.const 0))
(global $count (mut i32) (i32.const 0))

(global $last_test (mut i32) (i32.const 0))
(global $is_stepwise (mut i32) (i32.const 0))
(global $reported_memory (mut i64) (i64.const 0))

(func $nothing (type $step))

;; Calls the function at this place among the five of the current test.
(func $do (param $place i32)
  (call_indirect (type $step) (i32.const 0) (i32.add (i32.mul (global.get $test) (i32.const 5)) (local.get $place))))

;; Reads from standard input while the bytes are borrowed. Returns how many came, or 0 at its end.
(func $read (param $to i32) (param $most i32) (result i32)
  (i32.store (call $address (i32.const 16)) (local.get $to))
  (i32.store (call $address (i32.const 20)) (local.get $most))
  (if (call $fd_read (i32.const 0) (i32.const 16) (i32.const 1) (i32.const 24)) (then (return (i32.const 0))))
  (i32.load (call $address (i32.const 24))))

(func $byte_at (param $at i32) (result i32) (i32.load8_u (call $address (local.get $at))))

;; Returns 0 at the end of the input.
(func $read_command (result i32) (local $end i32) (local $came i32)
  (call $swap)
  (local.set $end (i32.const 32))
  (block $whole
    (loop $more
      (local.set $came (call $read (local.get $end) (i32.sub (i32.const 96) (local.get $end))))
      (br_if $whole (i32.eqz (local.get $came)))
      (local.set $end (i32.add (local.get $end) (local.get $came)))
      (br_if $more (i32.ne (call $byte_at (i32.sub (local.get $end) (i32.const 1))) (i32.const 10)))))
  (if (local.get $came) (then (call $parse_command (local.get $end))))
  (call $swap)
  (local.get $came))

;; A word without digits, such as `.empty`, reads as 0.
(func $parse_command (param $end i32) (local $at i32) (local $digit i32)
  (global.set $verb (call $byte_at (i32.const 33)))
  (global.set $count (i32.const 0))
  (local.set $at (i32.const 32))
  (loop $next
    (if (i32.eq (call $byte_at (local.get $at)) (i32.const 32))
      (then (global.set $test (global.get $count)) (global.set $count (i32.const 0))))
    (local.set $digit (i32.sub (call $byte_at (local.get $at)) (i32.const 48)))
    (if (i32.lt_u (local.get $digit) (i32.const 10))
      (then (global.set $count (i32.add (i32.mul (global.get $count) (i32.const 10)) (local.get $digit)))))
    (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $end)))))

;; Prints a signed number on a line of the test's output.
(func $show (param $number i64)
  (call $begin_line)
  (put "@wg out ")
  (if (i64.lt_s (local.get $number) (i64.const 0))
    (then (put "2d") (local.set $number (i64.sub (i64.const 0) (local.get $number)))))
  (call $put_number (local.get $number) (i32.const 1))
  (put "0a")
  (call $send_line (i32.const 1)))

;; Prints the bits of a number. Runtimes may give a NaN any bits, so each is printed as -1.
(func $show_float (param $number f64)
  (call $show (select (i64.reinterpret_f64 (local.get $number)) (i64.const -1)
                      (f64.eq (local.get $number) (local.get $number)))))

(func $send_time (param $nanos i64)
  (if (i64.ne (call $memory_bytes) (global.get $reported_memory))
    (then
      (global.set $reported_memory (call $memory_bytes))
      (call $begin_line)
      (put "@wg memory ")
      (call $send_number (call $memory_bytes) (i32.const 1))))
  (call $begin_line)
  (put "@wg time ")
  (call $put_number (local.get $nanos) (i32.const 0))
  (put " 0")
  (call $send_line (i32.const 1)))

(func $time (param $slot i32) (param $left i32) (result i64) (local $start i64) (local $zero i32)
  (local.set $zero (global.get $zero))
  (local.set $start (call $now))
  (loop $again
    (call_indirect (type $step) (i32.and (local.get $left) (local.get $zero)) (local.get $slot))
    (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
  (i64.sub (call $now) (local.get $start)))

;; Times each call by itself, so that supplying and releasing its files is not timed. A span also holds about one reading
;; of the clock, so the shortest time between two readings is taken off each. The same as in native/exports/guest.c.
(func $time_stepwise (param $slot i32) (param $calls i32) (param $shows i32) (result i64)
  (local $done i32) (local $first i64) (local $before i64) (local $start i64) (local $timed i64) (local $reading i64)
  (local.set $reading (i64.const -1))
  (local.set $first (call $now))
  (loop $again
    (call $do (i32.const 3))
    (local.set $before (call $now))
    (local.set $start (call $now))
    (call_indirect (type $step) (global.get $zero) (local.get $slot))
    (local.set $timed (i64.add (i64.sub (call $now) (local.get $start)) (local.get $timed)))
    (if (i64.lt_u (i64.sub (local.get $start) (local.get $before)) (local.get $reading))
      (then (local.set $reading (i64.sub (local.get $start) (local.get $before)))))
    (if (local.get $shows) (then (call $do (i32.const 1))))
    (call $do (i32.const 4))
    (br_if $again (i32.lt_u (local.tee $done (i32.add (local.get $done) (i32.const 1))) (local.get $calls))))
  (local.set $reading (i64.mul (local.get $reading) (i64.extend_i32_u (local.get $calls))))
  (if (i64.lt_u (local.get $reading) (local.get $timed))
    (then (local.set $timed (i64.sub (local.get $timed) (local.get $reading)))))
  (local.set $start (i64.sub (call $now) (local.get $first)))
  (call $begin_line)
  (put "@wg untimed ")
  (call $send_number (i64.sub (local.get $start) (local.get $timed)) (i32.const 1))
  (local.get $timed))

;; The smallest of 200 steps. The first may hold a JIT's work on the call itself.
(func $clock_step (result i64) (local $last i64) (local $step i64) (local $smallest i64) (local $steps i32) (local $reads i32)
  (local.set $last (call $now))
  (loop $again
    (local.set $step (i64.sub (call $now) (local.get $last)))
    (local.set $last (i64.add (local.get $last) (local.get $step)))
    (if (i64.ne (local.get $step) (i64.const 0))
      (then
        (if (i32.or (i32.eqz (local.get $steps)) (i64.lt_u (local.get $step) (local.get $smallest)))
          (then (local.set $smallest (local.get $step))))
        (local.set $steps (i32.add (local.get $steps) (i32.const 1)))))
    (local.set $reads (i32.add (local.get $reads) (i32.const 1)))
    (br_if $again (i32.and (i32.lt_u (local.get $steps) (i32.const 200)) (i32.lt_u (local.get $reads) (i32.const 200000)))))
  (local.get $smallest))

(func $list (local $test i32)
  (loop $next
    (call $begin_line)
    (put "@wg test ")
    (if (local.get $test)
      (then (call $put_number (i64.extend_i32_u (local.get $test)) (i32.const 0)))
      (else (put ".empty")))
    (call $send_line (i32.const 1))
    (br_if $next (i32.le_u (local.tee $test (i32.add (local.get $test) (i32.const 1))) (global.get $tests)))))

;; Returns the time to send.
(func $answer (result i64) (local $slot i32) (local $shows i32) (local $nanos i64)
  ;; l`i`st
  (if (i32.eq (global.get $verb) (i32.const 105)) (then (call $list) (return (i64.const 0))))
  ;; c`l`ock
  (if (i32.eq (global.get $verb) (i32.const 108)) (then (return (call $clock_step))))
  ;; c`h`eck
  (local.set $shows (i32.eq (global.get $verb) (i32.const 104)))
  (local.set $slot (i32.mul (global.get $test) (i32.const 5)))
  (global.set $is_stepwise (i32.const 0))
  (call $do (i32.const 2))
  (global.set $last_test (global.get $test))
  (if (global.get $is_stepwise)
    (then (return (call $time_stepwise (local.get $slot) (global.get $count) (local.get $shows)))))
  (local.set $nanos (call $time (local.get $slot) (global.get $count)))
  (if (local.get $shows) (then (call $do (i32.const 1))))
  (local.get $nanos))

(func $start (export "_start")
  (global.set $zero (i32.const 0))
  (call $set_up)
  (global.set $is_at_work (i32.const 1))
  (call $begin_line)
  (put "@wg ready 1")
  (call $send_line (i32.const 1))
  (loop $next
    (if (call $read_command) (then (call $send_time (call $answer)) (br $next)))))
