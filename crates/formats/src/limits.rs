//! Limits that keep one document from crashing the process or exhausting its memory.

use std::io::Read;

use gistr_sync::cancel::CancelFlag;

use crate::{Error, Format};

/// How deep HTML and XML elements may nest.
pub(crate) const MAX_DEPTH: usize = 1000;
/// Room for a parser that recurses to [`MAX_DEPTH`]. Only the pages that get touched cost memory.
const PARSER_STACK_BYTES: usize = 16 << 20;
const MAX_GZIP_LAYERS: usize = 4;

pub(crate) const TOO_DEEP: Error = Error::TooComplex { what: "levels of nesting", limit: MAX_DEPTH };

pub(crate) fn check_size(bytes: usize, limit: usize) -> Result<(), Error> {
    if bytes > limit { Err(Error::TooLarge { limit }) } else { Ok(()) }
}

/// Reads to the end, but never more than one byte past `limit`.
pub(crate) fn read_capped(reader: impl Read, expected: usize, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(expected.min(limit));
    reader.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    check_size(bytes.len(), limit)?;
    Ok(bytes)
}

/// Decompresses `bytes` if they are gzipped, repeatedly, since a server may gzip a file that already was.
pub(crate) fn gunzip(mut bytes: Vec<u8>, limit: usize) -> Result<Vec<u8>, Error> {
    for _ in 0..=MAX_GZIP_LAYERS {
        if !bytes.starts_with(b"\x1f\x8b\x08") {
            return Ok(bytes);
        }
        let decoder = flate2::bufread::MultiGzDecoder::new(bytes.as_slice());
        bytes = read_capped(decoder, bytes.len(), limit).map_err(|error| match error {
            Error::Io(cause) => Error::Damaged { format: "gzip", cause: cause.to_string() },
            other => other,
        })?;
    }
    Err(Error::TooComplex { what: "layers of gzip", limit: MAX_GZIP_LAYERS })
}

/// Runs a parser on a thread of its own, so that its panic is an error for this file alone and its depth
/// does not depend on how much stack the caller has left.
pub(crate) fn isolated<T: Send>(
    format: Format,
    parse: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    // WebAssembly has no threads. A panic there ends the instance, and the npm package makes a new one.
    if cfg!(target_family = "wasm") {
        return parse();
    }
    let flag = CancelFlag::current();
    let parse = move || flag.run(parse);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("gistr-parser".into()).stack_size(PARSER_STACK_BYTES);
        match thread.spawn_scoped(scope, parse)?.join().map_err(|payload| payload.downcast::<Error>()) {
            Ok(Ok(parsed)) => parsed,
            Ok(Err(cancelled)) => std::panic::resume_unwind(Box::new(cancelled)),
            Err(Ok(reason)) => Err(*reason),
            Err(Err(_)) => Err(Error::damaged(format, "the parser failed on it")),
        }
    })
}

/// Ends an [`isolated`] parser from inside a library's callback, which has no way to return an error.
/// Unlike a panic, it prints nothing.
pub(crate) fn abort_parser(reason: Error) -> ! {
    std::panic::resume_unwind(Box::new(reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_parser_becomes_an_error() {
        let error = isolated::<()>(Format::Pdf, || panic!("broken")).unwrap_err();
        assert!(matches!(error, Error::Damaged { format: "pdf", .. }));
    }
}
