//! Reads what version 1 of the salience checkpoint and its recipe stored.
//!
//! A version 1 checkpoint has flat tensors in the model's layout: `dense`, `embeddings`, Adam's `means` and `squares`,
//! Adagrad's `embedding_squares`, and `best`, which is a whole weights file. Version 2 is the trainer's own layout.

use std::path::Path;

use gistr_autograd::{Optimizer, Parameters};
use gistr_extract::salience::{EMBEDDING_DIM, Model};
use safetensors::SafeTensors;
use serde::Deserialize;
use serde_json::{Value, json};

use super::weights::{split, tensors_of};
use crate::Error;
use crate::files::CHECKPOINT_FILE;
use crate::tasks::first_difference;
use crate::trainer::{State, read_header};

#[derive(Deserialize)]
struct Header {
    format_version: u32,
    recipe: Value,
    step: usize,
    best_loss: Option<f32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    steps: usize,
    seed: u64,
    rows: Vec<usize>,
    digest: String,
}

/// Describes the first difference between the `stored` training settings, of either version, and the `current` ones.
pub(super) fn training_difference(stored: &Value, current: &Value) -> Option<String> {
    let Ok(Recipe { steps, seed, rows, digest }) = Recipe::deserialize(stored) else {
        return first_difference("run", stored, current);
    };
    // Version 1 always trained with these settings. It did not have the others, so any value of those is accepted.
    let implied = json!({
        "steps": steps, "seed": seed, "file_rows": rows, "digest": digest,
        "batch": 16, "rate": 0.004, "warm_up": 0.02, "clip": 2.0, "decay": 0.02, "valid_rows": 300,
    });
    implied.as_object()?.iter().find_map(|(name, before)| first_difference(name, before, &current[name]))
}

/// Rewrites the checkpoint in `folder` as version 2 if it is of version 1. `parameters` are fresh ones of `recipe`, and
/// are overwritten. A checkpoint of another run is refused and left as it is.
pub(super) fn upgrade_checkpoint(
    folder: &Path,
    recipe: &Value,
    parameters: &mut Parameters,
) -> Result<(), Error> {
    let path = folder.join(CHECKPOINT_FILE);
    match read(&path, recipe, parameters) {
        Ok(Some((state, optimizer))) => state.save(folder, recipe, parameters, &optimizer),
        Ok(None) => Ok(()),
        Err(cause) => Err(Error::Resume { path, cause: cause.to_string() }),
    }
}

fn read(
    path: &Path,
    recipe: &Value,
    parameters: &mut Parameters,
) -> Result<Option<(State, Optimizer)>, Box<dyn std::error::Error>> {
    let bytes = std::fs::read(path)?;
    let Ok(header @ Header { format_version: 1, .. }) = Header::deserialize(read_header(&bytes)?) else {
        return Ok(None);
    };
    if let Some(difference) = training_difference(&header.recipe, &recipe["training"]) {
        return Err(difference.into());
    }
    let file = SafeTensors::deserialize(&bytes)?;
    let floats = |name: &str, length: usize| -> Result<Vec<f32>, Box<dyn std::error::Error>> {
        let values =
            Vec::from_iter(file.tensor(name)?.data().as_chunks().0.iter().copied().map(f32::from_le_bytes));
        if values.len() != length || !values.iter().all(|value| value.is_finite()) {
            return Err(format!("its tensor {name} is damaged").into());
        }
        Ok(values)
    };
    let tables = parameters.tensors.iter().filter(|tensor| tensor.name.ends_with(".embeddings"));
    let slots: usize = tables.map(|table| table.shape[0]).sum();
    let dense = parameters.count() - slots * EMBEDDING_DIM;
    let weights =
        split(&floats("dense", dense)?, &floats("embeddings", slots * EMBEDDING_DIM)?, EMBEDDING_DIM);
    let first_moments = split(&floats("means", dense)?, &[], 1);
    let second_moments = split(&floats("squares", dense)?, &floats("embedding_squares", slots)?, 1);

    // A run without validation rows stored its latest weights as the best, with the largest float as their loss.
    let best = match header.best_loss.filter(|&loss| loss < f32::MAX) {
        Some(loss) => Some((loss, tensors_of(&Model::from_bytes(file.tensor("best")?.data())?))),
        None => None,
    };
    if best.as_ref().is_some_and(|(_, best)| !best.iter().map(Vec::len).eq(weights.iter().map(Vec::len))) {
        return Err("its tensor best is damaged".into());
    }
    for (tensor, values) in parameters.tensors.iter_mut().zip(weights) {
        tensor.values_mut().copy_from_slice(&values);
    }
    let moments = first_moments.into_iter().zip(second_moments).map(Into::into).collect();
    Ok(Some((State::migrated(header.step, best), Optimizer::with_moments(moments))))
}

#[cfg(test)]
mod tests {
    use gistr_extract::salience::MLPS;

    use super::super::weights::Network;
    use super::*;

    fn fixture() -> Vec<u8> {
        let stopped = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/fixtures/salience-v1/stopped");
        std::fs::read(stopped.join(CHECKPOINT_FILE)).unwrap()
    }

    fn recipe(seed: u64) -> Value {
        json!({ "training": {
            "steps": 300, "seed": seed, "file_rows": [60], "digest": "73b464160a18510e",
            "batch": 16, "rate": 0.004, "warm_up": 0.02, "clip": 2.0, "decay": 0.02, "valid_rows": 300,
        }})
    }

    /// Upgrades the checkpoint `bytes`, and loads the result as the trainer does.
    fn upgraded(bytes: &[u8], model: &Model) -> (State, Parameters, Optimizer) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(CHECKPOINT_FILE);
        std::fs::write(&path, bytes).unwrap();
        let refused = upgrade_checkpoint(folder.path(), &recipe(9), &mut Network::new(model).1).unwrap_err();
        assert!(refused.to_string().contains("its seed was 0") && std::fs::read(&path).unwrap() == bytes);
        for _ in 0..2 {
            upgrade_checkpoint(folder.path(), &recipe(0), &mut Network::new(model).1).unwrap();
        }
        let mut parameters = Network::new(model).1;
        let mut optimizer = Optimizer::new(&parameters);
        (
            State::restore(folder.path(), &recipe(0), &mut parameters, &mut optimizer).unwrap(),
            parameters,
            optimizer,
        )
    }

    #[test]
    fn the_weights_moments_step_and_best_weights_are_carried_over() {
        let bytes = fixture();
        let file = SafeTensors::deserialize(&bytes).unwrap();
        let floats = |name| {
            Vec::from_iter(
                file.tensor(name).unwrap().data().as_chunks().0.iter().copied().map(f32::from_le_bytes),
            )
        };
        let mut best = Model::from_bytes(file.tensor("best").unwrap().data()).unwrap();
        let mut model = best.clone();
        model.dense.fill(0.0);
        let (network, (mut state, mut parameters, optimizer)) =
            (Network::new(&model).0, upgraded(&bytes, &model));
        assert_eq!(state.step, 30);
        network.export(&parameters, &mut model);
        assert!(model.dense == floats("dense") && model.all_embeddings().eq(floats("embeddings")));

        // The first layer's weight from input 3 to output 5, and the last embedding row.
        let layer = &MLPS[0].layers()[0];
        let (old, new) = (3 * layer.outputs + 5, 5 * layer.inputs + 3);
        assert_eq!(
            optimizer.moments[0].each_ref().map(|moment| moment[new]),
            ["means", "squares"].map(|name| floats(name)[old])
        );
        let tables = &optimizer.moments[optimizer.moments.len() - 2..];
        let sums =
            Vec::from_iter(tables[0][1].iter().zip(&tables[1][1]).flat_map(|(&term, &word)| [term, word]));
        assert!(sums == floats("embedding_squares") && sums.iter().any(|&sum| sum > 0.0));

        // The stored best loss is 0.3485, so a higher one must not replace its weights.
        parameters.tensors[0].values_mut().fill(0.0);
        state.record_valid_loss(0.35, &mut parameters).unwrap();
        state.restore_best(&mut parameters);
        network.export(&parameters, &mut model);
        assert!(model.parameters_mut() == best.parameters_mut());
    }

    #[test]
    fn a_run_without_validation_rows_has_no_best_weights() {
        let bytes = fixture();
        let (file, mut header) = (SafeTensors::deserialize(&bytes).unwrap(), read_header(&bytes).unwrap());
        header["best_loss"] = f32::MAX.into();
        let metadata = [("gistr".to_owned(), header.to_string())].into();
        let model = Model::from_bytes(file.tensor("best").unwrap().data()).unwrap();
        let (state, mut parameters, _) =
            upgraded(&safetensors::serialize(file.tensors(), Some(metadata)).unwrap(), &model);
        parameters.tensors[0].values_mut().fill(7.0);
        state.restore_best(&mut parameters);
        assert_eq!(parameters.tensors[0].values()[0], 7.0);
    }
}
