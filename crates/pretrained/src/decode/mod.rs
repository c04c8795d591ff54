//! Choosing tokens: greedily, by beam search, or by sampling. It knows a model only as [`Steps`].

mod beam;

use std::ops::ControlFlow;

use gistr_kernels::log_softmax;
use serde_json::Value;

use crate::Result;

/// How the next token is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// The likeliest text that this many beams find. One is greedy.
    Beams(usize),
    /// A draw from the `k` likeliest tokens.
    TopK {
        /// How many.
        k: usize,
        /// The seed of the draws.
        seed: u64,
    },
}

/// All that decides a text but the model and the prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Decoding {
    /// How the next token is chosen.
    pub search: Search,
    /// A finished beam's log-probability is divided by its length to this power.
    pub length_penalty: f32,
    /// No run of this many tokens comes twice; 0 allows all.
    pub no_repeat_ngram: usize,
    /// The text may not end before it has this many tokens.
    pub least_tokens: usize,
    /// It ends at this many.
    pub most_tokens: usize,
    /// Whether beam search ends as soon as it has as many texts as beams.
    stops_early: bool,
    ends: Vec<u32>,
    forced_first: Option<u32>,
    forced_last: Option<u32>,
}

/// Why a text ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model ended it.
    Natural,
    /// It reached [`Decoding::most_tokens`].
    Length,
    /// The caller had enough.
    Taken,
}

/// A model in the middle of some texts.
pub trait Steps {
    /// Makes new texts, each one of the present ones (by index) and a token. Returns their next tokens' logits.
    fn advance(&mut self, next: &[(usize, u32)]) -> Result<Vec<f32>>;
}

impl Decoding {
    /// Four beams, and no run of three tokens twice, for a model whose texts end with the token `end`.
    pub fn ending_with(end: u32, least_tokens: usize, most_tokens: usize) -> Self {
        Self {
            search: Search::Beams(4),
            length_penalty: 1.0,
            no_repeat_ngram: 3,
            least_tokens,
            most_tokens,
            stops_early: true,
            ends: vec![end],
            forced_first: None,
            forced_last: None,
        }
    }

    /// From transformers' settings. An encoder-decoder's lengths count its start token. A decoder's count the
    /// prompt, which says nothing about a summary.
    pub(crate) fn from_settings<'a>(setting: &dyn Fn(&str) -> &'a Value, has_encoder: bool) -> Self {
        const MOST_BEAMS: usize = 64;
        let number = |key: &str| setting(key).as_u64().map(|number| number as usize);
        let token = |value: &Value| value.as_u64().map(|id| id as u32);
        let length = |new: &str, whole: &str| {
            number(new).or(number(whole).filter(|_| has_encoder).map(|length| length.saturating_sub(1)))
        };
        let ends = setting("eos_token_id");
        Self {
            search: Search::Beams(number("num_beams").unwrap_or(1).clamp(1, MOST_BEAMS)),
            length_penalty: setting("length_penalty").as_f64().unwrap_or(1.0) as f32,
            no_repeat_ngram: number("no_repeat_ngram_size").unwrap_or(0),
            least_tokens: length("min_new_tokens", "min_length").unwrap_or(0),
            // 20 is what transformers saves when nobody chose.
            most_tokens: length("max_new_tokens", "max_length").filter(|&most| most > 19).unwrap_or(256),
            stops_early: setting("early_stopping") == true,
            ends: ends
                .as_array()
                .map_or(std::slice::from_ref(ends), Vec::as_slice)
                .iter()
                .filter_map(token)
                .collect(),
            forced_first: token(setting("forced_bos_token_id")).filter(|_| has_encoder),
            forced_last: token(setting("forced_eos_token_id")),
        }
    }

    /// Bars the tokens that may not follow `text`, of which the last `written` are new.
    fn restrict(&self, text: &[u32], written: usize, scores: &mut [f32]) {
        let mut set = |token: u32, value: f32| {
            scores.get_mut(token as usize).into_iter().for_each(|score| *score = value)
        };
        if let Some(stem) = self.no_repeat_ngram.checked_sub(1).filter(|&stem| stem < text.len()) {
            let repeats = text.windows(stem + 1).filter(|run| text.ends_with(&run[..stem]));
            repeats.for_each(|run| set(run[stem], f32::NEG_INFINITY));
        }
        if written < self.least_tokens {
            self.ends.iter().for_each(|&end| set(end, f32::NEG_INFINITY));
        }
        let forced = self
            .forced_last
            .filter(|_| written + 1 == self.most_tokens)
            .or(self.forced_first.filter(|_| written == 0));
        if let Some(forced) = forced {
            (0..)
                .zip(scores)
                .for_each(|(token, score)| *score = if token == forced { 0.0 } else { f32::NEG_INFINITY });
        }
    }

    fn ending(&self, written: usize) -> Ending {
        if written >= self.most_tokens { Ending::Length } else { Ending::Natural }
    }
}

/// Decodes after `first`, which the model has yet to read. `begun` counts as text for repeats.
pub fn run(
    model: &mut dyn Steps,
    first: u32,
    begun: &[u32],
    decoding: &Decoding,
    take: &mut dyn FnMut(u32) -> ControlFlow<()>,
) -> Result<Ending> {
    let (k, seed) = match decoding.search {
        Search::Beams(beams @ 2..) => return beam::search(model, first, begun, beams, decoding, take),
        Search::Beams(_) => (1, 0),
        Search::TopK { k, seed } => (k.max(1), seed),
    };
    let (mut text, mut token, mut random) = (begun.to_vec(), first, fastrand::Rng::with_seed(seed));
    for written in 0..decoding.most_tokens {
        let mut logits = model.advance(&[(0, token)])?;
        decoding.restrict(&text, written, &mut logits);
        let (mut chances, tokens): (Vec<f32>, Vec<usize>) = best(&logits, k).into_iter().unzip();
        let Some(&likeliest) = tokens.first() else { return Ok(Ending::Natural) };
        log_softmax(&mut chances);
        let mut left = random.f32();
        let drawn = chances.iter().position(|chance| {
            left -= chance.exp();
            left < 0.0
        });
        token = drawn.map_or(likeliest, |at| tokens[at]) as u32;
        if decoding.ends.contains(&token) {
            return Ok(decoding.ending(written + 1));
        }
        text.push(token);
        if take(token).is_break() {
            return Ok(Ending::Taken);
        }
    }
    Ok(Ending::Length)
}

/// The `count` highest of `scores` that are not barred, and their indices: best first, the earlier in a tie.
fn best(scores: &[f32], count: usize) -> Vec<(f32, usize)> {
    let (mut best, mut floor) = (Vec::<(f32, usize)>::new(), f32::NEG_INFINITY);
    for (index, &score) in scores.iter().enumerate() {
        if score > floor {
            best.insert(best.partition_point(|(other, _)| *other >= score), (score, index));
            best.truncate(count);
            floor = best.get(count - 1).map_or(floor, |(least, _)| *least);
        }
    }
    best
}

#[cfg(test)]
mod tests;
