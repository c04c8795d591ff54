//! Spreads the work on one large input over several threads.
//!
//! The threads are scoped and not pooled, so none is left to be lost in a fork. They share the caller's cancellation.
//! Outside [`with_threads`], everything runs on the calling thread.

use std::cell::Cell;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::LazyLock;
use crate::cancel::CancelFlag;

/// Less text than this is not worth starting a thread for.
pub const BYTES_PER_THREAD: usize = 256 << 10;
/// Each thread gets about this many ranges, so that they finish together.
const RANGES_PER_THREAD: usize = 8;

thread_local! {
    static LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Lets `work` use up to `threads` threads, or one for each core if that is `None`. An enclosing limit still holds.
pub fn with_threads<T>(threads: Option<usize>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let outer = Restore(LIMIT.get());
    LIMIT.set(Some(threads.unwrap_or(usize::MAX).min(outer.0.unwrap_or(usize::MAX))));
    work()
}

/// How many threads to use for work that could be cut into this many worthwhile parts.
pub fn threads_for(parts: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    match parts.min(LIMIT.get().unwrap_or(1)) {
        0 | 1 => 1,
        wanted => wanted.min(*CORES),
    }
}

/// Runs `work` on this thread and on `threads - 1` others. A thread that cannot be started is done without.
fn broadcast(threads: usize, work: &(dyn Fn() + Sync)) {
    let flag = CancelFlag::current();
    let helper = || flag.run(|| with_threads(Some(1), work));
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, helper).ok();
        let helpers = Vec::from_iter((1..threads).filter_map(spawn));
        with_threads(Some(1), work);
        for helper in helpers {
            let outcome = helper.join().unwrap_or_else(|panic| resume_unwind(panic));
            outcome.unwrap_or_else(|cancelled| resume_unwind(Box::new(cancelled)));
        }
    });
}

/// Calls `work` on each of `items`, on up to `threads` threads, and returns the results in order.
pub fn map<I: Send, T: Send>(threads: usize, items: Vec<I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    if threads < 2 {
        return items.into_iter().map(work).collect();
    }
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    let next = AtomicUsize::new(0);
    broadcast(threads, &|| {
        while let Some(slot) = slots.get(next.fetch_add(1, Ordering::Relaxed)) {
            // No other thread takes this lock, so `work` may unwind under it.
            let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
            slot.1 = slot.0.take().map(&work);
        }
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Cuts `0..count` into ranges of at least `min_length`, and returns the result of `work` for each, in order. Where
/// the cuts fall depends on the number of threads, so the joined results must not depend on it.
pub fn map_ranges<T: Send>(
    count: usize,
    min_length: usize,
    work: impl Fn(Range<usize>) -> T + Sync,
) -> Vec<T> {
    let threads = threads_for(count / min_length);
    let parts = if threads == 1 { 1 } else { (count / min_length).min(threads * RANGES_PER_THREAD) };
    let (length, longer) = (count / parts, count % parts);
    let start = |part: usize| part * length + part.min(longer);
    map(threads, (0..parts).map(|part| start(part)..start(part + 1)).collect(), work)
}

/// Like [`map_ranges`], and joins the results.
pub fn concat_ranges<T: Send>(
    count: usize,
    min_length: usize,
    work: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Vec<T> {
    let parts = map_ranges(count, min_length, work);
    let (total, mut parts) = (parts.iter().map(Vec::len).sum::<usize>(), parts.into_iter());
    let mut all = parts.next().unwrap_or_default();
    all.reserve_exact(total - all.len());
    parts.for_each(|mut part| all.append(&mut part));
    all
}

/// Returns `work` of each index in `0..count`. A thread gets at least `min_length` of them.
pub fn map_indices<T: Send>(count: usize, min_length: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    concat_ranges(count, min_length, |range| range.map(&work).collect())
}

/// Returns the results of both functions. If the work `is_long`, they may run at the same time.
pub fn join<A: Send, B: Send>(
    is_long: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if !is_long || threads_for(2) < 2 {
        return (first(), second());
    }
    let (mut a, mut b) = (None, None);
    let tasks: Vec<Box<dyn FnOnce() + Send>> =
        vec![Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))];
    map(2, tasks, |task| task());
    a.zip(b).expect("`map` runs every task, or unwinds")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cancel::{CancelOnDrop, Cancelled};

    #[test]
    fn results_come_in_order_whatever_the_number_of_threads() {
        for count in [0, 1, 7, 1000] {
            let squares = with_threads(None, || map_indices(count, 3, |at| at * at));
            assert_eq!(squares, Vec::from_iter((0..count).map(|at| at * at)));
            assert_eq!(map(5, (0..count).collect(), |at| at * at), squares);
        }
        assert_eq!(with_threads(None, || join(true, || 1, || "two")), (1, "two"));
    }

    #[test]
    fn an_enclosing_limit_holds() {
        assert_eq!(threads_for(100), 1);
        assert_eq!(with_threads(Some(1), || with_threads(None, || threads_for(100))), 1);
        assert_eq!(map(2, vec![(); 4], |()| with_threads(None, || threads_for(100))), [1; 4]);
    }

    #[test]
    fn cancelling_stops_every_thread() {
        let guard = CancelOnDrop::default();
        let (flag, guard) = (guard.flag(), Mutex::new(Some(guard)));
        let outcome = flag.run(|| {
            map(3, vec![(); 9], |()| {
                guard.lock().unwrap().take();
                crate::checkpoint();
                panic!("the checkpoint was passed");
            })
        });
        assert_eq!(outcome, Err::<Vec<()>, _>(Cancelled));
    }
}
