//! Reads the settings of rotary position embeddings (RoPE) from a config.

use std::f32::consts::TAU;

use serde_json::Value;

use crate::{Error, Result};

/// Returns the frequency of each pair of a head's elements. `parameters` is the part of `config` in which
/// transformers 5 keeps the settings.
pub(super) fn rope_frequencies(
    config: &Value,
    parameters: &Value,
    default_theta: f64,
    head_dim: usize,
) -> Result<Vec<f32>> {
    // Different versions of transformers keep the RoPE settings in different places.
    let sections = [parameters, &config["rope_scaling"], config];
    let number = |key: &str, default: f64| {
        sections.iter().find_map(|section| section[key].as_f64()).unwrap_or(default) as f32
    };
    let rope_type =
        sections[..2].iter().find_map(|section| section["rope_type"].as_str().or(section["type"].as_str()));
    let (theta, factor) = (number("rope_theta", default_theta), number("factor", 1.0));
    let base = (0..head_dim / 2).map(|pair| theta.powf(2.0 * pair as f32 / head_dim as f32).recip());
    match rope_type.unwrap_or("default") {
        // Dynamic scaling only starts beyond the context length, which gistr never exceeds.
        "default" | "dynamic" => Ok(base.collect()),
        "linear" => Ok(base.map(|frequency| frequency / factor).collect()),
        "llama3" => {
            let (low, high) = (number("low_freq_factor", 1.0), number("high_freq_factor", 4.0));
            let scale = |frequency: f32| {
                let rotations = number("original_max_position_embeddings", 8192.0) * frequency / TAU;
                let smooth = ((rotations - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (smooth + (1.0 - smooth) / factor)
            };
            Ok(base.map(scale).collect())
        }
        other => Err(Error::Unsupported(format!(
            "its rope_type is {other:?}, and gistr has default, dynamic, linear and llama3"
        ))),
    }
}
