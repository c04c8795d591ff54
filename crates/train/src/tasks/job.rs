//! What the training of every architecture has in common.

use std::path::PathBuf;

use gistr_autograd::Parameters;
use gistr_corpus::ReadOptions;
use gistr_text::stable_hash;
use gistr_trainable::{CONFIG_FILE, Config, FORMAT_VERSION, Objective, WEIGHTS_FILE, to_safetensors};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Plan;
use crate::data::rows::{self, Row};
use crate::files::{StagedFile, pretty};
use crate::labels::Labeller;
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::{Epochs, Examples, Schedule, Trainer};
use crate::{Error, Event, OnEvent, Run, Vectors};

pub(super) struct Job<'a> {
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub settings: Settings,
    /// A hash of whatever determines the initial weights, other than the seed.
    pub init_hash: u64,
    pub on_event: OnEvent<'a>,
    pub schedule: Schedule,
    pub found: Found,
}

pub(super) struct Rows {
    pub train: Vec<Row>,
    pub valid: Vec<Row>,
}

/// A file of the model's folder, beside its weights and configuration.
pub(super) type File = (PathBuf, Vec<u8>);

impl<'a> Job<'a> {
    pub fn new(
        run: &'a Run,
        plan: &'a Plan,
        settings: Settings,
        found: Found,
        on_event: OnEvent<'a>,
    ) -> Result<Self, Error> {
        Ok(Self { run, plan, schedule: settings.typed()?, settings, init_hash: 0, on_event, found })
    }

    pub fn labeller(&self, vectors: Option<Vectors>) -> Result<Labeller, Error> {
        Ok(Labeller { by: self.settings.labels()?, vectors, anonymize: false })
    }

    pub fn read(&mut self) -> Result<Rows, Error> {
        let architecture = self.plan.architecture;
        let check = |row: &Row| row.unusable_for(architecture);
        let read_options = ReadOptions { reads_labels: true, ..self.run.read_options.clone() };
        let mut read = |paths: &[PathBuf], limit: usize| {
            let each = paths.iter().map(|path| rows::read(path, &read_options, limit, &check, self.on_event));
            Ok::<_, Error>(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        };
        let valid = read(&self.run.valid, self.schedule.valid_rows)?;
        Ok(Rows { valid, train: read(&self.run.data, self.schedule.max_rows())? })
    }

    /// Builds examples from each row with `examples`, trains on them, and writes the folder.
    pub fn fit<O: Objective>(
        self,
        objective: &O,
        parameters: Parameters,
        config: &impl Config,
        rows: Rows,
        files: Vec<File>,
        examples: impl Fn(&Row) -> Result<Vec<O::Example>, Error> + Sync,
    ) -> Result<(), Error> {
        let (run, recipe) = (self.run, self.recipe(config, [&rows.train[..], &rows.valid].map(digest)));
        self.fit_examples(objective, parameters, recipe, files, |on_event| {
            on_event(Event::Status("making examples"));
            let mut make = |rows: Vec<Row>, paths: &[PathBuf]| {
                let made = rows.into_par_iter().map(|row| Ok((examples(&row)?, row.id)));
                let made = made.collect::<Result<Vec<_>, Error>>()?;
                let empty: Vec<&str> =
                    made.iter().filter(|(examples, _)| examples.is_empty()).map(|(_, id)| &**id).collect();
                match (empty.len(), paths.first()) {
                    (0, _) | (_, None) => {}
                    (all, Some(path)) if all == made.len() => return Err(Error::NoExamples(path.clone())),
                    (some, _) => on_event(Event::Note(&format!(
                        "{some} rows have nothing to learn from, and are passed over; the first: {}",
                        empty[..some.min(5)].join(", ")
                    ))),
                }
                Ok(made.into_iter().flat_map(|(examples, _)| examples).collect::<Vec<_>>())
            };

            Ok(Examples {
                train: make(rows.train, &run.data)?,
                valid: make(rows.valid, &run.valid)?,
                held_out: Vec::new(),
            })
        })
    }

    /// Trains on the examples that `make` builds and writes the folder, unless the run is already finished.
    pub fn fit_examples<O: Objective>(
        self,
        objective: &O,
        mut parameters: Parameters,
        recipe: Value,
        files: Vec<File>,
        make: impl FnOnce(OnEvent<'_>) -> Result<Examples<O::Example>, Error>,
    ) -> Result<(), Error> {
        let run = self.run;
        if self.found == Found::Model {
            return run.check_finished(|config| first_difference("run", config, &recipe).is_none());
        }
        let examples = make(self.on_event)?;
        objective.init_parameters(&mut parameters, &examples.train);
        let (name, count) = (self.plan.architecture.name(), parameters.count());
        (self.on_event)(Event::Note(&format!(
            "training {name}, with {count} weights, on {} examples",
            examples.train.len()
        )));
        (self.on_event)(Event::Status("training"));
        let dataset = Epochs::new(&examples, &self.schedule, run.seed);
        let trainer = Trainer { run, recipe: &recipe, schedule: &self.schedule, objective, dataset };
        let step = trainer.fit(&mut parameters, self.found, self.on_event)?;
        store(run, recipe, step, &parameters, files)
    }

    /// Returns everything that determines the weights. It is stored in the checkpoint and in the model's configuration.
    pub fn recipe(&self, config: &impl Config, [data, valid]: [String; 2]) -> Value {
        let mut training = json!(self.schedule);
        training["labels"] = self.settings.0.get("labels").cloned().into();
        training["seed"] = self.run.seed.into();
        training["data"] = data.into();
        training["valid"] = valid.into();
        training["start"] = format!("hash {:016x}", self.init_hash).into();
        json!({ "architecture": self.plan.architecture.name(), "model": config, "training": training })
    }
}

pub(super) fn digest(rows: &[Row]) -> String {
    let each: Vec<u64> = rows.par_iter().map(Row::digest).collect();
    format!("{} rows, hash {:016x}", rows.len(), stable_hash(each.into_iter().flat_map(u64::to_le_bytes)))
}

/// Describes the first value in the recipe `now` that differs from `before`. Keys that only `before` has are ignored.
pub(crate) fn first_difference(name: &str, before: &Value, now: &Value) -> Option<String> {
    match (now, before.as_f64()) {
        (Value::Object(parts), _) => {
            parts.iter().find_map(|(name, part)| first_difference(name, &before[name], part))
        }
        // JSON may round the last digit.
        (Value::Number(now), Some(before))
            if now.is_f64() && now.as_f64().is_some_and(|now| now as f32 == before as f32) =>
        {
            None
        }
        _ => (before != now).then(|| format!("its {name} was {before}, and is now {now}")),
    }
}

/// Writes the model's folder. Every file is staged before any is renamed. The weights and the configuration both carry
/// the run's hash, so a folder that was interrupted between two renames is refused, and `--resume` finishes it.
fn store(
    run: &Run,
    mut config: Value,
    step: usize,
    parameters: &Parameters,
    files: Vec<File>,
) -> Result<(), Error> {
    let name = format!("{:016x}", stable_hash(config.to_string().bytes()));
    config["format_version"] = FORMAT_VERSION.into();
    config["best_step"] = step.into();
    config["weights"] = parameters.count().into();
    config["run"] = name.clone().into();
    let tensors =
        parameters.tensors.iter().map(|tensor| (tensor.name.clone(), tensor.shape, tensor.values()));
    let mut staged = vec![StagedFile::new(&run.out, WEIGHTS_FILE, to_safetensors(tensors, name))?];
    for (path, bytes) in files {
        let (folder, name) =
            (run.out.join(path.parent().unwrap_or(&path)), path.file_name().unwrap_or_default());
        staged.push(StagedFile::new(&folder, &name.to_string_lossy(), Ok::<_, Error>(bytes))?);
    }
    staged.push(StagedFile::new(&run.out, CONFIG_FILE, pretty(&config))?);
    staged.into_iter().try_for_each(StagedFile::commit)?;
    run.remove_checkpoint()
}
