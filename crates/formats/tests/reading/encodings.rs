use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, GBK, ISO_2022_JP, KOI8_R, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252,
};
use gistr_formats::ReadOptions;
use gistr_text::Layout;

use crate::support::{gzip, read, read_with, refusal};

const FRENCH: &str = "Le bac part à midi, et le café près du quai reste ouvert jusqu’à l’été.";
const POLISH: &str =
    "Prom odpływa w południe, a kawiarnia przy nabrzeżu będzie otwarta aż do późnej jesieni.";
const RUSSIAN: &str = "Паром уходит в полдень, а кафе у причала открыто до самого вечера.";
const JAPANESE: &str = "フェリーは正午に出発します。港のそばの喫茶店は夕方まで開いています。";
const CHINESE: &str = "渡轮中午出发，码头旁边的咖啡馆一直营业到晚上。我们可以在那里等船。";
const TRADITIONAL: &str = "渡輪中午出發，碼頭旁邊的咖啡館一直營業到晚上。我們可以在那裡等船。";
const KOREAN: &str = "여객선은 정오에 출발하고 부두 옆의 카페는 저녁까지 문을 엽니다.";

#[test]
fn utf8_comes_back_byte_for_byte_in_the_same_buffer() {
    let file = "\u{feff}One cafe\u{301}.\r\nTwo.\rThree.\0";
    let bytes = file.as_bytes().to_vec();
    let buffer = bytes.as_ptr();
    let reading = gistr_formats::read_bytes(bytes, None, &ReadOptions::default()).unwrap();
    assert_eq!((reading.text.as_str(), reading.text.as_ptr()), (file, buffer));
    assert_eq!((reading.layout, reading.warnings.len()), (Layout::Plain, 0));
}

#[test]
fn utf16_is_read_in_either_order_with_or_without_a_mark() {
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
    let cases = [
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
    for (text, encoding) in cases {
        assert_eq!(read(encoding.encode(text).0).text, text, "{}", encoding.name());
    }
}

#[test]
fn a_stray_byte_leaves_the_rest_utf8_and_is_reported() {
    let reading = read([FRENCH.as_bytes(), b"\nBad \xe9 byte."].concat());
    assert_eq!(reading.text, format!("{FRENCH}\nBad \u{fffd} byte."));
    assert!(reading.warnings[0].contains("line 2"), "{:?}", reading.warnings);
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
fn gzip_is_taken_off_even_twice_and_a_cut_one_is_refused() {
    let once = gzip(FRENCH.as_bytes());
    assert_eq!(read(gzip(&once)).text, FRENCH);
    assert!(refusal(&once[..once.len() / 2]).contains("not a readable gzip file"));
}

#[test]
fn binary_data_is_refused() {
    let noise: Vec<u8> =
        (1..4000u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    for bytes in
        [&noise[..], &[0; 100], b"\x89PNG\r\n\x1a\n", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0>\0"]
    {
        assert!(refusal(bytes).contains("binary"));
    }
}
