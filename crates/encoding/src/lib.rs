//! Turns bytes into text. This is the only place where gistr detects an encoding.
//!
//! Call [`decode`] for the bytes of a file. [`decode_with`] also takes hints, and a corpus that may not fit
//! in memory goes through [`decode_stream`] and [`decode_row`]. All four share one detector.
//!
//! ```
//! assert_eq!(gistr_encoding::decode(b"Caf\xe9 cr\xe8me")?, "Café crème");
//! assert_eq!(gistr_encoding::decode("\u{feff}Café crème")?, "Café crème");
//! # Ok::<(), gistr_encoding::BinaryData>(())
//! ```

mod detect;
mod labels;

use std::borrow::Cow;
use std::io::Read;

pub use encoding_rs::Encoding;
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use detect::Input;
pub use labels::{declared_in_markup, for_label};

/// The byte-order mark of UTF-8.
pub const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

/// The bytes are not text in any encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is binary data, not text")]
pub struct BinaryData;

/// What is known about the encoding before the bytes are examined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// The encoding that the user chose. Only a byte-order mark overrides it.
    pub forced: Option<&'static Encoding>,
    /// The encoding that the file or its server declares. That is often wrong, so valid UTF-8 overrides it.
    pub declared: Option<&'static Encoding>,
}

/// The result of [`decode_with`].
#[derive(Clone, Debug)]
pub struct Decoded {
    /// The text. UTF-8 keeps its byte-order mark, so that offsets into the text are offsets into the file.
    pub text: String,
    /// The encoding that was used, if some bytes were invalid in it and became U+FFFD.
    pub invalid_in: Option<&'static Encoding>,
}

/// Decodes a whole file and removes its byte-order mark. Invalid bytes become U+FFFD.
///
/// # Errors
///
/// Fails if the bytes are binary data.
pub fn decode(bytes: impl Into<Vec<u8>>) -> Result<String, BinaryData> {
    let mut text = decode_with(bytes.into(), Hints::default())?.text;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Decodes a whole file with the help of `hints`. Valid UTF-8 is not copied.
///
/// # Errors
///
/// Fails if the bytes look binary, unless a byte-order mark or [`Hints::forced`] gives their encoding.
pub fn decode_with(mut bytes: Vec<u8>, hints: Hints) -> Result<Decoded, BinaryData> {
    if let Some(text) = decode_utf32(&bytes) {
        return Ok(Decoded { text, invalid_in: None });
    }
    let known = detect::sniff(&bytes, hints.forced, Input::Document)?;
    if known.is_none_or(|encoding| encoding == UTF_8) {
        match String::from_utf8(bytes) {
            Ok(text) => return Ok(Decoded { text, invalid_in: None }),
            Err(error) => bytes = error.into_bytes(),
        }
    }
    if known.is_none() && detect::is_mostly_binary(&bytes) {
        return Err(BinaryData);
    }
    let encoding = known.unwrap_or_else(|| detect::guess(&bytes, hints.declared, Input::Document));
    let (text, had_errors) = match encoding == UTF_8 {
        true => encoding.decode_without_bom_handling(&bytes),
        false => encoding.decode_with_bom_removal(&bytes),
    };
    Ok(Decoded { text: text.into_owned(), invalid_in: had_errors.then_some(encoding) })
}

/// Transcodes a stream of rows to UTF-8 as it is read. `head` is a copy of its first bytes.
///
/// A stream that starts as UTF-8 is returned unchecked, so pass each of its rows to [`decode_row`].
pub fn decode_stream(stream: Box<dyn Read + Send>, head: &[u8]) -> Box<dyn Read + Send> {
    // The head may end inside a character, which must not count as invalid UTF-8.
    let whole_characters = &head[..head.iter().rposition(u8::is_ascii).unwrap_or(0)];
    // The corpus reader reports a binary file itself, when it finds no header.
    let known = detect::sniff(head, None, Input::Rows).unwrap_or(None);
    match known.unwrap_or_else(|| detect::guess(whole_characters, None, Input::Rows)) {
        encoding if encoding == UTF_8 => stream,
        encoding => Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(stream)),
    }
}

/// Decodes one row from [`decode_stream`], or returns `None` if the row is damaged.
///
/// A file in a code page passes for UTF-8 if its first accent comes after the head, so a row that is not
/// UTF-8 gets a guess of its own.
pub fn decode_row(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let decode_as =
        |encoding: &'static Encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes);
    decode_as(UTF_8).or_else(|| decode_as(detect::guess(bytes, None, Input::Rows)))
}

/// Decodes UTF-32 with a byte-order mark, which `encoding_rs` does not support.
fn decode_utf32(bytes: &[u8]) -> Option<String> {
    let (units, _) = bytes.as_chunks::<4>();
    let value = match units.first()? {
        [0xff, 0xfe, 0, 0] => u32::from_le_bytes,
        [0, 0, 0xfe, 0xff] => u32::from_be_bytes,
        _ => return None,
    };
    units[1..].iter().map(|&unit| char::from_u32(value(unit))).collect()
}
