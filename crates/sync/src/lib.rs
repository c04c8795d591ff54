//! What threads need from each other: cancellation, safety across a fork, and a share of the work on a large input.

pub mod cancel;
pub mod fork;
mod lazy;
pub mod parallel;

pub use cancel::checkpoint;
pub use lazy::{LazyLock, OnceLock};
