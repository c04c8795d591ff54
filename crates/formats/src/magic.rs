//! Detects binary formats by their magic numbers.

use memchr::memmem;

use crate::Error;

const UNPACK: &str = "unpack it first";
const OCR: &str = "run OCR on it first";
const TRANSCRIBE: &str = "read its subtitles or a transcript";

/// Unsupported formats that users are likely to try: the magic number, a description and a remedy.
const UNSUPPORTED: &[(&[u8], &str, &str)] = &[
    (b"{\\rtf1", "an RTF document", "save it as DOCX or ODT"),
    (b"%!PS-", "a PostScript file", "convert it to PDF"),
    (b"\x89PNG\r\n", "a binary file (a PNG image)", OCR),
    (b"\xff\xd8\xff", "a binary file (a JPEG image)", OCR),
    (b"II*\0", "a binary file (a TIFF image)", OCR),
    (b"MM\0*", "a binary file (a TIFF image)", OCR),
    (b"\x1a\x45\xdf\xa3", "a binary file (a video)", TRANSCRIBE),
    (b"OggS\0", "a binary file (a recording)", TRANSCRIBE),
    (b"\xfd7zXZ\0", "an xz archive", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", UNPACK),
    (b"BZh91AY&SY", "a bzip2 archive", UNPACK),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", UNPACK),
];

pub(crate) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// A PDF may have junk before its header, but so may a text that mentions one: the trailer settles it.
pub(crate) fn is_pdf(bytes: &[u8]) -> bool {
    let Some(start) = memmem::find(&bytes[..bytes.len().min(1024)], b"%PDF-") else { return false };
    let tail = &bytes[bytes.len().saturating_sub(1024)..];
    let header_fills_line = !matches!(bytes.get(start + 8..start + 10), Some([b' ', b'a'..=b'z']));
    (start == 0 && header_fills_line)
        || (memmem::find(tail, b"startxref").is_some() && tail.trim_ascii_end().ends_with(b"%%EOF"))
}

/// Returns an error that names the format, if it is recognized but unsupported.
pub(crate) fn reject_unsupported(bytes: &[u8]) -> Result<(), Error> {
    if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        // A DOCX with a password is stored in the same container as the old Office formats.
        let stream_name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        return Err(match memmem::find(bytes, &stream_name) {
            Some(_) => Error::Locked,
            None => Error::Unsupported {
                what: "an old binary Office file (.doc, .xls, .ppt or .msg)",
                remedy: "save it as DOCX, XLSX, PPTX or .eml",
            },
        });
    }
    if bytes.get(257..262) == Some(b"ustar") && bytes[..257].contains(&0) {
        return Err(Error::Unsupported { what: "a tar archive", remedy: UNPACK });
    }
    match UNSUPPORTED.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
        Some(&(_, what, remedy)) => Err(Error::Unsupported { what, remedy }),
        None => Ok(()),
    }
}
