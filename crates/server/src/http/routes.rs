//! The routes, and the middleware that every request goes through.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Bytes, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use gistr_api::stop::{self, CancelOnDrop};
use gistr_api::{ApiError, Kind};
use serde_json::json;
use tokio::time::timeout_at;

use super::body::{receive, reject_unread, too_large};
use super::request::RawRequest;
use super::response::{self, HTML, HttpError, HttpResult};
use super::{Server, jobs, page};
use crate::ModelRegistry;

/// Whether a route needs no token, since it holds no user data. The page asks for the token itself.
fn is_public(route: &str) -> bool {
    let is_file = route.starts_with("/page/") && route.contains('.');
    is_file || ["/", "/health", "/openapi.json"].contains(&route)
}

type ServerState = State<Arc<Server>>;
type Job = fn(&ModelRegistry, RawRequest) -> HttpResult;

pub(super) fn router(server: Arc<Server>) -> Router {
    let work = |job: Job| post(move |State(server): ServerState, request| work(server, request, job));
    let asset = |content_type, body: String| -> MethodRouter<_> {
        let body = Bytes::from(body);
        get(async move || {
            ([(CONTENT_SECURITY_POLICY, page::POLICY)], response::with_content_type(content_type, body))
        })
    };
    let health = json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")});
    let methods = json!({"methods": server.registry.methods()});
    let settings = json!({"methods": server.registry.methods(), "max_body": server.max_body});
    page::files()
        .fold(Router::new(), |router, (name, content_type, text)| {
            router.route(&format!("/page/{name}"), asset(content_type, text))
        })
        .route("/v1/summarize", work(jobs::summarize))
        .route("/v1/split", work(jobs::split))
        .route("/v1/keywords", work(jobs::keywords))
        .route("/v1/fit_messages", work(jobs::fit_messages))
        .route("/v1/rouge", work(jobs::score))
        .route("/v1/methods", asset(response::JSON, format!("{methods}\n")))
        .route("/health", asset(response::JSON, format!("{health}\n")))
        .route("/openapi.json", asset(response::JSON, format!("{}\n", crate::openapi())))
        .route("/metrics", get(metrics))
        .route("/", asset(HTML, page::INDEX.to_owned()))
        .route("/page/settings", asset(response::JSON, settings.to_string()))
        .route("/page/view", work(page::view))
        .fallback(async |request: Request| {
            let message = "there is no such route; /openapi.json lists them";
            reject_unread(request, HttpError::new(StatusCode::NOT_FOUND, "usage", message))
        })
        .method_not_allowed_fallback(async |request: Request| {
            let message = "this route does not take that method; the Allow header says which it does";
            reject_unread(request, HttpError::new(StatusCode::METHOD_NOT_ALLOWED, "usage", message))
        })
        .layer(middleware::from_fn_with_state(Arc::clone(&server), authorize_and_record))
        .with_state(server)
}

async fn authorize_and_record(State(server): ServerState, request: Request, next: Next) -> Response {
    let (start, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    // Labelling metrics by the requested path would make their number unbounded.
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let (access, headers) = (&server.access, request.headers());
    let authorized = access
        .check_host_and_origin(headers)
        .and_then(|()| if is_public(route) { Ok(()) } else { access.check_token(headers) });
    let mut response = match authorized {
        Ok(()) => next.run(request).await,
        Err(error) => reject_unread(request, error).into_response(),
    };
    for (name, value) in [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    server.metrics.record(route, response.status(), start.elapsed());
    response
}

async fn metrics(State(server): ServerState) -> HttpResult {
    let rendered = server.metrics.render(Arc::strong_count(&server.in_flight) - 1);
    Ok(response::with_content_type(
        prometheus::TEXT_FORMAT,
        rendered.map_err(|error| ApiError::new(Kind::Internal, error.to_string()))?,
    ))
}

async fn work(server: Arc<Server>, request: Request, job: Job) -> HttpResult {
    tokio::select! {
        response = receive_and_run(Arc::clone(&server), request, job) => response,
        _ = server.interrupted.acquire() => {
            Err(HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "the server was stopped; try again later"))
        }
    }
}

async fn receive_and_run(server: Arc<Server>, request: Request, job: Job) -> HttpResult {
    let (deadline, seconds) = (tokio::time::Instant::now() + server.timeout, server.timeout.as_secs_f64());
    let in_flight = Arc::clone(&server.in_flight);
    if request.body().size_hint().lower() > server.max_body as u64 {
        return Err(reject_unread(request, too_large(server.max_body)));
    } else if server.slots.available_permits() == 0 {
        return Err(reject_unread(request, queue_is_full()));
    }
    let (head, body) = request.into_parts();
    let received = timeout_at(deadline, receive(body, server.max_body, &server.upload_memory));
    let body = received.await.map_err(|_| {
        HttpError::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            format_args!("the body did not arrive in {seconds} s"),
        )
    })??;
    // Only now, so that a slow upload keeps nobody else waiting.
    let permit = Arc::clone(&server.slots).try_acquire_owned().map_err(|_| queue_is_full())?;

    // Dropped at the deadline, on Ctrl-C, or when the client hangs up.
    let cancel_guard = CancelOnDrop::default();
    let flag = cancel_guard.flag();
    let task = tokio::task::spawn_blocking(move || {
        let _held_until_the_work_ends = (permit, in_flight);
        stop::run(&flag, || {
            let raw =
                RawRequest::new(content_type(&head.headers), head.uri.query().unwrap_or_default(), body);
            let request = tokio::runtime::Handle::current().block_on(raw)?;
            // The other threads are for other requests.
            gistr_sync::parallel::with_threads(Some(1), || job(&server.registry, request))
        })
    });
    let timed_out = |_| {
        let message = format!("it took over the limit of {seconds} s; send less, or use a quicker method");
        HttpError::new(StatusCode::GATEWAY_TIMEOUT, "timeout", message)
    };
    timeout_at(deadline, task)
        .await
        .map_err(timed_out)?
        .map_err(|error| ApiError::new(Kind::Internal, error.to_string()))?
}

fn queue_is_full() -> HttpError {
    HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "the server's queue is full; try again shortly")
}

fn content_type(headers: &HeaderMap) -> &str {
    headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
