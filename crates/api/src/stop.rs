//! Cancels work whose caller is no longer waiting for it.
//!
//! A model has one progress callback and many callers. The callback runs on the thread that made the call, so that
//! thread holds the flag.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{ApiError, Kind, catch_panic};

thread_local! {
    static CURRENT: RefCell<Option<CancelFlag>> = const { RefCell::new(None) };
}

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

    /// Runs `work` under this flag and [`catch_panic`], unless it is already cancelled.
    pub fn run<T, E: From<ApiError>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = check().map_err(E::from).and_then(|()| catch_panic(work));
        CURRENT.set(outer);
        result
    }
}

/// Returns `Break` if this thread's work is cancelled. It is meant for progress callbacks.
pub fn flow() -> ControlFlow<()> {
    if CancelFlag::current().0.load(Ordering::Relaxed) {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

/// Fails if this thread's work is cancelled. Call it between the steps of long work.
pub fn check() -> Result<(), ApiError> {
    flow().continue_value().ok_or_else(|| ApiError::new(Kind::Stopped, "it was stopped"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_the_guard_cancels_only_its_own_work() {
        let guard = CancelOnDrop::default();
        let flag = guard.flag();
        let flows = flag.run(|| {
            let before = flow();
            drop(guard);
            Ok::<_, ApiError>((before, flow()))
        });
        assert_eq!(flows, Ok((ControlFlow::Continue(()), ControlFlow::Break(()))));
        assert_eq!(flag.run(|| Ok::<_, ApiError>(())).unwrap_err().kind, Kind::Stopped);
        assert_eq!(check(), Ok(()));
    }
}
