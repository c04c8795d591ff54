//! Chooses a proxy by the address's scheme, as curl does. ureq takes the first variable that is set, whatever the scheme,
//! and connects directly if it cannot use that one.

use ureq::Proxy;

/// The name of an environment variable that holds no usable proxy. Its value is left out, since it may have a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} is not the address of an http, https or socks proxy; correct it or unset it")]
pub struct InvalidProxy(String);

/// Returns the proxy that the environment names for `url`.
pub fn proxy_for(url: &str) -> Result<Option<Proxy>, InvalidProxy> {
    choose(url, |name| std::env::var(name).ok())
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
    for host in variable("no")
        .iter()
        .flat_map(|(hosts, _)| hosts.split(','))
        .map(str::trim)
        .filter(|host| !host.is_empty())
    {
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
    fn an_unusable_proxy_is_refused_without_showing_its_password() {
        let error =
            used("http://a.test/", &[("ALL_PROXY", "gopher://me:secret@p.test")]).unwrap_err().to_string();
        assert!(error.starts_with("ALL_PROXY is not") && !error.contains("secret"));
    }
}
