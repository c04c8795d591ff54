//! Beam search. It follows transformers' rules, so that a model generates the same text as it does there.

use std::ops::ControlFlow;

use gistr_kernels::log_softmax;

use super::{FinishReason, GenerationConfig, IncrementalDecoder, top_k};
use crate::Result;

struct Beam {
    tokens: Vec<u32>,
    /// The total log-probability. For a finished beam, it is divided by the length penalty.
    score: f32,
}

pub(super) fn search(
    model: &mut dyn IncrementalDecoder,
    first_token: u32,
    prefix: &[u32],
    num_beams: usize,
    config: &GenerationConfig,
    on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
) -> Result<FinishReason> {
    let (mut active, mut finished) = (vec![Beam { tokens: prefix.to_vec(), score: 0.0 }], Vec::<Beam>::new());
    let (mut next_tokens, mut emitted) = (vec![(0, first_token)], prefix.len());
    for length in 1..=config.max_new_tokens {
        let mut scores = model.step(&next_tokens)?;
        let vocab_size = scores.len() / active.len();
        for (beam, scores) in active.iter().zip(scores.chunks_mut(vocab_size)) {
            log_softmax(scores);
            config.apply_constraints(&beam.tokens, length - 1, scores);
            scores.iter_mut().for_each(|score| *score += beam.score);
        }
        let penalty = (length as f32).powf(config.length_penalty);
        let parents = std::mem::take(&mut active);
        next_tokens.clear();
        // Take enough candidates that `num_beams` remain even if every beam's EOS tokens are among them.
        for (rank, (score, i)) in
            top_k(&scores, num_beams * (1 + config.eos_token_ids.len())).into_iter().enumerate()
        {
            let (parent, token) = (i / vocab_size, (i % vocab_size) as u32);
            let tokens = [&parents[parent].tokens[..], &[token]].concat();
            if config.eos_token_ids.contains(&token) || length == config.max_new_tokens {
                finished.extend((rank < num_beams).then_some(Beam { tokens, score: score / penalty }));
            } else if active.len() < num_beams {
                active.push(Beam { tokens, score });
                next_tokens.push((parent, token));
            }
        }
        finished.sort_by(|a, b| b.score.total_cmp(&a.score));
        finished.truncate(num_beams);
        let Some(best_active) = active.first() else { break };
        if finished
            .get(num_beams - 1)
            .is_some_and(|worst| config.early_stopping || best_active.score / penalty <= worst.score)
        {
            break;
        }
        // A prefix that all the beams that could still win share is final, so it can be streamed now.
        let is_certain = |i: usize, token: &&u32| {
            active.iter().chain(finished.first()).all(|beam| beam.tokens.get(i) == Some(token))
        };
        while let Some(&token) = best_active.tokens.get(emitted).filter(|token| is_certain(emitted, token)) {
            emitted += 1;
            if on_token(token).is_break() {
                return Ok(FinishReason::Cancelled);
            }
        }
    }
    let Some(best) = finished.first() else { return Ok(FinishReason::Eos) };
    let mut rest = best.tokens[emitted..].iter().filter(|token| !config.eos_token_ids.contains(token));
    Ok(match rest.try_for_each(|&token| on_token(token)) {
        ControlFlow::Break(()) => FinishReason::Cancelled,
        ControlFlow::Continue(()) => config.finish_reason(best.tokens.len() - prefix.len()),
    })
}
