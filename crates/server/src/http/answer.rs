//! Responses, good and bad.

use std::fmt::Display;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use gistr_api::{Fault, Kind};
use serde::Serialize;

pub(super) const JSON: &str = "application/json";
pub(super) const HTML: &str = "text/html; charset=utf-8";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

pub(super) type Answer = Result<Response, Refusal>;

pub(super) fn typed(content_type: &'static str, body: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static(content_type))], body).into_response()
}

pub(super) fn json(value: &impl Serialize) -> Answer {
    let body = serde_json::to_string(value).map_err(|error| Fault::new(Kind::Internal, error))?;
    Ok(typed(JSON, body + "\n"))
}

#[derive(Debug)]
pub(super) struct Refusal {
    status: StatusCode,
    kind: &'static str,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, kind: &'static str, message: impl Display) -> Self {
        Self { status, kind, message: message.to_string() }
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let status = match fault.kind {
            Kind::Usage => StatusCode::BAD_REQUEST,
            Kind::Input | Kind::Budget => StatusCode::UNPROCESSABLE_ENTITY,
            Kind::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Stopped => StatusCode::GATEWAY_TIMEOUT,
            Kind::Model | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, fault.kind.name(), fault.in_keys())
    }
}

impl From<gistr::Error> for Refusal {
    fn from(error: gistr::Error) -> Self {
        Fault::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        let body = serde_json::json!({"error": self.message, "kind": self.kind});
        (self.status, advice, typed(JSON, format!("{body}\n"))).into_response()
    }
}
