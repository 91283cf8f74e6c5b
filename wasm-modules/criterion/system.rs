//! The clock, the two streams and the end of the process, on each kind of target.

pub use target::{at_end, enter_package, exit, now, read_line, write};

const MOST_READINGS: usize = 1_000_000;
const STEPS_TO_SEE: usize = 20;

/// The smallest step of the clock in nanoseconds, or 0 if it never moves.
pub fn clock_step() -> u64 {
    let mut last = now();
    let steps = (0..MOST_READINGS).map(|_| {
        let before = std::mem::replace(&mut last, now());
        last - before
    });
    // The number of steps is hidden from LLVM, which would otherwise take half a minute to optimize this natively.
    steps.filter(|&step| step > 0).take(std::hint::black_box(STEPS_TO_SEE)).min().unwrap_or(0)
}

pub fn memory_bytes() -> Option<u64> {
    #[cfg(target_arch = "wasm32")]
    return Some(65536 * core::arch::wasm32::memory_size::<0>() as u64);
    #[cfg(not(target_arch = "wasm32"))]
    None
}

/// Natively and with WASI, the standard library has all that is needed.
#[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
mod target {
    use std::io::Write;
    use std::sync::OnceLock;
    use std::time::Instant;

    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    static AT_END: OnceLock<fn()> = OnceLock::new();

    extern "C" {
        fn atexit(function: extern "C" fn()) -> i32;
        fn _exit(status: i32) -> !;
    }

    #[inline(never)]
    pub fn now() -> u64 {
        ORIGIN.get_or_init(Instant::now).elapsed().as_nanos() as u64
    }

    pub fn write(bytes: &[u8]) {
        let mut out = std::io::stdout().lock();
        if out.write_all(bytes).and_then(|()| out.flush()).is_err() {
            exit();
        }
    }

    pub fn read_line() -> Option<String> {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).is_ok_and(|bytes| bytes > 0).then_some(line)
    }

    /// Cargo runs a bench in its package's folder. The host names that in an argument, where it can show one.
    pub fn enter_package() {
        if let Some(folder) = std::env::args_os().nth(1) {
            std::env::set_var("CARGO_MANIFEST_DIR", &folder);
            std::env::set_current_dir(folder).ok();
        }
    }

    /// Has `function` called when `main` returns. Users can write their own `main`, so our macro cannot do that.
    pub fn at_end(function: fn()) {
        extern "C" fn call() {
            AT_END.get().into_iter().for_each(|function| function());
        }
        AT_END.get_or_init(|| function);
        // SAFETY: it only keeps the function.
        unsafe { atexit(call) };
    }

    /// Ends the process, and calls nothing.
    pub fn exit() -> ! {
        // SAFETY: it takes any status.
        unsafe { _exit(0) }
    }
}

/// On `wasm32-unknown-unknown` the standard library reaches no host, so this makes the module a WASI command by itself.
#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
mod target {
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::sync::OnceLock;

    const MONOTONIC: u32 = 1;
    /// A command is under this long, and the host sends one at a time.
    const BYTES_OF_COMMAND: usize = 256;

    static AT_END: OnceLock<fn()> = OnceLock::new();

    #[repr(C)]
    struct Buffer(*const u8, usize);

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    extern "C" {
        fn clock_time_get(clock: u32, precision: u64, time: *mut u64) -> u32;
        fn fd_read(descriptor: u32, buffers: *const Buffer, count: usize, done: *mut usize) -> u32;
        fn fd_write(descriptor: u32, buffers: *const Buffer, count: usize, done: *mut usize) -> u32;
        fn proc_exit(status: u32) -> !;
    }

    extern "C" {
        fn main(count: i32, arguments: *const *const u8) -> i32;
    }

    #[no_mangle]
    extern "C" fn _start() {
        // SAFETY: rustc gives each program this function, which takes no arguments here.
        unsafe { main(0, std::ptr::null()) };
        AT_END.get().into_iter().for_each(|function| function());
    }

    #[inline(never)]
    pub fn now() -> u64 {
        let mut time = 0;
        // SAFETY: the host writes eight bytes.
        unsafe { clock_time_get(MONOTONIC, 1, &mut time) };
        time
    }

    pub fn write(mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let mut done = 0;
            // SAFETY: the host reads no more than the buffer holds.
            if unsafe { fd_write(1, &Buffer(bytes.as_ptr(), bytes.len()), 1, &mut done) } != 0 {
                exit();
            }
            bytes = &bytes[done..];
        }
    }

    pub fn read_line() -> Option<String> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            let (mut part, mut done) = ([0; BYTES_OF_COMMAND], 0);
            // SAFETY: the host writes no more than the buffer holds.
            if unsafe { fd_read(0, &Buffer(part.as_mut_ptr(), part.len()), 1, &mut done) } != 0 || done == 0 {
                return None;
            }
            line.extend(&part[..done]);
        }
        String::from_utf8(line).ok()
    }

    /// This target has no files.
    pub fn enter_package() {}

    pub fn at_end(function: fn()) {
        AT_END.get_or_init(|| function);
    }

    pub fn exit() -> ! {
        // SAFETY: it takes any status.
        unsafe { proc_exit(0) }
    }

    /// The back end of getrandom 0.2, which has none on this target. Its bytes are the same in every process: the top ones of
    /// a linear congruential generator, with Knuth's constants.
    #[no_mangle]
    unsafe fn __getrandom_custom(start: *mut u8, length: usize) -> u32 {
        static STATE: AtomicU64 = AtomicU64::new(0);
        for place in 0..length {
            let next =
                STATE.load(Ordering::Relaxed).wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            STATE.store(next, Ordering::Relaxed);
            start.add(place).write((next >> 56) as u8);
        }
        0
    }

    /// The same for getrandom 0.3 and later.
    #[no_mangle]
    unsafe fn __getrandom_v03_custom(start: *mut u8, length: usize) -> u32 {
        __getrandom_custom(start, length)
    }
}
