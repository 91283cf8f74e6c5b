;; Uses vectors, and returns 1 if each lane's square plus itself is right.
(data (i32.const 512) "\01\00\00\00\02\00\00\00\03\00\00\00\04\00\00\00")

(func (export "simd128") (result i32) (local $lanes v128)
  (local.set $lanes (v128.load (i32.const 512)))
  (i32x4.all_true
    (i32x4.eq (i32x4.add (i32x4.mul (local.get $lanes) (local.get $lanes)) (local.get $lanes)) (v128.const i32x4 2 6 12 20))))
