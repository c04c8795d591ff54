//! Builds success and error responses.

use std::fmt::Display;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use gistr_api::{ApiError, Kind};
use serde::Serialize;

pub(super) const JSON: &str = "application/json";
pub(super) const HTML: &str = "text/html; charset=utf-8";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

pub(super) type HttpResult = Result<Response, HttpError>;

pub(super) fn with_content_type(content_type: &'static str, body: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static(content_type))], body).into_response()
}

pub(super) fn json(value: &impl Serialize) -> HttpResult {
    let body =
        serde_json::to_string(value).map_err(|error| ApiError::new(Kind::Internal, error.to_string()))?;
    Ok(with_content_type(JSON, body + "\n"))
}

#[derive(Debug)]
pub(super) struct HttpError {
    status: StatusCode,
    kind: &'static str,
    message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, kind: &'static str, message: impl Display) -> Self {
        Self { status, kind, message: message.to_string() }
    }
}

impl From<ApiError> for HttpError {
    fn from(error: ApiError) -> Self {
        let status = match error.kind {
            Kind::Usage => StatusCode::BAD_REQUEST,
            Kind::Input | Kind::Budget => StatusCode::UNPROCESSABLE_ENTITY,
            Kind::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Stopped => StatusCode::GATEWAY_TIMEOUT,
            Kind::Model | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.kind.name(), error.message.with_keys())
    }
}

impl From<gistr::Error> for HttpError {
    fn from(error: gistr::Error) -> Self {
        ApiError::from(error).into()
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let headers = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        let body = serde_json::json!({"error": self.message, "kind": self.kind});
        (self.status, headers, with_content_type(JSON, format!("{body}\n"))).into_response()
    }
}
