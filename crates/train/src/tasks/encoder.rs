//! Fine-tuning a pretrained encoder.

use std::ops::ControlFlow;
use std::path::Path;

use gistr_extract::salience::{Model, Shortlist};
use gistr_pretrained::{Checkpoint, EncoderSizes, EncoderWeights, Vocabulary};
use gistr_text::stable_hash;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, Config, Encoder, TOKENIZER_FILE};
use gistr_trainable::{Builder, Folder};
use serde_json::json;

use super::Plan;
use super::job::{File, Job};
use crate::data::rows::Row;
use crate::run::downloading;
use crate::settings::Settings;
use crate::{Error, Event};

/// What `encoder` starts from, unless it is told otherwise.
pub const DEFAULT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Refuses a model that is not there, and a setting that is out of range. Only the model's configuration is fetched.
pub(super) fn check(plan: &Plan, settings: &Settings) -> Result<(), Error> {
    let name = plan.from.as_deref().unwrap_or(DEFAULT_ENCODER);
    if Folder::open(Path::new(name)).is_ok() {
        return Err(Error::Usage(format!(
            "`gistr train` made {name}, and --from takes a pretrained BERT-like model; name the one that it began from"
        )));
    }
    let smallest =
        EncoderSizes { subwords: 1, positions: 8, width: 1, inner: 1, layers: 1, heads: 1, epsilon: 0.0 };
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
    let read = downloading(job.tell, |progress| EncoderWeights::read(&Checkpoint::open(name, progress)?));
    let EncoderWeights { sizes, tokenizer, mut tensors } = read.map_err(|error| failed(&error))?;
    job.settings.0.insert("pretrained".to_owned(), json!(sizes));
    let config: Config = job.settings.config()?;
    let vocabulary = Vocabulary::open(&tokenizer).map_err(|error| failed(&error))?;
    let mut builder = Builder::new(job.run.seed, |name, _| Ok(tensors.remove(name)));
    let model = Encoder::new(config.clone(), vocabulary, &mut builder).map_err(|error| failed(&error))?;
    let weights = builder.parameters.tensors.iter().flat_map(|tensor| tensor.values());
    job.start = stable_hash(weights.flat_map(|weight| weight.to_le_bytes()));

    let (auto, mut files) = (Model::built_in(), auto_files()?);
    files.push((
        TOKENIZER_FILE.into(),
        std::fs::read(&tokenizer).map_err(|error| Error::file(&tokenizer, error))?,
    ));
    let rows = job.read()?;
    if rows.train.iter().any(|row| !row.labelled.is_empty() && !row.summaries.is_empty()) {
        (job.tell)(Event::Note(
            "encoder learns from a row's summary, and from its labels only if it has none",
        ));
    }
    job.fit(&model, builder.parameters, &config, rows, files, |row| {
        let reference = reference(row);
        let listed =
            row.with_input(true, |input| Shortlist::with_targets(input, auto, config.words, &reference));
        let Some((shortlist, targets)) = listed.flatten() else { return Ok(Vec::new()) };
        Ok(model.example(&shortlist, &targets).map_err(|error| failed(&error))?.into_iter().collect())
    })
}

/// A copy of the built-in model of `auto`, which may change from release to release.
pub(super) fn auto_files() -> Result<Vec<File>, Error> {
    let (folder, weights) = (Path::new(AUTO_FOLDER), Model::built_in().to_safetensors());
    let about = json!({ "architecture": Model::ARCHITECTURE, "format_version": Model::FORMAT_VERSION });
    Ok(vec![
        (folder.join(Model::WEIGHTS_FILE), weights.map_err(|error| Error::model("auto", error))?),
        (folder.join(Model::CONFIG_FILE), about.to_string().into_bytes()),
    ])
}

/// Where a row has only labels, the chosen sentences stand for its summary.
fn reference(row: &Row) -> String {
    let chosen =
        || row.labelled.iter().filter(|(_, label)| *label).map(|(text, _)| format!("{text}\n")).collect();
    row.summaries.first().cloned().unwrap_or_else(chosen)
}
