//! Asks Linux where the programs that a thread starts are running, about a thousand times a second. It needs no root.

use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use perf_event_open_sys::{bindings as perf, ioctls, perf_event_open};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::{Event, Mapping};

/// As much as any user may lock. It holds 900 samples of the deepest stack.
const RING_BYTES: usize = 512 << 10;
/// A deeper stack loses its outermost callers.
const MOST_FRAMES: u16 = 64;

/// Sees every process that the calling thread starts from now on, while that runs on one core.
pub struct CpuSampler {
    /// It tells of mappings and takes no samples, so it can stay on.
    mappings: OwnedFd,
    clock: OwnedFd,
    /// A page of control, and then the ring that both write to.
    shared: *mut perf::perf_event_mmap_page,
}

fn open(core: usize, adjust: impl FnOnce(&mut perf::perf_event_attr)) -> io::Result<OwnedFd> {
    let mut wanted = perf::perf_event_attr::default();
    wanted.size = size_of_val(&wanted) as u32;
    wanted.type_ = perf::PERF_TYPE_SOFTWARE;
    wanted.set_inherit(1);
    wanted.set_exclude_kernel(1);
    adjust(&mut wanted);
    // SAFETY: `wanted` is a live local of the size that it states, and a new descriptor has no other owner.
    unsafe {
        let fd = perf_event_open(&mut wanted, 0, core as i32, -1, perf::PERF_FLAG_FD_CLOEXEC.into());
        if fd < 0 { Err(io::Error::last_os_error()) } else { Ok(OwnedFd::from_raw_fd(fd)) }
    }
}

fn checked(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn mapped_bytes() -> usize {
    rustix::param::page_size() + RING_BYTES
}

impl CpuSampler {
    /// It takes no samples until it is switched on.
    pub fn new(core: usize, period: Duration) -> io::Result<Self> {
        let mappings = open(core, |wanted| {
            wanted.config = perf::PERF_COUNT_SW_DUMMY.into();
            wanted.set_mmap(1);
        })?;
        let clock = open(core, |wanted| {
            wanted.config = perf::PERF_COUNT_SW_CPU_CLOCK.into();
            wanted.__bindgen_anon_1.sample_period = period.as_nanos() as u64;
            wanted.sample_type = (perf::PERF_SAMPLE_TID | perf::PERF_SAMPLE_CALLCHAIN).into();
            wanted.sample_max_stack = MOST_FRAMES;
            wanted.set_exclude_callchain_kernel(1);
            wanted.set_disabled(1);
        })?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let shared = unsafe { mmap(std::ptr::null_mut(), mapped_bytes(), access, MapFlags::SHARED, &mappings, 0)? };
        let sampler = Self { mappings, clock, shared: shared.cast() };
        // SAFETY: both descriptors are open events.
        checked(unsafe { ioctls::SET_OUTPUT(sampler.clock.as_raw_fd(), sampler.mappings.as_raw_fd()) })?;
        Ok(sampler)
    }

    pub fn switch(&self, on: bool) -> io::Result<()> {
        let switch = if on { ioctls::ENABLE } else { ioctls::DISABLE };
        // SAFETY: the descriptor is an open event.
        checked(unsafe { switch(self.clock.as_raw_fd(), 0) })
    }

    /// What has happened since the last call.
    pub fn take(&mut self) -> Vec<Event> {
        // SAFETY: the mapping lives as long as `self`. The kernel writes only outside the bytes from tail to head.
        let bytes: Vec<u8> = unsafe {
            let [head, tail] = [&raw mut (*self.shared).data_head, &raw mut (*self.shared).data_tail]
                .map(|it| AtomicU64::from_ptr(it));
            let (ring, end) = (self.shared.cast::<u8>().add(rustix::param::page_size()), head.load(Ordering::Acquire));
            let bytes = (tail.load(Ordering::Relaxed)..end).map(|at| *ring.add(at as usize % RING_BYTES)).collect();
            tail.store(end, Ordering::Release);
            bytes
        };
        let (mut rest, mut events) = (&bytes[..], Vec::new());
        while let [_, _, _, _, _, _, low, high, ..] = rest {
            let (record, after) = rest.split_at(u16::from_ne_bytes([*low, *high]).into());
            events.extend(read_record(record));
            rest = after;
        }
        events
    }
}

/// The layouts are those of `perf_event_open(2)`, after a header of 8 bytes.
fn read_record(record: &[u8]) -> Option<Event> {
    let short = |at: usize| record.get(at..)?.first_chunk().copied().map(u32::from_ne_bytes);
    let long = |at: usize| record.get(at..)?.first_chunk().copied().map(u64::from_ne_bytes);
    match short(0)? {
        perf::PERF_RECORD_SAMPLE => {
            // The highest numbers are marks, such as the one that says where the user's frames begin.
            let frames = (0..long(16)? as usize).map_while(|frame| long(24 + 8 * frame));
            Some(Event::Sample {
                pid: short(8)?,
                addresses: frames.filter(|&it| it < perf::PERF_CONTEXT_MAX).collect(),
            })
        }
        perf::PERF_RECORD_MMAP => {
            let file = OsStr::from_bytes(CStr::from_bytes_until_nul(record.get(40..)?).ok()?.to_bytes()).into();
            let mapping = Mapping { addresses: long(16)?..long(16)? + long(24)?, offset: long(32)?, file };
            Some(Event::Mapped { pid: short(8)?, mapping })
        }
        _ => None,
    }
}

impl Drop for CpuSampler {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing refers to it any more.
        unsafe { munmap(self.shared.cast(), mapped_bytes()).ok() };
    }
}
