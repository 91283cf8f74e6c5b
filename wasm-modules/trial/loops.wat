;; The three loops of `wasm-modules/driver/calibration.c`, which every trial has. Change both files together.
;; Their arrays lie above the bytes that the injected driver borrows.
(memory (export "memory") 1)
(global $seed (mut i32) (i32.const 0x2545f491))

(func (export "mix") (result i32) (local $a i32) (local $b i32) (local $c i32) (local $d i32) (local $i i32)
  (local.set $a (global.get $seed))
  (local.set $b (i32.xor (local.get $a) (i32.const -1)))
  (local.set $c (i32.mul (local.get $a) (i32.const 3)))
  (local.set $d (i32.mul (local.get $a) (i32.const 5)))
  (loop $next
    (local.set $a (i32.add (local.get $a) (i32.xor (i32.rotl (local.get $b) (i32.const 7)) (local.get $i))))
    (local.set $c (i32.add (local.get $c) (i32.xor (i32.rotl (local.get $d) (i32.const 9)) (local.get $i))))
    (local.set $b (i32.xor (local.get $b) (i32.add (local.get $a) (i32.const 1))))
    (local.set $d (i32.xor (local.get $d) (i32.add (local.get $c) (i32.const 3))))
    (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 8000))))
  (global.set $seed (i32.xor (i32.xor (local.get $a) (local.get $b)) (i32.xor (local.get $c) (local.get $d))))
  (global.get $seed))

(func (export "count") (result i32) (local $state i32) (local $bin i32) (local $i i32)
  (local.set $state (global.get $seed))
  (loop $next
    (local.set $state (i32.add (local.get $state) (i32.const 0x9e3779b9)))
    (local.set $bin (i32.and (i32.const 0x3fc)
      (i32.shr_u (i32.xor (local.get $state) (i32.shr_u (local.get $state) (i32.const 15))) (i32.const 6))))
    (i32.store offset=1024 (local.get $bin)
      (i32.add (i32.load offset=1024 (local.get $bin)) (i32.shr_u (local.get $state) (i32.const 28))))
    (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 12000))))
  (i32.load offset=1024 (local.get $bin)))

(func (export "scan") (result i32) (local $sum i32) (local $i i32)
  (local.set $sum (global.get $seed))
  (loop $next
    (local.set $sum (i32.add (local.get $sum) (i32.xor (local.get $i)
      (i32.shr_u (i32.load offset=4096 (i32.shl (i32.and (local.get $i) (i32.const 1023)) (i32.const 2))) (i32.const 3)))))
    (i32.store offset=4096 (i32.shl (i32.and (i32.add (local.get $i) (i32.const 512)) (i32.const 1023)) (i32.const 2))
      (local.get $sum))
    (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 16000))))
  (local.get $sum))
