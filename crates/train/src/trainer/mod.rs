//! The training loop, which every architecture shares: an [`Objective`] and a dataset go in, and the best weights
//! come out.
//!
//! A step depends only on the seed, its number and the state before it, and a checkpoint holds all of that state. So
//! on the CPU, neither the number of threads nor resuming changes the weights.

mod batches;
mod checkpoint;
mod dataset;
mod history;
mod schedule;
mod step;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use gistr_autograd::Parameters;
use gistr_trainable::Objective;
use serde_json::Value;

pub(crate) use self::checkpoint::{State, read_header};
pub(crate) use self::dataset::{Batch, Dataset, Epochs, Evaluate, Examples};
pub(crate) use self::history::PLOT_FILE;
pub use self::history::{Elapsed, METRICS_FILE, Record};
pub use self::schedule::Schedule;
use self::step::borrowed;
pub use self::step::{BatchStats, Stepper, total_loss};
use crate::run::Found;
use crate::{Error, Event, OnEvent, Run, device};

/// A checkpoint is saved at least this often.
const SAVE_EVERY: Duration = Duration::from_secs(120);
/// The log gets about this many records.
const RECORDS: usize = 100;

/// Trains one model.
pub(crate) struct Trainer<'a, O, D> {
    pub run: &'a Run,
    /// Everything that determines the weights. A checkpoint with a different recipe is refused.
    pub recipe: &'a Value,
    pub schedule: &'a Schedule,
    pub objective: &'a O,
    pub dataset: D,
}

impl<O: Objective, D: Dataset<O::Example>> Trainer<'_, O, D> {
    /// Trains, leaves the best weights in `parameters`, and returns their step. The caller removes the checkpoint once
    /// it has stored them.
    pub fn fit(
        mut self,
        parameters: &mut Parameters,
        found: Found,
        on_event: OnEvent<'_>,
    ) -> Result<usize, Error> {
        parameters.set_device(self.run.device.clone());
        let result = device::checked(self.run.device.as_ref(), self.take_steps(parameters, found, on_event));
        if let Err(Error::Diverged(_)) = result {
            checkpoint::mark_diverged(&self.run.out)?;
        }
        result
    }

    fn take_steps(
        &mut self,
        parameters: &mut Parameters,
        found: Found,
        on_event: OnEvent<'_>,
    ) -> Result<usize, Error> {
        let (schedule, objective, out) = (self.schedule, self.objective, &self.run.out);
        let steps = schedule.steps_for(self.dataset.epoch_size());
        let mut stepper = Stepper::new(parameters, schedule);
        let mut state = match found {
            Found::Checkpoint => State::restore(out, self.recipe, parameters, &mut stepper.optimizer)?,
            _ => State::default(),
        };
        let (clock, mut saved) = (state.history.clock(), None::<Instant>);
        while state.step < steps && !state.should_stop_early(schedule.patience) {
            let progress = state.step as f32 / steps as f32;
            let (batch, seed) = self.dataset.batch(state.step)?;
            let stats = stepper
                .backward(objective, parameters, &borrowed(&batch), progress, seed)
                .ok_or(Error::Diverged(state.step))?;
            // Saving comes after the backward pass, which shows that these weights give a finite loss.
            let is_stopped = self.run.stop.load(Ordering::Relaxed);
            if is_stopped || saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                state.history.elapsed = clock.read();
                parameters.download()?;
                stepper.optimizer.download(parameters)?;
                state.save(out, self.recipe, parameters, &stepper.optimizer)?;
                saved = Some(Instant::now());
            }
            if is_stopped {
                return Err(Error::Stopped(state.step));
            }
            let learning_rate = schedule.learning_rate_at(state.step, steps);
            if !batch.is_empty() {
                stepper.update(parameters, &stats, state.step, learning_rate);
                state.history.add(stats.loss, stats.grad_norm);
            }
            let partner_batches = (objective.auxiliary_steps(state.step)
                ..objective.auxiliary_steps(state.step + 1))
                .map(|step| self.dataset.partner_batch(step));
            let mut partner_batches = partner_batches.collect::<Result<Vec<_>, _>>()?.into_iter();
            stepper
                .take_auxiliary_steps(objective, parameters, state.step, learning_rate, |_| {
                    partner_batches.next().unwrap_or_default()
                })
                .ok_or(Error::Diverged(state.step))?;
            state.step += 1;
            on_event(Event::Step { done: state.step, total: steps });

            let is_due =
                |times: usize| state.step == steps || state.step.is_multiple_of(steps.div_ceil(times));
            let (step, is_check) = (state.step, is_due(schedule.checks));
            if is_check || is_due(RECORDS) {
                let evaluate = |examples: &[O::Example]| total_loss(objective, parameters, examples);
                let valid_loss = if is_check { self.dataset.valid_loss(&evaluate)? } else { None };
                // No backward pass follows the last step, so its weights are checked here.
                let last_loss =
                    (step == steps).then(|| evaluate(std::slice::from_ref(self.dataset.first())).0 as f32);
                if valid_loss.into_iter().chain(last_loss).any(|loss| !loss.is_finite()) {
                    return Err(Error::Diverged(step));
                }
                let metrics = if is_check {
                    objective.metrics(parameters, self.dataset.metric_examples())
                } else {
                    Vec::new()
                };
                let train_loss =
                    state.history.record(step, learning_rate, valid_loss, &metrics, clock.read());
                if is_check {
                    valid_loss.map_or(Ok(()), |loss| state.record_valid_loss(loss, parameters))?;
                    on_event(Event::Checkpoint { step, train_loss, valid_loss, metrics: &metrics });
                    // On a GPU, a checkpoint can take longer than the steps between two checks.
                    saved = saved.filter(|_| parameters.device().is_some());
                }
            }
        }
        if state.step < steps {
            on_event(Event::Note(&format!(
                "stopped early: {} checks found no lower valid loss",
                schedule.patience
            )));
        }
        parameters.download()?;
        state.history.write(out)?;
        Ok(state.restore_best(parameters))
    }
}
