//! Keeps a fork from happening while another thread initializes a lazy static.
//!
//! The child has only the thread that forked, so it would wait for that value for ever. The state here is two atomic
//! counters, because a lock could be left held in the child too.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

static DELAYING_THREADS: AtomicUsize = AtomicUsize::new(0);
static PENDING_FORKS: AtomicUsize = AtomicUsize::new(0);

/// Either side may hold a lock that the other needs, such as Python's, so neither waits longer than this.
const MAX_WAIT: Duration = Duration::from_secs(10);

thread_local! {
    static IS_DELAYING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and makes any fork wait for it. Use it around a library call that has lazy statics of its own. The
/// work must be short, and must not wait for another thread that calls this.
pub fn delay<T>(work: impl FnOnce() -> T) -> T {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            IS_DELAYING.set(false);
            DELAYING_THREADS.fetch_sub(1, SeqCst);
        }
    }
    if IS_DELAYING.replace(true) {
        return work();
    }
    DELAYING_THREADS.fetch_add(1, SeqCst);
    let _guard = Guard;
    while PENDING_FORKS.load(SeqCst) > 0 {
        DELAYING_THREADS.fetch_sub(1, SeqCst);
        let has_forked = wait_for_zero(&PENDING_FORKS);
        DELAYING_THREADS.fetch_add(1, SeqCst);
        if !has_forked {
            break;
        }
    }
    work()
}

pub(crate) fn is_delaying() -> bool {
    IS_DELAYING.get()
}

/// Call this before a fork. It waits for the work in [`delay`], and holds back more.
pub fn before() {
    PENDING_FORKS.fetch_add(1, SeqCst);
    wait_for_zero(&DELAYING_THREADS);
}

/// Call this in the parent after a fork.
pub fn after_in_parent() {
    _ = PENDING_FORKS.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

/// Call this in the child after a fork.
pub fn after_in_child() {
    DELAYING_THREADS.store(0, SeqCst);
    PENDING_FORKS.store(0, SeqCst);
}

fn wait_for_zero(counter: &AtomicUsize) -> bool {
    let start = Instant::now();
    while counter.load(SeqCst) > 0 {
        if start.elapsed() > MAX_WAIT {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}
