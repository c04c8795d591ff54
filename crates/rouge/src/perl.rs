//! The scores of the Perl script ROUGE-1.5.5, with the quirks that published figures depend on.

use rustc_hash::FxHashMap;

use crate::{Limit, Metric, Score, lcs, overlap};

/// A text as the script reads it.
pub(crate) struct Text {
    /// The tokens within the limit.
    tokens: Vec<u32>,
    /// The lines that ROUGE-L compares, which under a byte limit may go past it.
    lines: Vec<Vec<u32>>,
}

impl Text {
    pub fn new(text: &str, limit: Option<Limit>, mut encode: impl FnMut(&str) -> Vec<u32>) -> Self {
        let mut encode_all = |lines: Vec<&str>| Vec::from_iter(lines.into_iter().map(&mut encode));
        let tokens = encode_all(cut(text, limit, true)).concat();
        // For ROUGE-L, the script measures each line against the whole byte limit.
        let lines = encode_all(cut(text, limit, !matches!(limit, Some(Limit::Bytes(_)))));
        Self { tokens, lines }
    }
}

/// Returns the lines up to the first that reaches the limit, which is cut there. Line breaks do not count.
fn cut(text: &str, limit: Option<Limit>, is_cumulative: bool) -> Vec<&str> {
    let (mut kept, mut used) = (Vec::new(), 0);
    for line in text.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        let (size, room) = match limit {
            None => (0, None),
            Some(Limit::Bytes(max)) => {
                (line.len(), (used + line.len() >= max).then(|| Limit::Bytes(max - used)))
            }
            Some(Limit::Words(max)) => {
                let words = line.split_whitespace().count();
                (words, (used + words >= max).then(|| Limit::Words(max - used)))
            }
        };
        kept.push(room.map_or(line, |room| room.truncate(line)));
        if room.is_some() {
            break;
        }
        used += if is_cumulative { size } else { 0 };
    }
    kept
}

/// Sums the counts over the references, as the script does by default.
pub(crate) fn score(metric: Metric, candidate: &Text, references: &[Text]) -> Score {
    let counts = |reference: &Text| match metric {
        Metric::N(n) => overlap::ngram_counts(&candidate.tokens, &reference.tokens, n),
        Metric::Su4 => overlap::clipped_counts(skip_units(&candidate.tokens), skip_units(&reference.tokens)),
        Metric::L | Metric::Lsum => {
            let [mut available, in_reference] =
                [candidate, reference].map(|text| lcs::token_counts(&text.tokens));
            clip(&mut available, &in_reference);
            let hits = lcs::union_hits(&candidate.lines, &reference.lines, available);
            [hits, candidate.tokens.len(), reference.lines.iter().map(Vec::len).sum()]
        }
    };
    let add = |sum: [usize; 3], counts: [usize; 3]| std::array::from_fn(|at| sum[at] + counts[at]);
    Score::from_counts(references.iter().map(counts).fold([0; 3], add))
}

fn clip(counts: &mut FxHashMap<u32, usize>, most: &FxHashMap<u32, usize>) {
    counts.iter_mut().for_each(|(token, count)| *count = (*count).min(most.get(token).copied().unwrap_or(0)));
}

/// The script leaves out the last unigram.
fn skip_units(tokens: &[u32]) -> impl Iterator<Item = (u32, Option<u32>)> {
    let mut units = Vec::from_iter(overlap::skip_units(tokens));
    units.pop();
    units.into_iter()
}
