use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GBK, ISO_2022_JP, KOI8_R, SHIFT_JIS, UTF_8, WINDOWS_1250, WINDOWS_1251,
    WINDOWS_1252,
};
use gistr_corpus::{Reader, RowDocument};
use gistr_formats::ReadOptions;
use gistr_text::Layout;

use crate::support::{error_message, gzip, read, read_with};

const FRENCH: &str = "Le bac part à midi, et le café près du quai reste ouvert jusqu’à l’été.";
const POLISH: &str =
    "Prom odpływa w południe, a kawiarnia przy nabrzeżu będzie otwarta aż do późnej jesieni.";
const RUSSIAN: &str = "Паром уходит в полдень, а кафе у причала открыто до самого вечера.";
const JAPANESE: &str = "フェリーは正午に出発します。港のそばの喫茶店は夕方まで開いています。";
const CHINESE: &str = "渡轮中午出发，码头旁边的咖啡馆一直营业到晚上。我们可以在那里等船。";
const TRADITIONAL: &str = "渡輪中午出發，碼頭旁邊的咖啡館一直營業到晚上。我們可以在那裡等船。";
const KOREAN: &str = "여객선은 정오에 출발하고 부두 옆의 카페는 저녁까지 문을 엽니다.";

const CODE_PAGES: [(&str, &Encoding); 11] = [
    (FRENCH, WINDOWS_1252),
    ("It isn’t late.", WINDOWS_1252),
    (POLISH, WINDOWS_1250),
    (RUSSIAN, WINDOWS_1251),
    (RUSSIAN, KOI8_R),
    (JAPANESE, SHIFT_JIS),
    (JAPANESE, EUC_JP),
    (JAPANESE, ISO_2022_JP),
    (CHINESE, GBK),
    (TRADITIONAL, BIG5),
    (KOREAN, EUC_KR),
];

#[test]
fn utf8_comes_back_byte_for_byte_in_the_same_buffer() {
    let file = "\u{feff}One cafe\u{301}.\r\nTwo.\rThree.\0";
    let bytes = file.as_bytes().to_vec();
    let buffer = bytes.as_ptr();
    let document = gistr_formats::read_bytes(bytes, None, &ReadOptions::default()).unwrap();
    assert_eq!((document.text.as_str(), document.text.as_ptr()), (file, buffer));
    assert_eq!((document.layout, document.warnings.len()), (Layout::Plain, 0));
}

#[test]
fn utf16_is_read_in_either_order_with_or_without_a_bom() {
    for text in ["Hi.", FRENCH, RUSSIAN, JAPANESE, CHINESE, KOREAN, "नौका दोपहर को निकलती है।"]
    {
        for mark in ["", "\u{feff}"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = format!("{mark}{text}").encode_utf16().flat_map(order).collect();
                assert_eq!(read(bytes).text, text);
            }
        }
    }
}

#[test]
fn code_pages_are_detected() {
    for (text, encoding) in CODE_PAGES {
        assert_eq!(read(encoding.encode(text).0).text, text, "{}", encoding.name());
    }
}

/// Reads `bytes` as the only row of a table with one column, under `header` in the same encoding.
fn read_as_row(header: &[u8], bytes: &[u8]) -> String {
    let mut rows = Reader::from_bytes([header, bytes].concat(), &Default::default()).unwrap();
    match rows.next().unwrap().unwrap().parse().unwrap().documents.remove(0) {
        RowDocument::Text { text, .. } => text,
        RowDocument::File(path) => panic!("{} is a file", path.display()),
    }
}

#[test]
fn the_same_bytes_give_the_same_text_as_a_document_and_as_a_row() {
    for (text, encoding) in CODE_PAGES.into_iter().chain([(RUSSIAN, UTF_8)]) {
        let check = |header: &[u8], bytes: &[u8]| {
            let texts =
                [read(bytes).text, read_as_row(header, bytes), gistr_encoding::decode(bytes).unwrap()];
            assert_eq!(texts, [text; 3], "{}", encoding.name());
        };
        check(b"text\n", &encoding.encode(text).0);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let utf16 = |text: &str| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
            check(&utf16("text\n"), &utf16(text));
            check(&utf16("\u{feff}text\n"), &utf16(text));
        }
    }
}

#[test]
fn utf32_is_read_in_either_order() {
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes: Vec<u8> = format!("\u{feff}{FRENCH}").chars().flat_map(|c| order(c.into())).collect();
        assert_eq!(read(bytes).text, FRENCH);
    }
}

#[test]
fn joined_texts_in_iso_2022_jp_are_still_detected() {
    let text = read(ISO_2022_JP.encode(JAPANESE).0.repeat(2)).text;
    assert!(text.starts_with(JAPANESE) && text.ends_with(JAPANESE), "{text}");
}

#[test]
fn a_stray_byte_leaves_the_rest_utf8_and_is_reported() {
    let document = read([FRENCH.as_bytes(), b"\nBad \xe9 byte."].concat());
    assert_eq!(document.text, format!("{FRENCH}\nBad \u{fffd} byte."));
    assert!(document.warnings[0].to_string().contains("line 2"), "{:?}", document.warnings);
}

#[test]
fn a_named_encoding_overrules_detection_and_must_exist() {
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() };
    assert_eq!(read_with(b"caf\x8e", &named("mac_roman")).unwrap().text, "café");
    for name in ["latin-1", "UTF8", "cp1252", "Shift_JIS", "utf-16", "cp949"] {
        named(name).validate().unwrap();
    }
    assert!(named("klingon").validate().unwrap_err().to_string().contains("unknown encoding 'klingon'"));
}

#[test]
fn a_page_is_read_in_its_declared_charset_unless_it_is_plainly_utf8() {
    let page = |words: &[u8]| [b"<html><meta charset=iso-8859-15><p>", words].concat();
    assert_eq!(read(page(b"It costs 5 \xa4.")).text, "It costs 5 €.\n");
    assert_eq!(read(page("It costs 5 €.".as_bytes())).text, "It costs 5 €.\n");
}

#[test]
fn nested_gzip_is_decompressed_and_truncated_gzip_is_refused() {
    let once = gzip(FRENCH.as_bytes());
    assert_eq!(read(gzip(&once)).text, FRENCH);
    assert!(error_message(&once[..once.len() / 2]).contains("not a readable gzip file"));
}

#[test]
fn binary_data_is_refused() {
    let noise: Vec<u8> =
        (1..4000u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    for bytes in
        [&noise[..], &[0; 100], b"\x89PNG\r\n\x1a\n", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0"]
    {
        assert!(error_message(bytes).contains("binary"));
    }
    let after_a_header = [b"This is a header of text.\n".repeat(400), noise.repeat(20)].concat();
    assert!(error_message(&after_a_header).contains("binary"));
}
