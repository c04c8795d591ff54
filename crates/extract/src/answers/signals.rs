//! Arithmetic on a score that each candidate has, and the lexical evidence that the input has an answer.

use super::candidates::Candidates;
use crate::Input;
use crate::salience::Salience;

pub(super) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

pub(super) fn max(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

pub(super) fn softmax(logits: &[f32]) -> Vec<f32> {
    let largest = max(logits);
    // The floor avoids subnormal numbers, which are slow.
    let weights = Vec::from_iter(logits.iter().map(|logit| (logit - largest).max(-40.0).exp()));
    let total: f32 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// Each value's distance from the mean, in standard deviations. It is damped where the values hardly differ.
pub(super) fn standardized(values: &[f32]) -> Vec<f32> {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32;
    values.iter().map(|value| ((value - mean) / (variance.sqrt() + 0.02)).clamp(-3.0, 6.0)).collect()
}

/// For each candidate, the value of its neighbour at `step`, or 0.
pub(super) fn shifted(candidates: &Candidates<'_>, values: &[f32], step: isize) -> Vec<f32> {
    (0..values.len()).map(|row| candidates.neighbour(row, step).map_or(0.0, |other| values[other])).collect()
}

/// For each candidate, the sum of the values before it (`step` -1) or after it (1), each `decay` times the nearer one.
pub(super) fn spread(candidates: &Candidates<'_>, values: &[f32], step: isize, decay: f32) -> Vec<f32> {
    let mut sums = vec![0.0; values.len()];
    for index in 0..values.len() {
        let row = if step < 0 { index } else { values.len() - 1 - index };
        sums[row] =
            candidates.neighbour(row, step).map_or(0.0, |other| values[other] + decay * sums[other] + 1e-12);
    }
    sums
}

/// The first features of every relevance head. `probs` are the sentences' by words alone.
pub(super) fn lexical_summary(input: &Input<'_>, salience: &Salience<'_>, probs: &[f32]) -> Vec<f32> {
    let phrase = input.terms().phrase(input.context.query.unwrap_or_default());
    let content = || phrase.terms.iter().zip(&phrase.ids).filter(|(term, _)| !term.is_stop_word);
    let (mut found, mut weight_found, mut weight) = (0.0, 0.0, 1e-3);
    for (term, &id) in content() {
        let (idf, is_found) = (salience.idf_of(term), f32::from(id != crate::input::NONE));
        (found, weight_found, weight) = (found + is_found, weight_found + is_found * idf, weight + idf);
    }
    let count = content().count() as f32;
    vec![
        salience.best_query_share(),
        (salience.best_query_share() * count).min(6.0),
        found / count.max(1.0),
        weight_found / weight,
        (1.0 + count.min(12.0)).ln(),
        (1.0 + probs.len().min(600) as f32).ln(),
        probs.iter().copied().fold(0.0, f32::max),
    ]
}
