//! The trainer's settings, and the learning rate schedule.

use serde::{Deserialize, Serialize};

use crate::Error;

/// A model needs at least this many steps to learn anything, however few rows there are.
const MIN_STEPS: usize = 200;

/// The settings that every architecture has. The serialized names are those of `data/presets.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schedule {
    /// The number of steps, or 0 to derive it from `epochs`.
    pub steps: usize,
    /// The number of epochs, if `steps` is 0.
    #[serde(rename = "passes")]
    pub epochs: f64,
    /// The upper limit of a number of steps that is derived from `epochs`.
    #[serde(rename = "most_steps")]
    pub max_steps: usize,
    /// The number of examples in a batch.
    #[serde(rename = "batch")]
    pub batch_size: usize,
    /// The peak learning rate.
    #[serde(rename = "rate")]
    pub learning_rate: f64,
    /// The fraction of the steps over which the learning rate rises.
    pub warm_up: f64,
    /// The gradient is clipped to this norm.
    #[serde(rename = "clip")]
    pub max_grad_norm: f64,
    /// AdamW's weight decay.
    #[serde(rename = "decay")]
    pub weight_decay: f64,
    /// How many times a run validates and saves a checkpoint.
    pub checks: usize,
    /// A run stops after this many checks without a lower validation loss. 0 turns early stopping off.
    pub patience: usize,
    /// The maximum number of rows to read from each training file, or 0 for all.
    pub rows: usize,
    /// The maximum number of rows to use from each validation file.
    pub valid_rows: usize,
    /// The number of parts of a batch that run in parallel.
    pub shards: usize,
    /// Whether matmuls round their inputs to bf16, on a CPU that supports it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bf16: bool,
}

impl Schedule {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<(), Error> {
        let rules = [
            ("passes", self.epochs > 0.0, "over 0"),
            ("most_steps", self.max_steps > 0, "at least 1"),
            ("batch", (1..=4096).contains(&self.batch_size), "from 1 to 4096"),
            ("rate", self.learning_rate > 0.0, "over 0"),
            ("warm_up", (0.0..=1.0).contains(&self.warm_up), "from 0 to 1"),
            ("clip", self.max_grad_norm > 0.0, "over 0"),
            ("decay", (0.0..=1.0).contains(&self.weight_decay), "from 0 to 1"),
            ("checks", self.checks > 0, "at least 1"),
            ("valid_rows", self.valid_rows > 0, "at least 1"),
            ("shards", (1..=256).contains(&self.shards), "from 1 to 256"),
        ];
        match rules.iter().find(|(_, holds, _)| !holds) {
            Some((name, _, rule)) => Err(Error::usage(format!("the setting {name} must be {rule}"))),
            None => Ok(()),
        }
    }

    /// Returns the maximum number of rows to read from each training file.
    pub fn max_rows(&self) -> usize {
        if self.rows > 0 { self.rows } else { usize::MAX }
    }

    /// Returns the number of steps for a run on this many `examples`.
    pub fn steps_for(&self, examples: usize) -> usize {
        let by_epochs = (self.epochs * examples.div_ceil(self.batch_size) as f64).ceil() as usize;
        if self.steps > 0 { self.steps } else { by_epochs.max(MIN_STEPS).min(self.max_steps) }
    }

    /// Returns the learning rate of the zero-based `step`: a linear warm-up, multiplied by a linear decay to 0.
    pub(super) fn learning_rate_at(&self, step: usize, steps: usize) -> f32 {
        let warm_up_factor = (step + 1) as f64 / (self.warm_up * steps as f64).ceil().max(1.0);
        (self.learning_rate * warm_up_factor.min(1.0) * (1.0 - step as f64 / steps as f64)) as f32
    }
}
