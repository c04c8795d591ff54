//! The trainer's own settings. `data/presets.toml` says what each is.

use serde::{Deserialize, Serialize};

use crate::Error;

/// However few the rows are, a model needs this many steps to learn anything.
const FEWEST_STEPS: usize = 200;

/// How long and how fast a model learns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schedule {
    pub steps: usize,
    pub passes: f64,
    pub most_steps: usize,
    pub batch: usize,
    pub rate: f64,
    pub warm_up: f64,
    pub clip: f64,
    pub decay: f64,
    pub checks: usize,
    pub patience: usize,
    pub rows: usize,
    pub valid_rows: usize,
    pub shards: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bf16: bool,
}

impl Schedule {
    pub fn check(&self) -> Result<(), Error> {
        let rules = [
            ("passes", self.passes > 0.0, "over 0"),
            ("most_steps", self.most_steps > 0, "at least 1"),
            ("batch", (1..=4096).contains(&self.batch), "from 1 to 4096"),
            ("rate", self.rate > 0.0, "over 0"),
            ("warm_up", (0.0..=1.0).contains(&self.warm_up), "from 0 to 1"),
            ("clip", self.clip > 0.0, "over 0"),
            ("decay", (0.0..=1.0).contains(&self.decay), "from 0 to 1"),
            ("checks", self.checks > 0, "at least 1"),
            ("valid_rows", self.valid_rows > 0, "at least 1"),
            ("shards", (1..=256).contains(&self.shards), "from 1 to 256"),
        ];
        match rules.iter().find(|(_, holds, _)| !holds) {
            Some((name, _, rule)) => Err(Error::Usage(format!("the setting {name} must be {rule}"))),
            None => Ok(()),
        }
    }

    pub fn most_rows(&self) -> usize {
        if self.rows > 0 { self.rows } else { usize::MAX }
    }

    pub fn steps_for(&self, examples: usize) -> usize {
        let by_passes = (self.passes * examples.div_ceil(self.batch) as f64).ceil() as usize;
        if self.steps > 0 { self.steps } else { by_passes.max(FEWEST_STEPS).min(self.most_steps) }
    }

    /// For the step after `step` others.
    pub(super) fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let rising = (step + 1) as f64 / (self.warm_up * steps as f64).ceil().max(1.0);
        (self.rate * rising.min(1.0) * (1.0 - step as f64 / steps as f64)) as f32
    }
}
