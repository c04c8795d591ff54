//! Where the trainer gets its examples.

use std::borrow::Borrow;

use gistr_trainable::TrainingExample;

use super::Schedule;
use super::batches::Batches;

/// Returns the summed loss of some examples under the current weights, and the number of predictions in that sum.
pub(crate) type Evaluate<'a, E> = &'a (dyn Fn(&[E]) -> (f64, usize) + Sync);

/// A source of batches and of a validation loss. A batch may depend only on the run's seed and the step, so that a
/// resumed run sees the same ones.
pub(crate) trait Dataset<E> {
    /// An example in a batch: a reference to a stored one, or one that was built for this step.
    type Item: Borrow<E>;

    /// The number of examples in one epoch.
    fn epoch_size(&self) -> usize;

    /// The batch of `step`, and a seed for its dropout. A step with an empty batch changes nothing.
    fn batch(&mut self, step: usize) -> (Vec<Self::Item>, u64);

    /// The batch for a step of the objective's partner.
    fn partner_batch(&mut self, step: usize) -> (Vec<Self::Item>, u64) {
        self.batch(step)
    }

    /// The mean validation loss, or `None` without validation examples.
    fn valid_loss(&self, evaluate: Evaluate<'_, E>) -> Option<f32>;

    /// Any one training example, to check that the final weights give a finite loss.
    fn first(&self) -> &E;

    /// The examples that the objective's metrics are computed on.
    fn metric_examples(&self) -> &[E];
}

/// Examples that are built once, before training.
pub(crate) struct Examples<E> {
    pub train: Vec<E>,
    pub valid: Vec<E>,
    /// What the objective's partner learns from. If this is empty, it learns from `train`.
    pub held_out: Vec<E>,
}

/// Goes through [`Examples`] in shuffled epochs.
pub(crate) struct Epochs<'a, E> {
    examples: &'a Examples<E>,
    batches: Batches<'a, E>,
    partner_batches: Batches<'a, E>,
    valid_rows: usize,
}

impl<'a, E: TrainingExample> Epochs<'a, E> {
    /// `examples` must have at least one training example.
    pub fn new(examples: &'a Examples<E>, schedule: &Schedule, seed: u64) -> Self {
        let for_partner = if examples.held_out.is_empty() { &examples.train } else { &examples.held_out };
        Self {
            examples,
            batches: Batches::new(&examples.train, schedule.batch_size, seed),
            partner_batches: Batches::new(for_partner, schedule.batch_size, !seed),
            valid_rows: schedule.valid_rows,
        }
    }
}

impl<'a, E: TrainingExample> Dataset<E> for Epochs<'a, E> {
    type Item = &'a E;

    fn epoch_size(&self) -> usize {
        self.examples.train.len()
    }

    fn batch(&mut self, step: usize) -> (Vec<&'a E>, u64) {
        self.batches.at(step)
    }

    fn partner_batch(&mut self, step: usize) -> (Vec<&'a E>, u64) {
        self.partner_batches.at(step)
    }

    fn valid_loss(&self, evaluate: Evaluate<'_, E>) -> Option<f32> {
        let (loss, predictions) = evaluate(&self.examples.valid);
        (predictions > 0).then(|| (loss / predictions as f64) as f32)
    }

    fn first(&self) -> &E {
        &self.examples.train[0]
    }

    fn metric_examples(&self) -> &[E] {
        let Examples { train, valid, .. } = self.examples;
        if valid.is_empty() { &train[..train.len().min(self.valid_rows)] } else { valid }
    }
}
