//! Times a routine in the two ways that criterion has: in a plain loop, and on inputs that are made apart from it.
//!
//! Each loop is a function of its own. A JIT can give a function faster code only between two calls, and the function that
//! serves the commands never returns.

use crate::{black_box, system, BatchSize};

/// Inputs are made for so many calls at a time that those last this long, and this many steps of the clock.
const LEAST_NANOS: u64 = 20_000;
const LEAST_CLOCK_STEPS: u64 = 50;
/// Their number stops growing at this, and once making them takes this long, which bounds their memory.
const MOST_INPUTS: u64 = 4096;
const MOST_NANOS_OF_SETUP: u64 = 500_000;

/// The time of some iterations.
#[derive(Default)]
pub struct Nanos {
    pub timed: u64,
    /// What was needed between them.
    pub untimed: u64,
}

/// The time of `work`, without what reading the clock adds.
#[inline(always)]
fn span(work: impl FnOnce()) -> i64 {
    let start = system::now();
    work();
    // An interruption of an empty span would come off the work's time, so the lesser of two counts.
    let (end, second, third) = (system::now(), system::now(), system::now());
    (end - start) as i64 - (second - end).min(third - second) as i64
}

#[inline(never)]
fn repeat<O>(count: u64, routine: &mut impl FnMut() -> O) {
    for _ in 0..count {
        black_box(routine());
    }
}

/// Times `count` calls, and the dropping of what they return.
pub fn plain<O>(count: u64, routine: &mut impl FnMut() -> O) -> Nanos {
    Nanos { timed: span(|| repeat(count, routine)).max(1) as u64, untimed: 0 }
}

/// A routine's calls on new inputs. Few are made at a time, so that each is still in the cache when its call comes.
pub struct Batched {
    at_a_time: u64,
    most: u64,
    least_nanos: u64,
}

impl Batched {
    pub fn new(size: BatchSize) -> Self {
        let most = match size {
            BatchSize::PerIteration => 1,
            BatchSize::NumIterations(most) => most.clamp(1, MOST_INPUTS),
            _ => MOST_INPUTS,
        };
        Self { at_a_time: 1, most, least_nanos: LEAST_NANOS.max(LEAST_CLOCK_STEPS * system::clock_step()) }
    }

    /// Times `count` calls. `calls` makes one on each input, and keeps what it returns. Nothing is dropped meanwhile.
    pub fn time<I, O>(
        &mut self,
        count: u64,
        setup: &mut impl FnMut() -> I,
        mut calls: impl FnMut(&mut Vec<I>, &mut Vec<O>),
    ) -> Nanos {
        let (start, mut left, mut timed) = (system::now(), count, 0);
        while left > 0 {
            let (before_setup, size) = (system::now(), left.min(self.at_a_time));
            let mut inputs = black_box((0..size).map(|_| setup()).collect::<Vec<_>>());
            let mut outputs = Vec::with_capacity(inputs.len());
            let of_setup = system::now() - before_setup;
            let of_calls = span(|| apart(&mut calls, &mut inputs, &mut outputs));
            black_box(outputs);
            if size == self.at_a_time && of_calls < self.least_nanos as i64 && of_setup < MOST_NANOS_OF_SETUP {
                self.at_a_time = (2 * size).min(self.most);
            }
            (left, timed) = (left - size, timed + of_calls);
        }
        let timed = timed.max(1) as u64;
        Nanos { timed, untimed: (system::now() - start).saturating_sub(timed) }
    }
}

#[inline(never)]
fn apart<I, O>(calls: &mut impl FnMut(&mut Vec<I>, &mut Vec<O>), inputs: &mut Vec<I>, outputs: &mut Vec<O>) {
    calls(inputs, outputs);
}
