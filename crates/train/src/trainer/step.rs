//! One step: a batch's gradient, clipped, into Adam.

use gistr_autograd::{Adam, Digits, Gradient, Parameters, Tape, Update, Var};
use gistr_trainable::{Objective, Target};
use rayon::prelude::*;

use super::Schedule;

/// Takes steps. A batch is dealt out into a fixed number of shards, each with a gradient of its own, and they are
/// summed in order.
pub struct Stepper {
    pub(super) adam: Adam,
    shards: Vec<Gradient>,
    clip: f32,
    decay: f32,
}

/// What a batch gave.
pub struct Slope {
    /// The mean loss of its predictions.
    pub loss: f32,
    /// The norm of that mean's gradient.
    pub norm: f32,
    predictions: usize,
}

impl Stepper {
    /// Before the first step.
    pub fn new(parameters: &mut Parameters, schedule: &Schedule) -> Self {
        parameters.multiply_in(if schedule.bf16 { Digits::Bf16 } else { Digits::F32 });
        let shards = (0..schedule.shards.min(schedule.batch)).map(|_| Gradient::new(parameters)).collect();
        Self { adam: Adam::new(parameters), shards, clip: schedule.clip as f32, decay: schedule.decay as f32 }
    }

    /// Works out the gradient for [`Self::update`]. `None` if it or the loss is not a number.
    pub fn slope<O: Objective>(
        &mut self,
        objective: &O,
        parameters: &Parameters,
        batch: &[&O::Example],
        progress: f32,
        seed: u64,
    ) -> Option<Slope> {
        let loss = |tape: &Tape<'_>, own: &[&O::Example]| Some(objective.loss(tape, own, progress));
        self.slope_of(parameters, batch, seed, objective.most_at_once(), loss)
    }

    /// The same, for any `loss`.
    pub(super) fn slope_of<E: Target + Sync>(
        &mut self,
        parameters: &Parameters,
        batch: &[&E],
        seed: u64,
        most_at_once: usize,
        loss: impl Fn(&Tape<'_>, &[&E]) -> Option<Var> + Sync,
    ) -> Option<Slope> {
        let count = self.shards.len().min(batch.len());
        let of_shard = |(shard, gradient): (usize, &mut Gradient)| {
            let own: Vec<_> = batch.iter().skip(shard).step_by(count).copied().collect();
            let of_piece = |(piece, own): (usize, &[&E])| {
                let tape = Tape::learning(parameters, seed.wrapping_add((shard + piece * count) as u64));
                let Some(loss) = loss(&tape, own) else { return 0.0 };
                tape.backward(&loss, gradient);
                loss[0]
            };
            pieces(&own, most_at_once).enumerate().map(of_piece).sum()
        };
        let losses: Vec<f32> =
            self.shards[..count].par_iter_mut().enumerate().with_max_len(1).map(of_shard).collect();
        let (total, others) = self.shards[..count].split_first_mut()?;
        others.iter_mut().for_each(|other| total.absorb(other));
        let predictions: usize = batch.iter().map(|example| example.predictions()).sum();
        let [loss, norm] = [losses.iter().sum(), total.norm()].map(|sum: f32| sum / predictions as f32);
        (loss.is_finite() && norm.is_finite()).then_some(Slope { loss, norm, predictions })
    }

    /// Moves the weights down that gradient, as the step after `step` others.
    pub fn update(&mut self, parameters: &mut Parameters, slope: &Slope, step: usize, rate: f32) {
        let scale = (self.clip / slope.norm).min(1.0) / slope.predictions as f32;
        self.adam.step(parameters, &mut self.shards[0], Update { step, rate, scale, decay: self.decay });
    }
}

/// Runs of `examples` whose lengths sum to at most `most`, or that are one example.
fn pieces<'a, 'e, E: Target>(mut examples: &'a [&'e E], most: usize) -> impl Iterator<Item = &'a [&'e E]> {
    std::iter::from_fn(move || {
        let mut sum = 0;
        let fitting = examples.iter().take_while(|example| {
            sum += example.length();
            sum <= most
        });
        examples.split_off(..fitting.count().max(1))
    })
}

/// The summed loss of `examples`, as at the end of a run, and the number of predictions that it is of.
pub fn total_loss<O: Objective>(
    objective: &O,
    parameters: &Parameters,
    examples: &[O::Example],
) -> (f64, usize) {
    let of_some = |some: &[O::Example]| {
        let of_piece = |own| f64::from(objective.loss(&Tape::reading(parameters), own, 1.0)[0]);
        pieces(&Vec::from_iter(some), objective.most_at_once()).map(of_piece).sum()
    };
    let losses: Vec<f64> = examples.par_chunks(8).map(of_some).collect();
    (losses.iter().sum(), examples.iter().map(Target::predictions).sum())
}
