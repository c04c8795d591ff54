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
    // Excel keeps 15 digits, and so shows 0.1 + 0.2 as 0.3.
    let rounded = |number: f64| format!("{number:.14e}").parse().unwrap_or(number);
    let format = format.split(';').next().unwrap_or_default();
    let is_percent = format.split('"').step_by(2).any(|part| part.replace("\\%", "").contains('%'));
    // In `[$€-407]` the dollar only opens the bracket.
    let currency = match format.split_once("[$") {
        Some((_, rest)) => rest.split(['-', ']']).next().unwrap_or_default(),
        None => format.matches(['$', '€', '£', '¥', '₹', '₩', '%']).next().unwrap_or_default(),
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
            (501.0, "00000", "00501"),
        ] {
            assert_eq!(number_text(number, format), expected);
        }
    }
}
