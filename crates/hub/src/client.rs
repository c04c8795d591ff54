//! Requests to the Hub. Redirects are followed here and not by ureq, because their headers describe the file.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use ureq::http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::{Error, Settings};

const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 3;

/// The requests for one file.
pub(crate) struct Client<'a> {
    agent: Agent,
    settings: &'a Settings,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    id: &'a str,
    pub(crate) file: &'a str,
}

/// The last response, and what was said on the way to it.
pub(crate) struct Answer {
    pub(crate) response: Response<Body>,
    pub(crate) is_from_endpoint: bool,
    redirects: Vec<HeaderMap>,
}

impl Answer {
    pub(crate) fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    pub(crate) fn earliest_header(&self, name: &str) -> Option<&str> {
        let mut hops = self.redirects.iter().chain([self.response.headers()]);
        hops.find_map(|headers| headers.get(name))?.to_str().ok()
    }
}

impl<'a> Client<'a> {
    pub(crate) fn new(settings: &'a Settings, id: &'a str, file: &'a str) -> Result<Self, Error> {
        let endpoint = web_address(&settings.endpoint).ok_or(Error::InvalidEndpoint)?;
        let bearer = settings.read_token().map(|token| HeaderValue::try_from(format!("Bearer {token}")));
        let mut authorization = bearer.transpose().map_err(|_| Error::InvalidToken)?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { agent: agent(settings), settings, endpoint, authorization, id, file })
    }

    /// Asks for the file at `revision`, from byte `offset` on.
    pub(crate) fn request(&self, method: Method, revision: &str, offset: u64) -> Result<Answer, Error> {
        let base = self.settings.endpoint.trim_end_matches('/');
        let address = format!("{base}/{}/resolve/{revision}/{}", self.id, percent_encode(self.file));
        let mut address = web_address(&address).ok_or(Error::InvalidEndpoint)?;
        let mut redirects = Vec::new();
        for _ in 0..=MAX_REDIRECTS {
            let is_from_endpoint = origin(&address) == origin(&self.endpoint);
            // Sizes and offsets would be wrong for a compressed body.
            let mut request =
                Request::builder().method(&method).uri(&address).header("accept-encoding", "identity");
            if let Some(authorization) = self.authorization.as_ref().filter(|_| is_from_endpoint) {
                request = request.header("authorization", authorization);
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let request = request.body(()).map_err(|_| Error::InvalidEndpoint)?;
            let response = self.agent.run(request).map_err(|error| self.broken(error))?;
            let headers = response.headers();
            // The Hub's redirect to a large file says all that HEAD would learn by following it.
            let is_described = method == Method::HEAD && headers.contains_key("x-linked-size");
            if !response.status().is_redirection() || is_described {
                return Ok(Answer { response, is_from_endpoint, redirects });
            }
            address = (headers.get("location"))
                .and_then(|location| follow(&address, location.to_str().ok()?))
                .ok_or_else(|| self.bad_answer("it redirects to an invalid or less secure address"))?;
            redirects.push(headers.clone());
        }
        Err(self.bad_answer("it redirects too many times"))
    }

    /// Waits before another try, or gives `error` back if there is to be none.
    pub(crate) fn pause_to_retry(&self, error: Error, retries: &mut u32) -> Result<(), Error> {
        if !matches!(error, Error::Network { .. }) || *retries >= MAX_RETRIES {
            return Err(error);
        }
        thread::sleep(self.settings.retry_pause.saturating_mul(1 << *retries));
        *retries += 1;
        Ok(())
    }

    pub(crate) fn host(&self) -> String {
        host(&self.settings.endpoint)
    }

    pub(crate) fn broken(&self, error: ureq::Error) -> Error {
        self.network(match error {
            ureq::Error::Timeout(_) => format!("it was silent for {:?}", self.settings.stall_limit),
            ureq::Error::Io(error) => error.to_string(),
            other => other.to_string(),
        })
    }

    pub(crate) fn unexpected_status(&self, answer: &Answer) -> Error {
        let cause = format!("the server answered {}", answer.response.status());
        match answer.status() {
            408 | 429 | 500.. => self.network(cause),
            _ => self.bad_answer(cause),
        }
    }

    pub(crate) fn network(&self, cause: impl Into<String>) -> Error {
        Error::Network { host: self.host(), file: self.file.to_owned(), cause: cause.into() }
    }

    pub(crate) fn moved(&self, commit: &str, reference: PathBuf) -> Error {
        Error::Moved { host: self.host(), file: self.file.to_owned(), commit: commit.to_owned(), reference }
    }

    pub(crate) fn bad_answer(&self, cause: impl Into<String>) -> Error {
        Error::BadAnswer { host: self.host(), file: self.file.to_owned(), cause: cause.into() }
    }
}

fn agent(settings: &Settings) -> Agent {
    #[allow(deprecated, reason = "the alternative, aws-lc, is a large C build; ring lacks only post-quantum")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build();
    let limit = Some(settings.stall_limit);
    Agent::config_builder()
        .tls_config(tls)
        .timeout_resolve(limit)
        .timeout_connect(limit)
        .timeout_send_request(limit)
        .timeout_recv_response(limit)
        .timeout_per_read(limit)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("gistr/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent()
}

/// The endpoint as errors name it: without any password in its address.
pub(crate) fn host(endpoint: &str) -> String {
    web_address(endpoint).and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_else(|| "the Hub".into())
}

fn web_address(address: &str) -> Option<Uri> {
    let uri: Uri = address.parse().ok()?;
    (matches!(uri.scheme_str()?, "http" | "https") && !uri.host()?.is_empty()).then_some(uri)
}

fn origin(uri: &Uri) -> (Option<&str>, Option<String>, u16) {
    let usual_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    (uri.scheme_str(), uri.host().map(str::to_ascii_lowercase), uri.port_u16().unwrap_or(usual_port))
}

/// Where `location` leads from `base`, unless that is from https to http.
fn follow(base: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let target = web_address(&if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else if location.split(['/', '?']).next()?.contains(':') {
        location.to_owned()
    } else {
        format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/')?.0)
    })?;
    (scheme == "http" || target.scheme_str() == Some("https")).then_some(target)
}

fn percent_encode(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'/' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_be_relative_but_may_not_drop_tls() {
        let base = Uri::from_static("https://hub.test/a/b?c");
        let target = |location| follow(&base, location).map(|uri| uri.to_string());
        assert_eq!(target("/d?e=http://f").unwrap(), "https://hub.test/d?e=http://f");
        assert_eq!(target("d").unwrap(), "https://hub.test/a/d");
        assert_eq!(target("//cdn.test/d").unwrap(), "https://cdn.test/d");
        assert_eq!(["http://hub.test/d", "file:///d"].map(target), [None, None]);
    }

    #[test]
    fn a_name_cannot_start_a_query() {
        assert_eq!(percent_encode("a/b c?é#.json"), "a/b%20c%3F%C3%A9%23.json");
    }
}
