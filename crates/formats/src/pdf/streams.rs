//! Checks a PDF's compressed streams against the size limit, which the PDF library cannot do as it inflates
//! them.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use memchr::memmem;

use crate::Error;
use crate::limits::check_size;

const MAX_LAYERS: usize = 4;

/// Inflates every stream only to count its bytes. Images are skipped, since they are never decoded.
pub(super) fn check_inflated_size(pdf: &[u8], limit: usize) -> Result<(), Error> {
    let (mut total, mut at) = (0, 0);
    while let Some(found) = memmem::find(&pdf[at..], b"stream") {
        let before = &pdf[at..at + found];
        let dictionary = &before[memmem::rfind(before, b" obj").unwrap_or(0)..];
        let is_picture = [&b"/Subtype/Image"[..], b"/Subtype /Image"]
            .iter()
            .any(|key| memmem::find(dictionary, key).is_some());
        let mut rest = pdf[at + found + b"stream".len()..].trim_ascii_start();
        if !is_picture && is_zlib(rest) {
            total += inflated_size(Box::new(&mut rest), limit - total);
            check_size(total, limit)?;
        }
        at = pdf.len() - rest.len();
    }
    Ok(())
}

fn is_zlib(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

fn inflated_size<'a>(mut stream: Box<dyn BufRead + 'a>, remaining: usize) -> usize {
    for _ in 0..MAX_LAYERS {
        if stream.fill_buf().is_ok_and(is_zlib) {
            stream = Box::new(BufReader::new(ZlibDecoder::new(stream)));
        }
    }
    let cap = (remaining as u64).saturating_add(1);
    let mut capped = stream.take(cap);
    // A truncated stream still counts for the bytes that it produced.
    let _ = io::copy(&mut capped, &mut io::sink());
    (cap - capped.limit()) as usize
}
