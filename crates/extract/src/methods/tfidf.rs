//! tf-idf, in three forms. A unit counts as a document, unless `--idf` names a corpus.
//!
//! - With a query or title (Liu et al. 2018): the sum, over its words, of term frequency in the unit times idf.
//!   A unit's heading counts as part of it.
//! - Without: the mean over the unit's content words of term frequency in the input times idf.
//! - Words (Komatsuzaki 2018): term frequency in the sentence times idf, a sentence counting as a document.
//!   Our additions: stop words lose ties, and a query boosts the sentences that match it.

use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Granularity, Input, Settings};

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let idf = |counts: &SparseMatrix| match settings.idf {
        Some(corpus) => terms.info.iter().map(|info| corpus.weight(info.key)).collect(),
        None => counts.idf(),
    };
    if input.granularity == Granularity::Word {
        let sentences =
            (0..input.sentences.len()).map(|sentence| terms.of_sentence(sentence).iter().copied());
        let counts = SparseMatrix::from_terms(terms.len(), sentences);
        return selection.take_words_by_mean(&word_scores(input, &counts, &idf(&counts)));
    }
    let scores = if let Some(query_terms) = terms.query_terms(input) {
        let counts = SparseMatrix::query_term_frequencies(input, &query_terms);
        counts.mul_vector(&idf(&counts))
    } else {
        let counts = SparseMatrix::content_term_frequencies(input);
        let weights: Vec<f32> =
            counts.column_sums().iter().zip(idf(&counts)).map(|(count, idf)| count * idf).collect();
        counts
            .mul_vector(&weights)
            .iter()
            .zip(counts.row_sums())
            .map(|(sum, words)| sum / words.max(1.0))
            .collect()
    };
    selection.take_by_score(&scores);
}

fn word_scores(input: &Input<'_>, sentences: &SparseMatrix, idf: &[f32]) -> Vec<f32> {
    const TIE_BREAK: f32 = 1e-3;
    let terms = input.terms();
    let mut query_weights = vec![0.0; terms.len()];
    terms
        .query_terms(input)
        .into_iter()
        .flatten()
        .for_each(|id| query_weights[id as usize] = idf[id as usize] + TIE_BREAK);
    let relevance = sentences.mul_vector(&query_weights);
    let (mut counts, mut counted) = (vec![0.0; terms.len()], None);
    let scores = input.body.iter().map(|&unit| {
        let sentence = input.units[unit as usize].sentence as usize;
        if counted.replace(sentence) != Some(sentence) {
            sentences.row(sentence).iter().for_each(|&(id, count)| counts[id as usize] = count);
        }
        let score = |&id: &u32| {
            counts[id as usize] * idf[id as usize]
                + query_weights[id as usize]
                + TIE_BREAK * f32::from(!terms.is_stop_word(id))
        };
        terms.of_unit(input, unit).iter().map(score).fold(0.0, f32::max) + relevance[sentence]
    });
    scores.collect()
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;
    use crate::{Context, Granularity};

    const TEXT: &str = "Dams hold water. Water floods water meadows. Roads shut.";

    #[test]
    fn a_query_sums_count_times_idf() {
        let (water, road) = (1.5f32.ln(), 3f32.ln());
        let expected = [
            ("Roads shut.", road),
            ("Water floods water meadows.", 2.0 * water),
            ("Dams hold water.", water),
        ];
        assert_starts(&ranked_for("tfidf", TEXT, "the water on roads"), &expected);
    }

    #[test]
    fn without_a_query_the_input_weighs_the_words() {
        let (water, other) = (3.0 * 1.5f32.ln(), 3f32.ln());
        assert_starts(
            &ranked("tfidf", TEXT),
            &[("Water floods water meadows.", (2.0 * water + 2.0 * other) / 4.0)],
        );
    }

    #[test]
    fn words_are_weighed_within_their_sentence() {
        let ranked =
            ranked_as("tfidf", Granularity::Word, "Rain fell. Rain, hail, hail.", Context::default());
        let idf = 2f32.ln();
        assert_starts(&ranked, &[("hail,", 2.0 * idf), ("hail.", 2.0 * idf), ("fell.", idf), ("Rain", 0.0)]);
    }
}
