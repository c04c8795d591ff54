//! The labels of numbered paragraphs, which a file stores only as a pattern. The text may refer to them.

pub(crate) const LEVELS: usize = 10;

/// The current number at each level of a list, or `None` where a level has had no item since the one above.
#[derive(Default)]
pub(crate) struct Counters([Option<u32>; LEVELS]);

impl Counters {
    /// Counts an item at `level`, whose first item has the number `start`. `restart` sets the number regardless.
    pub fn advance(&mut self, level: usize, start: u32, restart: Option<u32>) {
        let level = level.min(LEVELS - 1);
        self.0[level] = restart.or(self.0[level].map(|number| number.saturating_add(1))).or(Some(start));
        self.0[level + 1..].fill(None);
    }

    /// Writes the number of `level` in `format`.
    pub fn label(&self, level: usize, start: u32, format: &str) -> String {
        label(self.0.get(level).copied().flatten().unwrap_or(start), format)
    }
}

/// Writes `number` in `format`, which is Word's name, or OpenDocument's and HTML's.
pub(crate) fn label(number: u32, format: &str) -> String {
    match (format, number) {
        ("lowerLetter" | "a", 1..=260) => letters(number),
        ("upperLetter" | "A", 1..=260) => letters(number).to_uppercase(),
        ("lowerRoman" | "i", 1..=3999) => roman(number),
        ("upperRoman" | "I", 1..=3999) => roman(number).to_uppercase(),
        ("decimalZero", _) => format!("{number:02}"),
        ("none" | "", _) => String::new(),
        _ => number.to_string(),
    }
}

/// After z come aa and bb.
fn letters(number: u32) -> String {
    char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat(number.div_ceil(26) as usize)
}

fn roman(mut number: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut text = String::new();
    for (value, sign) in values.into_iter().zip("m cm d cd c xc l xl x ix v iv i".split(' ')) {
        text += &sign.repeat((number / value) as usize);
        number %= value;
    }
    text
}

/// Returns the marker of a list item. A plain number is written as in every other format, and an empty label as a dash.
pub(crate) fn marker(label: &str) -> String {
    /// A pattern is used once for each item, so a long one would multiply a small file.
    const MAX_BYTES: usize = 60;
    let label = label[..label.floor_char_boundary(MAX_BYTES)].trim();
    match label.strip_suffix(['.', ')']).unwrap_or(label) {
        "" => "- ".into(),
        digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => format!("{digits}. "),
        _ => format!("{label} "),
    }
}
