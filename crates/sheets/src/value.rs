//! Writes a cell's value with what its number format adds to its meaning: a date, a percentage, a currency or leading
//! zeros. Rounding and grouping are left out, so no digit is lost.

use calamine::{DataRef, ExcelDateTime};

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
    // Excel keeps 15 digits, and so shows 0.1 + 0.2 as 0.3. A longer whole number may be an id, and is exact.
    let rounded = |number: f64| {
        if number.fract() == 0.0 { number } else { format!("{number:.14e}").parse().unwrap_or(number) }
    };
    // `_` and `*` make the next character a width to pad by.
    let mut pieces = format.split(';').next().unwrap_or_default().split(['_', '*']);
    let format = pieces.next().unwrap_or_default().to_owned()
        + &String::from_iter(pieces.flat_map(|piece| piece.chars().skip(1)));
    let is_percent = format.split('"').step_by(2).any(|part| part.replace("\\%", "").contains('%'));
    const SIGNS: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '%'];
    let quoted = format.split('"').skip(1).step_by(2).find(|literal| literal.contains(SIGNS));
    // In `[$€-407]` the dollar only opens the bracket.
    let currency = match format.split_once("[$") {
        Some((_, rest)) => rest.split(['-', ']']).next().unwrap_or_default(),
        None => quoted.or(format.matches(SIGNS).next()).unwrap_or_default().trim(),
    };
    if is_percent || currency == "%" {
        format!("{}%", rounded(if is_percent { number * 100.0 } else { number }))
    } else if !currency.is_empty() {
        format!("{}{currency}{}", if number < 0.0 { "-" } else { "" }, rounded(number.abs()))
    } else if format.len() <= 20 && format.bytes().all(|byte| byte == b'0') && number.fract() == 0.0 {
        format!("{number:0width$}", width = format.len())
    } else {
        rounded(number).to_string()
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
        ] {
            assert_eq!(number_text(number, format), expected);
        }
    }
}
