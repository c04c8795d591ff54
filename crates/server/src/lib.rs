//! `gistr serve` and `gistr mcp`. Neither lets a caller name something to load: both draw on a [`Stock`].

pub mod http;
pub mod mcp;
mod stock;

pub use stock::Stock;

/// As much as a main thread has, on which the command does the same work.
const STACK_BYTES: usize = 8 << 20;

/// The OpenAPI document. MCP's tools describe their options from it too.
fn openapi() -> serde_json::Value {
    let mut document: serde_json::Value =
        serde_json::from_str(include_str!("openapi.json")).unwrap_or_default();
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document
}
