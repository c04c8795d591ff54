//! Looks up encodings by name.

use encoding_rs::Encoding;

use crate::detect::SAMPLE_BYTES;

/// Finds an encoding by its WHATWG label, or by the name that Python, iconv or Windows gives it.
pub fn for_label(name: &str) -> Option<&'static Encoding> {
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

/// Finds the charset that a `<meta>` tag or an XML declaration names near the start of `bytes`.
pub fn declared_in_markup(bytes: &[u8]) -> Option<&'static Encoding> {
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
        for_label(value.split([' ', '"', '\'', ';', '/']).next()?)
    })
}
