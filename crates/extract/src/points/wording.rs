//! Turns of phrase that mark an English sentence as a definition, a commitment, an aside or a stumble.

use gistr_sync::LazyLock;
use regex::bytes::{RegexSet, RegexSetBuilder};

const PATTERNS: [&str; 14] = [
    r"…|\.\.\.|--",
    r"you know|i mean|, like|sort of|kind of",
    r"\bi think|\bi guess|\bi don",
    r"\b(is|are) (a|an|the) ",
    r"^\W*(this|the) (document|paper|guide|policy|report|proposal|spec|agreement|release|post|chapter|section)",
    r"\b(we|i)('ll|’ll| will| should| need| are going|'re going| propose)|\blet('|’)s",
    r"\b(decided|agreed|resolved|consensus|action item|the plan is|the decision)",
    r"\b(not|no|never)\b",
    r"\b(because|so that|therefore|in order)\b",
    r"^\W*(but|however)\b",
    r"^\W*(if|when)\b",
    r"^\W*(it|this|these|they|he|she|that)\b",
    r"\b(also|can|may)\b",
    r"\b(was|were|had)\b",
];
pub(super) const WORDING: usize = PATTERNS.len();

/// For each pattern, 1 if `sentence` matches it.
pub(super) fn wording(sentence: &str) -> [f32; WORDING] {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSetBuilder::new(PATTERNS)
            .unicode(false)
            .case_insensitive(true)
            .build()
            .expect("every summary uses the patterns")
    });
    let matches = SET.matches(sentence.as_bytes());
    std::array::from_fn(|pattern| f32::from(matches.matched(pattern)))
}
