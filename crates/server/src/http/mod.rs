//! The HTTP API and its page.
//!
//! One thread does the sockets, and a fixed number do the work, from parsing a body to printing its answer.

mod access;
mod answer;
mod ask;
mod jobs;
mod metrics;
mod routes;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::sync::{Notify, Semaphore};

use self::access::Access;
use self::metrics::Metrics;
use crate::{STACK_BYTES, Stock};

/// The limits, and who may ask.
pub struct Settings {
    /// The most bytes in a request's body.
    pub max_body: usize,
    /// The longest that a request may take, waiting included.
    pub timeout: Duration,
    /// How many requests are worked on at once.
    pub threads: usize,
    /// How many more may wait.
    pub queue: usize,
    /// The bearer token, if one is needed.
    pub token: Option<String>,
    /// The names, other than loopback's, that a request to a loopback address may call the server by.
    pub hosts: Vec<String>,
}

struct Server {
    stock: Stock,
    access: Access,
    metrics: Metrics,
    /// One for each request that is being received, waits or is worked on. So memory has a bound.
    places: Arc<Semaphore>,
    place_count: usize,
    max_body: usize,
    timeout: Duration,
}

/// Calls `ready`, serves until SIGTERM or Ctrl-C, and then finishes the requests in hand.
pub fn serve(
    listener: TcpListener,
    stock: Stock,
    settings: Settings,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Settings { max_body, timeout, threads, queue, token, hosts } = settings;
    let place_count = threads.saturating_add(queue).min(Semaphore::MAX_PERMITS);
    let server = Arc::new(Server {
        stock,
        access: Access::new(listener.local_addr()?.ip(), hosts, token),
        metrics: Metrics::new().map_err(io::Error::other)?,
        places: Arc::new(Semaphore::new(place_count)),
        place_count,
        max_body,
        timeout,
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(threads)
        .thread_stack_size(STACK_BYTES)
        // A thread's cache of terms is worth keeping.
        .thread_keep_alive(Duration::from_secs(3600))
        .build()?;
    listener.set_nonblocking(true)?;
    let outcome = runtime.block_on(async {
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let (mut signals, closing) = (Signals::new()?, Arc::new(Notify::new()));
        let closed = Arc::clone(&closing);
        let serving = axum::serve(listener, routes::router(server))
            .with_graceful_shutdown(async move { closed.notified().await });
        // A client that never finishes its headers must not keep the server up.
        let patience = async {
            signals.next().await;
            closing.notify_one();
            _ = tokio::time::timeout(timeout + Duration::from_secs(1), signals.next()).await;
        };
        ready();
        tokio::select! {
            served = serving.into_future() => served,
            () = patience => Ok(()),
        }
    });
    // What still runs has no caller.
    runtime.shutdown_background();
    outcome
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
