//! `lm` and `bi-lm`: keep what a language model finds hardest to predict (Komatsuzaki 2018, +LM).
//!
//! A word's score is the sum of its tokens' losses, and a longer unit's is their mean. With a query, a token
//! is scored by how much conditioning on the query reduces its loss (Jiang et al. 2024, "LongLLMLingua").

use crate::pretrained::{AlignedText, Pretrained, TokenSums};
use crate::select::Selection;
use crate::{Error, Granularity, Input, Settings};

/// A query reduces the loss of its own words, not of the answer next to them. So a word keeps its own loss
/// and gains this many times its sentence's mean loss reduction. The value was chosen on validation rows.
const SENTENCE_WEIGHT: f32 = 100.0;

pub(super) fn run(
    input: &Input<'_>,
    _: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let totals = AlignedText::new(input).totals(model, input.context.query)?;
    let has_query = input.context.query.is_some();
    if input.granularity != Granularity::Word {
        let score =
            |total: &TokenSums| total.mean(if has_query { total.loss_reduction } else { total.score });
        selection.take_by_score(&totals.iter().map(score).collect::<Vec<_>>());
        return Ok(());
    }
    let sentence_of = |unit: u32| input.units[unit as usize].sentence as usize;
    let mut sentences = vec![TokenSums::default(); input.sentences.len()];
    for (&unit, total) in input.body.iter().zip(&totals) {
        sentences[sentence_of(unit)].loss_reduction += total.loss_reduction;
        sentences[sentence_of(unit)].count += total.count;
    }
    let score = |(&unit, word): (&u32, &TokenSums)| {
        let sentence = sentences[sentence_of(unit)];
        word.score + word.loss_reduction + SENTENCE_WEIGHT * sentence.mean(sentence.loss_reduction)
    };
    selection.take_words_by_mean(&input.body.iter().zip(&totals).map(score).collect::<Vec<_>>());
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::Granularity::{Sentence, Word};
    use crate::methods::testing::*;

    #[test]
    fn a_word_has_the_sum_of_its_losses_and_a_sentence_their_mean() {
        assert_starts(&ranked_by(&Letters, "lm", Word, "bb aaaaaa", None), &[("aaaaaa", 4.0), ("bb", 2.0)]);
        let ranked = ranked_by(&Letters, "lm", Sentence, "Aaaaaaaa\n\nBb", None);
        assert_starts(&ranked, &[("Bb", 2.0), ("Aaaaaaaa", 1.0)]);
    }

    #[test]
    fn a_word_gains_from_the_loss_reduction_of_its_sentence() {
        let ranked = ranked_by(&Letters, "lm", Word, "ccc\n\naa bb", Some("a"));
        assert_eq!(ranked.last().unwrap().0, "ccc");
    }

    #[test]
    fn with_a_query_units_rank_by_loss_reduction() {
        assert_eq!(ranked_by(&Letters, "bi-lm", Sentence, "Cccc\n\nAaaa\n\nBbbb", Some("a"))[0].0, "Aaaa");
    }
}
