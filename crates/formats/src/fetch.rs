//! Reads a document from an `http` or `https` address.

use std::time::Duration;

use ureq::ResponseExt;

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
    let failure = |error| Error::Fetch { cause: describe(error, time_limit) };
    let proxy = gistr_http::proxy_for(url).map_err(|error| Error::Fetch { cause: error.to_string() })?;
    let response = gistr_http::config()
        .proxy(proxy)
        .timeout_global(Some(time_limit))
        .max_redirects(MAX_REDIRECTS)
        .build()
        .new_agent()
        .get(url)
        .header("Accept-Encoding", "gzip")
        .call()
        .map_err(failure)?;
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
        Err(Error::Io(error)) => Err(failure(error.into())),
        Err(error) => Err(error),
    }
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

fn describe(error: ureq::Error, time_limit: Duration) -> String {
    match error {
        ureq::Error::StatusCode(code) => {
            let reason = ureq::http::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason());
            format!("the server answered {code} {}", reason.unwrap_or_default()).trim_end().into()
        }
        ureq::Error::Timeout(_) => format!("it took longer than the limit of {time_limit:?}"),
        ureq::Error::TooManyRedirects => format!("it went past the limit of {MAX_REDIRECTS} redirects"),
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    }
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
