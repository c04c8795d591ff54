//! Receives a request's body within the limits on size and memory, or discards it.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::EXPECT;
use gistr_api::{ApiError, Kind};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;

use super::response::HttpError;

/// Memory for uploads is handed out in blocks of this size. A body's first is free, so that stalled uploads cannot keep
/// a small request out.
pub(super) const BLOCK_BYTES: usize = 64 << 10;

/// Reads a body of at most `limit` bytes. It takes a permit of `memory` for each further block, as that arrives.
pub(super) async fn receive(mut body: Body, limit: usize, memory: &Semaphore) -> Result<Bytes, HttpError> {
    let (mut bytes, mut blocks) = (Vec::new(), Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| ApiError::usage(format_args!("the body broke off: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        let size = bytes.len() + data.len();
        if size > limit {
            drain(body);
            return Err(too_large(limit));
        }
        while blocks.len() < size / BLOCK_BYTES {
            let Ok(block) = memory.try_acquire() else {
                drain(body);
                let message = "the server is receiving too many large bodies; try again shortly";
                return Err(HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message));
            };
            blocks.push(block);
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

pub(super) fn too_large(limit: usize) -> HttpError {
    let message = format!("the body is over the limit of {limit} bytes, which --max-body sets");
    HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, Kind::TooLong.name(), message)
}

/// Rejects a request whose body has not been read.
pub(super) fn reject_unread(request: Request, error: HttpError) -> HttpError {
    if !request.headers().contains_key(EXPECT) {
        drain(request.into_body());
    }
    error
}

/// Reads and discards the rest of a body. Most clients send all of it before they read, and would otherwise see a
/// broken connection in place of the response.
fn drain(mut body: Body) {
    const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}
