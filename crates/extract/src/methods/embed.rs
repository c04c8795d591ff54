//! Maximal marginal relevance over sentence embeddings (Reimers & Gurevych 2019): λ times the cosine to the
//! query, less 1 - λ times the highest cosine to a kept unit. With no query, the input's centroid stands in.

use super::auto;
use crate::pretrained::{Pretrained, plain, plain_sentences};
use crate::select::{Gain, LazyQueue, Selection};
use crate::{Error, Granularity, Input, Settings};

const LAMBDA: f32 = 0.7;
const LAMBDA_WITH_QUERY: f32 = 0.9;
/// Only the first picks are compared with, or time would grow with the square of a large budget.
const MOST_COMPARED: usize = 256;
/// How fast the worth of a sentence's words falls with its cosine.
const STEEPNESS: f32 = 8.0;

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
    let texts = ranges.iter().map(|range| plain_sentences(input, &input.sentences[range.clone()]));
    let mut marginal = Marginal::new(model, texts.collect(), input.context.query)?;
    if input.granularity != Granularity::Word {
        selection.take_greedily(&mut marginal);
        return Ok(());
    }
    let (mut order, mut worths) = (Vec::new(), vec![0.0; input.sentences.len()]);
    let mut queue = LazyQueue::new((0..ranges.len()).map(|row| (row, marginal.gain(row))));
    while let Some((row, _)) = queue.pop(|row| Some(marginal.gain(row))) {
        marginal.keep(row);
        queue.picked();
        order.push(ranges[row].start as u32);
        worths[ranges[row].start] = (STEEPNESS * marginal.relevance[row]).exp();
    }
    auto::take_words(input, &auto::salience(input, settings), Some((order, worths)), selection);
    Ok(())
}

/// A unit vector in a byte a number, since a long input has many.
#[derive(Clone, Default)]
struct Vector {
    steps: Box<[i8]>,
    step: f32,
}

impl Vector {
    fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let steps: Box<[i8]> = values.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
        Self { step: (dot(&steps, &steps).max(1) as f32).sqrt().recip(), steps }
    }

    fn cosine(&self, other: &Self) -> f32 {
        dot(&self.steps, &other.steps) as f32 * self.step * other.step
    }
}

fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

struct Marginal {
    vectors: Vec<Vector>,
    lambda: f32,
    relevance: Vec<f32>,
    kept: Vec<usize>,
    /// For each unit, how many of `kept` it has been compared with, and its highest cosine to those.
    nearest: Vec<(usize, f32)>,
}

impl Marginal {
    fn new(model: &dyn Pretrained, mut texts: Vec<String>, query: Option<&str>) -> Result<Self, Error> {
        let count = texts.len();
        texts.extend(query.map(plain));
        let (mut vectors, mut sum) = (vec![Vector::default(); texts.len()], Vec::new());
        model.embed(&texts, &mut |index, values| {
            vectors[index] = Vector::new(values);
            sum.resize(values.len(), 0.0);
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        })?;
        let target = vectors.split_off(count).pop().unwrap_or_else(|| Vector::new(&sum));
        Ok(Self {
            relevance: vectors.iter().map(|vector| vector.cosine(&target)).collect(),
            lambda: if query.is_some() { LAMBDA_WITH_QUERY } else { LAMBDA },
            vectors,
            kept: Vec::new(),
            nearest: vec![(0, 0.0); count],
        })
    }
}

impl Gain for Marginal {
    fn gain(&mut self, row: usize) -> f32 {
        let (compared, nearest) = &mut self.nearest[row];
        for &other in &self.kept[std::mem::replace(compared, self.kept.len())..] {
            *nearest = nearest.max(self.vectors[row].cosine(&self.vectors[other]));
        }
        self.lambda * self.relevance[row] - (1.0 - self.lambda) * *nearest
    }

    fn keep(&mut self, row: usize) {
        self.kept.extend((self.kept.len() < MOST_COMPARED).then_some(row));
    }
}

#[cfg(test)]
mod tests {
    use crate::Granularity::{Sentence, Word};
    use crate::methods::testing::*;

    const TEXT: &str = "Cc. Aa. Aaa. Aaaa. Bb. Bbb.";

    #[test]
    fn the_most_central_comes_first_and_its_twins_wait() {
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
