//! Runs `auto` after a fine-tuned encoder has read its best sentences and corrected the probabilities of their words.

use super::auto;
use crate::answers::Depth;
use crate::pretrained::Pretrained;
use crate::select::Selection;
use crate::{Error, Input, Settings};

/// The encoder reads about this many times what the budget holds, up to `MAX_SHORTLISTS` shortlists.
const READ_FACTOR: f32 = 2.0;
const MAX_SHORTLISTS: usize = 8;

pub(super) fn run(
    input: &Input<'_>,
    settings: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let (mut salience, words) = (auto::salience(input, settings), model.shortlist_words());
    let by_length: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
    let by_count = selection.unit_limit().map_or(0.0, |slots| input.body.len() as f32 / slots as f32);
    let words_in_budget = input.terms().tokens.len() as f32 / by_length.max(by_count).max(1.0);
    let count = ((READ_FACTOR * words_in_budget / words as f32).round() as usize).clamp(1, MAX_SHORTLISTS);
    let shortlists = salience.shortlists(words, count);
    salience.correct(&shortlists, &model.correct(&shortlists)?);
    auto::choose(input, &salience, settings, Depth::Encoder, selection);
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;
    use crate::salience::Shortlist;
    use crate::{Error, Granularity, Pretrained};

    /// Adds this much to the logits of the words that start with "z".
    struct Favours(f32);

    impl Pretrained for Favours {
        fn shortlist_words(&self) -> usize {
            9
        }

        fn correct(&self, shortlists: &[Shortlist]) -> Result<Vec<Vec<f32>>, Error> {
            let changes = |list: &Shortlist| {
                assert!(list.words.len() <= 9);
                let mut changes = vec![0.0; list.logits.len()];
                for word in list.words.iter().filter(|word| list.text[word.start as usize..].starts_with('z'))
                {
                    changes[word.grams[0] as usize] = self.0;
                }
                changes
            };
            Ok(shortlists.iter().map(changes).collect())
        }
    }

    #[test]
    fn it_is_auto_but_for_the_corrections() {
        let text = "The old dam held through the storm. Crews will inspect the dam today. Some zany zealous zebras zoomed zigzag.";
        let corrected = |by| ranked_by(&Favours(by), "encoder", Granularity::Sentence, text, None);
        assert_eq!(corrected(0.0), ranked("auto", text));
        assert!(!corrected(0.0)[0].0.contains('z') && corrected(9.0)[0].0.contains('z'));
    }
}
