//! What gistr's interfaces share, so that the command, Python, HTTP and MCP give the same results.

mod controls;
mod error;
pub mod files;
pub mod html;
pub mod offsets;
pub mod options;
pub mod parallel;
pub mod rouge;
pub mod rows;
pub mod stop;
pub mod values;

pub use controls::{escape_controls, is_control};
pub use error::{ApiError, Kind, catch_panic};
