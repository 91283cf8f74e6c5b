//! Runs jobs on several threads.

use std::sync::Mutex;

use anyhow::Result;

/// The number of jobs that keeps every core busy.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Maps `items` on all cores, and keeps their order. The first error keeps further jobs from starting.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    map_on(all_cores(), items, |_, item| job(item))
}

/// As [`map`], on `workers` threads; each job is told the number of its thread.
pub fn map_on<T: Send, R: Send>(
    workers: usize,
    items: impl IntoIterator<Item = T>,
    job: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let queue = Mutex::new(items.into_iter().enumerate().collect::<Vec<_>>().into_iter());
    let waiting = || queue.lock().expect("no job runs under this lock");
    let next = || waiting().next();
    let work = |worker: usize| {
        let mut results = Vec::new();
        while let Some((index, item)) = next() {
            let result = job(worker, item);
            if result.is_err() {
                *waiting() = Default::default();
            }
            results.push((index, result));
        }
        results
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || work(worker))).collect();
        threads.into_iter().flat_map(|t| t.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
