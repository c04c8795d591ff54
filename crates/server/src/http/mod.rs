//! The HTTP API and its page.
//!
//! One thread handles the sockets. A fixed pool of workers does the rest, from parsing a body to serializing the
//! response.

mod access;
mod body;
mod jobs;
mod metrics;
mod page;
mod request;
mod response;
mod routes;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::sync::{Notify, Semaphore};

use self::access::Access;
use self::metrics::Metrics;
use crate::{ModelRegistry, STACK_BYTES};

/// The server's limits and access control.
pub struct Settings {
    /// The maximum size of a request's body, in bytes.
    pub max_body: usize,
    /// The longest that a request may take, waiting included.
    pub timeout: Duration,
    /// How many requests are worked on at once.
    pub threads: usize,
    /// How many more requests may wait for a worker.
    pub queue: usize,
    /// The bearer token, if one is needed.
    pub token: Option<String>,
    /// The names, other than loopback's, that a request to a loopback address may call the server by.
    pub hosts: Vec<String>,
}

struct Server {
    registry: ModelRegistry,
    access: Access,
    metrics: Metrics,
    /// One permit for each request that is queued or processed, which bounds memory.
    slots: Arc<Semaphore>,
    /// One permit for each block of the bodies that are still arriving.
    upload_memory: Semaphore,
    /// Each request has a clone, from its headers to the end of its work.
    in_flight: Arc<()>,
    /// It has no permits, and is closed to cancel every request.
    interrupted: Semaphore,
    max_body: usize,
    timeout: Duration,
}

/// How long the requests in flight have after Ctrl-C. Whoever presses it is waiting, unlike a service manager.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
enum Signal {
    #[cfg(unix)]
    Terminate,
    Interrupt,
}

/// Calls `ready`, serves until SIGTERM or Ctrl-C, and then finishes or cancels the requests in flight.
pub fn serve(
    listener: TcpListener,
    registry: ModelRegistry,
    settings: Settings,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Settings { max_body, timeout, threads, queue, token, hosts } = settings;
    let slot_count = threads.saturating_add(queue).min(Semaphore::MAX_PERMITS);
    let server = Arc::new(Server {
        registry,
        access: Access::new(listener.local_addr()?.ip(), hosts, token),
        metrics: Metrics::new().map_err(io::Error::other)?,
        slots: Arc::new(Semaphore::new(slot_count)),
        upload_memory: Semaphore::new(
            (max_body / body::BLOCK_BYTES).saturating_mul(slot_count).min(Semaphore::MAX_PERMITS),
        ),
        in_flight: Arc::default(),
        interrupted: Semaphore::new(0),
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
        let serving = axum::serve(listener, routes::router(Arc::clone(&server)))
            .with_graceful_shutdown(async move { closed.notified().await });
        // A client that never finishes its headers must not keep the server up.
        let grace_period = async {
            let grace = if signals.next().await == Signal::Interrupt { INTERRUPT_GRACE } else { timeout };
            closing.notify_one();
            if tokio::time::timeout(grace, signals.next()).await.is_err() {
                server.interrupted.close();
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        ready();
        tokio::select! {
            served = serving.into_future() => served,
            () = grace_period => Ok(()),
        }
    });
    // No client is waiting for any work that is still running.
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

    async fn next(&mut self) -> Signal {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => Signal::Terminate,
            _ = interrupt.recv() => Signal::Interrupt,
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

    async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::Interrupt
    }
}
