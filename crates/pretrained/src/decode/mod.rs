//! Greedy decoding, beam search and sampling, for any model that implements [`IncrementalDecoder`].

mod beam;
mod sampler;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use gistr_kernels::log_softmax;
use serde_json::Value;

pub use self::sampler::Sampler;
use crate::Result;

/// The decoding strategy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    /// Beam search with this many beams. One beam is greedy decoding.
    Beams(usize),
    /// Samples each token from the model's distribution.
    Sample {
        /// Which tokens may be sampled.
        sampler: Sampler,
        /// The random seed. The same seed gives the same text.
        seed: u64,
    },
}

/// The settings for generation, named as in transformers' `GenerationConfig`.
#[derive(Clone, Debug, PartialEq)]
pub struct GenerationConfig {
    /// How the next token is chosen.
    pub search: Search,
    /// A finished beam's log-probability is divided by its length to this power.
    pub length_penalty: f32,
    /// No n-gram of this many tokens may occur twice. 0 disables the constraint.
    pub no_repeat_ngram_size: usize,
    /// EOS tokens are masked until this many tokens have been generated.
    pub min_new_tokens: usize,
    /// Generation stops after this many tokens.
    pub max_new_tokens: usize,
    /// Whether beam search stops as soon as it has as many finished sequences as beams.
    early_stopping: bool,
    /// The score of a token that has occurred is made this many times worse (Keskar et al. 2019).
    repetition_penalty: f32,
    /// As in transformers, the prompt of a decoder-only model counts towards that penalty.
    pub(crate) penalized_prompt: Vec<u32>,
    eos_token_ids: Vec<u32>,
    forced_bos_token_id: Option<u32>,
    forced_eos_token_id: Option<u32>,
}

/// Why generation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinishReason {
    /// The model produced an EOS token, or every token was masked.
    Eos,
    /// The output reached [`GenerationConfig::max_new_tokens`].
    Length,
    /// The caller's token callback asked to stop.
    Cancelled,
}

/// A model that extends a set of sequences one token at a time, and keeps their state between steps.
pub trait IncrementalDecoder {
    /// Replaces the current sequences with one for each `(parent, token)`: the current sequence at index
    /// `parent`, extended by `token`. Returns the next-token logits, flattened from
    /// `[sequences, vocab_size]`.
    fn step(&mut self, next_tokens: &[(usize, u32)]) -> Result<Vec<f32>>;
}

impl GenerationConfig {
    /// Returns the defaults for a model that has no config of its own: four beams and no repeated trigram.
    pub fn with_eos_token(eos_token_id: u32, min_new_tokens: usize, max_new_tokens: usize) -> Self {
        Self {
            search: Search::Beams(4),
            length_penalty: 1.0,
            no_repeat_ngram_size: 3,
            min_new_tokens,
            max_new_tokens,
            early_stopping: true,
            repetition_penalty: 1.0,
            penalized_prompt: Vec::new(),
            eos_token_ids: vec![eos_token_id],
            forced_bos_token_id: None,
            forced_eos_token_id: None,
        }
    }

    /// Reads transformers' generation settings. For an encoder-decoder, `min_length` and `max_length` include
    /// the start token. For a decoder-only model they include the prompt, so they say nothing about a
    /// summary's length and are ignored.
    pub(crate) fn from_transformers<'a>(setting: &dyn Fn(&str) -> &'a Value, has_encoder: bool) -> Self {
        const MAX_BEAMS: usize = 64;
        let number = |key: &str| setting(key).as_u64().map(|number| number as usize);
        let token = |value: &Value| value.as_u64().map(|id| id as u32);
        let length = |new_tokens_key: &str, total_key: &str| {
            number(new_tokens_key)
                .or(number(total_key).filter(|_| has_encoder).map(|length| length.saturating_sub(1)))
        };
        let eos_token_ids = setting("eos_token_id");
        Self {
            search: Search::Beams(number("num_beams").unwrap_or(1).clamp(1, MAX_BEAMS)),
            length_penalty: setting("length_penalty").as_f64().unwrap_or(1.0) as f32,
            no_repeat_ngram_size: number("no_repeat_ngram_size").unwrap_or(0),
            min_new_tokens: length("min_new_tokens", "min_length").unwrap_or(0),
            // Ignore transformers' default `max_length` of 20, which it saves even if nobody chose it.
            max_new_tokens: length("max_new_tokens", "max_length").filter(|&max| max > 19).unwrap_or(256),
            early_stopping: setting("early_stopping") == true,
            repetition_penalty: setting("repetition_penalty")
                .as_f64()
                .filter(|&penalty| penalty > 0.0)
                .unwrap_or(1.0) as f32,
            penalized_prompt: Vec::new(),
            eos_token_ids: eos_token_ids
                .as_array()
                .map_or(std::slice::from_ref(eos_token_ids), Vec::as_slice)
                .iter()
                .filter_map(token)
                .collect(),
            forced_bos_token_id: token(setting("forced_bos_token_id")).filter(|_| has_encoder),
            forced_eos_token_id: token(setting("forced_eos_token_id")),
        }
    }

    /// Penalizes repeated tokens, and masks those that may not follow `tokens`, of which the last `num_generated` are
    /// generated.
    fn apply_constraints(&self, tokens: &[u32], num_generated: usize, scores: &mut [f32]) {
        if self.repetition_penalty != 1.0 {
            for &token in BTreeSet::from_iter(self.penalized_prompt.iter().chain(tokens)) {
                let Some(score) = scores.get_mut(token as usize) else { continue };
                *score = if *score < 0.0 {
                    *score * self.repetition_penalty
                } else {
                    *score / self.repetition_penalty
                };
            }
        }
        let mut set = |token: u32, value: f32| {
            scores.get_mut(token as usize).into_iter().for_each(|score| *score = value)
        };
        if let Some(prefix_len) =
            self.no_repeat_ngram_size.checked_sub(1).filter(|&prefix_len| prefix_len < tokens.len())
        {
            let repeats =
                tokens.windows(prefix_len + 1).filter(|ngram| tokens.ends_with(&ngram[..prefix_len]));
            repeats.for_each(|ngram| set(ngram[prefix_len], f32::NEG_INFINITY));
        }
        if num_generated < self.min_new_tokens {
            self.eos_token_ids.iter().for_each(|&eos_token_id| set(eos_token_id, f32::NEG_INFINITY));
        }
        let forced = self
            .forced_eos_token_id
            .filter(|_| num_generated + 1 == self.max_new_tokens)
            .or(self.forced_bos_token_id.filter(|_| num_generated == 0));
        if let Some(forced) = forced {
            (0..)
                .zip(scores)
                .for_each(|(token, score)| *score = if token == forced { 0.0 } else { f32::NEG_INFINITY });
        }
    }

    fn finish_reason(&self, num_generated: usize) -> FinishReason {
        if num_generated >= self.max_new_tokens { FinishReason::Length } else { FinishReason::Eos }
    }
}

/// Generates tokens and passes each to `on_token`, which can stop generation by returning `Break`.
///
/// `first_token` is the first token to feed to the model. `prefix` is not fed to the model or emitted, but
/// counts towards repeated n-grams.
pub fn decode(
    model: &mut dyn IncrementalDecoder,
    first_token: u32,
    prefix: &[u32],
    config: &GenerationConfig,
    on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
) -> Result<FinishReason> {
    let (sampler, seed) = match config.search {
        Search::Beams(beams @ 2..) => {
            return beam::search(model, first_token, prefix, beams, config, on_token);
        }
        Search::Beams(_) => (None, 0),
        Search::Sample { sampler, seed } => (Some(sampler), seed),
    };
    let (mut tokens, mut token, mut rng) = (prefix.to_vec(), first_token, fastrand::Rng::with_seed(seed));
    for num_generated in 0..config.max_new_tokens {
        let mut logits = model.step(&[(0, token)])?;
        config.apply_constraints(&tokens, num_generated, &mut logits);
        let sampled = sampler.and_then(|sampler| sample_logits(&sampler, &logits, rng.f32()));
        // Decoding is greedy without a sampler, or if the sampler's filters leave no token.
        let Some(next_token) = sampled.or_else(|| argmax(&logits)) else { return Ok(FinishReason::Eos) };
        token = next_token;
        if config.eos_token_ids.contains(&token) {
            return Ok(config.finish_reason(num_generated + 1));
        }
        tokens.push(token);
        if on_token(token).is_break() {
            return Ok(FinishReason::Cancelled);
        }
    }
    Ok(FinishReason::Length)
}

/// Returns the token with the highest logit, or `None` if all are masked.
fn argmax(logits: &[f32]) -> Option<u32> {
    top_k(logits, 1).first().map(|&(_, token)| token as u32)
}

/// Applies a softmax to the unmasked `logits`, and samples a token from the result.
fn sample_logits(sampler: &Sampler, logits: &[f32], uniform: f32) -> Option<u32> {
    let (mut probabilities, candidates): (Vec<f32>, Vec<usize>) = match (sampler.top_k, sampler.top_p) {
        // Only top-p needs the probability mass of the whole vocabulary. Otherwise the top k are enough.
        (Some(k), None) => top_k(logits, k.max(1)).into_iter().unzip(),
        _ => logits.iter().copied().zip(0..).filter(|&(logit, _)| logit > f32::NEG_INFINITY).unzip(),
    };
    if candidates.is_empty() {
        return None;
    }
    log_softmax(&mut probabilities);
    probabilities.iter_mut().for_each(|value| *value = value.exp());
    sampler.sample(&probabilities, uniform).map(|index| candidates[index as usize] as u32)
}

/// Returns the `count` highest unmasked scores with their indices, highest first. Ties go to the lower index.
fn top_k(scores: &[f32], count: usize) -> Vec<(f32, usize)> {
    let (mut kept, mut threshold) = (Vec::<(f32, usize)>::new(), f32::NEG_INFINITY);
    for (index, &score) in scores.iter().enumerate() {
        if score > threshold {
            kept.insert(kept.partition_point(|(other, _)| *other >= score), (score, index));
            kept.truncate(count);
            threshold = kept.get(count - 1).map_or(threshold, |(min, _)| *min);
        }
    }
    kept
}

#[cfg(test)]
mod tests;
