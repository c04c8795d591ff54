//! One training step: computes a batch's gradient, clips it, and updates the weights.

use std::borrow::Borrow;

use gistr_autograd::{DType, Gradient, Optimizer, Parameters, Tape, Update, Var};
use gistr_trainable::{Objective, TrainingExample};
use rayon::prelude::*;

use super::Schedule;

/// Takes training steps. A batch is split into a fixed number of shards, each with its own gradient, and the gradients
/// are summed in order. That keeps the result independent of the number of threads.
pub struct Stepper {
    pub(super) optimizer: Optimizer,
    shards: Vec<Gradient>,
    max_grad_norm: f32,
    weight_decay: f32,
}

/// The result of the forward and backward passes on a batch.
pub struct BatchStats {
    /// The mean loss per prediction.
    pub loss: f32,
    /// The norm of the gradient of that mean, before clipping.
    pub grad_norm: f32,
    predictions: usize,
}

impl Stepper {
    /// Creates a fresh optimizer, and sets the matmul precision of `parameters`.
    pub fn new(parameters: &mut Parameters, schedule: &Schedule) -> Self {
        parameters.set_matmul_dtype(if schedule.bf16 { DType::Bf16 } else { DType::F32 });
        // A GPU is parallel by itself.
        let count = if parameters.device().is_some() { 1 } else { schedule.shards.min(schedule.batch_size) };
        let shards = (0..count).map(|_| Gradient::new(parameters)).collect();
        Self {
            optimizer: Optimizer::new(parameters),
            shards,
            max_grad_norm: schedule.max_grad_norm as f32,
            weight_decay: schedule.weight_decay as f32,
        }
    }

    /// Computes the gradient of `batch` for [`Self::update`]. Returns `None` if the loss or the gradient is not finite.
    pub fn backward<O: Objective>(
        &mut self,
        objective: &O,
        parameters: &Parameters,
        batch: &[&O::Example],
        progress: f32,
        seed: u64,
    ) -> Option<BatchStats> {
        let loss = |tape: &Tape<'_>, examples: &[&O::Example]| Some(objective.loss(tape, examples, progress));
        self.backward_with(parameters, batch, seed, objective.max_microbatch_length(), loss)
    }

    /// Takes the auxiliary steps that are due after the main step `step`. `batch_of` gives each one's batch and seed.
    /// Returns `None` if a loss or a gradient is not finite.
    pub fn take_auxiliary_steps<O: Objective, Item: Borrow<O::Example>>(
        &mut self,
        objective: &O,
        parameters: &mut Parameters,
        step: usize,
        learning_rate: f32,
        mut batch_of: impl FnMut(usize) -> (Vec<Item>, u64),
    ) -> Option<()> {
        for step in objective.auxiliary_steps(step)..objective.auxiliary_steps(step + 1) {
            let (batch, seed) = batch_of(step);
            let loss = |tape: &Tape<'_>, examples: &[&O::Example]| objective.auxiliary_loss(tape, examples);
            let stats = self.backward_with(parameters, &borrowed(&batch), seed, usize::MAX, loss)?;
            self.update(parameters, &stats, step, learning_rate);
        }
        Some(())
    }

    /// Like [`Self::backward`], for any `loss` function.
    fn backward_with<E: TrainingExample + Sync>(
        &mut self,
        parameters: &Parameters,
        batch: &[&E],
        seed: u64,
        max_length: usize,
        loss: impl Fn(&Tape<'_>, &[&E]) -> Option<Var> + Sync,
    ) -> Option<BatchStats> {
        if batch.is_empty() {
            return Some(BatchStats { loss: 0.0, grad_norm: 0.0, predictions: 0 });
        }
        let count = self.shards.len().min(batch.len());
        let shard_loss = |(shard, gradient): (usize, &mut Gradient)| {
            let examples: Vec<_> = batch.iter().skip(shard).step_by(count).copied().collect();
            let micro_batch_loss = |(index, examples): (usize, &[&E])| {
                let tape = Tape::training(parameters, seed.wrapping_add((shard + index * count) as u64));
                let Some(loss) = loss(&tape, examples) else { return 0.0 };
                tape.backward(&loss, gradient);
                loss[0]
            };
            micro_batches(&examples, parameters.scale_batch(max_length))
                .enumerate()
                .map(micro_batch_loss)
                .sum()
        };
        let losses = in_parallel(self.shards[..count].iter_mut().enumerate().collect(), &shard_loss);
        let (total, others) = self.shards[..count].split_first_mut()?;
        others.iter_mut().for_each(|other| total.drain_from(other));
        let predictions: usize = batch.iter().map(|example| example.num_predictions()).sum();
        let [loss, grad_norm] = [losses.iter().sum(), total.norm()].map(|sum: f32| sum / predictions as f32);
        (loss.is_finite() && grad_norm.is_finite()).then_some(BatchStats { loss, grad_norm, predictions })
    }

    /// Updates the weights with the gradient of the last backward pass. `step` counts from 0.
    pub fn update(
        &mut self,
        parameters: &mut Parameters,
        stats: &BatchStats,
        step: usize,
        learning_rate: f32,
    ) {
        let grad_scale = (self.max_grad_norm / stats.grad_norm).min(1.0) / stats.predictions as f32;
        self.optimizer.step(
            parameters,
            &mut self.shards[0],
            Update { step, learning_rate, grad_scale, weight_decay: self.weight_decay },
        );
    }
}

/// `work` is a trait object, so that rayon's code is not compiled again for each architecture.
fn in_parallel<I: Send, T: Send>(items: Vec<I>, work: &(dyn Fn(I) -> T + Sync)) -> Vec<T> {
    items.into_par_iter().with_max_len(1).map(work).collect()
}

pub(super) fn borrowed<E>(batch: &[impl Borrow<E>]) -> Vec<&E> {
    batch.iter().map(Borrow::borrow).collect()
}

/// Splits `examples` into micro-batches whose lengths sum to at most `max_length`. A longer example is one by itself.
fn micro_batches<'a, 'e, E: TrainingExample>(
    mut examples: &'a [&'e E],
    max_length: usize,
) -> impl Iterator<Item = &'a [&'e E]> {
    std::iter::from_fn(move || {
        let mut sum = 0;
        let fitting = examples.iter().take_while(|example| {
            sum += example.length();
            sum <= max_length
        });
        examples.split_off(..fitting.count().max(1))
    })
}

/// Returns the summed loss of `examples` at inference, and the number of predictions in that sum.
pub fn total_loss<O: Objective>(
    objective: &O,
    parameters: &Parameters,
    examples: &[O::Example],
) -> (f64, usize) {
    let chunks = Vec::from_iter(examples.chunks(parameters.scale_batch(8)));
    let chunk_loss = |index: usize| {
        let chunk = chunks[index];
        let micro_batch_loss =
            |examples| f64::from(objective.loss(&Tape::inference(parameters), examples, 1.0)[0]);
        micro_batches(&Vec::from_iter(chunk), parameters.scale_batch(objective.max_microbatch_length()))
            .map(micro_batch_loss)
            .sum()
    };
    let losses: Vec<f64> = in_parallel((0..chunks.len()).collect(), &chunk_loss);
    (losses.iter().sum(), examples.iter().map(TrainingExample::num_predictions).sum())
}
