//! `checkpoint.safetensors`: all that a run needs to go on as if it had not stopped. For each tensor that learns it has
//! `weights.NAME`, `means.NAME`, `squares.NAME` and, once there was a check, `best.NAME`.

use std::path::Path;

use gistr_autograd::{Adam, Parameters};
use gistr_trainable::{CONFIG_FILE, read_floats, to_safetensors};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::History;
use crate::Error;
use crate::files::{CHECKPOINT_FILE, write_whole};

const FORMAT_VERSION: u32 = 1;
/// While this file is beside the checkpoint, the run may go on at another rate.
const DIVERGED_FILE: &str = ".diverged";

pub(super) fn mark_diverged(folder: &Path) -> Result<(), Error> {
    write_whole(folder, DIVERGED_FILE, Ok::<_, Error>(""))
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// The steps taken.
    pub step: usize,
    pub history: History,
    /// The lowest valid loss so far, and its step.
    best: Option<(f32, usize)>,
    /// Each tensor's weights then. Empty if it is frozen.
    #[serde(skip)]
    best_weights: Vec<Vec<f32>>,
    checks_since_best: usize,
}

impl State {
    pub fn judge(&mut self, valid_loss: f32, parameters: &Parameters) {
        self.checks_since_best += 1;
        if self.best.is_none_or(|(best, _)| valid_loss < best) {
            (self.best, self.checks_since_best) = (Some((valid_loss, self.step)), 0);
            let learned =
                parameters.tensors.iter().map(|tensor| if tensor.pace > 0.0 { tensor.values() } else { &[] });
            self.best_weights = learned.map(<[_]>::to_vec).collect();
        }
    }

    pub fn is_stale(&self, patience: usize) -> bool {
        patience > 0 && self.checks_since_best >= patience
    }

    /// Puts the best weights back, and returns their step.
    pub fn into_best(self, parameters: &mut Parameters) -> usize {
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
        adam: &Adam,
    ) -> Result<(), Error> {
        let learned = parameters
            .tensors
            .iter()
            .zip(&adam.moments)
            .enumerate()
            .filter(|(_, (tensor, _))| tensor.pace > 0.0);
        let tensors = learned.flat_map(|(at, (tensor, [means, squares]))| {
            let best = self.best_weights.get(at).map(|best| ("best", &best[..]));
            let parts = [("weights", tensor.values()), ("means", means), ("squares", squares)]
                .into_iter()
                .chain(best);
            parts.map(|(part, values)| (format!("{part}.{}", tensor.name), tensor.shape, values))
        });
        let header = json!({ "format_version": FORMAT_VERSION, "recipe": recipe, "state": self });
        write_whole(folder, CHECKPOINT_FILE, to_safetensors(tensors, header.to_string()))?;
        _ = std::fs::remove_file(folder.join(DIVERGED_FILE));
        // A model that is being replaced keeps its own log until the new one is finished.
        if folder.join(CONFIG_FILE).exists() { Ok(()) } else { self.history.write(folder) }
    }

    /// Also fills `parameters` and `adam`, which are fresh ones of `recipe`.
    pub fn restore(
        folder: &Path,
        recipe: &Value,
        parameters: &mut Parameters,
        adam: &mut Adam,
    ) -> Result<Self, Error> {
        let path = folder.join(CHECKPOINT_FILE);
        Self::read(&path, recipe, parameters, adam)
            .map_err(|cause| Error::Resume { path, cause: cause.to_string() })
    }

    fn read(
        path: &Path,
        recipe: &Value,
        parameters: &mut Parameters,
        adam: &mut Adam,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        let damaged = |error| format!("it is damaged ({error})");
        let (_, metadata) = SafeTensors::read_metadata(&bytes).map_err(damaged)?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|entries| entries.get("gistr"))
            .ok_or("it is not gistr's")?;
        let mut header: Value = serde_json::from_str(header)?;
        if header["format_version"] != FORMAT_VERSION {
            return Err(format!(
                "its format version is {}, and this gistr reads {FORMAT_VERSION}",
                header["format_version"]
            )
            .into());
        }
        if path.with_file_name(DIVERGED_FILE).exists()
            && let Some(rate) = header.pointer_mut("/recipe/training/rate")
        {
            *rate = recipe["training"]["rate"].clone();
        }
        if let Some(change) = crate::tasks::change("run", &header["recipe"], recipe) {
            return Err(change.into());
        }
        let (mut state, file) =
            (Self::deserialize(&header["state"])?, SafeTensors::deserialize(&bytes).map_err(damaged)?);
        for (tensor, moments) in parameters.tensors.iter_mut().zip(&mut adam.moments) {
            let read = |part| match tensor.pace > 0.0 {
                true => read_floats(&file, &format!("{part}.{}", tensor.name), tensor.shape),
                false => Ok(Vec::new()),
            };
            state.best_weights.extend(state.best.map(|_| read("best")).transpose()?);
            *moments = [read("means")?, read("squares")?];
            let weights = read("weights")?;
            tensor.values_mut()[..weights.len()].copy_from_slice(&weights);
        }
        Ok(state)
    }
}
