//! What gistr's front doors share, so that the command, Python, HTTP and MCP give the same results.

mod controls;
mod fault;
pub mod html;
pub mod options;
pub mod parallel;
pub mod rouge;
mod row;
pub mod stop;
pub mod values;

pub use controls::{harmless, is_control};
pub use fault::{Fault, Kind, guarded};
pub use row::{read_row, sources_of};
