//! Runs jobs on several threads. Jobs divide their caller's processors among them, and the programs that they start
//! see only that share, so parallel compilers do not start parallel compilers.

use std::cell::RefCell;
use std::sync::Mutex;

use anyhow::Result;

use super::machine;
use crate::platform;

thread_local! {
    /// The processors that this thread may keep busy, if not all.
    static SHARE: RefCell<Option<Vec<usize>>> = const { RefCell::new(None) };
}

fn share() -> Vec<usize> {
    SHARE.with_borrow(Clone::clone).unwrap_or_else(platform::allowed_cpus)
}

/// How many processors the calling job has.
pub fn processors() -> usize {
    share().len()
}

/// Runs `work` on a thread that has only `cpus`.
pub fn on<R: Send>(cpus: &[usize], work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    std::thread::scope(|scope| finish(scope.spawn(|| take(cpus).and_then(|()| work()))))
}

/// Runs `work` with at most `count` processors.
pub fn within<R: Send>(count: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    let mut cpus = share();
    // Containers with a quota see the same processors, and should not all pick the first ones.
    if count < cpus.len() {
        let first = fastrand::usize(..cpus.len());
        cpus.rotate_left(first);
        cpus.truncate(count);
    }
    on(&cpus, work)
}

fn take(cpus: &[usize]) -> Result<()> {
    SHARE.set(Some(cpus.to_vec()));
    Ok(platform::pin(cpus)?)
}

fn finish<R>(thread: std::thread::ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Maps `items`, and keeps their order. The first error keeps further jobs from starting.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (items, cpus): (Vec<T>, _) = (items.into_iter().collect(), share());
    let workers = cpus.len().min(items.len());
    let part = |worker: usize| &cpus[worker * cpus.len() / workers..(worker + 1) * cpus.len() / workers];
    map_on(workers, items, |worker, item| take(part(worker)).and_then(|()| job(item)))
}

/// As [`map`], on `workers` threads that all keep the caller's processors. Each job is told the number of its thread.
pub fn map_on<T: Send, R: Send>(
    workers: usize,
    items: impl IntoIterator<Item = T>,
    job: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let queue = Mutex::new(items.into_iter().enumerate().collect::<Vec<_>>().into_iter());
    let waiting = || queue.lock().expect("no job runs under this lock");
    let next = || waiting().next();
    let cpus = share();
    let work = |worker: usize| {
        SHARE.set(Some(cpus.clone()));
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
        threads.into_iter().flat_map(finish).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs two jobs at once, each with all of the caller's processors. This suits jobs that often wait, or use one processor.
/// They run one after the other if there is a single processor, or too little memory for each to keep all of them busy.
pub fn beside<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    let cpus = share();
    if cpus.len() == 1 || !machine::has_room_for_compilers(2 * cpus.len()) {
        return (first(), second());
    }
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| {
            SHARE.set(Some(cpus));
            first()
        });
        let done = second();
        (finish(thread), done)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_jobs_never_have_more_processors_than_their_caller() {
        let all = processors();
        let shares = map(0..all, |_| map(0..4, |_| Ok(processors()))).unwrap();
        assert_eq!(shares, vec![vec![1; 4]; all]);
        assert_eq!(map([()], |()| Ok(processors())).unwrap(), [all]);
        assert_eq!(within(1, || map([()], |()| Ok(processors()))).unwrap(), [1]);
    }
}
