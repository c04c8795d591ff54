//! `gistr serve` and `gistr mcp`. Neither lets a caller load a model or tokenizer: both use a [`ModelRegistry`] that is
//! filled at start-up.

pub mod http;
pub mod mcp;
mod registry;

pub use registry::ModelRegistry;

/// The stack size of worker threads. It matches a main thread's, on which the command does the same work.
const STACK_BYTES: usize = 8 << 20;

/// The OpenAPI document. MCP's tools describe their options from it too.
fn openapi() -> serde_json::Value {
    let mut document: serde_json::Value =
        serde_json::from_str(include_str!("openapi.json")).unwrap_or_default();
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document
}
