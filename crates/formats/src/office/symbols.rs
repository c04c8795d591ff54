//! The characters of the fonts Symbol and Wingdings, which draw other signs than their codes say.

/// Symbol's codes from 0x20 on, and from 0xA0 on.
const SYMBOL: [&str; 2] = [
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
];

/// Returns what `font` draws for `c`. Word processors store such a code as it is, or plus 0xF000.
pub(super) fn drawn(font: &str, c: char) -> char {
    let code = match u32::from(c) {
        code @ (0x20..=0xFF | 0xF020..=0xF0FF) => code as usize & 0xFF,
        _ => return c,
    };
    let sign = match (font.trim_end_matches(|c: char| c.is_ascii_digit()), code) {
        ("Symbol", 0xF2) => Some('∫'),
        ("Symbol", 0xA0..) if c != '\u{a0}' => SYMBOL[1].chars().nth(code - 0xA0),
        ("Symbol", ..0x80) => SYMBOL[0].chars().nth(code - 0x20),
        ("Wingdings", 0x6F | 0x71 | 0x72 | 0xA8) => Some('☐'),
        ("Wingdings", 0x78 | 0xFD) => Some('☒'),
        ("Wingdings", 0xFE) => Some('☑'),
        ("Wingdings", 0xFB) => Some('✗'),
        ("Wingdings", 0xFC) => Some('✓'),
        ("Wingdings", 0xDF | 0xE7) => Some('←'),
        ("Wingdings", 0xE0 | 0xE8) => Some('→'),
        ("Wingdings", 0x4A) => Some('☺'),
        ("Wingdings", 0x4C) => Some('☹'),
        _ => None,
    };
    sign.unwrap_or(c)
}
