//! Access control: a bearer token, and on loopback a check against cross-site requests.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use super::response::HttpError;

pub(super) struct Access {
    is_loopback: bool,
    hosts: Vec<String>,
    token: Option<String>,
}

impl Access {
    pub fn new(address: IpAddr, hosts: Vec<String>, token: Option<String>) -> Self {
        Self { is_loopback: address.to_canonical().is_loopback(), hosts, token }
    }

    /// Rejects cross-site requests. Any page that the user opens can send to loopback, and with DNS rebinding it can
    /// read the response too.
    pub fn check_host_and_origin(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        if !self.is_loopback {
            return Ok(());
        }
        let forbid = |message| Err(HttpError::new(StatusCode::FORBIDDEN, "forbidden", message));
        let hosts = headers.get_all(HOST).iter().map(|host| Authority::try_from(host.as_bytes()).ok());
        let request_host = match &Vec::from_iter(hosts)[..] {
            [Some(host)] if is_loopback(host) || self.is_allowed(host) => host.clone(),
            _ => return forbid("the Host header is not this machine's; name others with --allow-host"),
        };
        let is_same_origin = |origin: &str| {
            let site = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
            site.and_then(|site| site.parse::<Authority>().ok())
                .is_some_and(|site| site == request_host || self.is_allowed(&site))
        };
        match headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_same_origin)) {
            true => Ok(()),
            false => forbid("the Origin header is another site's; only this server's own page may call it"),
        }
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let Some(token) = &self.token else { return Ok(()) };
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, credentials)) if credentials.trim().as_bytes().ct_eq(token.as_bytes()).into() => Ok(()),
            _ => Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "the token is missing or wrong; send the header Authorization: Bearer TOKEN",
            )),
        }
    }

    fn is_allowed(&self, site: &Authority) -> bool {
        self.hosts
            .iter()
            .any(|host| [site.host(), site.as_str()].iter().any(|name| host.eq_ignore_ascii_case(name)))
    }
}

fn is_loopback(site: &Authority) -> bool {
    let address = site.host().trim_matches(['[', ']']).parse::<IpAddr>();
    site.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(address: [u8; 4], host: &str, origin: Option<&str>) -> bool {
        let mut headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
        headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
        Access::new(address.into(), vec!["proxy.test".to_owned()], None)
            .check_host_and_origin(&headers)
            .is_ok()
    }

    #[test]
    fn loopback_takes_only_its_own_names_and_its_own_page() {
        let local = [127, 0, 0, 1];
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080", "proxy.test:443"] {
            assert!(
                passes(local, host, None) && passes(local, host, Some(&format!("http://{host}"))),
                "{host}"
            );
        }
        for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "localhost@other.test", ""]
        {
            assert!(!passes(local, host, None), "{host}");
        }
        for origin in ["null", "http://other.test", "http://localhost:3000", "localhost:8080"] {
            assert!(!passes(local, "localhost:8080", Some(origin)), "{origin}");
        }
        assert!(passes(local, "localhost:8080", Some("https://proxy.test")));
        assert!(passes([0; 4], "other.test", None));
    }
}
