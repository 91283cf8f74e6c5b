//! The `iter` methods. Each serves the host's commands until they end, and so never returns.

use std::future::Future;
use std::marker::PhantomData;

use crate::async_executor::AsyncExecutor;
use crate::measurement::{Measurement, WallTime};
use crate::protocol::{fail, serve};
use crate::timing::{self, Batched, Nanos};
use crate::{black_box, system};

/// How many inputs may be alive at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BatchSize {
    SmallInput,
    LargeInput,
    PerIteration,
    NumBatches(u64),
    NumIterations(u64),
}

pub struct Bencher<'a, M: Measurement = WallTime>(PhantomData<&'a M>);

impl<'a, M: Measurement> Bencher<'a, M> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    pub fn iter<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        serve(&mut |count| timing::plain(count, &mut routine));
    }

    /// The routine makes its own calls, and times them.
    pub fn iter_custom<R: FnMut(u64) -> M::Value>(&mut self, mut routine: R) {
        serve(&mut |count| {
            let start = system::now();
            let time = M::as_time(&routine(count));
            let timed = time.unwrap_or_else(|| fail("it reports a measurement that is no time")).as_nanos() as u64;
            Nanos { timed, untimed: (system::now() - start).saturating_sub(timed) }
        });
    }

    pub fn iter_batched<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        let mut batched = Batched::new(size);
        serve(&mut |count| {
            batched.time(count, &mut setup, |inputs, outputs| outputs.extend(inputs.drain(..).map(&mut routine)))
        });
    }

    pub fn iter_batched_ref<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> O,
    {
        let mut batched = Batched::new(size);
        serve(&mut |count| {
            batched.time(count, &mut setup, |inputs, outputs| outputs.extend(inputs.iter_mut().map(&mut routine)))
        });
    }

    pub fn iter_with_setup<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(&mut self, setup: S, routine: R) {
        self.iter_batched(setup, routine, BatchSize::PerIteration);
    }

    pub fn iter_with_large_setup<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(&mut self, setup: S, routine: R) {
        self.iter_batched(setup, routine, BatchSize::LargeInput);
    }

    pub fn iter_with_large_drop<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput);
    }

    pub fn to_async<'b, A: AsyncExecutor>(&'b mut self, executor: A) -> AsyncBencher<'a, 'b, A, M> {
        AsyncBencher { bencher: self, executor }
    }
}

/// The same for routines that return a future. The executor is entered once for many calls.
pub struct AsyncBencher<'a, 'b, A: AsyncExecutor, M: Measurement = WallTime> {
    bencher: &'b mut Bencher<'a, M>,
    executor: A,
}

impl<A: AsyncExecutor, M: Measurement> AsyncBencher<'_, '_, A, M> {
    pub fn iter<O, R: FnMut() -> F, F: Future<Output = O>>(&mut self, mut routine: R) {
        serve(&mut |count| {
            timing::plain(1, &mut || {
                self.executor.block_on(async {
                    for _ in 0..count {
                        black_box(routine().await);
                    }
                })
            })
        });
    }

    pub fn iter_custom<R: FnMut(u64) -> F, F: Future<Output = M::Value>>(&mut self, mut routine: R) {
        let Self { bencher, executor } = self;
        bencher.iter_custom(|count| executor.block_on(async { routine(count).await }));
    }

    pub fn iter_batched<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        let (mut batched, executor) = (Batched::new(size), &self.executor);
        serve(&mut |count| {
            batched.time(count, &mut || executor.block_on(async { setup() }), |inputs, outputs| {
                executor.block_on(async {
                    for input in inputs.drain(..) {
                        outputs.push(routine(input).await);
                    }
                })
            })
        });
    }

    pub fn iter_batched_ref<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> F,
        F: Future<Output = O>,
    {
        let with_input = |mut input: I| {
            let pending = routine(&mut input);
            async { (pending.await, input) }
        };
        self.iter_batched(&mut setup, with_input, size);
    }

    pub fn iter_with_setup<I, O, S, R, F>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        self.iter_batched(setup, routine, BatchSize::PerIteration);
    }

    pub fn iter_with_large_drop<O, R: FnMut() -> F, F: Future<Output = O>>(&mut self, mut routine: R) {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput);
    }
}
