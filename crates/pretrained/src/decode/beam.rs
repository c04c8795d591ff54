//! Beam search, by transformers' rules, so that a model gives the text that its makers saw.

use std::ops::ControlFlow;

use gistr_kernels::log_softmax;

use super::{Decoding, Ending, Steps, best};
use crate::Result;

struct Beam {
    text: Vec<u32>,
    /// Its log-probability; once it is finished, with the length penalty.
    score: f32,
}

pub(super) fn search(
    model: &mut dyn Steps,
    first: u32,
    begun: &[u32],
    width: usize,
    decoding: &Decoding,
    take: &mut dyn FnMut(u32) -> ControlFlow<()>,
) -> Result<Ending> {
    let (mut live, mut finished) = (vec![Beam { text: begun.to_vec(), score: 0.0 }], Vec::<Beam>::new());
    let (mut next, mut given) = (vec![(0, first)], begun.len());
    for length in 1..=decoding.most_tokens {
        let mut scores = model.advance(&next)?;
        let vocabulary = scores.len() / live.len();
        for (beam, scores) in live.iter().zip(scores.chunks_mut(vocabulary)) {
            log_softmax(scores);
            decoding.restrict(&beam.text, length - 1, scores);
            scores.iter_mut().for_each(|score| *score += beam.score);
        }
        let penalty = (length as f32).powf(decoding.length_penalty);
        let parents = std::mem::take(&mut live);
        next.clear();
        // Enough that `width` go on even if every beam's ends are among them.
        for (rank, (score, at)) in best(&scores, width * (1 + decoding.ends.len())).into_iter().enumerate() {
            let (parent, token) = (at / vocabulary, (at % vocabulary) as u32);
            let text = [&parents[parent].text[..], &[token]].concat();
            if decoding.ends.contains(&token) || length == decoding.most_tokens {
                finished.extend((rank < width).then_some(Beam { text, score: score / penalty }));
            } else if live.len() < width {
                live.push(Beam { text, score });
                next.push((parent, token));
            }
        }
        finished.sort_by(|a, b| b.score.total_cmp(&a.score));
        finished.truncate(width);
        let Some(leader) = live.first() else { break };
        if finished
            .get(width - 1)
            .is_some_and(|worst| decoding.stops_early || leader.score / penalty <= worst.score)
        {
            break;
        }
        // What every text that could still win has in common is certain.
        let is_certain = |at: usize, token: &&u32| {
            live.iter().chain(finished.first()).all(|beam| beam.text.get(at) == Some(token))
        };
        while let Some(&token) = leader.text.get(given).filter(|token| is_certain(given, token)) {
            given += 1;
            if take(token).is_break() {
                return Ok(Ending::Taken);
            }
        }
    }
    let Some(winner) = finished.first() else { return Ok(Ending::Natural) };
    let mut rest = winner.text[given..].iter().filter(|token| !decoding.ends.contains(token));
    Ok(match rest.try_for_each(|&token| take(token)) {
        ControlFlow::Break(()) => Ending::Taken,
        ControlFlow::Continue(()) => decoding.ending(winner.text.len() - begun.len()),
    })
}
