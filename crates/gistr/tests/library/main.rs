//! The library, as a program calls it. The tests share one executable, since each would embed the models again.

mod api;
mod auto;
mod custom;
mod meaning;
mod messages;
#[cfg(feature = "models")]
mod models;
mod promises;
mod reading;
mod selection;
mod structured;
