//! HTTP requests to the Hub. Redirects are followed here rather than by ureq, because their headers carry the
//! file's metadata.

use std::cell::Cell;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use gistr_http::parse_http_url;
use ureq::http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use ureq::{Agent, Body, Proxy};

use crate::{Error, Settings};

const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 3;
/// The Hub counts requests in windows of five minutes, but a wait shows no progress, so a longer one is an error.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Makes the requests for one file.
pub(crate) struct Client<'a> {
    agent: Agent,
    settings: &'a Settings,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    /// How long the last response asked to wait.
    asked_wait: Cell<Option<Duration>>,
    id: &'a str,
    pub(crate) file: &'a str,
}

/// The final response, and the headers of the redirects that led to it.
pub(crate) struct HubResponse {
    pub(crate) inner: Response<Body>,
    pub(crate) is_from_endpoint: bool,
    redirects: Vec<HeaderMap>,
}

impl HubResponse {
    pub(crate) fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// Returns the header from the first response in the redirect chain that has it.
    pub(crate) fn earliest_header(&self, name: &str) -> Option<&str> {
        let mut hops = self.redirects.iter().chain([self.inner.headers()]);
        hops.find_map(|headers| headers.get(name))?.to_str().ok()
    }
}

impl<'a> Client<'a> {
    pub(crate) fn new(settings: &'a Settings, id: &'a str, file: &'a str) -> Result<Self, Error> {
        let endpoint = parse_http_url(&settings.endpoint).ok_or(Error::InvalidEndpoint)?;
        let bearer = settings.read_token().map(|token| HeaderValue::try_from(format!("Bearer {token}")));
        let mut authorization = bearer.transpose().map_err(|_| Error::InvalidToken)?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        let proxy = gistr_http::proxy_for(&settings.endpoint)?;
        Ok(Self {
            agent: agent(settings, proxy),
            settings,
            endpoint,
            authorization,
            asked_wait: Cell::new(None),
            id,
            file,
        })
    }

    /// Requests the file at `revision`, starting at byte `offset`.
    pub(crate) fn request(&self, method: Method, revision: &str, offset: u64) -> Result<HubResponse, Error> {
        let base = self.settings.endpoint.trim_end_matches('/');
        let revision = revision.replace('/', "%2F");
        let url = format!("{base}/{}/resolve/{revision}/{}", self.id, percent_encode(self.file));
        let mut url = parse_http_url(&url).ok_or(Error::InvalidEndpoint)?;
        let mut redirects = Vec::new();
        for _ in 0..=MAX_REDIRECTS {
            let is_from_endpoint = origin(&url) == origin(&self.endpoint);
            // Sizes and offsets would be wrong for a compressed body.
            let mut request =
                Request::builder().method(&method).uri(&url).header("accept-encoding", "identity");
            if let Some(authorization) = self.authorization.as_ref().filter(|_| is_from_endpoint) {
                request = request.header("authorization", authorization);
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let request = request.body(()).map_err(|_| Error::InvalidEndpoint)?;
            let response = self.agent.run(request).map_err(|error| self.transport_error(error))?;
            let headers = response.headers();
            // The Hub's redirect for a large file already has all the metadata, so HEAD need not follow it.
            let has_metadata = method == Method::HEAD && headers.contains_key("x-linked-size");
            if !response.status().is_redirection() || has_metadata {
                return Ok(HubResponse { inner: response, is_from_endpoint, redirects });
            }
            url = (headers.get("location"))
                .and_then(|location| resolve_redirect(&url, location.to_str().ok()?))
                .ok_or_else(|| self.bad_response("it redirects to an invalid or less secure address"))?;
            redirects.push(headers.clone());
        }
        Err(self.bad_response("it redirects too many times"))
    }

    /// Sleeps before a retry, as long as the server asked or else with exponential backoff. Returns `error` if it is not transient or no retries
    /// are left.
    pub(crate) fn backoff(&self, error: Error, retries: &mut u32) -> Result<(), Error> {
        let asked = self.asked_wait.take();
        if !matches!(error, Error::Network { .. }) || *retries >= MAX_RETRIES || asked > Some(MAX_WAIT) {
            return Err(error);
        }
        thread::sleep(asked.unwrap_or(self.settings.retry_delay.saturating_mul(1 << *retries)));
        *retries += 1;
        Ok(())
    }

    pub(crate) fn has_token(&self) -> bool {
        self.authorization.is_some()
    }

    pub(crate) fn host(&self) -> String {
        host(&self.settings.endpoint)
    }

    pub(crate) fn transport_error(&self, error: ureq::Error) -> Error {
        self.network_error(match error {
            ureq::Error::Timeout(_) => format!("it was silent for {:?}", self.settings.timeout),
            other => gistr_http::describe(other, self.agent.config().proxy(), &self.settings.endpoint),
        })
    }

    pub(crate) fn unexpected_status(&self, response: &HubResponse) -> Error {
        let cause = format!("the server answered {}", response.inner.status());
        match response.status() {
            408 | 429 | 500.. => {
                // Every answer of the Hub says when its window of requests ends, but only a 429 means that it is full.
                let headers = response.inner.headers();
                let wait = gistr_http::retry_after(headers)
                    .filter(|_| response.status() == 429 || headers.contains_key("retry-after"));
                self.asked_wait.set(wait);
                let asks = wait.map(|wait| format!(", and asks for a wait of {} seconds", wait.as_secs()));
                self.network_error(cause + &asks.unwrap_or_default())
            }
            _ => self.bad_response(cause),
        }
    }

    pub(crate) fn network_error(&self, cause: impl Into<String>) -> Error {
        Error::Network { host: self.host(), file: self.file.to_owned(), cause: cause.into() }
    }

    pub(crate) fn revision_changed(&self, commit: &str, ref_path: PathBuf) -> Error {
        Error::RevisionChanged {
            host: self.host(),
            file: self.file.to_owned(),
            commit: commit.to_owned(),
            ref_path,
        }
    }

    pub(crate) fn bad_response(&self, cause: impl Into<String>) -> Error {
        Error::BadResponse { host: self.host(), file: self.file.to_owned(), cause: cause.into() }
    }
}

fn agent(settings: &Settings, proxy: Option<Proxy>) -> Agent {
    let timeout = Some(settings.timeout);
    gistr_http::config()
        .proxy(proxy)
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_send_request(timeout)
        .timeout_recv_response(timeout)
        .timeout_per_read(timeout)
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .new_agent()
}

/// Returns the endpoint's host for error messages. The full URL could contain a password.
pub(crate) fn host(endpoint: &str) -> String {
    parse_http_url(endpoint).and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_else(|| "the Hub".into())
}

fn origin(uri: &Uri) -> (Option<&str>, Option<String>, u16) {
    let default_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    (uri.scheme_str(), uri.host().map(str::to_ascii_lowercase), uri.port_u16().unwrap_or(default_port))
}

/// Resolves a redirect's `location` against `base`. Returns `None` if it is invalid or downgrades https to
/// http.
fn resolve_redirect(base: &Uri, location: &str) -> Option<Uri> {
    let target = gistr_http::resolve_redirect(base, location)?;
    (base.scheme_str() == Some("http") || target.scheme_str() == Some("https")).then_some(target)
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
        let target = |location| resolve_redirect(&base, location).map(|uri| uri.to_string());
        assert_eq!(target("/d?e=http://f").unwrap(), "https://hub.test/d?e=http://f");
        assert_eq!(target("d").unwrap(), "https://hub.test/a/d");
        assert_eq!(target("//cdn.test/d").unwrap(), "https://cdn.test/d");
        assert_eq!(["http://hub.test/d", "file:///d"].map(target), [None, None]);
    }

    #[test]
    fn special_characters_in_a_file_name_are_percent_encoded() {
        assert_eq!(percent_encode("a/b c?é#.json"), "a/b%20c%3F%C3%A9%23.json");
    }
}
