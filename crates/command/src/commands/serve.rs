//! `gistr serve`

use std::net::TcpListener;
use std::time::Duration;

use gistr_api::parallel;
use gistr_server::http::{self, Settings};

use crate::args::registry::RegistryArgs;
use crate::args::values;
use crate::failure::Failure;
use crate::terminal;

/// The arguments of `gistr serve`.
#[derive(clap::Args)]
#[command(mut_arg("threads", |arg| arg.help("Requests worked on at once, and threads for each model [default: all cores]")))]
pub struct Args {
    /// The address to listen on; 0.0.0.0 is all
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Require this bearer token. Other users can see a command line, so prefer the variable
    #[arg(long, env = "GISTR_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// On loopback, also answer to this name in Host and Origin, as behind a proxy; repeatable
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// The maximum size of a request; larger ones get 413
    #[arg(long, value_name = "SIZE", value_parser = values::size, default_value = "16M", help_heading = "Limits")]
    max_body: usize,
    /// The maximum time for a request, waiting included; slower ones get 504
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30", help_heading = "Limits")]
    timeout: Duration,
    /// The maximum number of requests waiting for a thread; further ones get 503
    #[arg(long, value_name = "N", default_value_t = 128, help_heading = "Limits")]
    queue: usize,
    #[command(flatten)]
    registry: RegistryArgs,
}

fn seconds(value: &str) -> Result<Duration, &'static str> {
    let seconds =
        value.trim_end_matches('s').parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
    seconds.map(Duration::from_secs_f64).ok_or("give seconds, over 0 and up to 86400")
}

/// Runs `gistr serve`.
pub fn run(args: Args) -> Result<(), Failure> {
    let Args { host, port, token, mut allow_host, max_body, timeout, queue, registry } = args;
    // An empty token usually comes from an unset variable, and must not leave the server open.
    if token
        .as_ref()
        .is_some_and(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        return Err(Failure::Usage("the token must be ASCII, without spaces, and not empty".to_owned()));
    }
    let (run, registry) = (&registry.run, registry.load()?);
    let listening = TcpListener::bind((host.trim_matches(['[', ']']), port))
        .and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, listener) = listening.map_err(|error| {
        Failure::Failed(format!(
            "cannot listen on {host}, port {port}: {error}; give another --host or --port"
        ))
    })?;
    if token.is_none() && !address.ip().is_loopback() {
        terminal::warn(run.quiet, "anyone who can reach this address can use the server; set GISTR_TOKEN");
    }
    allow_host.push(host);
    let settings = Settings {
        max_body,
        timeout,
        threads: parallel::thread_count(run.threads),
        queue,
        token,
        hosts: allow_host,
    };
    http::serve(listener, registry, settings, || terminal::say(format_args!("listening on http://{address}")))
        .map_err(|error| Failure::Failed(format!("the server failed: {error}")))
}
