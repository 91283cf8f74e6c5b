;; Uses a product and a sum of 128 bits, and returns 1 if both halves are right.
(global $wide (mut i64) (i64.const 0xfedcba9876543210))

(func (export "wide_arithmetic") (result i32) (local $high i64)
  (i64.add128 (i64.mul_wide_u (global.get $wide) (global.get $wide)) (global.get $wide) (i64.const 0x1f0))
  (local.set $high)
  (i32.and (i64.eq (i64.const 0xddc927701a9e7310)) (i64.eq (local.get $high) (i64.const 0xfdbac097c8dc5cbd))))
