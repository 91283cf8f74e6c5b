//! Criterion's settings for sampling and for its reports. wasmgauge has its own, so each of these is taken and ignored.

use std::path::Path;
use std::time::Duration;

use crate::measurement::Measurement;
use crate::{Benchmark, BenchmarkGroup, Criterion, ParameterizedBenchmark};

#[derive(Clone, Copy, Debug)]
pub enum SamplingMode {
    Auto,
    Linear,
    Flat,
}

#[derive(Clone, Copy, Debug)]
pub enum AxisScale {
    Linear,
    Logarithmic,
}

#[derive(Clone, Copy, Debug)]
pub enum PlottingBackend {
    Gnuplot,
    Plotters,
    None,
}

#[derive(Clone, Debug, Default)]
pub struct PlotConfiguration(());

pub mod profiler {
    use std::path::Path;

    pub trait Profiler {
        fn start_profiling(&mut self, bench: &str, folder: &Path);
        fn stop_profiling(&mut self, bench: &str, folder: &Path);
    }
}

/// Methods that return their receiver, which has the type `$receiver`.
macro_rules! ignored {
    ($receiver:ty: $($name:ident($($given:ty),*)),*) => {
        $(pub fn $name(self: $receiver $(, _: $given)*) -> $receiver { self })*
    };
}

macro_rules! ignored_sampling {
    ($receiver:ty) => {
        ignored!($receiver: sample_size(usize), warm_up_time(Duration), measurement_time(Duration), nresamples(usize),
            noise_threshold(f64), confidence_level(f64), significance_level(f64), sampling_mode(SamplingMode),
            plot_config(PlotConfiguration));
    };
}

impl PlotConfiguration {
    ignored!(Self: summary_scale(AxisScale));
}

impl<M: Measurement> Criterion<M> {
    ignored_sampling!(Self);
    ignored!(Self: configure_from_args(), with_plots(), without_plots(), plotting_backend(PlottingBackend),
        with_output_color(bool), output_directory(&Path), profile_time(Option<Duration>), save_baseline(String),
        retain_baseline(String, bool), with_filter(impl Into<String>), with_profiler(impl Sized));
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    ignored_sampling!(&mut Self);
}

impl<M: Measurement> Benchmark<M> {
    ignored_sampling!(Self);
}

impl<T, M: Measurement> ParameterizedBenchmark<T, M> {
    ignored_sampling!(Self);
}
