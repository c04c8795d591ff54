//! Maximal marginal relevance over sentence embeddings (Reimers & Gurevych 2019): λ times the cosine to the
//! query, minus 1 - λ times the highest cosine to a kept unit. With no query, the input's centroid stands in.

use super::auto::{self, Sentences};
use crate::answers::Depth;
use crate::pretrained::{Pretrained, normalized, normalized_sentences};
use crate::select::{Gain, LazyQueue, Selection};
use crate::{Error, Granularity, Input, Settings};

const LAMBDA: f32 = 0.7;
const LAMBDA_WITH_QUERY: f32 = 0.9;
/// Redundancy is measured only against this many first picks, or a large budget would take quadratic time.
const MAX_COMPARED: usize = 256;
/// A sentence's words are weighted by exp(this × the sentence's cosine relevance).
const INVERSE_TEMPERATURE: f32 = 8.0;
/// Turns a cosine into the logit of being the answer. It is the scale that sentence-transformers trains with.
const COSINE_LOGIT: f32 = 20.0;

pub(super) fn run(
    input: &Input<'_>,
    settings: &Settings<'_>,
    model: &dyn Pretrained,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let mut ranges: Vec<_> =
        input.body.iter().map(|&unit| input.sentence_range(&input.units[unit as usize])).collect();
    // The words of a sentence share its vector.
    ranges.dedup();
    let texts = ranges.iter().map(|range| normalized_sentences(input, &input.sentences[range.clone()]));
    let mut mmr = Mmr::new(model, texts.collect(), input.context.query)?;
    let salience = std::cell::LazyCell::new(|| auto::salience(input, settings));
    if let Some(answers) =
        input.context.query.and_then(|_| auto::answers(input, &salience, settings, Depth::Encoder))
    {
        let mut logits = vec![f32::NEG_INFINITY; input.sentences.len()];
        for (range, cosine) in ranges.iter().zip(&mmr.relevance) {
            logits[range.start] = COSINE_LOGIT * cosine;
        }
        selection.set_answers(answers.with_logits(&logits));
    }
    if input.granularity != Granularity::Word {
        selection.take_greedily(&mut mmr);
        return Ok(());
    }
    let (mut order, mut weights) = (Vec::new(), vec![0.0; input.sentences.len()]);
    let mut queue = LazyQueue::new((0..ranges.len()).map(|row| (row, mmr.gain(row))));
    while let Some((row, _)) = queue.pop(|row| Some(mmr.gain(row))) {
        mmr.keep(row);
        queue.record_pick();
        order.push(ranges[row].start as u32);
        weights[ranges[row].start] = (INVERSE_TEMPERATURE * mmr.relevance[row]).exp();
    }
    auto::take_words(input, &salience, Sentences::Ranked(order, weights), selection);
    Ok(())
}

/// An L2-normalized vector quantized to 8 bits, since a long input has many.
#[derive(Clone, Default)]
struct QuantizedVector {
    quantized: Box<[i8]>,
    scale: f32,
}

impl QuantizedVector {
    fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let quantized: Box<[i8]> =
            values.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
        Self { scale: (dot(&quantized, &quantized).max(1) as f32).sqrt().recip(), quantized }
    }

    fn cosine(&self, other: &Self) -> f32 {
        dot(&self.quantized, &other.quantized) as f32 * self.scale * other.scale
    }
}

fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

struct Mmr {
    vectors: Vec<QuantizedVector>,
    lambda: f32,
    relevance: Vec<f32>,
    kept: Vec<usize>,
    /// For each unit, how many of `kept` it has been compared with, and its highest cosine to those.
    max_similarity: Vec<(usize, f32)>,
}

impl Mmr {
    fn new(model: &dyn Pretrained, texts: Vec<String>, query: Option<&str>) -> Result<Self, Error> {
        let count = texts.len();
        let (mut vectors, mut sum) = (vec![QuantizedVector::default(); texts.len()], Vec::new());
        model.embed(&texts, &mut |index, values| {
            vectors[index] = QuantizedVector::new(values);
            sum.resize(values.len(), 0.0);
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        })?;
        let target = match query {
            Some(query) => model.embed_query(&normalized(query))?.unwrap_or_default(),
            None => sum,
        };
        let target = QuantizedVector::new(&target);
        Ok(Self {
            relevance: vectors.iter().map(|vector| vector.cosine(&target)).collect(),
            lambda: if query.is_some() { LAMBDA_WITH_QUERY } else { LAMBDA },
            vectors,
            kept: Vec::new(),
            max_similarity: vec![(0, 0.0); count],
        })
    }
}

impl Gain for Mmr {
    fn gain(&mut self, row: usize) -> f32 {
        let (compared, max_similarity) = &mut self.max_similarity[row];
        for &other in &self.kept[std::mem::replace(compared, self.kept.len())..] {
            *max_similarity = max_similarity.max(self.vectors[row].cosine(&self.vectors[other]));
        }
        self.lambda * self.relevance[row] - (1.0 - self.lambda) * *max_similarity
    }

    fn keep(&mut self, row: usize) {
        self.kept.extend((self.kept.len() < MAX_COMPARED).then_some(row));
    }
}

#[cfg(test)]
mod tests {
    use crate::Granularity::{Sentence, Word};
    use crate::methods::testing::*;

    const TEXT: &str = "Cc. Aa. Aaa. Aaaa. Bb. Bbb.";

    #[test]
    fn the_most_central_comes_first_and_near_duplicates_are_penalized() {
        // The centroid is (3, 2, 1), of length √14.
        let length = 14f32.sqrt();
        let expected = [("Aa.", 2.1 / length), ("Bb.", 1.4 / length), ("Aaa.", 2.1 / length - 0.3)];
        assert_starts(&ranked_by(&Letters, "embed", Sentence, TEXT, None), &expected);
    }

    #[test]
    fn a_query_takes_the_place_of_the_centroid() {
        assert_starts(&ranked_by(&Letters, "embed", Sentence, TEXT, Some("c")), &[("Cc.", 0.9)]);
        assert_eq!(ranked_by(&Letters, "embed", Word, TEXT, Some("c"))[0].0, "Cc.");
    }
}
