//! `gistr train` for each architecture: from rows to examples, through the trainer, to a folder.

mod encoder;
mod job;
mod readers;

use std::path::PathBuf;

use gistr_systems::architectures::lreg::{self, Lreg};
use gistr_systems::{Architecture, Builder};

pub use self::encoder::DEFAULT_ENCODER;
use self::job::Job;
pub(crate) use self::job::change;
use crate::corpus::Row;
use crate::settings::Settings;
use crate::{Error, Overrides, Preset, Run, Tell};

/// What to train.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The kind of model.
    pub architecture: Architecture,
    /// Its size.
    pub preset: Preset,
    /// What replaces the preset's settings.
    pub overrides: Overrides,
    /// For `encoder`: the pretrained model's folder or id.
    pub from: Option<String>,
    /// For those with a reader: a word2vec or GloVe text file to start the embeddings from.
    pub embeddings: Option<PathBuf>,
}

impl Plan {
    /// Refuses what is wrong, before any data is read.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let name = self.architecture.name();
        if self.from.is_some() && self.architecture != Architecture::Encoder {
            return Err(Error::Usage(format!("--from is for encoder and salience, not for {name}")));
        }
        if self.embeddings.is_some()
            && matches!(self.architecture, Architecture::Lreg | Architecture::Encoder)
        {
            return Err(Error::Usage(format!("--embeddings is for nn-se, nn-we and nn-abs, not for {name}")));
        }
        Settings::new(self.architecture, self.preset, &self.overrides)
    }
}

impl Run {
    /// Trains a model, and writes its folder.
    pub fn train(&self, plan: &Plan, tell: Tell<'_>) -> Result<(), Error> {
        let settings = plan.settings()?;
        self.in_folder(|found| {
            let job = Job::new(self, plan, settings, found, tell)?;
            match plan.architecture {
                Architecture::Lreg => regression(job),
                Architecture::NnSe => readers::nn_se(job),
                Architecture::NnWe => readers::nn_we(job),
                Architecture::NnAbs => readers::nn_abs(job),
                Architecture::Encoder => encoder::train(job),
            }
        })
    }
}

fn regression(mut job: Job<'_>) -> Result<(), Error> {
    let (config, mut builder) = (lreg::Config {}, Builder::fresh(job.run.seed));
    let model = Lreg::new(config.clone(), &mut builder).map_err(|error| Error::Usage(error.to_string()))?;
    let (rows, labeller) = (job.read()?, job.labeller(None)?);
    job.fit(&model, builder.parameters, &config, rows, Vec::new(), |row| {
        let sentences = row.sentences();
        Ok(by_source(row, &sentences, &labeller.sentence_labels(row, &sentences), lreg::Example::new))
    })
}

/// An example for each of a row's sources, since an extractor reads each by itself. Where the row has sentences of its
/// own that are not ours, they are one.
fn by_source<E>(
    row: &Row,
    sentences: &[String],
    labels: &[bool],
    example: impl Fn(&[String], &[bool]) -> E,
) -> Vec<E> {
    let mut sources: Vec<usize> = row.body().map(|(source, _)| source).collect();
    if sources.len() != sentences.len() {
        sources = vec![0; sentences.len()];
    }
    let mut end = 0;
    let of_source = |same: &[usize]| {
        end += same.len();
        example(&sentences[end - same.len()..end], &labels[end - same.len()..end])
    };
    sources.chunk_by(|a, b| a == b).map(of_source).collect()
}
