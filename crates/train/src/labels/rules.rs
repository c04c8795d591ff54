//! Labels a sentence by its position and by the words, word pairs and names that it shares with a line of the summary.
//!
//! The paper fitted its weights to documents that people had labelled, and does not give them. These are ours, with the
//! threshold set so that about 30% of a news article's sentences pass, as there.

use gistr_text::{Language, scan_terms};
use gistr_trainable::text::{TokenizedDocument, named_entities};
use rustc_hash::FxHashSet;

const WORDS: f32 = 0.5;
const PAIRS: f32 = 0.3;
const NAMES: f32 = 0.1;
const POSITION: f32 = 0.1;
const THRESHOLD: f32 = 0.17;

/// Returns a sentence's content words and all its bigrams.
fn grams(text: &str, language: Language) -> [FxHashSet<(u64, u64)>; 2] {
    let mut terms = Vec::new();
    scan_terms(text, language, |term| terms.push(term));
    let words = terms.iter().filter(|term| !term.is_stop_word).map(|term| (term.key, 0));
    [words.collect(), terms.windows(2).map(|pair| (pair[0].key, pair[1].key)).collect()]
}

pub(super) fn labels(sentences: &[String], summaries: &[String], language: Language) -> Vec<bool> {
    let lines = summaries.iter().flat_map(|summary| summary.lines());
    let lines: Vec<_> = lines.map(|line| (line, grams(line, language))).collect();
    let each =
        sentences.iter().zip(named_entities(&TokenizedDocument::new(sentences, false).sentences)).enumerate();
    let label = |(at, (sentence, names)): (usize, (&String, Vec<String>))| {
        let sentence_grams = grams(sentence, language);
        lines.iter().any(|(line, line_grams)| {
            let [words, pairs] = [0, 1].map(|n| {
                line_grams[n].intersection(&sentence_grams[n]).count() as f32
                    / line_grams[n].len().max(1) as f32
            });
            let names = names.iter().filter(|name| line.contains(*name)).count().min(2) as f32 / 2.0;
            WORDS * words + PAIRS * pairs + NAMES * names + POSITION / (1 + at) as f32 >= THRESHOLD
        })
    };
    each.map(label).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn position_and_names_decide_a_weak_match() {
        // One of the line's four content words is 0.125, and under the threshold.
        let sentences = [
            "A storm came.",
            "Rain fell.",
            "Snow fell.",
            "It was a storm.",
            "It was in Ashby.",
            "The dam held.",
        ];
        let labels = super::labels(
            &sentences.map(str::to_owned),
            &["Ashby dam held, storm or not".to_owned()],
            gistr_text::Language::ENGLISH,
        );
        assert_eq!(labels, [true, false, false, false, true, true]);
    }
}
