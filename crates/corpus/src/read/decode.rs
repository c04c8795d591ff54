//! Text in any common encoding to UTF-8.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::source::Stream;

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The encoding of a file that starts with `head`, unless it is UTF-8.
pub(super) fn other_encoding(head: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return (encoding != UTF_8).then_some(encoding);
    }
    if let Some(encoding) = unmarked_utf16(head) {
        return Some(encoding);
    }
    // The head may end inside a character, and a few damaged rows do not change what the rest is.
    let head = &head[..head.iter().rposition(u8::is_ascii).unwrap_or(0)];
    let (valid, invalid) = count_non_ascii(head);
    (invalid > valid).then(|| guess(head))
}

pub(super) fn to_utf8(stream: Stream, encoding: &'static Encoding) -> Stream {
    Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(stream))
}

/// The text of one row, or `None` if it is damaged UTF-8.
///
/// A file in a code page passes for UTF-8 if its first accent comes late, so such rows are decoded here.
pub(super) fn row_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    UTF_8.decode_without_bom_handling_and_without_replacement(bytes).or_else(|| {
        let (valid, invalid) = count_non_ascii(bytes);
        (invalid > valid).then(|| guess(bytes).decode_without_bom_handling_and_without_replacement(bytes))?
    })
}

/// Headers and JSON start in ASCII, where UTF-16 has a zero in every other byte.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |parity| head.iter().take(256).skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > 2 + 4 * even => Some(UTF_16LE),
        (even, odd) if even > 2 + 4 * odd => Some(UTF_16BE),
        _ => None,
    }
}

/// How many bytes outside ASCII are part of valid UTF-8, and how many are not.
fn count_non_ascii(bytes: &[u8]) -> (usize, usize) {
    bytes.utf8_chunks().fold((0, 0), |(valid, invalid), chunk| {
        (
            valid + chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count(),
            invalid + chunk.invalid().len(),
        )
    })
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    detector.guess(None, Utf8Detection::Deny)
}
