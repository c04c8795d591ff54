//! The loss on one example, and its gradient. The loop around this is in `gistr-train`.

mod targets;

use rustc_hash::FxHashMap;

use self::targets::{Targets, shortenings};
use super::features::Features;
use super::mlp::add;
use super::model::{EMBEDDING, Model, PAIR_NET, POOLED, SENTENCE_NET, TERM_NET, TERM_OUTPUTS, UNKNOWN, USES};
use super::predict::{Pooled, Salience, mean_scale, squash_slope};
use super::sigmoid;
use super::words::Words;
use crate::input::{Input, NONE};

/// A text, and what a person made of it.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    /// The text, in sentences, with its title and query.
    pub input: &'a Input<'a>,
    /// A reference summary, a sentence a line.
    pub summary: Option<&'a str>,
    /// Answers to the query, used if there is no summary.
    pub answers: &'a [String],
    /// The share of the terms to treat as unknown words.
    pub hidden_share: f32,
    /// Chooses those terms.
    pub seed: u64,
}

/// The gradient of a loss.
#[derive(Clone, Debug, Default)]
pub struct Gradient {
    /// Of [`Model::dense`].
    pub dense: Vec<f32>,
    /// Of each [`EMBEDDING`]-wide part of the embeddings that was used, by its index.
    pub embeddings: FxHashMap<u32, [f32; EMBEDDING]>,
}

impl Gradient {
    /// Adds `other` to this.
    pub fn add(&mut self, other: &Self) {
        self.dense.resize(other.dense.len().max(self.dense.len()), 0.0);
        add(&mut self.dense, &other.dense, 1.0);
        other
            .embeddings
            .iter()
            .for_each(|(&slot, gradient)| add_to_slot(&mut self.embeddings, slot, gradient, 1.0));
    }
}

fn add_to_slot(embeddings: &mut FxHashMap<u32, [f32; EMBEDDING]>, slot: u32, gradient: &[f32], scale: f32) {
    if slot / 2 != UNKNOWN {
        add(embeddings.entry(slot).or_default(), gradient, scale);
    }
}

/// The loss of `yes` successes and `no` failures at `logit`, and its slope.
fn cross_entropy(logit: f32, yes: f32, no: f32) -> (f32, f32) {
    let chance = sigmoid(logit).clamp(1e-7, 1.0 - 1e-7);
    let loss = if yes > 0.0 { -yes * chance.ln() } else { 0.0 } - no * (-chance).ln_1p();
    (loss, (yes + no) * chance - yes)
}

/// The gradients of the three salience networks' outputs.
struct Slopes {
    sentences: Vec<f32>,
    terms: Vec<f32>,
    pairs: Vec<f32>,
}

impl Model {
    /// The loss on `example`, adding its gradient to `gradient` if one is given. `None` if there is nothing
    /// to learn from it: the text shares no word with the summary, or holds no answer.
    pub fn loss(&self, example: &Example<'_>, mut gradient: Option<&mut Gradient>) -> Option<f32> {
        let input = example.input;
        input.body.first()?;
        let mut random = fastrand::Rng::with_seed(example.seed);
        let features = Features::new(input, self, || random.f32() < example.hidden_share);
        let salience = Salience::from_features(features, self, 0.0);
        let targets = match example.summary {
            Some(summary) => Targets::of_summary(input, summary)?,
            None => Targets::of_answers(input, example.answers, &salience.sentence_chances)?,
        };
        let (mut loss, slopes) = salience.loss(&targets);
        if let Some(gradient) = gradient.as_deref_mut() {
            gradient.dense.resize(self.dense.len(), 0.0);
            salience.backward(slopes, gradient);
        }

        const WORD_WEIGHT: f32 = 0.04;
        let (sentences, labels) = shortenings(input, example.summary);
        let words = Words::new(&salience.features, self, sentences.into_iter());
        let mut slopes = words.logits();
        for (logit, is_kept) in slopes.iter_mut().zip(labels) {
            let (part, slope) = cross_entropy(*logit, f32::from(is_kept), f32::from(!is_kept));
            (loss, *logit) = (loss + WORD_WEIGHT * part, WORD_WEIGHT * slope);
        }
        if let Some(Gradient { dense, embeddings }) = gradient {
            words.backward(&slopes, dense, |slot, gradient, scale| {
                add_to_slot(embeddings, slot, gradient, scale)
            });
        }
        Some(loss)
    }
}

impl Salience<'_> {
    fn loss(&self, targets: &Targets) -> (f32, Slopes) {
        let mut slopes = Slopes {
            sentences: vec![0.0; self.sentence_outputs.len()],
            terms: vec![0.0; self.term_outputs.len()],
            pairs: vec![0.0; self.pair_logits.len()],
        };
        // A long summary has more to get wrong, and should not count for more.
        let weight =
            if targets.is_any_enough { 0.3 } else { 1.0 } / (targets.reference.totals[0] + 10) as f32;
        let mut loss = 0.0f64;
        let mut score = |logit: f32, yes: u32, no: bool, slope: &mut f32| {
            if yes > 0 || no {
                let (part, own) = cross_entropy(logit, yes as f32, f32::from(no));
                (loss, *slope) = (loss + f64::from(weight * part), weight * own);
            }
        };
        for (id, slopes) in slopes.terms.chunks_exact_mut(TERM_OUTPUTS).enumerate() {
            let (uses, logits) = (targets.reference.count(id as u32, None), self.term_output(id));
            for (nth, slope) in (0..).zip(&mut slopes[..USES]) {
                let is_last = nth as usize + 1 == USES;
                let yes = if is_last { uses.saturating_sub(nth) } else { u32::from(uses > nth) };
                score(logits[nth as usize], yes, if is_last { uses >= nth } else { uses == nth }, slope);
            }
        }
        for ((pair, &logit), slope) in self.pairs.pairs.iter().zip(&self.pair_logits).zip(&mut slopes.pairs) {
            let is_used = targets.reference.count(pair.terms[0], Some(pair.terms[1])) > 0;
            score(logit, u32::from(is_used), !is_used, slope);
        }

        let weight = if targets.is_any_enough { 1.0 } else { 0.2 };
        let good =
            || self.sentence_chances.iter().zip(&targets.sentences).filter(|(_, target)| **target > 0.0);
        let on_good: f32 = good().map(|(chance, _)| chance).sum();
        let part: f32 = if targets.is_any_enough {
            -on_good.ln()
        } else {
            good().map(|(chance, target)| -target * chance.ln()).sum()
        };
        for ((slopes, &chance), &target) in
            slopes.sentences.chunks_exact_mut(POOLED).zip(&self.sentence_chances).zip(&targets.sentences)
        {
            let target = if targets.is_any_enough && target > 0.0 { chance / on_good } else { target };
            slopes[0] = weight * (chance - target);
        }
        (loss as f32 + weight * part, slopes)
    }

    fn backward(&self, mut slopes: Slopes, gradient: &mut Gradient) {
        let (features, parameters, dense) = (&self.features, &self.model.dense, &mut gradient.dense);
        let terms = features.terms;
        let through_squash = |pool: &Pooled, slopes: &[f32]| -> Pooled {
            std::array::from_fn(|at| slopes[at] * squash_slope(pool[at]))
        };

        let mut pair_pools = vec![[0.0; POOLED]; self.pair_pools.len()];
        PAIR_NET.backward(
            parameters,
            &slopes.pairs,
            |id, row| self.pair_row(id, row),
            dense,
            |id, row| {
                for (term, row) in self.pairs.pairs[id].terms.into_iter().zip(row.chunks(TERM_OUTPUTS)) {
                    add(&mut slopes.terms[term as usize * TERM_OUTPUTS..], row, 1.0);
                }
                pair_pools[id] = through_squash(&self.pair_pools[id], &row[2 * TERM_OUTPUTS..]);
            },
        );

        let (mut term_pools, mut embeddings) =
            (vec![[0.0; POOLED]; terms.len()], vec![[0.0; EMBEDDING]; terms.len()]);
        TERM_NET.backward(
            parameters,
            &slopes.terms,
            |id, row| self.term_row(id, row),
            dense,
            |id, row| {
                add(&mut embeddings[id], row, 1.0);
                term_pools[id] = through_squash(&self.term_pools[id], &row[EMBEDDING..]);
            },
        );

        let mut chance_slopes = Vec::with_capacity(self.sentence_chances.len());
        for (index, slopes) in slopes.sentences.chunks_exact_mut(POOLED).enumerate() {
            let mut message = [0.0; POOLED];
            for token in terms.sentence_range(index) {
                add(&mut message, &term_pools[terms.tokens[token] as usize], 1.0);
                if self.pairs.ending_at[token] != NONE {
                    add(&mut message, &pair_pools[self.pairs.ending_at[token] as usize], 1.0);
                }
            }
            chance_slopes.push(super::predict::CHANCE_SCALE * message[0]);
            (1..POOLED).for_each(|channel| {
                slopes[channel] = 2.0 * self.sentence_output(index)[channel] * message[channel]
            });
        }
        let expected: f32 =
            chance_slopes.iter().zip(&self.sentence_chances).map(|(slope, chance)| slope * chance).sum();
        for ((slopes, slope), chance) in
            slopes.sentences.chunks_exact_mut(POOLED).zip(chance_slopes).zip(&self.sentence_chances)
        {
            slopes[0] += chance * (slope - expected);
        }
        SENTENCE_NET.backward(
            parameters,
            &slopes.sentences,
            |index, row| self.sentence_row(index, row),
            dense,
            |index, row| {
                let ids = terms.of_sentence(index);
                ids.iter().for_each(|&id| add(&mut embeddings[id as usize], row, mean_scale(ids.len())));
                ids.iter().take(1).for_each(|&id| add(&mut embeddings[id as usize], &row[EMBEDDING..], 1.0));
            },
        );
        for (row, slopes) in features.rows.iter().zip(&embeddings) {
            add_to_slot(&mut gradient.embeddings, 2 * row, slopes, 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use gistr_text::{Document, Language, Layout};

    use super::super::model::NETS;
    use super::*;
    use crate::{Context, Granularity, Idf};

    const TEXT: &str = "The old dam at Ashby, built in 1921, held through the storm on Monday, officials said. \
        Two roads were shut. Crews will inspect the dam today. The storm cut power to 400 homes.";

    /// Moves each tensor, and then the embeddings, along a random direction.
    fn assert_gradient_matches_differences(summary: Option<&str>, answers: &[String]) {
        let document = Document::new(TEXT.to_owned(), &Layout::Plain, None).unwrap();
        let documents = [&document];
        let context = Context { query: Some("How many homes lost power?"), ..Context::default() };
        let input = Input::new(&documents, Granularity::Sentence, context).unwrap();
        let mut idf = Idf::default();
        idf.add(TEXT, Language::ENGLISH);
        let mut model = Model::untrained(&idf.counts().map(|(key, _)| (key, 3.0)).collect::<Vec<_>>(), 1);
        let mut random = fastrand::Rng::with_seed(2);
        model.parameters_mut().1[2 * EMBEDDING..].fill_with(|| random.f32() - 0.5);
        let example = Example { input: &input, summary, answers, hidden_share: 0.0, seed: 0 };
        let mut gradient = Gradient::default();
        model.loss(&example, Some(&mut gradient)).unwrap();
        let mut of_embeddings = vec![0.0; model.parameters_mut().1.len()];
        gradient
            .embeddings
            .iter()
            .for_each(|(&slot, values)| add(&mut of_embeddings[slot as usize * EMBEDDING..], values, 1.0));

        let nets = NETS.iter().filter(|net| summary.is_some() || net.name != "word");
        let tensors =
            nets.flat_map(|net| net.layers()).map(|layer| (true, layer.weights.start..layer.biases.end));
        for (is_dense, range) in tensors.chain([(false, 0..of_embeddings.len())]) {
            let slopes =
                if is_dense { &gradient.dense[range.clone()] } else { &of_embeddings[range.clone()] };
            let direction: Vec<f32> = slopes.iter().map(|slope| slope * (0.5 + random.f32())).collect();
            let length = direction.iter().map(|value| value * value).sum::<f32>().sqrt();
            assert!(length > 0.0, "{range:?} gets no gradient");
            let moved = |by: f32| {
                let mut model = model.clone();
                let (dense, embeddings) = model.parameters_mut();
                add(&mut if is_dense { dense } else { embeddings }[range.clone()], &direction, by / length);
                model.loss(&example, None).unwrap()
            };
            let measured = (moved(2e-3) - moved(-2e-3)) / 4e-3;
            let expected =
                slopes.iter().zip(&direction).map(|(slope, step)| slope * step / length).sum::<f32>();
            assert!(
                (measured - expected).abs() < 0.03 * expected + 1e-3,
                "{range:?}: {measured} is not {expected}"
            );
        }
    }

    #[test]
    fn the_gradient_for_a_summary_matches_finite_differences() {
        assert_gradient_matches_differences(
            Some("The dam at Ashby held through the storm.\nRoads shut."),
            &[],
        );
    }

    #[test]
    fn the_gradient_for_an_answer_matches_finite_differences() {
        assert_gradient_matches_differences(None, &["400".to_owned()]);
    }
}
