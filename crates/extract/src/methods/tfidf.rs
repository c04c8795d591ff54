//! tf-idf, in three forms. A unit counts as a document, unless `--idf` names a corpus.
//!
//! - With a query or title (Liu et al. 2018): the sum, over its words, of count in the unit times idf.
//!   A unit's heading counts as part of it.
//! - Without: the mean over the unit's content words of count in the input times idf.
//! - Words (Komatsuzaki 2018): count in the sentence times idf, a sentence counting as a document.
//!   Our additions: function words lose ties, and a query lifts the sentences that match it.

use crate::bags::Bags;
use crate::select::Selection;
use crate::{Granularity, Input, Settings};

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let idf = |bags: &Bags| match settings.idf {
        Some(corpus) => terms.info.iter().map(|info| corpus.of(info.key)).collect(),
        None => bags.idf(),
    };
    if input.granularity == Granularity::Word {
        let sentences =
            (0..input.sentences.len()).map(|sentence| terms.of_sentence(sentence).iter().copied());
        let bags = Bags::count(terms.len(), sentences);
        return selection.take_words_by_mean(&word_scores(input, &bags, &idf(&bags)));
    }
    let scores = if let Some(focus) = terms.focus(input) {
        let bags = Bags::of_matches(input, &focus);
        bags.times(&idf(&bags))
    } else {
        let bags = Bags::of_content(input);
        let weights: Vec<f32> =
            bags.column_sums().iter().zip(idf(&bags)).map(|(count, idf)| count * idf).collect();
        bags.times(&weights).iter().zip(bags.row_sums()).map(|(sum, words)| sum / words.max(1.0)).collect()
    };
    selection.take_by_score(&scores);
}

fn word_scores(input: &Input<'_>, sentences: &Bags, idf: &[f32]) -> Vec<f32> {
    const TIE_BREAK: f32 = 1e-3;
    let terms = input.terms();
    let mut asked = vec![0.0; terms.len()];
    terms.focus(input).into_iter().flatten().for_each(|id| asked[id as usize] = idf[id as usize] + TIE_BREAK);
    let relevance = sentences.times(&asked);
    let (mut counts, mut counted) = (vec![0.0; terms.len()], None);
    let scores = input.body.iter().map(|&unit| {
        let sentence = input.units[unit as usize].sentence as usize;
        if counted.replace(sentence) != Some(sentence) {
            sentences.row(sentence).iter().for_each(|&(id, count)| counts[id as usize] = count);
        }
        let score = |&id: &u32| {
            counts[id as usize] * idf[id as usize]
                + asked[id as usize]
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
