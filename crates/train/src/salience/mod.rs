//! `gistr train salience`: fits the model behind `auto` to rows with summaries or answers.
//!
//! `gistr_extract::salience` has the features, the targets and fast inference. This module has the same networks on an
//! autograd tape (`forward`), their `loss`, and the `sampler` that feeds the common trainer.

mod forward;
mod loss;
mod migrate;
mod questions;
mod sampler;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;

use std::path::PathBuf;

use gistr_extract::salience::Model;
use gistr_message::message;
use gistr_text::stable_hash;
use serde_json::json;

use self::sampler::Sampler;
use self::weights::Network;
use crate::cache::Cache;
use crate::data::rows::Row;
use crate::data::stored_rows::StoredRows;
use crate::files::{StagedFile, pretty};
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::{METRICS_FILE, PLOT_FILE, Schedule, Trainer};
use crate::{Error, Event, OnEvent, Overrides, Preset, Run};

/// The version of the tensors' names and layout in a checkpoint. `migrate` reads version 1.
const CHECKPOINT_VERSION: u32 = 2;
/// A run whose length is not given takes at least this many steps.
const MIN_STEPS: usize = 300;

/// The weights that a run starts from.
#[derive(Clone, Debug, Default)]
pub enum Start {
    /// Random weights, with a vocabulary from the training rows.
    #[default]
    Scratch,
    /// The weights and vocabulary of the built-in model.
    BuiltIn,
    /// The weights and vocabulary in a model folder.
    Folder(PathBuf),
}

impl Run {
    /// Trains the salience model and writes its folder.
    pub fn train_salience(
        &self,
        start: &Start,
        preset: Preset,
        overrides: &Overrides,
        on_event: OnEvent<'_>,
    ) -> Result<(), Error> {
        if preset == Preset::Paper {
            return Err(Error::usage(
                message!("salience is not from a paper; give " [preset] " tiny or cpu"),
            ));
        }
        let schedule: Schedule = Settings::from_section(Model::ARCHITECTURE, preset, overrides)?.typed()?;
        schedule.check()?;
        self.in_folder(|found| {
            self.refuse_to_replace(found, &[METRICS_FILE, PLOT_FILE])?;
            let settings = format!("{} {}", Model::ARCHITECTURE, schedule.rows);
            self.with_cache(&settings, |cache| self.fit_salience(cache, start, schedule, found, on_event))
        })
    }

    fn fit_salience(
        &self,
        cache: &Cache,
        start: &Start,
        mut schedule: Schedule,
        found: Found,
        on_event: OnEvent<'_>,
    ) -> Result<(), Error> {
        let mut read = |name, paths: &[PathBuf], max_rows: usize| {
            StoredRows::read((cache, name), paths, &self.read_options, max_rows, &unusable, on_event)
        };
        let train = read("train-rows", &self.data, schedule.max_rows())?;
        let valid = read("valid-rows", &self.valid, usize::MAX)?;
        let mut model = match start {
            Start::Scratch => Model::untrained(&vocabulary::vocabulary(&train)?, self.seed),
            Start::BuiltIn => Model::built_in().clone(),
            Start::Folder(folder) => Model::load(folder)?,
        };
        let file_rows: Vec<usize> = train.files.iter().map(ExactSizeIterator::len).collect();
        if schedule.steps == 0 {
            let steps = schedule.epochs * file_rows.iter().sum::<usize>() as f64 / schedule.batch_size as f64;
            schedule.steps = (steps as usize).max(MIN_STEPS).min(schedule.max_steps);
        }
        let mut training = json!(schedule);
        training["seed"] = self.seed.into();
        training["file_rows"] = file_rows.into();
        training["digest"] = format!("{:016x}", digest(&train, &valid, &model)?).into();
        if found == Found::Model {
            self.check_finished(|config| {
                migrate::training_difference(&config["training"], &training).is_none()
            })?;
            on_event(Event::Note(&format!("{} is finished, so there is nothing to do", self.out.display())));
            return Ok(());
        }

        let recipe = json!({ "architecture": Model::ARCHITECTURE, "checkpoint_version": CHECKPOINT_VERSION, "training": training });
        let (network, mut parameters) = Network::new(&model);
        if found == Found::Checkpoint {
            migrate::upgrade_checkpoint(&self.out, &recipe, &mut parameters)?;
        }
        let dataset = Sampler::new(&train, &valid, &model, &schedule, self.seed)?
            .ok_or_else(|| Error::NoExamples(self.data.first().cloned().unwrap_or_default()))?;
        on_event(Event::Status("training"));
        let trainer =
            Trainer { run: self, recipe: &recipe, schedule: &schedule, objective: &network, dataset };
        trainer.fit(&mut parameters, found, on_event)?;

        network.export(&parameters, &mut model);
        let config = json!({ "architecture": Model::ARCHITECTURE, "format_version": Model::FORMAT_VERSION, "training": training });
        let files = [
            StagedFile::new(&self.out, Model::WEIGHTS_FILE, model.to_safetensors())?,
            StagedFile::new(&self.out, Model::CONFIG_FILE, pretty(&config))?,
        ];
        let leftovers = self.leftovers(&[]);
        files.into_iter().try_for_each(StagedFile::commit)?;
        self.finish(&leftovers)
    }
}

/// Says why a row cannot be trained on, if it cannot.
fn unusable(row: &Row) -> Option<&'static str> {
    (row.summaries.is_empty() && (row.answers.is_empty() || row.query.is_none()))
        .then_some("it has neither a summary nor a query with answers")
}

/// A hash of the rows and the initial weights. Checkpoints store it, so its definition must not change.
fn digest(train: &StoredRows, valid: &StoredRows, model: &Model) -> Result<u64, Error> {
    train.table.scan(|train| {
        valid.table.scan(|valid| {
            let rows = train.chain(valid).flat_map(|row| row.digest.to_le_bytes());
            stable_hash(rows.chain(model.dense.iter().flat_map(|weight| weight.to_le_bytes())))
        })
    })?
}
