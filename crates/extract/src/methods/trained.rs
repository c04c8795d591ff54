//! `nn-se` and `lreg` (Cheng & Lapata 2016): a trained model reads each source's sentences, and they are
//! ranked by the probability that it gives them. A paragraph's score is the mean over its sentences.

use crate::pretrained::{Pretrained, normalized};
use crate::select::Selection;
use crate::{Error, Input, Settings};

pub(super) fn run(
    input: &Input<'_>,
    _: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let mut probabilities = vec![0.0; input.sentences.len()];
    let body: Vec<_> =
        input.sentences.iter().enumerate().filter(|(_, sentence)| sentence.kind.is_body()).collect();
    for source in body.chunk_by(|(_, a), (_, b)| a.source == b.source) {
        let texts: Vec<_> = source
            .iter()
            .map(|(_, sentence)| normalized(input.document_of(sentence).slice(sentence.span)))
            .collect();
        source
            .iter()
            .zip(model.score_sentences(&texts)?)
            .for_each(|((index, _), probability)| probabilities[*index] = probability);
    }
    let score = |&unit: &u32| {
        let unit_probabilities = &probabilities[input.sentence_range(&input.units[unit as usize])];
        unit_probabilities.iter().sum::<f32>() / unit_probabilities.len() as f32
    };
    selection.take_by_score(&input.body.iter().map(score).collect::<Vec<_>>());
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;
    use crate::{Error, Granularity, Pretrained};

    struct ByLength;

    impl Pretrained for ByLength {
        fn score_sentences(&self, sentences: &[String]) -> Result<Vec<f32>, Error> {
            Ok(sentences.iter().map(|sentence| sentence.len() as f32 / 100.0).collect())
        }
    }

    #[test]
    fn a_paragraph_has_the_mean_of_its_sentences() {
        let ranked = |unit| {
            ranked_by(
                &ByLength,
                "nn-se",
                unit,
                "It rained. The old dam held firm.\n\nBoth roads closed.",
                None,
            )
        };
        assert_starts(
            &ranked(Granularity::Sentence),
            &[("The old dam held firm.", 0.22), ("Both roads closed.", 0.18)],
        );
        assert_starts(
            &ranked(Granularity::Paragraph),
            &[("Both roads closed.", 0.18), ("It rained. The old dam held firm.", 0.16)],
        );
    }
}
