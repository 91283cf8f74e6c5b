//! Benches that share the start of their names.

use std::marker::PhantomData;

use crate::id::NamesBench;
use crate::measurement::Measurement;
use crate::{protocol, Bencher, Criterion, Throughput};

pub struct BenchmarkGroup<'a, M: Measurement> {
    name: String,
    /// That of the benches which are registered next.
    throughput: Option<Throughput>,
    registry: PhantomData<&'a mut Criterion<M>>,
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    pub(crate) fn new(name: String) -> Self {
        Self { name, throughput: None, registry: PhantomData }
    }

    pub fn throughput(&mut self, throughput: Throughput) -> &mut Self {
        self.throughput = Some(throughput);
        self
    }

    pub fn bench_function<ID: NamesBench, F>(&mut self, id: ID, mut bench: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        self.bench_with_input(id, &(), |bencher, ()| bench(bencher))
    }

    pub fn bench_with_input<ID: NamesBench, F, I>(&mut self, id: ID, input: &I, mut bench: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
        I: ?Sized,
    {
        if protocol::is_wanted(&id.into_id().in_group(&self.name), &self.name, self.throughput.as_ref()) {
            bench(&mut Bencher::new(), crate::black_box(input));
            protocol::fail("its function returned, and has called none of the `iter` methods");
        }
        self
    }

    pub fn finish(self) {}
}
