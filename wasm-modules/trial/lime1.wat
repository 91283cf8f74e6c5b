;; Uses what C compilers emit of Lime1: bulk memory, sign extension and saturating conversion. It returns 1 if all are right.
;; The operands are mutable globals, so that no compiler works the results out itself.
(global $length (mut i32) (i32.const 0x1f0))
(global $real (mut f64) (f64.const 1e10))

(func (export "lime1") (result i32)
  (memory.fill (i32.const 8192) (i32.const 7) (global.get $length))
  (memory.copy (i32.const 9216) (i32.const 8192) (global.get $length))
  (i32.and
    (i32.eq (i32.load16_u offset=9215 (global.get $length)) (i32.const 7))
    (i32.and
      (i32.eq (i32.extend8_s (global.get $length)) (i32.const -16))
      (i32.eq (i32.trunc_sat_f64_s (global.get $real)) (i32.const 0x7fffffff)))))
