//! The caller's own scores: units are offered from the highest score down.

use gistr_message::{Message, message};

use crate::select::Selection;
use crate::{Error, Granularity, Input, Settings};

/// Scores units for the method [`CUSTOM`](super::CUSTOM).
pub trait ScoreUnits: Sync {
    /// A score for each of `units`, where higher is better.
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, Message>;
}

pub(super) fn run(
    input: &Input<'_>,
    settings: &Settings<'_>,
    selection: &mut Selection<'_>,
) -> Result<(), Error> {
    let text = |&unit: &u32| {
        let unit = &input.units[unit as usize];
        let sentence = input.sentence_of(unit);
        // A sentence that opens a turn has its speaker, as it does in a summary's spans.
        let span = if input.granularity == Granularity::Sentence { sentence.span } else { unit.span };
        input.document_of(sentence).slice(span)
    };
    let units: Vec<&str> = input.body.iter().map(text).collect();
    if units.is_empty() {
        return Ok(());
    }
    let scores = settings.scorer.ok_or(Error::NoModel)?.score(&units, input.context.query);
    let scores = scores.map_err(|cause| Error::Model(message!("the scorer failed: "(cause))))?;
    check(&scores, units.len()).map_err(Error::BadScores)?;
    // `ranking` rounds, which would tie probabilities that are all close to 1. Adding 0 makes -0 equal to 0.
    let mut order = Vec::from_iter(0..scores.len());
    order.sort_by(|&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)));
    for row in order {
        // JSON has no infinity.
        selection.offer(input.body[row], (scores[row] as f32).clamp(f32::MIN, f32::MAX));
    }
    Ok(())
}

/// What is wrong with the scores that a caller's scorer returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message explains it")]
pub enum BadScores {
    #[error("the scorer returned {scores} scores for {units} units; return one for each unit")]
    Length { scores: usize, units: usize },
    #[error("the scorer returned NaN at index {0}; return a number for each unit")]
    Nan(usize),
}

fn check(scores: &[f64], units: usize) -> Result<(), BadScores> {
    if scores.len() != units {
        return Err(BadScores::Length { scores: scores.len(), units });
    }
    scores.iter().position(|score| score.is_nan()).map_or(Ok(()), |index| Err(BadScores::Nan(index)))
}
