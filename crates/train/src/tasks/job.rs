//! What the training of every architecture has in common.

use std::path::{Path, PathBuf};

use gistr_autograd::Parameters;
use gistr_corpus::ReadOptions;
use gistr_text::stable_hash;
use gistr_trainable::lines::SCORER_FOLDER;
use gistr_trainable::text::Vocabulary;
use gistr_trainable::{
    CONFIG_FILE, Config, FORMAT_VERSION, Folder, Objective, TrainingExample, WEIGHTS_FILE, to_safetensors,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Plan;
use crate::cache::{Cache, Pass, Stored, Table};
use crate::data::rows::Row;
use crate::data::stored_rows::{StoredRow, StoredRows};
use crate::files::{StagedFile, pretty};
use crate::labels::Labeller;
use crate::run::Found;
use crate::settings::Settings;
use crate::trainer::{Dataset, Epochs, Examples, Schedule, Trainer};
use crate::{Error, Event, OnEvent, Run, Vectors};

pub(super) struct Job<'a> {
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub cache: &'a Cache,
    pub settings: Settings,
    /// A hash of whatever determines the initial weights, other than the seed.
    pub init_hash: u64,
    pub on_event: OnEvent<'a>,
    pub schedule: Schedule,
    pub found: Found,
}

pub(super) struct Rows {
    pub train: StoredRows,
    pub valid: StoredRows,
}

impl Rows {
    pub fn digests(&self) -> Result<[String; 2], Error> {
        Ok([self.train.digest()?, self.valid.digest()?])
    }
}

/// Builds the examples of one recipe, in the cache.
pub(super) struct Maker<'a> {
    cache: &'a Cache,
    /// The examples may depend on files beside the data, whose hash is in the recipe.
    recipe_hash: u64,
    pub on_event: OnEvent<'a>,
}

impl Maker<'_> {
    /// Makes the table `split` from `records`, a chunk at a time.
    pub fn table<I: Stored, E: Stored, S: Stored + Default>(
        &mut self,
        split: &str,
        status: &str,
        records: &Table<I>,
        mut make: impl FnMut(&mut Pass<'_, E, S>, Vec<I>) -> Result<(), Error>,
    ) -> Result<(Table<E>, S), Error> {
        self.cache.table(&format!("{split}-examples-{:016x}", self.recipe_hash), self.on_event, |pass| {
            pass.consume(status, records.sized()?, |pass, chunk| make(pass, chunk).map(|()| true))
        })
    }
}

/// The rows that gave no example.
#[derive(Default, Serialize, Deserialize)]
struct EmptyRows {
    count: usize,
    first_ids: Vec<String>,
}

/// A file of the model's folder, beside its weights and configuration.
pub(super) type File = (PathBuf, Vec<u8>);

impl<'a> Job<'a> {
    pub fn new(
        run: &'a Run,
        plan: &'a Plan,
        cache: &'a Cache,
        settings: Settings,
        found: Found,
        on_event: OnEvent<'a>,
    ) -> Result<Self, Error> {
        Ok(Self { run, plan, cache, schedule: settings.typed()?, settings, init_hash: 0, on_event, found })
    }

    pub fn labeller(&self, vectors: Option<Vectors>) -> Result<Labeller, Error> {
        Ok(Labeller { by: self.settings.labels()?, vectors, anonymize: false })
    }

    /// Makes another model a part of the recipe, and returns the files of its copy in this model's folder.
    pub fn adopt_scorer(&mut self, scorer: &Folder) -> Result<Vec<File>, Error> {
        self.init_hash = stable_hash(scorer.config["run"].to_string().bytes());
        let copy = |name| {
            let path = scorer.path.join(name);
            let bytes = std::fs::read(&path).map_err(|error| Error::file(&path, error))?;
            Ok((Path::new(SCORER_FOLDER).join(name), bytes))
        };
        [WEIGHTS_FILE, Vocabulary::FILE, CONFIG_FILE].into_iter().map(copy).collect()
    }

    pub fn read(&mut self) -> Result<Rows, Error> {
        let architecture = self.plan.architecture;
        let check = |row: &Row| row.unusable_for(architecture);
        let read_options = ReadOptions { reads_labels: true, ..self.run.read_options.clone() };
        let mut read = |name, paths: &[PathBuf], limit: usize| {
            StoredRows::read((self.cache, name), paths, &read_options, limit, &check, self.on_event)
        };
        let valid = read("valid-rows", &self.run.valid, self.schedule.valid_rows)?;
        Ok(Rows { valid, train: read("train-rows", &self.run.data, self.schedule.max_rows())? })
    }

    /// Builds examples from each row with `examples`, trains on them, and writes the folder.
    pub fn fit<O: Objective<Example: Stored>>(
        self,
        objective: &O,
        parameters: Parameters,
        config: &impl Config,
        rows: Rows,
        files: Vec<File>,
        examples: impl Fn(&Row) -> Result<Vec<O::Example>, Error> + Sync,
    ) -> Result<(), Error> {
        let (run, recipe) = (self.run, self.recipe(config, rows.digests()?));
        self.fit_examples(objective, parameters, recipe, files, |maker| {
            let mut make = |split, rows: &StoredRows, paths: &[PathBuf]| {
                let (table, empty) = maker.table::<_, O::Example, EmptyRows>(
                    split,
                    "making examples",
                    &rows.table,
                    |pass, chunk| {
                        let made = chunk
                            .into_par_iter()
                            .map(StoredRow::row)
                            .map(|row| Ok((examples(&row)?, row.id)));
                        for (examples, id) in made.collect::<Result<Vec<_>, Error>>()? {
                            if examples.is_empty() {
                                pass.state.count += 1;
                                pass.state.first_ids.extend((pass.state.count <= 5).then_some(id));
                            }
                            examples.iter().try_for_each(|example| pass.push(example, example.length()))?;
                        }
                        Ok(())
                    },
                )?;
                match (empty.count, paths.first()) {
                    (0, _) | (_, None) => {}
                    (_, Some(path)) if table.is_empty() => return Err(Error::NoExamples(path.clone())),
                    (some, _) => (maker.on_event)(Event::Note(&format!(
                        "{some} rows have nothing to learn from, and are passed over; the first: {}",
                        empty.first_ids.join(", ")
                    ))),
                }
                Ok(table)
            };
            let train = make("train", &rows.train, &run.data)?;
            let valid = make("valid", &rows.valid, &run.valid)?.scan(|examples| examples.collect())?;
            Ok(Examples { train, valid, holds_out: false })
        })
    }

    /// Trains on the examples that `make` builds and writes the folder, unless the run is already finished.
    pub fn fit_examples<O: Objective<Example: Stored>>(
        self,
        objective: &O,
        mut parameters: Parameters,
        recipe: Value,
        files: Vec<File>,
        make: impl FnOnce(&mut Maker<'_>) -> Result<Examples<O::Example>, Error>,
    ) -> Result<(), Error> {
        let run = self.run;
        if self.found == Found::Model {
            return run.check_finished(|config| first_difference("run", config, &recipe).is_none());
        }
        let recipe_hash = stable_hash(recipe.to_string().bytes());
        let examples = make(&mut Maker { cache: self.cache, recipe_hash, on_event: self.on_event })?;
        examples.train.scan(|examples| objective.init_parameters(&mut parameters, examples))?;
        let dataset = Epochs::new(&examples, &self.schedule, run.seed)?;
        let (name, count) = (self.plan.architecture.name(), parameters.count());
        (self.on_event)(Event::Note(&format!(
            "training {name}, with {count} weights, on {} examples",
            dataset.epoch_size()
        )));
        (self.on_event)(Event::Status("training"));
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
    config[gistr_trainable::hashes::KEY] = gistr_trainable::hashes::of(&config["model"], &files);
    let leftovers = run.leftovers(&Vec::from_iter(files.iter().map(|(path, _)| path.as_path())));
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
    run.finish(&leftovers)
}
