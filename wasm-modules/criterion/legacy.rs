//! The ways of registering benches that only criterion 0.3 has.

use std::fmt::Debug;

use crate::measurement::{Measurement, WallTime};
use crate::{Bencher, BenchmarkGroup, BenchmarkId, Criterion, Throughput};

type Function<T, M> = Box<dyn FnMut(&mut Bencher<'_, M>, &T)>;
type ThroughputOf<T> = Box<dyn Fn(&T) -> Throughput>;

/// A named function of one input.
pub struct Fun<T, M: Measurement = WallTime>(String, Function<T, M>);

impl<T, M: Measurement> Fun<T, M> {
    pub fn new<F: FnMut(&mut Bencher<'_, M>, &T) + 'static>(name: &str, bench: F) -> Self {
        Self(name.to_owned(), Box::new(bench))
    }
}

/// Some functions, each on some inputs.
pub struct ParameterizedBenchmark<T, M: Measurement = WallTime> {
    functions: Vec<Fun<T, M>>,
    inputs: Vec<T>,
    throughput: Option<ThroughputOf<T>>,
}

/// Some functions with no input.
pub struct Benchmark<M: Measurement = WallTime>(ParameterizedBenchmark<(), M>);

pub trait BenchmarkDefinition<M: Measurement = WallTime> {
    #[doc(hidden)]
    fn register(self, group: &str);
}

impl<T: Debug, M: Measurement> ParameterizedBenchmark<T, M> {
    pub fn new<S, F, I>(name: S, bench: F, inputs: I) -> Self
    where
        S: Into<String>,
        F: FnMut(&mut Bencher<'_, M>, &T) + 'static,
        I: IntoIterator<Item = T>,
    {
        Self { functions: Vec::new(), inputs: inputs.into_iter().collect(), throughput: None }
            .with_function(name, bench)
    }

    pub fn with_function<S: Into<String>, F: FnMut(&mut Bencher<'_, M>, &T) + 'static>(
        mut self,
        name: S,
        bench: F,
    ) -> Self {
        self.functions.push(Fun::new(&name.into(), bench));
        self
    }

    pub fn throughput<F: Fn(&T) -> Throughput + 'static>(self, of_input: F) -> Self {
        Self { throughput: Some(Box::new(of_input)), ..self }
    }
}

impl<T: Debug, M: Measurement> BenchmarkDefinition<M> for ParameterizedBenchmark<T, M> {
    /// A name leaves out a function that is named as its group is, and an input that is the only one.
    fn register(self, group_name: &str) {
        let (mut group, is_alone) = (BenchmarkGroup::new(group_name.to_owned()), self.functions.len() == 1);
        for Fun(name, mut bench) in self.functions {
            for input in &self.inputs {
                if let Some(of_input) = &self.throughput {
                    group.throughput(of_input(input));
                }
                let function = Some(name.clone()).filter(|name| !(is_alone && name == group_name));
                let parameter = (self.inputs.len() > 1).then(|| format!("{input:?}"));
                group.bench_with_input(BenchmarkId { function, parameter }, input, &mut bench);
            }
        }
    }
}

impl<M: Measurement> Benchmark<M> {
    pub fn new<S: Into<String>, F: FnMut(&mut Bencher<'_, M>) + 'static>(name: S, mut bench: F) -> Self {
        Self(ParameterizedBenchmark::new(name, move |bencher, ()| bench(bencher), [()]))
    }

    pub fn with_function<S: Into<String>, F: FnMut(&mut Bencher<'_, M>) + 'static>(
        self,
        name: S,
        mut bench: F,
    ) -> Self {
        Self(self.0.with_function(name, move |bencher, ()| bench(bencher)))
    }

    pub fn throughput(self, throughput: Throughput) -> Self {
        Self(self.0.throughput(move |()| throughput.clone()))
    }
}

impl<M: Measurement> BenchmarkDefinition<M> for Benchmark<M> {
    fn register(self, group: &str) {
        self.0.register(group);
    }
}

impl<M: Measurement> Criterion<M> {
    pub fn bench<B: BenchmarkDefinition<M>>(&mut self, group: &str, benches: B) -> &mut Self {
        benches.register(group);
        self
    }

    pub fn bench_functions<T: Debug>(&mut self, group: &str, functions: Vec<Fun<T, M>>, input: T) -> &mut Self {
        self.bench(group, ParameterizedBenchmark { functions, inputs: vec![input], throughput: None })
    }

    pub fn bench_function_over_inputs<I, F>(&mut self, name: &str, bench: F, inputs: I) -> &mut Self
    where
        I: IntoIterator,
        I::Item: Debug,
        F: FnMut(&mut Bencher<'_, M>, &I::Item) + 'static,
    {
        self.bench(name, ParameterizedBenchmark::new(name, bench, inputs))
    }
}
