//! Cancels work whose caller is no longer waiting for it.
//!
//! Long loops call [`checkpoint`], which unwinds to the enclosing [`CancelFlag::run`], as in the salsa crate. So no
//! parser or method has an error path for it, and code that runs under no flag never unwinds.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CURRENT: RefCell<Option<CancelFlag>> = const { RefCell::new(None) };
}

/// The work was cancelled. This is also the payload that [`checkpoint`] unwinds with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// A guard that the waiting caller holds. Dropping it cancels the work.
#[derive(Default)]
pub struct CancelOnDrop(CancelFlag);

impl CancelOnDrop {
    /// Returns the flag for the worker to run under.
    pub fn flag(&self) -> CancelFlag {
        self.0.clone()
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

/// A shared flag that is set when the work is cancelled.
#[derive(Clone, Default)]
pub struct CancelFlag(Arc<AtomicBool>);

impl CancelFlag {
    /// Returns the flag of the work on this thread, to pass to other threads that take part in it.
    pub fn current() -> Self {
        CURRENT.with_borrow(Option::clone).unwrap_or_default()
    }

    /// Whether the work is cancelled.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Runs `work` until it ends, or reaches a [`checkpoint`] with this flag set.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Cancelled> {
        if self.is_set() {
            return Err(Cancelled);
        }
        let outer = CURRENT.replace(Some(self.clone()));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        CURRENT.set(outer);
        outcome.map_err(|payload| if payload.is::<Cancelled>() { Cancelled } else { resume_unwind(payload) })
    }
}

/// Unwinds if this thread's work is cancelled. It takes a few nanoseconds otherwise. Hold no lock when calling it.
#[inline]
pub fn checkpoint() {
    // Unwinding from the initializer of a lazy value would poison it for every other caller.
    if CURRENT.with_borrow(|flag| flag.as_ref().is_some_and(CancelFlag::is_set))
        && !crate::fork::is_delaying()
    {
        resume_unwind(Box::new(Cancelled));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LazyLock;

    #[test]
    fn dropping_the_guard_ends_only_its_own_work_at_the_next_checkpoint() {
        let (guard, mut steps) = (CancelOnDrop::default(), 0);
        let flag = guard.flag();
        let outcome = flag.run(|| {
            checkpoint();
            drop(guard);
            steps += 1;
            checkpoint();
            steps += 1;
        });
        assert_eq!((outcome, steps), (Err(Cancelled), 1));
        assert_eq!(flag.run(|| ()), Err(Cancelled));
        assert_eq!(CancelFlag::current().run(checkpoint), Ok(()));
    }

    #[test]
    fn a_lazy_value_is_finished_first() {
        static VALUE: LazyLock<u8> = LazyLock::new(|| {
            checkpoint();
            7
        });
        let guard = CancelOnDrop::default();
        let outcome = guard.flag().run(|| {
            drop(guard);
            *VALUE
        });
        assert_eq!(outcome, Ok(7));
    }
}
