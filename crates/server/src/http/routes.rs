//! The routes, and what every request goes through.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, EXPECT, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use gistr_api::stop::Waiting;
use gistr_api::{Fault, Kind, html};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::time::timeout_at;

use super::answer::{self, Answer, HTML, Refusal};
use super::ask::Received;
use super::{Server, jobs};
use crate::Stock;

/// What needs no token, since it holds nothing of a user's. The page asks for the token itself.
const OPEN: [&str; 5] = ["/", "/page/style.css", "/page/script.js", "/health", "/openapi.json"];
const PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

type Shared = State<Arc<Server>>;
type Job = fn(&Stock, Received) -> Answer;

pub(super) fn router(server: Arc<Server>) -> Router {
    let work = |job: Job| post(move |State(server): Shared, request| work(server, request, job));
    let asset = |content_type, body: String| -> MethodRouter<_> {
        let body = Bytes::from(body);
        get(async move || ([(CONTENT_SECURITY_POLICY, PAGE_POLICY)], answer::typed(content_type, body)))
    };
    let health = json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")});
    let methods = json!({"methods": server.stock.methods()});
    Router::new()
        .route("/v1/summarize", work(jobs::summarize))
        .route("/v1/split", work(jobs::split))
        .route("/v1/keywords", work(jobs::keywords))
        .route("/v1/rouge", work(jobs::score))
        .route("/v1/methods", asset(answer::JSON, format!("{methods}\n")))
        .route("/health", asset(answer::JSON, format!("{health}\n")))
        .route("/openapi.json", asset(answer::JSON, format!("{}\n", crate::openapi())))
        .route("/metrics", get(metrics))
        .route("/", asset(HTML, include_str!("../page/index.html").to_owned()))
        .route(
            "/page/style.css",
            asset("text/css", [html::STYLE, include_str!("../page/style.css")].concat()),
        )
        .route(
            "/page/script.js",
            asset("text/javascript; charset=utf-8", include_str!("../page/script.js").to_owned()),
        )
        .route("/page/view", work(jobs::view))
        .fallback(async |request: Request| {
            let message = "there is no such route; /openapi.json lists them";
            unread(request, Refusal::new(StatusCode::NOT_FOUND, "usage", message))
        })
        .method_not_allowed_fallback(async |request: Request| {
            let message = "this route does not take that method; the Allow header says which it does";
            unread(request, Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "usage", message))
        })
        .layer(middleware::from_fn_with_state(Arc::clone(&server), admit))
        .with_state(server)
}

async fn admit(State(server): Shared, request: Request, next: Next) -> Response {
    let (start, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    // A label for each path that is asked for would grow without end.
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let (access, headers) = (&server.access, request.headers());
    let admitted = access
        .check_site(headers)
        .and_then(|()| if OPEN.contains(&route) { Ok(()) } else { access.check_token(headers) });
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(refusal) => unread(request, refusal).into_response(),
    };
    for (name, value) in [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    server.metrics.count(route, response.status(), start.elapsed());
    response
}

async fn metrics(State(server): Shared) -> Answer {
    let printed = server.metrics.print(server.place_count - server.places.available_permits());
    Ok(answer::typed(prometheus::TEXT_FORMAT, printed.map_err(|error| Fault::new(Kind::Internal, error))?))
}

async fn work(server: Arc<Server>, request: Request, job: Job) -> Answer {
    let (deadline, seconds) = (tokio::time::Instant::now() + server.timeout, server.timeout.as_secs_f64());
    if request.body().size_hint().lower() > server.max_body as u64 {
        return Err(unread(request, too_large(server.max_body)));
    }
    let Ok(place) = Arc::clone(&server.places).try_acquire_owned() else {
        let message = "the server's queue is full; try again shortly";
        return Err(unread(request, Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)));
    };
    let (head, body) = request.into_parts();
    let body = timeout_at(deadline, receive(body, server.max_body)).await.map_err(|_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            format_args!("the body did not arrive in {seconds} s"),
        )
    })??;

    // Dropped at the deadline, or when the client hangs up.
    let waiting = Waiting::default();
    let flag = waiting.flag();
    let working = tokio::task::spawn_blocking(move || {
        // Work that cannot be stopped keeps its place until it ends.
        let _place = place;
        flag.run(|| {
            let received =
                Received::new(content_type(&head.headers), head.uri.query().unwrap_or_default(), body);
            job(&server.stock, tokio::runtime::Handle::current().block_on(received)?)
        })
    });
    let late = |_| {
        let message = format!("it took over the limit of {seconds} s; send less, or use a quicker method");
        Refusal::new(StatusCode::GATEWAY_TIMEOUT, "timeout", message)
    };
    timeout_at(deadline, working).await.map_err(late)?.map_err(|error| Fault::new(Kind::Internal, error))?
}

fn content_type(headers: &HeaderMap) -> &str {
    headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

async fn receive(mut body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Fault::usage(format_args!("the body broke off: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            discard(body);
            return Err(too_large(limit));
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

fn too_large(limit: usize) -> Refusal {
    let message = format!("the body is over the limit of {limit} bytes, which --max-body sets");
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, Kind::TooLong.name(), message)
}

/// Refuses a request whose body is not read.
fn unread(request: Request, refusal: Refusal) -> Refusal {
    if !request.headers().contains_key(EXPECT) {
        discard(request.into_body());
    }
    refusal
}

/// Most clients send all before they read, and would see a broken connection in place of the answer.
fn discard(mut body: Body) {
    const PATIENCE: Duration = Duration::from_secs(5);
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(
            PATIENCE,
            async move { while let Some(Ok(_)) = body.frame().await {} },
        ));
    }
}
