//! A parallel map that keeps the order of its results and uses bounded memory.
//!
//! Each thread fetches its own next job and delivers its own result, so no core is lost to a reader or
//! a writer. rayon's bridge from an iterator keeps neither the order nor a bound.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many results, for each thread, may wait for a slow one ahead of them.
const BACKLOG: usize = 8;

/// Returns the requested number of threads, or else one per core, up to 256.
pub fn thread_count(requested: Option<usize>) -> usize {
    const MAX_THREADS: usize = 256;
    requested
        .or_else(|| std::thread::available_parallelism().ok().map(usize::from))
        .unwrap_or(1)
        .min(MAX_THREADS)
}

struct Sink<T, F, E> {
    waiting: BTreeMap<usize, T>,
    next: usize,
    deliver: F,
    error: Option<E>,
    is_stopped: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each job and passes the results to `deliver` in the jobs' order. Stops at the first error.
pub fn map_in_order<J, T: Send, E: Send>(
    threads: usize,
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> T + Sync,
    mut deliver: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    if threads <= 1 {
        return jobs.map(work).try_for_each(&mut deliver);
    }
    let jobs = Mutex::new(jobs.fuse().enumerate());
    let sink =
        Mutex::new(Sink { waiting: BTreeMap::new(), next: 0, deliver, error: None, is_stopped: false });
    let advanced = Condvar::new();
    let worker = || {
        // If this thread panics, the others must not wait for its result for ever.
        let _stop_on_panic = OnPanic(|| {
            lock(&sink).is_stopped = true;
            advanced.notify_all();
        });
        loop {
            let Some((index, job)) = lock(&jobs).next() else { return };
            // The threads are taken by the jobs.
            let result = gistr_sync::parallel::with_threads(Some(1), || work(job));
            let mut guard = lock(&sink);
            let state = &mut *guard;
            state.waiting.insert(index, result);
            while let Some(result) = state.waiting.remove(&state.next).filter(|_| !state.is_stopped) {
                state.error = (state.deliver)(result).err();
                state.is_stopped = state.error.is_some();
                state.next += 1;
            }
            advanced.notify_all();
            let is_full =
                |state: &mut Sink<_, _, _>| !state.is_stopped && state.waiting.len() >= BACKLOG * threads;
            if advanced.wait_while(guard, is_full).unwrap_or_else(PoisonError::into_inner).is_stopped {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // With fewer threads than asked for, the work is only slower.
            _ = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, worker);
        }
        worker();
    });
    lock(&sink).error.take().map_or(Ok(()), Err)
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_error_stops_the_run() {
        let mut seen = Vec::new();
        let uneven = |n: u64| (0..n % 7 * 1000).fold(n, |kept, _| std::hint::black_box(kept));
        let result = map_in_order(4, 0.., uneven, |n| {
            seen.push(n);
            if n == 500 { Err("full") } else { Ok(()) }
        });
        assert_eq!(result, Err("full"));
        assert_eq!(seen, (0..=500).collect::<Vec<_>>());
    }
}
