//! What to measure, and on how much of the candidate.

use std::fmt;
use std::str::FromStr;

/// Everything that a score depends on, apart from the texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Porter-stem ASCII words of more than three characters.
    pub stem: bool,
    /// Treat everything but ASCII letters and digits as a separator, as `rouge-score` does.
    pub ascii: bool,
    /// Score only the start of the candidate.
    pub limit: Option<Limit>,
    /// Cut the references at the limit too.
    pub limit_references: bool,
    /// Score as the Perl script ROUGE-1.5.5 does. This implies `ascii` and `limit_references`.
    pub perl: bool,
    /// The metrics, in the order that their scores are returned.
    pub metrics: Vec<Metric>,
}

impl Default for Config {
    fn default() -> Self {
        let metrics = vec![Metric::N(1), Metric::N(2), Metric::L, Metric::Lsum];
        Self { stem: false, ascii: false, limit: None, limit_references: false, perl: false, metrics }
    }
}

/// How much of a candidate counts, for limited-length recall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The first bytes of its UTF-8. A word may be cut, a character is not.
    Bytes(usize),
    /// The first words, as white space separates them.
    Words(usize),
}

impl Limit {
    pub(crate) fn truncate(self, text: &str) -> &str {
        match self {
            Self::Bytes(bytes) => &text[..text.floor_char_boundary(bytes)],
            Self::Words(words) => {
                let mut rest = text;
                for _ in text.split_whitespace().take(words) {
                    rest = rest.trim_start().trim_start_matches(|c: char| !c.is_whitespace());
                }
                &text[..text.len() - rest.len()]
            }
        }
    }
}

/// One member of the ROUGE family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    /// ROUGE-N: the overlap of n-grams of this length.
    N(usize),
    /// ROUGE-L: the longest common subsequence of the two texts.
    L,
    /// ROUGE-Lsum: the union of the longest common subsequences of their lines.
    Lsum,
    /// ROUGE-SU4: the overlap of unigrams, and of skip bigrams with at most four tokens between them.
    Su4,
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::N(n) => f.pad(&format!("rouge{n}")),
            Self::L => f.pad("rougeL"),
            Self::Lsum => f.pad("rougeLsum"),
            Self::Su4 => f.pad("rougeSU4"),
        }
    }
}

/// A name that is not a [`Metric`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown ROUGE metric {0:?}; use an n-gram length such as 1 or 2, or L, Lsum or SU4")]
#[non_exhaustive]
pub struct UnknownMetric(String);

impl FromStr for Metric {
    type Err = UnknownMetric;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let lower = name.trim().to_ascii_lowercase();
        let short = lower.strip_prefix("rouge").map_or(&*lower, |rest| rest.trim_start_matches(['-', '_']));
        match (short, short.parse()) {
            ("l", _) => Ok(Self::L),
            ("lsum", _) => Ok(Self::Lsum),
            ("su4", _) => Ok(Self::Su4),
            (_, Ok(n @ 1..)) => Ok(Self::N(n)),
            _ => Err(UnknownMetric(name.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_parse_from_long_and_short_names() {
        for metric in [Metric::N(1), Metric::N(12), Metric::L, Metric::Lsum, Metric::Su4] {
            assert_eq!(metric.to_string().parse(), Ok(metric));
        }
        assert_eq!("2".parse(), Ok(Metric::N(2)));
        assert_eq!("su4".parse(), Ok(Metric::Su4));
        assert_eq!("ROUGE-L".parse(), Ok(Metric::L));
        for name in ["", "0", "-1", "rouge", "W"] {
            assert!(name.parse::<Metric>().is_err(), "{name}");
        }
    }

    #[test]
    fn limits_keep_line_breaks_and_whole_characters() {
        assert_eq!(Limit::Words(3).truncate(" red  fox\nran off"), " red  fox\nran");
        assert_eq!(Limit::Words(usize::MAX).truncate("red fox"), "red fox");
        assert_eq!(Limit::Words(0).truncate("red fox"), "");
        assert_eq!(Limit::Bytes(4).truncate("café"), "caf");
        assert_eq!(Limit::Bytes(99).truncate("café"), "café");
    }
}
