//! Rewrites a summary in its document's words. A word that the document lacks is replaced by one with the same stem, or
//! else by its nearest neighbour by embedding, or else is dropped. The paper drops the whole row in that case, which
//! without embeddings would be most rows.

use gistr_text::{Language, scan_terms};
use gistr_trainable::text::{Word, join, words};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Vectors;

/// The minimum cosine similarity between a word and its replacement.
const MIN_COSINE: f32 = 0.6;

#[derive(Debug, Default, PartialEq)]
pub(super) struct InOwnWords {
    /// The rewritten summary, with one sentence on each line.
    pub text: String,
    pub swapped: usize,
    pub dropped: usize,
}

pub(super) fn in_own_words(
    sentences: &[String],
    summary: &str,
    language: Language,
    vectors: Option<&Vectors>,
) -> InOwnWords {
    let mut keys = FxHashSet::default();
    let document_words: Vec<Word<'_>> = sentences
        .iter()
        .flat_map(|sentence| words(sentence))
        .filter(|word| keys.insert(word.key.clone()))
        .collect();
    let stem = |word: &Word<'_>| {
        let mut terms = Vec::new();
        scan_terms(&word.text, language, |term| terms.push(term));
        terms.pop().filter(|term| term.range.len() == word.text.len())
    };
    let by_stem: FxHashMap<u64, &Word<'_>> =
        document_words.iter().rev().filter_map(|word| Some((stem(word)?.key, word))).collect();
    // Function words and numbers are all near each other, and do not mean the same.
    let vector = |word: &Word<'_>| {
        let is_content_word =
            || stem(word).is_some_and(|term| !term.is_stop_word) && !word.key.contains(char::is_numeric);
        vectors?.get(&word.key).filter(|_| is_content_word())
    };
    let candidates: Vec<_> =
        document_words.iter().rev().filter_map(|word| Some((vector(word)?, word))).collect();
    let nearest = |word: &Word<'_>| {
        let wanted = vector(word)?;
        let near = candidates
            .iter()
            .map(|(other, word)| (cosine(&wanted, other), *word))
            .filter(|(cosine, _)| *cosine >= MIN_COSINE);
        near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
    };
    let (mut result, mut lines) = (InOwnWords::default(), Vec::new());
    for line in summary.lines().map(words) {
        let kept = line.iter().filter_map(|word| {
            if keys.contains(&word.key) {
                return Some(word);
            }
            let swap = stem(word).and_then(|term| by_stem.get(&term.key).copied()).or_else(|| nearest(word));
            *if swap.is_some() { &mut result.swapped } else { &mut result.dropped } += 1;
            swap
        });
        lines.extend(Some(join(kept.map(|word| &*word.text))).filter(|line| !line.is_empty()));
    }
    InOwnWords { text: lines.join("\n"), ..result }
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_word_is_swapped_by_stem_or_by_embedding_or_dropped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "gale 1 0.2\nstorm 1 0\nroads 0 1\nquickly -1 0\n40 1 1\n41 1 1\n").unwrap();
        let vectors = Vectors::read(file.path(), |_| true).unwrap();
        let sentences = ["The storm closed 40 roads.".to_owned()];
        let made = |vectors| {
            in_own_words(&sentences, "Gale closes 41 roads quickly.\nOops", Language::ENGLISH, vectors)
        };
        assert_eq!(made(None), InOwnWords { text: "closed roads.".to_owned(), swapped: 1, dropped: 4 });
        assert_eq!(
            made(Some(&vectors)),
            InOwnWords { text: "storm closed roads.".to_owned(), swapped: 2, dropped: 3 }
        );
    }
}
