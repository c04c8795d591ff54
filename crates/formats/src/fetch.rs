//! Reads a document from an `http` or `https` address.

use std::time::{Duration, Instant};

use ureq::http::Response;
use ureq::{Body, Proxy, ResponseExt};

use crate::limits::{check_size, read_capped};
use crate::read::{SourceHints, read_with_hints};
use crate::{Error, Format, ParsedDocument, ReadOptions};

/// The limit covers the whole request, so that a server cannot stall it by sending a byte now and then.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: u32 = 10;

/// Fetches and reads a document, within 30 seconds and the size limit.
pub fn read_url(url: &str, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    read_url_within(url, TIME_LIMIT, options)
}

fn read_url_within(url: &str, time_limit: Duration, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    options.validate()?;
    let response = follow_redirects(url, time_limit)?;
    let body = response.body();
    check_size(body.content_length().unwrap_or(0).try_into().unwrap_or(usize::MAX), options.max_bytes)?;
    let by_name = Format::from_file_name(response.get_uri().path());
    let name = response.get_uri().path().to_owned();
    let hints = SourceHints {
        name: &name,
        format: match body.mime_type().and_then(format_of_media_type) {
            // Servers send `text/plain` for any text that they do not recognize, and code hosts do so on
            // purpose.
            None | Some(Format::Text) if by_name.is_some() => by_name,
            by_type => by_type,
        },
        encoding: body.charset().and_then(|name| gistr_encoding::for_label(name.trim_matches('"'))),
    };
    match read_capped(response.into_body().into_reader(), 0, options.max_bytes) {
        Ok(bytes) => read_with_hints(bytes, hints, options),
        Err(Error::Io(error)) => Err(failure(error.into(), time_limit, None, url)),
        Err(error) => Err(error),
    }
}

/// ureq could follow them, but the proxy depends on each address's scheme.
fn follow_redirects(url: &str, time_limit: Duration) -> Result<Response<Body>, Error> {
    let (mut url, started) = (url.to_owned(), Instant::now());
    for _ in 0..=MAX_REDIRECTS {
        let proxy = gistr_http::proxy_for(&url).map_err(|error| Error::Fetch { cause: error.to_string() })?;
        let time_left = time_limit.saturating_sub(started.elapsed());
        let agent = gistr_http::config()
            .proxy(proxy)
            .timeout_global(Some(time_left))
            .max_redirects(0)
            .build()
            .new_agent();
        let response = agent.get(&url).header("Accept-Encoding", "gzip").call();
        let response = response.map_err(|error| failure(error, time_limit, agent.config().proxy(), &url))?;
        if !response.status().is_redirection() {
            return Ok(response);
        }
        let location = response.headers().get("location").and_then(|location| location.to_str().ok());
        let target = location.and_then(|location| gistr_http::resolve_redirect(response.get_uri(), location));
        url = target
            .ok_or_else(|| Error::Fetch { cause: "it redirects to no http or https address".into() })?
            .to_string();
    }
    Err(failure(ureq::Error::TooManyRedirects, time_limit, None, &url))
}

fn format_of_media_type(media_type: &str) -> Option<Format> {
    Some(match media_type.trim().to_ascii_lowercase().as_str() {
        "text/plain" => Format::Text,
        "text/markdown" | "text/x-markdown" => Format::Markdown,
        "text/html" | "application/xhtml+xml" => Format::Html,
        "message/rfc822" => Format::Email,
        "text/vtt" => Format::Vtt,
        "application/x-subrip" => Format::Srt,
        _ => return None,
    })
}

fn failure(error: ureq::Error, time_limit: Duration, proxy: Option<&Proxy>, url: &str) -> Error {
    let cause = match error {
        ureq::Error::StatusCode(code) => {
            let reason = ureq::http::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason());
            format!("the server answered {code} {}", reason.unwrap_or_default()).trim_end().into()
        }
        ureq::Error::Timeout(_) => format!("it took longer than the limit of {time_limit:?}"),
        ureq::Error::TooManyRedirects => format!("it went past the limit of {MAX_REDIRECTS} redirects"),
        other => gistr_http::describe(other, proxy, url),
    };
    Error::Fetch { cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_never_answers_meets_the_time_limit() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", silent.local_addr().unwrap());
        let error = read_url_within(&url, Duration::from_millis(50), &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains("longer than the limit of 50ms"), "{error}");
    }
}
