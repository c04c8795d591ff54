//! Which pages of a PDF to read.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A set of pages, counted from 1 and written like `4`, `3-9`, `3-` or `1,4-6`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pages(Vec<RangeInclusive<u32>>);

impl Pages {
    /// Whether the set includes `page`.
    pub fn contains(&self, page: u32) -> bool {
        self.0.iter().any(|range| range.contains(&page))
    }
}

fn parse_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    let (first, last) = match (first.trim(), last.trim()) {
        ("", last) => (1, last.parse().ok()?),
        (first, "") => (first.parse().ok()?, u32::MAX),
        (first, last) => (first.parse().ok()?, last.parse().ok()?),
    };
    (1 <= first && first <= last).then_some(first..=last)
}

impl FromStr for Pages {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let ranges: Option<_> = text.split(',').map(parse_range).collect();
        ranges.map(Self).ok_or_else(|| Error::BadPages(text.into()))
    }
}

impl fmt::Display for Pages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, range) in self.0.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            match (*range.start(), *range.end()) {
                (first, u32::MAX) => write!(f, "{comma}{first}-")?,
                (first, last) if first == last => write!(f, "{comma}{first}")?,
                (first, last) => write!(f, "{comma}{first}-{last}")?,
            }
        }
        Ok(())
    }
}

impl TryFrom<String> for Pages {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Pages> for String {
    fn from(pages: Pages) -> Self {
        pages.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_open_ranges_select_their_pages_and_print_as_written() {
        let pages: Pages = "1, 4-6,9-".parse().unwrap();
        assert_eq!((1..=10).filter(|&page| pages.contains(page)).collect::<Vec<_>>(), [1, 4, 5, 6, 9, 10]);
        assert_eq!(serde_json::to_string(&pages).unwrap(), "\"1,4-6,9-\"");
        assert_eq!(serde_json::from_str::<Pages>("\"1,4-6,9-\"").unwrap(), pages);
    }

    #[test]
    fn page_zero_and_backward_or_empty_ranges_are_refused() {
        for text in ["0", "5-3", "", "-", "1,,2", "two"] {
            assert!(text.parse::<Pages>().is_err(), "{text}");
        }
    }
}
