//! Turns bytes into a string, finding the encoding where it is not known.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memmem;

use crate::Error;

/// How much of a file's start decides whether it is binary, UTF-16 or neither.
const SAMPLE_BYTES: usize = 8 << 10;
/// How much the code page detector reads, from the first byte outside ASCII.
const DETECTOR_BYTES: usize = 128 << 10;

/// Finds an encoding by its web name, or by the name that Python, iconv or Windows gives it.
pub(crate) fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let name = name.trim().to_ascii_lowercase();
    let alias = match name.replace(['-', '_'], "").as_str() {
        "utf8sig" | "cp65001" => "utf-8".into(),
        "utf16" | "utf16le" | "ucs2" => "utf-16le".into(),
        "utf16be" => "utf-16be".into(),
        "cp932" => "shift_jis".into(),
        "cp936" => "gbk".into(),
        "cp949" | "euckr" => "euc-kr".into(),
        "cp950" => "big5".into(),
        "cp874" => "windows-874".into(),
        "eucjp" => "euc-jp".into(),
        "latin9" => "iso-8859-15".into(),
        "macroman" => "macintosh".into(),
        bare => bare.to_owned(),
    };
    [name.replace('_', "-"), alias]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

/// Decodes `bytes`, without a copy if they are UTF-8. `named` is the user's word and `declared` the file's
/// or the server's own, which is often wrong and so yields to bytes that are plainly UTF-8.
pub(crate) fn decode(
    bytes: Vec<u8>,
    named: Option<&'static Encoding>,
    declared: Option<&'static Encoding>,
    warnings: &mut Vec<String>,
) -> Result<String, Error> {
    if let Some(text) = decode_utf32(&bytes) {
        return Ok(text);
    }
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let known = match Encoding::for_bom(sample).map(|(encoding, _)| encoding).or(named) {
        None if looks_binary(sample) => Some(utf16_without_mark(sample).ok_or(Error::Binary)?),
        None if sample.is_ascii() && memmem::find(sample, b"\x1b$B").is_some() => Some(ISO_2022_JP),
        known => known,
    };
    let bytes = if known.is_none_or(|encoding| encoding == UTF_8) {
        match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => error.into_bytes(),
        }
    } else {
        bytes
    };
    let encoding = known
        .or_else(|| is_mostly_utf8(&bytes).then_some(UTF_8))
        .or(declared.filter(|declared| declared.output_encoding() != UTF_8))
        .unwrap_or_else(|| guess_code_page(&bytes));
    let (text, had_errors) = match encoding == UTF_8 {
        true => encoding.decode_without_bom_handling(&bytes),
        false => encoding.decode_with_bom_removal(&bytes),
    };
    if had_errors {
        let line = 1 + text.split('\u{fffd}').next().map_or(0, |before| before.matches('\n').count());
        warnings.push(format!(
            "bytes that are not {} were replaced with \u{fffd}, first on line {line}; \
             if the encoding is another, name it with --encoding",
            encoding.name()
        ));
    }
    Ok(text.into_owned())
}

/// The charset that a `<meta>` tag or an XML declaration near the start names.
pub(crate) fn declared_in_markup(bytes: &[u8]) -> Option<&'static Encoding> {
    if !bytes.trim_ascii_start().starts_with(b"<") {
        return None;
    }
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(SAMPLE_BYTES)]).to_ascii_lowercase();
    head.split('<').filter_map(|rest| rest.split('>').next()).find_map(|tag| {
        let key = if tag.starts_with("meta") {
            "charset"
        } else {
            tag.starts_with("?xml").then_some("encoding")?
        };
        let value = tag.split_once(key)?.1.trim_start_matches([' ', '=', '"', '\'']);
        encoding_named(value.split([' ', '"', '\'', ';', '/']).next()?)
    })
}

fn decode_utf32(bytes: &[u8]) -> Option<String> {
    let (units, _) = bytes.as_chunks::<4>();
    let value = match units.first()? {
        [0xff, 0xfe, 0, 0] => u32::from_le_bytes,
        [0, 0, 0xfe, 0xff] => u32::from_be_bytes,
        _ => return None,
    };
    units[1..].iter().map(|&unit| char::from_u32(value(unit))).collect()
}

/// Text has white space, and terminal output has escapes, bells and backspaces, but neither has many other
/// control bytes. Zeros that only pad the end do not count.
fn looks_binary(sample: &[u8]) -> bool {
    let end = sample.iter().rposition(|&byte| byte != 0).map_or(usize::MAX, |last| last + 2);
    let sample = &sample[..sample.len().min(end)];
    let controls = sample.iter().filter(|&&byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f)).count();
    let is_utf8 = str::from_utf8(sample).map_or_else(|error| error.error_len().is_none(), |_| true);
    controls >= 2 && controls * if is_utf8 { 16 } else { 100 } > sample.len()
}

/// The byte order in which nearly all of `sample` reads as characters in everyday use.
fn utf16_without_mark(sample: &[u8]) -> Option<&'static Encoding> {
    let (pairs, _) = sample.as_chunks::<2>();
    let rate = |encoding, value: fn([u8; 2]) -> u16| {
        let units = || pairs.iter().map(|&pair| value(pair));
        let common = units().filter(|unit| {
            matches!(unit, 9..=13 | 0x20..=0x7e | 0xa0..=0x12ff | 0x1e00..=0x27bf | 0x3000..=0x30ff
                | 0x4e00..=0x9fff | 0xac00..=0xd7a3 | 0xd83c..=0xd83e | 0xdc00..=0xdfff | 0xfe0f | 0xff00..=0xffef)
        });
        let ascii = units().filter(|unit| matches!(unit, 9..=13 | 0x20..=0x7e)).count();
        let marked = ascii > 0 || units().any(|unit| unit == 0x3002);
        (marked && common.count() * 100 >= pairs.len() * 97).then_some((ascii, encoding))
    };
    let orders = [rate(UTF_16BE, u16::from_be_bytes), rate(UTF_16LE, u16::from_le_bytes)];
    orders.into_iter().flatten().max_by_key(|&(ascii, _)| ascii).map(|(_, encoding)| encoding)
}

/// Text in a code page forms valid UTF-8 sequences only by accident, far less often than invalid ones.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad, mut last_bad) = (0, 0, &[][..]);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        if !chunk.invalid().is_empty() {
            bad += 1;
            last_bad = chunk.invalid();
        }
    }
    // One bad byte in ASCII is most likely an accent or a curly quote, unless it is none in Windows-1252.
    let lone_stray =
        bad == 1 && (good > 0 || matches!(last_bad, [0x81 | 0x8d | 0x8f | 0x90 | 0x9d | 0xfe | 0xff]));
    good >= 2 * bad || lone_stray
}

fn guess_code_page(bytes: &[u8]) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTOR_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}
