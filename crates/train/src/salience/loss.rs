//! The loss of the salience model: a weighted sum of one loss for each of its four MLPs.

use gistr_autograd::{Matrix, Tape, Var};
use gistr_extract::salience::{Example, USE_LOGITS};
use gistr_trainable::{Objective, TrainingExample};

use super::weights::Network;

/// The weights of the sentence loss, and of the term and pair losses, for an example with a summary.
const SUMMARY_WEIGHTS: [f32; 2] = [0.2, 1.0];
/// Those two weights for an example with answers, where finding the sentence matters most.
const QUESTION_WEIGHTS: [f32; 2] = [1.0, 0.3];
const WORD_WEIGHT: f32 = 0.04;

/// An example as one step sees it.
pub(super) struct Sample {
    pub example: Example,
    /// The gradient that it gives the embeddings is multiplied by this.
    pub embedding_grad_scale: f32,
}

impl TrainingExample for Sample {
    fn length(&self) -> usize {
        self.example.tokens.len()
    }

    /// The loss is normalized within each example, so every example counts once.
    fn num_predictions(&self) -> usize {
        1
    }
}

impl Objective for Network {
    type Example = Sample;

    /// Examples share no computation, so each gets a tape of its own.
    fn max_microbatch_length(&self) -> usize {
        1
    }

    fn loss(&self, tape: &Tape<'_>, batch: &[&Sample], _progress: f32) -> Var {
        let losses = batch.iter().flat_map(|sample| self.weighted_losses(tape, sample));
        losses.fold(Matrix::zeros(1, 1).into(), |sum, (weight, loss)| {
            tape.add(&sum, &tape.scale(&loss, weight))
        })
    }
}

impl Network {
    fn weighted_losses(&self, tape: &Tape<'_>, sample: &Sample) -> Vec<(f32, Var)> {
        let (example, outputs) = (&sample.example, self.forward(tape, sample));
        let [sentence_weight, count_weight] =
            if example.is_question() { QUESTION_WEIGHTS } else { SUMMARY_WEIGHTS };
        let counts = example.reference_counts(&outputs.sentence_logits);
        // A long summary has more to get wrong, and should not count for more.
        let count_weight = count_weight / (counts.length + 10) as f32;

        let uses = Vec::from_iter(counts.terms.iter().flat_map(|&count| use_outcomes(count)));
        let mut losses = vec![
            (sentence_weight, sentence_loss(tape, &outputs.sentence_logits, example)),
            (
                count_weight,
                tape.weighted_bce_with_logits(&tape.columns(&outputs.terms, 0..USE_LOGITS), &uses),
            ),
        ];
        if let Some(logits) = &outputs.pair_logits {
            let outcomes = Vec::from_iter(counts.pairs.iter().map(|&count| outcome(count > 0)));
            losses.push((count_weight, tape.weighted_bce_with_logits(logits, &outcomes)));
        }
        if let Some(logits) = &outputs.word_logits {
            let outcomes = Vec::from_iter(example.words.iter().map(|word| outcome(word.is_kept)));
            losses.push((WORD_WEIGHT, tape.weighted_bce_with_logits(logits, &outcomes)));
        }
        losses
    }
}

fn sentence_loss(tape: &Tape<'_>, logits: &Var, example: &Example) -> Var {
    if !example.is_question() {
        return tape.soft_cross_entropy(logits, &example.sentence_targets);
    }
    let has_answer = Vec::from_iter(example.sentence_targets.iter().map(|&target| target > 0.0));
    tape.marginal_nll(logits, std::slice::from_ref(&(0..logits.rows)), &has_answer)
}

fn outcome(is_positive: bool) -> [f32; 2] {
    [f32::from(is_positive), f32::from(!is_positive)]
}

/// The `[positive, negative]` outcomes of each logit of a term that the summary uses `count` times. Logit `n` predicts
/// one more use after `n` of them, and the last logit also predicts every later use.
fn use_outcomes(count: u32) -> [[f32; 2]; USE_LOGITS] {
    std::array::from_fn(|n| match count.checked_sub(n as u32) {
        None => [0.0, 0.0],
        Some(further) if n + 1 == USE_LOGITS => [further as f32, 1.0],
        Some(further) => outcome(further > 0),
    })
}
