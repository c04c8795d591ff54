//! Parses addresses, and resolves redirects for clients that follow them themselves.

use ureq::http::Uri;

/// Parses an `http` or `https` address that has a host.
pub fn parse_http_url(url: &str) -> Option<Uri> {
    let uri: Uri = url.parse().ok()?;
    (matches!(uri.scheme_str()?, "http" | "https") && !uri.host()?.is_empty()).then_some(uri)
}

/// Resolves a redirect's `location` against `base`. Returns `None` if it is not an `http` or `https` address.
pub fn resolve_redirect(base: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    parse_http_url(&if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else if location.starts_with('?') {
        format!("{scheme}://{authority}{}{location}", base.path())
    } else if location.split(['/', '?']).next()?.contains(':') {
        location.to_owned()
    } else {
        format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/')?.0)
    })
}
