//! `checkpoint.safetensors`, which has everything that a run needs to resume exactly.
//!
//! For each trainable tensor it has `weights.NAME`, the optimizer's moments `means.NAME` and `squares.NAME`, and
//! `best.NAME` once there is a validation loss. A tensor that Adagrad updates has no `means.NAME`.

use std::path::Path;

use gistr_autograd::{Optimizer, Parameters};
use gistr_trainable::{CONFIG_FILE, read_f32_tensor, to_safetensors};
use safetensors::{SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::History;
use crate::Error;
use crate::files::{CHECKPOINT_FILE, write_atomically};

const FORMAT_VERSION: u32 = 1;
/// The prefixes under which the optimizer's first and second moments are stored.
const MOMENTS: [&str; 2] = ["means", "squares"];
/// While this file is beside the checkpoint, the run may resume with a different learning rate.
const DIVERGED_FILE: &str = ".diverged";

pub(super) fn mark_diverged(folder: &Path) -> Result<(), Error> {
    write_atomically(folder, DIVERGED_FILE, Ok::<_, Error>(""))
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// The steps taken.
    pub step: usize,
    pub history: History,
    /// The lowest validation loss so far, and its step.
    best: Option<(f32, usize)>,
    /// Each tensor's weights at that step. A frozen tensor's entry is empty.
    #[serde(skip)]
    best_weights: Vec<Vec<f32>>,
    checks_since_best: usize,
}

/// Reads the JSON header of a checkpoint.
pub(crate) fn read_header(bytes: &[u8]) -> Result<Value, Box<dyn std::error::Error>> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let header = metadata.metadata().as_ref().and_then(|entries| entries.get("gistr"));
    Ok(serde_json::from_str(header.ok_or("it is not gistr's")?)?)
}

fn damaged(error: SafeTensorError) -> String {
    format!("it is damaged ({error})")
}

impl State {
    /// The state at `step` of a run that has no log, for migrating a checkpoint of another layout. `best` is the lowest
    /// validation loss so far and each tensor's weights then, which are attributed to `step`.
    pub fn migrated(step: usize, best: Option<(f32, Vec<Vec<f32>>)>) -> Self {
        let (loss, weights) = best.unzip();
        Self {
            step,
            best: loss.map(|loss| (loss, step)),
            best_weights: weights.unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn record_valid_loss(&mut self, valid_loss: f32, parameters: &mut Parameters) -> Result<(), Error> {
        self.checks_since_best += 1;
        if self.best.is_none_or(|(best, _)| valid_loss < best) {
            parameters.download()?;
            (self.best, self.checks_since_best) = (Some((valid_loss, self.step)), 0);
            let trainable = parameters
                .tensors
                .iter()
                .map(|tensor| if tensor.lr_scale > 0.0 { tensor.values() } else { &[] });
            self.best_weights = trainable.map(<[_]>::to_vec).collect();
        }
        Ok(())
    }

    pub fn should_stop_early(&self, patience: usize) -> bool {
        patience > 0 && self.checks_since_best >= patience
    }

    /// Restores the best weights, and returns their step.
    pub fn restore_best(self, parameters: &mut Parameters) -> usize {
        for (tensor, best) in
            parameters.tensors.iter_mut().zip(self.best_weights).filter(|(_, best)| !best.is_empty())
        {
            tensor.values_mut().copy_from_slice(&best);
        }
        self.best.map_or(self.step, |(_, step)| step)
    }

    pub fn save(
        &self,
        folder: &Path,
        recipe: &Value,
        parameters: &Parameters,
        optimizer: &Optimizer,
    ) -> Result<(), Error> {
        let trainable = parameters
            .tensors
            .iter()
            .zip(&optimizer.moments)
            .enumerate()
            .filter(|(_, (tensor, _))| tensor.lr_scale > 0.0);
        let tensors = trainable.flat_map(|(at, (tensor, moments))| {
            let [first, second] = tensor.moment_shapes();
            let best = self.best_weights.get(at);
            let parts = [
                ("weights", Some(tensor.shape), tensor.values()),
                (MOMENTS[0], first, &moments[0]),
                (MOMENTS[1], second, &moments[1]),
                ("best", best.and(Some(tensor.shape)), best.map_or(&[], Vec::as_slice)),
            ];
            parts
                .into_iter()
                .filter_map(|(part, shape, values)| Some((format!("{part}.{}", tensor.name), shape?, values)))
        });
        let header = json!({ "format_version": FORMAT_VERSION, "recipe": recipe, "state": self });
        write_atomically(folder, CHECKPOINT_FILE, to_safetensors(tensors, header.to_string()))?;
        _ = std::fs::remove_file(folder.join(DIVERGED_FILE));
        // A model that is being replaced keeps its own log until the new one is finished.
        if folder.join(CONFIG_FILE).exists() { Ok(()) } else { self.history.write(folder) }
    }

    /// Loads the checkpoint into `parameters` and `optimizer`, which must be freshly built for `recipe`.
    pub fn restore(
        folder: &Path,
        recipe: &Value,
        parameters: &mut Parameters,
        optimizer: &mut Optimizer,
    ) -> Result<Self, Error> {
        let path = folder.join(CHECKPOINT_FILE);
        Self::read(&path, recipe, parameters, optimizer)
            .map_err(|cause| Error::Resume { path, cause: cause.to_string() })
    }

    fn read(
        path: &Path,
        recipe: &Value,
        parameters: &mut Parameters,
        optimizer: &mut Optimizer,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        let mut header = read_header(&bytes)?;
        if header["format_version"] != FORMAT_VERSION {
            return Err(format!(
                "its format version is {}, and this gistr reads {FORMAT_VERSION}",
                header["format_version"]
            )
            .into());
        }
        if path.with_file_name(DIVERGED_FILE).exists()
            && let Some(learning_rate) = header.pointer_mut("/recipe/training/rate")
        {
            *learning_rate = recipe["training"]["rate"].clone();
        }
        if let Some(difference) = crate::tasks::first_difference("run", &header["recipe"], recipe) {
            return Err(difference.into());
        }
        let (mut state, file) =
            (Self::deserialize(&header["state"])?, SafeTensors::deserialize(&bytes).map_err(damaged)?);
        for (tensor, moments) in parameters.tensors.iter_mut().zip(&mut optimizer.moments) {
            let read = |part: &str, shape: Option<[usize; 2]>| match shape {
                Some(shape) => read_f32_tensor(&file, &format!("{part}.{}", tensor.name), shape),
                None => Ok(Vec::new()),
            };
            let (shape, [first, second]) =
                ((tensor.lr_scale > 0.0).then_some(tensor.shape), tensor.moment_shapes());
            state.best_weights.extend(state.best.map(|_| read("best", shape)).transpose()?);
            *moments = [read(MOMENTS[0], first)?, read(MOMENTS[1], second)?];
            let weights = read("weights", shape)?;
            tensor.values_mut()[..weights.len()].copy_from_slice(&weights);
        }
        Ok(state)
    }
}
