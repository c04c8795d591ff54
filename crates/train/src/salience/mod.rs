//! `gistr train salience`: fits the model behind `auto` to rows with summaries or answers.

mod checkpoint;
mod data;
mod optimizer;
mod questions;

use std::path::{Path, PathBuf};

use fastrand::Rng;
use gistr_extract::salience::{Gradient, Model};
use gistr_rows::ReadOptions;
use rayon::prelude::*;

use self::checkpoint::{Recipe, State};
use self::data::{Row, Variation};
use self::optimizer::Optimizer;
use crate::Error;
use crate::files::write_whole;

const BATCH: usize = 16;
/// How many times a run validates and saves a checkpoint.
const CHECKPOINTS: usize = 10;
/// The most rows of each validation file that are used.
const VALIDATION_ROWS: usize = 300;
/// The shares of the examples that get a made-up question, that have every word hidden, and that lose their title.
const MADE_UP_SHARE: f32 = 0.12;
const BLIND_SHARE: f32 = 0.15;
const UNTITLED_SHARE: f32 = 0.2;
/// The share of the words that is hidden in the other examples.
const HIDDEN_SHARE: f32 = 0.1;
/// The most passes over a set that count in full for the embeddings.
const FULL_PASSES: f32 = 4.0;

/// The weights that a run starts from.
#[derive(Clone, Debug, Default)]
pub enum Start {
    /// Random ones, with a vocabulary from the training rows.
    #[default]
    Scratch,
    /// The built-in model's.
    BuiltIn,
    /// Those in a model folder.
    Folder(PathBuf),
}

/// What to do about a model or checkpoint in the output folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfExists {
    /// Stop with an error.
    #[default]
    Refuse,
    /// Go on from the checkpoint.
    Resume,
    /// Start again. The old model stays until the new one is finished.
    Overwrite,
}

/// A training run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Files of rows. Each is drawn from in proportion to the square root of its size.
    pub data: Vec<PathBuf>,
    /// Files of rows to choose the best checkpoint by. With none, the last is taken.
    pub valid: Vec<PathBuf>,
    /// How to read them.
    pub reading: ReadOptions,
    /// The model folder to make.
    pub out: PathBuf,
    /// The number of batches. By default, enough for two passes over the rows, from 300 to 20,000.
    pub steps: Option<usize>,
    /// Decides the first weights and every draw.
    pub seed: u64,
    /// The weights to start from.
    pub start: Start,
    /// What to do about an earlier run in `out`.
    pub if_exists: IfExists,
    /// The number of threads. The weights do not depend on it.
    pub threads: usize,
}

/// Progress.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A file is being read.
    Reading(&'a Path),
    /// A row is left out.
    BadRow {
        /// Its file.
        path: &'a Path,
        /// Which row, and why.
        cause: &'a str,
    },
    /// A step was taken.
    Step {
        /// The steps so far.
        done: usize,
        /// All steps.
        total: usize,
    },
    /// A checkpoint was saved.
    Checkpoint {
        /// The steps so far.
        step: usize,
        /// The mean loss since the last checkpoint.
        train_loss: f32,
        /// The mean over the validation files of each one's mean loss.
        valid_loss: Option<f32>,
    },
}

impl Run {
    /// Trains, and writes the model folder.
    pub fn train(&self, mut tell: impl FnMut(Event<'_>) + Send) -> Result<(), Error> {
        match rayon::ThreadPoolBuilder::new().num_threads(self.threads).build() {
            Ok(pool) => pool.install(|| self.train_on_pool(&mut tell)),
            Err(_) => self.train_on_pool(&mut tell),
        }
    }

    fn train_on_pool(&self, tell: &mut dyn FnMut(Event<'_>)) -> Result<(), Error> {
        let has_checkpoint = self.out.join(checkpoint::FILE).exists();
        let has_model =
            [Model::CONFIG_FILE, Model::WEIGHTS_FILE].iter().any(|name| self.out.join(name).exists());
        if self.if_exists == IfExists::Refuse && (has_checkpoint || has_model) {
            return Err(Error::Exists(self.out.clone()));
        }
        std::fs::create_dir_all(&self.out)
            .map_err(|source| Error::Write { path: self.out.clone(), source })?;
        let mut read_all = |paths: &[PathBuf]| {
            let read = |path: &PathBuf| {
                tell(Event::Reading(path));
                data::read(path, &self.reading, tell)
            };
            paths.iter().map(read).collect::<Result<Vec<_>, _>>()
        };
        let (sets, valid) = (read_all(&self.data)?, read_all(&self.valid)?);
        let mut model = match &self.start {
            Start::Scratch => Model::untrained(&data::vocabulary(&sets), self.seed),
            Start::BuiltIn => Model::built_in().clone(),
            Start::Folder(folder) => Model::load(folder)?,
        };
        let rows: Vec<usize> = sets.iter().map(Vec::len).collect();
        let steps = self.steps.unwrap_or((2 * rows.iter().sum::<usize>() / BATCH).clamp(300, 20_000));
        let recipe = Recipe {
            steps,
            seed: self.seed,
            rows,
            digest: format!("{:016x}", data::digest(&[&sets, &valid], &model)),
        };
        let mut state = State { optimizer: Optimizer::new(&mut model), model, step: 0, best: None };
        match (self.if_exists, has_checkpoint) {
            (IfExists::Resume, true) => state.restore(&self.out, &recipe)?,
            (IfExists::Resume, false) if has_model => return self.check_finished(&recipe),
            _ => {}
        }

        let mut losses = Vec::new();
        while state.step < steps {
            let (loss, gradient, examples) = batch(&sets, &state.model, &recipe, state.step);
            if !loss.is_finite() {
                return Err(Error::Diverged(state.step));
            }
            if examples > 0 {
                state.optimizer.step(&mut state.model, &gradient, examples, state.step, steps);
                losses.push(loss / examples as f32);
            }
            state.step += 1;
            tell(Event::Step { done: state.step, total: steps });
            if state.step.is_multiple_of(steps.div_ceil(CHECKPOINTS)) || state.step == steps {
                let train_loss = mean(std::mem::take(&mut losses))
                    .ok_or_else(|| Error::NoExamples(self.data[0].clone()))?;
                let valid_loss = validation_loss(&valid, &state.model);
                if valid_loss.zip(state.best.as_ref()).is_none_or(|(loss, (best, _))| loss < *best) {
                    state.best = state
                        .model
                        .to_safetensors()
                        .ok()
                        .map(|weights| (valid_loss.unwrap_or(f32::MAX), weights));
                }
                state.save(&self.out, &recipe)?;
                tell(Event::Checkpoint { step: state.step, train_loss, valid_loss });
            }
        }
        self.finish(state, &recipe)
    }

    fn finish(&self, state: State, recipe: &Recipe) -> Result<(), Error> {
        let config = serde_json::json!({ "architecture": Model::ARCHITECTURE, "format_version": Model::FORMAT_VERSION, "training": recipe });
        write_whole(
            &self.out,
            Model::WEIGHTS_FILE,
            state.best.map_or_else(|| state.model.to_safetensors(), |(_, weights)| Ok(weights)),
        )?;
        write_whole(
            &self.out,
            Model::CONFIG_FILE,
            serde_json::to_string_pretty(&config).map(|json| (json + "\n").into_bytes()),
        )?;
        let path = self.out.join(checkpoint::FILE);
        std::fs::remove_file(&path).map_err(|source| Error::Write { path, source })
    }

    /// Resuming a run that had finished is nothing to do; resuming over another's model is refused.
    fn check_finished(&self, recipe: &Recipe) -> Result<(), Error> {
        let path = self.out.join(Model::CONFIG_FILE);
        let config = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
        match config {
            Some(config) if config["training"] == serde_json::json!(recipe) => Ok(()),
            _ => Err(Error::Resume {
                path,
                cause: "it is a finished model of other data or options".to_owned(),
            }),
        }
    }
}

/// The summed loss and gradient of one batch, and the number of examples in it. The batch depends only
/// on the seed and the step, and is summed in order, so neither threads nor a resume change the weights.
fn batch(sets: &[Vec<Row>], model: &Model, recipe: &Recipe, step: usize) -> (f32, Gradient, usize) {
    let weights: Vec<f32> = sets.iter().map(|set| (set.len() as f32).sqrt()).collect();
    let example = |index: usize| {
        let mut random = Rng::with_seed(
            Rng::with_seed(recipe.seed).u64(..)
                ^ ((step * BATCH + index) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        );
        let mut point = random.f32() * weights.iter().sum::<f32>();
        let set = weights.iter().position(|weight| {
            point -= weight;
            point < 0.0
        });
        let set = set.unwrap_or(0);
        let row = random.choice(sets.get(set)?)?;
        let passes = (recipe.steps * BATCH) as f32 * weights[set]
            / weights.iter().sum::<f32>()
            / sets[set].len() as f32;
        let made_up = (random.f32() < MADE_UP_SHARE).then(|| questions::make_up(row, &mut random)).flatten();
        // Sometimes every word is unknown, as in a language that the model has never seen.
        let hidden_share = if random.f32() < BLIND_SHARE { 1.0 } else { HIDDEN_SHARE };
        let variation = Variation {
            summary: random.u32(..) as usize,
            hides_title: random.f32() < UNTITLED_SHARE,
            hidden_share,
            seed: random.u64(..),
        };
        let mut gradient = Gradient::default();
        let loss = made_up.as_ref().unwrap_or(row).loss(model, variation, Some(&mut gradient))?;
        // Embeddings would learn a small set's texts by heart, so its many passes count for only a few.
        gradient
            .embeddings
            .values_mut()
            .flatten()
            .for_each(|slope| *slope *= (FULL_PASSES / passes).min(1.0));
        Some((loss, gradient))
    };
    let results: Vec<_> = (0..BATCH).into_par_iter().with_max_len(1).filter_map(example).collect();
    let mut total = Gradient::default();
    results.iter().for_each(|(_, gradient)| total.add(gradient));
    (results.iter().map(|(loss, _)| loss).sum(), total, results.len())
}

fn validation_loss(sets: &[Vec<Row>], model: &Model) -> Option<f32> {
    let of_set = |set: &Vec<Row>| {
        mean(
            set.par_iter()
                .take(VALIDATION_ROWS)
                .filter_map(|row| row.loss(model, Variation::default(), None))
                .collect(),
        )
    };
    mean(sets.iter().filter_map(of_set).collect())
}

fn mean(values: Vec<f32>) -> Option<f32> {
    (!values.is_empty()).then(|| values.iter().sum::<f32>() / values.len() as f32)
}
