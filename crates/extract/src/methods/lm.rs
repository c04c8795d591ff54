//! `lm` and `bi-lm`: keep what a language model finds hardest to predict (Komatsuzaki 2018, +LM).
//!
//! A word's score is the sum of its tokens' losses, and a longer unit's is their mean. With a query, a token
//! counts for how much easier the query makes it (Jiang et al. 2024, "LongLLMLingua").

use crate::pretrained::{Pretrained, Script, Total};
use crate::select::Selection;
use crate::{Error, Granularity, Input, Settings};

/// A query eases its own words, and not the answer that stands beside them. So a word keeps its own loss, and gains
/// this many times its sentence's mean easing. Chosen on validation rows.
const SENTENCE_WEIGHT: f32 = 100.0;

pub(super) fn run(
    input: &Input<'_>,
    _: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let totals = Script::new(input).totals(model, input.context.query)?;
    let has_query = input.context.query.is_some();
    if input.granularity != Granularity::Word {
        let score = |total: &Total| total.mean(if has_query { total.eased } else { total.score });
        selection.take_by_score(&totals.iter().map(score).collect::<Vec<_>>());
        return Ok(());
    }
    let sentence_of = |unit: u32| input.units[unit as usize].sentence as usize;
    let mut sentences = vec![Total::default(); input.sentences.len()];
    for (&unit, total) in input.body.iter().zip(&totals) {
        sentences[sentence_of(unit)].eased += total.eased;
        sentences[sentence_of(unit)].count += total.count;
    }
    let score = |(&unit, word): (&u32, &Total)| {
        let sentence = sentences[sentence_of(unit)];
        word.score + word.eased + SENTENCE_WEIGHT * sentence.mean(sentence.eased)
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
    fn a_word_gains_from_an_eased_neighbour() {
        let ranked = ranked_by(&Letters, "lm", Word, "ccc\n\naa bb", Some("a"));
        assert_eq!(ranked.last().unwrap().0, "ccc");
    }

    #[test]
    fn a_query_counts_for_what_it_eases() {
        assert_eq!(ranked_by(&Letters, "bi-lm", Sentence, "Cccc\n\nAaaa\n\nBbbb", Some("a"))[0].0, "Aaaa");
    }
}
