//! `gistr train` for each architecture: from rows to examples, through the trainer, to a folder.

pub mod articles;
mod encoder;
mod job;
mod language;
mod latent;
mod readers;
mod regression;

use std::path::PathBuf;

use gistr_message::message;
use gistr_trainable::Architecture;
use gistr_trainable::architectures::encoder::{AUTO_FOLDER, TOKENIZER_FILE};
use gistr_trainable::architectures::{bi_lm::BiLm, cot::Cot, lstm_lm::LstmLm, transformer_lm::TransformerLm};
use gistr_trainable::architectures::{nn_abs, nn_se, nn_we};
use gistr_trainable::lines::{IDF_FILE, SCORER_FOLDER};
use gistr_trainable::text::Vocabulary;

use self::job::Job;
pub(crate) use self::job::first_difference;
pub use self::latent::extract_latents;
use crate::data::rows::Row;
use crate::settings::Settings;
use crate::trainer::{METRICS_FILE, PLOT_FILE, Schedule};
use crate::{Error, OnEvent, Overrides, Preset, Run};

/// What to train.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The kind of model.
    pub architecture: Architecture,
    /// The model's size and the length of the run.
    pub preset: Preset,
    /// The settings that replace the preset's.
    pub overrides: Overrides,
    /// For `encoder`: the pretrained model's folder or id.
    pub from: Option<String>,
    /// For `nn-se`, `nn-we` and `nn-abs`: a word2vec or GloVe text file, or `builtin`, to initialize the embeddings from.
    pub embeddings: Option<PathBuf>,
    /// For the latents `lm` and `bi-lm`: the language model's folder. Without it, one is trained first. For `lreg`:
    /// the folder of an `nn-se` whose scores it reranks.
    pub scorer: Option<PathBuf>,
}

impl Plan {
    /// Resolves and validates the settings, without reading any data.
    pub fn settings(&self) -> Result<Settings, Error> {
        let name = self.architecture.name();
        if self.from.is_some() && self.architecture != Architecture::Encoder {
            return Err(Error::usage(message!([from_] " is for encoder and salience, not for {name}")));
        }
        if self.embeddings.is_some()
            && !matches!(self.architecture, Architecture::NnSe | Architecture::NnWe | Architecture::NnAbs)
        {
            return Err(Error::usage(
                message!([embeddings] " is for nn-se, nn-we and nn-abs, not for {name}"),
            ));
        }
        if self.scorer.is_some() && !matches!(self.architecture, Architecture::Latent | Architecture::Lreg) {
            return Err(Error::usage(message!([scorer] " is for latent and lreg, not for {name}")));
        }
        let settings = Settings::new(self.architecture, self.preset, &self.overrides)?;
        settings.typed::<Schedule>()?.check()?;
        settings.labels()?;
        match self.architecture {
            Architecture::Lreg => _ = self.scorer.as_deref().map(regression::open_scorer).transpose()?,
            Architecture::NnSe => _ = settings.config::<nn_se::Config>()?,
            Architecture::NnWe => _ = settings.config::<nn_we::Config>()?,
            Architecture::NnAbs => _ = settings.config::<nn_abs::Config>()?,
            Architecture::Encoder => encoder::check(self, &settings)?,
            Architecture::Latent => latent::check(self, &settings)?,
            Architecture::Seq2seqAtt | Architecture::TEd | Architecture::TD | Architecture::TDmca => {
                articles::config(self.architecture, &settings)?;
            }
            Architecture::LstmLm | Architecture::TransformerLm | Architecture::Cot | Architecture::BiLm => {
                language::with_placeholders(&settings)
                    .config::<gistr_trainable::architectures::language::Config>()?;
            }
        }
        Ok(settings)
    }
}

impl Run {
    /// Trains a model, and writes its folder.
    pub fn train(&self, plan: &Plan, on_event: OnEvent<'_>) -> Result<(), Error> {
        let settings = plan.settings()?;
        for (flag, path) in
            [("--from", plan.from.as_ref().map(PathBuf::from)), ("--scorer", plan.scorer.clone())]
        {
            let path = path.and_then(|path| std::fs::canonicalize(path).ok());
            if path.is_some() && path == std::fs::canonicalize(&self.out).ok() {
                return Err(Error::usage(message!([out] " would replace the model of {flag}; give another")));
            }
        }
        self.in_folder(|found| {
            let outputs = [
                METRICS_FILE,
                PLOT_FILE,
                Vocabulary::FILE,
                TOKENIZER_FILE,
                AUTO_FOLDER,
                IDF_FILE,
                SCORER_FOLDER,
            ];
            self.refuse_to_replace(found, &outputs)?;
            self.with_cache(&format!("{:?} {:?}", plan.architecture, settings.0), |cache| {
                let job = Job::new(self, plan, cache, settings, found, on_event)?;
                match plan.architecture {
                    Architecture::Lreg => regression::train(job),
                    Architecture::NnSe => readers::nn_se(job),
                    Architecture::NnWe => readers::nn_we(job),
                    Architecture::NnAbs => readers::nn_abs(job),
                    Architecture::Encoder => encoder::train(job),
                    Architecture::LstmLm => language::train(job, LstmLm::new),
                    Architecture::TransformerLm => language::train(job, TransformerLm::new),
                    Architecture::Cot => language::train(job, Cot::new),
                    Architecture::BiLm => language::train(job, BiLm::new),
                    Architecture::Latent => latent::train(job),
                    Architecture::Seq2seqAtt | Architecture::TEd | Architecture::TD | Architecture::TDmca => {
                        articles::train(job)
                    }
                }
            })
        })
    }
}

/// Builds an example for each of a row's sources, since an extractor reads each source separately. If the row's own
/// labelled sentences do not match our segmentation, they all form one example.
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
