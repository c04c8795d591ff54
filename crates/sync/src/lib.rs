//! What threads need to know about each other: that a caller has stopped waiting, and that the process is about to fork.

pub mod cancel;
pub mod fork;
mod lazy;

pub use cancel::checkpoint;
pub use lazy::{LazyLock, OnceLock};
