//! Parsers for the values of options.

/// Parses a whole number of at least 1.
pub fn count(value: &str) -> Result<usize, String> {
    match value.trim().parse::<i128>() {
        Ok(count @ 1..) => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
        Ok(_) => Err("it must be at least 1".to_owned()),
        Err(_) => Err("give a whole number, at least 1; for a share of the input, use --ratio".to_owned()),
    }
}

/// Parses a share over 0 and up to 1, such as `0.2` or `20%`.
pub fn ratio(value: &str) -> Result<f64, String> {
    let (number, whole) = value.strip_suffix('%').map_or((value, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse::<f64>().map(|number| number / whole).ok();
    share
        .filter(|&share| share > 0.0 && share <= 1.0)
        .ok_or_else(|| "give a share over 0 and up to 1, such as 0.2 or 20%".to_owned())
}

/// Parses a size in bytes, such as `4096`, `64k`, `512MiB` or `1G`. Each unit is 1,024 of the one before.
pub fn size(value: &str) -> Result<usize, String> {
    let digits = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = value[digits.len()..].to_ascii_lowercase();
    let power = ["", "k", "m", "g"]
        .iter()
        .position(|known| *known == unit.trim_end_matches('b').trim_end_matches('i'));
    let bytes = digits
        .trim()
        .parse::<usize>()
        .ok()
        .zip(power)
        .and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
    bytes.filter(|&bytes| bytes > 0).ok_or_else(|| "give a size such as 4096, 64K, 512M or 1G".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_and_sizes_take_their_usual_spellings() {
        assert_eq!((ratio("20%"), ratio("0.2"), ratio("1")), (Ok(0.2), Ok(0.2), Ok(1.0)));
        assert!(["0", "-0.5", "20", "101%", "NaN", "half"].iter().all(|value| ratio(value).is_err()));
        assert_eq!(
            (size("4096"), size("64k"), size("2 MiB"), size("1GB")),
            (Ok(4096), Ok(65536), Ok(2 << 20), Ok(1 << 30))
        );
        assert!(["0", "1x", "-1", "99999999999999999G"].iter().all(|value| size(value).is_err()));
    }
}
