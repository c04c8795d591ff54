//! Stops a model whose caller no longer waits.
//!
//! A model has one progress callback and many callers. The callback runs on the thread that made the call, so that
//! thread holds the flag.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Fault, Kind, guarded};

thread_local! {
    static CURRENT: RefCell<Option<Flag>> = const { RefCell::new(None) };
}

/// Held by whoever waits for the work, which is given up when this is dropped.
#[derive(Default)]
pub struct Waiting(Flag);

impl Waiting {
    /// The worker's end.
    pub fn flag(&self) -> Flag {
        self.0.clone()
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

/// Whether the work has been given up.
#[derive(Clone, Default)]
pub struct Flag(Arc<AtomicBool>);

impl Flag {
    /// That of the work on this thread, to hand to others that help with it.
    pub fn current() -> Self {
        CURRENT.with_borrow(Option::clone).unwrap_or_default()
    }

    /// Does `work` unless it is already given up, and [`guarded`].
    pub fn run<T, E: From<Fault>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = check().map_err(E::from).and_then(|()| guarded(work));
        CURRENT.set(outer);
        result
    }
}

/// For a progress callback: breaks if this thread's work is given up.
pub fn flow() -> ControlFlow<()> {
    if Flag::current().0.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// The same, for between the steps of long work.
pub fn check() -> Result<(), Fault> {
    flow().continue_value().ok_or_else(|| Fault::new(Kind::Stopped, "it was stopped"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_learns_that_nobody_waits_and_later_work_does_not() {
        let waiting = Waiting::default();
        let flag = waiting.flag();
        let flows = flag.run(|| {
            let before = flow();
            drop(waiting);
            Ok::<_, Fault>((before, flow()))
        });
        assert_eq!(flows, Ok((ControlFlow::Continue(()), ControlFlow::Break(()))));
        assert_eq!(flag.run(|| Ok::<_, Fault>(())).unwrap_err().kind, Kind::Stopped);
        assert_eq!(check(), Ok(()));
    }
}
