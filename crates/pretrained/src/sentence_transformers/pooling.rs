//! Pools a sequence's hidden states into one vector.

use std::ops::Range;

use serde_json::Value;

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Cls,
    Max,
    Mean,
    /// The sum, divided by the square root of the number of tokens.
    MeanSqrtLen,
    /// The mean, with each token weighted by its position, counting from 1.
    WeightedMean,
    LastToken,
}

/// Each mode's name, and the flag that older versions save for it. Flagged modes apply in this order.
const MODES: [(Mode, &str, &str); 6] = [
    (Mode::Cls, "cls", "pooling_mode_cls_token"),
    (Mode::Max, "max", "pooling_mode_max_tokens"),
    (Mode::Mean, "mean", "pooling_mode_mean_tokens"),
    (Mode::MeanSqrtLen, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Mode::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Mode::LastToken, "lasttoken", "pooling_mode_lasttoken"),
];

pub(crate) struct Pooling {
    /// The results of these modes are concatenated.
    modes: Vec<Mode>,
    include_prompt: bool,
}

impl Pooling {
    /// Reads a pooling module's config. Without a mode in it, the mode is the mean.
    pub(super) fn from_config(config: &Value) -> Result<Self> {
        let unsupported = |mode: &dyn std::fmt::Display| {
            let known = MODES.map(|(_, name, _)| name).join(", ");
            Error::Unsupported(format!("its pooling mode is {mode}, and gistr has {known}"))
        };
        let named = |name: &Value| {
            MODES
                .iter()
                .find(|(_, known, _)| name == known)
                .map(|(mode, ..)| *mode)
                .ok_or_else(|| unsupported(name))
        };
        let mut modes = match &config["pooling_mode"] {
            Value::Null => {
                let is_unknown_flag = |(key, value): &(&String, &Value)| {
                    key.starts_with("pooling_mode_")
                        && **value == true
                        && MODES.iter().all(|(.., flag)| key != flag)
                };
                if let Some((key, _)) = config.as_object().into_iter().flatten().find(is_unknown_flag) {
                    return Err(unsupported(key));
                }
                MODES.iter().filter(|(.., flag)| config[flag] == true).map(|(mode, ..)| *mode).collect()
            }
            Value::Array(names) => names.iter().map(named).collect::<Result<_>>()?,
            name => vec![named(name)?],
        };
        if modes.is_empty() {
            modes.push(Mode::Mean);
        }
        Ok(Self { modes, include_prompt: config["include_prompt"] != false })
    }

    /// Returns the positions whose hidden states are pooled, of which there is at least one. `prompt_end` is
    /// the position after the prompt, or 0 without a prompt.
    pub fn positions(&self, length: usize, prompt_end: usize) -> Range<usize> {
        let last = length.saturating_sub(1);
        let first = if self.include_prompt { 0 } else { prompt_end.min(last) };
        match self.modes[..] {
            [Mode::Cls] => first..first + 1,
            [Mode::LastToken] => last..last + 1,
            _ => first..last + 1,
        }
    }

    /// Pools `rows`, the hidden states at the [`positions`](Self::positions) that start at `first_position`.
    pub fn pool(&self, rows: &[&[f32]], first_position: usize) -> Vec<f32> {
        let (count, hidden_size) = (rows.len(), rows[0].len());
        let weighted_sum = |weight: &dyn Fn(usize) -> f32| {
            let mut sums = vec![0.0; hidden_size];
            for (i, row) in rows.iter().enumerate() {
                let weight = weight(i);
                sums.iter_mut().zip(*row).for_each(|(sum, value)| *sum += weight * value);
            }
            sums
        };
        let pool = |mode: &Mode| match mode {
            Mode::Cls => rows[0].to_vec(),
            Mode::LastToken => rows[count - 1].to_vec(),
            Mode::Max => {
                (0..hidden_size).map(|i| rows.iter().map(|row| row[i]).fold(f32::MIN, f32::max)).collect()
            }
            Mode::Mean => weighted_sum(&|_| (count as f32).recip()),
            Mode::MeanSqrtLen => weighted_sum(&|_| (count as f32).sqrt().recip()),
            Mode::WeightedMean => {
                let total: usize = (first_position + 1..=first_position + count).sum();
                weighted_sum(&|i| (first_position + i + 1) as f32 / total as f32)
            }
        };
        self.modes.iter().flat_map(pool).collect()
    }
}
