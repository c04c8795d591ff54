//! What all of gistr's HTTP clients share: TLS, the choice of a proxy, and how long a server asks them to wait.

mod address;
mod proxy;
mod retry;

use std::sync::Arc;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

pub use self::address::{parse_http_url, resolve_redirect};
pub use self::proxy::{InvalidProxy, describe, proxy_for};
pub use self::retry::retry_after;

/// Configures a client with the system's TLS roots. It has no proxy until it is given one from [`proxy_for`].
pub fn config() -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "the alternative, aws-lc, is a large C build; ring lacks only post-quantum")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .proxy(None)
        .user_agent(concat!("gistr/", env!("CARGO_PKG_VERSION")))
}
