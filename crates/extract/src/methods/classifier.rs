//! Keep what a token classifier would keep (Pan et al. 2024, "LLMLingua-2"). A unit's score is the mean of its
//! tokens' probabilities of being kept.

use crate::pretrained::{AlignedText, Pretrained};
use crate::select::Selection;
use crate::{Error, Granularity, Input, Settings};

pub(super) fn run(
    input: &Input<'_>,
    _: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let totals = AlignedText::new(input).totals(model, None)?;
    let scores: Vec<f32> = totals.iter().map(|total| total.mean(total.score)).collect();
    if input.granularity == Granularity::Word {
        selection.take_words_by_mean(&scores);
    } else {
        selection.take_by_score(&scores);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::Granularity;
    use crate::methods::testing::*;

    #[test]
    fn a_word_scores_the_mean_of_its_tokens() {
        // The tokens are "aa", "aa", " b" and "b", and score 1, 1, 2 and 2.
        let ranked = ranked_by(&Letters, "classifier", Granularity::Word, "aaaa bb", None);
        assert_starts(&ranked, &[("bb", 2.0), ("aaaa", 1.0)]);
    }
}
