//! Writes a cell's value with what its number format adds to its meaning: a date, a percentage, a currency, a unit, a
//! scale or leading zeros. Rounding and grouping are left out, so no digit is lost.

use calamine::{DataRef, ExcelDateTime};

/// Excel allows no longer format.
const MAX_FORMAT_CHARS: usize = 255;
const SIGNS: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

pub(crate) fn text(value: &DataRef<'_>, format: &str) -> String {
    match value {
        DataRef::Int(number) => number_text(*number as f64, format),
        DataRef::Float(number) => number_text(*number, format),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::DateTime(date) => date_text(date),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn number_text(number: f64, format: &str) -> String {
    let NumberFormat { mut prefix, digits, mut suffix, scale } = NumberFormat::for_number(number, format);
    if suffix.contains(SIGNS) && prefix.is_empty() {
        prefix = std::mem::take(&mut suffix).trim().to_owned();
    }
    // Excel keeps 15 digits, and so shows 0.1 + 0.2 as 0.3. A longer whole number may be an id, and is exact.
    let scaled = number.abs() * scale;
    let rounded =
        if scaled.fract() == 0.0 { scaled } else { format!("{scaled:.14e}").parse().unwrap_or(scaled) };
    let is_padded = digits.len() <= 20 && digits.bytes().all(|byte| byte == b'0') && rounded.fract() == 0.0;
    let (sign, width) = (if number < 0.0 { "-" } else { "" }, if is_padded { digits.len() } else { 0 });
    format!("{sign}{}{rounded:0width$}{}", prefix.trim_start(), suffix.trim_end())
}

/// One section of a number format.
struct NumberFormat {
    prefix: String,
    /// The pattern of the number itself, such as `#,##0.0`.
    digits: String,
    suffix: String,
    /// What the value is multiplied by before it is shown.
    scale: f64,
}

impl NumberFormat {
    /// Returns the first section. Unless its words and scale surely hold for `number`, only its currency or percent sign is kept.
    fn for_number(number: f64, format: &str) -> Self {
        let first = Self::parse(format);
        let words = |section: &Self| [&*section.prefix, &*section.suffix].concat().replace(' ', "");
        let negative = format.split_once(';').filter(|_| number < 0.0).map(|(_, rest)| Self::parse(rest));
        // A condition, the fixed denominator of a fraction, or a point that is only drawn.
        let is_unusual =
            ["[>", "[<", "[=", "?/", "#/", "\".\"", "\\.", "!."].iter().any(|sign| format.contains(sign));
        if !is_unusual && negative.is_none_or(|negative| words(&negative) == words(&first)) {
            return first;
        }
        let is_percent = first.suffix.trim() == "%";
        let prefix =
            [first.prefix, first.suffix].into_iter().find(|part| part.contains(SIGNS)).unwrap_or_default();
        let scale = if is_percent { first.scale } else { 1.0 };
        Self { prefix, digits: String::new(), suffix: "%".repeat(is_percent.into()), scale }
    }

    fn parse(format: &str) -> Self {
        let ([mut prefix, mut digits, mut suffix], mut scale) = (<[String; 3]>::default(), 1.0);
        let format = format.replace("General", "#");
        let mut chars = format.chars().take(MAX_FORMAT_CHARS);
        while let Some(c) = chars.next().filter(|&c| c != ';') {
            let literal = if digits.is_empty() { &mut prefix } else { &mut suffix };
            match c {
                '"' => literal.extend(chars.by_ref().take_while(|&c| c != '"')),
                '\\' => literal.extend(chars.next().filter(|c| !"()+-".contains(*c))),
                // The next character is a width to pad by.
                '_' | '*' => _ = chars.next(),
                // `[$€-407]` names a currency and a locale. Other brackets hold a colour or a condition.
                '[' => {
                    let inside = String::from_iter(chars.by_ref().take_while(|&c| c != ']'));
                    literal.extend(inside.strip_prefix('$').and_then(|rest| rest.split('-').next()));
                }
                '0' | '#' | '?' | '.' | ',' => {
                    // What stands between digits only groups them, as in a phone number.
                    if c != ',' && c != '.' {
                        suffix.clear();
                    }
                    digits.push(c);
                }
                '(' | ')' | '+' | '-' | '@' => {}
                _ => {
                    scale *= if c == '%' { 100.0 } else { 1.0 };
                    literal.push(c);
                }
            }
        }
        if digits.is_empty() {
            prefix.clear();
        }
        // Each comma after the digits divides by a thousand.
        scale /= 1000f64.powi((digits.len() - digits.trim_end_matches(',').len()) as i32);
        Self { prefix, digits, suffix, scale }
    }
}

fn date_text(date: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_465.0;
    let days = date.as_f64();
    if !(0.0..=LAST_DAY).contains(&days) {
        return days.to_string();
    } else if date.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        return format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match date.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_its_meaning_and_its_digits() {
        for (number, format, expected) in [
            (0.1 + 0.2, "General", "0.3"),
            (0.075, "0.0%", "7.5%"),
            (7.5, r#"0.0"%""#, "7.5%"),
            (-1234.567, r##""$"#,##0.00;($#,##0.00)"##, "-$1234.567"),
            (12.0, "#,##0 [$€-407]", "€12"),
            (12.0, "[$-409]#,##0", "12"),
            (12.5, r##""HK$"#,##0"##, "HK$12.5"),
            (12.5, "0.0_%", "12.5"),
            (1_234_567_890_123_457.0, "0", "1234567890123457"),
            (501.0, "00000", "00501"),
            (12.5, r#""$"0.0"M""#, "$12.5M"),
            (900.0, r#"#,##0\ "CHF""#, "900 CHF"),
            (5.0, r#"General" mg""#, "5 mg"),
            (12_500_000.0, "#,##0.0,,", "12.5"),
            (2500.0, r#"0.0,"K""#, "2.5K"),
            (950.0, r#"[>999]$0.0,"K";$0"#, "$950"),
            (1.5, "# ?/8", "1.5"),
            (-500.0, r#"0 "Dr";0 "Cr""#, "-500"),
            (-0.05, "▲0%;▼0%", "-5%"),
            (12_345_678.0, r#"0"."0,"万""#, "12345678"),
            (1.0, r#""Yes";;"No""#, "1"),
            (5_550_142.0, r"000\-0000", "5550142"),
            (1234.5, "0.00E+00", "1234.5"),
            (0.75, "# ?/?", "0.75"),
            (-3.0, r#"_("$"* #,##0_);_("$"* \(#,##0\)"#, "-$3"),
        ] {
            assert_eq!(number_text(number, format), expected);
        }
    }
}
