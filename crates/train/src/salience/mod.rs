//! `gistr train salience`: fits the model behind `auto` to rows with summaries or answers.

mod checkpoint;
mod data;
mod optimizer;
mod questions;

use std::path::PathBuf;

use fastrand::Rng;
use gistr_extract::salience::{Gradient, Model};
use rayon::prelude::*;

use self::checkpoint::{Recipe, State};
use self::data::Variation;
use self::optimizer::Optimizer;
use crate::data::rows::{self, Row};
use crate::files::write_whole;
use crate::run::Found;
use crate::{Error, Event, Run, Tell};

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

impl Run {
    /// Trains the salience model for `steps` batches, and writes its folder. By default they are enough for two passes
    /// over the rows, from 300 to 20,000. Each file is drawn from in proportion to the square root of its size.
    pub fn train_salience(&self, start: &Start, steps: Option<usize>, tell: Tell<'_>) -> Result<(), Error> {
        self.in_folder(|found| self.fit_salience(start, steps, found, tell))
    }

    fn fit_salience(
        &self,
        start: &Start,
        steps: Option<usize>,
        found: Found,
        tell: Tell<'_>,
    ) -> Result<(), Error> {
        let mut read_all = |paths: &[PathBuf]| {
            let read = |path: &PathBuf| rows::read(path, &self.reading, usize::MAX, &data::fault, tell);
            paths.iter().map(read).collect::<Result<Vec<_>, _>>()
        };
        let (sets, valid) = (read_all(&self.data)?, read_all(&self.valid)?);
        let mut model = match start {
            Start::Scratch => Model::untrained(&data::vocabulary(&sets), self.seed),
            Start::BuiltIn => Model::built_in().clone(),
            Start::Folder(folder) => Model::load(folder)?,
        };
        let rows: Vec<usize> = sets.iter().map(Vec::len).collect();
        let steps = steps.unwrap_or((2 * rows.iter().sum::<usize>() / BATCH).clamp(300, 20_000));
        let recipe = Recipe {
            steps,
            seed: self.seed,
            rows,
            digest: format!("{:016x}", data::digest(&[&sets, &valid], &model)),
        };
        let mut state = State { optimizer: Optimizer::new(&mut model), model, step: 0, best: None };
        match found {
            Found::Checkpoint => state.restore(&self.out, &recipe)?,
            Found::Model => {
                return self.check_finished(|config| config["training"] == serde_json::json!(recipe));
            }
            Found::Nothing => {}
        }

        let mut losses = Vec::new();
        while state.step < steps {
            let (loss, gradient, examples) = batch(&sets, &state.model, &recipe, state.step);
            if !loss.is_finite() {
                return Err(Error::model(
                    self.out.display(),
                    format_args!("the loss is not a number at step {}; try another --seed", state.step),
                ));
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
                tell(Event::Checkpoint { step: state.step, train_loss, valid_loss, gauges: &[] });
            }
        }
        self.finish_salience(state, &recipe)
    }

    fn finish_salience(&self, state: State, recipe: &Recipe) -> Result<(), Error> {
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
        self.remove_checkpoint()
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
