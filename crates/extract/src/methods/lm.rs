//! `lm` and `bi-lm`: keep what a language model finds hardest to predict (Komatsuzaki 2018, +LM).
//!
//! A word's score is the sum of its tokens' losses, and a longer unit's is their mean. With a query, a token
//! counts for how much easier the query makes it (Jiang et al. 2024, "LongLLMLingua").

use crate::pretrained::{Pretrained, Script, TokenScore};
use crate::select::Selection;
use crate::{Error, Granularity, Input, Settings};

pub(super) fn run(
    input: &Input<'_>,
    _: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let query = input.context.query;
    let value = |token: TokenScore| if query.is_some() { token.eased } else { token.score };
    let totals = Script::new(input).totals(model, query, value)?;
    if input.granularity != Granularity::Word {
        selection.take_by_score(&totals.iter().map(|total| total.mean()).collect::<Vec<_>>());
        return Ok(());
    }
    selection.take_words_by_mean(&totals.iter().map(|total| total.sum).collect::<Vec<_>>());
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
    fn a_query_counts_for_what_it_eases() {
        assert_eq!(ranked_by(&Letters, "bi-lm", Sentence, "Cccc\n\nAaaa\n\nBbbb", Some("a"))[0].0, "Aaaa");
    }
}
