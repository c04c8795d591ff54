//! Detects an encoding.
//!
//! `encoding_rs` reads byte-order marks, and `chardetng` chooses among the code pages. The code here covers
//! what neither does: UTF-16 without a mark, binary data, and text with a few invalid bytes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memmem;

use crate::BinaryData;

/// How many bytes at the start of a file [`sniff`] examines.
pub(crate) const SAMPLE_BYTES: usize = 8 << 10;
/// How many bytes of a document `chardetng` reads, counted from the first byte outside ASCII.
const DETECTOR_BYTES: usize = 128 << 10;

/// What the bytes are. This only matters when they are ambiguous.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Input {
    /// A whole file, which has one encoding.
    Document,
    /// A part of a corpus, whose rows may come from files in different encodings.
    Rows,
}

/// Returns the encoding if the first bytes settle it, or `None` if it is UTF-8 or a code page.
pub(crate) fn sniff(
    bytes: &[u8],
    forced: Option<&'static Encoding>,
    input: Input,
) -> Result<Option<&'static Encoding>, BinaryData> {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let known = Encoding::for_bom(sample).map(|(encoding, _)| encoding).or(forced);
    // A corpus in UTF-16 has a zero in its first character. Control bytes further on are just part of a row.
    let may_be_utf16 = input == Input::Document || sample.iter().take(2).any(|&byte| byte == 0);
    match known.or_else(|| utf16_by_zero_bytes(sample).filter(|_| input == Input::Rows)) {
        None if may_be_utf16 && looks_binary(sample) => {
            utf16_by_characters(sample).map(Some).ok_or(BinaryData)
        }
        // `chardetng` rules this encoding out at one misplaced escape, which joining two texts produces.
        None if sample.is_ascii() && memmem::find(sample, b"\x1b$B").is_some() => Ok(Some(ISO_2022_JP)),
        known => Ok(known),
    }
}

/// Chooses between UTF-8, the `declared` code page and the one that `chardetng` guesses, in that order.
pub(crate) fn guess(bytes: &[u8], declared: Option<&'static Encoding>, input: Input) -> &'static Encoding {
    if is_mostly_utf8(bytes, input) {
        return UTF_8;
    }
    declared.filter(|declared| declared.output_encoding() != UTF_8).unwrap_or_else(|| {
        let end = match input {
            Input::Document => bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTOR_BYTES),
            Input::Rows => bytes.len(),
        };
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[..end], input == Input::Document && end == bytes.len());
        detector.guess(None, Utf8Detection::Deny)
    })
}

/// Tells damaged UTF-8 from a code page, which forms valid sequences only by accident. `chardetng` rules
/// UTF-8 out at the first invalid byte, so one stray byte would garble every accent in the file.
fn is_mostly_utf8(bytes: &[u8], input: Input) -> bool {
    let valid = || bytes.utf8_chunks().flat_map(|chunk| chunk.valid().bytes());
    let invalid = || bytes.utf8_chunks().map(|chunk| chunk.invalid()).filter(|bytes| !bytes.is_empty());
    if input == Input::Rows {
        // Half is enough, because the rows that are not UTF-8 are then decoded one by one.
        return valid().filter(|byte| !byte.is_ascii()).count() >= invalid().map(<[u8]>::len).sum();
    }
    let characters = valid().filter(|&byte| byte >= 0xc0).count();
    match invalid().count() {
        // One invalid byte in ASCII is probably an accent or a curly quote, unless Windows-1252 hardly uses it.
        1 => {
            characters > 0
                || matches!(invalid().next(), Some([0x81 | 0x8d | 0x8f | 0x90 | 0x9d | 0xfe | 0xff]))
        }
        errors => characters >= 2 * errors,
    }
}

/// Whether a file is binary after a long header of text, as a model's weights or an installer is.
pub(crate) fn is_mostly_binary(bytes: &[u8]) -> bool {
    let is_binary = |quarter: &usize| {
        let rest = &bytes[bytes.len() / 4 * quarter..];
        let sample = &rest[..rest.len().min(SAMPLE_BYTES)];
        // A log may have a stretch of zeros from a crash.
        looks_binary(sample) && sample.utf8_chunks().count() * 100 > sample.len()
    };
    bytes.len() > SAMPLE_BYTES && (1..4).filter(is_binary).count() >= 2
}

/// Whether `sample` has many control bytes. White space, the escapes, bells and backspaces of terminal output,
/// and zeros that pad the end do not count.
fn looks_binary(sample: &[u8]) -> bool {
    let end = sample.iter().rposition(|&byte| byte != 0).map_or(usize::MAX, |last| last + 2);
    let sample = &sample[..sample.len().min(end)];
    let controls = sample.iter().filter(|&&byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f)).count();
    let is_utf8 = str::from_utf8(sample).map_or_else(|error| error.error_len().is_none(), |_| true);
    controls >= 2 && controls * if is_utf8 { 16 } else { 100 } > sample.len()
}

/// Finds the byte order, if any, in which nearly all of `sample` is characters in everyday use.
fn utf16_by_characters(sample: &[u8]) -> Option<&'static Encoding> {
    let (pairs, _) = sample.as_chunks::<2>();
    let score = |encoding, value: fn([u8; 2]) -> u16| {
        let units = || pairs.iter().map(|&pair| value(pair));
        let common = units().filter(|unit| {
            matches!(unit, 9..=13 | 0x20..=0x7e | 0xa0..=0x12ff | 0x1e00..=0x27bf | 0x3000..=0x30ff
                | 0x4e00..=0x9fff | 0xac00..=0xd7a3 | 0xd83c..=0xd83e | 0xdc00..=0xdfff | 0xfe0f | 0xff00..=0xffef)
        });
        let ascii = units().filter(|unit| matches!(unit, 9..=13 | 0x20..=0x7e)).count();
        let has_text = ascii > 0 || units().any(|unit| unit == 0x3002);
        (has_text && common.count() * 100 >= pairs.len() * 97).then_some((ascii, encoding))
    };
    let orders = [score(UTF_16BE, u16::from_be_bytes), score(UTF_16LE, u16::from_le_bytes)];
    orders.into_iter().flatten().max_by_key(|&(ascii, _)| ascii).map(|(_, encoding)| encoding)
}

/// Finds the byte order of ASCII stored as UTF-16, where every other byte is zero. A corpus starts with an
/// ASCII header or key, so this works whatever script follows. A document need not start with ASCII.
fn utf16_by_zero_bytes(sample: &[u8]) -> Option<&'static Encoding> {
    let zeros = |parity| sample.iter().take(256).skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > 2 + 4 * even => Some(UTF_16LE),
        (even, odd) if even > 2 + 4 * odd => Some(UTF_16BE),
        _ => None,
    }
}
