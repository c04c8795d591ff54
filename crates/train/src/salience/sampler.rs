//! Samples and augments the examples of each step.

use fastrand::Rng;
use gistr_extract::salience::{Example, Model};
use rayon::prelude::*;

use super::loss::Sample;
use super::questions;
use crate::Error;
use crate::data::rows::Row;
use crate::data::stored_rows::StoredRows;
use crate::trainer::{Batch, Dataset, Evaluate, Schedule};

/// The probability that a row is replaced by a synthetic question about it.
const SYNTHETIC_QUESTION: f32 = 0.12;
/// The probability that every word is dropped, as in a language that the model has never seen.
const DROP_ALL_WORDS: f32 = 0.15;
/// The probability that a word is dropped in the other examples.
const WORD_DROPOUT: f32 = 0.1;
const TITLE_DROPOUT: f32 = 0.2;
/// The embeddings would memorize the texts of a small file, so its gradient for them is scaled down to that of this many
/// epochs.
const MAX_EMBEDDING_EPOCHS: f32 = 4.0;

/// How a row is altered for one step. The default leaves it as it is.
#[derive(Clone, Copy, Default)]
struct Augmentation {
    /// Selects one of the row's summaries, modulo their number.
    summary: usize,
    drops_title: bool,
    word_dropout: f32,
    seed: u64,
}

/// Samples rows with replacement, from each file in proportion to the square root of its size.
pub(super) struct Sampler<'a> {
    train: &'a StoredRows,
    valid: &'a StoredRows,
    /// Only its vocabulary is used.
    model: &'a Model,
    schedule: &'a Schedule,
    seed: u64,
    file_weights: Vec<f32>,
    first: Sample,
}

impl<'a> Sampler<'a> {
    /// `schedule` must have its number of steps set. Returns `None` if no training row has anything to learn from.
    pub fn new(
        train: &'a StoredRows,
        valid: &'a StoredRows,
        model: &'a Model,
        schedule: &'a Schedule,
        seed: u64,
    ) -> Result<Option<Self>, Error> {
        let first = train.table.scan(|rows| {
            rows.map(|row| row.row()).find_map(|row| {
                (0..row.summaries.len().max(1)).find_map(|summary| {
                    sample(&row, model, Augmentation { summary, ..Augmentation::default() })
                })
            })
        })?;
        let file_weights = train.files.iter().map(|rows| (rows.len() as f32).sqrt()).collect();
        Ok(first.map(|first| Self { train, valid, model, schedule, seed, file_weights, first }))
    }

    /// Draws the run's example number `index`, or `None` if its row has nothing to learn from.
    fn draw(&self, index: usize) -> Result<Option<Sample>, Error> {
        let seed = Rng::with_seed(self.seed).u64(..) ^ (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let (mut random, total_weight) = (Rng::with_seed(seed), self.file_weights.iter().sum::<f32>());
        let mut point = random.f32() * total_weight;
        let file = self.file_weights.iter().position(|weight| {
            point -= weight;
            point < 0.0
        });
        let file = file.unwrap_or(0);
        let row = &self.train.get(random.usize(self.train.files[file].clone()))?;
        let question =
            (random.f32() < SYNTHETIC_QUESTION).then(|| questions::synthesize(row, &mut random)).flatten();
        let augmentation = Augmentation {
            word_dropout: if random.f32() < DROP_ALL_WORDS { 1.0 } else { WORD_DROPOUT },
            summary: random.u32(..) as usize,
            drops_title: random.f32() < TITLE_DROPOUT,
            seed: random.u64(..),
        };
        let draws = self.schedule.steps as f32 * self.schedule.batch_size as f32;
        let epochs = draws * self.file_weights[file] / total_weight / self.train.files[file].len() as f32;
        let embedding_grad_scale = (MAX_EMBEDDING_EPOCHS / epochs).min(1.0);
        let sample = sample(question.as_ref().unwrap_or(row), self.model, augmentation);
        Ok(sample.map(|sample| Sample { embedding_grad_scale, ..sample }))
    }
}

fn sample(row: &Row, model: &Model, augmentation: Augmentation) -> Option<Sample> {
    let summary = row.summaries.get(augmentation.summary % row.summaries.len().max(1)).map(String::as_str);
    let mut random = Rng::with_seed(augmentation.seed);
    let example = row.with_input(!augmentation.drops_title, |input| {
        Example::new(input, model, summary, &row.answers, || random.f32() < augmentation.word_dropout)
    })??;
    Some(Sample { example, embedding_grad_scale: 1.0 })
}

impl Dataset<Sample> for Sampler<'_> {
    fn epoch_size(&self) -> usize {
        self.train.table.len()
    }

    fn batch(&mut self, step: usize) -> Batch<Sample> {
        let indices = step * self.schedule.batch_size..(step + 1) * self.schedule.batch_size;
        let batch = indices.into_par_iter().with_max_len(1).filter_map(|index| self.draw(index).transpose());
        Ok((
            batch.collect::<Result<_, _>>()?,
            self.seed.wrapping_add((step * self.schedule.batch_size) as u64),
        ))
    }

    /// Each file counts equally. Its examples are built again for each check, since features are far larger than text.
    fn valid_loss(&self, evaluate: Evaluate<'_, Sample>) -> Result<Option<f32>, Error> {
        let row_loss =
            |row: Row| Some(evaluate(&[sample(&row, self.model, Augmentation::default())?]).0 as f32);
        let mut file_losses = Vec::new();
        for rows in &self.valid.files {
            let rows = rows.clone().into_par_iter().take(self.schedule.valid_rows);
            let losses = rows.filter_map(|index| self.valid.get(index).map(row_loss).transpose());
            file_losses.extend(mean(losses.collect::<Result<_, _>>()?));
        }
        Ok(mean(file_losses))
    }

    fn first(&self) -> &Sample {
        &self.first
    }

    fn metric_examples(&self) -> &[Sample] {
        &[]
    }
}

fn mean(values: Vec<f32>) -> Option<f32> {
    (!values.is_empty()).then(|| values.iter().sum::<f32>() / values.len() as f32)
}
