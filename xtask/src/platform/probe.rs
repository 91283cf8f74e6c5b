//! The probe: two loops whose ratio shows whether another thread is using the same physical core.
//!
//! The *wide* loop has eight independent chains, so it runs as fast as the core can issue instructions, and a neighbour
//! slows it. The *narrow* loop is one chain of multiplies that leaves most of the core unused, so a neighbour does not.
//! Both are assembly: stored runs compare in units of the narrow loop, which must never change.

use std::time::{Duration, Instant};

const WIDE_STEPS: u64 = 3000;
const NARROW_STEPS: u64 = 2000;

/// The times of the wide and the narrow loop, each about 10 µs.
pub fn read() -> (Duration, Duration) {
    // The guest that ran last has pushed the loops out of the caches.
    wide(100);
    narrow(20);
    let start = Instant::now();
    wide(WIDE_STEPS);
    let middle = Instant::now();
    narrow(NARROW_STEPS);
    let end = Instant::now();
    (middle - start, end - middle)
}

/// The highest ratio that a core of its own can give, so that a very steady neighbour is not taken for none.
///
/// The wide loop has 99,000 instructions and the narrow one takes 24,000 cycles. Cores with AVX2 have at least four
/// integer units, and the widest have six, which two threads would share: 1.3 stands for 3.2 instructions a cycle.
pub fn highest_idle_ratio() -> f64 {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        return 1.3;
    }
    f64::INFINITY
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn wide(steps: u64) {
    // SAFETY: it changes only the registers that it names, and `steps` is above zero.
    unsafe {
        std::arch::asm!(
            ".p2align 6",
            "2:",
            ".rept 2",
            ".irp step, add, xor",
            ".irp chain, rax, rdx, rsi, rdi, r8, r9, r10, r11",
            r"\step \chain, rcx",
            ".endr",
            ".endr",
            ".endr",
            "dec rcx",
            "jnz 2b",
            inout("rcx") steps => _,
            out("rax") _, out("rdx") _, out("rsi") _, out("rdi") _, out("r8") _, out("r9") _, out("r10") _, out("r11") _,
            options(nomem, nostack),
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn narrow(steps: u64) {
    // SAFETY: as above.
    unsafe {
        std::arch::asm!(
            ".p2align 6", "2:", ".rept 4", "imul rax, rax", ".endr", "dec rcx", "jnz 2b",
            inout("rcx") steps => _, inout("rax") 3_u64 => _,
            options(nomem, nostack),
        );
    }
}

#[cfg(target_arch = "aarch64")]
#[inline(never)]
fn wide(steps: u64) {
    // SAFETY: it changes only the registers that it names, and `steps` is above zero.
    unsafe {
        std::arch::asm!(
            ".p2align 6",
            "2:",
            ".rept 2",
            ".irp step, add, eor",
            ".irp chain, x1, x2, x3, x4, x5, x6, x7, x8",
            r"\step \chain, \chain, x0",
            ".endr",
            ".endr",
            ".endr",
            "subs x0, x0, 1",
            "b.ne 2b",
            inout("x0") steps => _,
            out("x1") _, out("x2") _, out("x3") _, out("x4") _, out("x5") _, out("x6") _, out("x7") _, out("x8") _,
            options(nomem, nostack),
        );
    }
}

#[cfg(target_arch = "aarch64")]
#[inline(never)]
fn narrow(steps: u64) {
    // SAFETY: as above.
    unsafe {
        std::arch::asm!(
            ".p2align 6", "2:", ".rept 4", "mul x1, x1, x1", ".endr", "subs x0, x0, 1", "b.ne 2b",
            inout("x0") steps => _, inout("x1") 3_u64 => _,
            options(nomem, nostack),
        );
    }
}
