//! Takes the place of criterion 0.3 and later, so that a crate's benches become guests of the protocol in
//! `docs/protocol.md`. It has criterion's interface and none of its code. wasmgauge writes its manifest.
//!
//! A process serves one bench. It goes through the user's groups until it meets the bench that the host's first command
//! names, and answers all commands from inside that bench's call of `iter`.

pub mod async_executor;
mod bencher;
mod group;
mod id;
mod legacy;
pub mod measurement;
mod protocol;
mod settings;
mod system;
mod timing;

use std::marker::PhantomData;

pub use bencher::{AsyncBencher, BatchSize, Bencher};
pub use group::BenchmarkGroup;
pub use id::{BenchmarkId, Throughput};
pub use legacy::{Benchmark, BenchmarkDefinition, Fun, ParameterizedBenchmark};
use measurement::{Measurement, WallTime};
pub use settings::{profiler, AxisScale, PlotConfiguration, PlottingBackend, SamplingMode};

/// Hides a value from the optimizer, in the way that the user's version of criterion does.
#[inline]
pub fn black_box<T>(value: T) -> T {
    if cfg!(feature = "volatile_black_box") {
        let original = std::mem::ManuallyDrop::new(value);
        // SAFETY: the original is never used or dropped again, so the copy is the only owner.
        unsafe { std::ptr::read_volatile(&*original) }
    } else {
        std::hint::black_box(value)
    }
}

/// What benches are registered with.
pub struct Criterion<M: Measurement = WallTime>(PhantomData<M>);

impl Default for Criterion {
    fn default() -> Self {
        protocol::begin();
        Self(PhantomData)
    }
}

impl<M: Measurement> Criterion<M> {
    /// Benches are always timed by the clock.
    pub fn with_measurement<Other: Measurement>(self, _measurement: Other) -> Criterion<Other> {
        Criterion(PhantomData)
    }

    pub fn final_summary(&self) {}

    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup::new(name.into())
    }

    pub fn bench_function<F>(&mut self, name: &str, bench: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        self.benchmark_group(name).bench_function(BenchmarkId::default(), bench);
        self
    }

    pub fn bench_with_input<F, I>(&mut self, id: BenchmarkId, input: &I, bench: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        let BenchmarkId { function, parameter } = id;
        let mut group = self.benchmark_group(function.unwrap_or_default());
        group.bench_with_input(BenchmarkId { function: None, parameter }, input, bench);
        self
    }
}

/// Defines a function that registers the benches of some others.
#[macro_export]
macro_rules! criterion_group {
    (name = $group:ident; config = $settings:expr; targets = $($registering:path),+ $(,)*) => {
        pub fn $group() {
            let mut registry: $crate::Criterion<_> = $settings;
            $($registering(&mut registry);)+
        }
    };
    ($group:ident, $($registering:path),+ $(,)*) => {
        $crate::criterion_group!(name = $group; config = $crate::Criterion::default(); targets = $($registering),+);
    };
}

/// Defines `main`, which goes through some groups.
#[macro_export]
macro_rules! criterion_main {
    ($($group:path),+ $(,)*) => {
        fn main() {
            $crate::Criterion::default();
            $($group();)+
        }
    };
}
