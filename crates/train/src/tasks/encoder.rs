//! Fine-tuning a pretrained encoder.

use std::ops::ControlFlow;
use std::path::Path;

use gistr_extract::salience::{Model, Shortlist};
use gistr_message::message;
use gistr_pretrained::{Checkpoint, EncoderSizes, EncoderWeights, ModelTokenizer};
use gistr_text::stable_hash;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, Config, Encoder, TOKENIZER_FILE};
use gistr_trainable::{Builder, Folder};
use serde_json::json;

use super::Plan;
use super::job::{File, Job};
use crate::data::rows::Row;
use crate::run::with_download_progress;
use crate::settings::Settings;
use crate::{Error, Event};

/// The pretrained model that `encoder` starts from by default.
const DEFAULT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Checks that the pretrained model exists and that the settings are in range. Only the model's configuration is
/// fetched.
pub(super) fn check(plan: &Plan, settings: &Settings) -> Result<(), Error> {
    let name = plan.from.as_deref().unwrap_or(DEFAULT_ENCODER);
    if Folder::open(Path::new(name)).is_ok() {
        return Err(Error::usage(
            message!("`gistr train` made {name}, and " [from_] " takes a pretrained BERT-like model; name the one that it began from"),
        ));
    }
    let smallest = EncoderSizes {
        vocab_size: 1,
        max_positions: 8,
        hidden_size: 1,
        intermediate_size: 1,
        num_layers: 1,
        num_heads: 1,
        layer_norm_eps: 0.0,
    };
    let mut settings = Settings(settings.0.clone());
    settings.0.insert("pretrained".to_owned(), json!(smallest));
    settings.config::<Config>()?;
    Checkpoint::open(name, &|_, _, _| ControlFlow::Continue(()))
        .map_err(|error| Error::model(name, error))?;
    Ok(())
}

pub(super) fn train(mut job: Job<'_>) -> Result<(), Error> {
    let name = job.plan.from.as_deref().unwrap_or(DEFAULT_ENCODER);
    let failed = |cause: &dyn std::fmt::Display| Error::model(name, cause);
    let read = with_download_progress(job.on_event, |progress| {
        EncoderWeights::read(&Checkpoint::open(name, progress)?)
    });
    let EncoderWeights { sizes, tokenizer, mut tensors } = read.map_err(|error| failed(&error))?;
    job.settings.0.insert("pretrained".to_owned(), json!(sizes));
    let config: Config = job.settings.config()?;
    let vocabulary = ModelTokenizer::open(&tokenizer).map_err(|error| failed(&error))?;
    let mut builder = Builder::new(job.run.seed, |name, _| Ok(tensors.remove(name)));
    let model = Encoder::new(config.clone(), vocabulary, &mut builder).map_err(|error| failed(&error))?;
    let weights = builder.parameters.tensors.iter().flat_map(|tensor| tensor.values());
    job.init_hash = stable_hash(weights.flat_map(|weight| weight.to_le_bytes()));

    let (auto, mut files) = (Model::built_in(), auto_files()?);
    files.push((
        TOKENIZER_FILE.into(),
        std::fs::read(&tokenizer).map_err(|error| Error::file(&tokenizer, error))?,
    ));
    let rows = job.read()?;
    if rows.train.table.scan(|rows| {
        rows.map(|row| row.text).any(|row| !row.labelled.is_empty() && !row.summaries.is_empty())
    })? {
        (job.on_event)(Event::Note(
            "encoder learns from a row's summary, and from its labels only if it has none",
        ));
    }
    job.fit(&model, builder.parameters, &config, rows, files, |row| {
        let reference = reference(row);
        let listed =
            row.with_input(true, |input| Shortlist::with_targets(input, auto, config.max_words, &reference));
        let Some((shortlist, targets)) = listed.flatten() else { return Ok(Vec::new()) };
        Ok(model.example(&shortlist, &targets).map_err(|error| failed(&error))?.into_iter().collect())
    })
}

/// Returns a copy of the built-in salience model to store in the folder, since a later release may ship other weights.
pub(super) fn auto_files() -> Result<Vec<File>, Error> {
    let (folder, weights) = (Path::new(AUTO_FOLDER), Model::built_in().to_safetensors());
    let about = json!({ "architecture": Model::ARCHITECTURE, "format_version": Model::FORMAT_VERSION });
    Ok(vec![
        (folder.join(Model::WEIGHTS_FILE), weights.map_err(|error| Error::model("auto", error))?),
        (folder.join(Model::CONFIG_FILE), about.to_string().into_bytes()),
    ])
}

/// Returns the row's first summary, or its positive sentences if it has only labels.
fn reference(row: &Row) -> String {
    let chosen =
        || row.labelled.iter().filter(|(_, label)| *label).map(|(text, _)| format!("{text}\n")).collect();
    row.summaries.first().cloned().unwrap_or_else(chosen)
}
