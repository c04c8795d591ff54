//! Turns the address that a user gives into that of the route.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::Error;

const ROUTE: &str = "/chat/completions";

pub(crate) struct Address {
    pub url: String,
    /// The address without its query, which may hold a secret.
    pub shown: String,
    pub is_loopback: bool,
}

impl Address {
    /// Accepts a server's root, the base of its API, or the route itself.
    pub fn parse(given: &str) -> Result<Self, Error> {
        let invalid = || {
            Error::Setting("it is not an http or https address, such as http://localhost:11434/v1".to_owned())
        };
        let uri: Uri = given.trim().parse().map_err(|_| invalid())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(invalid());
        };
        if authority.as_str().contains('@') {
            let variable = crate::KEY_VARIABLES[0];
            return Err(Error::Setting(format!("it has a user name or password; put the key in {variable}")));
        }
        let base = match uri.path().trim_end_matches('/') {
            "" => "/v1",
            path => path.strip_suffix(ROUTE).unwrap_or(path),
        };
        let (shown, host) =
            (format!("{scheme}://{authority}{base}{ROUTE}"), authority.host().trim_matches(['[', ']']));
        Ok(Self {
            url: uri.query().map_or_else(|| shown.clone(), |query| format!("{shown}?{query}")),
            shown,
            is_loopback: host.eq_ignore_ascii_case("localhost")
                || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_a_base_and_the_route_all_lead_to_the_route() {
        for given in ["http://[::1]:80", "http://[::1]:80/v1/", "http://[::1]:80/v1/chat/completions"] {
            let address = Address::parse(given).unwrap();
            assert!(address.url == "http://[::1]:80/v1/chat/completions" && address.is_loopback, "{given}");
        }
        let hosted = Address::parse("https://a.test/openai?key=k").unwrap();
        assert_eq!(
            [hosted.url, hosted.shown],
            ["https://a.test/openai/chat/completions?key=k", "https://a.test/openai/chat/completions"]
        );
        assert!(!hosted.is_loopback);
        assert!(
            ["localhost:8080", "ftp://a.test", "http://me:k@a.test", ""]
                .iter()
                .all(|given| Address::parse(given).is_err())
        );
    }
}
