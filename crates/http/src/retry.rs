//! Reads how long a server asks a client to wait.

use std::time::{Duration, SystemTime};

use ureq::http::HeaderMap;

/// Returns the wait from `Retry-After`, from OpenAI's `Retry-After-Ms`, or from the `t` of a `RateLimit` header.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |date: &str| {
        Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let in_milliseconds = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    let until_reset =
        || header("ratelimit")?.split([';', ',']).find_map(|part| seconds(part.trim().strip_prefix("t=")?));
    in_milliseconds
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(until_reset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_header_is_read_and_nonsense_is_ignored() {
        let wait = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
                .map(|wait| wait.as_secs_f64())
        };
        assert_eq!(wait("retry-after", "7"), Some(7.0));
        assert_eq!(wait("retry-after-ms", "250"), Some(0.25));
        assert_eq!(wait("ratelimit", "\"resolvers\";r=0;t=42"), Some(42.0));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(0.0));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait("retry-after", &later).is_some_and(|wait| (3000.0..=3600.0).contains(&wait)));
        assert_eq!(["-1", "soon", "1e400"].map(|value| wait("retry-after", value)), [None; 3]);
    }
}
