//! Chooses a proxy by the address's scheme, as curl does. ureq takes the first variable that is set, whatever the scheme,
//! and connects directly if it cannot use that one.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;

use crate::parse_http_url;

/// The name of an environment variable that holds no usable proxy. Its value is left out, since it may have a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not the address of an http, https or socks proxy; correct it or unset it")]
pub struct InvalidProxy(String);

/// Returns the proxy that the environment names for `url`.
pub fn proxy_for(url: &str) -> Result<Option<Proxy>, InvalidProxy> {
    choose(url, |name| std::env::var(name).ok())
}

/// Says why a request for `url` failed. It names a proxy that was in the way, since the fault may be the proxy's.
pub fn describe(error: ureq::Error, proxy: Option<&Proxy>, url: &str) -> String {
    let is_connection =
        matches!(error, ureq::Error::Io(_) | ureq::Error::HostNotFound | ureq::Error::ConnectProxyFailed(_));
    let cause = match error {
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    };
    match proxy
        .filter(|proxy| is_connection && parse_http_url(url).is_some_and(|url| !proxy.is_no_proxy(&url)))
    {
        Some(proxy) => {
            format!("{cause}, through the proxy {}:{} that the environment names", proxy.host(), proxy.port())
        }
        None => cause,
    }
}

fn choose(url: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, InvalidProxy> {
    let variable = |prefix: &str| {
        let name = format!("{prefix}_proxy");
        let mut found = [name.to_lowercase(), name.to_uppercase()]
            .into_iter()
            .filter_map(|name| Some((lookup(&name)?, name)));
        found.find(|(value, _)| !value.trim().is_empty())
    };
    let Some((address, name)) =
        variable(url.split(':').next().unwrap_or_default()).or_else(|| variable("all"))
    else {
        return Ok(None);
    };
    let parsed = Proxy::new(address.trim()).map_err(|_| InvalidProxy(name.clone()))?;
    let mut builder = Proxy::builder(parsed.protocol())
        .host(parsed.host())
        .port(parsed.port())
        .resolve_target(parsed.resolve_target());
    builder = parsed.username().into_iter().fold(builder, |builder, user| builder.username(user));
    builder = parsed.password().into_iter().fold(builder, |builder, password| builder.password(password));
    let own_host = parse_http_url(url).and_then(|url| url.host().map(str::to_owned)).unwrap_or_default();
    let own_address = own_host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    for host in variable("no")
        .iter()
        .flat_map(|(hosts, _)| hosts.split(','))
        .map(str::trim)
        .filter(|host| !host.is_empty())
    {
        if host.parse::<IpNet>().is_ok_and(|range| own_address.is_some_and(|own| range.contains(&own))) {
            builder = builder.no_proxy(&own_host);
        }
        // A name also covers its subdomains.
        let name = host.trim_start_matches('.');
        builder = builder.no_proxy(name).no_proxy(&format!(".{name}"));
    }
    builder.build().map(Some).map_err(|_| InvalidProxy(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy that a request for `url` would go through.
    fn used(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>, InvalidProxy> {
        let lookup =
            |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, value)| (*value).to_owned());
        let proxy = choose(url, lookup)?.filter(|proxy| !proxy.is_no_proxy(&url.parse().unwrap()));
        Ok(proxy.map(|proxy| format!("{:?} {}:{}", proxy.protocol(), proxy.host(), proxy.port())))
    }

    #[test]
    fn the_scheme_chooses_the_variable_and_all_proxy_comes_last() {
        let all = [
            ("http_proxy", "plain.test:81"),
            ("HTTPS_PROXY", "http://secure.test:82"),
            ("ALL_PROXY", "socks5://any.test:83"),
        ];
        assert_eq!(used("http://a.test/", &all).unwrap().unwrap(), "Http plain.test:81");
        assert_eq!(used("HTTPS://a.test/", &all).unwrap().unwrap(), "Http secure.test:82");
        assert_eq!(used("http://a.test/", &all[1..]).unwrap().unwrap(), "Socks5 any.test:83");
        assert_eq!(used("https://a.test/", &[all[0], ("https_proxy", "")]), Ok(None));
    }

    #[test]
    fn no_proxy_covers_a_host_and_its_subdomains() {
        let variables = [("all_proxy", "p.test:1"), ("NO_PROXY", "localhost, a.test")];
        let is_direct = |url| used(url, &variables).unwrap().is_none();
        assert_eq!(
            ["http://localhost:9/", "http://a.test/", "http://b.a.test/", "http://ba.test/"].map(is_direct),
            [true, true, true, false]
        );
    }

    #[test]
    fn no_proxy_covers_a_range_of_addresses() {
        let variables = [("all_proxy", "p.test:1"), ("no_proxy", "192.0.2.0/25")];
        let is_direct = |url| used(url, &variables).unwrap().is_none();
        assert_eq!(["http://192.0.2.7:9/", "http://192.0.2.200/"].map(is_direct), [true, false]);
    }

    #[test]
    fn a_failure_names_the_proxy_only_if_it_was_used() {
        let cause = |url| {
            let lookup = |name: &str| match name {
                "all_proxy" => Some("http://me:secret@p.test:81".to_owned()),
                "no_proxy" => Some("b.test".to_owned()),
                _ => None,
            };
            describe(std::io::Error::other("refused").into(), choose(url, lookup).unwrap().as_ref(), url)
        };
        assert_eq!(
            cause("http://a.test/"),
            "refused, through the proxy p.test:81 that the environment names"
        );
        assert_eq!(cause("http://b.test/"), "refused");
    }

    #[test]
    fn an_unusable_proxy_is_refused_without_showing_its_password() {
        let error =
            used("http://a.test/", &[("ALL_PROXY", "gopher://me:secret@p.test")]).unwrap_err().to_string();
        assert!(error.starts_with("ALL_PROXY is not") && !error.contains("secret"));
    }
}
