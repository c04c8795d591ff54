//! `checkpoint.safetensors`: all that a run needs to go on as if it had not stopped.

use std::collections::HashMap;
use std::path::Path;

use gistr_extract::salience::Model;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::optimizer::Optimizer;
use crate::Error;
use crate::files::{CHECKPOINT_FILE as FILE, write_whole};

const FORMAT_VERSION: u32 = 1;

/// What decides a run's weights. It is kept in the checkpoint and in the finished model's configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Recipe {
    pub steps: usize,
    pub seed: u64,
    /// The number of rows in each training file.
    pub rows: Vec<usize>,
    /// A hash of the rows, and of the model that the run started from.
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    recipe: Recipe,
    step: usize,
    best_loss: Option<f32>,
}

pub(super) struct State {
    pub model: Model,
    pub optimizer: Optimizer,
    /// The steps taken.
    pub step: usize,
    /// The lowest validation loss so far, and the weights file of the model that had it.
    pub best: Option<(f32, Vec<u8>)>,
}

impl State {
    fn tensors(&mut self) -> [(&'static str, &mut Vec<f32>); 5] {
        let (dense, embeddings) = self.model.parameters_mut();
        [
            ("dense", dense),
            ("embeddings", embeddings),
            ("means", &mut self.optimizer.means),
            ("squares", &mut self.optimizer.squares),
            ("embedding_squares", &mut self.optimizer.embedding_squares),
        ]
    }

    pub fn save(&mut self, folder: &Path, recipe: &Recipe) -> Result<(), Error> {
        let (best_loss, best) = self.best.clone().unzip();
        let header =
            Header { format_version: FORMAT_VERSION, recipe: recipe.clone(), step: self.step, best_loss };
        let metadata = HashMap::from([("gistr".to_owned(), serde_json::json!(header).to_string())]);
        let floats = self.tensors().map(|(name, values)| {
            (name, Dtype::F32, values.len(), values.iter().flat_map(|v| v.to_le_bytes()).collect())
        });
        let best = best.unwrap_or_default();
        let tensors: Vec<(&str, Dtype, usize, Vec<u8>)> =
            floats.into_iter().chain([("best", Dtype::U8, best.len(), best)]).collect();
        let views = tensors
            .iter()
            .map(|(name, dtype, length, bytes)| Ok((*name, TensorView::new(*dtype, vec![*length], bytes)?)));
        write_whole(
            folder,
            FILE,
            views
                .collect::<Result<Vec<_>, _>>()
                .and_then(|views| safetensors::serialize(views, Some(metadata))),
        )
    }

    /// Replaces this state, which is a fresh one of `recipe`, by the checkpoint's.
    pub fn restore(&mut self, folder: &Path, recipe: &Recipe) -> Result<(), Error> {
        let path = folder.join(FILE);
        self.read(&path, recipe).map_err(|cause| Error::Resume { path, cause: cause.to_string() })
    }

    fn read(&mut self, path: &Path, recipe: &Recipe) -> Result<(), Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        let (_, metadata) = SafeTensors::read_metadata(&bytes)?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|entries| entries.get("gistr"))
            .ok_or("it is not gistr's")?;
        let header: Header = serde_json::from_str(header)?;
        if header.format_version != FORMAT_VERSION {
            return Err(format!(
                "its format version is {}, and this gistr reads {FORMAT_VERSION}",
                header.format_version
            )
            .into());
        }
        if header.recipe != *recipe {
            return Err("the data, --steps, --seed or --from changed".into());
        }
        let file = SafeTensors::deserialize(&bytes)?;
        for (name, values) in self.tensors() {
            let stored: Vec<f32> = file
                .tensor(name)?
                .data()
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_le_bytes(*bytes))
                .collect();
            if stored.len() != values.len() {
                return Err(format!("{name} has the wrong length").into());
            }
            *values = stored;
        }
        self.step = header.step;
        self.best = header.best_loss.zip(Some(file.tensor("best")?.data().to_vec()));
        Ok(())
    }
}
