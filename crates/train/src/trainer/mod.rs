//! The trainer: any [`Objective`] in, the best weights out.
//!
//! A step depends only on the seed, its number and the state before it, and a checkpoint holds all of that state. So
//! neither threads nor a resume change the weights.

mod batches;
mod checkpoint;
mod history;
mod schedule;
mod step;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use gistr_autograd::Parameters;
use gistr_trainable::Objective;
use serde_json::Value;

use self::batches::Batches;
use self::checkpoint::State;
pub use self::history::{METRICS_FILE, PLOT_FILE, Record};
pub use self::schedule::Schedule;
pub use self::step::Stepper;
pub use self::step::total_loss;
use crate::run::Found;
use crate::{Error, Event, Run, Tell};

/// A checkpoint is saved at least this often.
const SAVE_EVERY: Duration = Duration::from_secs(120);
/// About how many records the log has.
const RECORDS: usize = 100;

/// One model's training.
pub(crate) struct Trainer<'a, O: Objective> {
    pub run: &'a Run,
    /// All that decides the weights. A checkpoint of another is refused.
    pub recipe: &'a Value,
    pub schedule: &'a Schedule,
    pub objective: &'a O,
    pub train: &'a [O::Example],
    pub valid: &'a [O::Example],
    /// What the objective's partner learns from. With none, it is `train`.
    pub held_out: &'a [O::Example],
}

impl<O: Objective> Trainer<'_, O> {
    /// Leaves the best weights in `parameters`, and returns their step. The checkpoint stays until the caller has
    /// stored them.
    pub fn fit(&self, parameters: &mut Parameters, found: Found, tell: Tell<'_>) -> Result<usize, Error> {
        let result = self.take_steps(parameters, found, tell);
        if let Err(Error::Diverged(_)) = result {
            checkpoint::mark_diverged(&self.run.out)?;
        }
        result
    }

    fn take_steps(&self, parameters: &mut Parameters, found: Found, tell: Tell<'_>) -> Result<usize, Error> {
        let (schedule, out) = (self.schedule, &self.run.out);
        let (steps, mut stepper) = (schedule.steps_for(self.train.len()), Stepper::new(parameters, schedule));
        let mut state = match found {
            Found::Checkpoint => State::restore(out, self.recipe, parameters, &mut stepper.adam)?,
            _ => State::default(),
        };
        let mut batches = Batches::new(self.train, schedule.batch, self.run.seed);
        let for_partner = if self.held_out.is_empty() { self.train } else { self.held_out };
        let mut partner_batches = Batches::new(for_partner, schedule.batch, !self.run.seed);
        let (clock, mut saved) = (state.history.clock(), None::<Instant>);
        while state.step < steps && !state.is_stale(schedule.patience) {
            let progress = state.step as f32 / steps as f32;
            let (batch, seed) = batches.at(state.step);
            let slope = stepper
                .slope(self.objective, parameters, &batch, progress, seed)
                .ok_or(Error::Diverged(state.step))?;
            // Only now are the weights known to be good.
            let is_stopped = self.run.stop.load(Ordering::Relaxed);
            if is_stopped || saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                state.history.spent = clock.read();
                state.save(out, self.recipe, parameters, &stepper.adam)?;
                saved = Some(Instant::now());
            }
            if is_stopped {
                return Err(Error::Stopped(state.step));
            }
            let rate = schedule.rate_at(state.step, steps);
            stepper.update(parameters, &slope, state.step, rate);
            for step in self.objective.partner_steps(state.step)..self.objective.partner_steps(state.step + 1)
            {
                let (batch, seed) = partner_batches.at(step);
                let slope = stepper.slope_of(parameters, &batch, seed, usize::MAX, |tape, own| {
                    self.objective.partner_loss(tape, own)
                });
                stepper.update(parameters, &slope.ok_or(Error::Diverged(state.step))?, step, rate);
            }
            state.history.add(slope.loss, slope.norm);
            state.step += 1;
            tell(Event::Step { done: state.step, total: steps });

            let is_due =
                |times: usize| state.step == steps || state.step.is_multiple_of(steps.div_ceil(times));
            let (step, is_check) = (state.step, is_due(schedule.checks));
            if is_check || is_due(RECORDS) {
                let valid_loss = is_check.then(|| self.loss_on(self.valid, parameters)).flatten();
                // The last step has no next one to show that its weights are good.
                let last_loss = (step == steps).then(|| self.loss_on(&self.train[..1], parameters)).flatten();
                if valid_loss.into_iter().chain(last_loss).any(|loss| !loss.is_finite()) {
                    return Err(Error::Diverged(step));
                }
                let watched = if self.valid.is_empty() {
                    &self.train[..self.train.len().min(schedule.valid_rows)]
                } else {
                    self.valid
                };
                let gauges = if is_check { self.objective.gauges(parameters, watched) } else { Vec::new() };
                let train_loss = state.history.record(step, rate, valid_loss, &gauges, clock.read());
                if is_check {
                    valid_loss.into_iter().for_each(|loss| state.judge(loss, parameters));
                    tell(Event::Checkpoint { step, train_loss, valid_loss, gauges: &gauges });
                    saved = None;
                }
            }
        }
        if state.step < steps {
            tell(Event::Note(&format!(
                "stopped early: {} checks found no lower valid loss",
                schedule.patience
            )));
        }
        state.history.write(out)?;
        Ok(state.into_best(parameters))
    }

    fn loss_on(&self, examples: &[O::Example], parameters: &Parameters) -> Option<f32> {
        let (loss, predictions) = total_loss(self.objective, parameters, examples);
        (predictions > 0).then(|| (loss / predictions as f64) as f32)
    }
}
