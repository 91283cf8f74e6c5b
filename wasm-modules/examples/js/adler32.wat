;; The Adler-32 checksum of the first bytes of the memory, four at a time. adler32.wasm is this text, assembled.
(module
  (memory (export "memory") 1)
  (func (export "adler32") (param $length i32) (result i32)
    (local $at i32) (local $word i64) (local $sum i64) (local $sum_of_sums i64)
    (local.set $sum (i64.const 1))
    ;; Sums of 64 bits need no remainder before the end, for up to 256 MiB.
    (block $words_done (loop $words
      (br_if $words_done (i32.lt_u (i32.sub (local.get $length) (local.get $at)) (i32.const 4)))
      ;; Each of four bytes gets 16 bits of its own. One product then adds them up, and another weights them 4, 3, 2 and 1.
      (local.set $word (i64x2.extract_lane 0 (i16x8.extend_low_i8x16_u (v128.load32_zero (local.get $at)))))
      (local.set $sum_of_sums (i64.add (local.get $sum_of_sums) (i64.add
        (i64.shl (local.get $sum) (i64.const 2))
        (i64.shr_u (i64.mul (local.get $word) (i64.const 0x0004_0003_0002_0001)) (i64.const 48)))))
      (local.set $sum (i64.add (local.get $sum)
        (i64.shr_u (i64.mul (local.get $word) (i64.const 0x0001_0001_0001_0001)) (i64.const 48))))
      (local.set $at (i32.add (local.get $at) (i32.const 4)))
      (br $words)))
    (block $bytes_done (loop $bytes
      (br_if $bytes_done (i32.eq (local.get $at) (local.get $length)))
      (local.set $sum (i64.add (local.get $sum) (i64.load8_u (local.get $at))))
      (local.set $sum_of_sums (i64.add (local.get $sum_of_sums) (local.get $sum)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br $bytes)))
    (i32.wrap_i64 (i64.or
      (i64.shl (i64.rem_u (local.get $sum_of_sums) (i64.const 65521)) (i64.const 16))
      (i64.rem_u (local.get $sum) (i64.const 65521))))))
